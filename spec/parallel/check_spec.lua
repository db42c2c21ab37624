local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local random = require "hpxcl.parallel.random"

local function checked(range)
  range = type(range) == "table" and range or { range }
  range.check = true
  return range
end

local function run(range, fn) return hpxcl.parallel_for(checked(range), fn) end
local function sum(range, fn) return hpxcl.reduce(checked(range), "sum", fn) end

local function fails_with(code, future, ...)
  local err = check.fails(future, ...)
  assert.equal(code, err.code)
  return err
end

local function here(by) return "check_spec.lua:" .. debug.getinfo(2, "l").currentline + by end

local Vector = {}
Vector.__index = Vector
function Vector.__add(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end
function Vector:scale(by)
  self.x, self.y = self.x * by, self.y * by
end
local Vec = hpxcl.struct({ { "x", "f32" }, { "y", "f32" } }, Vector)
local Body = hpxcl.struct { { "id", "u8" }, { "at", Vec }, { "marks", "u64", 2 } }

local function body(n) return { id = n, at = { x = n, y = -n }, marks = { n, 2 * n } } end

describe("a checked function", function()
  conformance.each_storage(function(make)
    it("reaches data through upvalues, globals, tables and helpers, in program order", function()
      local x, y, by = make("i32", 3), make("i32", 3), make("i32", { 10 })
      local held = { lists = { y } }
      local function put(i, value) held.lists[1][i] = value + #held end
      local global = load("return function() return by[1] end", "=global", "t", { by = by })()
      x:write { 1, 2, 3 }
      run(3, function(i) put(i, x[i] * global()) end)
      x:fill(0)
      check.holds({ 10, 20, 30 }, y)
    end)

    it("leaves alone what it does not write, over many pages", function()
      local x = make("f64", check.sequence(40000))
      run(8, function(i) x[i * 5000] = -x[i * 5000] end)
      check.holds(check.sequence(40000, function(i) return i % 5000 == 0 and -i or i end), x)
    end)

    it("takes rows, strided views, booleans and complex numbers", function()
      local a, turned = make("i16", { { 1, 2, 3 }, { 4, 5, 6 } }), hpxcl.zeros("i16", { 3, 2 })
      local odd, z = make("bool", 3), make("complex64", { { re = 0, im = 2 } })
      local columns = a:transpose()
      run({ 3, 2 }, function(x, y)
        turned[x][y] = columns[x][y] + a:slice({}, x)[y] + a.shape[2]
        if y == 1 then odd[x] = a[y][x] % 2 == 1 end
        if x * y == 1 then z[1] = z[1] * z[1] end
      end)
      check.holds({ { 5, 11 }, { 7, 13 }, { 9, 15 } }, turned)
      check.holds({ true, false, true }, odd)
      assert.equal(-4, z[1].re)
    end)

    it("has complex elements as references", function()
      local z = make("complex128", { 1, 2, 3 })
      check.finishes(run(1, function()
        local first = z[1]
        first.im, z[2].re = 4, 5
        z[3], z[1] = first * z[2], 7
        z[2].im = first.re
      end))
      assert.equal("7.0+0.0i 5.0+1.0i 5.0+20.0i", ("%s %s %s"):format(z[1], z[2], z[3]))
    end)

    it("has struct elements as references, with their metatables", function()
      local bodies, steps = make(Body, check.sequence(2, body)), make(Vec, { { x = 1 }, { y = 1 } })
      check.finishes(run(2, function(i)
        local b = bodies[i]
        assert(rawequal(b, bodies[i]) and getmetatable(b.at) == Vector and b.absent == nil)
        b.at = b.at + steps[i]
        b.at:scale(2)
        for n, mark in ipairs(b.marks) do
          b.marks[n] = mark + #b.marks
        end
        hpxcl.atomic_max(b.marks, 2, -i)
      end))
      assert.same({ id = 2, at = { x = 4, y = -2 }, marks = { 4, -2 } }, bodies[2])
    end)

    it("keeps a local as it was when its element is overwritten, as Lua does", function()
      local function rearrange(p)
        p[1], p[2] = p[2], p[1]
        local at, marks = p[3].at, p[3].marks
        p[3] = body(9)
        p[4].at, p[4].id = { x = at.x, y = p[3].at.y }, marks[2]
      end
      local expected = check.sequence(4, body)
      local bodies = make(Body, expected)
      rearrange(expected)
      check.finishes(run(1, function() rearrange(bodies) end))
      check.holds(expected, bodies)
    end)

    it("fails as a kernel does, and then runs once it is mended", function()
      local x, y = make("i32", { 1, 2, 3 }), make("i32", 5)
      local part = y:sub(2, 4)
      local function shifted(i) part[i] = x[i + 1] end
      local message = here(-1) .. ": index 4 is out of range for 'x' (the length is 3), at index 3"
      fails_with("out_of_range", run(3, shifted), message)
      check.raises(function() return y[2] end, message)
      assert.same({ 0, 0, 1 }, { y[1], y[5], x[1] })
      local heir = run(3, function(i) part[i] = part[i] + 1 end)
      fails_with("out_of_range", heir, message, "inherited", "discard")
      check.finishes(run(3, function(i) part[i] = y[1] + y[5] + i end))
      check.holds({ 0, 1, 2, 3, 0 }, y)
    end)

    it("finds a race through other views of the same memory", function()
      local x = make("i32", 4)
      local later, bytes = x:sub(2), x:as "u8"
      fails_with("race", run(3, function(i) x[i] = later[i] + 1 end), "race on 'x[2]'")
      x:fill(0)
      local function overlap(i)
        if i == 1 then x[2] = 1 end
        return i == 2 and bytes[8] or 0
      end
      fails_with("race", sum(2, overlap), "race on 'bytes[8]'")
      check.finishes(run(16, function(i) bytes[i] = i end))
    end)
  end)

  conformance.each_device(function(dev)
    it("follows a slow kernel, its queue and `after`", function()
      local x, queue = dev:buffer("i32", 1), dev:queue()
      kernels.slow_copy(1, 1, dev:buffer("i32", { 7 }), x)
      assert.equal(7, sum(1, function() return x[1] end):await())
      local queued = kernels.slow_copy({ 1, queue = queue }, 1, x, dev:buffer("i32", 1))
      local task = hpxcl.async(function() hpxcl.timer(0.01):await() end)
      local future = run(
        { 1, queue = queue, after = task, timed = true },
        function() assert(queued:ready() and task:ready()) end
      )
      assert.is_true(future:duration() > 0)
      check.fails(run({ 1, after = check.rejected "no luck" }, function() x[1] = 0 end), "no luck")
    end)

    it("stores a reduction into a variable, which a failure spoils", function()
      local total = dev:variable "i16"
      sum({ 4, into = total }, function(i) return i end)
      assert.equal(10, sum(1, function() return total.value end):await())
      hpxcl.reduce(checked { 0, into = total }, "max", function(i) return i end)
      assert.equal(-32768, total.value)
      fails_with("out_of_range", sum({ 300, into = total }, function(i) return i end), "45150")
      check.raises(function() return total.value end, "45150")
    end)

    it("stores every kind of total after the last index, so the function may read it", function()
      local x, out = dev:buffer("i32", { { 1 }, { 2 }, { 3 } }), dev:zeros("i32", 3)
      local function value(i) return x[i][1], -x[i][1] end
      hpxcl.reduce(checked { 3, into = { x:sub(1, 1), x[2] } }, { "sum", "min" }, value)
      check.holds({ { 6 }, { -3 }, { 3 } }, x)
      hpxcl.reduce(checked { 3, into = { x[3], x[1] } }, "argmin", value)
      check.holds({ { 2 }, { -3 }, { -3 } }, x)
      hpxcl.reduce(checked { 3, into = x[2] }, function(a, b) return a * b end, value)
      hpxcl.scan(out, "sum", value, { check = true, into = x[1] })
      assert.same({ { 2, 20, 17 }, 17 }, { out:totable(), x[1][1] })
    end)

    it("spoils a scan and every `into`, though no index gets to them", function()
      for _, after in ipairs { {}, check.rejected "no luck" } do
        local out, total, low, high =
          table.unpack(check.sequence(4, function() return dev:zeros("i32", 1) end))
        local function fail() error "no luck" end
        check.fails(hpxcl.scan(out, "sum", fail, { check = true, into = total, after = after }))
        local range = checked { 2, into = { low, high }, after = after }
        check.fails(hpxcl.reduce(range, { "min", "max" }, fail))
        for _, data in ipairs { out, total, low, high } do
          check.raises(function() return data[1] end, "no luck")
        end
      end
    end)

    it("takes one place in the order among tasks", function()
      local x = dev:buffer("i32", 1)
      local function increment()
        run(1, function() x[1] = x[1] + 1 end)
      end
      local gate, open = hpxcl.promise()
      local others = { gate:next(increment), gate:next(increment) }
      open()
      increment()
      assert.equal(1, sum(1, function() return x[1] end):await())
      hpxcl.all(others):await()
      assert.equal(3, x[1])
    end)
  end)

  it("waits for data that a task holds back, and hides itself from that task", function()
    local x, other = hpxcl.array("i32", 1), hpxcl.array("i32", 1)
    local task = hpxcl.async(function()
      coroutine.yield()
      assert(other[2] == nil)
    end)
    x:fill(5, { after = task })
    assert.equal(5, sum(1, function() return x[1] end):await())
  end)

  it("raises where it could only wait for the script", function()
    local script = check.script [[
      local range = { 1, check = true, after = hpxcl.promise() }
      print(pcall(hpxcl.parallel_for, range, function() end))
      os.exit(0)]]
    check.mentions(script.stdout, "deadlock", "'check'")
  end)

  it("reduces as a kernel does", function()
    local values = { 3, 0 / 0, -2.5, 8 }
    local function value(i) return values[i] end
    assert.equal("-2.5", tostring(hpxcl.reduce(checked(4), "min", value):await()))
    assert.equal("8.0", tostring(hpxcl.reduce(checked(4), "max", value):await()))
    assert.equal(
      "24",
      tostring(hpxcl.reduce(checked(4), "product", function(i) return i end):await())
    )
    assert.equal(math.huge, hpxcl.reduce(checked(0), "min", value):await())
    local shifted = sum({ 2, 3, offset = { 10, 0 } }, function(i, j) return i * j end)
    assert.equal((11 + 12) * 6, shifted:await())
    fails_with("out_of_range", sum(5, value), "reduce a nil value, at index 5")
  end)

  it("is not compiled for an empty range either", function()
    local low, high = hpxcl.variable "u8", hpxcl.variable "i8"
    local function foreign() return io.read "n", os.time() end
    check.finishes(hpxcl.reduce(checked { 0, into = { low, high } }, { "min", "max" }, foreign))
    assert.same({ 255, -128 }, { low.value, high.value })
    assert.equal(1, hpxcl.scan(hpxcl.array("u8", 0), "product", foreign, { check = true }):await())
    check.holds({}, hpxcl.collect("u8", checked(0), foreign):await())
  end)

  it("finds an extreme's place as a kernel does", function()
    local function found(list)
      local future = hpxcl.reduce(checked(#list), "argmin", function(i) return list[i] end)
      return table.pack(future:await())
    end
    assert.same({ n = 1 }, found { 0 / 0 })
    assert.equal("1.0 2", table.concat(found { 2.5, 1 }, " "))
  end)

  it("gives each failure a kernel's code, the line, the index and a traceback", function()
    local bytes, bodies = hpxcl.array("u8", 1), hpxcl.array(Body, 1)
    local cases = {
      { "failed", "boom", function() error "boom" end },
      { "failed", "bare", function() assert(false, "bare") end },
      { "failed", "interval is empty", function() math.random(-1) end },
      { "out_of_range", "by zero", function(i) return 1 // (i - i) end },
      { "out_of_range", "256 is out of range for u8", function() bytes[1] = 256 end },
      { "out_of_range", "index of 'bytes' is not an integer", function() return bytes[0.5] end },
      { "out_of_range", "for 'bodies[1].marks'", function() bodies[1].marks[3] = 0 end },
      { "out_of_range", "has no field 'z'", function() bodies[1].at = { z = 1 } end },
      { "out_of_range", "a nil value in 'bodies[1]'", function() bodies[1] = nil end },
      { "out_of_range", "'sub' of 'bytes': index out of range", function() bytes:sub(1, 99) end },
      { "compile", "'fill' of 'bytes' is not available", function() bytes:fill(0) end },
    }
    for _, case in ipairs(cases) do
      local line = "check_spec.lua:" .. debug.getinfo(case[3], "S").linedefined .. ": "
      local future = run({ 2, 2 }, function(i, j)
        if i == 2 then case[3](j) end
      end)
      local err = fails_with(case[1], future, case[2], ", at index (2, 1)\nstack traceback:")
      assert.matches(line, err:match "[^\n]*", 1, true)
      assert.is_nil(err:find "lua/hpxcl")
    end
  end)

  it("restores everything, also after a failure or an attempt to yield", function()
    local x, roll = hpxcl.array("i32", 1), math.random
    local function state()
      local events = getmetatable(x)
      return { roll, math.random, hpxcl.zeros, events.__index, events.__newindex, tostring(x) }
    end
    local before = state()
    check.fails(run(1, function() error(x[1] + roll(2)) end))
    local resumed = coroutine.wrap(function()
      return run(1, function() coroutine.yield(roll) end)
    end)
    check.fails(resumed(), "yield")
    assert.same(before, state())
    assert.is_false(require("hpxcl.parallel.check").is_running())
  end)

  it("can be followed by a debugger's hook", function()
    local stops = 0
    local function kernel(i) return i end
    debug.sethook(
      function() stops = stops + (debug.getinfo(2, "f").func == kernel and 1 or 0) end,
      "l"
    )
    run(3, kernel)
    debug.sethook()
    assert.equal(3, stops)
  end)

  it("cannot be recorded, unless the environment asked for it", function()
    check.raises(function()
      hpxcl.record(function()
        run(1, function() end)
      end)
    end, "cannot record with 'check'")
    local result = check.script(
      [[
      local x = hpxcl.array("i32", 2)
      local replay = hpxcl.record(function() hpxcl.parallel_for(2, function(i) x[i] = i end) end)
      replay():await()
      hpxcl.parallel_for(2, function(i) io.write(x[i], " ") x[1] = i end)]],
      { env = { HPXCL_CHECK = "1" } }
    )
    assert.equal("1 2 ", result.stdout)
    check.mentions(result.stderr, "unobserved failure (race)")
  end)
end)

describe("the search for races", function()
  it("names the element, both indices and their lines", function()
    local grid = { cells = hpxcl.zeros(Body, { 2, 3 }) }
    local future = run(3, function(i)
      local id = grid.cells[2][3].id
      if i == 3 then grid.cells[2][3].id = id end
    end)
    local err = fails_with("race", future)
    local format =
      "race on 'grid.cells[2][3].id': index 1 reads it at %s, and index 3 writes it at %s"
    check.mentions(err:gsub("spec/parallel/", ""), format:format(here(-6), here(-5)))
  end)

  -- Random programs of reads, writes and atomics, against a comparison of every pair of them.
  it("agrees with the definition, in inner loops too", function()
    local x, outcomes = hpxcl.array("i32", 3), {}
    math.randomseed((require "spec.support.seed"))
    local function program(depth, path, all)
      local steps = {}
      for n = 1, math.random(0, 2) do
        if depth < 3 and math.random(3) == 1 then
          local loop = {}
          for i = 1, 2 do
            loop[i] = program(depth + 1, { outer = path, loop = loop, index = i }, all)
          end
          steps[n] = { loop = loop }
        else
          local kind = ({ "read", "atomic", "write", "write" })[math.random(4)]
          steps[n] = { kind = kind, at = math.random(3), value = math.random(7) // 7, path = path }
          table.insert(all, steps[n])
        end
      end
      return steps
    end
    local function are_concurrent(a, b)
      if not a then return false end
      local other = b
      while other and other.loop ~= a.loop do
        other = other.outer
      end
      if other then return other.index ~= a.index end
      return are_concurrent(a.outer, b)
    end
    local function has_race(all)
      for _, a in ipairs(all) do
        for _, b in ipairs(all) do
          local clashes = a.kind == "write" and (b.kind ~= "write" or a.value ~= b.value)
          if clashes and a.at == b.at and are_concurrent(a.path, b.path) then return true end
        end
      end
      return false
    end
    local function perform(steps)
      for _, step in ipairs(steps) do
        if step.loop then hpxcl.parallel_for(2, function(i) perform(step.loop[i]) end) end
        if step.kind == "read" then assert(x[step.at]) end
        if step.kind == "atomic" then hpxcl.atomic_add(x, step.at, 1) end
        if step.kind == "write" then x[step.at] = step.value end
      end
    end
    for _ = 1, 1500 do
      local all, loop = {}, {}
      for i = 1, 2 do
        loop[i] = program(1, { loop = loop, index = i }, all)
      end
      x:fill(0)
      local future = run(2, function(i) perform(loop[i]) end)
      local succeeded, err = pcall(future.await, future)
      assert.equal(has_race(all) and "race", not succeeded and err.code, tostring(err))
      outcomes[succeeded] = true
    end
    assert.same({ [true] = true, [false] = true }, outcomes)
  end)

  it("allows different fields of a struct, and equal structs", function()
    local v, flags = hpxcl.array(Vec, 2), hpxcl.array("f32", 1)
    check.finishes(run(2, function(i)
      v[1][i == 1 and "x" or "y"] = i
      v[2], flags[1] = { x = 0.1 }, 0 / 0
    end))
    assert.same({ x = 1, y = 2 }, v[1])
    fails_with("race", run(2, function(i) v[2] = { y = i } end), "race on 'v[2].y'")
  end)
end)

describe("inside a checked function", function()
  it("inner loops and reductions share an array of the index's own", function()
    local a, b, zeros =
      hpxcl.array("f64", { { 1, 3 }, { 2, 6 } }), hpxcl.zeros("f64", { 2, 2 }), hpxcl.zeros
    check.finishes(run(#a, function(r)
      local row, squares = a[r], zeros("f64", 2)
      hpxcl.parallel_for(#row, function(c) squares[c] = squares[c] + row[c] ^ 2 end):await()
      local total = hpxcl.reduce(#row, "sum", function(c) return squares[c] end):await()
      hpxcl.parallel_for(#row, function(c) b[r][c] = squares[3 - c] / total end)
    end))
    check.holds({ { 0.9, 0.1 }, { 0.9, 0.1 } }, b)
  end)

  it("inner reductions take every operation, and scans are refused", function()
    local got, out = {}, hpxcl.array("i32", 2)
    local function value(i) return 5 - i, i end
    check.finishes(run(1, function()
      for n, operation in ipairs { { "sum", "max" }, "argmin", function(a, b) return a * b end } do
        got[n] = table.pack(hpxcl.reduce(3, operation, value):await())
      end
      got[4] = table.pack(hpxcl.reduce(0, "argmax", value):await())
    end))
    assert.same({ { 9, 3, n = 2 }, { 2, 3, n = 2 }, { 24, n = 1 }, { n = 1 } }, got)
    fails_with("compile", run(1, function() hpxcl.scan(out, "sum", value) end), "'hpxcl.scan'")
  end)

  it("a failure names the inner index and the outer one", function()
    local future = run(2, function(r)
      local shared = hpxcl.zeros("i32", 1)
      hpxcl.parallel_for(r, function(c) shared[1] = c end)
    end)
    fails_with("race", future, "inner index 1 of index 2 writes", "inner index 2 of index 2 writes")
    future = run(2, function(r)
      hpxcl.parallel_for(3, function(c) assert(r * c < 6) end)
    end)
    fails_with("failed", future, "at inner index 3 of index 2")
  end)

  it("math.random follows the seed and the index values, however it is reached", function()
    local derive, shape, roll, drawn = random.derive, random.shape, math.random, {}
    local Die = { __index = { throw = function() return roll(6) end } }
    local dice = hpxcl.array(hpxcl.struct({ { "n", "u8" } }, Die), 1)
    check.finishes(run({ 1, 1, offset = { 4, 6 }, seed = 99 }, function()
      drawn[1], drawn[2] = math.random(), dice[1]:throw()
      hpxcl.parallel_for(0, function() end)
      hpxcl.parallel_for(2, function(c) drawn[2 + c] = math.random(0) end)
      drawn[5] = math.random(10, 20)
    end))
    local stream = derive(derive(derive(99, 1), 5), 7)
    local inner = derive(derive(stream, 4), 1)
    assert.same({
      shape(derive(stream, 1)),
      shape(derive(stream, 2), 6),
      derive(derive(inner, 1), 1),
      derive(derive(inner, 2), 1),
      shape(derive(stream, 5), 10, 20),
    }, drawn)
  end)

  it("a scan or a list of reductions has the same names and random numbers", function()
    local roll, x = math.random, hpxcl.array("i32", 1)
    local function draw() return roll(1 << 40) end
    local listed = hpxcl.reduce(checked { 3, seed = 7 }, { "sum" }, draw)
    assert.equal(sum({ 3, seed = 7 }, draw):await(), listed:await())
    check.fails(hpxcl.scan(x, "sum", function(i) return x[i + 1] end, { check = true }), "for 'x'")
  end)

  it("the script's generator gives one seed, and only if it is needed", function()
    local restart = math.random(0)
    math.randomseed(restart)
    local seed, following = math.random(0), math.random(0)
    math.randomseed(restart)
    run(2, function()
      hpxcl.parallel_for(1, function() end)
    end)
    local function draw() return math.random(1000) end
    assert.equal(sum({ 9, seed = seed }, draw):await(), sum(9, draw):await())
    assert.equal(following, math.random(0))
  end)
end)
