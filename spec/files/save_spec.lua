local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local lfs = require "lfs"
local output = require "spec.support.output"
local process = require "spec.support.process"

describe("hpxcl.save", function()
  local folder, path

  before_each(function()
    folder = process.temp_dir()
    path = folder .. "/data.npy"
  end)

  local function listing() return output(process.run { "ls", "-A", folder }) end

  it("writes the bytes that NumPy does, and load reads those", function()
    local fixture, values = "spec/files/matrix.npy", { 0.5, -1, 2, 3, 4, 1e6 }
    hpxcl.save(path, hpxcl.array("f32", values), { shape = { 2, 3.0 } })
    assert.equal(process.read_file(fixture), process.read_file(path))
    local array, shape = hpxcl.load(fixture)
    assert.same({ "f32", values, { 2, 3 } }, { array.type, array:totable(), shape })
  end)

  devices.each(function(dev)
    it("saves a view, after the operations issued before it", function()
      local buffer = dev:buffer("i16", { 1, 2, 3, 4 })
      buffer:sub(3):fill(9, { after = hpxcl.timer(0.01) })
      hpxcl.save(path, buffer:sub(2, 3))
      assert.same({ 2, 9 }, hpxcl.load(path):totable())
    end)

    it("saves an array that a kernel has written, and a variable", function()
      local array = hpxcl.array("i32", 3)
      hpxcl.parallel_for({ 3, device = dev }, function(i) array[i] = i * i end)
      hpxcl.save(path, array)
      assert.same({ 1, 4, 9 }, hpxcl.load(path):totable())
      hpxcl.save(path, dev:variable("f64", 2.5))
      local scalar, shape = hpxcl.load(path)
      assert.same({ { 2.5 }, {} }, { scalar:totable(), shape })
    end)
  end)

  it("lets other tasks run, and is not touched by their later writes", function()
    local array = hpxcl.array("u8", { 1, 2 })
    local gate, open = hpxcl.promise()
    array:sub(2):fill(3, { after = gate })
    local saved = hpxcl.async(hpxcl.save, path, array)
    array:fill(7)
    open()
    saved:await()
    assert.same({ 1, 3 }, hpxcl.load(path):totable())
  end)

  it("leaves the old file alone when the data has failed", function()
    local array = hpxcl.array("u8", 2)
    local gate, _, reject = hpxcl.promise()
    array:fill(3, { after = gate })
    reject "no data"
    process.write_file(path, "old")
    check.raises(function() hpxcl.save(path, array) end, "no data")
    assert.equal("old", process.read_file(path))
  end)

  it("leaves the old file alone when the write fails part of the way", function()
    process.write_file(path, "old")
    local source = [[
      local hpxcl = require "hpxcl"
      local _, failure = pcall(hpxcl.save, "data.npy", hpxcl.array("u8", 1 << 20))
      print(failure.code, failure.message)]]
    local command = ("trap '' XFSZ; ulimit -f 8; %s -e %s"):format(
      process.lua,
      process.quote(source)
    )
    assert.matches(
      "^io\t.*data.npy: File too large",
      output(process.run(command, { cwd = folder }))
    )
    assert.same({ "old", "data.npy\n" }, { process.read_file(path), listing() })
  end)

  it("replaces the file that a link names, keeping its permissions and its open readers", function()
    process.write_file(path, "old")
    output(process.run({ "sh", "-c", "chmod 640 data.npy; ln -s data.npy link" }, { cwd = folder }))
    local reader <close> = assert(io.open(path))
    hpxcl.save(folder .. "/link", hpxcl.array("u8", { 5 }))
    assert.same({ 5 }, hpxcl.load(path):totable())
    assert.equal("rw-r-----", lfs.attributes(path, "permissions"))
    assert.same({ "old", "data.npy\nlink\n" }, { reader:read "a", listing() })
  end)

  it("says why it cannot write", function()
    local array = hpxcl.array("u8", 1)
    output(process.run { "mkfifo", folder .. "/pipe" })
    for name, reason in pairs {
      ["missing/x.npy"] = "io.*No such file",
      ["pipe"] = "io.*not a regular file",
      ["."] = "io.*not a regular file",
      ["x.JPG"] = "unsupported.*not .jpg",
    } do
      local failure = check.raises(function() hpxcl.save(folder .. "/" .. name, array) end)
      assert.matches(reason, failure.code .. failure.message)
    end
    check.code("unsupported", function() hpxcl.save(path, hpxcl.array("bf16", 1)) end)
    assert.equal("pipe\n", listing())
  end)

  it("raises a caller's mistake at the call", function()
    local array = hpxcl.array("u8", 6)
    for _, case in ipairs {
      { "#1 to 'save' (string expected, got array)", array, path },
      { "#1 to 'save' (string contains zeros)", "a\0b", array },
      { "#2 to 'save' (buffer or array expected, got table)", path, {} },
      { "#3 to 'save' (table expected, got number)", path, array, 6 },
      { "unknown option 'shap'", path, array, { shap = { 6 } } },
      { "write { shape = { rows, columns } }", path, array, { 2, 3 } },
      { "shape {2, 2} has 4 elements, the data has 6", path, array, { shape = { 2, 2 } } },
      { "whole numbers", path, array, { shape = { -2, -3 } } },
      { "whole numbers", path, array, { shape = { 4, 1.5 } } },
      { "whole numbers", path, array, { shape = { 1 << 62, 1 << 62 } } },
    } do
      local message = check.raises(function() hpxcl.save(table.unpack(case, 2)) end, case[1])
      assert.matches("save_spec.lua:%d+: bad argument", message)
    end
    assert.equal("", listing())
  end)
end)
