local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

local function expected_ids(range)
  local ids, offset = {}, range.offset or {}
  for z = 0, (range[3] or 1) - 1 do
    for y = 0, (range[2] or 1) - 1 do
      for x = 0, range[1] - 1 do
        ids[#ids + 1] = x
          + (offset[1] or 0)
          + 100 * (y + (offset[2] or 0))
          + 10000 * (z + (offset[3] or 0))
      end
    end
  end
  return ids
end

describe("a range of OpenCL C", function()
  conformance.each_device(function(dev)
    local function items_run(range)
      local count = dev:variable "i32"
      kernels.count_items(range, count)
      return count.value
    end

    it("runs exactly that many work-items", function()
      for _, count in ipairs { 1, 33, 1000, 65537 } do
        assert.equal(count, items_run(count))
      end
      assert.equal(37 * 41 * 3, items_run { 37, 41, 3 })
      assert.equal(4, items_run(4.0))
    end)

    it("may be long in any dimension", function()
      assert.equal(70001, items_run { 1, 70001 })
      assert.equal(70001, items_run { 1, 1, 70001 })
    end)

    it("may be empty, and still keeps its place in the order", function()
      assert.equal(0, items_run(0))
      assert.equal(0, items_run { 4, 0, 4 })
      local gate, open = hpxcl.promise()
      local launch = kernels.count_items({ 0, after = gate }, dev:variable "i32")
      check.is_held(launch)
      open()
      check.finishes(launch)
    end)

    it("gives each work-item its ids, from the offset", function()
      for _, range in ipairs {
        { 7 },
        { 5, 3 },
        { 4, 6, 2, block = { 2, 3, 1 } },
        { 7, offset = { 3 } },
        { 3, 2, 2, offset = { 10, 20, 30 } },
      } do
        local ids = expected_ids(range)
        local out = dev:buffer("i32", #ids)
        kernels.global_ids(range, out)
        check.holds(ids, out)
      end
    end)

    it("is cut into the blocks asked for", function()
      local out = dev:buffer("i32", 10)
      kernels.geometry({ 12, 6, block = { 4, 3 } }, out)
      check.holds({ 12, 6, 1, 4, 3, 1, 3, 2, 1, 2 }, out)
    end)

    it("is cut into whole blocks when none is asked for", function()
      local out = dev:buffer("i32", 10)
      kernels.geometry(1001, out)
      assert.same({ 1001, 1001, 1 }, { out[1], out[4] * out[7], out[10] })
    end)

    it("is refused when its block does not divide it", function()
      check.raises(function() items_run { 10, block = { 4 } } end, "block")
      check.raises(function() items_run { 8, 3, block = { 4, 2 } } end, "block")
    end)

    it("is refused when its block is more than the device runs", function()
      check.raises(function() items_run { 1 << 20, block = { 1 << 20 } } end, "block")
    end)

    it("is refused when it is malformed", function()
      for _, range in ipairs {
        -1,
        1.5,
        0 / 0,
        true,
        {},
        { 1, 1, 1, 1 },
        { 1, -1 },
        { 4, block = { 0 } },
        { 4, block = { 2, 2 } },
        { 4, offset = { -1 } },
        { 4, shared = -1 },
        { 4, device = 1 },
        { grid = { 1 } },
      } do
        check.raises(function() items_run(range) end, "bad argument")
      end
      check.code("limit", function() items_run { 1 << 40, 1 << 40 } end)
    end)
  end)
end)

describe("CUDA C++", function()
  local cuda = kernels.cuda

  conformance.each_device(function(dev)
    if dev.backend ~= "cuda" then
      it("is unsupported", function()
        check.code("unsupported", function() cuda.count_threads(1, dev:variable "i32"):await() end)
      end)
      return
    end

    local function geometry(range)
      local out = dev:buffer("i32", 6)
      cuda.geometry(range, out)
      return out:totable()
    end

    it("runs, with checked arguments", function()
      local x, y = dev:buffer("f32", { 1, 2, 3 }), dev:buffer("f32", { 10, 20, 30 })
      cuda.saxpy(3, 3, 2, x, y)
      check.holds({ 12, 24, 36 }, y)
      check.raises(function() cuda.saxpy(3, 0.5, 2, x, y) end, "bad argument")
      check.raises(function() cuda.saxpy(3, 3, 2, dev:buffer("f64", 3), y) end, "f64")
      check.raises(function() cuda.saxpy(3, 3, 2, x) end, "saxpy")
    end)

    it("has its range rounded up to whole blocks", function()
      assert.same({ 4, 2, 1, 32, 2, 1 }, geometry { 100, 3, block = { 32, 2 } })
      local count = dev:variable "i32"
      cuda.count_threads(1001, count)
      cuda.count_threads(0, count)
      local chosen = geometry(1001)
      assert.equal(chosen[1] * chosen[4], count.value)
      assert.is_true(count.value >= 1001 and count.value < 1001 + chosen[4])
    end)

    it("takes a grid of blocks, and no offset", function()
      assert.same({ 3, 2, 1, 8, 4, 2 }, geometry { grid = { 3, 2 }, block = { 8, 4, 2 } })
      check.raises(function() geometry { 4, offset = { 1 } } end, "offset")
    end)

    it("gets dynamic shared memory, past 48 KB too", function()
      for _, count in ipairs { 100, 15000 } do
        local x = dev:buffer("i32", check.sequence(count))
        cuda.reverse({ 64, block = { 64 }, shared = 4 * count }, count, x)
        check.holds(check.sequence(count, function(i) return count + 1 - i end), x)
      end
    end)

    it("loads vectors from a view at any offset", function()
      local data = dev:buffer("f32", check.sequence(10))
      cuda.reverse_quads({ 2, block = { 2 } }, data:sub(2, 9))
      check.holds({ 1, 5, 4, 3, 2, 9, 8, 7, 6, 10 }, data)
    end)

    it("takes structs", function()
      local by = { tag = 1, mass = 0.5, pos = { 1, 2, 3 }, charge = -1 }
      local particles = dev:buffer(kernels.Particle, 2)
      cuda.drift({ 2, block = { 2 } }, kernels.Particle(by), particles)
      check.holds({ by, by }, particles)
    end)
  end)
end)
