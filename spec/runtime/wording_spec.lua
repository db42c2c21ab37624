local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local process = require "spec.support.process"

local dev = hpxcl.device()

describe("an error object", function()
  local err = select(2, pcall(hpxcl.device, "opencl:99"))

  it("has a code and a message", function()
    assert.equal("not_found", err.code)
    check.mentions(err.message, "opencl:99")
    check.mentions(err, err.message)
  end)

  it("concatenates on either side", function()
    local text = tostring(err)
    assert.same({ "<" .. text, text .. 1, text .. text }, { "<" .. err, err .. 1, err .. err })
  end)

  it("takes string methods", function()
    assert.equal("99", err:match "opencl:(%d+)")
    assert.equal(tostring(err):upper(), err:upper())
    assert.is_nil(err.no_such_field)
  end)

  it("names the script's line, and ends the script readably", function()
    local result =
      process.script(check.with_hpxcl "local never = hpxcl.promise()\n\nnever:await(0)")
    assert.equal(1, result.status)
    check.mentions(result.stderr, "script.lua:3:")
  end)

  it("names the line that issued the operation, not the one that waits", function()
    local result = check.script [[local data = hpxcl.device():buffer("i32", 1)
      local launch = hpxcl.parallel_for(2, function(i) data[i] = i end)
      print(select(2, pcall(launch.await, launch)))]]
    check.mentions(result.stdout, "script.lua:2:")
    assert.is_nil(result.stdout:find "script.lua:3:")
  end)
end)

describe("a caller's mistake", function()
  local buffer = dev:buffer("i32", 4)
  local add, replay = kernels.add, hpxcl.record(function() buffer:fill(1) end)
  local function store(i) buffer[i] = i end

  for expected, mistake in pairs {
    ["bad argument #1 to 'timer' (number expected, got table)"] = function() hpxcl.timer {} end,
    ["bad argument #1 to 'async' (function expected, got no value)"] = function() hpxcl.async() end,
    ["bad argument #1 to 'all' (table expected, got nil)"] = function() hpxcl.all(nil) end,
    ["bad argument #1 to 'sub' (number has no integer representation)"] = function()
      buffer:sub(1.5)
    end,
    ["bad argument #2 to 'fill' (table expected, got number)"] = function() buffer:fill(1, 2) end,
    ["bad argument #2 to 'buffer'"] = function() dev:buffer("i32", -1) end,
    ["bad argument #1 to 'read'"] = function() buffer.read() end,
    ["bad argument #1 to 'parallel_for'"] = function() hpxcl.parallel_for(true, print) end,
    ["bad argument #1 to 'kernel'"] = function() hpxcl.kernel(true) end,
    ["bad argument #1 to 'add' (value expected)"] = function() add() end,
    ["bad argument #1 to 'add' (range: negative"] = function() add(-1, 1, buffer) end,
    ["bad argument #1 to 'launch' (range: negative"] = function() add:launch(-1, 1, buffer) end,
    ["bad argument #1 to 'add' (a block of 3"] = function() add({ 4, block = 3 }, 1, buffer) end,
    ["bad argument #1 to 'replay' (table expected, got number)"] = function() replay(1) end,
    ["bad argument #1 to 'parallel_for' (a block of 3"] = function()
      hpxcl.parallel_for({ 4, block = 3 }, store)
    end,
    ["bad argument #1 to 'reduce' (after: future expected, got number)"] = function()
      hpxcl.reduce({ 4, after = 1 }, "sum", function(i) return buffer[i] end)
    end,
    ["bad argument #1 to 'reduce' (queue: queue expected, got number)"] = function()
      hpxcl.reduce({ 0, queue = 1 }, "sum", function(i) return buffer[i] end)
    end,
    ["bad argument #2 to 'source' (device: device expected, got string)"] = function()
      hpxcl.source(store, { 4, device = "cpu" })
    end,
    ["bad argument #2 to 'atomic_add' (index out of range)"] = function()
      hpxcl.atomic_add(buffer, 5, 1)
    end,
  } do
    it("is a string with the caller's line: " .. expected, function()
      local err = check.raises(mistake, expected)
      assert.is_string(err)
      assert.matches("^[^:]*wording_spec.lua:%d+: bad argument", err)
    end)
  end

  it("in what a Lua kernel captures has the caller's line", function()
    local data = dev:buffer("i32", 1)
    local function launch()
      hpxcl.parallel_for(1, function(i) data[i] = i end):await()
    end
    launch()
    data:close()
    assert.matches("^[^:]*wording_spec.lua:%d+: attempt to use a closed", check.raises(launch))
  end)

  it("says which item of a table is wrong", function()
    check.raises(function() buffer:write { 1, 2, "three" } end, "3")
  end)
end)

