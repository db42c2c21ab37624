local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

describe("send", function()
  conformance.each_storage(function(make)
    it("behaves as memmove where the two sides overlap", function()
      local bytes = check.noise(300000)
      for _, shift in ipairs { 0, 1, 4096 } do
        local up, down = make("u8", bytes), make("u8", bytes)
        up:send(up, { dst_offset = shift, count = #bytes - shift })
        down:sub(shift + 1):send(down)
        check.holds_bytes(bytes:sub(1, shift) .. bytes:sub(1, #bytes - shift), up)
        check.holds_bytes(bytes:sub(shift + 1) .. bytes:sub(#bytes - shift + 1), down)
      end
    end)

    it("reaches the host, and leaves it", function()
      local data, host = make("i32", { 1, 2, 3 }), hpxcl.array("i32", { 7, 8, 9 })
      data:send(host, { src_offset = 2 })
      host:send(data, { dst_offset = 1, count = 2 })
      check.holds({ 3, 8, 9 }, host)
      check.holds({ 1, 3, 8 }, data)
    end)

    it("refuses a range that does not fit, and another element type", function()
      local source, target = make("i32", { 1, 2, 3 }), make("i32", { 7, 8 })
      for _, options in ipairs {
        {},
        { src_offset = 4 },
        { src_offset = 2, count = 2 },
        { dst_offset = 1, count = 2 },
        { dst_offset = -1, count = 1 },
        { dst_offset = math.maxinteger, count = 1 },
        { count = -1 },
      } do
        check.raises(function() source:send(target, options) end, "bad argument")
      end
      check.raises(function() source:send(make("f32", 3)) end, "i32", "f32")
      check.holds({ 7, 8 }, target)
    end)
  end)

  conformance.each_pair(function(from, to)
    it("copies a range", function()
      local source, target = from:buffer("i32", { 1, 2, 3, 4 }), to:buffer("i32", 6)
      source:send(target, { src_offset = 1, dst_offset = 4, count = 2 })
      source:sub(3):send(target:sub(2))
      source:send(target, { count = 0 }):await()
      check.holds({ 0, 3, 4, 0, 2, 3 }, target)
    end)

    it("copies megabytes", function()
      local bytes = check.noise((9 << 20) + 5)
      local target = to:buffer("u8", #bytes + 1)
      from:buffer("u8", bytes):send(target, { dst_offset = 1 })
      check.holds_bytes("\0" .. bytes, target)
    end)

    it("tells when the source has been read, and when the data has arrived", function()
      local gate, open = hpxcl.promise()
      local source, target = from:buffer("i32", { 1, 2 }), to:buffer("i32", 2)
      local arrival = source:send(target, { after = gate })
      check.is_held(arrival.source_read)
      open()
      check.finishes(arrival)
      assert.is_true(arrival.source_read:ready())
      check.holds({ 1, 2 }, target)
    end)

    it("keeps program order with the kernels on both sides", function()
      local source, target, witness =
        from:buffer("i32", 2), to:buffer("i32", { 8, 9 }), to:buffer("i32", 2)
      kernels.slow_copy(1, 2, from:buffer("i32", { 1, 2 }), source)
      kernels.slow_copy(1, 2, target, witness)
      source:send(target)
      source:fill(0)
      kernels.append_digit(2, 3, target)
      check.holds({ 13, 23 }, target)
      check.holds({ 8, 9 }, witness)
    end)

    it("exchanges halos both ways, round after round", function()
      local left, right = from:buffer("i32", { 1, 0 }), to:buffer("i32", { 2, 0 })
      local a, b = 1, 2
      for _ = 1, 20 do
        left:send(right, { dst_offset = 1, count = 1 })
        right:send(left, { dst_offset = 1, count = 1 })
        kernels.add_first(1, left:sub(2), left:sub(1, 1))
        kernels.add_first(1, right:sub(2), right:sub(1, 1))
        a, b = a + b, b + a
      end
      assert.same({ a, b }, { left[1], right[1] })
    end)

    it("is what write and a new buffer do with another device's data", function()
      local source, target = from:buffer("i32", { 1, 2 }), to:buffer("i32", 3)
      target:write(source, { offset = 1 })
      check.holds({ 0, 1, 2 }, target)
      check.holds({ 1, 2 }, to:buffer("i32", source))
    end)

    it("assigns one variable to another", function()
      local source, target = from:variable("f64", 2.5), to:variable "f64"
      target:assign(source)
      local copy = to:variable("f64", source)
      source:set(0)
      assert.same({ 2.5, 2.5 }, { target.value, copy.value })
    end)

    it("orders by after", function()
      local first = kernels.slow_copy(1, 1, from:buffer("i32", 1), from:buffer("i32", 1))
      to:buffer("i32", 1):fill(1, { after = first }):await()
      assert.is_true(first:ready())
    end)

    it("carries a failure along with the data", function()
      local source, target = from:buffer("i32", 2), to:buffer("i32", 3)
      check.fails(source:fill(1, { after = check.rejected "no luck" }))
      local arrival = source:send(target)
      check.fails(arrival, "no luck")
      check.fails(arrival.source_read, "no luck")
      check.raises(function() return target[2] end, "no luck")
      assert.equal(0, target[3])
    end)

    it("finishes although both ends are closed at once", function()
      local source, middle, target =
        from:buffer("i32", { 1, 2 }), to:buffer("i32", 2), from:buffer("i32", 2)
      source:send(middle, { after = hpxcl.timer(0.005) })
      middle:send(target)
      source:close()
      middle:close()
      check.holds({ 1, 2 }, target)
    end)
  end)
end)
