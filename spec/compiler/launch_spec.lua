-- Ranges, reductions and atomics, in each device's own layout. A CPU also runs the GPU's layout,
-- so that machines without a GPU test it.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local SIZES = { 1, 3, 4, 257, 8193, 100003 }

local function ramp(count)
  return check.sequence(count, function(i) return i % 1000 - 300 end)
end

local function fold(count, start, combine)
  for i = 1, count do
    start = combine(start, i)
  end
  return start
end

local function specify_ranges(dev)
  it("runs every index once, whatever the size and the views' alignment", function()
    local values = ramp(SIZES[#SIZES] + 8)
    local source = dev:buffer("f32", values)
    for n, count in ipairs(SIZES) do
      local whole, skip = dev:buffer("f64", count + 4), n % 3
      local x, y = source:sub(n), whole:sub(1 + skip, count + skip)
      hpxcl.parallel_for(count, function(i) y[i] = y[i] + x[i] + 2 * x[i + 1] end)
      oracle.identical(
        check.sequence(count + 4, function(at)
          local i = at - skip
          return (i < 1 or i > count) and 0.0 or values[n + i - 1] + 2.0 * values[n + i]
        end),
        whole:totable()
      )
    end
  end)

  it("keeps the order of a work-item's accesses to one buffer under two names", function()
    local x, flags = dev:buffer("i32", ramp(1001)), dev:buffer("u8", 1001)
    local same = x:sub(1)
    hpxcl.parallel_for(#x, function(i)
      x[i] = x[i] + 1
      local doubled = same[i] * 2
      if doubled < 0 then doubled = 0 end
      same[i] = doubled
      flags[i] = x[i] % 251
    end)
    local expected = check.sequence(#x, function(i) return math.max(i % 1000 - 299, 0) * 2 end)
    check.holds(expected, x)
    check.holds(check.sequence(#x, function(i) return expected[i] % 251 end), flags)
  end)

  it("starts at the offset, and does nothing for an empty range", function()
    local y = dev:buffer("i64", 12)
    local function kernel(i) y[i] = y[i] + i end
    check.finishes(hpxcl.parallel_for(0, kernel))
    hpxcl.parallel_for({ 6, offset = { 3 } }, kernel)
    hpxcl.parallel_for({ 1, offset = 11 }, kernel)
    check.holds({ 0, 0, 0, 4, 5, 6, 7, 8, 9, 0, 0, 12 }, y)
  end)

  it("has two or three dimensions", function()
    local width, height, depth = 131, 37, 5
    local box = dev:buffer("i64", width * height * depth)
    local function visit(i, j, k)
      local at = i + width * (j - 3 + height * ((k or 11) - 11))
      box[at] = box[at] + at
    end
    hpxcl.parallel_for({ width, height, offset = { 0, 2 } }, visit)
    hpxcl.parallel_for({ width, height, depth - 1, offset = { 0, 2, 11 } }, visit)
    check.finishes(hpxcl.parallel_for({ width, 0, offset = { 0, 2 } }, visit))
    check.holds(check.sequence(#box), box)
  end)
end

local function specify_reductions(dev)
  it("sums integers and floats over any size", function()
    local values = ramp(SIZES[#SIZES] + 1)
    local x = dev:buffer("f32", values):sub(2)
    for _, count in ipairs(SIZES) do
      local floats = hpxcl.reduce(count, "sum", function(i) return x[i] * i end)
      local integers = hpxcl.reduce({ count, device = dev }, "sum", function(i) return i << 50 end)
      oracle.identical({
        fold(count, 0.0, function(sum, i) return sum + values[i + 1] * i end),
        fold(count, 0, function(sum, i) return sum + (i << 50) end),
      }, { floats:await(), integers:await() })
    end
  end)

  it("finds products, minima and maxima", function()
    local count = 20001
    local function odd(i) return i * 7919 % 10007 * 2 + 1 end
    local function negative(i) return -odd(i) / 4 end
    local function reduce(op, fn) return hpxcl.reduce({ count, device = dev }, op, fn):await() end
    oracle.identical({
      fold(count, 1, function(product, i) return product * odd(i) end),
      fold(count, math.huge, function(least, i) return math.min(least, odd(i)) end),
      fold(count, -math.huge, function(most, i) return math.max(most, negative(i)) end),
    }, { reduce("product", odd), reduce("min", odd), reduce("max", negative) })
  end)

  it("reduces over three dimensions, with loops and stores", function()
    local seen = dev:buffer("i64", 11 * 7 * 9)
    local total = hpxcl.reduce({ 11, 7, 9, offset = { 0, 0, 1 } }, "sum", function(i, j, k)
      local at = i + 11 * (j - 1 + 7 * (k - 2))
      for _ = 1, at do
        seen[at] = seen[at] + 1
      end
      return at
    end)
    assert.equal(#seen * (#seen + 1) // 2, total:await())
    check.holds(check.sequence(#seen), seen)
  end)

  it("reduces more work-items than it has threads, with and without a loop", function()
    local count, total = 5000003, dev:variable "i64"
    local expected = count * (count + 1) // 2
    hpxcl.reduce({ count, into = total }, "sum", function(i) return i end)
    assert.equal(expected, total.value)
    hpxcl.reduce({ count, into = total }, "sum", function(i)
      local sum = 0
      for k = i - 1, i + 1 do
        sum = sum + k
      end
      return sum
    end)
    assert.equal(3 * expected, total.value)
  end)

  it("gives the same inexact sum on every run", function()
    local function run()
      return hpxcl.reduce({ 300007, device = dev }, "sum", function(i) return (i % 3 - 1.1) / i end)
    end
    local runs, expected = check.sequence(8, run), 0
    for i = 1, 300007 do
      expected = expected + (i % 3 - 1.1) / i
    end
    assert.near(expected, runs[1]:await(), 1e-11)
    for _, future in ipairs(runs) do
      assert.equal(runs[1]:await(), future:await())
    end
  end)

  it("cannot be recorded without a variable for its result", function()
    local function sum()
      hpxcl.reduce({ 3, device = dev }, "sum", function(i) return i end)
    end
    check.raises(function() hpxcl.record(sum) end, "cannot record a reduction without 'into'")
  end)

  it("leaves a result in a variable, and can be recorded", function()
    local x = dev:buffer("f64", 50000)
    local total, last = dev:variable("f32"), dev:variable("f64", 1)
    local step = hpxcl.record(function()
      hpxcl.parallel_for(#x, function(i) x[i] = x[i] + last.value end)
      hpxcl.reduce({ #x, into = total }, "sum", function(i) return x[i] end)
    end)
    for replay = 1, 3 do
      step()
      assert.equal(replay * #x, total.value)
    end
  end)

  it("fails a reduction from any group, and then reduces again", function()
    local x, total = dev:buffer("i32", ramp(30000)), dev:variable "i64"
    local function sum(range, shift)
      return hpxcl.reduce(range, "sum", function(i) return x[i + shift] end)
    end
    check.fails(sum(#x, 1), "index 30001 is out of range for 'x'")
    check.fails(sum({ #x, into = total }, -1), "index 0 is out of range for 'x'")
    local expected = fold(#x, 0, function(s, i) return s + i % 1000 - 300 end)
    assert.equal(expected, sum(#x, 0):await())
    sum({ #x, into = total }, 0)
    assert.equal(expected, total.value)
  end)
end

local function specify_atomics(dev)
  it("updates every 32- and 64-bit type atomically", function()
    local count, b = 5000, {}
    for _, type in ipairs { "i32", "u32", "i64", "u64", "f32", "f64" } do
      b[type] = dev:buffer(type, { 0, 1000, 0 })
    end
    local function update(data, value)
      hpxcl.atomic_add(data, 1, value)
      hpxcl.atomic_min(data, 2, value + 3)
      hpxcl.atomic_max(data, 3, value)
    end
    hpxcl.parallel_for(count, function(i)
      update(b.i32, i % 100 - 50)
      update(b.u32, i % 100)
      update(b.i64, i << 33)
      update(b.u64, i)
      update(b.f32, i % 100 / -4)
      update(b.f64, i / 8)
    end)
    local sum = count * (count + 1) // 2
    check.holds({ -2500, -47, 49 }, b.i32)
    check.holds({ 247500, 3, 99 }, b.u32)
    check.holds({ sum << 33, 1000, count << 33 }, b.i64)
    check.holds({ sum, 4, count }, b.u64)
    check.holds({ -61875, -21.75, 0 }, b.f32)
    check.holds({ sum / 8, 3.125, count / 8 }, b.f64)
  end)

  it("updates a variable outside a kernel too", function()
    local count = dev:variable("i32", 5)
    assert.same({ 5, 7 }, { hpxcl.atomic_add(count, 1, 2), count.value })
  end)

  it("gives each atomic_add the previous value", function()
    local found, chosen = dev:variable "u32", dev:buffer("i64", 300)
    hpxcl.parallel_for(900, function(i)
      if i % 3 == 0 then chosen[hpxcl.atomic_add(found, 1, 1) + 1] = i // 3 end
    end)
    local list = chosen:totable()
    table.sort(list)
    assert.same(check.sequence(300), list)
  end)
end

local function specify_gathered_sums(dev)
  it("adds to an array field of the first struct", function()
    local tallies = dev:buffer(hpxcl.struct { { "counts", "i32", 8 } }, 1)
    hpxcl.parallel_for(80000, function(i) hpxcl.atomic_add(tallies[1].counts, i % 8 + 1, 1) end)
    assert.same(check.sequence(8, function() return 10000 end), tallies[1].counts)
  end)

  it("adds once for each team", function()
    local counts = dev:buffer("i32", 2)
    local function add(y)
      hpxcl.parallel_for(64, function() hpxcl.atomic_add(counts, 1, 1) end)
      hpxcl.atomic_add(counts, 2, y)
    end
    check.mentions(hpxcl.explain(8193, add), "gathered")
    hpxcl.parallel_for(8193, add)
    check.holds({ 8193 * 64, 8193 * 4097 }, counts)
  end)
end

describe("Lua kernels", function()
  devices.each(function(dev)
    oracle.in_each_layout(dev, specify_ranges)
    oracle.in_each_layout(dev, specify_reductions)
    oracle.in_each_layout(dev, specify_gathered_sums)
    specify_atomics(dev)

    it("reduce an empty range to the operation's identity", function()
      local x, into = dev:buffer("f32", 0), dev:variable("f64", 5)
      local function element(i) return x[i] end
      for op, identity in pairs { sum = 0, product = 1, min = math.huge, max = -math.huge } do
        assert.equal(identity, hpxcl.reduce(0, op, element):await())
      end
      hpxcl.reduce({ 0, into = into }, "sum", element)
      assert.equal(0, into.value)
    end)

    it("reduce at once into the variables that one list has held", function()
      local count, sums, into = 1000000, {}, {}
      local start, resolve = hpxcl.promise()
      for k = 1, 20 do
        into[1], into[2] = dev:variable "i64", dev:variable "i64"
        sums[k] = into[1]
        local range = { count, into = into, after = start, queue = dev:queue() }
        hpxcl.reduce(range, { "sum", "max" }, function(i) return k, i end)
      end
      resolve()
      for k, sum in ipairs(sums) do
        assert.equal(k * count, sum.value)
      end
    end)

    it("read the variables that they reduce into", function()
      local into = { hpxcl.variable("i64", 1234), hpxcl.variable("i64", 567) }
      local function both(i) return into[1].value, into[2].value + i end
      hpxcl.reduce({ 10, device = dev, into = into }, { "sum", "max" }, both)
      assert.same({ 12340, 577 }, { into[1].value, into[2].value })
    end)

    it("take a launch's options", function()
      local y = hpxcl.array("i64", 8)
      local function kernel(i) y[i] = y[i] + i end
      local timed = hpxcl.parallel_for({ 8, queue = dev:queue(), timed = true }, kernel)
      hpxcl.parallel_for({ 8, device = dev, block = { 4 } }, kernel)
      check.raises(
        function() hpxcl.parallel_for({ 8, device = dev, block = { 3 } }, kernel) end,
        "block"
      )
      check.holds({ 2, 4, 6, 8, 10, 12, 14, 16 }, y)
      assert.is_true(timed:duration() >= 0)
      local rejected = check.rejected "not today"
      local range = { 8, device = dev, after = rejected }
      check.fails(hpxcl.reduce(range, "max", function(i) return y[i] end), "not today")
    end)
  end)

  it("take over fifty buffers on a group", function()
    local group = hpxcl.group { hpxcl.device(), hpxcl.device() }
    local buffers = check.sequence(54, function() return group:zeros("i32", 100000) end)
    local terms = check.sequence(53, function(n) return ("b[%d][b[1][i] + i]"):format(n) end)
    local source = "local b = ... return function(i) b[54][i] = 1 + %s end"
    hpxcl.parallel_for(100000, load(source:format(table.concat(terms, " + ")))(buffers))
    assert.equal(100000, buffers[54]:sum())
  end)
end)
