-- Reading pictures, and saving those of 16 bits or with a colormap, beside Pillow.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local python = require "spec.files.python" "import numpy as np, struct, zlib; from PIL import Image"
if not python then return pending "pictures: install python3-numpy and python3-pil" end

describe("pictures", function()
  local folder = process.temp_dir()
  local path = folder .. "/saved.png"

  local function assert_read(printed)
    assert.matches("%S", printed)
    for name, rest in printed:gmatch "(%S+) ([^\n]*)" do
      local picture = hpxcl.read(("%s/%s.png"):format(folder, name))
      local shape, samples = table.concat(picture.shape, " "), picture:flat():totable()
      assert.equal(
        rest,
        ("%s %s : %s"):format(picture.type, shape, table.concat(samples, " ")),
        name
      )
    end
  end

  local REPORT = [[
  def noise(*shape, top=256): return np.random.default_rng(1).integers(0, top, shape)
  def report(name, a): print(name, f"u{8 * a.itemsize}", *a.shape, ":", *a.flat)
]]

  local function seen_by_pillow()
    return python(
      folder,
      '  image = Image.open("saved.png"); print(image.mode, *np.array(image).flat)'
    )
  end

  it(
    "are read in every mode that Pillow writes",
    function()
      assert_read(python(folder, REPORT .. [[
  colour = Image.fromarray(noise(5, 7, 4).astype("u1"))
  def case(name, image, mode, **options):
    image.save(name + ".png", **options)
    report(name, np.array(Image.open(name + ".png").convert(mode)))
  for mode in "L", "LA", "RGB", "RGBA": case(mode, colour.convert(mode), mode)
  case("bits", colour.convert("1"), "L")
  palette = colour.convert("RGB").quantize(4)
  case("palette", palette, "RGB", bits=2)
  case("clear", palette, "RGBA", transparency=1)
  case("keyed", colour.convert("RGB"), "RGBA", transparency=colour.getpixel((1, 1))[:3])
  deep = noise(5, 7, top=65536).astype("u2")
  Image.fromarray(deep).save("deep.png")
  report("deep", deep)
]]))
    end
  )

  it(
    "are read when interlaced, also with 16 bits of colour",
    function()
      assert_read(python(folder, REPORT .. [[
  def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
  passes = [tuple(map(int, digits)) for digits in "0088 0488 4084 0244 2042 0122 1021".split()]
  for size in 1, 2:
    a = noise(11, 9, 3, top=256**size).astype(f">u{size}")
    rows = b"".join(b"\0" + row.tobytes() for y, x, dy, dx in passes for row in a[y::dy, x::dx])
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 9, 11, 8 * size, 2, 0, 0, 1))
    with open(f"laced{size}.png", "wb") as file:
      file.write(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)))
      file.write(chunk(b"IEND", b""))
    assert (np.array(Image.open(f"laced{size}.png")) == a >> 8 * (size - 1)).all()
    report(f"laced{size}", a)
]]))
    end
  )

  it("are saved with 16 bits", function()
    hpxcl.save(path, hpxcl.array("u16", { { 1, 256 }, { 65535, 4660 } }))
    assert.matches("^I%S* 1 256 65535 4660\n", seen_by_pillow())
    hpxcl.save(path, hpxcl.array("u16", { { { 0x0102, 0x0304, 0x0506 } } }))
    assert.equal("RGB 1 3 5\n", seen_by_pillow())
    check.holds({ { { 0x0102, 0x0304, 0x0506 } } }, hpxcl.read(path))
  end)

  it("get viridis from the least finite number to the greatest", function()
    local numbers = hpxcl.array("f32", { { -1, 1, 3 }, { 0 / 0, math.huge, -math.huge } })
    hpxcl.save(path, numbers, { colormap = "viridis" })
    local low, middle, high = "68 1 84", "33 145 140", "253 231 37"
    assert.equal(
      ("RGB %s\n"):format(table.concat({ low, middle, high, low, high, low }, " ")),
      seen_by_pillow()
    )
  end)

  it("get grays from numbers of any type, within a range", function()
    local function grays(element, row, range)
      hpxcl.save(path, hpxcl.array(element, { row }), { colormap = "gray", range = range })
      return hpxcl.read(path)[1]:totable()
    end
    for element in ("i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16 f32 f64"):gmatch "%S+" do
      assert.same({ 0, 0, 64, 255, 255 }, grays(element, { 0, 4, 5, 8, 99 }, { 4, 8 }), element)
    end
    assert.same({ 255, 0 }, grays("bool", { true, false }))
    assert.same({ 0, 0 }, grays("f32", { 7, 7 }))
    assert.same({ 0, 0 }, grays("f32", { 0 / 0, 0 / 0 }))
    assert.same({ 0, 128, 255 }, grays("f64", { -1e308, 0, 1e308 }))
  end)

  it("are painted from a view that is not aligned", function()
    for element, size in pairs { f16 = 2, f64 = 8 } do
      local numbers = hpxcl.zeros("u8", 2 * size + 1):sub(2):as(element):reshape { 1, 2 }
      numbers:write { 3, 1 }
      hpxcl.save(path, numbers, { colormap = "gray" })
      check.holds({ { 255, 0 } }, hpxcl.read(path))
    end
  end)

  devices.each(function(dev)
    it("are painted from a buffer that comes in pieces", function()
      local ramp = check.sequence(300 * 256, function(i) return (i - 1) // 300 end)
      hpxcl.save(path, dev:buffer("f64", ramp):reshape { 256, 300 }, { colormap = "gray" })
      check.holds_bytes(hpxcl.array("u8", ramp):bytes(), hpxcl.read(path))
    end)
  end)

  it("refuse a colormap that cannot be applied", function()
    local square = hpxcl.zeros("f32", { 2, 2 })
    for reason, case in pairs {
      ["'viridis' or 'gray'"] = { square, { colormap = "jet" } },
      ["needs a 'colormap'"] = { square, { range = { 0, 1 } } },
      ["in that order"] = { square, { colormap = "gray", range = { 1, 0 } } },
      ["finite numbers"] = { square, { colormap = "gray", range = { 0, 0 / 0 } } },
      ["{ rows, columns }"] = { square:flat(), { colormap = "gray" } },
      ["real numbers"] = { hpxcl.zeros("complex64", { 2, 2 }), { colormap = "gray" } },
    } do
      check.raises(function() hpxcl.save(path, case[1], case[2]) end, reason)
    end
    check.raises(
      function() hpxcl.save(folder .. "/x.npy", square, { colormap = "gray" }) end,
      ".png"
    )
  end)
end)
