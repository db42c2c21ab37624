-- Requiring this joins hpxcl to cqueues: a wait in a controller's coroutine suspends that
-- coroutine alone.
local condition = require "cqueues.condition"
local cqueues = require "cqueues"
local hpxcl = require "hpxcl"

local adapter = {}

local source = { pollfd = hpxcl.pollfd(), events = "r", timeout = hpxcl.polltimeout }

---For each controller in which a coroutine is stepping hpxcl, how many others are waiting.
---@type table<any, integer>
local waiting = setmetatable({}, { __mode = "k" })

---Wakes the controllers whose last wait, or last work, was finished by another's step.
local progress = condition.new()

local function step_until_idle(controller)
  while hpxcl.step() or waiting[controller] > 0 do
    cqueues.poll(source, progress)
  end
  waiting[controller] = nil
  progress:signal()
end

---Runs hpxcl's tasks in the controller, by default the running one, until their work is done.
---@param controller? any
function adapter.drive(controller)
  controller = controller or cqueues.running()
  if cqueues.type(controller) ~= "controller" then
    error(("bad argument #1 to 'drive' (controller expected, got %s)"):format(type(controller)), 2)
  end
  if waiting[controller] then return end
  waiting[controller] = 0
  controller:wrap(step_until_idle, controller)
end

hpxcl.set_waiter(function(future)
  local controller, is_its_coroutine = cqueues.running()
  if not is_its_coroutine then return false end
  local finished = condition.new()
  local function finish()
    waiting[controller] = waiting[controller] - 1
    finished:signal()
    progress:signal()
  end
  adapter.drive(controller)
  waiting[controller] = waiting[controller] + 1
  future:next(finish, finish)
  finished:wait()
  return true
end)

return adapter
