local process = require "spec.support.process"
local support = require "spec.network.support"

-- Its clients would starve the specs beside it, some of which count on a second's timeout.
it("nodes outlast clients that cancel and get killed #slow #exclusive #nosanitize", function()
  local output = support.finish(process.start { process.lua, "spec/network/soak.lua", 6, 100 })
  assert.matches("\n[1-9]%d* clients finished, [1-9]%d* were killed\n.*nothing grew\n$", output)
end)
