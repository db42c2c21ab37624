-- PoCL can act as a device with memory of its own, which runs the code for GPUs anywhere.
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local SPECS = {
  "spec/backend/launches_spec.lua",
  "spec/backend/transfers_spec.lua",
  "spec/conformance/arrays_spec.lua",
  "spec/conformance/boxes_spec.lua",
  "spec/conformance/record_spec.lua",
  "spec/conformance/views_spec.lua",
  "spec/network/client_faults_spec.lua",
  "spec/network/node_faults_spec.lua",
  "spec/network/send_spec.lua",
}

describe("a CPU that does not share host memory #slow #nomemcheck", function()
  local cpu = hpxcl.devices({ backend = "opencl", type = "cpu" })[1]
  if not cpu then
    pending "passes the specs of views, transfers and faults: this machine has no OpenCL CPU"
    return
  end

  it("passes the specs of views, transfers and faults", function()
    local result = process.run({ process.lua, arg[0], table.unpack(SPECS) }, {
      env = { HPXCL_SHARE_HOST = "0", HPXCL_TEST_DEVICES = "local," .. cpu.id },
      cwd = process.root,
      timeout = 600,
    })
    assert(result.status == 0, result.stdout .. result.stderr)
  end)
end)
