local check = require "spec.support.check"
local devices = require "spec.support.devices"
local node = require "spec.support.node"
local traffic = require "spec.support.traffic"

local CAPPED = { HPXCL_MEMORY_LIMIT = 32 << 20 }

local PRELUDE = [[
  local dev, MiB = hpxcl.device(), 1 << 20
  local add = require("spec.support.kernels").add
  local function ints(mebibytes) return dev:buffer("i32", mebibytes * MiB // 4) end
  local function first(buffer) return buffer[1] end
]]

describe("a device whose memory is capped at 32 MiB", function()
  devices.each(function(dev)
    local server

    lazy_setup(function() server = not dev.is_local and node.start { env = CAPPED } end)
    lazy_teardown(function() return server and server:stop() end)

    local function run(source)
      local id = server and server.endpoint .. "/" .. dev.id:match "%a+:%d+$" or dev.id
      local env =
        { HPXCL_DEVICE = id, HPXCL_MEMORY_LIMIT = dev.is_local and CAPPED.HPXCL_MEMORY_LIMIT }
      assert.equal("ok\n", check.script(PRELUDE .. source .. " print 'ok'", { env = env }).stdout)
    end

    it(
      "refuses a buffer too many, and has room again once one is closed",
      function()
        run [[
        assert(dev:memory().total == 32 * MiB)
        local kept = ints(20)
        kept:fill(7)
        local _, err = pcall(function() return first(ints(20)) end)
        assert(err.code == "out_of_memory", tostring(err))
        assert(kept[#kept] == 7)
        kept:close()
        assert(first(ints(20)) == 0)]]
      end
    )

    it(
      "has its pool give way to a buffer of another size",
      function()
        run [[
        local small = {}
        for i = 1, 7 do small[i] = ints(i) end
        dev:wait()
        for _, buffer in ipairs(small) do buffer:close() end
        local large = ints(30)
        assert(first(large) == 0)
        local memory = dev:memory()
        assert(memory.used + memory.pooled <= memory.total)]]
      end
    )

    it(
      "collects dropped buffers before it gives up",
      function()
        run [[
        for _ = 1, 20 do assert(first(ints(20)) == 0) end]]
      end
    )

    it(
      "waits for a closed buffer that is still in use before it gives up",
      function()
        run [[
        for _ = 1, 10 do
          local buffer <close> = ints(20)
          add(#buffer, 1, buffer)
        end
        hpxcl.wait()
        assert(first(ints(20)) == 0)]]
      end
    )

    it(
      "has room at once for the successor of a buffer that was read and closed",
      function()
        run [[
        for round = 1, 100 do
          local buffer = ints(18)
          buffer:fill(round)
          local copy = buffer:sub(1, MiB):read():await()
          buffer:close()
          assert(copy[#copy] == round)
        end]]
      end
    )

    it(
      "takes turns with arrays that do not fit together, losing nothing",
      function()
        run [[
        local arrays = {}
        for i = 1, 5 do arrays[i] = hpxcl.array("i32", 3 * MiB) end
        for _ = 1, 3 do
          for i, array in ipairs(arrays) do add(#array, i, array) end
        end
        for i, array in ipairs(arrays) do
          assert(array:bytes() == string.pack("i4", 3 * i):rep(#array), i)
        end]]
      end
    )

    it(
      "writes back an array that it alone holds to make room for a buffer",
      function()
        run [[
        local array = hpxcl.array("i32", 5 * MiB)
        add(#array, 4, array)
        local buffer = ints(20)
        assert(first(buffer) == 0)
        assert(array:bytes() == string.pack("i4", 4):rep(#array))]]
      end
    )

    if not traffic.shares_host_memory(dev) then
      it(
        "reports an array that can never fit, and leaves it readable",
        function()
          run [[
          local array = hpxcl.array("i32", 10 * MiB)
          array:fill(3)
          local _, err = pcall(function() array:prefetch(dev):await() end)
          assert(err.code == "out_of_memory", tostring(err))
          assert(array[#array] == 3)]]
        end
      )
    end
  end)
end)
