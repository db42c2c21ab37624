-- What has been released stays. Binaries and .npy files have fixtures beside their own specs.
local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local reference = require "hpxcl.reference"

describe("a later release", function()
  it("has every function, field, option and error code of the earlier ones", function()
    for line in io.lines "spec/manual/released.txt" do
      local name, key = line:match "^(%S+) ?(.*)"
      local entry = assert(reference.named[name], line)
      assert.truthy(key == "" or entry.text:find("`" .. key .. "%??[:`]"), line)
    end
  end)

  it("reads version 1 of a key file and of a --register entry", function()
    local folder = process.temp_dir()
    local text = "hpxcl-key 1\n" .. ("0123456789abcdef"):rep(4) .. "\n"
    local key = process.write_file(process.temp_dir() .. "/key", text)
    local server <close> = hpxcl.serve { bind = "tcp://127.0.0.1:*", key = key }
    process.write_file(folder .. "/first.node", "hpxcl node 1\n" .. server.endpoint .. "\n")
    local cluster <close> = hpxcl.cluster { nodes = folder, key = key, timeout = 60 }
    assert.equal(server.endpoint, cluster[1].endpoint)
    assert.equal(text, process.read_file(key))
  end)
end)
