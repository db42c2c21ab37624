local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

local function version_of(dev)
  local major, minor = dev:info().version:match "(%d+)%.(%d+)"
  return tonumber(major), tonumber(minor)
end

local function has(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then return true end
  end
  return false
end

describe("the list of devices", function()
  local all = hpxcl.devices()

  it("holds this machine's devices, with no CPU before a GPU", function()
    assert.is_true(#all > 0)
    for i, dev in ipairs(all) do
      assert.is_true(dev.is_local)
      assert.is_false(i > 1 and dev.type == "gpu" and all[i - 1].type == "cpu")
    end
  end)

  it("is the caller's own table", function()
    table.remove(hpxcl.devices())
    assert.equal(#all, #hpxcl.devices())
  end)

  for field, values in pairs { backend = { "cuda", "opencl" }, type = { "gpu", "cpu" } } do
    it("is filtered by " .. field, function()
      for _, value in ipairs(values) do
        local matching = hpxcl.devices { [field] = value }
        for _, dev in ipairs(all) do
          assert.equal(dev[field] == value, has(matching, dev))
        end
        if matching[1] then assert.equal(matching[1], hpxcl.device(value)) end
      end
    end)
  end

  it("is filtered by version, comparing the major number first", function()
    for _, dev in ipairs(all) do
      local major, minor = version_of(dev)
      local function matches(...)
        return has(hpxcl.devices { min_version = ("%d.%d"):format(...) }, dev)
      end
      assert.is_true(matches(major, minor))
      assert.is_true(matches(major - 1, minor + 6))
      assert.is_false(matches(major, minor + 1))
      assert.is_false(matches(major + 10, 0))
    end
  end)

  it("refuses a filter that it does not know", function()
    check.raises(function() hpxcl.devices { colour = "red" } end, "colour")
    check.raises(function() hpxcl.devices { min_version = "new" } end, "min_version")
  end)
end)

describe("hpxcl.device", function()
  it(
    "gives the best device by default",
    function()
      check.script(
        "assert(hpxcl.device() == hpxcl.devices()[1])",
        { env = { HPXCL_DEVICE = false } }
      )
    end
  )

  it("reports a device that is not there", function()
    local err = check.code("not_found", function() hpxcl.device "opencl:99" end)
    check.mentions(err, "another machine's is named tcp://HOST:PORT")
    check.mentions(err, "opencl:99")
    check.raises(function() hpxcl.device "abacus" end, "abacus")
  end)

  it("does not fall back when HPXCL_DEVICE names nothing", function()
    local source = "print(select(2, pcall(hpxcl.device)).code)"
    assert.equal(
      "not_found\n",
      check.script(source, { env = { HPXCL_DEVICE = "opencl:99" } }).stdout
    )
  end)
end)

describe("a device", function()
  conformance.each_device(function(dev)
    it("describes itself", function()
      assert.matches(dev.backend .. ":%d+$", dev.id)
      assert.equal(dev.is_local, not dev.id:find "^tcp://")
      assert.is_true(#dev.name > 0)
      assert.is_true(has({ "cuda", "opencl" }, dev.backend))
      assert.is_true(has({ "gpu", "cpu", "accelerator" }, dev.type))
    end)

    it("is the same device wherever it is seen from", function()
      local here = hpxcl.device(dev.id:match "%a+:%d+$")
      assert.same({ here.name, here.backend, here.type }, { dev.name, dev.backend, dev.type })
      assert.equal(here:info().version, dev:info().version)
    end)

    it(
      "is found again by its id",
      function() assert.is_true(rawequal(dev, hpxcl.device(dev.id))) end
    )

    it(
      "becomes the default through HPXCL_DEVICE",
      function()
        assert.equal(
          dev.id .. "\n",
          check.script("print(hpxcl.device().id)", { device = dev }).stdout
        )
      end
    )

    it("accounts for its memory", function()
      local before = dev:memory()
      local buffer = dev:buffer("u8", 1 << 20)
      dev:wait()
      local during = dev:memory()
      assert.is_true(during.used >= before.used + #buffer)
      assert.is_true(during.pooled >= 0)
      assert.is_true(during.total >= during.used)
      buffer:close()
      assert.equal(before.used, dev:memory().used)
    end)

    it("waits for its work, on every queue", function()
      local source = dev:buffer("i32", { 7 })
      local futures = {
        kernels.slow_copy(1, 1, source, dev:buffer("i32", 1)),
        kernels.slow_copy({ 1, queue = dev:queue() }, 1, source, dev:buffer("i32", 1)),
        source:fill(1, { after = hpxcl.timer(0.01) }),
      }
      dev:wait()
      for _, future in ipairs(futures) do
        assert.is_true(future:ready())
      end
    end)

    it("lets other tasks run while a task waits for it", function()
      local gate, open = hpxcl.promise()
      local buffer = dev:buffer("i32", 1)
      buffer:fill(4, { after = gate })
      local waiter = hpxcl.async(function() dev:wait() end)
      assert.is_false(waiter:ready())
      open()
      check.finishes(waiter)
      assert.equal(4, buffer[1])
    end)

    it("stays usable after close", function()
      dev:close()
      check.holds({ 5 }, dev:buffer("i32", { 5 }))
    end)

    it("has its launches and its traffic counted", function()
      local buffer = dev:buffer("i32", 1 << 16)
      kernels.add(1, 0, buffer):await()
      local growth = check.counted(function()
        buffer:write(check.noise(buffer.nbytes))
        kernels.add(#buffer, 1, buffer)
        kernels.add(#buffer, 1, buffer)
        buffer:read():await()
      end)
      assert.same({ 2, 0, 0 }, { growth.launches, growth.compiles, growth.pending })
      if dev.is_local then
        assert.same({ buffer.nbytes, buffer.nbytes }, { growth.uploaded, growth.downloaded })
      else
        assert.is_true(growth.sent >= buffer.nbytes and growth.received >= buffer.nbytes)
      end
    end)
  end)
end)
