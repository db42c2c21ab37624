-- Requiring this joins hpxcl to cqueues: a wait in a controller's coroutine suspends that
-- coroutine alone.
local condition = require "cqueues.condition"
local cqueues = require "cqueues"
local hpxcl = require "hpxcl"

local adapter = {}

local source = { pollfd = hpxcl.pollfd(), events = "r", timeout = hpxcl.polltimeout }

---The controllers in which a coroutine is stepping hpxcl.
local driven = setmetatable({}, { __mode = "k" })

---The driver of each controller sleeps on this too, since another may finish the last of the work.
local idle = condition.new()

local function step_until_idle(controller)
  local _ <close> = setmetatable({}, { __close = function() driven[controller] = nil end })
  while hpxcl.step() do
    cqueues.poll(source, idle)
  end
  idle:signal()
end

---Runs hpxcl's tasks in the controller, by default the running one, until their work is done.
---@param controller? any
function adapter.drive(controller)
  controller = controller or cqueues.running()
  if cqueues.type(controller) ~= "controller" then
    error(("bad argument #1 to 'drive' (controller expected, got %s)"):format(type(controller)), 2)
  end
  if driven[controller] then return end
  driven[controller] = true
  controller:wrap(step_until_idle, controller)
end

hpxcl.set_waiter(function(future)
  local controller, is_its_coroutine = cqueues.running()
  if not is_its_coroutine then return false end
  local finished = condition.new()
  local function finish() finished:signal() end
  future:next(finish, finish)
  adapter.drive(controller)
  finished:wait()
  return true
end)

return adapter
