-- What Lua libraries do, in kernels that call them unchanged.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local raw_assert = oracle.raw_assert

local function digest(list)
  local sum = 0
  for k = 1, #list do
    sum = (sum * 31 + list[k]) % 1000003
  end
  return sum
end

local function scrambled(count)
  local list = {}
  for k = 1, count do
    list[k] = k * k * 7 % 101
  end
  return list
end

local function deep_copy(value, copies)
  if type(value) ~= "table" then return value end
  if copies[value] then return copies[value] end
  local copy = {}
  copies[value] = copy
  for key, item in pairs(value) do
    copy[key] = deep_copy(item, copies)
  end
  return copy
end

local Polynomial = {}

function Polynomial.__mul(a, b)
  local product = setmetatable({ factors = a.factors + b.factors }, Polynomial)
  for x = 1, #a do
    for y = 1, #b do
      product[x + y - 1] = (product[x + y - 1] or 0) + a[x] * b[y]
    end
  end
  return product
end

describe("a library's routine in a kernel", function()
  devices.each(function(dev)
    it("sorts and moves as Lua does, ties included", function()
      oracle.agrees_on(dev, 14, {
        sort = function(i)
          local list = scrambled((i - 1) ^ 2 // 1 | 0)
          table.sort(list, function(a, b) return a % 10 > b % 10 end)
          return digest(list)
        end,
        move = function(i)
          local list = scrambled(8)
          return digest(table.move(table.move(list, 2, 5, i % 4 + 1), 1, i % 8, 1, {}))
        end,
      })
      local future = hpxcl.parallel_for(1, function() table.sort({ 1, 2, 3, 4 }, math.max) end)
      check.fails(future, oracle.here(-1), "invalid order function for sorting")
    end)

    it("takes tables as keys, modules, and single characters", function()
      local registry, step, map = { [digest] = true }, ipairs {}, { "#..#", ".#o" }
      oracle.agrees_on(dev, 9, {
        copy = function(i)
          local shared = { i }
          local copy = deep_copy({ a = shared, b = shared, c = { 2 } }, {})
          copy.a[1] = copy.a[1] + copy.c[1]
          return 100 * copy.b[1] + shared[1]
        end,
        latest = function(i)
          local a, b, marks = {}, {}, {}
          marks[a], marks[map] = 1, 2
          marks[i % 2 == 0 and a or b] = i > 4 and 30 or nil
          return (marks[a] or 100) + (marks[b] or 2000) + marks[map] + (registry[a] and 1 or 0)
        end,
        defaults = function(i) return table.remove({ 1, i }, nil) + (math.tointeger "8" or 0) end,
        base = function(i) return i + tonumber("12", nil) end,
        module = function(i) return require("math").abs(-i) end,
        iterator = function(i) return select(2, step({ 5, 6, 7 }, i % 3)) end,
        character = function(i)
          local tile = map[i % 2 + 1]:sub(i - 4, i - 4)
          return ({ ["#"] = 1, ["."] = 2, [""] = 3 })[tile] or tile:byte()
        end,
        colour = function(i) return i + tonumber(("#ff80"):gsub("#", ""), 16) end,
      })
    end)

    it("carries objects with lists round a loop, through their operators", function()
      local function product(count)
        local total = setmetatable({ 1, factors = 0 }, Polynomial)
        for k = 1, count do
          total = total * { k, 1, factors = 1 }
        end
        return total
      end
      oracle.agrees_on(dev, 6, {
        pairs = function(i)
          local copy = {}
          for key, value in pairs(product(i)) do
            copy[key] = value
          end
          return digest(copy) + copy.factors
        end,
      })
    end)

    it("knows which fields the records of a list are sure to have", function()
      local Amount = {}
      local function amount(value)
        return getmetatable(value) == Amount and value or setmetatable({ value = value }, Amount)
      end
      function Amount.__add(a, b) return amount(amount(a).value + amount(b).value) end
      oracle.agrees_on(dev, 6, {
        coerced = function(i)
          local list = { amount(i) }
          for k = 2, i do
            list[k] = list[k - 1] + list[1] + k
          end
          return list[i].value
        end,
        late = function(i)
          local list, seen = {}, 0
          for k = 1, i do
            local record = { first = k }
            list[k % 2] = record
            seen = 3 * seen + (list[k % 2].second or 1)
            record.second = 2
            if k % 3 == 0 then record.third = k end
            seen = seen + list[k % 2].second + (list[k % 2].third or 7)
          end
          return seen
        end,
      })
    end)

    it("puts any value into an error", function()
      local future = hpxcl.parallel_for(
        1,
        function(i) raw_assert(i > 1, ("%s is not %s"):format({}, tostring(digest))) end
      )
      check.fails(future, "table: ? is not function: ?")
      local function raise(i) error(i > 1 and {} or "only text") end
      check.fails(hpxcl.parallel_for(1, raise), "only text")
    end)
  end)

  it("is refused with the script's own line", function()
    local source = "local function nest(n) if n == 0 then io.read() end nest(n - 1) end return nest"
    local nest = load(source, "=library")()
    local function launch()
      hpxcl.parallel_for(1, function() nest(5) end)
    end
    local message = tostring(check.code("compile", launch))
    assert.matches("library:1: 'io.read' .*, from [^,]*libraries_spec.lua:%d+%)", message)
  end)
end)
