-- Reads, writes and atomic updates of the elements of buffers, arrays and variables.

local complex = require "hpxcl.complex"
local constant = require("hpxcl.compiler.ir.node").constant
local elements = require "hpxcl.compiler.ir.elements"
local numbers = require "hpxcl.compiler.front.numbers"
local values = require "hpxcl.compiler.front.values"

local LENGTH, STRIDE = values.LENGTH, values.STRIDE
local ONE = constant(1)

---Where in a capture some data lies, if it was reached by indexing alone.
---@class hpxcl.front.Origin
---@field data hpxcl.front.Value the capture's
---@field [integer] hpxcl.ir.Node the indices so far

local memory = {}

local COMPLEX = {}
for name, part in pairs(complex.PART_OF) do
  local size = elements[part].size
  local fields =
    { { name = "re", type = part, offset = 0 }, { name = "im", type = part, offset = size } }
  COMPLEX[name] = { size = 2 * size, alignment = size, fields = fields, is_complex = true }
end

---An element type as translation sees it: the name of a plain one, or something with `fields`.
---@param type string|userdata
---@return any
function memory.layout(type) return COMPLEX[type] or type end

---@param value hpxcl.front.Value data or a struct
---@return string
function memory.quoted(value)
  return value.name and ("'%s'"):format(value.name:sub(1, 64)) or "the buffer"
end

local function quoted(m, value) return m.quote(memory.quoted(value)) end

---A key as an index of one of data's axes, which fails unless it is one.
---@param m hpxcl.front.Machine
---@return hpxcl.ir.Node
function memory.checked_index(m, data, axis, key)
  local number, length = numbers.check(m, key, "index a buffer with"), data[LENGTH[axis]]
  local index = number.kind == "integer" and number
    or numbers.to_integer(m, number, "index of " .. quoted(m, data) .. " is not an integer")
  local message = "index %!i is out of range for " .. quoted(m, data) .. " (length %!i)"
  m:check(m.graph:compute("is_index", index, length), message, index, length)
  return index
end

---The offset of data's element `index` along an axis.
---@param m hpxcl.front.Machine
---@return hpxcl.ir.Node
function memory.offset_at(m, data, axis, index)
  local graph = m.graph
  return graph:compute(
    "add",
    data.offset,
    graph:compute("mul", graph:compute("sub", index, ONE), data[STRIDE[axis]])
  )
end

