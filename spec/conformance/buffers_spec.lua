local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"

describe("data", function()
  conformance.each_storage(function(make)
    it("starts as zeros, even in memory that was used before", function()
      local dirty = make("i32", 1000)
      dirty:fill(-1):await()
      dirty:close()
      check.holds_bytes(("\0"):rep(4000), make("i32", 1000))
    end)

    it("knows its length, type and size", function()
      local data = make("f64", 5)
      assert.same({ 5, "f64", 40 }, { #data, data.type, data.nbytes })
    end)

    it("is made from a table, a string or other data", function()
      check.holds({ 1, -2, 3 }, make("i16", { 1, -2, 3 }))
      check.holds({ 1, -2, 3 }, make("i16", string.pack("i2i2i2", 1, -2, 3)))
      local original = make("i16", { 1, -2, 3 })
      local copy = make("i16", original)
      original:fill(0)
      check.holds({ 1, -2, 3 }, copy)
    end)

    it(
      "takes a string of digits as bytes, not as a count",
      function() check.holds({ 49, 50 }, make("u8", "12")) end
    )

    it("refuses part of an element, and data of another type", function()
      local data = make("i32", { 1, 2 })
      check.raises(function() make("i32", "12345") end, "bad argument")
      check.raises(function() data:write "123" end, "bad argument")
      check.raises(function() data:write(make("f32", 2)) end, "i32", "f32")
      check.raises(function() data:read { into = hpxcl.array("u32", 2) } end, "i32", "u32")
      check.holds({ 1, 2 }, data)
    end)

    it("applies a write's offset to itself, not to the source", function()
      local data = make("i32", 6)
      data:write({ 1, 2 }, { offset = 1 })
      data:write(string.pack("i4", 3), { offset = 3 })
      data:write(hpxcl.array("i32", { 4, 5 }), { offset = 4 })
      check.holds({ 0, 1, 2, 3, 4, 5 }, data)
    end)

    it("lets the caller change the source as soon as write returns", function()
      local gate, open = hpxcl.promise()
      local data, list, array = make("i32", 4), { 1, 2 }, hpxcl.array("i32", { 3, 4 })
      data:write(list, { after = gate })
      data:write(array, { offset = 2, after = gate })
      list[1] = -1
      array:fill(-1)
      open()
      check.holds({ 1, 2, 3, 4 }, data)
    end)

    it("is read into a new array, which does not follow later changes", function()
      local data = make("i32", { 1, 2, 3 })
      local future = data:read()
      data:fill(9)
      local array = future:await()
      assert.same({ "i32" }, { array.type, array.device })
      assert.equal(array, future:await())
      check.holds({ 1, 2, 3 }, array)
      array[1] = 0
      check.holds({ 9, 9, 9 }, data)
    end)

    it("is read in part", function()
      local data = make("i32", { 1, 2, 3, 4, 5 })
      check.holds({ 4, 5 }, data:read({ offset = 3 }):await())
      check.holds({ 1, 2 }, data:read({ count = 2 }):await())
      check.holds({ 2, 3 }, data:read({ offset = 1, count = 2 }):await())
    end)

    it("is read into a given array, whose length is the default count", function()
      local data, into = make("i32", { 1, 2, 3, 4, 5 }), hpxcl.array("i32", 3)
      assert.equal(into, data:read({ into = into, offset = 1 }):await())
      check.holds({ 2, 3, 4 }, into)
      data:read { into = into, offset = 4, count = 1 }
      check.holds({ 5, 3, 4 }, into)
    end)

    it("refuses a range that does not fit", function()
      local data = make("i32", { 1, 2, 3 })
      for _, offset in ipairs { -1, 2, 4, 1 << 62, math.maxinteger } do
        check.raises(function() data:write({ 7, 7 }, { offset = offset }) end, "bad argument")
        check.raises(function() data:read { offset = offset, count = 2 } end, "bad argument")
      end
      for _, count in ipairs { -1, 4, (1 << 62) + 1, math.maxinteger } do
        check.raises(function() data:read { count = count } end, "bad argument")
      end
      check.raises(function() data:read { into = hpxcl.array("i32", 4) } end, "bad argument")
      check.raises(function() data:read { into = hpxcl.array("i32", 1), count = 2 } end)
      check.holds({ 1, 2, 3 }, data)
    end)

    it("is indexed from 1, with nil past either end", function()
      local data = make("i32", { 10, 20, 30 })
      data[2] = 25
      assert.same({ 10, 25, 30, 30 }, { data[1], data[2], data[3], data[3.0] })
      for _, index in ipairs { 0, -1, 4, math.maxinteger, math.mininteger } do
        assert.is_nil(data[index])
        check.raises(function() data[index] = 1 end)
      end
      check.raises(function() data[1.5] = 1 end)
      check.holds({ 10, 25, 30 }, data)
    end)

    it("works with ipairs and the table library, in a task too", function()
      local function walk()
        local data, sum = make("i32", { 3, 1, 2 }), 0
        for _, value in ipairs(data) do
          sum = sum + value
        end
        table.sort(data)
        return { sum, table.concat(data, ","), table.unpack(data) }
      end
      assert.same({ 6, "1,2,3", 1, 2, 3 }, walk())
      assert.same({ 6, "1,2,3", 1, 2, 3 }, hpxcl.async(walk):await())
    end)

    it("may be empty", function()
      for _, nothing in ipairs { 0, {}, "" } do
        local data = make("f32", nothing)
        assert.same({ 0, 0, "" }, { #data, data.nbytes, data:bytes() })
        hpxcl.all({ data:fill(1), data:write {}, data:send(make("f32", 0)) }):await()
        check.holds({}, data:read():await())
      end
    end)

    it("takes an empty range, up to its very end", function()
      local data = make("i32", { 1, 2 })
      data:write({}, { offset = 2 }):await()
      check.holds({}, data:read({ offset = 2 }):await())
      check.holds({}, data:read({ count = 0 }):await())
      check.holds({ 1, 2 }, data)
    end)

    it("carries megabytes unchanged, at odd offsets", function()
      local bytes = check.noise((9 << 20) + 13)
      local data = make("u8", #bytes + 4)
      data:write(bytes, { offset = 3 })
      check.holds_bytes("\0\0\0" .. bytes .. "\0", data)
      check.holds_bytes(bytes:sub(3), data:read({ offset = 5, count = #bytes - 2 }):await())
    end)

    it("can be written again after discard, which spares the rest", function()
      local data = make("i32", { 1, 2, 3, 4 })
      local earlier = data:read()
      data:sub(2, 3):discard()
      data:write({ 7, 8 }, { offset = 1 })
      check.holds({ 1, 7, 8, 4 }, data)
      check.holds({ 1, 2, 3, 4 }, earlier:await())
    end)
  end)
end)

describe("a buffer", function()
  conformance.each_device(function(dev)
    it("knows its device", function()
      local buffer = dev:buffer("u8", 4)
      assert.equal(dev, buffer.device)
      assert.equal(dev, buffer:sub(2).device)
    end)

    it("need not be zeroed", function()
      local buffer = dev:buffer("i32", 3, { zero = false })
      buffer:write { 1, 2, 3 }
      check.holds({ 1, 2, 3 }, buffer)
    end)

    it("does not migrate", function()
      local buffer = dev:buffer("u8", 4)
      check.raises(function() buffer:prefetch(dev) end, "array")
      check.raises(function() buffer:locations() end, "array")
    end)

    it("reports a size that the device cannot hold, and the device carries on", function()
      check.code("out_of_memory", function() return dev:buffer("u8", 1 << 46)[1] end)
      check.holds({ 1 }, dev:buffer("u8", { 1 }))
    end)

    if dev.is_local then
      it("hands its memory to other libraries once it is written", function()
        local buffer = dev:buffer("i32", 8)
        local written = buffer:fill(1, { after = hpxcl.timer(0.01) })
        local pointer, offset = buffer:pointer()
        assert.is_true(written:ready())
        assert.equal("userdata", type(pointer))
        local view_pointer, view_offset = buffer:sub(4):pointer()
        local function address(base, bytes) return tonumber(("%p"):format(base)) + bytes end
        assert.equal(address(pointer, offset) + 12, address(view_pointer, view_offset))
      end)
    else
      it("gives no pointer into another machine", function()
        check.raises(function() dev:buffer("i32", 8):pointer() end)
      end)
    end
  end)
end)
