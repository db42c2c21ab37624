-- hpxcl.load, and hpxcl.save with the option `shape`, beside NumPy.
local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local python = require "spec.files.python" "import numpy as np"
if not python then return pending "NumPy's files: install python3-numpy" end

local TYPES = { "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64" }
local SHAPES = { {}, { 0 }, { 7 }, { 3, 0, 2 }, { 1, 5 }, { 37, 70 }, { 33, 2, 1, 3, 35 } }

local function values(element, shape)
  local count, list = 1, {}
  for _, length in ipairs(shape) do
    count = count * length
  end
  for i = 1, count do
    list[i] = (i * 7) % 101 - (element:find "^u" and 0 or 50)
  end
  return list
end

local DEFINITIONS = [[
  types = {k + str(8 * n): k + str(n) for k in "iuf" for n in (1, 2, 4, 8) if k != "f" or n > 2}
  shapes = [(), (0,), (7,), (3, 0, 2), (1, 5), (37, 70), (33, 2, 1, 3, 35)]
  def values(name, shape):
    flat = np.arange(1, int(np.prod(shape)) + 1) * 7 % 101 - (0 if name[0] == "u" else 50)
    return flat.astype(types[name]).reshape(shape)
]]

describe("with NumPy", function()
  local folder

  lazy_setup(function()
    folder = process.temp_dir()
    python(folder, DEFINITIONS .. [[
  for name in types:
    for number, shape in enumerate(shapes, 1):
      for ending, order in ("little", "<"), ("big", ">"):
        for axes in "CF":
          array = np.array(values(name, shape), dtype=order + types[name], order=axes)
          np.save(f"{name}-{number}-{ending}-{axes}.npy", array)
  for version in 1, 2, 3:
    with open(f"version{version}.npy", "wb") as file:
      np.lib.format.write_array(file, np.array([1.5, -2.5]), (version, 0))
  np.save("bool.npy", np.array(([True, False], [False, True])))
  np.save("extremes.npy", np.array([-2**63, 2**63 - 1], ">i8"))
  np.save("special.npy", np.array([np.inf, np.nan, -0.0], ">f4"))
  for name in "float16", "complex64", "complex128", "datetime64", "object", "str", "bytes":
    np.save(name + ".npy", np.zeros(2, "M8[s]" if name == "datetime64" else name))
  np.save("structured.npy", np.zeros(2, [("it's", "f4", 3), ("é€", [("y", "u1")])]))
  np.savez("archive.npz", x=np.zeros(2))
]])
  end)

  local function load_file(name) return hpxcl.load(folder .. "/" .. name) end

  for _, element in ipairs(TYPES) do
    it(("load reads %s in every shape, byte order and axis order"):format(element), function()
      for number, shape in ipairs(SHAPES) do
        local expected = hpxcl.array(element, values(element, shape)):bytes()
        for _, variant in ipairs { "little-C", "little-F", "big-C", "big-F" } do
          local name = ("%s-%d-%s.npy"):format(element, number, variant)
          local array, found = load_file(name)
          assert.same({ element, shape }, { array.type, found }, name)
          assert.is_true(expected == array:bytes(), name)
        end
      end
    end)
  end

  it("load reads versions 1 to 3", function()
    for version = 1, 3 do
      assert.same({ 1.5, -2.5 }, load_file("version" .. version .. ".npy"):totable())
    end
  end)

  it("load reads booleans as u8", function()
    local array, shape = load_file "bool.npy"
    assert.same({ "u8", { 1, 0, 0, 1 }, { 2, 2 } }, { array.type, array:totable(), shape })
  end)

  it("load keeps extreme values", function()
    assert.same({ math.mininteger, math.maxinteger }, load_file("extremes.npy"):totable())
    local special = load_file "special.npy"
    assert.same(
      { math.huge, true, -math.huge },
      { special[1], special[2] ~= special[2], 1 / special[3] }
    )
  end)

  it("load names what it does not support", function()
    local names = "float16 complex64 complex128 datetime64 object str bytes structured"
    for name in names:gmatch "%S+" do
      local failure = check.code("unsupported", function() load_file(name .. ".npy") end)
      assert.matches("elements of.* " .. name, failure.message)
    end
    local failure = check.code("unsupported", function() load_file "archive.npz" end)
    check.mentions(failure.message, "a .npz archive")
  end)

  it("save writes every type and shape", function()
    for _, element in ipairs(TYPES) do
      for number, shape in ipairs(SHAPES) do
        local path = ("%s/saved-%s-%d.npy"):format(folder, element, number)
        hpxcl.save(path, hpxcl.array(element, values(element, shape)), { shape = shape })
      end
    end
    local equal = python(folder, DEFINITIONS .. [[
  def same(a, b): return a.dtype == b.dtype and a.shape == b.shape and (a == b).all()
  print(sum(same(np.load(f"saved-{name}-{number}.npy"), values(name, shape))
            for name in types for number, shape in enumerate(shapes, 1)))
]])
    assert.equal(#TYPES * #SHAPES, tonumber(equal))
  end)
end)