---`data[key]` as data of one axis fewer. That of no axes is the place of one element.
---@param m hpxcl.front.Machine
---@param data hpxcl.front.Value
---@param key hpxcl.front.Value
---@return hpxcl.front.Value
function memory.locate(m, data, key)
  if data.is_stale then
    local format = "the struct of %s may have been overwritten; keep the struct, not its field"
    m:refuse(format, memory.quoted(data))
  end
  local index = key.kind == "string" and ONE or memory.checked_index(m, data, 1, key)
  local part =
    values.changed(data, { rank = data.rank - 1, offset = memory.offset_at(m, data, 1, index) })
  for axis = 1, data.rank do
    part[LENGTH[axis]], part[STRIDE[axis]] = data[LENGTH[axis + 1]], data[STRIDE[axis + 1]]
  end
  if data.origin then part.origin = values.changed(data.origin, { [#data.origin + 1] = index }) end
  return part
end

local function byte_offset(m, place, size)
  return m.graph:compute(
    "add",
    m.graph:compute("mul", place.offset, constant(size)),
    constant(place.copy and place.at or 0)
  )
end

---What is in the place of one element: a number, a boolean, or a reference to a struct.
---@param m hpxcl.front.Machine
---@param place hpxcl.front.Value
---@return hpxcl.front.Value
function memory.load(m, place)
  local graph, element = m.graph, elements[place.element]
  if element then
    if place.copy then
      return graph:add("extract", element, place.copy, byte_offset(m, place, element.size))
    end
    return graph:add("load", element, place.pointer, place.offset)
  end
  local struct = {
    kind = "struct",
    element = place.element,
    name = place.name,
    space = place.space or place.pointer.kind,
  }
  local offset = byte_offset(m, place, place.element.size)
  if place.copy then
    struct.copy = graph:add("extract", values.bytes_detail[place.element], place.copy, offset)
  else
    struct.pointer, struct.place =
      graph:compute("advance", place.pointer, offset), place.place and place.place .. "[]"
    struct.is_there = constant(true)
  end
  return struct
end

---@param m hpxcl.front.Machine
---@param data hpxcl.front.Value
---@param key hpxcl.front.Value
---@return hpxcl.front.Value
function memory.get(m, data, key)
  local part = memory.locate(m, data, key)
  return part.rank > 0 and part or memory.load(m, part)
end

local function check_range(m, place, integer, of_atomic)
  local element = elements[place.element]
  if not element.low then return end
  local reason = ("value %%!i is out of range for %s (%s)"):format(quoted(m, place), element.name)
  local fits = m.graph:compute("is_between", integer, constant(element.low), constant(element.high))
  m:check(fits, { reason = reason, of_atomic = of_atomic }, integer)
end

local function to_kind(m, place, value)
  local element = elements[place.element]
  if element.kind == "boolean" then
    local boolean = m.narrowed(value, function(item) return item.kind == "boolean" end)
    if boolean.kind ~= "boolean" then
      m:mistake(
        value,
        "attempt to store %s in %s, which holds booleans",
        values.describe(values.alternatives(value)[1]),
        memory.quoted(place)
      )
      return constant(false)
    end
    m:check(
      m:is_like(value, boolean),
      "attempt to store a value that is no boolean in " .. quoted(m, place)
    )
    return boolean
  end
  local number = numbers.check(m, value, "store")
  if element.kind == "float" then return numbers.to_float(m, number) end
  if number.kind == "integer" then return number end
  local format = "number has no integer representation for %s (%s); round it with math.floor"
  return numbers.to_integer(m, number, format:format(quoted(m, place), element.name))
end

---A value as what a place holds, which fails unless it fits.
---@param m hpxcl.front.Machine
---@return hpxcl.ir.Node
function memory.convert(m, place, value)
  value = to_kind(m, place, value)
  check_range(m, place, value)
  return value
end

---@param m hpxcl.front.Machine
function memory.check_writable(m, place)
  if place.rank > 0 then
    m:refuse(
      "cannot assign to a whole row of %s; assign to its elements, or use `write` outside "
        .. "the kernel",
      memory.quoted(place)
    )
  end
  if not place.copy then return end
  local format = "cannot change %s through a local whose struct may have been overwritten; "
    .. "index the buffer again"
  m:refuse(format, memory.quoted(place))
end

---Notes that a whole element of a capture is assigned here, for the proof that all of them are.
---@param m hpxcl.front.Machine
function memory.note_assignment(m, place)
  if place.origin and not m:is_dead() then
    table.insert(m.assignments, { origin = place.origin, block = m.graph.block })
  end
end

---Updates an element in one step, and gives its previous value.
---@param m hpxcl.front.Machine
---@param action "add"|"min"|"max"|"exchange"|"cas"
---@param ... hpxcl.front.Value for "cas" the expected value; then the operand
---@return hpxcl.front.Value
function memory.atomic(m, action, data, key, ...)
  local element = data.kind == "data" and data.rank == 1 and elements[data.element] or {}
  if (element.size or 0) < 4 then
    if data.kind == "nil" then
      return m:mistake(data, "atomic_%s needs a buffer, not %s", action, values.describe(data))
    end
    m:refuse("atomic_%s needs a buffer of 32- or 64-bit numbers, or one row of one", action)
  end
  local place, operands =
    memory.locate(m, data, numbers.check(m, key, "index a buffer with")), { ... }
  memory.check_writable(m, place)
  for n, operand in ipairs(operands) do
    operands[n] = (action == "add" and to_kind or memory.convert)(m, place, operand)
  end
  local previous =
    m.graph:add("atomic_" .. action, element, place.pointer, place.offset, table.unpack(operands))
  if action == "add" and element.low then
    check_range(m, place, m.graph:compute("add", previous, operands[1]), place.pointer)
  end
  return previous
end

return memory
