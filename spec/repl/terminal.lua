-- The stand-alone interpreter in a real terminal, on a tmux server of its own.
local output = require "spec.support.output"
local process = require "spec.support.process"

local Terminal = {}
Terminal.__index = Terminal

function Terminal:tmux(...)
  return output(process.run({ "tmux", "-f", "/dev/null", "-S", self.socket, ... }, self.options))
end

--- What has appeared since the last line was typed, with long lines joined.
function Terminal:news()
  local screen = self:tmux("capture-pane", "-p", "-J", "-S", "-"):gsub("%s+$", "")
  return screen:sub(self.seen + 1), #screen
end

function Terminal:wait_for(pattern)
  local found = process.wait_until(function() return self:news():match(pattern) end)
  return assert(found, ("no %q in the terminal:\n%s"):format(pattern, self:news()))
end

--- What the line printed before the next prompt.
function Terminal:answer() return (self:wait_for "^[^\n]*(.*)\n>$":gsub("^\n", "")) end

function Terminal:type(line)
  self.seen = select(2, self:news())
  self:tmux("send-keys", "-l", line .. "\r")
end

function Terminal:ask(line)
  self:type(line)
  return self:answer()
end

function Terminal:press(key) self:tmux("send-keys", key) end

function Terminal:close() process.run { "tmux", "-S", self.socket, "kill-server" } end

--- Starts the interpreter with hpxcl loaded. The shell prints its exit status when it ends.
return function(env)
  local terminal = { socket = process.temp_dir() .. "/tmux", seen = 0, options = { env = env } }
  setmetatable(terminal, Terminal)
  local command = ("trap : INT; %s -l hpxcl; echo status $?; read line"):format(process.lua)
  terminal:tmux("new-session", "-d", "-x", "120", "-y", "40", "sh", "-c", command)
  terminal:wait_for "\n>$"
  return terminal
end
