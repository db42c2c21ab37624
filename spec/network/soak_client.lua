-- One client of soak.lua: does random work on two nodes for a while, and checks every result.
--   soak_client.lua ENDPOINT ENDPOINT SEED
local endless = require "spec.support.endless"
local hpxcl = require "hpxcl"

local seed = assert(math.tointeger(tonumber(arg[3])))
math.randomseed(seed)

local nodes = { hpxcl.connect(arg[1], { timeout = 60 }), hpxcl.connect(arg[2], { timeout = 60 }) }
local add = hpxcl.kernel "__kernel void add(int n, __global int *x) { x[get_global_id(0)] += n; }"

local function repeated(value, count) return string.pack("i4", value):rep(count) end

local function any_device() return nodes[math.random(2)]:device() end

local value, count = seed, math.random(1 << math.random(19))
local x = any_device():buffer("i32", repeated(value, count))

local function spin() return endless.polling(any_device():buffer("i32", 1)) end

local actions = {
  function()
    local spinning = spin()
    hpxcl.timer(math.random() / 50):await()
    assert(spinning:cancel(), "an endless kernel ended")
    assert(select(2, pcall(spinning.await, spinning)).code == "cancelled", "wrong failure")
  end,
  function()
    local copy = any_device():buffer("i32", count)
    x:send(copy)
    add(count, 1, copy):cancel()
    local succeeded, result = pcall(copy.bytes, copy)
    if not succeeded and result.code ~= "cancelled" then error(result) end
    assert(x:bytes() == repeated(value, count), "wrong data before cancelling")
    assert(not succeeded or result == repeated(value + 1, count), "wrong data after cancelling")
  end,
  function()
    for _ = 1, math.random(20) do
      add(count, 3, x)
      value = value + 3
    end
  end,
  function()
    value = math.random(1 << 20)
    x:write(repeated(value, count))
  end,
  function()
    local moved = any_device():buffer("i32", count)
    x:send(moved)
    x = moved
  end,
  function()
    count = math.random(count)
    x:resize(count)
  end,
  function()
    local a = hpxcl.array("i32", x)
    add({ count, device = any_device() }, 1, a)
    assert(a[count] == value + 1, "wrong array")
  end,
  function()
    local constant <close> = nodes[math.random(2)]:open "constant"
    assert(constant:bytes() == repeated(42, #constant), "wrong published data")
  end,
  function() nodes[math.random(2)]:open("flag"):changed(1):await() end,
  function() assert(x:bytes() == repeated(value, count), "wrong data") end,
}

for _ = 1, math.random(60) do
  actions[math.random(#actions)]()
end
actions[#actions]()

-- Some leave with work under way, and half of those without closing anything.
if math.random(2) == 1 then x:send(any_device():buffer("i32", count)) end
local closes = math.random(2) == 1
if not closes then spin():ready() end
os.exit(0, closes)
