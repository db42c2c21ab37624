-- Nodes. Each is assigned once, and its arguments are its list items.

---@class hpxcl.ir.Node
---@field [integer] hpxcl.ir.Node
---@field op string a name in operations.lua
---@field kind hpxcl.ir.Kind? of its value, if it has one
---@field id integer
---@field detail any what the operation needs to know when compiling
---@field value any of a constant
---@field block hpxcl.ir.Block? absent for constants, parameters and inputs
---@field line integer? of the Lua text
---@field is_solo boolean? only the leader of a team runs it

---A text for the host to fill in, in the language of csrc/base/template.h.
---@class hpxcl.ir.Message
---@field template string
---@field code "out_of_range"|"failed"|"limit"|nil of a failure
---@field where string? its file and line
---@field reason string? the template without place and indices
---@field only_if_used boolean? the check matters only to the nodes that take it as an argument
---@field pool hpxcl.front.Pool? the check is that a key fits this pool's tables
---The check is that an atomic sum through this pointer fits its type.
---@field of_atomic hpxcl.ir.Node?

---@class hpxcl.ir.List
---@field kind hpxcl.ir.Kind
---@field pool hpxcl.front.Pool
---@field holds_elements boolean? it has an entry for each element, and not one for each table
---@field is_single boolean? it has one entry
---@field is_tags boolean? its values are small
---@field is_searched boolean? it must start as zeros

---Counts that a group of work-items gathers for itself, and adds to their target at its end.
---@class hpxcl.ir.Bins
---@field kind hpxcl.ir.Kind
---@field element hpxcl.ir.Element of a bin
---@field size integer
---@field name string

---@class hpxcl.ir.Region
---@field reduction string? its names
---@field shared { parameter: hpxcl.ir.Node, size: integer }? the array that it zeroes

local node = {}

local last_id = 0

---@param op string
---@param kind hpxcl.ir.Kind?
---@param detail any
---@param ... hpxcl.ir.Node
---@return hpxcl.ir.Node
function node.new(op, kind, detail, ...)
  last_id = last_id + 1
  return { op = op, kind = kind, detail = detail, id = last_id, ... }
end

local constants = setmetatable({}, { __mode = "v" })

---The same node for the same value.
---@param value number|boolean
---@return hpxcl.ir.Node
function node.constant(value)
  local kind = math.type(value) or "boolean"
  local key = value --[[@as any]]
  if kind == "float" then key = string.pack("d", key) end -- apart from integers, and from -0.0
  local constant = constants[key]
  if not constant then
    constant = node.new("constant", kind)
    constant.value, constants[key] = value, constant
  end
  return constant
end

local ZEROS = { integer = 0, float = 0.0, boolean = false }

---Some value of a kind, for a place that will not be read.
---@param kind hpxcl.ir.Kind
---@return hpxcl.ir.Node
function node.blank(kind)
  if ZEROS[kind] ~= nil then return node.constant(ZEROS[kind]) end
  return node.new("constant", kind)
end

---An integer as something plus a constant. The something is nil for a constant.
---@param integer hpxcl.ir.Node
---@return hpxcl.ir.Node?, integer
function node.split(integer)
  if integer.op == "constant" then return nil, integer.value end
  if integer.op == "add" and integer[2].op == "constant" then
    return integer[1], integer[2].value
  end
  return integer, 0
end

return node
