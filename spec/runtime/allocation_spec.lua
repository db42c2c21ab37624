local check = require "spec.support.check"
local devices = require "spec.support.devices"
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

  devices.each(function(dev)
    for heap, name in pairs { lua = "Lua", c = "C" } do
      it("in " .. name .. " is an error, and no more, wherever it falls", function()
        local options = { device = dev, args = { starve, heap }, timeout = 300 }
        assert.equal(
          "survived\n",
          check.script("dofile 'spec/runtime/starved.lua'", options).stdout
        )
      end)
    end
  end)
end)
