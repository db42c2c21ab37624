-- The form that every later pass reads: blocks of typed nodes, each assigned once.
--
-- A node has an `op` and its arguments as list items. Besides the ops of operations.lua there are
-- "constant", "parameter" (of the kernel), "input" (of the work-item) and "phi" (set by the moves
-- of the edges into a block); none of those four lies in a block.

local operations = require "hpxcl.compiler.operations"

---@class hpxcl.compiler.Edge
---@field block hpxcl.compiler.Block?
---@field moves { phi: table, value: table }[]

---@class hpxcl.compiler.Block
---@field nodes table[]
---@field edges hpxcl.compiler.Edge[] none, one, or those for a true and for a false `condition`
---@field condition table?

---@class hpxcl.compiler.Graph
---@field blocks hpxcl.compiler.Block[] the entry first, the exit last
---@field block hpxcl.compiler.Block the one being filled
---@field inputs table[]
---@field result table?
---@field has_loops boolean?
---@field compares_places boolean? it holds only while the same captures share memory
---@field precision "f32"|"f64"
---@field source string where in the Lua text the translation is
---@field line integer?
local Graph = {}
Graph.__index = Graph

---@param precision "f32"|"f64"
---@return hpxcl.compiler.Graph
function Graph.new(precision)
  local graph = { blocks = {}, inputs = {}, precision = precision, source = "?" }
  setmetatable(graph, Graph):start_block()
  return graph
end

---@return hpxcl.compiler.Block
function Graph:start_block()
  self.block = { nodes = {}, edges = {} }
  self.blocks[#self.blocks + 1] = self.block
  return self.block
end

---Gives the current block a way out, whose destination is filled in later.
---@return hpxcl.compiler.Edge
function Graph:add_edge()
  local edge = { moves = {} }
  table.insert(self.block.edges, edge)
  return edge
end

---@param value number|boolean
function Graph.constant(value)
  return { op = "constant", kind = math.type(value) or "boolean", value = value }
end

function Graph:input(name, kind)
  local node = { op = "input", kind = kind, name = name }
  table.insert(self.inputs, node)
  return node
end

---Appends a node to the current block.
function Graph:append(node)
  node.kind = node.kind or operations[node.op].kind
  node.line = self.line
  table.insert(self.block.nodes, node)
  return node
end

function Graph:compute(op, ...) return self:append { op = op, ... } end

function Graph:select(condition, if_true, if_false)
  return self:append { op = "select", kind = if_true.kind, condition, if_true, if_false }
end

---Iterates over the nodes of all blocks.
---@return fun(): table?
function Graph:nodes()
  local block, position = 1, 0
  return function()
    position = position + 1
    while self.blocks[block] and not self.blocks[block].nodes[position] do
      block, position = block + 1, 1
    end
    return self.blocks[block] and self.blocks[block].nodes[position]
  end
end

---@return string
function Graph:where() return ("%s:%s"):format(self.source, self.line or "?") end

---Makes the work-item fail unless a check holds. A %d in the message is the first argument.
function Graph:check(op, message, ...)
  return self:append { op = op, where = self:where(), message = message, ... }
end

---Stops the translation of something that no device can do.
function Graph:refuse(format, ...)
  local reason = format:format(...)
  error { refusal = self:where() .. ": " .. reason }
end

return Graph
