-- What spec/loops/luv.lua has, on cqueues.
local cqueues = require "cqueues"
local socket = require "cqueues.socket"

local loop = { controller = cqueues.new(), sleep = cqueues.sleep }

function loop.spawn(fn) loop.controller:wrap(fn) end

function loop.listen(handler)
  local server, open = assert(socket.listen("127.0.0.1", 0):listen()), true
  loop.spawn(function()
    while open do
      local client = server:accept(0.1)
      if client then
        loop.spawn(function()
          client:write(handler(client:read "*l"), "\n")
          client:flush()
          client:close()
        end)
      end
    end
  end)
  return select(3, server:localname()), function() open = false end
end

function loop.ask(port, request)
  local client = socket.connect("127.0.0.1", port)
  client:write(request, "\n")
  client:flush()
  local answer = client:read "*l"
  client:close()
  return answer
end

function loop.run()
  local turns = 0
  while not loop.controller:empty() do
    assert(loop.controller:step())
    turns = turns + 1
  end
  return turns
end

return loop
