local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local NAN = 0 / 0

local Vector = {}
function Vector.__add(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end

local function add(a, b) return a + b end
local function wave(i) return i * 7919 % 1009 - 500 end

local function specify(dev, is_checked)
  local function range(...) return { device = dev, check = is_checked, ... } end
  local function into(variables, ...)
    local own = range(...)
    own.into = variables
    return own
  end
  local sizes = is_checked and { 0, 1, 257 } or { 0, 1, 257, 100003 }

  it("gives a result for each name of a list", function()
    local names = { "sum", "max", "min" }
    local function fn(i) return wave(i), wave(i) / 2, -i end
    for _, n in ipairs(sizes) do
      local expected = { 0, -math.huge, math.huge }
      for i = 1, n do
        expected = { expected[1] + wave(i), math.max(expected[2], wave(i) / 2), -i }
      end
      assert.same(expected, { hpxcl.reduce(range(n), names, fn):await() })
    end
    local sum, top, low = dev:variable "i32", hpxcl.variable "f32", dev:variable "i8"
    hpxcl.reduce(into({ sum, top, low }, 2), names, fn)
    assert.same({ wave(1) + wave(2), wave(1) / 2, -2 }, { sum.value, top.value, low.value })
    hpxcl.reduce(into({ sum, top, low }, 0), names, fn)
    assert.same({ 0, -math.huge, 127 }, { sum.value, top.value, low.value })
  end)

  it("finds the first place of an extreme, past NaNs", function()
    local a = dev:buffer("f32", { { NAN, 2, 7 }, { 7, 0.0, NAN }, { -0.0, 7, 1 } })
    local function fn(y, x) return a[y][x] end
    assert.same({ 7, 1, 3 }, { hpxcl.reduce(range(3, 3), "argmax", fn):await() })
    local value, y, x = dev:variable "f32", dev:variable "i32", dev:variable "i32"
    hpxcl.reduce(into({ value, y, x }, 3, 3), "argmin", fn)
    oracle.identical({ 0.0, 2, 2 }, { value.value, y.value, x.value })
    assert.is_nil(hpxcl.reduce(range(1, 1), "argmax", fn):await())
    assert.is_nil(hpxcl.reduce(range(0, 3), "argmax", fn):await())
    a:fill(-math.huge)
    assert.same({ -math.huge, 1, 1 }, { hpxcl.reduce(range(3, 3), "argmax", fn):await() })
    local first = 1
    while wave(first) ~= 508 do
      first = first + 1
    end
    local holed = dev:buffer(
      "f32",
      check.sequence(20011, function(i) return wave(i) > 0 and wave(i) or NAN end)
    )
    local found = hpxcl.reduce(range(#holed), "argmax", function(i) return holed[i] end)
    assert.same({ 508, first }, { found:await() })
  end)

  it("combines by a function, which may capture and may make floats of integers", function()
    local prime = 1000003
    local function times(a, b) return a * b % prime end
    local function odd(i) return 2 * i + 1 end
    for _, n in ipairs(sizes) do
      local expected
      for i = 1, n do
        expected = times(expected or 1, odd(i))
      end
      assert.equal(expected, hpxcl.reduce(range(n), times, odd):await())
    end
    local function plus_half(a, b) return a + b + 0.5 end
    assert.equal(25.5, hpxcl.reduce(range(4), plus_half, odd):await())
  end)

  it("combines tables and structs, and keeps their metatable", function()
    local total = hpxcl
      .reduce(range(1000), add, function(i) return setmetatable({ x = i, y = 0.5 }, Vector) end)
      :await()
    assert.same({ x = 500500, y = 500 }, total)
    assert.equal(Vector, getmetatable(total))
    local z, sum = dev:buffer("complex64", { { re = 1, im = 2 }, 3 }), dev:variable "complex64"
    hpxcl.reduce(into(sum, 2), add, function(i) return z[i] end)
    assert.same({ 4, 2 }, { sum.value.re, sum.value.im })
    local function wider(a, b)
      return {
        span = { math.min(a.span[1], b.span[1]), math.max(a.span[2], b.span[2]) },
        any = a.any or b.any,
      }
    end
    local box = hpxcl.reduce(
      range(9),
      wider,
      function(i) return { span = { i, i }, any = i == 5 } end
    )
    assert.same({ span = { 1, 9 }, any = true }, box:await())
  end)

  it("scans by a name, also in place and leaving each value out", function()
    local total = dev:variable "i64"
    for _, n in ipairs(is_checked and sizes or { 0, 1, 3840, 3841, 4096, 600011 }) do
      local a, sums, before, sum = dev:zeros("i32", n), {}, {}, 0
      for i = 1, n do
        before[i], sum = sum, sum + wave(i)
        sums[i] = sum
      end
      assert.equal(sum, hpxcl.scan(a, "sum", wave, { check = is_checked }):await())
      oracle.identical(sums, a:totable())
      a:write(check.sequence(n, wave))
      local options = { check = is_checked, exclusive = true, into = total }
      hpxcl.scan(a, "sum", function(i) return a[i] end, options)
      oracle.identical(before, a:totable())
      assert.equal(sum, total.value)
    end
  end)

  it("scans floats into a strided view", function()
    local a, grid = dev:buffer("f32", { -0.0, 2, NAN, 1 }), dev:zeros("f32", { 4, 2 })
    local function fn(i) return a[i] end
    hpxcl.scan(grid:slice({}, 1), "sum", fn, { check = is_checked })
    hpxcl.scan(grid:slice({}, 2), "max", fn, { check = is_checked, exclusive = true })
    oracle.identical({ -0.0, -math.huge, 2.0, -0.0, NAN, 2.0, NAN, 2.0 }, grid:flat():totable())
  end)

  it("scans in order by a function that does not commute", function()
    local n = is_checked and 100 or 300007
    local out = dev:zeros(hpxcl.struct { { "a", "i64" }, { "b", "i64" } }, n)
    local function compose(f, g) return { a = g.a * f.a, b = g.a * f.b + g.b } end
    local function fn(i) return { a = 2 * i + 1, b = i } end
    local total, expected = hpxcl.scan(out, compose, fn, { check = is_checked }), { a = 1, b = 0 }
    local words = out:as("i64"):totable()
    for i = 1, n do
      expected = compose(expected, fn(i))
      if words[2 * i] ~= expected.b then assert.equal(expected.b, words[2 * i], i) end
    end
    assert.same(expected, total:await())
  end)

  it("collects in order, and calls the function once for each index", function()
    local calls = dev:zeros("i32", 1)
    local function fn(i)
      hpxcl.atomic_add(calls, 1, 1)
      if wave(i) % 3 == 0 then return i / 2 end
    end
    for _, n in ipairs(sizes) do
      local expected = {}
      for i = 1, n do
        expected[#expected + 1] = wave(i) % 3 == 0 and i / 2 or nil
      end
      calls:fill(0)
      oracle.identical(expected, hpxcl.collect("f32", range(n), fn):await():totable())
      assert.equal(n, calls[1])
    end
  end)

  it("collects structs, and false", function()
    local Pair = hpxcl.struct { { "id", "i32" }, { "at", "f32", 2 } }
    local pairs = dev:buffer(Pair, { { id = 1 }, { id = 2, at = { 3, 4 } } })
    local kept = hpxcl.collect(
      Pair,
      range(2),
      function(i) return pairs[i].id > 1 and pairs[i] or nil end
    )
    assert.same({ { id = 2, at = { 3, 4 } } }, kept:await():totable())
    local flags = hpxcl.collect("bool", range(4), function(i)
      if i > 1 then return i == 3 end
    end)
    assert.same({ false, true, false }, flags:await():totable())
  end)

  it("fails a scan whose total does not fit", function()
    local scanned = hpxcl.scan(
      dev:zeros("u8", 9000),
      "sum",
      function() return 1 end,
      { check = is_checked }
    )
    check.code("out_of_range", function() scanned:await() end)
  end)
end

local function specify_all(dev)
  oracle.in_each_layout(dev, function() specify(dev) end)
  if dev.is_local then describe("with check", function() specify(dev, true) end) end

  it("replays a scan and an argmax", function()
    local a, top, place = dev:buffer("i64", { 1, 1, -9 }), dev:variable "i64", dev:variable "i64"
    local total = dev:variable "i64"
    local replay = hpxcl.record(function()
      hpxcl.scan(a, "sum", function(i) return a[i] end, { exclusive = false, into = total })
      hpxcl.reduce({ 3, into = { top, place } }, "argmax", function(i) return a[i] end)
    end)
    replay()
    replay()
    assert.same({ { 1, 3, -4 }, 3, 2, -4 }, { a:totable(), top.value, place.value, total.value })
  end)

  it(
    "times what takes several steps",
    function()
      assert.is_true(
        hpxcl.reduce({ 20011, device = dev, timed = true }, "argmax", wave):duration() > 0
      )
    end
  )

  it("leaves what it collects on the device", function()
    local range = { 100000, device = dev }
    local function collected() return hpxcl.collect("i32", range, wave):await() end
    collected() -- a node sends back what it builds
    local kept
    local growth = check.counted(function() kept = collected() end)
    assert.is_true(growth.downloaded + growth.received < 50000)
    assert.equal(wave(100000), kept[#kept])
  end)

  it("refuses what it cannot do, at the call", function()
    local a, v = dev:zeros("i32", 4), dev:variable "i32"
    for text, call in pairs {
      ["'mean' in the list"] = function() hpxcl.reduce(4, { "sum", "mean" }, wave) end,
      ["list of 2 variables"] = function() hpxcl.reduce({ 4, into = v }, "argmin", wave) end,
      ["must be a variable"] = function() hpxcl.reduce({ 4, into = { v } }, "sum", wave) end,
      ["one axis expected"] = function() hpxcl.scan(a:reshape { 2, 2 }, "sum", wave) end,
      ["no value to start"] = function() hpxcl.scan(a, add, wave, { exclusive = true }) end,
      ["mean 'exclusive'"] = function() hpxcl.scan(a, "sum", wave, { exlusive = true }) end,
      ["cannot combine"] = function()
        hpxcl.reduce(4, add, function() return "a" end)
      end,
      ["cannot be recorded"] = function()
        hpxcl.record(function() hpxcl.collect("i32", 4, wave) end)
      end,
    } do
      check.raises(call, text)
    end
  end)
end

describe("reductions and scans", function() devices.each(specify_all) end)
