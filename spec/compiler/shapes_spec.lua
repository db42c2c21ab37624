-- Shaped data, views and the narrow and complex types, inside kernels.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local function grid(rows, columns, value_at)
  return check.sequence(rows, function(y)
    return check.sequence(columns, function(x) return value_at(y, x) end)
  end)
end

local function numbered(y, x) return y * 1000 + x end

-- Large enough for tiles, and with edges that fill none.
local ROWS, COLUMNS = 1031, 1037

local function specify_layouts(dev)
  it("runs stencils, transposes and products over tiles and their edges", function()
    local a = hpxcl.tabulate("i32", { ROWS, COLUMNS, device = dev }, numbered)
    local b, t = dev:zeros("i32", a.shape), dev:zeros("i32", { COLUMNS, ROWS })
    hpxcl.parallel_for(
      { ROWS - 2, COLUMNS - 2, offset = { 1, 1 } },
      function(y, x)
        b[y][x] = a[y - 1][x]
          + 2 * a[y + 1][x]
          + 3 * a[y][x - 1]
          + (x % 3 == 0 and a[y][x + 1] // 2 or 0)
      end
    )
    hpxcl.parallel_for(a.shape, function(y, x) t[x][y] = a[y][x] end)
    local left, right = a:slice({}, { 1, 5 }), a:slice { 1, 5 }
    local product = hpxcl.tabulate("i64", { a.shape, device = dev }, function(y, x)
      local sum = 0
      for k = 1, #right do
        sum = sum + left[y][k] * right[k][x]
      end
      return sum
    end)
    for _, y in ipairs { 1, 2, 9, 516, ROWS - 1, ROWS } do
      local function expect(data, value_at)
        assert.same(check.sequence(COLUMNS, value_at), data:totable())
      end
      expect(b[y], function(x)
        if y == 1 or y == ROWS or x == 1 or x == COLUMNS then return 0 end
        return numbered(y - 1, x)
          + 2 * numbered(y + 1, x)
          + 3 * numbered(y, x - 1)
          + (x % 3 == 0 and numbered(y, x + 1) // 2 or 0)
      end)
      expect(t:slice({}, y), function(x) return numbered(y, x) end)
      expect(product[y], function(x)
        return check.total(5, function(k) return numbered(y, k) * numbered(k, x) end)
      end)
    end
  end)

  it("has up to eight dimensions", function()
    local range = { 2, 3, 1, 2, 5, 1, 2, 3, device = dev }
    local function position(a, b, c, d, e, f, g, h)
      return ((((((a - 1) * 3 + b - 1 + c - 1) * 2 + d - 1) * 5 + e - 1 + f - 1) * 2 + g - 1) * 3)
        + h
    end
    check.holds(check.sequence(360), hpxcl.tabulate("i32", range, position):flat())
    assert.equal(360 * 361 // 2, hpxcl.reduce(range, "sum", position):await())
  end)
end

describe("shapes in a kernel", function()
  devices.each(function(dev)
    oracle.in_each_layout(dev, specify_layouts)

    it("check each index against its own axis", function()
      local a = dev:zeros("f32", { 3, 4 })
      local function set(y, x) a[y][x] = 1 end
      check.fails(hpxcl.parallel_for({ 2, 5 }, set), "index 5 is out of range for 'a' (length 4)")
      a:fill(0)
      check.fails(
        hpxcl.parallel_for({ 4, 1 }, set),
        "index 4 is out of range for 'a' (length 3), at index (4, 1)"
      )
      local function assign_row(y) a[y] = 1 end
      check.mentions(
        check.code("compile", function() hpxcl.parallel_for(3, assign_row) end),
        "whole row",
        "write"
      )
    end)

    it("read and write through strided views, made outside or inside", function()
      local a, b = dev:buffer("i32", grid(6, 8, numbered)), dev:zeros("i32", { 8, 6 })
      local source, target =
        a:slice({ 2, -1, 2 }, { 1, 7, 3 }), b:transpose():slice({ 1, 3 }, { 2, 4 })
      hpxcl.parallel_for(source.shape, function(y, x) target[y][x] = source[y][x] end)
      assert.same(source:totable(), target:totable())
      assert.equal(0, b[1][1])
      local function views(i)
        local shape = a:slice({ 2, -1, 2 }, { i }).shape
        return a:transpose()[i][2]
          + a:slice({}, i):sub(-2)[1] * 2
          + a:reshape { -1, 4 }[i][3] * 3
          + a[i]:sub(i, i + 1)[2] * 4
          + a:flat()[9 * i] * 5
          + shape[1] * shape[2] * #shape
          + a.count
      end
      check.holds(check.sequence(5, views), hpxcl.tabulate("i64", 5, views))
      check.fails(hpxcl.reduce(1, "sum", function() return source:flat()[1] end), "copy")
      check.fails(
        hpxcl.reduce(1, "sum", function() return a:reshape { 5, -1 }[1][1] end),
        "48 elements"
      )
    end)

    it("end ipairs with whichever buffer or list was chosen", function()
      local lists = { dev:buffer("f32", { 1, 2 }), dev:buffer("i32", { 10, 20, 30 }) }
      local function sum_of(i)
        local sum = 0
        for _, value in ipairs(lists[i] or { i, i }) do
          sum = sum + value
        end
        return sum
      end
      check.holds({ 3, 60, 6 }, hpxcl.tabulate("f64", 3, sum_of))
    end)

    it("convert every 16-bit float as the script does", function()
      local bits = hpxcl.array("u16", check.sequence(65536, function(n) return n - 1 end))
      for _, type in ipairs { "f16", "bf16" } do
        local narrow, on_device = bits:as(type), { 65536, device = dev }
        local wide = hpxcl.tabulate("f64", on_device, function(i) return narrow[i] end)
        oracle.identical(narrow:totable(), wide:totable())
        -- Just around the midpoints, where rounding twice would show.
        local function between(i)
          return (wide[i] + wide[i % 65536 + 1]) / 2 * (1 + (i % 3 - 1) * 2 ^ -40)
        end
        oracle.identical(
          hpxcl.array(type, check.sequence(65536, between)):totable(),
          hpxcl.tabulate(type, on_device, between):totable()
        )
      end
    end)

    it("have booleans and complex numbers", function()
      local mask = hpxcl.tabulate("bool", { 4, device = dev }, function(i) return i % 2 == 0 end)
      check.holds({ false, true, false, true }, mask)
      for _, type in ipairs { "complex64", "complex128" } do
        local z = dev:buffer(type, { { re = 1, im = 2 }, { re = 0, im = 1 }, 3, 4 })
        local function compute(i)
          if mask[i] then return z[i] * z[i] + 1 end
          return -z[i] / { re = 0, im = 2 }
        end
        local expected = check.sequence(4, compute)
        hpxcl.parallel_for(4, function(i) z[i] = compute(i) end)
        assert.same(expected, z:totable())
      end
    end)

    it("neither fetch nor inherit what every index assigns", function()
      local y = hpxcl.zeros("f32", { 50, 100 })
      local function run(fn) return hpxcl.parallel_for({ y.shape, device = dev }, fn) end
      check.fails(run(function(r, c) y[r][c + 1] = 1 end))
      check.fails(run(function(r, c) y[r][c] = y[r][c] + 1 end), "discard")
      check.fails(
        run(function(r, c)
          if c > 1 then y[r][c] = 1 end
        end),
        "discard"
      )
      local function assign(r, c)
        if c > 1 then
          y[r][c] = 2
        else
          y[r][c] = 3
        end
      end
      check.finishes(run(assign))
      assert.same({ 3, 2 }, { y[50][1], y[1][100] })
      y[1][1] = 0
      assert.equal(0, check.counted(function() run(assign):await() end).uploaded)
    end)

    it("tabulate with offsets, and blame the script's function", function()
      assert.same(
        grid(2, 3, function(y, x) return numbered(y + 4, x) end),
        hpxcl.tabulate("i32", { 2, 3, offset = { 4 }, device = dev }, numbered):totable()
      )
      local line = oracle.here(1)
      local bytes = hpxcl.tabulate("u8", { 300, device = dev }, function(i) return i end)
      check.mentions(check.code("out_of_range", function() bytes:totable() end), line)
      check.raises(function() hpxcl.tabulate("f33", 1, numbered) end, "#1 to 'tabulate'")
    end)
  end)
end)
