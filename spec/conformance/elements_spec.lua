local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

local TYPES = {
  i8 = { format = "i1", spellings = { "int8", "char" }, low = -128, high = 127 },
  u8 = { format = "I1", spellings = { "uint8", "uchar" }, low = 0, high = 255 },
  i16 = { format = "i2", spellings = { "int16", "short" }, low = -32768, high = 32767 },
  u16 = { format = "I2", spellings = { "uint16", "ushort" }, low = 0, high = 65535 },
  i32 = { format = "i4", spellings = { "int32", "int" }, low = -(1 << 31), high = (1 << 31) - 1 },
  u32 = { format = "I4", spellings = { "uint32", "uint" }, low = 0, high = (1 << 32) - 1 },
  i64 = { format = "i8", spellings = { "int64", "long" }, low = 1 << 63, high = math.maxinteger },
  u64 = { format = "I8", spellings = { "uint64", "ulong" }, low = 0, high = -1 },
  f32 = { format = "f", spellings = { "float32", "float" }, low = -math.huge, high = 0.1 },
  f64 = { format = "d", spellings = { "float64", "double" }, low = -math.huge, high = 0.1 },
}

local Particle = kernels.Particle

local function particle(n)
  return { tag = n, mass = n + 0.5, pos = { n, 2 * n, 3 * n }, charge = -n }
end

describe("element types", function()
  it("have NumPy's and C's names too", function()
    for name, facts in pairs(TYPES) do
      for _, spelling in ipairs(facts.spellings) do
        assert.equal(name, hpxcl.array(spelling, 1).type)
      end
    end
    check.raises(function() hpxcl.array("f31", 1) end, "bad argument #1", "f31")
  end)

  conformance.each_storage(function(make)
    it("hold their extreme values as string.pack does", function()
      for name, facts in pairs(TYPES) do
        local format = facts.format:rep(3)
        local packed = format:pack(facts.low, facts.high, 1)
        local data = make(name, { facts.low, facts.high, 1 })
        assert.equal(packed, data:bytes())
        check.holds({ table.unpack({ format:unpack(packed) }, 1, 3) }, data)
        assert.equal(name:find "^f" and "float" or "integer", math.type(data[3]))
      end
    end)

    it("fill exactly the range asked for", function()
      for name, facts in pairs(TYPES) do
        local data, zero = make(name, 9), facts.format:pack(0)
        data:sub(2, 8):fill(facts.high)
        assert.equal(zero .. facts.format:pack(facts.high):rep(7) .. zero, data:bytes())
      end
    end)

    it("refuse an integer that they cannot hold, and change nothing", function()
      for _, name in ipairs { "i8", "u8", "i16", "u16", "i32", "u32" } do
        local data, facts = make(name, { 1, 2 }), TYPES[name]
        for _, value in ipairs { facts.low - 1, facts.high + 1, 0.5, 0 / 0, math.huge, true } do
          check.raises(function() data[1] = value end)
          check.raises(function() data:fill(value) end, "bad argument")
          check.raises(function() data:write { 9, value } end, "bad argument")
          check.raises(function() make(name, { value }) end, "bad argument")
        end
        check.holds({ 1, 2 }, data)
      end
    end)

    it("take a float that is a whole number", function()
      check.holds({ 3, 1 << 53 }, make("i64", { 3.0, 2.0 ^ 53 }))
      check.raises(function() make("i64", { 2.0 ^ 63 }) end, "bad argument")
    end)

    it("keep NaN and the sign of zero", function()
      local data = make("f64", { 0 / 0, 1 })
      data:sub(2):fill(-0.0)
      assert.is_true(data[1] ~= data[1])
      assert.equal(-math.huge, 1 / data[2])
    end)

    it("may be structs, whose values are tables", function()
      local data = make(Particle, { particle(1), particle(2), particle(3), particle(4) })
      assert.equal(Particle, data.type)
      assert.equal(4 * Particle.size, data.nbytes)
      data[2] = particle(7)
      data:sub(3):fill(particle(9))
      assert.same(particle(7), data[2])
      check.holds({ particle(1), particle(7), particle(9), particle(9) }, data)
    end)

    it("fill with a struct whose size is not a power of two", function()
      for _, size in ipairs { 3, 12, 200 } do
        local data = make(hpxcl.struct { { "bytes", "u8", size } }, 1001)
        data:sub(2):fill { bytes = check.sequence(size) }
        local pattern = string.char(table.unpack(check.sequence(size)))
        check.holds_bytes(("\0"):rep(size) .. pattern:rep(1000), data)
      end
    end)

    it("refuse a wrong struct value whole, naming the field", function()
      local data = make(Particle, { particle(1) })
      for field, wrong in pairs { charge = 1 << 20, pos = { 1, 2, 3, 4 }, mass = {}, colour = 1 } do
        local value = particle(5)
        value[field] = wrong
        check.raises(function() data[1] = value end, field)
      end
      check.raises(function() data[1] = 5 end)
      check.holds({ particle(1) }, data)
    end)
  end)
end)

describe("a struct type", function()
  it("is laid out as in C", function()
    local packed = string.pack("!8 B d fff i2 Xd", 1, 1.5, 1, 2, 3, -1)
    assert.equal(#packed, Particle.size)
    assert.equal(8, Particle.alignment)
    assert.equal(packed, hpxcl.array(Particle, { particle(1) }):bytes())
    assert.same({ name = "pos", type = "f32", count = 3, offset = 16 }, Particle.fields[3])
  end)

  it("refuses a malformed list of fields", function()
    for _, fields in ipairs {
      {},
      { "x" },
      { { "x" } },
      { { 1, "f32" } },
      { { "x", "f33" } },
      { { "x", "f32", 0 } },
      { { "x", "f32", 1.5 } },
    } do
      check.raises(function() hpxcl.struct(fields) end, "bad argument #1")
    end
    check.raises(function() hpxcl.struct { { "x", "f32" }, { "x", "i32" } } end, "duplicate", "'x'")
    check.code("limit", function() hpxcl.struct { { "x", "f64", 1 << 61 } } end)
  end)

  it("outlives its last reference while data uses it", function()
    local data = hpxcl.array(hpxcl.struct { { "x", "i16" } }, { { x = 4 } })
    collectgarbage()
    check.holds({ { x = 4 } }, data)
  end)
end)
