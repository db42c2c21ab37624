local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

describe("files", function()
  local folder = process.temp_dir()
  local path = folder .. "/data.npy"
  local bytes = check.noise(3 << 20)

  for _, name in ipairs { "read", "load" } do
    it(name .. " lets other tasks run", function()
      hpxcl.save(path, hpxcl.array("u8", 32 << 20))
      local order = {}
      local reading = hpxcl.async(function()
        hpxcl[name](path)
        table.insert(order, name)
      end)
      hpxcl.async(table.insert, order, "other")
      reading:await()
      assert.same({ "other", name }, order)
    end)
  end

  it("are loaded inside a recording, where read and save refuse to wait", function()
    local array = hpxcl.array("u8", bytes)
    hpxcl.save(path, array)
    hpxcl.record(function()
      check.raises(function() hpxcl.read(path) end, "cannot wait inside hpxcl.record")
      check.raises(function() hpxcl.save(path, array) end, "cannot wait inside hpxcl.record")
      array = hpxcl.load(path)
    end)
    check.holds_bytes(bytes, array)
  end)

  it("are loaded inside a recording where a group is the default device", function()
    hpxcl.save(path, hpxcl.array("u8", bytes))
    local source = "hpxcl.record(function() x = hpxcl.load(arg[1]) end) print(x[#x])"
    local result = check.script(source, { env = { HPXCL_DEVICE = "all" }, args = { path } })
    assert.equal(bytes:byte(-1) .. "\n", result.stdout)
  end)

  it("may be left half read or half saved when the script ends", function()
    hpxcl.save(path, hpxcl.array("u8", bytes))
    local copy = folder .. "/copy.npy"
    -- Each task runs until it waits for a worker, and nothing then gives it another turn.
    local result = check.script(([[
      hpxcl.async(hpxcl.save, %q, hpxcl.read(%q))
      hpxcl.async(hpxcl.read, %q)]]):format(copy, path, path))
    assert.matches("^[^\n]*abandoned 2 unfinished tasks[^\n]*\n$", result.stderr)
    check.holds_bytes(bytes, hpxcl.read(copy))
  end)

  it("are found in the home folder by ~", function()
    local source =
      [[hpxcl.save("~/one.npy", hpxcl.array("u8", { 7 })) print(hpxcl.read("~/one.npy")[1])]]
    assert.equal("7\n", check.script(source, { env = { HOME = folder } }).stdout)
    check.holds({ 7 }, hpxcl.read(folder .. "/one.npy"))
  end)

  it("are read as raw bytes, whatever they hold", function()
    process.write_file(path, "\x93NUMPY!" .. string.pack("i2i2i2i2i2i2", 1, 2, 3, 4, 5, -6))
    local function raw(options) return hpxcl.read(path, options) end
    check.holds({ 1, 2, 3, 4, 5, -6 }, raw { type = "int16", offset = 7 })
    check.holds({ { 2, 3 }, { 4, 5 } }, raw { type = "i16", offset = 9, shape = { 2, 2 } })
    check.holds({ 0x93 }, raw { type = "u8", shape = 1 })
    check.holds({}, raw { type = "f64", offset = 19 })
    local pair = hpxcl.struct { { "a", "i16" }, { "b", "i16" } }
    assert.same({ a = 5, b = -6 }, raw({ type = pair, offset = 7 })[3])
    for reason, options in pairs {
      ["no whole number of 2-byte"] = { type = "i16" },
      ["holds 9 of 1099511627776"] = { type = "i16", shape = 1 << 40 },
      ["the offset is 20"] = { type = "u8", offset = 20 },
    } do
      check.mentions(check.code("io", function() raw(options) end), reason)
    end
    check.raises(function() raw { shape = 3 } end, "#2 to 'read'", "'type'")
    check.raises(function() raw { type = "f33" } end, "#2 to 'read'", "unknown element type")
  end)

  it("are not saved under names or of types that the format cannot hold", function()
    local one = hpxcl.array("u8", 1)
    for _, case in ipairs {
      { "a.npz", { one }, "need names" },
      { "a.npz", { ["a\0b"] = one }, "without zeros" },
      { "a.safetensors", { ["\xff"] = one }, "UTF-8" },
      { "a.npz", { a = 1 }, "'a': buffer or array expected" },
      { "a.npy", { a = one }, "ends in .npz or .safetensors" },
      { "a.npz", one, "{ name = data }" },
      { "a.npz", { a = hpxcl.array("bf16", 1) }, "NumPy has no bf16" },
      { "a.safetensors", { a = hpxcl.array("complex128", 1) }, "no complex128" },
      { "a.safetensors", { __metadata__ = one }, "reserves" },
    } do
      check.raises(function() hpxcl.save(folder .. "/" .. case[1], case[2]) end, case[3])
      assert.is_nil(process.read_file(folder .. "/" .. case[1]))
    end
  end)

  it("stay as they were when an archive or a picture cannot be written to its end", function()
    local empty = process.temp_dir()
    local source = [[
      local hpxcl = require "hpxcl"
      local noise = hpxcl.array("u8", io.read "a"):reshape { 256, -1 }
      for name, data in pairs { ["a.npz"] = { a = noise }, ["a.png"] = noise } do
        io.open(name, "w"):write("old"):close()
        local _, failure = pcall(hpxcl.save, name, data)
        print(failure.message:match "File too large", io.lines(name)())
      end]]
    local command = "trap '' XFSZ; ulimit -f 8; %s -e %s; ls -A"
    local options = { cwd = empty, stdin = bytes:sub(1, 16384) }
    local result = process.run(command:format(process.lua, process.quote(source)), options)
    assert.equal(("File too large\told\n"):rep(2) .. "a.npz\na.png\n", result.stdout, result.stderr)
  end)

  it("are not made when the last of their arrays has failed", function()
    local empty, good, bad = process.temp_dir(), hpxcl.array("u8", bytes), hpxcl.array("u8", 1)
    bad:fill(1, { after = check.rejected "no data" })
    for _, name in ipairs { "/a.npz", "/a.safetensors" } do
      check.raises(function() hpxcl.save(empty .. name, { a = good, z = bad }) end, "no data")
    end
    assert.equal("", process.run({ "ls", "-A", empty }).stdout)
  end)

  devices.each(function(dev)
    it("hold buffers as they were at the call, though those go in pieces", function()
      local buffer = dev:buffer("u16", bytes):reshape { 2, 3, -1 }
      local gate, open = hpxcl.promise()
      buffer:write(bytes, { after = gate })
      local saved = hpxcl.async(hpxcl.save, folder .. "/both.npz", { a = buffer, b = buffer[2] })
      hpxcl.step()
      buffer:fill(0)
      open()
      saved:await()
      local arrays = hpxcl.read(folder .. "/both.npz")
      assert.same(buffer.shape, arrays.a.shape)
      check.holds_bytes(bytes, arrays.a)
      check.holds_bytes(bytes:sub(#bytes // 2 + 1), arrays.b)
    end)

    it("hold strided views in row-major order", function()
      local counting = check.sequence(400 * 300)
      local expected = check.sequence(
        #counting,
        function(i) return (i - 1) % 400 * 300 + (i - 1) // 400 + 1 end
      )
      for _, data in ipairs { dev:buffer("i32", counting), hpxcl.array("i32", counting) } do
        hpxcl.save(path, data:reshape({ 400, 300 }):transpose())
        local array = hpxcl.read(path)
        assert.same({ 300, 400 }, array.shape)
        check.holds_bytes(hpxcl.array("i32", expected):bytes(), array)
      end
    end)
  end)
end)
