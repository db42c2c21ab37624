local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

describe("a recording", function()
  conformance.each_device(function(dev)
    local function ints(data) return dev:buffer("i32", data) end
    conformance.expect_reductions(dev)

    it("runs nothing until it is called, and everything each time", function()
      local x, saved, blank = ints(2), ints(2), ints { 5 }
      local replay = hpxcl.record(function()
        kernels.append_digit(2, 1, x)
        x:send(saved)
        kernels.append_digit(1, 2, x:sub(2))
        blank:fill(0)
      end)
      check.holds({ 0, 0 }, x)
      check.holds({ 5 }, blank)
      replay():await()
      replay()
      check.holds({ 11, 1212 }, x)
      check.holds({ 11, 121 }, saved)
      check.holds({ 0 }, blank)
    end)

    it("fixes numbers, and follows variables", function()
      local x, digit, amount = ints(1), 1, dev:variable("i32", 2)
      local replay = hpxcl.record(function()
        kernels.append_digit(1, digit, x)
        kernels.add_first(1, amount, x)
      end)
      replay()
      digit = digit + 4
      amount:set(digit)
      replay()
      check.holds({ 36 }, x)
    end)

    it("holds Lua kernels, and reductions into variables", function()
      local x, sum = ints { 1, 2, 3 }, dev:variable "i64"
      local replay = hpxcl.record(function()
        hpxcl.reduce({ #x, into = sum }, "sum", function(i) return x[i] end)
        hpxcl.parallel_for(#x, function(i) x[i] = x[i] + sum.value end)
      end)
      replay()
      replay()
      assert.equal(24, sum.value)
      check.holds({ 31, 32, 33 }, x)
    end)

    it("fails when a Lua kernel in it fails, and works again afterwards", function()
      local x, index = ints(2), dev:variable("i64", 3)
      local replay = hpxcl.record(function()
        hpxcl.parallel_for(1, function() x[index.value] = 7 end)
      end)
      assert.equal("out_of_range", check.fails(replay()).code)
      x:fill(0)
      index:set(2)
      replay()
      check.holds({ 0, 7 }, x)
    end)

    it("holds unaligned views, boxes, overlapping sends and wide fills", function()
      local quads, grid, wide =
        dev:buffer("f32", check.sequence(5)), ints { 1, 2, 3, 4 }, dev:buffer("f64", 2)
      local replay = hpxcl.record(function()
        kernels.reverse_quads(1, quads:sub(2))
        grid:send(grid, { dst_offset = 1, count = 3 })
        grid:send_rect(grid, { size = { 1, 2 }, src = { 1 }, src_pitch = { 2 }, dst_pitch = { 2 } })
        wide:fill(0.1)
      end)
      for _ = 1, 3 do
        replay()
      end
      check.holds({ 1, 5, 4, 3, 2 }, quads)
      check.holds({ 1, 1, 3, 3 }, grid)
      check.holds({ 0.1, 0.1 }, wide)
    end)

    it("brings its arrays up to date at each replay", function()
      local amount, array = hpxcl.variable("i32", 1), hpxcl.array("i32", 2)
      local replay = hpxcl.record(
        function() kernels.add_first({ 2, device = dev }, amount, array) end
      )
      replay()
      array[2] = 50
      amount.value = 10
      replay()
      check.holds({ 11, 60 }, array)
    end)

    it("is one operation, in program order, with the usual options", function()
      local gate, open = hpxcl.promise()
      local source, x = ints { 4 }, ints(1)
      local replay = hpxcl.record(function()
        kernels.copy(1, source, x)
        kernels.append_digit(1, 5, x)
      end)
      local future = replay { after = gate, queue = dev:queue(), timed = true }
      check.holds({ 4 }, check.finishes(source:read()))
      source:fill(0)
      kernels.append_digit(1, 6, x)
      check.is_held(future)
      open()
      check.holds({ 456 }, x)
      assert.is_true(future:duration() >= 0)
      check.raises(function() replay { colour = "red" } end, "colour")
    end)

    it("fails on spoilt input, and mends what it overwrites before reading", function()
      local input, scratch = ints(1), ints(1)
      local replay = hpxcl.record(function()
        scratch:fill(1)
        kernels.add_first(1, input, scratch)
      end)
      check.fails(input:fill(0, { after = check.rejected "no luck" }))
      check.fails(replay(), "no luck")
      check.raises(function() return scratch[1] end, "no luck")
      input:fill(2)
      replay()
      check.holds({ 3 }, scratch)
    end)

    it("may be long, and replayed many times without a wait", function()
      local x = ints(1)
      local replay = hpxcl.record(function()
        for amount = 1, 200 do
          kernels.add(1, amount, x)
        end
      end)
      for _ = 1, 20 do
        replay()
      end
      check.holds({ 20 * 200 * 201 // 2 }, x)
    end)

    it("keeps what it uses alive, and may be closed while it runs", function()
      local x, amount = ints(1), ints { 3 }
      local replay = hpxcl.record(function() kernels.add_first(1, amount, x) end)
      amount:close()
      collectgarbage()
      ints({ 9 }):read():await()
      replay { after = hpxcl.timer(0.002) }
      replay:close()
      check.holds({ 3 }, x)
    end)

    it("raises once one of its buffers has been resized", function()
      local x = ints(1)
      local replay = hpxcl.record(function() x:fill(1) end)
      x:resize(2)
      check.raises(replay, "resize")
      check.holds({ 0, 0 }, x)
    end)

    it("refuses what it cannot replay, and leaves the script as it was", function()
      local x, done = ints { 1 }, hpxcl.all {}
      local function attempt(action)
        check.raises(function()
          hpxcl.record(function()
            x:fill(9)
            action()
          end)
        end)
      end
      for _, action in ipairs {
        function() return x[1] end,
        function() x:read() end,
        function() x:resize(2) end,
        function() x:fill(1):await() end,
        function() x:fill(1, { after = done }) end,
        function() hpxcl.timer(0):await() end,
        function() hpxcl.wait() end,
        function() coroutine.yield() end,
        function()
          hpxcl.record(function() end)
        end,
        function() error "changed my mind" end,
      } do
        attempt(action)
        hpxcl.async(attempt, action):await()
      end
      kernels.add(1, 1, x)
      check.holds({ 2 }, x)
    end)
  end)

  it("may be empty", function()
    assert.same({}, { hpxcl.record(function() end)():await() })
  end)

  conformance.each_pair(function(one, other)
    if one == other then return end

    it("stays on one device", function()
      local here, there = one:buffer("i32", 1), other:buffer("i32", 1)
      check.raises(function()
        hpxcl.record(function() here:send(there) end)
      end, "device")
      check.raises(function()
        hpxcl.record(function()
          here:fill(1)
          there:fill(1)
        end)
      end, "device")
    end)
  end)
end)
