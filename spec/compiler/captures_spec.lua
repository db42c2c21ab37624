-- How what a function refers to becomes a kernel's arguments.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"

require "spec.compiler.oracle" -- verifies every graph

local function saxpy(a, x, y)
  return hpxcl.parallel_for(#y, function(i) y[i] = a * x[i] + y[i] end)
end

describe("captures", function()
  devices.each(function(dev)
    it("compile once for all closures and values of the same types", function()
      local x, y = dev:buffer("f32", { 1, 2, 3 }), dev:buffer("f32", 3)
      saxpy(2.0, x, y)
      local other = dev:buffer("f32", 2)
      local growth = check.counted(function()
        saxpy(0.5, x, y)
        saxpy(3.0, hpxcl.array("f32", { 5, 6 }), other)
        dev:wait()
      end)
      assert.equal(0, growth.compiles)
      check.holds({ 2.5, 5, 7.5 }, y)
      check.holds({ 15, 18 }, other)
    end)

    it("compile again for other types, and remember both", function()
      local x, y = dev:buffer("i64", { 1 << 60 }), dev:buffer("i64", { 1 })
      saxpy(3, x, y)
      check.holds({ (3 << 60) + 1 }, y)
      local floats = dev:buffer("f32", { 1 })
      saxpy(2.0, floats, floats)
      assert.equal(0, check.counted(function() saxpy(-3, x, y):await() end).compiles)
      check.holds({ 1 }, y)
      check.holds({ 3 }, floats)
    end)

    it("tell apart two functions on one line", function()
      local y = dev:buffer("i32", 1)
      local both = load "local y = ... return function() y[1] = 1 end, function() y[1] = 2 end"
      for n, fn in ipairs { both(y) } do
        hpxcl.parallel_for(1, fn)
        check.holds({ n }, y)
      end
    end)

    it("are read at each launch: globals, fields, booleans and helpers' own", function()
      local function scaler(factor)
        return function(x) return x * factor end
      end
      local globals = { y = dev:buffer("i64", 1), scale = scaler(2), offset = 1 }
      globals.params = { on = true, weights = { 10, 20 }, ["a ]] b"] = 100 }
      local source = [==[
        local p = params
        y[1] = scale(p.weights[2]) + (p.on and offset or p["a ]] b"]) + #p.weights + (p.extra or 0)
      ]==]
      local kernel = load(source, "=globals", "t", globals)
      hpxcl.parallel_for(1, kernel)
      check.holds({ 43 }, globals.y)

      globals.scale, globals.params.on, globals.params.weights = scaler(3), false, { 1, 2, 3 }
      assert.equal(0, check.counted(function() hpxcl.parallel_for(1, kernel):await() end).compiles)
      check.holds({ 109 }, globals.y)

      globals.scale, globals.params.extra = math.abs, 1000
      hpxcl.parallel_for(1, kernel)
      check.holds({ 1105 }, globals.y)
    end)

    it("include variables, on the device or on the host", function()
      local total, factor = dev:variable("f64", 1.5), hpxcl.variable("i32", 4)
      for _ = 1, 2 do
        hpxcl.parallel_for(1, function() total.value = total.value * factor.value end)
      end
      assert.equal(24.0, total.value)
    end)

    it("are written only if the function assigns to them", function()
      local x, y = hpxcl.array("f32", { 1, 2 }), dev:buffer("f32", 2)
      local gate, open = hpxcl.promise()
      local held = hpxcl.parallel_for({ 2, after = gate }, function(i) y[i] = x[i] end)
      local read_x, read_y = x:read(), y:read()
      check.finishes(read_x)
      check.is_held(read_y)
      open()
      check.finishes(held)
      check.holds({ 1, 2 }, check.finishes(read_y))
    end)

    it("may be chosen between at run time", function()
      local odd, even = dev:buffer("i32", 2), dev:buffer("i32", 3)
      hpxcl.parallel_for(4, function(i)
        local half = i % 2 == 1 and odd or even
        half[(i + 1) // 2] = i * #half
      end)
      check.holds({ 2, 6 }, odd)
      check.holds({ 6, 12, 0 }, even)
    end)

    it("are not kept alive by the cache", function()
      local weak = setmetatable({}, { __mode = "v" })
      local function launch()
        local holder = { y = dev:buffer("i32", 1), helper = function(i) return i + 6 end }
        local function kernel(i) holder.y[i] = holder.helper(i) end
        weak[1], weak[2], weak[3], weak[4] = holder, holder.y, holder.helper, kernel
        hpxcl.parallel_for(1, kernel)
        check.holds({ 7 }, holder.y)
      end
      launch()
      collectgarbage()
      collectgarbage()
      assert.is_nil(next(weak))
    end)

    it("may be views of the same bytes as different types", function()
      local floats = dev:buffer("f32", 1)
      local bits = floats:as "u32"
      local difference = hpxcl.reduce(1, "sum", function(i)
        floats[i] = 2
        local before = bits[i]
        floats[i] = 4
        return bits[i] - before
      end)
      assert.equal(1 << 23, difference:await())
    end)

    it("raise at the call if closed", function()
      local x, y = dev:buffer("f32", 1), dev:buffer("f32", 1)
      saxpy(1.0, x, y)
      x:close()
      check.raises(function() saxpy(1.0, x, y) end, "closed")
    end)

    describe("of a struct type", function()
      local Point = hpxcl.struct { { "tag", "u8" }, { "at", "f64", 2 } }
      local Body = hpxcl.struct { { "id", "i16" }, { "point", Point }, { "mass", "f32" } }
      local function body(n)
        local point = { tag = n, at = { n, -n } }
        return { id = n, point = point, mass = n / 2 }
      end

      it("have fields, array fields and nested structs", function()
        local bodies = dev:buffer(Body, check.sequence(3, body))
        hpxcl.parallel_for(#bodies, function(i)
          local b = bodies[i]
          bodies[i].mass = b.mass * b.id
          for axis = 1, #b.point.at do
            b.point.at[axis] = b.point.at[axis] + b.point.tag * axis
          end
        end)
        assert.same({ id = 3, point = { tag = 3, at = { 6, 3 } }, mass = 4.5 }, bodies[3])
      end)

      it("stay in a local when their element is overwritten, as tables do", function()
        local function exchange(p)
          for i = 1, #p do
            for j = i + 1, #p do
              local a, b = p[i], p[j]
              if a.id > b.id then
                p[i], p[j] = b, a
              end
            end
          end
        end
        local function insertion(p)
          for i = 2, #p do
            local held, j = p[i], i - 1
            held.mass = held.mass + 1
            while j > 0 and p[j].point.at[2] < held.point.at[2] do
              p[j + 1], j = p[j], j - 1
            end
            p[j + 1] = held
          end
        end
        local function parts(p)
          local point, at, other = p[1].point, p[1].point.at, p[2].id > 0 and p[2] or p[3]
          p[1], p[2] = p[4], p[5]
          p[3].point, p[6].mass = point, at[p[3].id % 2 + 1] + other.mass
        end
        local function listed(p)
          local list = {}
          for k = 1, #p do
            list[k] = p[k]
          end
          for k = 1, #p do
            p[k] = list[#p + 1 - k]
          end
        end
        local function absent(p)
          local heaviest, box, holed = nil, nil, {}
          for k = 1, #p do
            if p[k].mass > 100 then
              heaviest, box = p[k], { item = p[k] }
            end
          end
          holed[#p] = p[1]
          local hole = holed[p[1].id - 2]
          holed = nil -- luacheck: ignore 311
          if p[2].id > 100 then p[3] = p[4] end
          p[1] = p[2]
          p[5].id = (heaviest or box and box.item or hole or p[6]).id
        end
        for _, rearrange in ipairs { exchange, insertion, parts, listed, absent } do
          local expected = check.sequence(6, function(i) return body(i * 5 % 7) end)
          local bodies = dev:buffer(Body, expected)
          hpxcl.parallel_for(1, function() rearrange(bodies) end)
          rearrange(expected)
          check.holds(expected, bodies)
        end
      end)

      it("stay references when another buffer or field is overwritten", function()
        local Move = hpxcl.struct { { "now", Point }, { "before", Point } }
        local moves, log = dev:buffer(Move, { { now = { tag = 1 } } }), dev:buffer(Move, 1)
        hpxcl.parallel_for(1, function(i)
          local move = moves[i]
          local now = move.now
          log[i], move.before = move, now
          now.tag = now.tag + 1
        end)
        assert.same({ 2, 1, 1 }, { moves[1].now.tag, moves[1].before.tag, log[1].now.tag })
      end)

      it("are copied and swapped whole", function()
        local bodies = dev:buffer(Body, check.sequence(4, body))
        local last = dev:variable(Body)
        hpxcl.parallel_for(2, function(i)
          bodies[i], bodies[5 - i] = bodies[5 - i], bodies[i]
          if i == 1 then
            local first = bodies[1]
            first.id = 9
            last.value = first
          end
        end)
        local changed = body(4)
        changed.id = 9
        check.holds({ changed, body(3), body(2), body(1) }, bodies)
        assert.same(changed, last.value)
      end)

      it("are swapped whether or not two captures turn out to be one memory", function()
        local function fresh() return dev:buffer(Body, check.sequence(2, body)) end
        local function swap(source, target)
          hpxcl.parallel_for(1, function()
            local first = source[1]
            target[1] = source[2]
            target[2] = first
          end)
          check.holds({ body(2), body(1) }, target)
        end
        local same, viewed = fresh(), fresh()
        swap(fresh(), fresh())
        swap(same, same)
        swap(viewed, viewed:sub(1, 2))
        swap(fresh(), fresh())
      end)

      it("keep what they held while they are among a function's varargs", function()
        local bodies = dev:buffer(Body, check.sequence(3, body))
        local function shift(count, ...)
          for n = 1, count do
            bodies[n] = bodies[n + 1]
          end
          bodies[count + 1] = ...
        end
        hpxcl.parallel_for(1, function() shift(#bodies - 1, bodies[1]) end)
        check.holds({ body(2), body(3), body(1) }, bodies)
      end)

      it("keep an inner struct that a local holds, in whichever buffer it lay", function()
        local Outer = hpxcl.struct { { "inner", hpxcl.struct { { "n", "i32" } } } }
        local function outer(n) return { inner = { n = n } } end
        local left, right = dev:buffer(Outer, { outer(1), outer(2) }), dev:buffer(Outer, 2)
        local kept = hpxcl.reduce(1, "sum", function(i)
          local chosen = i == 1 and left or right
          local inner = chosen[1].inner
          chosen[1] = chosen[2]
          return inner.n
        end)
        assert.equal(1, kept:await())
        check.holds({ outer(2), outer(2) }, left)
      end)
    end)
  end)
end)
