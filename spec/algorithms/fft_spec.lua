local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local numbers = require "spec.algorithms.numbers"

local function flat(data)
  local values = data:copy():flat():totable()
  for i, value in ipairs(values) do
    values[i] = type(value) == "number" and { re = value, im = 0 } or value
  end
  return values
end

-- By the definition, along one axis of flat values.
local function transform_axis(values, length, stride, is_inverse)
  local result, sign, scale = {}, is_inverse and 1 or -1, is_inverse and 1 / length or 1
  for at = 0, #values - 1 do
    local k, re, im = at // stride % length, 0, 0
    for j = 0, length - 1 do
      local z, angle = values[at + (j - k) * stride + 1], 2 * math.pi * (j * k % length) / length
      local cos, sin = math.cos(angle), sign * math.sin(angle)
      re, im = re + z.re * cos - z.im * sin, im + z.re * sin + z.im * cos
    end
    result[at + 1] = { re = re * scale, im = im * scale }
  end
  return result
end

local function transformed(data, options)
  local values, shape = flat(data), data.shape
  for _, axis in ipairs(options.axes or check.sequence(#shape)) do
    local stride = 1
    for faster = axis + 1, #shape do
      stride = stride * shape[faster]
    end
    values = transform_axis(values, shape[axis], stride, options.inverse)
  end
  return values
end

local function assert_near(expected, result)
  local largest, worst = 0, 0
  for i, z in ipairs(flat(result)) do
    local miss = math.abs(z.re - expected[i].re) + math.abs(z.im - expected[i].im)
    largest = math.max(largest, math.abs(expected[i].re), math.abs(expected[i].im))
    if miss > worst or miss ~= miss then worst = miss end
  end
  local tolerance = (result.type == "complex64" and 1e-5 or 1e-13) * largest
  assert(worst <= tolerance, ("%s is off by %g of %g"):format(result, worst, largest))
end

local function transforms(data, options)
  local expected, shape = transformed(data, options or {}), data.shape
  local result = hpxcl.fft(data, options)
  assert.same(shape, result.shape)
  assert_near(expected, result)
  return result
end

describe("hpxcl.fft", function()
  it("refuses other types, axes and results", function()
    local a = hpxcl.zeros("f32", { 2, 3 })
    local function refuses(options, ...)
      check.raises(function() hpxcl.fft(a, options) end, ...)
    end
    check.raises(function() hpxcl.fft(hpxcl.zeros("bool", 2)) end, "numbers expected, got bool")
    refuses({ axes = { 3 } }, "[2, 3]", "no axis 3")
    refuses({ axes = { 0 } }, "no axis 0")
    refuses({ axes = { 1.5 } }, "no axis 1.5")
    refuses({ axes = { 2, -1 } }, "twice")
    refuses({ into = a }, "complex64 data expected, got f32")
    refuses({ into = hpxcl.zeros("complex64", 6) }, "[2, 3]", "[6]")
  end)

  conformance.each_device(function(dev)
    if not numbers.has_library(dev, "fft") then return end
    local function complex() return { re = numbers.small(), im = numbers.small() } end
    local function data(shape, type)
      type = type or "complex64"
      return numbers.buffer(dev, type, shape, type:find "complex" and complex or nil)
    end

    for _, type in ipairs { "complex64", "complex128", "f32", "f64" } do
      it("transforms " .. type .. " forth and back", function()
        local is_double = type == "complex128" or type == "f64"
        if is_double and not dev:info().fp64 then return pending "no double precision" end
        local shapes = { { 1 }, { 2 }, { 97 }, { 64 }, { 66 }, { 5, 1, 68 }, { 3, 2, 4, 5 } }
        for _, shape in ipairs(shapes) do
          transforms(data(shape, type))
          transforms(data(shape, type), { inverse = true })
        end
      end)
    end

    it("transforms any choice of axes", function()
      for _, axes in ipairs { {}, { 1 }, { 2 }, { 3 }, { 4 }, { 2, 3 }, { 4, 1 }, { 1, 2, 3 } } do
        transforms(data { 3, 5, 4, 2 }, { axes = axes })
      end
      for _, axes in ipairs { { 3 }, { 1, 3 }, { 2, 3 }, { 1, 2 } } do
        transforms(data({ 3, 4, 64 }, "f32"), { axes = axes })
      end
      local a = data { 3, 4 }
      assert_near(transformed(a, { axes = { 2 } }), hpxcl.fft(a, { axes = -1 }))
    end)

    it("gives the precision of its input, and double for integers", function()
      if not dev:info().fp64 then return pending "no double precision" end
      for type, result in pairs { f16 = "complex64", bf16 = "complex64", i8 = "complex128" } do
        assert.equal(result, transforms(data({ 2 }, type)).type)
        assert.equal(result, transforms(data({ 64 }, type)).type)
      end
    end)

    it("takes views, and leaves its input as it was", function()
      for _, type in ipairs { "complex64", "f32" } do
        local a = data({ 66, 4 }, type)
        local before = a:totable()
        transforms(a:transpose())
        transforms(a:flat():sub(2, 65))
        transforms(numbers.misaligned(a:flat():sub(1, 64)))
        transforms(a, { into = data({ 4, 66 }):transpose() })
        check.holds(before, a)
      end
    end)

    it("works in place, and into memory that overlaps", function()
      local a = data { 66 }
      transforms(a:sub(1, 64), { into = a:sub(1, 64) })
      transforms(a:sub(2, 65), { into = a:sub(2, 65), inverse = true })
      transforms(a:sub(1, 64), { into = a:sub(3, 66) })
      transforms(a:as("f32"):sub(1, 64), { into = a:sub(1, 64) })
      local square = data { 4, 4 }
      transforms(square:transpose(), { into = square })
    end)

    it("finds a wave in a long signal", function()
      local length, cycles = 3 << 15, 12345
      local function wave(i) return math.cos(2 * math.pi * cycles * (i[1] - 1) / length) end
      local spectrum = hpxcl.fft(numbers.buffer(dev, "f32", { length }, wave))
      local function peak(k)
        return { re = (k - 1 == cycles or k - 1 == length - cycles) and length / 2 or 0, im = 0 }
      end
      assert_near(check.sequence(length, peak), spectrum)
    end)

    it("finds a wave in a large grid", function()
      local function wave(i)
        local angle = 2 * math.pi * (3 * (i[1] - 1) / 4 + 5 * (i[2] - 1) / 96 + (i[3] - 1) / 128)
        return { re = math.cos(angle), im = math.sin(angle) }
      end
      local grid = numbers.buffer(dev, "complex64", { 4, 96, 128 }, wave)
      local peak = (3 * 96 + 5) * 128 + 2
      local function expected(k) return { re = k == peak and grid.count or 0, im = 0 } end
      assert_near(check.sequence(grid.count, expected), hpxcl.fft(grid, { into = grid }))
    end)

    it("spreads a NaN along its axes only, and takes empty shapes", function()
      local rows = hpxcl.fft(dev:buffer("f32", { { 0 / 0, 1 }, { 2, 3 } }), { axes = { 2 } })
      assert.is_true(rows[1][2].re ~= rows[1][2].re)
      assert.equal(-1, rows[2][2].re)
      assert.same({ 3, 0 }, hpxcl.fft(data { 3, 0 }).shape)
    end)

    it("takes arrays and the usual options", function()
      local gate, open = hpxcl.promise()
      local options = { after = gate, queue = dev:queue(), timed = true, inverse = true }
      local result, future = hpxcl.fft(hpxcl.array("f32", { 1, 3 }), options)
      check.is_held(future)
      open()
      assert.is_true(future:duration() >= 0)
      assert.same({ 2, -1 }, { result[1].re, result[2].re, result.device })
    end)

    it("is recorded, and outlasts its plan's place in the cache", function()
      local signal, spectrum, back = data({ 3, 64 }, "f32"), nil, nil
      local there_and_back = hpxcl.record(function()
        spectrum = hpxcl.fft(signal)
        back = hpxcl.fft(spectrum, { inverse = true })
      end)
      for batch = 1, dev.type == "cpu" and not os.getenv "HPXCL_SHARE_HOST" and 70 or 1 do
        hpxcl.fft(dev:zeros("complex64", { batch, 2 }), { axes = { 2 } })
      end
      collectgarbage()
      for _ = 1, 2 do
        signal:write(data(signal.shape, "f32"))
        there_and_back()
        assert_near(transformed(signal, {}), spectrum)
        assert_near(flat(signal), back)
      end
    end)
  end)
end)
