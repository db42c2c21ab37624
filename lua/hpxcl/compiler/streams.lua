-- A GPU reaches its memory's bandwidth only with 16-byte accesses. This finds the streams: loads
-- and stores that every work-item makes, each one element after its neighbour's. Where there are
-- any, a thread runs several work-items, the lanes, and makes one access for all of them.

local streams = { ACCESS_BYTES = 16 }

local MAX_LANES = 4

local UNIFORM_OPS = { mul = true, unm = true, idiv = true, mod = true, min = true, max = true }

-- How much an integer grows from one work-item to the next; nil if that is not known.
local function stride_finder()
  local known = {}
  local function stride(node)
    if node.op == "constant" or node.op == "parameter" then return 0 end
    if node.op == "input" then return 1 end
    if known[node] == nil then
      local is_sum = node.op == "add" or node.op == "sub"
      local x = (is_sum or UNIFORM_OPS[node.op]) and stride(node[1])
      local y = x and stride(node[2] or node[1])
      known[node] = y and is_sum and (node.op == "add" and x + y or x - y)
        or x == 0 and y == 0 and 0
        or false
    end
    return known[node] or nil
  end
  return stride
end

---Marks the streams as `is_stream`, and returns the number of lanes.
---@param graph hpxcl.compiler.Graph of one dimension, without loops
---@return integer
function streams.find(graph)
  local stride, lanes = stride_finder(), 1
  for _, block in ipairs { graph.blocks[1], graph.blocks[#graph.blocks] } do
    for _, node in ipairs(block.nodes) do
      local is_access = node.op == "load" or node.op == "store"
      node.is_stream = is_access and node[1].op == "parameter" and stride(node[2]) == 1
      if node.is_stream then
        lanes = math.max(lanes, math.min(streams.ACCESS_BYTES // node.size, MAX_LANES))
      end
    end
  end
  return lanes
end

return streams
