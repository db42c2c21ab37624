local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

describe("lifetime", function()
  conformance.each_device(function(dev)
    local function ints(data) return dev:buffer("i32", data) end

    local OBJECTS = {
      buffer = { make = function() return ints(1) end, use = function(b) b:read() end },
      view = { make = function() return ints(2):sub(2) end, use = function(b) return b[1] end },
      array = {
        make = function() return conformance.array_on(dev, "i32", 1) end,
        use = function(a) ints(1):write(a) end,
      },
      variable = {
        make = function() return dev:variable "i32" end,
        use = function(v) return v.value end,
      },
      queue = {
        make = function() return dev:queue() end,
        use = function(queue) ints(1):fill(1, { queue = queue }) end,
      },
      kernel = {
        make = function() return kernels.program:kernel "add" end,
        use = function(kernel) kernel(1, 1, ints(1)) end,
      },
      recording = {
        make = function()
          local data = ints(1)
          return hpxcl.record(function() data:fill(1) end)
        end,
        use = function(replay) replay() end,
      },
    }

    for kind, object in pairs(OBJECTS) do
      it("ends for a " .. kind .. " with close, or with its scope", function()
        local closed, scoped = object.make(), object.make()
        object.use(closed)
        closed:close()
        do
          local _ <close> = scoped
          object.use(scoped)
        end
        for _, gone in ipairs { closed, scoped } do
          check.raises(function() object.use(gone) end, "closed")
          check.mentions(gone, "closed")
          gone:close()
        end
      end)
    end

    it("covers an upload whose source and future were dropped", function()
      local size = 4 << 20
      local from_string, from_array = dev:buffer("u8", size), dev:buffer("u8", size)
      from_string:write(check.noise(size, 1), { after = hpxcl.timer(0.01) })
      from_array:write(hpxcl.array("u8", check.noise(size, 2)), { after = hpxcl.timer(0.01) })
      collectgarbage()
      hpxcl.array("u8", check.noise(size, 3))
      check.holds_bytes(check.noise(size, 1), from_string)
      check.holds_bytes(check.noise(size, 2), from_array)
    end)

    it("covers everything that a launch uses, closed before it starts", function()
      local gate, open = hpxcl.promise()
      local source, target = hpxcl.array("i32", { 1, 2 }), ints(2)
      local kernel, queue = kernels.program:kernel "copy", dev:queue()
      kernel({ 2, after = gate, queue = queue }, source, target)
      local read = target:read()
      for _, object in ipairs { source, target, kernel, queue } do
        object:close()
      end
      collectgarbage()
      open()
      check.holds({ 1, 2 }, read:await())
    end)

    it("covers a kernel whose program was closed", function()
      local program = dev:program "__kernel void one(__global int *x) { x[0] = 1; }"
      local kernel, data = program:kernel(), ints(1)
      program:close()
      collectgarbage()
      check.raises(function() program:kernel() end, "closed")
      kernel(1, data)
      check.holds({ 1 }, data)
    end)

    it("keeps a freed buffer from the next allocation while another queue reads it", function()
      local values = check.sequence(1024)
      local source, target = ints(values), ints(#values)
      kernels.slow_copy({ 1, queue = dev:queue() }, #values, source, target)
      source:close()
      for _ = 1, 4 do
        dev:buffer("i32", #values, { zero = false }):fill(-1)
      end
      check.holds(values, target)
    end)

    it("lets tostring describe data that is not ready", function()
      local gate, open = hpxcl.promise()
      local objects = { ints(1), hpxcl.array("i32", 1), dev:variable "i32", hpxcl.variable "i32" }
      for _, object in ipairs(objects) do
        local launch = kernels.add({ 1, device = dev, after = gate }, 1, object)
        check.mentions(object, "i32")
        check.mentions(launch, "pending")
      end
      open()
    end)

    it(
      "collects buffers that a loop drops, before they fill the device #slow",
      function()
        check.script(
          [[
        local dev, size, peak = hpxcl.device(), 256 << 20, 0
        for _ = 1, 1000 do
          dev:buffer("u8", size, { zero = false })[size] = 1
          peak = math.max(peak, dev:memory().used)
        end
        assert(peak <= 16 * size, peak)]],
          { device = dev }
        )
      end
    )

    it("ends cleanly with the script, whatever is still alive", function()
      local script = [[
        local dev = hpxcl.device()
        local add = hpxcl.program { file = "spec/support/kernels/basic.cl" }:kernel "add"
        dev:buffer("u8", 1 << 20):close()
        X, ARRAY, QUEUE = dev:buffer("i32", 1 << 16), hpxcl.array("i32", 1 << 16), dev:queue()
        for _ = 1, 50 do
          add({ #X, queue = QUEUE }, 1, X)
          add(#ARRAY, 1, ARRAY)
        end
        READ, NEVER, OPEN = X:read(), hpxcl.promise()
        X:fill(0, { after = NEVER })
      ]]
      for _, ending in ipairs { "", "os.exit(0, true)", "os.exit(0)" } do
        check.script(script .. ending, { device = dev })
      end
    end)
  end)
end)
