-- From a new process to a first number computed on the device, with hpxcl.

local hpxcl = require "hpxcl"

local x = hpxcl.device():buffer("f32", 256)
x:fill(1)
print("= " .. hpxcl.reduce(#x, "sum", function(i) return x[i] end):await())
io.stdout:flush()
