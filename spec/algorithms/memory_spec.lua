-- Closing data must free it, though hpxcl has made views of it. Left to the collector, large data
-- would cost a loop a full collection at each turn.
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"

local SIDE = 256
local BYTES = 4 * SIDE * SIDE

local function close(...)
  for _, data in ipairs { ... } do
    data:close()
  end
end

-- Each takes a square of floats, and two lists of as many.
local USES = {
  sort = function(_, list) list:sort() end,
  argsort = function(_, list) close((list:argsort())) end,
  ["sort with values"] = function(_, list, other) list:sort { values = other } end,
  ["sort with rows"] = function(square, list)
    local keys <close> = list:sub(1, SIDE)
    keys:sort { values = square }
  end,
  ["sort of a column"] = function(square)
    local column <close> = square:slice({}, 1)
    column:sort()
  end,
  sum = function(square) square:sum() end,
  ["sum with options"] = function(square) square:sum {} end,
  ["sum along an axis"] = function(square) close((square:sum(1))) end,
  argmax = function(square) square:argmax() end,
  scan = function(_, list, other)
    hpxcl.scan(other, "sum", function(i) return list[i] end):await()
  end,
  collect = function(_, list)
    close(hpxcl.collect("f32", #list, function(i) return list[i] end):await())
  end,
  copy = function(square) close(square:copy "i32") end,
}

devices.each(function(dev)
  local function used()
    hpxcl.wait()
    return dev:memory().used
  end

  describe("no view outlives", function()
    after_each(function() collectgarbage "restart" end)

    for name, use in pairs(USES) do
      it(name, function()
        local function once()
          local square <close> = dev:zeros("f32", { SIDE, SIDE })
          local list <close> = dev:zeros("f32", SIDE * SIDE)
          local other <close> = dev:zeros("f32", SIDE * SIDE)
          use(square, list, other)
        end
        once() -- compiling makes views of its own
        collectgarbage()
        collectgarbage "stop"
        local before = used()
        once()
        local kept = used() - before
        assert.is_true(kept < BYTES, kept .. " bytes were kept")
      end)
    end
  end)
end)
