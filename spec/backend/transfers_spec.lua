-- A copy takes one of several ways to a device, by its size and by who owns the host's side.
local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

local KIB, MIB = 1 << 10, 1 << 20

describe("a transfer", function()
  conformance.each_device(function(dev)
    it("is right on both sides of each change of way", function()
      for _, edge in ipairs { 256, 16 * KIB, 64 * KIB, 256 * KIB, 4 * MIB, 6 * MIB } do
        for size = edge, edge + 1 do
          local bytes = check.noise(size, size)
          local from_string <close> = dev:buffer("u8", bytes)
          local from_array <close> = dev:buffer("u8", size + 3)
          from_array:write(hpxcl.array("u8", bytes), { offset = 3 })
          check.holds_bytes(bytes, from_string)
          check.holds_bytes("\0\0\0" .. bytes, from_array)
        end
      end
    end)

    it("keeps its place in the order when it is large", function()
      local count = 2 * MIB
      local data <close> = dev:buffer("i32", count)
      local queues, reads = { dev:queue(), dev:queue() }, {}
      for round = 1, 4 do
        data:write(string.pack("i4", 10 * round):rep(count), { queue = queues[round] })
        kernels.add(count, 1, data)
        data:write({ -round }, { offset = count - 1 })
        reads[round] = data:read()
      end
      for round, read in ipairs(reads) do
        local expected = string.pack("i4", 10 * round + 1):rep(count - 1)
        check.holds_bytes(expected .. string.pack("i4", -round), read:await())
      end
    end)

    it("is timed when it is large", function()
      local data <close> = dev:buffer("u8", 9 * MIB)
      local written = data:write(check.noise(#data), { timed = true })
      written:await()
      assert.is_true(written:duration() > 0 and written:duration() < check.PATIENCE)
    end)
  end)
end)

describe("a fill", function()
  conformance.each_device(function(dev)
    it("repeats a pattern of any length, from any element", function()
      for _, length in ipairs { 2, 3, 4, 8, 12, 32, 36, 128, 256, 1001 } do
        local type = hpxcl.struct { { "bytes", "u8", length } }
        local pattern = check.noise(length, length)
        for _, count in ipairs { 1, 3, 300 * KIB // length } do
          local data <close> = dev:buffer(type, count + 2)
          data:sub(2, -2):fill { bytes = { pattern:byte(1, -1) } }
          local margin = ("\0"):rep(length)
          check.holds_bytes(margin .. pattern:rep(count) .. margin, data)
        end
      end
    end)
  end)
end)
