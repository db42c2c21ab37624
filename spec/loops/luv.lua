-- A few things that servers do, on luv. spec/loops/cqueues.lua has the same on cqueues.
local uv = require "luv"

local loop = {}

function loop.spawn(fn) coroutine.wrap(fn)() end

--- Calls `start` with a callback, and returns what that is called with.
local function suspend(start)
  local thread = coroutine.running()
  start(function(...) assert(coroutine.resume(thread, ...)) end)
  return coroutine.yield()
end

function loop.sleep(seconds)
  local timer = uv.new_timer()
  suspend(function(resume) timer:start(math.ceil(seconds * 1000), 0, resume) end)
  timer:close()
end

local function receive(socket)
  local _, message = suspend(function(resume) socket:read_start(resume) end)
  socket:read_stop()
  return message
end

--- Answers each connection's one request with `handler(request)`. Returns the port and a closer.
function loop.listen(handler)
  local server = uv.new_tcp()
  assert(server:bind("127.0.0.1", 0))
  assert(server:listen(16, function()
    local client = uv.new_tcp()
    server:accept(client)
    loop.spawn(function()
      client:try_write(handler(receive(client)))
      client:close()
    end)
  end))
  return server:getsockname().port, function() server:close() end
end

function loop.ask(port, request)
  local socket = uv.new_tcp()
  assert(not suspend(function(resume) socket:connect("127.0.0.1", port, resume) end))
  socket:try_write(request)
  local answer = receive(socket)
  socket:close()
  return answer
end

--- Runs the loop until it has nothing to do, and returns how many turns that took.
function loop.run()
  local turns = 1
  while uv.run "once" do
    turns = turns + 1
  end
  return turns
end

return loop
