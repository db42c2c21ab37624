-- Tables made in a kernel, checked against the interpreter.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local bit, raw_assert = oracle.bit, oracle.raw_assert

local Vec = {}
Vec.__index = Vec
setmetatable(Vec, {
  __call = function(class, x, y)
    raw_assert(type(x) == "number" or x == nil, "x must be a number, not " .. type(x))
    return setmetatable({ x = x or 0, y = y or 0 }, class)
  end,
})
local function is_vec(value) return getmetatable(value) == Vec end
function Vec.__add(a, b) return Vec(a.x + b.x, a.y + b.y) end
function Vec.__sub(a, b) return is_vec(b) and Vec(a.x - b.x, a.y - b.y) or Vec(a.x - b, a.y - b) end
function Vec.__mul(a, b)
  if type(a) == "number" then return Vec(a * b.x, a * b.y) end
  return type(b) == "number" and b * a or a.x * b.x + a.y * b.y
end
function Vec.__unm(a) return Vec(-a.x, -a.y) end
function Vec.__eq(a, b) return a.x == b.x and a.y == b.y end
function Vec.__lt(a, b) return a * a < b * b end
function Vec.__le(a, b) return a * a <= b * b end
function Vec.__len() return 2 end
function Vec.__concat(a, b) return a.x * b.y - a.y * b.x end
function Vec:unpack() return self.x, self.y end
function Vec:add_into(other, out)
  out = out or Vec()
  out.x, out.y = self.x + other.x, self.y + other.y
  return out
end

local Unit = setmetatable({}, { __index = Vec })
Unit.__index = Unit
function Unit.norm() return 1 end

