-- What fails on the device, what is refused when compiling, and what is a caller's mistake.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local here = oracle.here

local function out_of_range(future, ...)
  local problem = check.fails(future, ...)
  assert.equal("out_of_range", problem.code)
end

describe("a Lua kernel that fails", function()
  devices.each(function(dev)
    it("names the line and the index, poisons its output, and leaves the device usable", function()
      local x, y = dev:buffer("f32", { 1, 2, 3, 4 }), dev:buffer("f32", 3)
      local line = here(2)
      local function shifted(by)
        return hpxcl.parallel_for(#y, function(i) y[i] = x[i + by] end)
      end
      for by, index in pairs { [2] = 5, [-1] = 0 } do
        out_of_range(shifted(by), line, ("index %d is out of range for 'x'"):format(index))
        check.code("out_of_range", function() y:totable() end)
        y:fill(0)
      end
      out_of_range(shifted(math.maxinteger), line)
      y:fill(0)
      shifted(1)
      check.holds({ 2, 3, 4 }, y)
    end)

    it("names its line once if that is the launch's", function()
      local y = dev:buffer("u8", 1)
      local future = hpxcl.parallel_for(2, function(i) y[i] = 1 end)
      local expected = here(-1) .. " index 2 is out of range for 'y' (length 1), at index 2"
      assert.equal(expected, check.fails(future).message)
    end)

    it("does not fail for an access that it never makes", function()
      local x, y = dev:buffer("i32", { 1, 2, 3 }), dev:buffer("i32", 3)
      hpxcl.parallel_for(
        #y,
        function(i) y[i] = (i > 1 and x[i - 1] or 0) + (i < #x and x[i + 1] or 0) end
      )
      check.holds({ 2, 4, 2 }, y)
    end)

    it("finds every index that leaves a buffer, however it is computed", function()
      local x = dev:buffer("i32", check.sequence(24))
      local indices = {
        function(i, a, b) return i * a + b end,
        function(i, a, b) return (b - i) // a + 3 end,
        function(i, a, b) return math.max(-i, a) * -b + i % 5 + (i & 3) end,
      }
      for _, index in ipairs(indices) do
        for _, a in ipairs { -2, 1, 3, 4, 1 << 62 } do
          for _, b in ipairs { -1, 0, 1, 5, 20, math.mininteger } do
            local function row(i)
              local sum = 0
              for k = i, 5 do
                sum = sum + x[index(k, a, b)]
              end
              return sum
            end
            local expected, is_valid = 0, true
            for k = 1, 5 do
              expected = expected + k * index(k, a, b)
              is_valid = is_valid and index(k, a, b) >= 1 and index(k, a, b) <= #x
            end
            local future = hpxcl.reduce(6, "sum", row)
            if is_valid then
              assert.equal(expected, future:await())
            else
              out_of_range(future)
            end
          end
        end
      end
    end)

    it("says why, for each kind of failure", function()
      local Pair = hpxcl.struct { { "both", "i32", 2 } }
      local line = here(2)
      local function fail(which, zero, half, bytes, words, pairs_)
        return hpxcl.parallel_for(1, function()
          if which == 1 then bytes[1] = 256 + zero end
          if which == 2 then words[1] = half end
          if which == 3 then words[1] = 1 // zero end
          if which == 4 then words[1] = 1 % zero end
          if which == 5 then words[half] = 1 end
          if which == 6 then words[1] = half & 1 end
          if which == 7 then words[1] = math.floor(half / zero) end
          if which == 8 then words[1] = math.fmod(1, zero) end
          if which == 9 then pairs_[1].both[3 + zero] = 1 end
          if which == 10 then hpxcl.atomic_add(words, 1, zero - 1) end
          if which == 11 then words[1] = 1 + (zero > 0 and zero or nil) end
          for _ = 1, 2, which == 12 and zero or 1 do
            bytes[1] = 0
          end
        end)
      end
      local reasons = {
        "value 256 is out of range for 'bytes' (u8)",
        "number has no integer representation for 'words' (u32); round it with math.floor",
        "integer division by zero",
        "integer modulo by zero",
        "index of 'words' is not an integer",
        "number has no integer representation",
        "number has no integer representation",
        "bad argument #2 to 'fmod' (zero)",
        "index 3 is out of range for 'both'",
        "value -1 is out of range for 'words' (u32)",
        "attempt to perform arithmetic on a nil or boolean value",
        "'for' step is zero",
      }
      for which, reason in ipairs(reasons) do
        local future =
          fail(which, 0, 0.5, dev:buffer("u8", 1), dev:buffer("u32", 1), dev:buffer(Pair, 1))
        out_of_range(
          future,
          line:gsub("%d+:$", function(n) return n:sub(1, -2) + which .. ": " end) .. reason
        )
      end
    end)

    it("fails a total that its variable cannot hold", function()
      local into = dev:variable "u8"
      out_of_range(hpxcl.reduce({ 23, into = into }, "sum", function(i) return i end), "value 276")
    end)

    it("keeps odd characters in a chunk's name as text", function()
      local name = '100%d "??/" \\ é */\n#error'
      local kernel =
        load("local y = ... return function() y[2] = 0 end", "=" .. name)(dev:buffer("u8", 1))
      out_of_range(hpxcl.parallel_for(1, kernel), name:sub(6) .. ":1: index 2 is out of range")
    end)
  end)
end)

describe("what cannot be compiled", function()
  local Body = hpxcl.struct { { "mass", "f32" }, { "pos", "f32", 3 } }
  local PREFIX = "local y, bodies, n, t, hpxcl, recurse = ... return function(i)\n"

  local function refusal(code)
    local function recurse(k) return k > 0 and recurse(k - 1) or 0 end
    local t =
      { 1, name = "x", future = hpxcl.all {}, body = Body {}, variable = hpxcl.variable "u8" }
    local captured = { hpxcl.array("u8", 1), hpxcl.array(Body, 1), 1, t, hpxcl, recurse }
    local kernel = assert(load(PREFIX .. code .. "\nend", "=kernel"))(table.unpack(captured))
    return check.code("compile", function() hpxcl.parallel_for(1, kernel) end)
  end

  for code, reason in pairs {
    ["y[i] = i .. i"] = "attempt to store a string value",
    ["y[i] = #(i .. i)"] = "a string made in a kernel can only be given to print, error or assert",
    ["y[i] = t.name:sub(1, i):byte()"] = "string.sub needs constant arguments",
    ["local s = {} for _ = 1, i do s[{}] = 1 end"] = "cannot be a key in a list, or in a loop",
    ["t.kept = {}"] = "cannot assign to a field of table 't'",
    ["y[i] = math.type(i > 1 and 1 or 0.5) and 1"] = "give it one kind on both",
    ["local s = 0 hpxcl.parallel_for(2, function(k) s = s + k end)"] = "outer function's 's'",
    ["local s = {} hpxcl.parallel_for(2, function(k) s.x = k end)"] = "assign to a table",
    ["hpxcl.parallel_for({ 2, fast = true }, print)"] = "takes only counts and 'offset'",
    ["hpxcl.zeros('f32', i)"] = "must come from captured integers",
    ["hpxcl.parallel_for({ 2, offset = { 1, 1 } }, print)"] = "offset has more dimensions",
    ["hpxcl.parallel_for({ { 2 }, 2 }, print)"] = "numbers or one shape",
    ["hpxcl.parallel_for(i > 1 and 2 or { 2 }, print)"] = "as many on every path",
    ["hpxcl.reduce(2, { 'sum', 'argmin' }, math.abs)"] = "reduce needs 'sum'",
    ["local b = bodies; local p = i > 1 and b[1].pos or b[2].pos; b[1] = {}; y[i] = p[1]"] = "keep",
    ["local s = {}; s[i] = bodies[1]; bodies[1].mass = 1; bodies[2] = s[i]"] = "a list holds",
    ["y[i] = table.unpack(nil)"] = "attempt to get length of a nil value",
    ["y[i] = tonumber('1', 99)"] = "base out of range",
    ["y[i] = '2' | i"] = "attempt to perform bitwise operation on a string value",
    ["n = n + 1"] = "cannot assign to the captured 'n'; use hpxcl.reduce",
    ["total = 1"] = "cannot assign to the global 'total'; make it a local",
    ["t[1] = 2"] = "cannot assign to a field of table 't'",
    ["io.write(i)"] = "'io.write' cannot run on a device; use print",
    ["math.randomseed(i)"] = "'math.randomseed' cannot run on a device; give the range a `seed`",
    ["local function f(k) return 1 + f(k) end f(i)"] = "recursion",
    ["y[i] = missing + 1"] = "attempt to perform arithmetic on a nil value ('missing')",
    ["missing(i)"] = "attempt to call a nil value ('missing')",
    ["y[i] = i > 1"] = "attempt to store a boolean value",
    ["y[i] = n[1]"] = "attempt to index a number value ('n')",
    ["y:fill(0)"] = "'fill' of 'y' is not available",
    ["y[i] = bodies[i].charge"] = "the elements of 'bodies' have no field 'charge'",
    ["bodies[i].pos = 1"] = "cannot assign to all of 'pos'",
    ["local b = bodies[i]; bodies[1] = b; b.mass = 1"] = "may have been overwritten; index the",
    ["bodies[i] = 1"] = "cannot store a number value in 'bodies'",
    ["hpxcl.atomic_add(y, 1, 1)"] = "atomic_add needs a buffer of 32- or 64-bit numbers",
    ["y[i] = io.stdout[1]"] = "'io.stdout' is a userdata",
    ["local c <close> = nil"] = "<close> variables are not supported",
    ["y[i] = t.future"] = "'t.future' is a future; await it",
    ["y[i] = t.body.mass"] = "'t.body' is a struct value; use a table",
    ["y[i] = t.variable + 1"] = "the variable 't.variable'; use its .value",
    ["hpxcl.tabulate('u8', 2, recurse)"] = "'hpxcl.tabulate' cannot run on a device",
  } do
    it("raises for " .. code, function() check.mentions(refusal(code), "kernel:2: ", reason) end)
  end

  it(
    "raises in the helper that holds the cause",
    function()
      check.mentions(refusal "y[i] = recurse(i)", "failures_spec.lua:", "recursion", "use a loop")
    end
  )

  it("raises for an endless loop, and for a reduction of no number", function()
    check.mentions(refusal "while true do y[1] = 1 end", "never returns")
    local function reduce_nothing()
      hpxcl.reduce(1, "sum", function() end)
    end
    local expected = here(-2) .. " attempt to reduce a nil value"
    assert.equal(expected, check.code("compile", reduce_nothing).message)
  end)

  it("raises for what a combining function has no index for", function()
    for code, reason in pairs {
      ["return math.random(a, b)"] = "draw them where the values are made",
      ["local t = {} t[a] = b return t[1] or a"] = "cannot have a table with computed keys",
      ["return hpxcl.zeros('i64', 1)[a]"] = "only a kernel's outer function",
    } do
      local combine = load(("local hpxcl = ... return function(a, b) %s end"):format(code))(hpxcl)
      local function launch()
        hpxcl.reduce(2, combine, function(i) return i end)
      end
      check.mentions(check.code("compile", launch), reason)
    end
  end)

  it("raises past the limits on size and on arguments", function()
    local doubling = { "local function f0(x) return x + 1 end" }
    for n = 1, 40 do
      doubling[n + 1] = ("local function f%d(x) return f%d(f%d(x)) end"):format(n, n - 1, n - 1)
    end
    check.mentions(refusal(table.concat(doubling, " ") .. " y[i] = f40(i)"), "split the kernel")

    local many, terms = {}, {}
    for n = 1, 113 do
      many["k" .. n], terms[n] = n, "t.k" .. n
    end
    local kernel =
      load("local t = ... return function() return " .. table.concat(terms, "+") .. " end")
    local err = check.code("compile", function() hpxcl.reduce(1, "sum", kernel(many)) end)
    check.mentions(err, "over 112 arguments")
  end)
end)

describe("a mistaken call", function()
  local function one() return 1 end

  for reason, range in pairs {
    ["number or table expected, got string"] = "3",
    ["size is negative"] = -1,
    ["size: number has no integer representation"] = 0 / 0,
    ["size: number expected, got nil"] = {},
    ["size is too large"] = math.maxinteger,
    ["range is too large"] = { 1 << 30, 1 << 30, 1 << 30 },
    ["a range has 1 to 8 dimensions"] = { 1, 1, 1, 1, 1, 1, 1, 1, 1 },
    ["seed: integer expected"] = { 1, seed = 0.5 },
    ["fast: boolean expected"] = { 1, fast = 1 },
    ["team: zero is out of range"] = { 1, team = 0 },
    ["offset is negative"] = { 1, offset = { -1 } },
    ["offset has more dimensions than the range"] = { 1, offset = { 0, 0 } },
    ["precision must be 'f32' or 'f64'"] = { 1, precision = "half" },
    ["unknown option 'ofset'; did you mean 'offset'?"] = { 1, ofset = 1 },
    ["unknown option 'into'"] = { 1, into = hpxcl.variable "f64" },
  } do
    it("raises: " .. reason, function()
      local message = here(1) .. (" bad argument #1 to 'parallel_for' (%s"):format(reason)
      check.raises(function() hpxcl.parallel_for(range, one) end, message)
    end)
  end

  it("names a captured buffer that is on another device", function()
    local server <close> = hpxcl.serve { bind = "tcp://127.0.0.1:*" }
    local node <close> = hpxcl.connect(server.endpoint)
    local far_away = node:device():buffer("u8", 1)
    local function store() far_away[1] = 1 end
    check.raises(
      function() hpxcl.parallel_for({ 1, device = hpxcl.devices()[1] }, store) end,
      "bad capture 'far_away' in a Lua kernel (the buffer is on device tcp://"
    )
  end)

  it("raises for a wrong function, operation or variable", function()
    check.raises(function() hpxcl.parallel_for(1, print) end, "#2", "got C function")
    check.raises(function() hpxcl.reduce(1, "sum") end, "#3", "Lua function expected, got nil")
    check.raises(function() hpxcl.reduce(1, "mean", one) end, "#2", "invalid option 'mean'")
    check.raises(
      function() hpxcl.reduce(1, { {} }, one) end,
      "name expected, got table in the list"
    )
    check.raises(
      function() hpxcl.scan(hpxcl.zeros("i32", 1), { "sum" }, one) end,
      "#2",
      "name expected, got table; use 'sum'"
    )
    check.raises(
      function() hpxcl.reduce({ 1, into = 0 }, "sum", one) end,
      "into must be a variable"
    )
    check.raises(function() hpxcl.source {} end, "#1", "got table")
  end)
end)

describe("hpxcl.source", function()
  it("gives OpenCL C whose hoisted checks need no lengths and no report", function()
    local x = hpxcl.array("f32", 4)
    local program = hpxcl.device():program(hpxcl.source(function(i) x[i] = x[i] * 2 end))
    assert.equal(5, #program:kernel("lua_kernel_checked"):signature())
    assert.equal(3, #program:kernel("lua_kernel"):signature())
  end)

  it("shows a function that returns a number as a sum", function()
    check.mentions(hpxcl.source(function(i, j) return i / j end), "combine", "count_j")
  end)
end)
