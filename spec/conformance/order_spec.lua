local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local process = require "spec.support.process"

describe("program order", function()
  conformance.each_device(function(dev)
    local function ints(data) return dev:buffer("i32", data) end

    it("holds along a chain of launches", function()
      local x = ints(3)
      for digit = 1, 9 do
        kernels.append_digit(3, digit, x)
      end
      check.holds({ 123456789, 123456789, 123456789 }, x)
    end)

    it("holds across queues", function()
      local x, queues = ints(1), { dev:queue(), dev:queue(), dev:queue() }
      kernels.slow_copy({ 1, queue = queues[3] }, 1, ints { 1 }, x)
      for digit = 2, 9 do
        kernels.append_digit({ 1, queue = queues[digit % 4] }, digit, x)
      end
      check.holds({ 123456789 }, x)
    end)

    it("makes a write wait for every earlier read", function()
      local x, copies = ints { 1, 2 }, { ints(2), ints(2) }
      kernels.slow_copy({ 1, queue = dev:queue() }, 2, x, copies[1])
      kernels.slow_copy(1, 2, x, copies[2])
      x:write({ 8, 9 }, { queue = dev:queue() })
      check.holds({ 8, 9 }, x)
      check.holds({ 1, 2 }, copies[1])
      check.holds({ 1, 2 }, copies[2])
    end)

    it("makes a write wait for an earlier write", function()
      local x = ints(2)
      kernels.slow_copy({ 1, queue = dev:queue() }, 2, ints { 1, 2 }, x)
      x:sub(2):fill(9, { queue = dev:queue() })
      check.holds({ 1, 9 }, x)
    end)

    it("holds when the held operations are released in reverse", function()
      local x, releases = ints(1), {}
      for digit = 1, 5 do
        local gate, open = hpxcl.promise()
        releases[digit] = open
        kernels.append_digit({ 1, after = gate }, digit, x)
      end
      for digit = 5, 1, -1 do
        releases[digit]()
        hpxcl.step(0.001)
      end
      check.holds({ 12345 }, x)
    end)

    it("holds between views that share a single byte", function()
      local gate, open = hpxcl.promise()
      local x = ints(2)
      x:sub(1, 1):fill(-1, { after = gate })
      local later = x:as("u8"):sub(4, 5):fill(0)
      check.is_held(later)
      open()
      check.holds({ 0x00ffffff, 0 }, x)
    end)

    it("holds between tasks", function()
      local x = ints(1)
      local function take_turns(digit)
        for _ = 1, 3 do
          kernels.append_digit(1, digit, x)
          coroutine.yield()
        end
      end
      hpxcl.all({ hpxcl.async(take_turns, 1), hpxcl.async(take_turns, 2) }):await()
      check.holds({ 121212 }, x)
    end)

    it("holds over thousands of operations in flight", function()
      local x, expected = dev:buffer("u32", 4), 0
      for salt = 1, 5000 do
        kernels.stir(4, salt, x)
        expected = (expected * 31 + salt) & 0xffffffff
      end
      check.holds({ expected, expected, expected, expected }, x)
    end)

    describe("around an operation that is held back", function()
      local gate, open
      before_each(function()
        gate, open = hpxcl.promise()
      end)
      after_each(function()
        open()
        dev:wait()
      end)

      it("lets other buffers go on", function()
        local held = kernels.add({ 1, after = gate }, 1, ints(1))
        local other = ints { 1 }
        kernels.add(1, 1, other)
        check.holds({ 2 }, check.finishes(other:read()))
        assert.is_false(held:ready())
      end)

      it("lets disjoint views go on", function()
        local x = ints { 1, 2, 3, 4, 5 }
        kernels.add({ 1, after = gate }, 1, x:sub(3, 3))
        check.finishes(kernels.add(2, 10, x:sub(1, 2)))
        check.finishes(x:write({ 7, 8 }, { offset = 3 }))
        check.holds({ 11, 12 }, check.finishes(x:read { count = 2 }))
        check.is_held(x:read())
      end)

      it("lets other readers of a const argument go on", function()
        local x = ints { 1 }
        kernels.copy({ 1, after = gate }, x, ints(1))
        check.finishes(kernels.copy(1, x, ints(1)))
        check.holds({ 1 }, check.finishes(x:read()))
        check.is_held(x:fill(2))
      end)

      it("takes any other pointer as written", function()
        local x = ints { 1 }
        kernels.touch({ 1, after = gate }, x)
        check.is_held(x:read())
      end)

      it("holds back its own queue, and no other", function()
        local queue = dev:queue()
        ints(1):fill(1, { queue = queue, after = gate })
        local behind = ints(1):fill(2, { queue = queue })
        check.finishes(ints(1):fill(3, { queue = dev:queue() }))
        check.finishes(ints(1):fill(4))
        check.is_held(behind)
      end)

      it("counts it as pending", function()
        local x = ints(1)
        x:read():await()
        assert.equal(1, check.counted(function() x:fill(1, { after = gate }) end).pending)
      end)
    end)
  end)
end)

