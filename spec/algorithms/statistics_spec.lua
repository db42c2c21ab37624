local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local numbers = require "spec.algorithms.numbers"
local oracle = require "spec.compiler.oracle"

local NAN, INF = 0 / 0, math.huge

local function sum(list)
  return check.total(#list, function(k) return list[k] end)
end

local function specify_all(dev)
  oracle.in_each_layout(dev, function()
    it("sums along each axis of a view", function()
      local a = numbers.buffer(dev, "f32", { 3, 259, 70 }):slice({}, {}, { 2, -1, 2 })
      for axis, order in ipairs { { 2, 3, 1 }, { 1, 3, 2 }, { 1, 2, 3 } } do
        local rows, sums = a:transpose(order):totable(), a:sum(axis)
        local function expected(at) return sum(rows[at[1]][at[2]]) end
        assert.same(numbers.tabulate({ #rows, #rows[1] }, expected), sums:totable())
        assert.same({ "f32", dev.id }, { sums.type, sums.device.id })
      end
      assert.equal(sum(a:copy():flat():totable()), a:sum())
    end)

    it("has a NaN for the maximum of just those rows that hold one", function()
      local a = dev:buffer("f32", { { 1, NAN, 3 }, { INF, -INF, 0 }, { -0.0, -1, -2 } })
      oracle.identical({ NAN, INF, -0.0 }, a:max(-1):totable())
    end)
  end)

  it("spreads NaNs, and finds the first", function()
    local a = dev:buffer("f32", { { 1, -INF, 5 }, { 5, -2, 0 } })
    assert.same({ -INF, 1, 3 }, { a:min(), a:argmax() })
    assert.same({ 1, 2 }, { a:transpose():argmax() })
    a[2][2], a[2][3] = NAN, NAN
    oracle.identical({ NAN, NAN, 2, 2 }, { a:min(), a:mean(), a:argmin() })
  end)

  it("widens integers, booleans and 16-bit floats", function()
    local bytes = dev:buffer("u8", { { 255, 255 }, { 1, 2 } })
    local flags = dev:buffer("bool", { { true, true }, { false, true } })
    for _, case in ipairs {
      { bytes:sum(2), "i64", { 510, 3 } },
      { bytes:mean(2), "f64", { 255, 1.5 } },
      { bytes:min(1), "u8", { 1, 2 } },
      { flags:min(2), "bool", { true, false } },
      { dev:buffer("f16", { 60000, 60000 }):sum(1), "f32", { 120000 } },
    } do
      assert.same({ case[2], case[3] }, { case[1].type, case[1]:totable() })
    end
    oracle.identical({ 513, 3 }, { bytes:sum(), flags:sum() })
  end)

  it("takes u64 as unsigned, and sums complex numbers", function()
    local a = dev:buffer("u64", { { math.mininteger, 0 } })
    assert.same({ math.mininteger, 2.0 ^ 62 }, { a:max(), a:mean() })
    assert.same({ math.mininteger }, a:max(2):totable())
    local z = dev:buffer("complex64", { { 1, { re = 2, im = 4 } } })
    assert.same({ 1.5, 4 }, { z:mean().re, z:sum(2)[1].im })
    assert.equal(-13.75, (z:mean() * z:mean() * 1 - 12).re)
  end)

  it("has sums of nothing, but no extremes", function()
    local a = dev:zeros("f32", { 2, 0 })
    oracle.identical({ 0.0, NAN }, { a:sum(), a:mean() })
    assert.same({ { 0, 0 }, {} }, { a:sum(2):totable(), a:max(1):totable() })
    for _, call in ipairs { a.min, a.argmax, function() a:max(2) end } do
      check.raises(function() call(a) end, "no elements")
    end
    check.raises(function() a:sum(3) end, "the shape [2, 0] has no axis 3")
    check.raises(function() a:sum "1" end, "number expected, got string")
  end)

  it("sums anew in each replay", function()
    local a, sums = dev:buffer("f32", { { 1, 2 }, { 3, 4 } }), nil
    local replay = hpxcl.record(function() sums = a:sum(2) end)
    a[1][1] = 5
    replay()
    assert.same({ 7, 7 }, sums:totable())
    for _, name in ipairs { "sum", "argmax" } do
      local function call() a[name](a) end
      check.raises(function() hpxcl.record(call) end, name .. "' (cannot be recorded")
    end
  end)
end

describe("sums and extremes", function() devices.each(specify_all) end)
