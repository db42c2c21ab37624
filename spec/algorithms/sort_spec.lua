local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local numbers = require "spec.algorithms.numbers"
local oracle = require "spec.compiler.oracle"

local SPECIAL = { 0 / 0, 0.0, -0.0, math.huge, -(0 / 0), -math.huge, 0.0, -0.0, 1e-40, -1e-40 }

local function keys_of(dev, type, n)
  local bits = tonumber(type:match "%d+")
  local function key(i)
    local mixed = (i % 5003) * 0x9e3779b97f4a7c15
    if type:find "f" then return SPECIAL[i % 97] or (mixed // (1 << 40)) / 999 end
    if not bits then return mixed < 0 end
    return type:find "u" and mixed >> 64 - bits or bits == 64 and mixed or mixed // (1 << 64 - bits)
  end
  return dev:buffer(type, check.sequence(n, key))
end

local function order_of(keys, is_descending)
  local list, order = keys:totable(), check.sequence(#keys)
  local ranks, is_unsigned = {}, keys.type == "u64"
  for i, key in ipairs(list) do
    ranks[i] = is_unsigned and key ~ math.mininteger or key == true and 1 or key or 0
  end
  table.sort(order, function(i, j)
    local a, b = ranks[i], ranks[j]
    if a == b or a ~= a and b ~= b then return i < j end
    if a ~= a or b ~= b then return a == a end
    return (a < b) ~= (is_descending or false)
  end)
  return order, check.sequence(#keys, function(i) return list[order[i]] end)
end

local function specify_all(dev)
  -- Each type is a program, which takes a CPU seconds to build.
  local types = dev.backend == "cuda" and "i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64 bool"
    or dev.is_local and "i8 bf16 u64 f32 bool"
    or "f32"
  for type in types:gmatch "%S+" do
    it("is stable for " .. type .. ", with NaNs last", function()
      for _, n in ipairs { 0, 1, 257, 4096, 4097, 20011 } do
        for _, is_descending in ipairs { false, true } do
          local keys = keys_of(dev, type, n)
          local order, sorted = order_of(keys, is_descending)
          oracle.identical(order, keys:argsort({ descending = is_descending }):totable())
          local values = dev:buffer("i32", check.sequence(n))
          check.finishes(keys:sort { values = values, descending = is_descending })
          oracle.identical(sorted, keys:totable())
          oracle.identical(order, values:totable())
        end
      end
    end)
  end

  it("sorts more keys than a tile for each group", function()
    local n = dev.backend == "cuda" and 20000003 or 600011
    local keys = hpxcl.tabulate(
      "f32",
      { n, device = dev },
      function(i) return i * 7919 % n // 2 end
    )
    assert.is_true(keys:sort({ device = dev, timed = true }):duration() > 0)
    local function is_wrong(i) return keys[i] == (i - 1) // 2 and 0 or 1 end
    assert.equal(0, hpxcl.reduce({ n, device = dev }, "sum", is_wrong):await())
  end)

  it("sorts strided and misaligned views, with rows as values", function()
    local grid = dev:buffer("f32", { { 3, 30 }, { 1, 10 }, { 2, 20 } })
    grid:slice({}, 1):sort { values = grid }
    assert.same({ { 1, 10 }, { 2, 20 }, { 3, 30 } }, grid:totable())
    local bytes = dev:buffer("u8", { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } })
    grid:slice({}, 2):sort { values = bytes:transpose(), descending = true }
    assert.same({ { 1, 30 }, { 2, 20 }, { 3, 10 } }, grid:totable())
    assert.same({ 3, 2, 1 }, bytes[1]:totable())
    local odd = numbers.misaligned(dev:buffer("f32", { 2, 3, 1 }))
    odd:sort()
    assert.same({ 1, 2, 3 }, odd:totable())
  end)

  it("sorts anew in each replay", function()
    local keys, order = dev:buffer("f32", { 2, 3, 1 }), nil
    local replay = hpxcl.record(function()
      order = keys:argsort()
      keys:sort()
    end)
    replay()
    assert.same({ { 1, 2, 3 }, { 3, 1, 2 } }, { keys:totable(), order:totable() })
    keys:write { 9, 7, 8 }
    replay()
    assert.same({ { 7, 8, 9 }, { 2, 3, 1 } }, { keys:totable(), order:totable() })
  end)

  it("refuses what it cannot sort", function()
    local a = dev:zeros("f32", 4)
    for text, call in pairs {
      ["one axis expected, got the shape [2, 2]"] = function() a:reshape({ 2, 2 }):sort() end,
      ["length 4 expected, got 2"] = function() a:sort { values = a:sub(1, 2) } end,
      ["cannot sort complex64"] = function() a:as("complex64"):argsort() end,
      ["descending: boolean expected"] = function() a:sort { descending = 1 } end,
    } do
      check.raises(call, text)
    end
  end)
end

describe("sorting", function() devices.each(specify_all) end)
