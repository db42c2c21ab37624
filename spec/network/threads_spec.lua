-- Chunks go to a link's connections in turn, so two that share an I/O thread halve its speed.
local lfs = require "lfs"
local process = require "spec.support.process"
local support = require "spec.network.support"

local function read_proc(pid, name) return process.read_file(("/proc/%d/%s"):format(pid, name)) end

-- For each socket's inode, the epoll descriptor that watches it. Every I/O thread has its own.
local function watchers(pid)
  local found = {}
  for descriptor in lfs.dir(("/proc/%d/fdinfo"):format(pid)) do
    local text = tonumber(descriptor) and read_proc(pid, "fdinfo/" .. descriptor) or ""
    for inode in text:gmatch "tfd:[^\n]* ino:(%x+)" do
      found[tonumber(inode, 16)] = descriptor
    end
  end
  return found
end

-- How many connections the process has to that port, and how many threads serve them.
local function count_connections(pid, port)
  local line = (":%04X 01"):format(port) .. (" +%S+"):rep(5) .. " +(%d+)"
  local watcher_of, seen, connections, threads = watchers(pid), {}, 0, 0
  for inode in read_proc(pid, "net/tcp"):gmatch(line) do
    local watcher = watcher_of[tonumber(inode)]
    if watcher then
      connections, threads = connections + 1, threads + (seen[watcher] and 0 or 1)
      seen[watcher] = true
    end
  end
  return connections, threads
end

describe("a script that moves bulk data #nosanitize", function()
  support.tidy_after_each()

  it("gives each connection to a node its own thread, beside a second node", function()
    local plain = { args = { "--no-encrypt" } }
    local busy, idle = support.start(plain), support.start(plain)
    local script = support.script(
      [[local dev, _ = hpxcl.device(arg[1]), hpxcl.device(arg[2])
        local data, b = hpxcl.array("u8", 64 << 20), dev:buffer("u8", 64 << 20)
        b:write(data):await()
        io.stdout:write("started\n"):flush()
        while true do b:write(data):await() end]],
      { busy.endpoint, idle.endpoint },
      { env = { HPXCL_ENCRYPT = 0 } }
    )
    script:wait_for "started"
    local width = support.io_threads(script.pid)
    if width < 2 or not next(watchers(script.pid)) then
      return pending "it needs two processors, and a /proc that shows what epoll watches"
    end
    process.wait_until(function() return count_connections(script.pid, busy.port) == width end)
    assert.same({ width, width }, { count_connections(script.pid, busy.port) })
  end)
end)
