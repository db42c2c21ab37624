local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"

local function side(rect, name)
  local origin, pitch = rect[name] or {}, rect[name .. "_pitch"] or {}
  local row = pitch[1] and pitch[1] > 0 and pitch[1] or rect.size[1] or 1
  local slice = pitch[2] and pitch[2] > 0 and pitch[2] or row * (rect.size[2] or 1)
  return function(x, y, z)
    return 1 + (origin[1] or 0) + x + ((origin[2] or 0) + y) * row + ((origin[3] or 0) + z) * slice
  end
end

--- What copying the box from the list `source` leaves in the list `target`.
local function copied(source, target, rect)
  local from, to, result = side(rect, "src"), side(rect, "dst"), { table.unpack(target) }
  for z = 0, (rect.size[3] or 1) - 1 do
    for y = 0, (rect.size[2] or 1) - 1 do
      for x = 0, (rect.size[1] or 1) - 1 do
        result[to(x, y, z)] = source[from(x, y, z)]
      end
    end
  end
  return result
end

local SOURCE = check.sequence(120)
local TARGET = check.sequence(120, function(i) return -i end)

local BOXES = {
  ["a run"] = { size = { 4 }, src = { 3 }, dst = { 116 } },
  ["a packed box"] = { size = { 4, 3, 2 } },
  ["a tile"] = {
    size = { 3, 2 },
    src = { 1, 2 },
    src_pitch = { 10 },
    dst = { 4, 1 },
    dst_pitch = { 8 },
  },
  ["a column"] = {
    size = { 1, 12 },
    src = { 9 },
    src_pitch = { 10 },
    dst = { 2 },
    dst_pitch = { 3 },
  },
  ["a brick"] = {
    size = { 2, 3, 2 },
    src = { 3, 1, 2 },
    src_pitch = { 6, 30 },
    dst = { 1, 0, 1 },
    dst_pitch = { 4, 20 },
  },
  ["slices that are not whole rows apart"] = {
    size = { 2, 2, 3 },
    src = { 1, 1, 1 },
    src_pitch = { 5, 23 },
    dst_pitch = { 3, 7 },
  },
  ["a box with pitches of zero"] = {
    size = { 2, 2, 2 },
    src_pitch = { 5, 0 },
    dst_pitch = { 0, 9 },
  },
  ["a box whose last row is cut short"] = {
    size = { 2, 3 },
    src_pitch = { 59 },
    dst_pitch = { 59 },
  },
  ["an empty box"] = { size = { 3, 0 } },
}

local MISFITS = {
  { size = { 121 } },
  { size = { -1 } },
  { size = { 1, 1, 1, 1 } },
  { size = { 2 }, src = { 119 } },
  { size = { 2 }, dst = { 119 } },
  { size = { 2 }, dst = { -1 } },
  { size = { 2, 3 }, src_pitch = { 60 } },
  { size = { 2, 2, 2 }, dst_pitch = { 2, 117 } },
  { size = { 4, 2 }, dst_pitch = { 3 } },
  { size = { 1 << 32, 1 << 32 } },
  { size = { 1, 5 }, src_pitch = { 1 << 62 } },
  { size = { 1, 1, 1 }, dst = { 0, 0, 1 << 62 }, dst_pitch = { 1, 4 } },
}

describe("boxes", function()
  conformance.each_storage(function(make)
    for name, rect in pairs(BOXES) do
      it("copy " .. name, function()
        local expected, source = copied(SOURCE, TARGET, rect), make("i16", SOURCE)
        for _, data in ipairs { SOURCE, source:bytes(), hpxcl.array("i16", SOURCE), source } do
          local target = make("i16", TARGET)
          target:write_rect(data, rect)
          check.holds(expected, target)
        end

        local sent = make("i16", TARGET)
        source:send_rect(sent, rect).source_read:await()
        check.holds(expected, sent)

        local options = { into = hpxcl.array("i16", TARGET) }
        for key, value in pairs(rect) do
          options[key] = value
        end
        assert.equal(options.into, source:read_rect(options):await())
        check.holds(expected, options.into)
      end)
    end

    it("are read into a new, packed array", function()
      local rect = { size = { 2, 2 }, src = { 1, 2 }, src_pitch = { 10 } }
      check.holds({ 22, 23, 32, 33 }, make("i16", SOURCE):read_rect(rect):await())
    end)

    it("count from the start of a view", function()
      local data = make("i16", 9)
      data:sub(4):write_rect({ 1, 2 }, { size = { 1, 2 }, dst = { 1 }, dst_pitch = { 3 } })
      check.holds({ 0, 0, 0, 0, 1, 0, 0, 2, 0 }, data)
    end)

    it("may overlap themselves, or interleave", function()
      for _, origin in ipairs { { 1, 1 }, { 0, 1 }, { 5, 0 } } do
        for from, to in pairs { [origin] = { 0, 0 }, [{ 0, 0 }] = origin } do
          local rect =
            { size = { 4, 6 }, src = from, dst = to, src_pitch = { 10 }, dst_pitch = { 10 } }
          local data = make("i16", SOURCE)
          data:send_rect(data, rect)
          check.holds(copied(SOURCE, SOURCE, rect), data)
        end
      end
    end)

    it("must fit on both sides", function()
      local source, target = make("i16", SOURCE), make("i16", TARGET)
      for _, rect in ipairs(MISFITS) do
        check.raises(function() source:send_rect(target, rect) end, "bad argument")
        check.raises(function() target:write_rect(SOURCE, rect) end, "bad argument")
      end
      check.holds(TARGET, target)
    end)

    it("need a pitch to place several rows away from the origin", function()
      local data = make("i16", SOURCE)
      check.raises(function() data:read_rect { size = { 2, 2 }, src = { 1 } } end, "src_pitch")
      check.raises(
        function() data:write_rect(SOURCE, { size = { 2, 2 }, dst = { 0, 1 } }) end,
        "dst_pitch"
      )
    end)

    it("do not mend a failed range between their rows", function()
      local data = make("i16", 3)
      check.fails(data:fill(1, { after = check.rejected "no luck" }))
      data:write_rect({ 4, 6 }, { size = { 1, 2 }, dst_pitch = { 2 } }):await()
      check.raises(function() return data[2] end, "no luck")
      assert.same({ 4, 6 }, { data[1], data[3] })
    end)
  end)

  conformance.each_pair(function(from, to)
    it("are sent", function()
      local source = from:buffer("i16", SOURCE)
      for _, rect in pairs(BOXES) do
        local target = to:buffer("i16", TARGET)
        source:send_rect(target, rect)
        check.holds(copied(SOURCE, TARGET, rect), target)
      end
    end)

    it("are sent when they are megabytes long", function()
      local width, rows, pitch = 3001, 1500, 3011
      local bytes, expected = check.noise(pitch * rows), {}
      for y = 0, rows - 1 do
        expected[y + 1] = "\0\0" .. bytes:sub(y * pitch + 6, y * pitch + 5 + width)
      end
      local target = to:buffer("u8", (width + 2) * rows)
      from:buffer("u8", bytes):send_rect(target, {
        size = { width, rows },
        src = { 5 },
        src_pitch = { pitch },
        dst = { 2 },
        dst_pitch = { width + 2 },
      })
      check.holds_bytes(table.concat(expected), target)
    end)
  end)
end)
