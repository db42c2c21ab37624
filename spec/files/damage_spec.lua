-- hpxcl.load on damaged files.
local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local mutation = require "spec.files.mutation"
local process = require "spec.support.process"

describe("hpxcl.load", function()
  local path = process.temp_dir() .. "/data.npy"
  local sample = process.read_file "spec/files/matrix.npy"

  local function load_bytes(bytes)
    os.remove(path) -- overwriting it would wait for the disk
    return hpxcl.load(process.write_file(path, bytes))
  end
  local function with_header(text, data)
    return "\x93NUMPY\2\0" .. string.pack("<s4", text) .. (data or "")
  end
  local function with_shape(shape)
    return with_header(("{'descr': '<f8', 'fortran_order': True, 'shape': %s}"):format(shape))
  end

  local function assert_refused(code, reason, bytes)
    check.mentions(check.code(code, function() load_bytes(bytes) end).message, reason, path)
  end

  it("reports a file cut off at any byte", function()
    assert_refused("io", "empty", "")
    for size = 1, #sample - 1 do
      assert_refused("io", "truncated", sample:sub(1, size))
    end
  end)

  it("reports a missing file, a folder and another format", function()
    for _, name in ipairs { path .. ".missing", process.temp_dir() } do
      check.mentions(check.code("io", function() hpxcl.load(name) end).message, name)
    end
    assert_refused("io", "not a .npy file", "1,2,3\n4,5,6\n")
    assert_refused("unsupported", "version 4.0", "\x93NUMPY\4\0" .. sample:sub(9))
  end)

  it("reads the headers of other writers", function()
    local header = '\t{"shape":(2L,1L),\r\n"fortran_order":False,"descr":"u1"}'
    local array, shape = load_bytes(with_header(header, "\5\6 and more"))
    assert.same({ { 5, 6 }, { 2, 1 } }, { array:totable(), shape })
  end)

  it("checks declared sizes before it allocates", function()
    assert_refused("io", "holds 0 of 1000000000000000 elements", with_shape "(1000000000000000,)")
    assert_refused("io", "damaged", with_shape "(4294967296, 4294967296)")
    assert_refused("io", "damaged", with_shape "(18446744073709551616,)")
    assert_refused("io", "damaged", with_shape "(-1,)")
    assert_refused("limit", "64 axes", with_shape("(" .. ("1,"):rep(65) .. ")"))
    assert_refused("limit", "1 MiB", "\x93NUMPY\2\0\xff\xff\xff\xff")
  end)

  it("takes a header as data", function()
    assert_refused("io", "damaged", with_shape "(os.exit(1),)")
    assert_refused("io", "damaged", with_shape "(1 + 1,)")
    assert_refused("io", "damaged", with_shape "{'rows': 1}")
    assert_refused("io", "damaged", with_header(("["):rep(1 << 20)))
    assert_refused("io", "damaged", with_header("'" .. ("\\"):rep((1 << 20) - 1)))
  end)

  it("gives an array or an error object for any mutation of a header", function()
    local mutate = mutation.mutator(
      { "", "9223372036854775807", "True", "(1, 2)", "'>i2'", "[('a', '<f4')]" },
      "{}()[],:'\"\\ L0123-\0\xff"
    )
    local header, data = sample:match "({.*}) *\n(.*)"
    local function damaged(round)
      return round % 4 == 0 and mutate(sample) or with_header(mutate(header), data)
    end
    mutation.run(3000, damaged, function(bytes)
      if load_bytes(bytes).nbytes >= #bytes then error "an array as large as its file" end
    end)
  end)
end)
