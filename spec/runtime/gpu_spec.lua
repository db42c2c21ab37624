local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local node = require "spec.support.node"

-- A fault ruins the driver for its whole process, and a full card starves its neighbours, so each
-- of these tests has a script, and a node, of its own.
local FAULT = [[
  local kernels, dev = require "spec.support.kernels", hpxcl.device()
  local bytes, other = dev:buffer("u8", 16), dev:buffer("i32", 1)
  kernels.poke(1, 0, 1, bytes):await()
  local gate, open = hpxcl.promise()
  local futures = { other:fill(1, { after = gate }), kernels.poke(1, 1 << 46, 1, bytes) }
  futures[3], futures[4] = bytes:read(), hpxcl.async(function() return bytes[1] end)
  local function code(action) return select(2, pcall(action)).code end
  for i = #futures, 1, -1 do
    print(code(function() futures[i]:await(60) end))
    if i == 2 then open() end
  end
  print(code(function() return dev:buffer("i32", 1)[1] end))
  assert(hpxcl.array("i32", { 7 })[1] == 7)]]

local FILL = [[
  local dev, hoard = hpxcl.device(), {}
  local size = dev:memory().total // 16
  local succeeded, err = pcall(function()
    for i = 1, 17 do
      hoard[i] = dev:buffer("u8", size)
      hoard[i][size] = i
    end
  end)
  print(succeeded or err.code)
  assert(hoard[1][size] == 1)
  for _, buffer in ipairs(hoard) do buffer:close() end
  local again = dev:buffer("u8", 2 * size)
  again:fill(3)
  print(again[#again])]]

describe("a GPU #gpu", function()
  devices.each(function(dev)
    if dev.type ~= "gpu" then
      pending "survives a fault, a full card and more than 2^32 elements: this is not a GPU"
      return
    end

    --- Runs a script on this device, served by a node of its own if it is remote.
    local function run(source, server)
      local id = server and server.endpoint .. "/" .. dev.id:match "%a+:%d+$" or dev.id
      return check.script(source, { env = { HPXCL_DEVICE = id } }).stdout
    end

    local function own_node()
      if dev.is_local then return nil end
      local server = node.start {}
      finally(function() server:stop() end)
      return server
    end

    it("ends every pending future with device_lost when a kernel faults #nomemcheck", function()
      local server = own_node()
      local codes = run(FAULT, server)
      if not server then
        assert.equal(("device_lost\n"):rep(5), codes)
        return
      end
      -- The node exits after telling its clients, so later calls may find it gone.
      assert.matches("^" .. ("device_lost\n"):rep(3), codes)
      assert.equal(("device_lost\n"):rep(5), (codes:gsub("disconnected", "device_lost")))
      local result = server:wait(check.PATIENCE)
      assert.is_true(result.status ~= 0 and result.status < 128)
    end)

    it(
      "reports a full card, and work goes on #slow #exclusive",
      function() assert.equal("out_of_memory\n3\n", run(FILL, own_node())) end
    )

    it("is right at both ends of more than 2^32 elements", function()
      local count = (1 << 32) + 5
      if dev:memory().total < 8 * count then pending "this GPU is too small" end
      local bytes <close> = dev:buffer("u8", count)
      bytes:sub(2, -2):fill(7)
      kernels.poke(1, count - 3, 8, bytes)
      kernels.poke(1, 0, 9, bytes:sub(-2))
      bytes:send(bytes, { src_offset = count - 3, dst_offset = 2, count = 1 })
      check.holds({ 0, 7, 8, 7, 7 }, bytes:sub(1, 5))
      check.holds({ 7, 7, 8, 9, 0 }, bytes:sub(-5))
      local other <close> = dev:buffer("u8", count, { zero = false })
      kernels.copy_chars(count, bytes, other)
      check.holds({ 0, 7, 8, 7, 7 }, other:sub(1, 5))
      check.holds({ 7, 7, 8, 9, 0 }, other:sub(-5))
      other:fill(1)
      check.holds({ 1, 1 }, other:sub(-2))
      bytes:send(other)
      assert.same({ 7, 7, 9 }, { other[1 << 31], other[(1 << 32) - 9], other[count - 1] })
      hpxcl.parallel_for(count, function(i) other[i] = i % 251 end)
      assert.same({ 1, count % 251 }, { other[1], other[count] })
    end)

    it("counts more than 2^32 work-items, and never takes a far offset for a near one", function()
      local locate = dev:kernel [[
        __kernel void locate(ulong last, __global ulong *out) {
          if (get_global_id(0) == last) out[0] = last, out[1] = get_global_size(0);
        }]]
      local out, far = dev:buffer("u64", 2), (1 << 32) + 256
      locate(far, far - 1, out)
      check.holds({ far - 1, far }, out)
      local launch = locate({ 1, offset = far }, far, out)
      local succeeded, err = pcall(launch.await, launch)
      if succeeded then check.holds({ far, 1 }, out) end
      assert.is_true(succeeded or dev.backend == "opencl" and err.code == "limit")
    end)
  end)
end)
