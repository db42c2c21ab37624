local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

describe("a failure", function()
  conformance.each_device(function(dev)
    local function ints(data) return dev:buffer("i32", data) end

    --- Makes a write to `data` fail with `message`.
    local function spoil(data, message)
      check.fails(data:fill(0, { after = check.rejected(message) }), message)
      return data
    end

    it("passes through after, as the same error", function()
      local gate, _, reject = hpxcl.promise()
      local first = ints(1):fill(1, { after = gate })
      local second = kernels.add({ 1, after = { ints(1):fill(1), first } }, 1, ints(1))
      local reason = { "any value" }
      reject(reason)
      assert.equal(reason, check.fails(second))
      assert.equal(reason, check.fails(first))
    end)

    it("passes through data that is read", function()
      local gate, _, reject = hpxcl.promise()
      local a, b, c = ints(2), ints(2), hpxcl.array("i32", 2)
      a:fill(1, { after = gate })
      local futures = { kernels.copy(2, a, b), b:send(c), c:read() }
      reject "no luck"
      for _, future in ipairs(futures) do
        check.fails(future, "no luck")
      end
    end)

    it("makes every way of reading the range raise, again and again", function()
      local data = spoil(ints(2), "no luck")
      for _ = 1, 2 do
        check.raises(function() return data[1] end, "no luck")
        check.raises(function() data:totable() end, "no luck")
        check.raises(function() data:as("u8"):bytes() end, "no luck")
        check.fails(data:read(), "no luck")
        check.fails(data:read_rect { size = { 1, 2 } }, "no luck")
        check.fails(kernels.add(2, 1, data), "no luck")
      end
    end)

    it("spoils only the range that was to be written", function()
      local data = ints { 1, 2, 3 }
      spoil(data:sub(2, 2), "no luck")
      assert.same({ 1, 3 }, { data[1], data[3] })
      check.finishes(kernels.add(1, 1, data:sub(3)))
      check.raises(function() data:totable() end, "no luck")
    end)

    it("spares what the operation only read", function()
      local source = ints { 1 }
      check.fails(kernels.copy({ 1, after = check.rejected "no luck" }, source, ints(1)))
      check.holds({ 1 }, source)
      check.finishes(source:fill(2))
    end)

    it("spoils an array wherever it is read next", function()
      local array = conformance.array_on(dev, "i32", { 1, 2 })
      check.fails(
        kernels.add({ 1, device = dev, after = check.rejected "no luck" }, 1, array:sub(2))
      )
      assert.equal(1, array[1])
      check.raises(function() return array[2] end, "no luck")
      check.fails(array:send(ints(2)), "no luck")
      array[2] = 5
      kernels.add({ 2, device = dev }, 1, array)
      check.holds({ 2, 6 }, array)
    end)

    it("keeps to its elements when an array travels behind a box", function()
      for _, outcome in ipairs { "succeeds", "fails" } do
        local array, gate, resolve, reject = hpxcl.array("i32", { 1, 2, 3 }), hpxcl.promise()
        local good, bad = array:sub(2, 2), array:sub(3)
        if outcome == "succeeds" then
          good, bad = bad, good
          spoil(array, "no luck")
        end
        array:write_rect({ 2, 2 }, { size = { 1, 2 }, dst_pitch = { 2 }, after = gate })
        local fetched = array:prefetch(dev)
        assert.is_true(outcome == "succeeds" and resolve() or reject "no luck")
        check.fails(fetched, "no luck")
        check.fails(kernels.copy(1, bad, ints(1)), "no luck")
        local copy = ints(1)
        kernels.copy(1, good, copy)
        check.holds({ 2 }, copy)
      end
    end)

    it("spoils the array that a read was to fill", function()
      local into = hpxcl.array("i32", 1)
      check.fails(spoil(ints(1), "no luck"):read { into = into })
      check.raises(function() return into[1] end, "no luck")
    end)

    it("is mended by overwriting, element by element", function()
      local data = spoil(ints(4), "no luck")
      data[1] = 1
      data:write({ 2 }, { offset = 1 })
      ints({ 3 }):send(data, { dst_offset = 2 })
      check.holds({ 1, 2, 3 }, data:sub(1, 3))
      check.raises(function() return data[4] end, "no luck")
      data:sub(4):fill(4)
      check.holds({ 1, 2, 3, 4 }, data)
    end)

    it("is mended by a write that was issued before it happened", function()
      local gate, _, reject = hpxcl.promise()
      local data = ints(2)
      local doomed = data:fill(1, { after = gate })
      local overwrite = data:write { 2, 3 }
      reject "no luck"
      check.finishes(overwrite)
      check.fails(doomed, "no luck")
      check.holds({ 2, 3 }, data)
    end)

    it("is mended by discard", function()
      local data = spoil(ints(2), "no luck")
      data:discard()
      kernels.copy(2, ints { 1, 2 }, data)
      check.holds({ 1, 2 }, data)
    end)

    it("does not let a later write overtake an earlier one", function()
      local data = ints(1)
      kernels.slow_copy({ 1, queue = dev:queue() }, 1, ints { 1 }, data)
      local doomed = data:fill(2, { after = check.rejected "no luck" })
      data:fill(3, { queue = dev:queue() })
      check.fails(doomed)
      dev:wait()
      check.holds({ 3 }, data)
    end)

    it("does not reach earlier readers", function()
      local data, copy = ints { 1 }, ints(1)
      kernels.slow_copy(1, 1, data, copy)
      spoil(data, "no luck")
      check.holds({ 1 }, copy)
    end)

    it("does not pass along a queue", function()
      local queue, data = dev:queue(), ints(1)
      local doomed = ints(1):fill(1, { queue = queue, after = check.rejected "no luck" })
      data:fill(2, { queue = queue })
      check.holds({ 2 }, data)
      check.fails(doomed, "no luck")
    end)

    it("keeps its code, and the line that issued the operation", function()
      local data, first = ints(4), ints(1)
      local line = debug.getinfo(1, "l").currentline + 1
      local launch = hpxcl.parallel_for(5, function(i) data[i] = i end)
      local dependent = data:send(first, { count = 1 })
      local err = check.fails(dependent, "failure_spec.lua:" .. line .. ":")
      assert.equal("out_of_range", err.code)
      assert.equal(tostring(err), tostring(check.fails(launch)))
    end)

    it("runs down a long chain without exhausting the stack", function()
      local gate, _, reject = hpxcl.promise()
      local data = ints(1)
      local last = data:fill(1, { after = gate })
      for _ = 1, 50000 do
        last = kernels.add(1, 1, data)
      end
      reject "no luck"
      check.fails(last, "no luck")
    end)

    it("is reported once on standard error if nobody observes it", function()
      local result = check.script(
        [[
        local gate, _, reject = hpxcl.promise()
        local data = hpxcl.device():buffer("i32", 1)
        data:fill(1, { after = gate })
        data:read()
        reject "no luck"]],
        { device = dev }
      )
      assert.equal(1, select(2, result.stderr:gsub("no luck", "")))
    end)

    it("is not reported once it has been seen through the data", function()
      local result = check.script(
        [[
        local gate, _, reject = hpxcl.promise()
        local data = hpxcl.device():buffer("i32", 1)
        data:fill(1, { after = gate })
        reject "no luck"
        assert(not pcall(data.totable, data))]],
        { device = dev }
      )
      assert.equal("", result.stderr)
    end)
  end)
end)
