-- Lua kernels that never end, and the loops that pay for stopping them.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local function stop(future)
  check.is_held(future)
  assert.is_true(future:cancel())
  check.is_cancelled(future)
end

local function spin(value)
  while value < 1 do
    value = value * 0.5
  end
  return value
end

local function specify_stopping(dev)
  it("stops a loop in every index, and the device works on", function()
    local x = dev:buffer("f32", 10000)
    stop(hpxcl.parallel_for(#x, function(i) x[i] = spin(x[i]) end))
    check.code("cancelled", function() return x[1] end)
    x:fill(2)
    assert.equal(20000, hpxcl.reduce(#x, "sum", function(i) return spin(x[i]) end):await())
  end)

  it("stops a reduction, and a counter that does not move", function()
    local x = dev:buffer("i64", 300)
    local function count(step)
      return hpxcl.reduce(#x, "sum", function(i)
        local k, sum = 0, 0
        while k < 100 do
          k, sum = k + step, sum * 3 % 7 + x[i] + 1
        end
        return k + sum // 100
      end)
    end
    assert.equal(300 * 100, count(1):await())
    stop(count(0))
  end)

  it("stops a team, in its outer function or in an inner loop", function()
    local a = dev:zeros("f32", { 5, 700 })
    stop(hpxcl.parallel_for(#a, function(y)
      while hpxcl.reduce(700, "sum", function(x) return a[y][x] end):await() < 1 do
        hpxcl.parallel_for(700, function(x) a[y][x] = a[y][x] * 0.5 end)
      end
    end))
    a:fill(0)
    stop(hpxcl.parallel_for(#a, function(y)
      hpxcl.parallel_for(700, function(x) a[y][x] = x == 77 and spin(a[y][x]) or 1 end)
      a[y][1] = a[y][2]
    end))
  end)

  it("stops a replay, and not the next", function()
    local x, start = dev:buffer("f32", 64), dev:buffer("f32", 1)
    local recording = hpxcl.record(function()
      hpxcl.parallel_for(#x, function(i) x[i] = spin(start[1]) end)
    end)
    local first = recording()
    start:fill(3)
    local second = recording()
    stop(first)
    check.finishes(second)
    assert.equal(3, x[64])
  end)
end

devices.each(function(dev)
  it("polls only in loops that the launch cannot bound", function()
    local x, counts = dev:buffer("f32", 8), dev:buffer("i32", 8)
    local function polls(fn) return hpxcl.explain(8, fn):find("cancel", 1, true) ~= nil end
    local function escape(limit)
      return function(i)
        local k = 0
        while k < limit and x[i] * k < 4 do
          k = k + 1
        end
        x[i] = k
      end
    end
    local function repeating(limit_of, step)
      return function(i)
        for _ = 1, limit_of(i), step do
          x[i] = x[i] + 1
        end
      end
    end
    assert.is_false(polls(escape(500)))
    assert.is_false(polls(repeating(function(i) return 1000 * i end, 3)))
    assert.is_false(polls(repeating(function(i) return -1000 * i end, -1)))
    assert.is_true(polls(escape(math.maxinteger)))
    assert.is_true(polls(repeating(function(i) return counts[i] end, 1)))
    assert.is_true(polls(function(i) x[i] = spin(x[i]) end))
  end)

  if dev.backend == "cuda" or dev.type == "cpu" then
    oracle.in_each_layout(dev, specify_stopping)
  end

  if dev.type == "cpu" then
    it("stops a long scan", function()
      local out, start = dev:buffer("f32", 1 << 21), dev:buffer("f32", { 1 })
      local function scan()
        return hpxcl.scan(out, "sum", function() return spin(start[1]) end)
      end
      check.finishes(scan())
      start:fill(0)
      stop(scan())
    end)
  end
end)
