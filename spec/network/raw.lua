-- Runs Python code that has the names of raw.py: a second implementation of docs/protocol.md.
local process = require "spec.support.process"
local support = require "spec.network.support"

local raw = {}

local IMPORTS = [[
import resource, signal, time
from zmq.utils import z85
from spec.network.raw import *]]

for _, python in ipairs { "/usr/bin/python3", "python3" } do
  local works = not raw.python and process.run({ python, "-c", "import zmq, msgpack" }).status == 0
  if works then raw.python = python end
end

raw.it = support.it_if(raw.python, "install python3-zmq and python3-msgpack")

--- Starts indented `source`. Its clients connect to `server`.
function raw.start(source, server, env)
  local program = IMPORTS .. "\nif True:\n" .. source
  local command = { raw.python, "-B", "-c", program, server and server.endpoint }
  return support.own(process.start(command, { env = env, timeout = 240 }))
end

--- Returns the words that it prints.
function raw.run(source, server, env)
  local words = {}
  for word in support.finish(raw.start(source, server, env)):gmatch "%S+" do
    words[#words + 1] = word
  end
  return table.concat(words, " ")
end

return raw
