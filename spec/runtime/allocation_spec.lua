local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

describe("a failed allocation #slow", function()
  local starve = process.temp_dir() .. "/starve.so"

  lazy_setup(function()
    local compile =
      "cc -shared -fPIC -Wl,-z,nodelete $(pkg-config --cflags lua5.4) spec/runtime/starve.c -o "
    assert.same(
      { status = 0, stdout = "", stderr = "", timed_out = false },
      process.run(compile .. process.quote(starve))
    )
  end)

  it("in compiling for CUDA is an error, and no more, wherever it falls", function()
    local core = require "hpxcl.core"
    if not pcall(core.compile_for_cuda, hpxcl.program "", 9) then pending "needs NVRTC" end
    local options = { args = { starve, "c", "nvrtc" }, timeout = 600 }
    assert.equal("survived\n", check.script("dofile 'spec/runtime/starved.lua'", options).stdout)
  end)

  devices.each(function(dev)
    local heaps = { lua = "Lua", c = "C", workers = dev.is_local and "a build's thread" or nil }
    for heap, name in pairs(heaps) do
      it("in " .. name .. " is an error, and no more, wherever it falls", function()
        local options = { device = dev, args = { starve, heap }, timeout = 600 }
        -- Without a cache, the build's thread goes through the whole of a compilation each time.
        options.env = { HPXCL_CACHE_LIMIT = heap == "workers" and 0 }
        assert.equal(
          "survived\n",
          check.script("dofile 'spec/runtime/starved.lua'", options).stdout
        )
      end)
    end
  end)
end)
