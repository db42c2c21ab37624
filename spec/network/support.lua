-- What the network specs share. Whatever they start or open ends with the test.
local assert = require "luassert"
local busted = require "busted"
local hpxcl = require "hpxcl"
local lfs = require "lfs"
local node = require "spec.support.node"
local process = require "spec.support.process"

local support = {}

support.MiB = 1 << 20
-- The connections' timeout, and how long after a fault every future must have ended.
support.TIMEOUT = 1
support.DEADLINE = support.TIMEOUT + 2

local owned = {}

--- Closes `object` when the running test ends.
function support.own(object)
  owned[#owned + 1] = object
  return object
end

--- Call in each `describe` that starts or opens anything.
function support.tidy_after_each()
  busted.after_each(function()
    while #owned > 0 do
      local object = table.remove(owned)
      pcall(getmetatable(object).__close, object)
    end
    collectgarbage()
  end)
end

function support.start(options) return support.own(node.start(options)) end

function support.connect(server, options)
  return support.own(hpxcl.connect(server.endpoint, options))
end

--- Starts a node. Returns its best device, its process and the connection.
function support.device(connection_options, node_options)
  local server = support.start(node_options)
  local connection = support.connect(server, connection_options)
  return connection:device(), server, connection
end

local PRELUDE = [[
local hpxcl = require "hpxcl"
local function signal_self(name) os.execute("kill -" .. name .. " $PPID") end
]]

--- Starts a script that has `hpxcl` and `signal_self(name)`, with these words in its `arg`.
function support.script(source, args, options)
  options = options or {}
  local path = process.temp_dir() .. "/script.lua"
  process.write_file(path, PRELUDE:gsub("\n", " ") .. source)
  local command = { table.unpack(options.prefix or {}) }
  for _, word in ipairs { process.lua, path, table.unpack(args or {}) } do
    command[#command + 1] = word
  end
  return support.own(process.start(command, { env = options.env, timeout = 300 }))
end

--- Waits for a job that must succeed in silence on standard error, and returns its output.
function support.finish(job)
  local result = job:wait(240)
  assert.same({ 0, "" }, { result.status, result.stderr })
  return result.stdout
end

--- Calls `fn`, which must raise an error with this code before the deadline. Returns the error.
function support.raises(code, fn, ...)
  local start = process.now()
  local finished, err = pcall(fn, ...)
  assert.is_false(finished, "nothing was raised")
  assert.equal(code, err.code, tostring(err))
  assert.is_true(process.now() - start < support.DEADLINE, "too late: " .. tostring(err))
  return err
end

--- Every one of the futures must fail with this code, all before the deadline.
function support.all_fail(code, futures)
  local deadline = process.now() + support.DEADLINE
  for _, future in ipairs(futures) do
    support.raises(code, future.await, future, math.max(deadline - process.now(), 0))
  end
end

--- Bytes in use on all the devices of a connected node.
function support.used(connection)
  local bytes = 0
  for _, device in ipairs(connection:status().devices) do
    bytes = bytes + device.used
  end
  return bytes
end

--- Waits until the node's devices hold `bytes` again.
function support.await_use(connection, bytes)
  process.wait_until(function() return support.used(connection) == bytes end, support.DEADLINE)
  assert.equal(bytes, support.used(connection))
end

--- How many I/O threads ZeroMQ runs in a process. There are none before it first connects.
function support.io_threads(pid)
  local count, tasks = 0, ("/proc/%d/task/"):format(pid)
  for task in lfs.dir(tasks) do
    local name = tonumber(task) and process.read_file(tasks .. task .. "/comm") or ""
    if name:find "^ZMQbg/IO/" then count = count + 1 end
  end
  return count
end

--- The device must still store and return data.
function support.check_serves(dev)
  local b <close> = dev:buffer("i32", { 3, 1, 4 })
  assert.same({ 3, 1, 4 }, b:totable())
end

--- `size` bytes that depend on `seed`, with a period that is no power of two.
function support.pattern(size, seed)
  local words = {}
  for i = 1, 1021 do
    words[i] = string.pack("I4", (i * 2654435761 + (seed or 0) * 40503) & 0xFFFFFFFF)
  end
  local period = table.concat(words)
  return period:rep(size // #period) .. period:sub(1, size % #period)
end

--- Advances operations until the counter `name` of hpxcl.stats has grown by `bytes`.
function support.step_until(name, bytes)
  local goal, deadline = hpxcl.stats()[name] + bytes, process.now() + 60
  while hpxcl.stats()[name] < goal do
    assert.is_true(process.now() < deadline, "the transfer does not advance")
    hpxcl.step(0.001)
  end
end

--- Sends `from` to `to` more often than any test lasts for, so that a fault meets a send under way.
--- Returns the future of the last, which ends after all the others.
function support.keep_sending(from, to)
  local last
  for _ = 1, 500 do
    last = from:send(to)
  end
  hpxcl.timer(0.02):await()
  return last
end

-- Each round waits for the one before, so no device can hurry it.
local SLOW_POWER = [[
__kernel void slow_power(long rounds, __global uint *x) {
  uint value = 1;
  for (long i = 0; i < rounds; i++) value = value * 75u % 65537u;
  x[0] = value;
}]]

local function power(rounds)
  local value = 1
  for _ = 1, rounds % 65536 do
    value = value * 75 % 65537
  end
  return value
end

--- Returns a function that launches a kernel of about that many seconds on `dev`. It returns the
--- future, the buffer that is written and the value that this will hold.
function support.slow_kernel(dev)
  local kernel, rounds, took = dev:kernel(SLOW_POWER), 1 << 16, 0
  local x = dev:buffer("u32", 1)
  kernel(1, 1, x):await()
  while took < 0.05 do
    rounds = rounds * 2
    took = math.huge
    for _ = 1, 3 do -- other processes take turns on the device
      local future = kernel({ 1, timed = true }, rounds, x)
      future:await()
      took = math.min(took, future:duration())
    end
  end
  return function(seconds)
    local count, result = math.ceil(rounds * seconds / took), dev:buffer("u32", 1)
    return kernel(1, count, result), result, power(count)
  end
end

--- `it`, or `pending` with the reason where something that the test needs is absent.
function support.it_if(present, reason)
  if present then return busted.it end
  return function(name) busted.pending(name .. ": " .. reason) end
end

return support
