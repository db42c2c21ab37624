local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local core = require "hpxcl.core"
local devices = require "spec.support.devices"
local endless = require "spec.support.endless"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

local is_cancelled = check.is_cancelled

devices.each(function(dev)
  conformance.watch_leaks(dev)

  it("does not cancel what has ended", function()
    local x = dev:buffer("i32", 2)
    local filled = x:fill(3)
    filled:await()
    assert.is_false(filled:cancel())
    assert.is_false(dev:cancel())
    check.holds({ 3, 3 }, x)
  end)

  it("drops work that has not started, and fails only its range", function()
    local x, gate = dev:buffer("i32", { 1, 2, 3, 4 }), hpxcl.promise()
    local filled = x:sub(1, 2):fill(9, { after = gate })
    local follower = x:sub(4, 4):fill(8, { after = filled })
    assert.is_true(filled:cancel())
    check.mentions(is_cancelled(filled), "cancel_spec.lua")
    is_cancelled(follower)
    assert.is_false(filled:cancel())
    check.code("cancelled", function() return x[1] end)
    assert.equal(3, x[3])
    x:fill(5)
    check.holds({ 5, 5, 5, 5 }, x)
  end)

  it("fails it at once behind held work, and keeps the order", function()
    local x, gate, open = dev:buffer("i32", 2), hpxcl.promise()
    local first, second = x:fill(1, { after = gate }), x:fill(2)
    second:cancel()
    is_cancelled(second)
    local third = x:sub(1, 1):fill(3)
    check.is_held(third)
    open()
    check.finishes(first)
    assert.equal(3, x[1])
    check.code("cancelled", function() return x[2] end)
  end)

  describe("a call of several steps, each held back", function()
    conformance.expect_reductions(dev)
    local unaligned = hpxcl.kernel "__kernel void clear(__global int4 *x) { *x = 0; }"

    for name, call in pairs {
      sort = function(x, options) return x:sort(options) end,
      resize = function(x, options) return x:resize(9, options) end,
      ["overlapping send"] = function(x, options) return x:sub(1, 6):send(x:sub(2, 7), options) end,
      ["strided read"] = function(x, options) return x:slice({ 1, -1, 2 }):read(options) end,
      ["strided write"] = function(x, options)
        return x:slice({ 1, -1, 2 }):write(x:slice { 2, -1, 2 }, options)
      end,
      ["unaligned launch"] = function(x, options)
        return unaligned({ 1, after = options.after }, x:sub(2, 5))
      end,
      collect = function(x, options)
        return hpxcl.collect("i32", { 8, after = options.after }, function(i) return x[i] end)
      end,
      argmax = function(x, options)
        return hpxcl.reduce({ 8, after = options.after }, "argmax", function(i) return x[i] end)
      end,
      ["sort in a join"] = function(x, options) return hpxcl.all { x:sort(options) } end,
    } do
      it("is cancelled whole: " .. name, function()
        local x = dev:buffer("i32", 8)
        local future = call(x, { after = hpxcl.promise() })
        assert.is_true(future:cancel())
        is_cancelled(future)
        check.finishes(x:fill(5))
        assert.equal(5, x[8])
      end)
    end
  end)

  if dev.backend ~= "cuda" and dev.type ~= "cpu" then return end
  if dev.name:find "^llvmpipe" then return pending "stops a kernel: here no loop is endless" end

  it("stops a kernel that polls, and works on", function()
    local x = dev:buffer("i32", 1)
    local spinning = endless.polling(x)
    check.is_held(spinning)
    local read = x:read()
    assert.is_true(spinning:cancel())
    is_cancelled(spinning)
    is_cancelled(read)
    x:fill(7)
    assert.equal(7, x[1])
  end)

  it("stops a kernel that spins on the data of a cancelled one", function()
    local x = dev:buffer("i32", 1)
    local first, second = endless.polling(x), endless.polling(x)
    first:cancel()
    is_cancelled(second)
  end)

  it("stops one replay and not the next", function()
    local x = dev:buffer("i32", 1)
    local recording = hpxcl.record(function()
      x:fill(0)
      endless.polling(x)
    end)
    local first, second = recording(), recording()
    first:cancel()
    is_cancelled(first)
    check.is_held(second)
    second:cancel()
    is_cancelled(second)
  end)

  it("cancels a large transfer that waits behind a kernel", function()
    local x = dev:buffer("i32", 1 << 20)
    local spinning, written = endless.polling(x), x:write(check.noise(4 << 20))
    written:cancel()
    spinning:cancel()
    is_cancelled(spinning)
    local succeeded, failure = pcall(check.finishes, written)
    assert.equal(succeeded, (pcall(x.bytes, x)))
    assert.is_true(succeeded or failure.code == "cancelled")
  end)

  it("keeps the order around a launch that is cancelled while it waits for a log", function()
    local x, busy = dev:buffer("i32", 1), dev:queue()
    local program = hpxcl.program [[
      __kernel void last_word(__global int *x, __global volatile uint *report) {
        while (report[0] == 0) continue;
        *x = 1;
      }
      __kernel void silent(__global int *x, __global uint *report) {}]]
    local last_word, silent = program:kernel "last_word", program:kernel "silent"
    check.finishes(silent(1, x, core.printing_report.none))
    local first = last_word({ 1, queue = busy }, x, core.polled_report.none)
    for _ = 1, 8 do -- as many as a device has logs
      silent({ 1, queue = busy }, dev:buffer("i32", 1), core.printing_report.none)
    end
    local second = silent(1, x, core.printing_report.none)
    local third = x:fill(7, { queue = dev:queue() })
    second:cancel()
    for _ = 1, 10 do -- time enough to overtake the first
      check.is_held(third)
    end
    first:cancel()
    is_cancelled(first)
    is_cancelled(second)
    assert.equal(7, x[1])
    dev:wait()
  end)

  it("reaches a kernel after the host's pool has outgrown its share", function()
    local hoard = {}
    for i = 1, 24 do
      hoard[i] = hpxcl.array("u8", 8 << 20)
      local copy <close> = dev:buffer("u8", #hoard[i])
      check.finishes(copy:send(hoard[i])) -- which pins the array on CUDA
    end
    local spinning = endless.polling(dev:buffer("i32", 1))
    check.is_held(spinning)
    for _, array in ipairs(hoard) do
      array:close()
    end
    local large <close> = hpxcl.array("u8", 200 << 20)
    large[1] = 1
    spinning:cancel()
    is_cancelled(spinning)
  end)

  it("reaches a kernel while another program is waiting to be loaded", function()
    local spinning = endless.polling(dev:buffer("i32", 1))
    check.is_held(spinning)
    local program = hpxcl.program "__kernel void new_one(__global int *y) { *y = 77; }"
    local built = program:build(dev)
    for _ = 1, 20 do -- for longer than it takes to compile
      check.is_held(spinning)
    end
    local later = endless.polling(dev:buffer("i32", 1))
    spinning:cancel()
    is_cancelled(spinning)
    check.is_held(later)
    later:cancel()
    is_cancelled(later)
    check.finishes(built)
    local y = dev:buffer("i32", 1)
    program:kernel()(1, y)
    assert.equal(77, y[1])
  end)

  if dev.backend == "cuda" then
    it("reaches a kernel while a library is waiting to load its own", function()
      local a, gate, open = dev:zeros("f64", { 37, 37 }), hpxcl.promise()
      a:fill(2):await()
      local product = hpxcl.matmul(a, a, { after = gate, queue = dev:queue() })
      local spinning = endless.polling(dev:buffer("i32", 1))
      check.is_held(spinning)
      open()
      check.is_held(spinning)
      spinning:cancel()
      is_cancelled(spinning)
      assert.equal(148, product[37][37])
    end)
  end

  it("spares the zeros of a new buffer, and so the next reduction into a variable", function()
    local function sum(into)
      return hpxcl.reduce({ 100000, into = into }, "sum", function(i) return i end)
    end
    sum(dev:variable "i64"):await()
    local total, spinning = dev:variable "i64", endless.polling(dev:buffer("i32", 1))
    sum(total)
    local zeros = dev:buffer("i32", 2)
    dev:cancel()
    is_cancelled(spinning)
    check.holds({ 0, 0 }, zeros)
    sum(total)
    assert.equal(5000050000, total.value)
  end)

  it("cancels all on a device, and spares the arrays that it only reads", function()
    local source, x, futures = hpxcl.array("u32", { 4, 5 }), dev:buffer("i32", 2), {}
    local gate, open = hpxcl.promise()
    source:fill(6, { after = gate })
    futures[1] = kernels.blend({ 2, device = dev }, source, dev:buffer("u32", 2))
    for i = 2, 40 do
      futures[i] = endless.polling(i % 2 == 0 and x or dev:buffer("i32", 1))
    end
    assert.is_true(dev:cancel())
    for _, future in ipairs(futures) do
      is_cancelled(future)
    end
    open()
    dev:wait()
    local target = dev:buffer("u32", 2)
    kernels.blend({ 2, device = dev }, source, target)
    check.holds({ 6, 6 }, target)
  end)
end)
