-- `math.random`. Each index has a stream of its own, as parallel/random.lua defines them. The stack
-- holds how far along it the index is.

local Machine = require "hpxcl.compiler.front.machine"
local calls = require "hpxcl.compiler.front.calls"
local constant = require("hpxcl.compiler.ir.node").constant
local random = require "hpxcl.parallel.random"

local ONE, GAMMA = constant(1), constant(random.GAMMA)
local SINGLE_BITS = 24

local streams = {}

local function derive(m, stream, n)
  return calls.first(m, m.captures:internal(random.derive), stream, n)
end

---Starts the stream of an index.
---@param m hpxcl.front.Machine
---@param seed hpxcl.ir.Node
---@param replays hpxcl.ir.Node how often the launch has run before
---@param indices hpxcl.ir.Node[]
function streams.start(m, seed, replays, indices)
  local stream = derive(m, seed, m.graph:compute("add", replays, ONE))
  for _, index in ipairs(indices) do
    stream = derive(m, stream, index)
  end
  m.state.stack[Machine.RANDOM_STREAM] = stream
end

---The next 64 bits of the stream.
---@param m hpxcl.front.Machine
---@return hpxcl.ir.Node
function streams.draw(m)
  local position = m.state.stack[Machine.RANDOM_STREAM] --[[@as hpxcl.ir.Node]]
  m.state.stack[Machine.RANDOM_STREAM] = m.graph:compute("add", position, GAMMA)
  return derive(m, position, ONE)
end

---@param m hpxcl.front.Machine
---@param ... hpxcl.front.Value
---@return hpxcl.front.Value
function streams.random(m, ...)
  if m.is_combining then
    m:refuse "a combining function has no random numbers; draw them where the values are made"
  end
  local graph, bits = m.graph, streams.draw(m)
  if ... or graph.precision == "f64" then
    return calls.first(m, m.captures:internal(random.shape), bits, ...)
  end
  -- With more bits than a float holds, some would round up to 1.
  local top = graph:compute("to_float", graph:compute("shr", bits, constant(64 - SINGLE_BITS)))
  return graph:compute("float_mul", top, constant(2.0 ^ -SINGLE_BITS))
end

return streams
