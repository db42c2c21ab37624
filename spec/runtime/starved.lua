-- A child of allocation_spec.lua: runs typical scripts with the Nth allocation failing, for
-- rising N. Arguments: the path of the compiled starve.c, the heap to starve, and maybe "nvrtc".
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local process = require "spec.support.process"

local run = assert(package.loadlib(arg[1], "luaopen_starve"))()
local heap, dev = arg[2], hpxcl.device()
local PATIENCE = 60

-- Each gives 42, and leaves no task that a failure could strand.
local SCRIPTS = {}

function SCRIPTS.buffers()
  local x, y = dev:buffer("i32", { 1, 2, 3, 4 }), dev:buffer("i32", 4)
  local queue <close> = dev:queue()
  kernels.copy({ 3, queue = queue, timed = true }, x:sub(2), y:sub(2))
  y:resize(6)
  y:send(y, { dst_offset = 1, count = 4 })
  y:write_rect({ 30, 9 }, { size = { 1, 2 }, dst_pitch = { 5 } })
  local values = y:read():await(PATIENCE):totable()
  return values[1] + values[4] + values[6]
end

function SCRIPTS.arrays()
  local array, amount = hpxcl.array("i32", 8), dev:variable("i32", 20)
  kernels.add_first(4, amount, array:sub(3, 6))
  array[4] = 2
  array:sub(7):discard()
  kernels.add_first(8, amount, array)
  local particle =
    hpxcl.variable(kernels.Particle, { tag = 20, mass = 0, pos = { 0, 0, 0 }, charge = 0 })
  return array[4] + particle.value.tag
end

function SCRIPTS.tasks()
  local value = dev:variable("i32", 20)
  local first = hpxcl.async(function() return value.value end)
  local second = value:get({ after = { first, hpxcl.timer(0) } }):next(function(n) return n + 2 end)
  local _, results = hpxcl.any({ hpxcl.all { first, second } }):await(PATIENCE)
  return results[1] + results[2]
end

function SCRIPTS.recordings()
  local x = dev:buffer("i32", 2)
  local replay = hpxcl.record(function()
    kernels.add(1, 21, x)
    x:send(x, { dst_offset = 1, count = 1 })
  end)
  replay()
  replay()
  return x[2]
end

function SCRIPTS.lua_kernels()
  local x = dev:buffer("i32", 3)
  hpxcl.parallel_for(#x, function(i) x[i] = 7 * i end)
  return hpxcl.reduce(#x, "sum", function(i) return x[i] end):await(PATIENCE)
end

function SCRIPTS.large_arrays()
  local array = hpxcl.array("i32", ("\0"):rep(1 << 17))
  kernels.add({ #array, device = dev }, 42, array)
  return array:read():await(PATIENCE)[#array]
end

function SCRIPTS.programs()
  local source = [[
    typedef int number;
    __kernel void answer(__global number *x) { x[0] = ANSWER; }]]
  local program <close> = dev:program(source, { defines = { ANSWER = 42 } })
  local x = dev:buffer("i32", 1)
  dev:kernel { binary = program:binary() }(1, x)
  return x[1]
end

local function settle()
  hpxcl.wait()
  collectgarbage()
  hpxcl.step()
  collectgarbage()
  return dev:memory().used
end

--- A connection may end for want of memory; the script then makes another.
local function reconnect(err)
  if pcall(dev.memory, dev) then return false end
  assert(not dev.is_local, err)
  dev = hpxcl.device(dev.id)
  return true
end

local function starve(name, script, failures)
  assert(script() == 42, name)
  local used, first = settle(), 0
  repeat
    first = first + 1
    local where = ("%s, allocation %d: "):format(name, first)
    local reached, succeeded, result = run(heap, first, first + failures - 1, script)
    local complaint = where .. tostring(result)
    assert(result == 42 or not succeeded and complaint:find "memory", complaint)
    if reconnect(complaint) then assert(script() == 42, where .. "no recovery") end
    -- A node frees what an ended connection held in its own time.
    assert(
      process.wait_until(function() return settle() <= used end),
      where .. "device memory leaked"
    )
  until not reached
  assert(first > 1, name .. " allocated nothing")
  assert(script() == 42, name)
end

-- Needs no GPU, and works on this thread.
local function compile_for_cuda()
  local source = "typedef int number; __kernel void k(__global number *x, float2 y) { *x = Y; }"
  require("hpxcl.core").compile_for_cuda(hpxcl.program(source, { defines = { Y = "y.x" } }), 9)
  return 42
end

local chosen = heap == "workers" and { programs = SCRIPTS.programs } or SCRIPTS
for name, script in pairs(arg[3] == "nvrtc" and { nvrtc = compile_for_cuda } or chosen) do
  -- Lua collects and tries again before it gives up.
  starve(name, script, heap == "lua" and 2 or 1)
  starve(name, script, 1 << 40)
end
print "survived"
