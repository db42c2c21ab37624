-- The part of Lua that compiles, checked against the interpreter.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local bit = oracle.bit

local MAX, MIN = math.maxinteger, math.mininteger
local INTEGERS = { 0, 1, -1, 2, -3, 7, 63, 64, -64, 65, (1 << 53) + 1, -(1 << 53) - 1, MAX, MIN }
local FLOATS = { 0.0, -0.0, 0.5, -1.5, 3.0, 2 ^ 53, -2 ^ 53, 2 ^ 63, -2 ^ 63, 1e308, 5e-324 }
table.move({ 1 / 0, -1 / 0, 0 / 0 }, 1, 3, #FLOATS + 1, FLOATS)

-- Runs each(a, b, x, y, put) for all pairs of the awkward numbers; `put` keeps a result.
local function agree_on_pairs(dev, type, results, each)
  local size = #INTEGERS
  local out = oracle.zeros(size * size * results, type == "f64" and 0.0 or 0)
  local contents = { ints = { "i64", INTEGERS }, floats = { "f64", FLOATS }, out = { type, out } }
  oracle.agrees(dev, size * size, contents, function(data)
    return function(i)
      local first, second, at = (i - 1) // size + 1, (i - 1) % size + 1, (i - 1) * results
      local function put(value)
        at = at + 1
        data.out[at] = value
      end
      each(data.ints[first], data.ints[second], data.floats[first], data.floats[second], put)
    end
  end)
end

local function agree_on_integers(dev, count, fn)
  oracle.agrees(dev, count, { out = { "i64", oracle.zeros(count) } }, function(data)
    return function(i) data.out[i] = fn(i) end
  end)
end

describe("a Lua kernel", function()
  devices.each(function(dev)
    it("wraps, floors and shifts integers as Lua does", function()
      agree_on_pairs(dev, "i64", 15, function(a, b, _, _, put)
        put(a + b)
        put(a - b)
        put(a * b)
        put(-a)
        put(math.abs(a))
        put(a & b ~ ~a | b)
        put(a << b)
        put(a >> b)
        put(math.max(a, b, -2))
        put(math.min(a, b))
        put(a + 1 > a and 1 or 0)
        put(math.ult(a, b) and 1 or 0)
        if b == 0 then return end
        put(a // b)
        put(a % b)
        put(math.fmod(a, b))
      end)
    end)

    it("keeps the locals of closures that outlive them", function()
      local function generator(state)
        return function()
          state = state * 6364136223846793005 + 1442695040888963407
          return state >> 40
        end
      end
      local function dice(seed, sides)
        local random, thrown = generator(seed), 0
        local function throw()
          thrown = thrown + 1
          return random() % sides + 1
        end
        return throw, function() return thrown end
      end
      agree_on_integers(dev, 50, function(i)
        local first, second, sum = generator(i), generator(-i), 0
        local throw, count = dice(i, 6)
        local remembered
        do
          local hidden = first()
          remembered = function() return hidden end
          hidden = hidden + 1
        end
        local reuses_the_register = second()
        for round = 1, i do
          local fresh = generator(round)
          sum = sum + fresh() - fresh()
          while throw() < 4 do
            sum = sum * 3 + first() - second()
          end
        end
        return sum ~ count() << 32 ~ remembered() ~ reuses_the_register << 8
      end)
    end)

    it("computes floats to the bit, with zeros' signs, infinities and NaNs", function()
      agree_on_pairs(dev, "f64", 17, function(a, b, x, y, put)
        put(x * 0.1 + y)
        put(x * 0.1 - 0.3)
        put(x / 2 + y)
        put(a - y)
        put(x / y)
        put(a / b)
        put(x // y)
        put(x % y)
        put(a % y)
        put(-x)
        put(math.fmod(x, y))
        put(math.sqrt(x))
        put(math.max(x, y))
        put(math.min(x, y))
        put(math.floor(x) / 1)
        put(math.ceil(x) / 1)
        local _, fraction = math.modf(x)
        put(fraction)
      end)
    end)

    it("compares integers with floats exactly", function()
      agree_on_pairs(dev, "i64", 2, function(a, _, x, y, put)
        local mixed = bit(a < y, 0) | bit(a <= y, 1) | bit(a == y, 2) | bit(a > y, 3)
        local floats = bit(x < y, 4) | bit(not (x >= y), 5) | bit(x ~= y, 6) -- luacheck: ignore 581
        put(mixed | floats | bit(a >= y, 7) | bit(math.floor(y) == a, 8))
        put(math.tointeger(y) or 12345)
      end)
    end)

    it("computes with awkward constants as with any other numbers", function()
      oracle.agrees(dev, 1, { out = { "f64", oracle.zeros(4) } }, function(data)
        return function()
          local zero, least = 0.0, -9223372036854775808.0
          data.out[1], data.out[2] = zero // zero, math.abs(least)
          data.out[3], data.out[4] = math.ceil(1 / zero), (zero / zero) % 2
        end
      end)
    end)

    it("gives exact powers of integers", function()
      agree_on_integers(dev, 62, function(i) return 2 ^ i ~ 10 ^ (i % 15) ~ (-3) ^ (i % 30) end)
    end)

    it("has the math functions, to within their last bits", function()
      local function all(x, put)
        put(math.sin(x) + 2)
        put(math.cos(x) + 2)
        put(math.tan(x))
        put(math.asin(x / 9))
        put(math.acos(x / 9))
        put(math.atan(x))
        put(math.atan(x, -2))
        put(math.exp(x))
        put(math.log(x + 1))
        put(math.log(x + 1, 2))
        put(math.log(x + 1, 10))
        put(math.log(x + 1, 7))
        put(math.deg(x) * math.rad(x) * math.pi)
        put(x ^ 1.7)
      end
      local inputs, expected = { 0.25, 1, 2.5, 8 }, {}
      for _, x in ipairs(inputs) do
        all(x, function(value) table.insert(expected, value) end)
      end
      local x, out = dev:buffer("f64", inputs), dev:buffer("f64", #expected)
      hpxcl.parallel_for(#x, function(i)
        local at = (i - 1) * (#out // #x)
        all(x[i], function(value)
          at = at + 1
          out[at] = value
        end)
      end)
      for n, value in ipairs(out:totable()) do
        assert.near(expected[n], value, 1e-14 * math.abs(expected[n]))
      end
    end)

    it("runs every kind of loop and jump", function()
      agree_on_integers(dev, 40, function(i)
        local total, n = 0, i
        while n ~= 1 do
          n, total = n % 2 == 0 and n // 2 or 3 * n + 1, total + 1
        end
        repeat
          local half = n // 2
          n = n + 5
        until half > i
        for k = i, 1, -3 do
          for m = 1, k / 2 do
            if m == 4 then goto continue end
            if m > 7 then break end
            total = total * 3 + m
            ::continue::
          end
        end
        for k = math.maxinteger - i % 3, math.maxinteger do
          total = total + k
        end
        for x = 1, 2, 0.25 * i do
          total = total + math.floor(x * 4)
        end
        local a, b = 0, 1
        ::again::
        a, b = b, a
        n = n - 1
        if n > 0 then goto again end
        return total * 2 + a
      end)
    end)

    it("lets a local be nil, false or a number", function()
      agree_on_integers(dev, 30, function(i)
        local smallest, previous
        local rises = 0
        for k = 1, i % 7 do
          local value = (i * k * 37) % 11
          if not smallest or value < smallest then smallest = value end
          if k > 1 and value > previous then rises = rises + 1 end
          previous = value
        end
        local odd = i % 2 == 1 and i
        return (smallest or -1) * 1000 + rises * 100 + (odd or 0) + bit(odd == false, 20)
      end)
    end)

    it("calls functions with several results, varargs, closures and methods", function()
      local function divide(a, b) return a // b, a % b end
      local function largest(...) return math.max(...) end
      local function twice(fn, x) return fn(fn(x)) end
      local line = { slope = 3 }
      function line:at(x) return self.slope * x end
      agree_on_integers(dev, 20, function(i)
        local calls = 0
        local function step(x)
          calls = calls + 1
          return x * i + calls
        end
        local quotient, rest, nothing = divide(i * 7, 3)
        return twice(step, quotient) + largest(rest, divide(i, 2)) + line:at(calls) + (nothing or 9)
      end)
    end)

    it("makes a float of a local that is given both kinds of number", function()
      local out = dev:buffer("f64", 2)
      hpxcl.parallel_for(2, function(i)
        local value = math.maxinteger
        if i == 2 then value = 0.5 end
        out[i] = value + 1
      end)
      check.holds({ 2 ^ 63, 1.5 }, out)
    end)

    it("keeps an integer's digits in loops and totals where it might have been a float", function()
      local large = (1 << 53) + 1
      agree_on_integers(dev, 4, function(i)
        local sum = 0
        for k = i == 4 and 1.0 or 1, 3, i == 3 and 1.0 or 1 do
          sum = sum + (i < 3 and k * large % 1000 or k)
        end
        for _ = i > 4 and 0.5 or MAX - i, MAX do
          sum = sum + 1
        end
        return sum
      end)
      local function value(i) return i == 3 and 0.0 or large + i - 2 end
      agree_on_integers(dev, 2, function(i) return value(i) % 1000 end)
      local range, into = { 3, device = dev }, dev:variable "i64"
      assert.equal(2, select(2, hpxcl.reduce(range, "argmax", value):await()))
      check.holds({ large - 1, large, 0 }, hpxcl.collect("i64", range, value):await())
      hpxcl.reduce({ 3, into = into }, function(a, b) return math.max(a, b) end, value)
      assert.equal(large, into.value)
    end)

    it("narrows floats, and not integers, with precision f32", function()
      local out = dev:buffer("f64", 3)
      local function kernel()
        out[1], out[2], out[3] = #out * 0.1, (#out << 40) + 1, 1e30 * #out * 1e30
      end
      hpxcl.parallel_for({ 1, precision = "f32" }, kernel)
      local function single(x) return (string.unpack("f", string.pack("f", x))) end
      check.holds({ single(3 * single(0.1)), 3 << 40, math.huge }, out)
      hpxcl.parallel_for(1, kernel)
      check.holds({ 3 * 0.1, (3 << 40) + 1, 1e30 * 3 * 1e30 }, out)
    end)

    it("compiles a stripped function, and one with hundreds of constants", function()
      local lines = { "local out = ... return function(i) local s = 0.0" }
      for n = 1, 300 do
        lines[#lines + 1] = ("s = s * 0.5 + %d.25"):format(n)
      end
      lines[#lines + 1] = "out[i] = math.abs(s) + i end"
      local stripped = string.dump(assert(load(table.concat(lines, "\n"))), true)
      oracle.agrees(
        dev,
        3,
        { out = { "f64", oracle.zeros(3) } },
        function(data) return load(stripped, "stripped", "b")(data.out) end
      )
    end)
  end)
end)
