-- Captured tables, strings, recursion, errors, print and math.random in kernels.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"
local random = require "hpxcl.parallel.random"

local raw_assert = oracle.raw_assert

local Shape = {}
Shape.__index = Shape
function Shape:area() return self.size * self.size end
local Disc = setmetatable({ area = function(self) return 3 * self.size end }, Shape)
Disc.__index = Disc

local function tree(low, high)
  if low > high then return nil end
  local middle = (low + high) // 2
  return { key = middle, left = tree(low, middle - 1), right = tree(middle + 1, high) }
end

describe("everyday Lua in a kernel", function()
  devices.each(function(dev)
    it("reads captured tables with computed keys", function()
      local weights, from_zero, mixed =
        { 0.5, 1.5, 2.5 }, { [0] = 7, 8, 9, [5] = 1 }, { 1, 0.5, true, "abc" }
      local rows = { { 1, 2 }, { 3, 4, 5 }, {} }
      local materials = { glass = { shine = 2 }, wood = { shine = 0.25, grain = 3 } }
      local scene = {
        setmetatable({ size = 2, material = "glass", centre = { 1, 2 } }, Shape),
        setmetatable({ size = 0.5, material = "wood", centre = { 3, 4 }, hollow = true }, Disc),
        setmetatable({ size = 3, material = "wood", centre = { 5, 6 } }, Shape),
      }
      local light, root = scene[2], tree(1, 100)
      local offset = 4
      local easings = { math.abs, function(x) return x + offset end, function(x) return x * x end }
      oracle.agrees_on(dev, 9, {
        numbers = function(i)
          return (weights[i] or -1) + (from_zero[i - 2] or 0) * 10 + (weights[i / 2] or 0) * 1000
        end,
        kinds = function(i)
          local value = mixed[i]
          return type(value) == "number" and value
            or type(value) == "string" and #value
            or value and -1
            or -2
        end,
        rows = function(i) return (rows[i % 3 + 1][i // 3] or 0) + #rows[i % 3 + 1] * 10 end,
        records = function(i)
          local sum, largest = 0, nil
          for k, object in ipairs(scene) do
            local material = materials[object.material]
            if k <= i and object ~= light then
              sum = sum + material.shine * object.centre[i % 2 + 1]
            end
            if object.material == "wood" and not object.hollow then sum = sum + material.grain end
            if k <= i and (not largest or object:area() > largest:area()) then largest = object end
          end
          return sum + largest:area() * 100
        end,
        functions = function(i) return easings[i % 3 + 1](-i) end,
        linked = function(i)
          local node, depth = root, 0
          while node and node.key ~= i * 11 do
            node, depth =
              i * 11 < node.key and node.left or i * 11 > node.key and node.right, depth + 1
          end
          return depth
        end,
        pairs = function(i)
          local sum = 0
          for name, material in pairs(materials) do
            sum = sum + #name * material.shine * i
          end
          for k, weight in pairs(weights) do
            sum = sum + k * weight
          end
          return sum + math.max(table.unpack(weights))
        end,
      })
    end)

    it("copies them as they are at each launch, and as they were for a recording", function()
      local list, out = { 1.0, 2.0, 3.0 }, dev:buffer("f64", 4)
      local function copy()
        hpxcl.parallel_for(4, function(i) out[i] = list[i] or -1 end)
      end
      local recording = hpxcl.record(copy)
      list[2], list[4] = 20.0, 40.0
      local growth = check.counted(function()
        copy()
        dev:wait()
      end)
      assert.equal(0, growth.compiles)
      check.holds({ 1, 20, 3, 40 }, out)
      recording()
      check.holds({ 1, 2, 3, -1 }, out)
      list = { 5, nil, 0.5 }
      copy()
      check.holds({ 5, -1, 0.5, -1 }, out)
      list = check.sequence(65536)
      copy()
      check.holds({ 1, 2, 3, 4 }, out)
      list[65537] = 1
      check.mentions(check.code("limit", copy), "'list' has over 65536 values")
    end)

    it("picks buffers from a captured list, and takes any number of its constants", function()
      local buffers = { dev:buffer("i32", { 1, 2 }), dev:buffer("i32", 2), dev:buffer("f32", 2) }
      hpxcl.parallel_for(3, function(i) buffers[i][2] = buffers[i][1] + i end)
      assert.same({ 2, 2, 3 }, { buffers[1][2], buffers[2][2], buffers[3][2] })
      local terms = check.sequence(200, function(n) return ("t[%d]"):format(n) end)
      local sum =
        load("local t = ... return function() return " .. table.concat(terms, "+") .. " end")
      assert.equal(
        20100,
        hpxcl.reduce({ 1, device = dev }, "sum", sum(check.sequence(200))):await()
      )
    end)

    it("stays within the limit on arguments when many helpers share their captures", function()
      local lines = { "local x, y, a, b, c = ... local helpers = {}" }
      for n = 1, 20 do
        lines[n + 1] = ("helpers[%d] = function(i) return a * x[i] + b * y[i] + c + %d end"):format(
          n,
          n
        )
      end
      lines[22] =
        "return function(i) local s = 0 for n = 1, 20 do s = s + helpers[n](i) end return s end"
      local fn =
        load(table.concat(lines, "\n"))(dev:buffer("i32", { 1 }), dev:buffer("i32", { 2 }), 3, 4, 5)
      assert.equal(20 * 16 + 210, hpxcl.reduce(1, "sum", fn):await())
    end)

    it("has constant strings, and recursion that ends", function()
      local word, depth = "kernel", 3
      local function gcd(a, b)
        if b == 0 then return a end
        return gcd(b, a % b)
      end
      local is_odd
      local function is_even(n)
        if n == 0 then return true end
        return is_odd(n - 1)
      end
      function is_odd(n)
        if n == 0 then return false end
        return is_even(n - 1)
      end
      local function power(x, n) return n == 0 and 1 or x * power(x, n - 1) end
      local function times(n, fn)
        local sum = 0
        for k = 1, n do
          sum = sum + fn(k)
        end
        return sum
      end
      oracle.agrees_on(dev, 12, {
        strings = function(i)
          local hash, name = 0, i % 2 == 0 and "even" or "uneven"
          for k = 1, #word do
            hash = hash * 31 + word:byte(k) ~ i
          end
          local sizes = { even = 1, uneven = 2 }
          return hash % 1000
            + #name * 1e3
            + (string.byte(name, i) or 0) * 1e4
            + sizes[name] * 1e7
            + (name == "ev" .. "en" and 0.5 or 0)
        end,
        tail_calls = function(i) return gcd(i * 18, 48) + (is_even(i * 100 + i) and 0.5 or 0) end,
        known_depth = function(i) return power(i, 4) + power(0.5, depth) end,
        own_callback = function(i)
          return times(i, function(a)
            return times(a, function(b) return a * b end)
          end)
        end,
      })
    end)

    it("ignores what a captured value turns off, and specialises on nothing else", function()
      local debugging, mode, scaled, out = false, "quiet", true, dev:buffer("i32", 1)
      local function run()
        hpxcl
          .parallel_for(1, function(i)
            if debugging and i > 0 then io.write(i) end
            if mode == "loud" then os.exit() end
            out[i] = scaled and 2 or 1
          end)
          :await()
      end
      run()
      scaled = false
      assert.equal(0, check.counted(run).compiles)
      assert.equal(1, out[1])
      debugging = true
      check.mentions(check.code("compile", run), "'io.write' cannot run")
    end)

    it("keeps an integer's digits where it has met a float", function()
      local big = 1700000000000000000
      local x, out = dev:buffer("i64", { big + 9, big + 3, big + 5 }), dev:buffer("i64", 3)
      hpxcl.parallel_for(1, function()
        local least, most = math.huge, -math.huge
        for k = 1, #x do
          if x[k] < least then least = x[k] end
          most = math.max(most, x[k])
        end
        out[1], out[2], out[3] = least, most, math.floor((most - least) / 2)
      end)
      check.holds({ big + 3, big + 9, 3 }, out)
      local into = dev:variable "i64"
      check.fails(
        hpxcl.reduce({ 3, into = into }, "min", function(k) return k > 1 and x[k] or math.huge end),
        "too large"
      )
    end)

    it("fails with the message of assert and error, the index and the calls", function()
      local line = oracle.here(2):sub(1, -2)
      local function positive(x, name)
        return raw_assert(x > 0, ("%s is %.2f, %d%%"):format(name, x, 5) .. "!")
      end
      local function run(limit)
        return hpxcl.parallel_for({ 3, 2, device = dev }, function(i, j)
          positive(limit - i * j, j == 1 and "near" or "far")
          if limit > 7 and i == 2 and j == 1 then
            error("bad " .. tostring(i > 1) .. " " .. i / 4)
          end
        end)
      end
      check.finishes(run(6.5))
      local problem = check.fails(run(5.5))
      assert.equal("failed", problem.code)
      local called = line:gsub("%d+$", function(n) return n + 4 end)
      check.mentions(
        problem,
        line .. ": far is -0.50, 5%!, at index (3, 2), called from " .. called
      )
      check.fails(run(8.0), "bad true 0.5, at index (2, 1)")
    end)

    it("draws random numbers that depend only on the seed and the indices", function()
      local out = dev:zeros("f64", { 3, 5, 4 })
      local function draw(y, x)
        local cell = out[y][x - 2]
        cell[1], cell[2], cell[3], cell[4] =
          math.random(), math.random(6), math.random(-y, x), math.random(0) >> 12
      end
      hpxcl.parallel_for({ 3, 5, offset = { 0, 2 }, seed = 42 }, draw)
      local stream = random.derive(random.derive(random.derive(42, 1), 2), 7)
      local function bits(n) return random.derive(stream, n) end
      local expected = {
        random.shape(bits(1)),
        random.shape(bits(2), 6),
        random.shape(bits(3), -2, 7),
        bits(4) >> 12,
      }
      assert.same(expected, out[2][5]:totable())
      local compiled = out:totable()
      hpxcl.parallel_for({ 3, 5, offset = { 0, 2 }, seed = 42, check = true }, draw)
      assert.same(compiled, out:totable())
    end)

    it("draws its seed from the script's generator, and new numbers in each replay", function()
      local out = dev:buffer("f32", 1000)
      local function draw()
        hpxcl.parallel_for({ #out, precision = "f32" }, function(i) out[i] = math.random() end)
      end
      local function after(action)
        action()
        return out:bytes()
      end
      math.randomseed(7)
      local first, second = after(draw), after(draw)
      math.randomseed(7)
      assert.equal(first, after(draw))
      assert.not_equal(first, second)
      local recording = hpxcl.record(draw)
      assert.not_equal(after(recording), after(recording))
      local values = out:totable()
      assert.is_true(math.min(table.unpack(values)) >= 0 and math.max(table.unpack(values)) < 1)
      math.randomseed()
    end)

    it("swaps and exchanges atomically, also in a row", function()
      local cells, floats = dev:zeros("i64", { 2, 2 }), dev:buffer("f32", { 1.5 })
      local largest = dev:buffer("u64", { 5 })
      local winners = hpxcl.reduce(1000, "sum", function(i)
        hpxcl.atomic_max(largest, 1, -i)
        hpxcl.atomic_add(cells[1], 1, hpxcl.atomic_exchange(cells[1], 2, i))
        local has_won = hpxcl.atomic_cas(cells[2], 1, 0, i) == 0
        return (has_won and 1 or 0) + (hpxcl.atomic_cas(floats, 1, 1.5, 2) == 1.5 and 10 or 0)
      end)
      assert.equal(11, winners:await())
      assert.equal(500500, cells[1][1] + cells[1][2])
      assert.equal(-1, largest[1])
    end)
  end)

  it("prints what the interpreter would", function()
    local source = [[
      local Named = { __tostring = function(t) return "<" .. t.n .. ">" end }
      local function show(i)
        print(i, i / 2, i > 1, i > 1 and "100%" or nil, i > 1 and 0.5 or 7,
            setmetatable({ n = i }, Named), 2 ^ 63)
        print(("%5d|%-6.2f|%x|%s"):format(i, i / 3, 255 * i, i * 1e100))
        print()
      end
      for i = 1, 2 do
        show(i)
        hpxcl.parallel_for({ 1, offset = i - 1 }, show):await()
      end]]
    local lines = {}
    for line in check.script(source).stdout:gmatch "([^\n]*)\n" do
      table.insert(lines, line)
    end
    assert.equal(12, #lines)
    assert.same({ table.unpack(lines, 1, 3) }, { table.unpack(lines, 4, 6) })
    assert.same({ table.unpack(lines, 7, 9) }, { table.unpack(lines, 10, 12) })
  end)
end)
