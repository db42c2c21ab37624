-- Runs the same tests on every device, and checks after each one that nothing was left behind.
local assert = require "luassert"
local busted = require "busted"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local process = require "spec.support.process"

local conformance = {}

local SETTLING_SECONDS = 10

local function usage(watched)
  -- A finalizer may release the last reference to something else, hence the second pass.
  collectgarbage()
  hpxcl.step()
  collectgarbage()
  local bytes = 0
  for _, dev in ipairs(watched) do
    bytes = bytes + dev:memory().used
  end
  return { operations = hpxcl.stats().pending, bytes = bytes }
end

--- Fails a test of the enclosing block that leaves operations, or memory on these devices.
function conformance.watch_leaks(...)
  local watched, before = { ... }, nil
  busted.before_each(function() before = usage(watched) end)
  busted.after_each(function()
    local now
    local settled = process.wait_until(function()
      now = usage(watched)
      return now.operations <= before.operations and now.bytes <= before.bytes
    end, SETTLING_SECONDS)
    if not settled then assert.same(before, now, "the test leaked") end
  end)
end

--- Calls `body(dev)` in a block for each device.
function conformance.each_device(body)
  devices.each(function(dev)
    conformance.watch_leaks(dev)
    body(dev)
  end)
end

--- The first reduction on a device leaves a buffer for the later ones, which is no leak.
function conformance.expect_reductions(dev)
  busted.lazy_setup(function()
    hpxcl.reduce({ 1, device = dev }, "sum", function(i) return i end):await()
  end)
end

--- An array whose only current copy is on `dev`.
function conformance.array_on(dev, type, data)
  local array = hpxcl.array(type, data)
  kernels.touch({ 1, device = dev }, array)
  return array
end

--- Calls `body(make)` in a block for each kind of storage; `make(type, count or data)` creates it.
function conformance.each_storage(body)
  busted.describe("in an array", function()
    conformance.watch_leaks()
    body(hpxcl.array)
  end)
  conformance.each_device(function(dev)
    busted.describe("in a buffer", function()
      body(function(type, data) return dev:buffer(type, data) end)
    end)
    busted.describe("in an array", function()
      body(function(type, data) return conformance.array_on(dev, type, data) end)
    end)
  end)
end

--- Calls `body(from, to)` in a block for each ordered pair of devices, a device and itself
--- included. Pairs that are on two different nodes are among them.
function conformance.each_pair(body)
  local sources, targets = devices.targets(), devices.targets()
  local first = devices.present()[1]
  if first and devices.wants "remote" then
    local function open() return devices.remote(first, 2) end
    targets[#targets + 1] = { label = first.id .. " of a second node #remote", open = open }
  end
  for _, source in ipairs(sources) do
    for _, target in ipairs(targets) do
      busted.describe(("from %s to %s"):format(source.label, target.label), function()
        local from, to = source.open(), target.open()
        conformance.watch_leaks(from, to)
        body(from, to)
      end)
    end
  end
end

return conformance