describe("progress", function()
  conformance.each_device(function(dev)
    it("is made by calling ready alone", function()
      local array = hpxcl.array("i32", { 1 })
      kernels.add({ 1, device = dev, after = hpxcl.timer(0.005) }, 1, array)
      local read = array:read()
      assert.is_true(process.wait_until(function() return read:ready() end))
      check.holds({ 2 }, read:await())
    end)

    it("resumes tasks only in waits and in step", function()
      local gate, open = hpxcl.promise()
      local filled, resumed = dev:buffer("i32", 1):fill(1, { after = gate }), false
      hpxcl.async(function()
        filled:await()
        resumed = true
      end)
      open()
      process.wait_until(function() return filled:ready() end)
      dev:buffer("i32", 1):fill(2)
      assert.is_false(resumed)
      hpxcl.step()
      assert.is_true(resumed)
    end)
  end)
end)

describe("options", function()
  conformance.each_device(function(dev)
    local function with(options, own)
      for key, value in pairs(options) do
        own[key] = value
      end
      return own
    end
    local function ints() return dev:buffer("i32", 4) end

    local OPERATIONS = {
      write = function(options) return ints():write({ 1 }, options) end,
      read = function(options) return ints():read(options) end,
      fill = function(options) return ints():fill(1, options) end,
      send = function(options) return ints():send(ints(), options) end,
      write_rect = function(options)
        return ints():write_rect({ 1 }, with(options, { size = { 1 } }))
      end,
      read_rect = function(options) return ints():read_rect(with(options, { size = { 2, 2 } })) end,
      send_rect = function(options)
        return ints():send_rect(ints(), with(options, { size = { 2, 2 } }))
      end,
      resize = function(options) return ints():resize(8, options) end,
      prefetch = function(options) return hpxcl.array("i32", { 1 }):prefetch(dev, options) end,
      get = function(options) return dev:variable("i32"):get(options) end,
      set = function(options) return dev:variable("i32"):set(1, options) end,
      assign = function(options) return dev:variable("i32"):assign(dev:variable "i32", options) end,
      launch = function(options) return kernels.add(with(options, { 4 }), 1, ints()) end,
    }

    for name, issue in pairs(OPERATIONS) do
      it("are taken by " .. name, function()
        local gate, open = hpxcl.promise()
        local future = issue { after = gate, queue = dev:queue(), timed = true }
        check.is_held(future)
        open()
        check.finishes(future)
        assert.is_true(future:duration() >= 0)
        check.fails(issue { after = check.rejected "no luck" }, "no luck")
        check.raises(function() issue { colour = "red" } end, "bad argument", "colour")
        check.raises(function() issue { after = 1 } end, "bad argument", "after")
        check.raises(function() issue { queue = dev } end, "bad argument", "queue")
      end)
    end

    it("take a list of futures of any origin as after", function()
      local gate, open = hpxcl.promise()
      local task = hpxcl.async(function() hpxcl.timer(0.002):await() end)
      local origins = { gate, task, hpxcl.timer(0.001), ints():fill(1), hpxcl.all { task } }
      local future = ints():fill(2, { after = origins })
      origins[1] = nil
      check.is_held(future)
      open()
      check.finishes(future)
      check.finishes(ints():fill(3, { after = {} }))
      check.raises(function() ints():fill(4, { after = { gate, "soon" } }) end, "after")
    end)

    it("give a duration only to what was timed", function()
      assert.is_true(kernels.slow_copy({ 1, timed = true }, 4, ints(), ints()):duration() > 0)
      check.raises(function() ints():fill(1):duration() end, "timed")
    end)

    it("let a queue run its operations in order, whatever their data", function()
      local queue = dev:queue()
      local first = kernels.slow_copy({ 1, queue = queue }, 4, ints(), ints())
      local second = ints():read { queue = queue }
      queue:close()
      second:await()
      assert.is_true(first:ready())
    end)
  end)
end)
