-- Requiring this joins hpxcl to luv's loop: uv.run() runs the tasks, and a wait in a coroutine
-- suspends that coroutine alone.
local hpxcl = require "hpxcl"
local uv = require "luv"

local adapter = {}

-- These two only end the loop's sleep. `poll` also keeps the loop alive while hpxcl has work.
local poll, timer = uv.new_poll(hpxcl.pollfd()), uv.new_timer()
local function wake() end

---The waits whose futures have finished. One that is already over has lost its `thread`.
---@type { thread: thread? }[]
local finished = {}

---Keeps the next uv.run() going until hpxcl's work is done.
function adapter.drive()
  poll:ref()
  timer:start(0, 0, wake)
end

local function resume_finished()
  local waits = finished
  finished = {}
  for _, wait in ipairs(waits) do
    local thread = wait.thread
    if thread and coroutine.status(thread) == "suspended" then
      local ok, failure = coroutine.resume(thread)
      if not ok then error(debug.traceback(thread, tostring(failure)), 0) end
    end
  end
end

local function advance()
  local busy = hpxcl.step()
  if finished[1] then
    adapter.drive() -- what they go on to do needs another turn
    return resume_finished()
  end
  (busy and poll.ref or poll.unref)(poll)
  local seconds = hpxcl.polltimeout()
  if seconds then
    timer:start(math.ceil(math.min(seconds, 3600) * 1000), 0, wake)
  else
    timer:stop()
  end
end

hpxcl.set_waiter(function(future)
  local wait = { thread = coroutine.running() }
  -- This runs as a task, where the coroutine's next wait could not yield; so it is resumed later.
  local function finish()
    finished[#finished + 1] = wait
    adapter.drive()
  end
  future:next(finish, finish)
  adapter.drive()
  coroutine.yield()
  wait.thread = nil
  return true
end)

poll:start("r", wake)
timer:unref()
-- Any callback may give hpxcl work, so look both before the loop sleeps and after.
for _, hook in ipairs { uv.new_prepare(), uv.new_check() } do
  hook:start(advance)
  hook:unref()
end
adapter.drive()

return adapter
