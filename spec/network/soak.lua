-- Keeps two nodes busy with 32 clients that compute, cancel, spin and get killed, among many more
-- that are only connected. Fails on a wrong result, or if a node's memory, descriptors or threads
-- have grown since the first third of the time.
--
--   lua5.4 spec/network/soak.lua [SECONDS [CONNECTED]]    from the repository's root, once built
package.cpath = (os.getenv "HPXCL_BUILD" or "build") .. "/?.so;" .. package.cpath
local hpxcl = require "hpxcl"
local node = require "spec.support.node"
local process = require "spec.support.process"

local CLIENTS, KILLED_SHARE = 32, 0.3
local IDLERS_IN_A_PROCESS = 200 -- within the usual limit on open files
-- Beyond the warm-up's level: what the allocator may keep, and the workers that a device starts at
-- their first use, up to one for each client that is at work.
local SPARE_MIB, SPARE_THREADS = 96, 10 + CLIENTS

local seconds = assert(tonumber(arg[1] or 900), "usage: soak.lua [SECONDS [CONNECTED]]")
local connected = assert(math.tointeger(tonumber(arg[2] or 1000)), "CONNECTED is a count")
local folder = process.temp_dir()
local _ <close> = setmetatable({}, { __close = process.clean_up })
local env = { HPXCL_KEY = folder .. "/key", XDG_CACHE_HOME = folder }
local servers, connections = {}, {}
local started, finished, killed = 0, 0, 0

for i = 1, 2 do
  servers[i] = node.start { env = env }
  connections[i] = hpxcl.connect(servers[i].endpoint, { key = env.HPXCL_KEY, timeout = 60 })
  local constant = connections[i]:device():buffer("i32", 1 << 14)
  constant:fill(42)
  constant:publish "constant"
  connections[i]:device():variable("i32", 0):publish "flag"
end

local idlers, last_call = {}, folder .. "/last call"
for first = CLIENTS + 1, connected, IDLERS_IN_A_PROCESS do
  local count = math.min(IDLERS_IN_A_PROCESS, connected - first + 1)
  local script = "spec/network/soak_idlers.lua"
  local command = { process.lua, script, servers[1].endpoint, count, last_call }
  idlers[#idlers + 1] = process.start(command, { env = env, timeout = seconds + 3600 })
  idlers[#idlers]:wait_for "connected"
end

local function start_client()
  started = started + 1
  local script = "spec/network/soak_client.lua"
  local command = { process.lua, script, servers[1].endpoint, servers[2].endpoint, started }
  local job = process.start(command, { env = env, timeout = 300 })
  job.seed = started
  job.killed_at = math.random() < KILLED_SHARE and process.now() + math.random() or math.huge
  return job
end

--- A node that crashes fails every client, and logs nothing.
local function account_of(i)
  local state = servers[i]:running() and "runs" or "ended with status " .. servers[i]:wait().status
  return ("Node %d %s. Its log ends:\n%s"):format(i, state, servers[i]:log():sub(-600))
end

--- Whether the client has ended, in which case it must have ended well.
local function reap(job)
  local doomed = process.now() > job.killed_at
  if doomed then job:signal "KILL" end
  if job:running() then return false end
  local result = job:wait()
  local was_killed = doomed and result.status == 128 + 9
  if result.stderr ~= "" or result.status ~= 0 and not was_killed then
    local format = "client %d ended with status %d:\n%s\n%s\n%s"
    error(format:format(job.seed, result.status, result.stderr, account_of(1), account_of(2)), 0)
  end
  killed, finished = killed + (was_killed and 1 or 0), finished + (was_killed and 0 or 1)
  return true
end

local function churn(duration)
  local stop, jobs = process.now() + duration, {}
  repeat
    for slot = 1, CLIENTS do
      if jobs[slot] and reap(jobs[slot]) then jobs[slot] = nil end
      if not jobs[slot] and process.now() < stop then jobs[slot] = start_client() end
    end
    process.sleep(0.01)
  until next(jobs) == nil
end

local function measure(i)
  local status, usage = connections[i]:status(), servers[i]:usage()
  usage.used, usage.clients = 0, #status.clients
  for _, device in ipairs(status.devices) do
    usage.used = usage.used + device.used
  end
  return usage
end

--- Waits until the node holds no more than `allowed`, and returns what it holds.
local function settle(i, allowed)
  local usage, excess
  process.wait_until(function()
    usage, excess = measure(i), nil
    for name, most in pairs(allowed) do
      if usage[name] > most then excess = ("%s is %d, above %d"):format(name, usage[name], most) end
    end
    return not excess
  end, 20)
  local line = "node %d: %d MiB resident, %d descriptors, %d threads, %d bytes in use"
  print(line:format(i, usage.resident >> 20, usage.descriptors, usage.threads, usage.used))
  if excess then error(("node %d: %s"):format(i, excess), 0) end
  return usage
end

local allowed = {}
for i in ipairs(servers) do
  local usage = settle(i, {})
  allowed[i] = { used = usage.used, clients = usage.clients }
end
for third = 1, 3 do
  churn(seconds / 3)
  print(("%d clients finished, %d were killed"):format(finished, killed))
  for i, most in ipairs(allowed) do
    local usage = settle(i, most)
    if third == 1 then
      most.descriptors = usage.descriptors
      most.threads = usage.threads + SPARE_THREADS
      most.resident = usage.resident + (SPARE_MIB << 20)
    end
  end
end

process.write_file(last_call, "")
for _, job in ipairs(idlers) do
  local result = job:wait(120)
  assert(result.status == 0, result.stderr)
end
for i, server in ipairs(servers) do
  connections[i]:close()
  assert(server:stop().status == 0, server:log():sub(-2000))
end
print "no wrong result, and nothing grew"
