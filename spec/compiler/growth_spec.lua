-- Extreme inputs: long functions, odd bytecode, races, huge and empty ranges, and large structs.
local check = require "spec.support.check"
local compiler = require "hpxcl.compiler"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"

describe("compiling", function()
  for name, line in pairs {
    ["early returns"] = "if x[i] == %d then x[i] = i return end",
    ["tests of the index"] = "if i == %d then return end x[i] = i",
    loops = "for k = 1, x[i] do s = s + k * %d end",
    tables = "t = x[i] > %d and { n = t.n + 1 } or t",
  } do
    it("takes work in proportion to the number of " .. name, function()
      local observe = compiler.observe
      finally(function() compiler.observe = observe end)
      compiler.observe = nil
      local function work_for(count)
        local lines = check.sequence(count, function(n) return line:format(n) end)
        local text =
          "local x = ... return function(i) local s, t = 0, { n = 0 } %s x[i] = s + t.n end"
        local fn = load(text:format(table.concat(lines, "\n")))(hpxcl.array("i64", 1))
        return check.work_of(function() hpxcl.source(fn) end)
      end
      work_for(1)
      assert.is_true(work_for(800) < 5 * work_for(200))
    end)
  end

  it("raises for an unknown opcode", function()
    local dump = string.dump(load "return function(i) return i + i end"(), true)
    local add = string.pack("I4", 34 | 1 << 7)
    local at = assert(dump:find(add, 1, true))
    local fn = load(dump:sub(1, at - 1) .. string.pack("I4", 127) .. dump:sub(at + 4), "odd", "b")
    check.raises(function() hpxcl.source(fn) end, "unknown opcode 127")
  end)

  it("warns once where every index updates one element", function()
    local result = check.script [[
      local s, x = hpxcl.variable "f64", hpxcl.array("f64", 9)
      for count = 1, 3 do
        hpxcl.parallel_for(count, function(i) s.value = s.value + x[i] end):await()
        hpxcl.parallel_for(count, function(i) x[i] = x[i] + s.value end):await()
      end
      hpxcl.parallel_for(1, function() x[1] = x[1] + 1 end):await()]]
    assert.matches(
      "^hpxcl: [^\n]*script.lua:3: every index [^\n]*'s'[^\n]*hpxcl.reduce[^\n]*\n$",
      result.stderr
    )
  end)
end)

describe("a Lua kernel", function()
  devices.each(function(dev)
    it("sums many single floats closely #slow", function()
      local count = 1 << 30
      local sum = hpxcl.reduce(
        { count, precision = "f32", device = dev },
        "sum",
        function() return 0.1 end
      )
      assert.near(0.1 * count, sum:await(), 1e-5 * 0.1 * count)
    end)

    it("gives an integer variable its type's extreme for an empty range", function()
      for type, ends in pairs {
        i64 = { math.mininteger, math.maxinteger },
        u8 = { 0, 255 },
        u64 = { 0, -1 },
      } do
        local into = dev:variable(type, 7)
        for n, operation in ipairs { "max", "min" } do
          hpxcl.reduce({ 0, into = into }, operation, function(i) return i end)
          assert.equal(ends[n], into.value)
        end
      end
    end)

    it("takes a view that is not aligned for its type", function()
      local bytes = dev:buffer("u8", 20)
      local odd = bytes:sub(2, 17):as "f64"
      hpxcl.parallel_for(2, function(i) odd[i] = odd[i] + i end)
      check.holds({ 1, 2 }, odd)
    end)

    -- A GPU sets that much aside for each thread that it could run, and has no room to do so twice.
    if not dev.is_local then return end
    it("swaps the largest structs in large blocks", function()
      local Page = hpxcl.struct { { "words", "i64", 8192 } }
      local pages = dev:buffer(Page, 512)
      local words = pages:as "i64"
      words[8192] = 5
      hpxcl.parallel_for({ 256, block = 256 }, function(i)
        pages[i], pages[256 + i] = pages[256 + i], pages[i]
      end)
      assert.same({ 0, 5 }, { words[8192], words[257 * 8192] })
    end)
  end)
end)
