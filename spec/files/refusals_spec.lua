-- hpxcl.read on damaged files.
local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local mutation = require "spec.files.mutation"
local process = require "spec.support.process"

describe("hpxcl.read", function()
  local path = process.temp_dir() .. "/data"
  local samples = {}
  for _, name in ipairs {
    "structs.npy",
    "deflated.npz",
    "zip64.npz",
    "model.safetensors",
    "palette.png",
  } do
    samples[name] = process.read_file("spec/fuzz/seeds/files/" .. name)
  end

  local function read(bytes, options)
    os.remove(path) -- overwriting it would wait for the disk
    return hpxcl.read(process.write_file(path, bytes), options)
  end

  local function assert_refused(code, reason, bytes)
    check.mentions(check.code(code, function() read(bytes) end), reason, path)
  end

  local function patched(bytes, at, format, ...)
    local patch = string.pack(format, ...)
    return bytes:sub(1, at - 1) .. patch .. bytes:sub(at + #patch)
  end

  local function tensors(header, data) return string.pack("<s8", header) .. (data or "") end

  local function tensor(name, code, shape, first, last)
    local text = '"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%d,%d]}'
    return text:format(name, code, shape, first, last)
  end

  it("reports a file of any format that is cut off at any byte", function()
    for _, sample in pairs(samples) do
      assert.truthy(read(sample))
      for size = 1, #sample - 1 do
        assert_refused("io", "truncated", sample:sub(1, size))
      end
    end
  end)

  it("says what else a file is", function()
    assert_refused("io", "empty", "")
    assert_refused("io", "for raw bytes give a 'type'", "1,2,3\n4,5,6\n")
    assert_refused("unsupported", "JPEG", "\xff\xd8\xff\xe0")
    assert_refused("unsupported", "Git LFS", "version https://git-lfs.github.com/spec/v1\n")
    assert_refused("unsupported", "without .npy", (samples["zip64.npz"]:gsub("%.npy", ".pkl")))
    process.run { "mkfifo", path .. ".pipe" }
    check.raises(function() hpxcl.read(path .. ".pipe") end, "not a regular file")
  end)

  it("checks a .safetensors header against itself and the file", function()
    local a = tensor("a", "U8", "4", 0, 4)
    for reason, members in pairs {
      ["'a' and 'b' overlap"] = a .. "," .. tensor("b", "U8", "6", 2, 8),
      ["4 of its bytes belong to no tensor"] = a,
      ["duplicate"] = a .. "," .. a,
      ["has 8 bytes, but its shape has 3 elements"] = tensor("a", "F32", "3", 0, 8),
      ["truncated"] = tensor("a", "U8", 1 << 60, 0, 1 << 60),
      ["ends past it"] = tensor("a", "U8", 0, math.maxinteger, math.maxinteger),
      ["damaged at 'a'"] = tensor("a", "U8", "4294967296,4294967296", 0, 8),
      ["damaged at 'b'"] = tensor("b", "U8", "8", 8, 0),
      ["damaged at 'c'"] = '"c":[]',
      ["depth"] = '"a":' .. ("["):rep(100000),
    } do
      assert_refused("io", reason, tensors("{" .. members .. "}", "12345678"))
    end
    assert_refused("io", "truncated", ("\xff"):rep(8) .. '{"a":1}')
    assert_refused("limit", "16 MiB", tensors("{" .. (" "):rep(16 << 20) .. "}"))
    assert_refused("limit", "2^20 values", tensors('{"a":[' .. ("{},"):rep(1 << 19) .. "{}]}"))
    assert_refused(
      "limit",
      "2^48",
      tensors("{" .. tensor("a", "U8", "0,4294967296,4294967296", 0, 0) .. "}")
    )
  end)

  it("passes over tensors that are not asked for", function()
    local header = ("{%s,%s}"):format(
      tensor("a", "F8_E4M3", "2", 0, 2),
      tensor("b", "U8", "1", 2, 3)
    )
    assert_refused("unsupported", "F8_E4M3", tensors(header, "\1\2\3"))
    check.holds({ 3 }, read(tensors(header, "\1\2\3"), { names = { "b" } }).b)
  end)

  it("checks a zip's members against what it says of them", function()
    local zip = samples["deflated.npz"]
    local entry = zip:find "PK\1\2"
    local second = zip:find("PK\1\2", entry + 1)
    local size = string.unpack("<I4", zip, entry + 24)
    local function with_size(stated)
      return patched(patched(zip, 23, "<I4", stated), entry + 24, "<I4", stated)
    end
    assert_refused("io", "inflates past its stated size", with_size(100))
    assert_refused("io", "cannot hold the 4000000000", with_size(4000000000))
    assert_refused("io", "8 bytes more than its shape", with_size(size + 8))
    assert_refused("io", "CRC", patched(patched(zip, 15, "<I4", 1), entry + 16, "<I4", 1))
    assert_refused("io", "data is damaged", patched(zip, 36 + zip:byte(29), "B", 7))
    assert_refused("io", "overlap", patched(zip, second + 20, "<I4", #zip - 1))
    assert_refused("io", "'a' twice", (zip:gsub("b%.npy", "a.npy")))
    assert_refused("unsupported", "encrypted", patched(zip, entry + 8, "<I2", 1))
  end)

  it("checks a picture's size against the file's, and its CRCs", function()
    local function crc(bytes)
      local sum = 0xffffffff
      for bit = 0, 8 * #bytes - 1 do
        sum = sum >> 1 ~ ((sum ~ bytes:byte(bit // 8 + 1) >> bit % 8) & 1) * 0xedb88320
      end
      return sum ~ 0xffffffff
    end
    local function sized(columns, rows)
      local bytes = patched(samples["palette.png"], 17, ">I4I4", columns, rows)
      return patched(bytes, 30, ">I4", crc(bytes:sub(13, 29)))
    end
    assert_refused("io", "too short for the pixels", sized(60000, 60000))
    assert_refused("limit", "1,000,000", sized(1000001, 1))
    assert_refused("limit", "4 GiB", sized(60000, 60000) .. ("\0"):rep(1 << 22))
    assert_refused("io", "damaged", sized(7, 50))
    assert_refused("io", "CRC", patched(samples["palette.png"], 45, "<I2", 0x5555))
  end)

  it("bounds a structured type", function()
    local function with_fields(fields)
      local header = "{'descr': [%s], 'fortran_order': False, 'shape': (0,)}"
      return "\x93NUMPY\2\0" .. string.pack("<s4", header:format(fields))
    end
    assert_refused("limit", "1 MiB", with_fields "('a', '<f8', (4611686018427387904,))")
    assert_refused("limit", "1 MiB", with_fields "('', '|V99999999999999999999')")
    check.raises(function() read(with_fields "('a', '<f8', (9000,))") end, "make no struct")
    check.raises(function() read(with_fields "('a', 'u1'), ('a', 'u1')") end, "make no struct")
    assert_refused("io", "damaged", with_fields "('a',)")
  end)

  it("gives arrays or an error object for any mutation", function()
    local mutate = mutation.mutator(
      { "", "9223372036854775807", "1e9", "null", "True", "[]", "{}", "()", "''", "|V0" },
      "{}()[],:'\"\\ x0123-\0\xff"
    )

    local function in_header(name, at, format)
      local header, after = string.unpack(format, samples[name], at)
      return samples[name]:sub(1, at - 1) .. format:pack(mutate(header)) .. samples[name]:sub(after)
    end

    local mutations = {
      function() return in_header("structs.npy", 9, "<s2") end,
      function() return in_header("model.safetensors", 1, "<s8") end,
      function() return mutate(samples["deflated.npz"], true) end,
      function() return mutate(samples["zip64.npz"], true) end,
    }
    mutation.run(4000, function(round) return mutations[round % #mutations + 1]() end, read)
  end)
end)