describe("a misspelling", function()
  local buffer = dev:buffer("i32", 4)

  for right, wrong in pairs {
    write = function() buffer:wirte { 1 } end,
    totable = function() buffer:to_table() end,
    buffer = function() dev:bufer("i32", 1) end,
    await = function() buffer:read():awiat() end,
    assign = function() dev:variable("i32"):asign() end,
    launch = function() kernels.add:lanch(1, 1, buffer) end,
    offset = function() buffer:read { ofset = 1 } end,
    src_offset = function() buffer:send(buffer, { srcoffset = 0 }) end,
    zero = function() dev:buffer("i32", 1, { zeros = false }) end,
    block = function() kernels.add({ 4, blocks = { 2 } }, 1, buffer) end,
    backend = function() hpxcl.devices { backends = "cuda" } end,
    float32 = function() hpxcl.array("flaot32", 1) end,
  } do
    it(
      "of " .. right .. " gets a suggestion",
      function() check.raises(wrong, "'" .. right .. "'") end
    )
  end

  it("that resembles nothing gets none", function()
    local err = check.raises(function() buffer:read { xylophone = 1 } end, "xylophone")
    assert.is_nil(err:find "did you mean")
  end)

  it("does not become a new field", function()
    check.raises(function() dev:variable("i32").valeu = 1 end, "valeu")
    check.raises(function() buffer.type = "f32" end, "type")
  end)
end)

describe("tostring", function()
  it("gives the kind, type, length and device of data", function()
    check.mentions(dev:buffer("f32", 1234), "buffer", "f32", "1234", dev.id)
    check.mentions(hpxcl.array("u8", 1234), "array", "u8", "1234")
    check.mentions(dev:variable "f64", "variable", "f64", dev.id)
  end)

  it("shows an array's first values when the host holds them, and stays short", function()
    local text = tostring(hpxcl.array("i32", check.sequence(1000, function(i) return 70 + i end)))
    check.mentions(text, "71", "72", "73")
    assert.is_true(#text < 200)
  end)

  it("shows no values that are out of date", function()
    local gate, open = hpxcl.promise()
    local array = hpxcl.array("i32", { 777 })
    array:fill(888, { after = gate })
    assert.is_nil(tostring(array):find "777")
    open()
    hpxcl.wait()
  end)

  it("describes devices, queues and structs", function()
    check.mentions(dev, dev.id, dev.name)
    check.mentions(dev:queue(), "queue", dev.id)
    check.mentions(kernels.Particle, "struct", "mass", "f64")
  end)

  it("gives a kernel's signature", function()
    kernels.saxpy(1, 1, dev:buffer("f32", 1), dev:buffer("f32", 1)):await()
    check.mentions(kernels.saxpy, "kernel", "saxpy", "const")
  end)

  it("gives a future's state", function()
    local future, resolve = hpxcl.promise()
    check.mentions(future, "future", "pending")
    resolve()
    assert.is_nil(tostring(future):find "pending")
    check.mentions(check.rejected "no luck", "failed")
  end)
end)
