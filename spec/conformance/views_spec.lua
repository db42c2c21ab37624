local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

describe("a view", function()
  conformance.each_storage(function(make)
    it("has an inclusive range, negative indices counting from the end", function()
      local data = make("i32", { 1, 2, 3, 4, 5 })
      check.holds({ 2, 3, 4 }, data:sub(2, 4))
      check.holds({ 3, 4, 5 }, data:sub(3))
      check.holds({ 4, 5 }, data:sub(-2))
      check.holds({ 1, 2, 3 }, data:sub(-5, -3))
      assert.same({ 3, 12, "i32" }, { #data:sub(3), data:sub(3).nbytes, data:sub(3).type })
    end)

    it("may be empty, at either end too", function()
      local data = make("i32", { 1, 2, 3 })
      for _, view in ipairs { data:sub(1, 0), data:sub(3, 2), data:sub(4) } do
        view:fill(9):await()
        check.holds({}, view)
      end
      check.holds({ 1, 2, 3 }, data)
    end)

    it("is not clipped to fit", function()
      local data = make("i32", 3)
      local misfits = { { 0 }, { 5 }, { -4 }, { 1, 4 }, { 1, math.maxinteger }, { 1 << 63 } }
      for _, ends in ipairs(misfits) do
        check.raises(function() data:sub(table.unpack(ends)) end, "bad argument")
      end
    end)

    it("shares its memory with its parent and with other views", function()
      local data = make("i32", 8)
      local outer = data:sub(2, 7)
      local inner = outer:sub(2, -2)
      inner:write({ 1, 2, 3 }, { offset = 1 })
      outer[1] = 9
      data[3] = 8
      check.holds({ 0, 9, 8, 1, 2, 3, 0, 0 }, data)
      check.holds({ 8, 1 }, inner:read({ count = 2 }):await())
    end)

    it("ends at its own end, not at its parent's", function()
      local data = make("i32", { 1, 2, 3, 4 })
      local view = data:sub(2, 3)
      assert.same({}, { view[0], view[3] })
      check.raises(function() view[3] = 0 end)
      check.raises(function() view:write { 0, 0, 0 } end, "bad argument")
      check.raises(function() view:sub(1, 3) end, "bad argument")
      check.holds({ 1, 2, 3, 4 }, data)
    end)

    it("shows the same bytes as another type", function()
      local data = make("f32", { 1, -2 })
      check.holds({ 0x3f800000, 0xc0000000 }, data:as "u32")
      assert.equal(8, #data:as "u8")
      data:as("u16")[4] = 0x4040
      check.holds({ 1, 3 }, data)
      check.holds({ { x = 1, y = 3 } }, data:as(hpxcl.struct { { "x", "f32" }, { "y", "f32" } }))
    end)

    it("cannot hold part of an element", function()
      check.raises(function() make("u8", 6):as "i32" end, "bad argument")
    end)

    it("may start at any byte", function()
      for skipped = 1, 7 do
        local bytes = make("u8", 32)
        local view = bytes:sub(skipped + 1, skipped + 24):as "f64"
        view:fill(0.1)
        view[2] = 2.5
        check.holds({ 0.1, 2.5, 0.1 }, view)
        local middle = string.pack("ddd", 0.1, 2.5, 0.1)
        assert.equal(("\0"):rep(skipped) .. middle .. ("\0"):rep(8 - skipped), bytes:bytes())
      end
    end)

    it("keeps the memory after its parent is closed or collected", function()
      local closed = make("i32", { 1, 2, 3 })
      local views = { closed:sub(2), make("i32", { 1, 2, 3 }):sub(2) }
      closed:close()
      collectgarbage()
      make("i32", { 7, 7, 7 }):read():await()
      check.holds({ 2, 3 }, views[1])
      check.holds({ 2, 3 }, views[2])
    end)

    it("leaves its parent open when it is closed", function()
      local data = make("i32", { 1, 2 })
      data:sub(1):close()
      check.holds({ 1, 2 }, data)
    end)
  end)
end)

describe("a view as a kernel argument", function()
  conformance.each_device(function(dev)
    local function buffer(type, data) return dev:buffer(type, data) end
    local function on_device(count) return { count, device = dev } end

    for kind, make in pairs { ["a buffer"] = buffer, ["an array"] = hpxcl.array } do
      describe("of " .. kind, function()
        it("may start at any element", function()
          local data, expected = make("i32", 1100), check.sequence(1100, function() return 0 end)
          for _, first in ipairs { 1, 2, 3, 4, 5, 32, 33, 129, 257, 1025, 1096 } do
            kernels.add(on_device(5), first, data:sub(first, first + 4))
            for i = first, first + 4 do
              expected[i] = expected[i] + first
            end
          end
          check.holds(expected, data)
        end)

        it("may start at any byte", function()
          for skipped = 1, 3 do
            local before, after = ("<"):rep(skipped), ">>>"
            local bytes = make("u8", before .. string.pack("i4i4", 1, 2) .. after)
            kernels.add(on_device(2), 1000, bytes:sub(skipped + 1, -4):as "i32")
            assert.equal(before .. string.pack("i4i4", 1001, 1002) .. after, bytes:bytes())
          end
        end)

        it("may be less aligned than the vectors that the kernel loads", function()
          local data = make("f32", check.sequence(10))
          kernels.reverse_quads(on_device(2), data:sub(2, 9))
          check.holds({ 1, 5, 4, 3, 2, 9, 8, 7, 6, 10 }, data)
        end)

        it("may be read while its neighbour is written", function()
          local data = make("i32", { 0, 1, 2, 3, 0, 0, 0, 9 })
          kernels.copy(on_device(3), data:sub(2, 4), data:sub(5, 7))
          check.holds({ 0, 1, 2, 3, 1, 2, 3, 9 }, data)
        end)

        it("is one memory when it is passed twice", function()
          local data = make("i32", 5)
          kernels.add_to_both(on_device(3), data:sub(2, 4), data:sub(2, 4))
          check.holds({ 0, 11, 11, 11, 0 }, data)
        end)

        it("is one memory with a view that overlaps it", function()
          local data = make("i32", 6)
          kernels.add_to_both(on_device(1), data:sub(2, 5), data:sub(4, 6))
          check.holds({ 0, 1, 0, 10, 0, 0 }, data)
        end)

        describe("that is less aligned than its parameter", function()
          it("is one memory when it is passed twice", function()
            local data = make("f32", check.sequence(10))
            kernels.double_quads(on_device(2), data:sub(2, 9), data:sub(2, 9))
            check.holds({ 1, 4, 6, 8, 10, 12, 14, 16, 18, 10 }, data)
          end)

          it("is one memory with views that overlap it", function()
            local data = make("f32", check.sequence(10))
            kernels.double_quads(on_device(1), data:sub(6, 9), data:sub(2, 9))
            check.holds({ 1, 2, 3, 4, 5, 4, 6, 8, 10, 10 }, data)
            kernels.sum_quads(on_device(2), data:sub(2, 9), data)
            check.holds({ 1, 14, 3, 4, 5, 28, 6, 8, 10, 10 }, data)
          end)

          it("may overlap at any distance with one that is also only read", function()
            local data = make("f32", check.sequence(11))
            kernels.add_quads(on_device(1), data:sub(2, 5), data:sub(3, 6), data:sub(8, 11))
            check.holds({ 1, 2, 3, 4, 5, 6, 7, 5, 7, 9, 11 }, data)
          end)

          it("is refused if it is written and no alignment suits both", function()
            local data = make("f32", check.sequence(6))
            local target, source = data:sub(2, 5), data:sub(3, 6)
            local err = check.raises(
              function() kernels.double_quads(on_device(1), target, source):await() end,
              "parameters 1 and 2 of kernel 'double_quads'"
            )
            assert.equal("unsupported", err.code)
            check.holds(check.sequence(6), data)
          end)
        end)

        it("may be empty", function()
          local data = make("i32", { 1, 2 })
          kernels.touch(on_device(1), data:sub(3)):await()
          kernels.touch(on_device(1), make("i32", 0)):await()
          check.holds({ 1, 2 }, data)
        end)
      end)
    end
  end)
end)
