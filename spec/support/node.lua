-- Real nodes for specs: `hpxcl serve` in a child process.
--
-- A node is a job of spec.support.process (pid, signal, running, wait, stop, <close>) that also
-- has an `endpoint` and the methods below.
local lfs = require "lfs"
local process = require "spec.support.process"

local node = {}

local methods = {}

--- What the node has written to standard error.
function methods:log() return (select(2, self:output())) end

--- Ends the node with no chance to say goodbye.
function methods:kill()
  self:signal "KILL"
  return self:wait()
end

function methods:freeze() self:signal "STOP" end

function methods:thaw() self:signal "CONT" end

--- What the node's process holds: `resident` and `peak` bytes, `threads` and `descriptors`.
function methods:usage()
  local status = assert(process.read_file(("/proc/%d/status"):format(self.pid)))
  local function field(name) return tonumber(status:match(name .. ":%s*(%d+)")) end
  local descriptors = 0
  for name in lfs.dir(("/proc/%d/fd"):format(self.pid)) do
    if tonumber(name) then descriptors = descriptors + 1 end
  end
  return {
    resident = field "VmRSS" * 1024,
    peak = field "VmHWM" * 1024,
    threads = field "Threads",
    descriptors = descriptors,
  }
end

-- Even if this process crashes, its end of the pipe closes, and the shell then ends the job.
local function tie_to_this_process(job)
  local guard = assert(io.popen(("read -r _ || kill -KILL %d 2>/dev/null"):format(job.pid), "w"))
  local wait = job.wait
  function job:wait(seconds)
    local result = wait(self, seconds)
    if io.type(guard) == "file" then guard:write("\n"):close() end
    return result
  end
end

--- Starts a node and waits until it listens. Options: `bind` (default: any loopback port), `args`
--- (more words for `serve`), `env`, and `prefix` (a command that runs the node, as words).
function node.start(options)
  options = options or {}
  local command = { table.unpack(options.prefix or {}) }
  local serve = { process.hpxcl, "serve", "--bind", options.bind or "tcp://127.0.0.1:*" }
  for _, words in ipairs { serve, options.args or {} } do
    table.move(words, 1, #words, #command + 1, command)
  end
  local job = process.start(command, { env = options.env })
  tie_to_this_process(job)
  for name, method in pairs(methods) do
    job[name] = method
  end
  job.endpoint = job:wait_for "listening on (%S+)\n"
  job.port = tonumber(job.endpoint:match ":(%d+)$")
  return job
end

return node
