local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local subset = require "spec.programs.subset"

devices.each(function(dev)
  describe("OpenCL C", function()
    for _, sheet in ipairs(subset.sheets) do
      it("computes the sheet of " .. sheet.name .. " as Lua does #slow", function()
        -- The sheets test the translation for CUDA, and a CPU's compiler tests the sheets.
        if dev.backend == "opencl" and dev.type ~= "cpu" then pending "the driver compiles this" end
        local integers, reals = dev:buffer("i64", #sheet.cases), dev:buffer("f64", #sheet.cases)
        hpxcl.kernel(sheet:source())(1, 1, integers, reals)
        assert.same({}, sheet:mistakes(integers:totable(), reals:totable()))
      end)
    end

    local program = hpxcl.program { file = subset.groups }
    local function launch(name, ...) return program:kernel(name)(...) end

    it("gives a kernel that uses work-groups a block that divides the range", function()
      for _, count in ipairs { 1, 96, 1000, 1009, 4096 } do
        local total = dev:variable "i32"
        launch("total", count, total)
        assert.equal(count * (count + 1) // 2, total.value)
      end
    end)

    it("tells local variables from pointers to them, in a required block", function()
      local to = dev:buffer("f32", 64)
      launch("transpose", { 16, 4 }, dev:buffer("f32", check.sequence(64)), to)
      check.holds(
        check.sequence(64, function(i) return (i - 1) % 4 * 8 + (i - 1) % 32 // 4 end),
        to
      )
    end)

    it("keeps scratch arguments apart and aligned", function()
      local pairs, scratch = dev:buffer("f64", check.sequence(12)), hpxcl.scratch
      launch("reverse", { 6, block = { 3 } }, pairs, scratch(3), scratch(48), scratch(12))
      check.holds({ -2, -3, 0, -1, 2, 1, -8, -9, -6, -7, -4, -5 }, pairs)
    end)

    for name, type in pairs { int = "i32", uint = "u32", long = "i64", ulong = "u64" } do
      it("has every atomic function for " .. name, function()
        local count, unit = 101, type:find "64" and 1 << 33 or 1
        local cells = dev:buffer(type, check.sequence(13, function() return 100 end))
        launch("atomics_" .. name, count, cells)
        local sum, mixed = 0, 100
        for id = 0, count - 1 do
          sum, mixed = sum + (id - 5) * unit, mixed ~ id
        end
        local is_signed = type:find "^i"
        local expected = { 100 + sum, 100 - sum, 100 + count, 100 - count }
        expected[5] = is_signed and -5 * unit or 0
        expected[6] = is_signed and math.max(100, 95 * unit) or -unit
        table.move({ 127, mixed, 96, 3, 200 + 3 * (count - 1), 7, 101 }, 1, 7, 7, expected)
        local signed = cells:as((type:gsub("u", "i")))
        check.holds(expected, signed)
      end)
    end

    it("has atomics in local memory", function()
      local values, counts = check.sequence(256, function(i) return i % 3 end), dev:buffer("u32", 4)
      launch("histogram", { 256, block = { 32 } }, dev:buffer("u8", values), counts)
      check.holds({ 85, 86, 85, 0 }, counts)
    end)

    it("runs each work-item once, as helper functions see them", function()
      local ranges = {
        { 1 },
        { 257, offset = { 1 << 20 } },
        { 33, 9 },
        { 1, 300, offset = { 0, 7 } },
        { 5, 7, 67, offset = { 1, 2, 3 } },
        { 1, 70001, block = { 1, 1 } },
        { 2, 1, 65537, block = { 2, 1, 1 } },
      }
      for _, range in ipairs(ranges) do
        local count = range[1] * (range[2] or 1) * (range[3] or 1)
        local places = dev:buffer("i32", count + 1)
        launch("number", range, places)
        check.holds(check.sequence(count + 1, function(i) return i % (count + 1) end), places)
      end
    end)

    it("numbers more work-groups than one CUDA grid has", function()
      local places = dev:buffer("i32", 70000)
      launch("number_groups", { 1, #places, block = { 1, 1 } }, places)
      check.holds(check.sequence(#places, function(i) return i - 1 + #places end), places)
    end)

    if dev.backend == "cuda" then
      it("runs more than 2^32 work-items, and 2^31 work-groups #slow", function()
        local ids, count = dev:buffer("u64", 2), (1 << 32) + 3
        launch("last_ids", { count, offset = { 10 } }, ids)
        check.holds({ count + 9, count + 8 }, ids)
        count = (1 << 31) + 3
        launch("last_ids", { count, block = { 1 } }, ids)
        check.holds({ count - 1, count - 2 }, ids)
      end)
    end

    it("lets a kernel call another", function()
      local places = dev:buffer("i32", 3)
      launch("number_twice", 3, places)
      check.holds({ 2, 4, 6 }, places)
    end)

    it("rounds a product before a sum under FP_CONTRACT OFF", function()
      local result = dev:variable("f32", 1)
      launch("unfused", 1, 1 + 2 ^ -13, 1 - 2 ^ -13, -1, result)
      assert.equal(0, result.value)
    end)
  end)
end)
