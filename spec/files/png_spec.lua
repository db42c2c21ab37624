local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local python = require "spec.files.python" "from PIL import Image"

describe("saving a PNG", function()
  local folder = process.temp_dir()

  local function save(shape, count, element)
    hpxcl.save(folder .. "/refused.png", hpxcl.array(element or "u8", count), { shape = shape })
  end

  for _, mode in ipairs { "L", "LA", "RGB", "RGBA" } do
    local shape = { 3, 5, #mode > 1 and #mode or nil }
    it(("gives PIL the same %s pixels"):format(mode), function()
      if not python then return pending "install python3-pil" end
      local pixels = check.sequence(15 * #mode, function(i) return i * 37 % 256 end)
      hpxcl.save(("%s/%s.PNG"):format(folder, mode), hpxcl.array("u8", pixels), { shape = shape })
      local seen = python(
        folder,
        ([[
        image = Image.open("%s.PNG")
        print(image.format, image.mode, *image.size, *image.tobytes())]]):format(mode)
      )
      assert.equal(("PNG %s 5 3 %s\n"):format(mode, table.concat(pixels, " ")), seen)
    end)
  end

  it("refuses what is not a picture, and writes nothing", function()
    assert.error_matches(function() save(nil, 4) end, "a PNG needs shape")
    assert.error_matches(function() save({ 1, 1, 5 }, 5) end, "1 to 4 channels")
    assert.error_matches(function() save({ 0, 3 }, 0) end, "cannot be empty")
    assert.error_matches(function() save({ 2, 2 }, 4, "f32") end, "needs u8 data, got f32")
    assert.error_matches(function() save({ 1, 1000001 }, 1000001) end, "limited to 1,000,000")
    assert.is_nil(process.read_file(folder .. "/refused.png"))
  end)

  it("takes the widest picture that it allows", function()
    hpxcl.save(folder .. "/wide.png", hpxcl.array("u8", 1000000), { shape = { 1, 1000000 } })
    assert.equal(1000000, (string.unpack(">I4", process.read_file(folder .. "/wide.png"), 17)))
  end)
end)