describe("tables in a kernel", function()
  devices.each(function(dev)
    it("are records that alias as Lua's do", function()
      oracle.agrees_on(dev, 12, {
        second_name = function(i)
          local a = { n = i }
          local b = a
          b.n = b.n + 1
          return a.n
        end,
        chosen_name = function(i)
          local a, b = { n = 1 }, { n = 2 }
          local c = i % 2 == 0 and a or b
          c.n, c.extra = c.n * 10, i
          a.n = a.n + 100
          return a.n + 1000 * b.n + 1e6 * c.n + (a.extra or 0.5) + bit(c == a, 30)
        end,
        carried = function(i)
          local first = { n = 0 }
          local now, before = first, nil
          for k = 1, i do
            now.n = now.n + k
            if k % 3 == 0 then
              now, before = { n = k }, now
            end
          end
          return first.n
            + 100 * now.n
            + 1e4 * (before and before.n or -1)
            + bit(before == first, 30)
        end,
        swapped = function(i)
          local a, b = { 1 }, { 2 }
          local kept = a
          for _ = 1, i do
            a, b = b, a
            a[1] = a[1] * 2 + b[1]
          end
          return kept[1] + a[1] / 1024
        end,
        nested = function(i)
          local box = { low = { x = i }, high = { x = 2 * i } }
          local corner = i > 5 and box.low or box.high
          corner.x = -corner.x
          local self = {}
          self.self, self.box = self, box
          return self.self.self.box.low.x * 100 + box.high.x
        end,
        optional = function(i)
          local best
          for k = 1, i do
            local score = k * 7 % 5
            if score > 2 and (not best or score > best.score) then
              best = { score = score, at = k }
            end
          end
          return best and best.at or 0
        end,
        shapes_of_result = function(i)
          local function find(n)
            if n % 3 == 0 then return nil, "none" end
            if n % 3 == 1 then return n end
            return { value = n }, "boxed", 3
          end
          local value, why = find(i)
          local number = type(value) == "table" and value.value or value or -1
          return number
            + #(why or "") * 100
            + select("#", find(i)) * 1000
            + #{ find(i + 1) } * 1e4 * bit(i % 3 ~= 2, 0)
        end,
        closures = function(i)
          local function counter(by)
            local count = 0
            return {
              next = function()
                count = count + by
                return count
              end,
            }
          end
          local a, b = counter(1), counter(10)
          local chosen = i % 2 == 0 and a or b
          for _ = 1, i do
            chosen.next()
          end
          return a.next() * 1000 + b.next()
        end,
      })
    end)

    it("have metatables", function()
      oracle.agrees_on(dev, 12, {
        operators = function(i)
          local v, w = Vec(), Vec(i, 0.5)
          for k = 1, i do
            v = v + w * k - 1
          end
          return (-v).x + (2 * v - w).y + v * w + #v + (v .. w)
        end,
        comparisons = function(i)
          local a, b = Vec(i, 1), Vec(6, 1)
          return bit(a == b, 0)
            | bit(a ~= b, 1)
            | bit(a < b, 2)
            | bit(a <= b, 3)
            | bit(a > b, 4)
            | bit(rawequal(a, b), 5)
        end,
        filled_in = function(i)
          local a, out = Vec(i, 2), Vec()
          a:add_into(a, out):add_into(a, a)
          return math.max(a:unpack()) + out.x / 64 + a:add_into(out).y * 1000
        end,
        inherited = function(i)
          local v = setmetatable({ x = i, y = 1 }, i % 2 == 0 and Unit or Vec)
          return (v.norm and v:norm() or 5) + v:unpack() * 10
        end,
        index_functions = function(i)
          local log = { reads = 0 }
          local t = setmetatable({ a = i }, {
            __index = function(_, key)
              log.reads = log.reads + 1
              return type(key) == "number" and key * 2 or #key
            end,
            __newindex = function(own, key, value) rawset(own, key, value + 1) end,
          })
          t.b, t.a = 1, 7
          return t.a
            + t.b * 10
            + t.long * 100
            + t[i] * 1000
            + log.reads * 1e6
            + bit(rawget(t, "c"), 30)
        end,
      })
    end)

    it("are lists with computed keys", function()
      local n = 9
      oracle.agrees_on(dev, 12, {
        appended = function(i)
          local t, sum = {}, 0
          for k = 1, i * 20 do
            if k % 3 ~= 0 then t[#t + 1] = k * k end
          end
          for k, v in ipairs(t) do
            sum = sum + k * v
          end
          return sum + (t[#t + 1] or 0.5) + (t[0] or 0.25)
        end,
        stack = function(i)
          local stack, sum = { { node = 1, depth = 0 } }, 0
          while #stack > 0 do
            local top = table.remove(stack)
            sum = sum + top.node
            if top.depth < i then
              table.insert(stack, { node = 2 * top.node, depth = top.depth + 1 })
              table.insert(stack, { node = 2 * top.node + 1, depth = top.depth + 1 })
            end
          end
          return sum
        end,
        sorted = function(i)
          local t = {}
          for k = 1, n do
            local item, at = k * i * 37 % 11, 1
            while t[at] and t[at] < item do
              at = at + 1
            end
            table.insert(t, at, item)
          end
          return table.remove(t, 2) + t[1] * 16 + t[#t] * 256 + #t * 4096
        end,
        rows = function(i)
          local previous = { [0] = 1 }
          for row = 1, i * 3 do
            local current = {}
            for k = 0, row do
              current[k] = (previous[k - 1] or 0) + (previous[k] or 0)
            end
            previous = current
          end
          return previous[i]
        end,
        matrix = function(i)
          local m = {}
          for r = 1, n do
            m[r] = {}
            for c = 1, n do
              m[r][c] = r == c and 1 or 0.5 * c
            end
          end
          local p = i % n + 1
          local row = m[p]
          m[1], m[p] = m[p], m[1]
          row[2] = 100
          return m[1][2] + m[p][3] * 1000 + m[1][p]
        end,
        linked = function(i)
          local list, sum = nil, 0
          for k = 1, i do
            list = { value = k, next = list }
          end
          while list do
            sum, list = sum * 3 + list.value, list.next
          end
          return sum
        end,
        picked = function(i)
          local a, b = Vec(1, 2), Vec(3, 4)
          local corners = { a, b, a }
          local corner = corners[i % 3 + 1]
          corner.x = 9
          return ({ 5, 6, 7 })[i % 3 + 1] + a.x * 10 + b.x * 100 + (({ 1 })[i] or 0) * 1000
        end,
      })
    end)

    it("are iterated, packed and unpacked", function()
      local function range(last)
        local k = 0
        return function()
          k = k + 1
          if k <= last then return k, k * k end
        end
      end
      local function sum_of(...)
        local sum = 0
        for k = 1, select("#", ...) do
          sum = sum * 2 + (select(k, ...) or 0)
        end
        return sum
      end
      oracle.agrees_on(dev, 12, {
        written_in_lua = function(i)
          local sum = 0
          for k, square in range(i) do
            sum = sum + k + square
          end
          return sum
        end,
        pairs = function(i)
          local source, copy, sum = { a = i, b = 2, 7 }, {}, 0
          if i % 2 == 0 then source.c = 5 end
          for key, value in pairs(source) do
            copy[key], sum = value * 2, sum + value
          end
          return sum + copy.a * 100 + (copy.c or 0) * 1e4 + copy[1] * 1e6 + bit(next {} == nil, 30)
        end,
        varargs = function(i)
          local packed = table.pack(i, nil, 3)
          return packed.n + sum_of(table.unpack(packed, 1, packed.n)) * 10 + select(-1, 1, i) * 1000
        end,
        as_many_as_there_are = function(i)
          local t = {}
          for k = 1, i % 5 do
            t[k] = k
          end
          return sum_of(table.unpack(t))
        end,
      })
    end)

    it("hold as much as the launch needs, or fail with limit", function()
      local function total(n, more)
        return hpxcl.reduce({ 2, device = dev }, "sum", function()
          local t = {}
          for k = 1, n do
            t[k] = k
          end
          local grown = {}
          while #grown < more do
            grown[#grown + 1] = 1
          end
          return t[n] + #grown
        end)
      end
      assert.equal(2 * (3 + 256), total(3, 256):await())
      assert.equal(2 * (3000 + 1), total(3000, 1):await())
      local problem =
        check.fails(total(3, 100000), "tables_spec.lua:", "has room for the keys 0 to 256")
      assert.equal("limit", problem.code)
    end)

    it("are stored into structs, which have their metatable", function()
      local Point = hpxcl.struct({ { "x", "f64" }, { "y", "f64" } }, Vec)
      local Body = hpxcl.struct { { "at", Point }, { "ids", "i32", 2 } }
      local p, v =
        dev:buffer(Point, { Vec(1, 2), Vec(3, 4) }), dev:buffer(Point, { Vec(2, 0), Vec(0, 2) })
      local bodies, dt = dev:buffer(Body, 2), 0.5
      hpxcl.parallel_for(#p, function(i)
        local before = p[i]
        p[i] = p[i] + v[i] * dt
        v[i] = { x = v[i].y, y = v[i].x }
        bodies[i] = { at = before, ids = { i, math.max(p[i]:unpack()) } }
      end)
      assert.is_true(p[1] == Vec(2, 2) and p[2] == Vec(3, 5) and v[1] == Vec(0, 2))
      assert.is_true(bodies[2].at == Vec(3, 4))
      assert.same({ 2, 5 }, bodies[2].ids)
    end)

    it("fit a struct when they would in the script", function()
      local records = dev:buffer(hpxcl.struct { { "n", "i32" }, { "ids", "i32", 2 } }, 2)
      local function store(which)
        records:discard()
        return hpxcl.parallel_for(2, function(i)
          local record = { n = i > 1 and 5 or nil, ids = i == 1 and { 1, 2 } or nil }
          if which == 1 then record.m = 1 end
          if which == 2 then record.ids = { 1, 2, 3 } end
          if which == 3 then record.ids = { 1 } end
          records[i] = record
        end)
      end
      check.fails(store(1), "the elements of 'records' have no field 'm'")
      check.fails(store(2), "too many values for 'ids', which holds 2")
      check.fails(store(3), "attempt to store a nil value")
      store(0)
      check.holds({ { n = 0, ids = { 1, 2 } }, { n = 5, ids = { 0, 0 } } }, records)
    end)

    it("are collected, whatever their form", function()
      local Point = hpxcl.struct { { "x", "i32" }, { "y", "i32" } }
      local points = hpxcl.collect(Point, { 4, device = dev }, function(i)
        if i == 1 then return { y = 7 } end
        if i > 2 then return Vec(i, -i) end
      end)
      check.holds({ { x = 0, y = 7 }, { x = 3, y = -3 }, { x = 4, y = -4 } }, points:await())
    end)

    it("are combined though a field might have been nil", function()
      local function choose(a, b) return { x = a.x > 0 and a.x + b.x or nil, y = a.y + b.y } end
      local function make(i) return { x = i > 0 and i or nil, y = 1 } end
      assert.same({ x = 10, y = 4 }, hpxcl.reduce({ 4, device = dev }, choose, make):await())
    end)
  end)
end)
