-- Reads, writes and atomic updates of buffers, arrays, variables and the fields of structs.

local Graph = require "hpxcl.compiler.graph"
local arithmetic = require "hpxcl.compiler.arithmetic"
local values = require "hpxcl.compiler.values"

local constant = Graph.constant

local function integer_type(c_name, size, low, high)
  return { c_name = c_name, size = size, kind = "integer", low = low, high = high }
end

local memory = {}

-- A u64 takes any integer and gives the same back, as in string.pack.
memory.TYPES = {
  i8 = integer_type("char", 1, -0x80, 0x7f),
  u8 = integer_type("uchar", 1, 0, 0xff),
  i16 = integer_type("short", 2, -0x8000, 0x7fff),
  u16 = integer_type("ushort", 2, 0, 0xffff),
  i32 = integer_type("int", 4, -0x80000000, 0x7fffffff),
  u32 = integer_type("uint", 4, 0, 0xffffffff),
  i64 = integer_type("long", 8),
  u64 = integer_type("ulong", 8),
  f32 = { c_name = "float", size = 4, kind = "float" },
  f64 = { c_name = "double", size = 8, kind = "float" },
}
local TYPES = memory.TYPES

local ONE = constant(1)

local function quoted(value) return value.name and ("'%s'"):format(value.name) or "the buffer" end

local function check_range(graph, data, integer)
  local type = TYPES[data.element]
  if not type.low then return end
  local known = integer.op == "constant" and integer.value
  if known and type.low <= known and known <= type.high then return end
  local message = ("value %%d is out of range for %s (%s)"):format(quoted(data), data.element)
  graph:check("check_range", message, integer, constant(type.low), constant(type.high))
end

local function checked_index(graph, data, key)
  if key.kind == "string" then
    if data.is_variable and key.value == "value" then return ONE end
    graph:refuse("'%s' of %s is not available; read it outside the kernel", key.value, quoted(data))
  end
  local number = arithmetic.number(graph, key, "index a buffer with")
  local index =
    arithmetic.to_integer(graph, number, "index of " .. quoted(data) .. " is not an integer")
  local known = index.op == "constant" and data.length.op == "constant"
  if not (known and 1 <= index.value and index.value <= data.length.value) then
    graph:check("check_index", "index %d is out of range for " .. quoted(data), index, data.length)
  end
  return index
end

-- A place is one element of some data: what an index or a field's name selects.
local function access(op, data, index, value)
  local type = TYPES[data.element]
  return { op = op, type = type.c_name, size = type.size, data.pointer, index, value }
end

local function within(value, step) return value.place and value.place .. step end

local function reference(graph, data, index)
  local struct = { kind = "struct", element = data.element, name = data.name }
  if data.copy then
    local node = { op = "load_copy", offset = data.offset, data.copy, index }
    struct.copy = graph:append(values.as_bytes(node, data.element))
  else
    struct.pointer = graph:append { op = "element", size = data.element.size, data.pointer, index }
    struct.place = within(data, "[]")
  end
  return struct
end

local function load(graph, data, index)
  if not TYPES[data.element] then return reference(graph, data, index) end
  local node = access("load", data, index)
  if data.copy then
    node.op, node.offset, node[1] = "load_copy", data.offset, data.copy
  end
  node.kind = TYPES[data.element].kind
  return graph:append(node)
end

local function contains(outer, inner)
  if outer == inner then return true end
  for _, field in ipairs(TYPES[outer] and {} or outer.fields) do
    if contains(field.type, inner) then return true end
  end
  return false
end

local function may_lie_in(graph, target, struct)
  if not (target.place and struct.place) then return contains(target.element, struct.element) end
  graph.compares_places = true
  return struct.place:find(target.place, 1, true) == 1
end

-- In Lua, assigning to `p[i]` leaves a local that came from there as it was. Swaps rely on that.
local function keep_copies(graph, target, stack)
  for slot, value in ipairs(stack) do
    local struct = value.kind == "struct" and value or value.owner
    if struct and not struct.copy and may_lie_in(graph, target, struct) then
      local kept = { kind = value.kind, element = value.element, name = value.name }
      kept.copy, kept.offset, kept.length =
        values.bytes_of(graph, struct), value.offset, value.length
      stack[slot] = kept
    end
  end
end

local function check_writable(graph, data)
  if not data.copy then return end
  local format = "cannot change %s through a local whose struct may have been overwritten; "
    .. "index the buffer again"
  graph:refuse(format, quoted(data))
end

local function store_struct(graph, data, index, value, stack)
  if value.kind ~= "struct" or value.element ~= data.element then
    graph:refuse(
      "cannot store %s in %s; assign to its fields",
      values.describe(value),
      quoted(data)
    )
  end
  local bytes, target = values.bytes_of(graph, value), reference(graph, data, index)
  keep_copies(graph, target, stack)
  graph:append { op = "store_bytes", type = bytes.type, target.pointer, bytes }
end

-- A value as the kind of number that the data holds.
local function convert(graph, data, value)
  local number = arithmetic.number(graph, value, "store")
  if TYPES[data.element].kind == "float" then return values.to_float(graph, number) end
  local format = "number has no integer representation for %s (%s); round it with math.floor"
  return arithmetic.to_integer(graph, number, format:format(quoted(data), data.element))
end

local function store(graph, data, index, value, stack)
  check_writable(graph, data)
  if not TYPES[data.element] then return store_struct(graph, data, index, value, stack) end
  value = convert(graph, data, value)
  check_range(graph, data, value)
  graph:append(access("store", data, index, value))
end

-- A field as data, and whether it is an array rather than a single value.
local function field_of(graph, struct, key)
  if key.kind ~= "string" then graph:refuse "a struct's field must be named by a constant" end
  for _, field in ipairs(struct.element.fields) do
    if field.name == key.value then
      local data = { kind = "data", element = field.type, name = field.name, owner = struct }
      data.length, data.offset = constant(field.count or 1), field.offset
      data.copy, data.place = struct.copy, within(struct, "." .. field.name)
      data.pointer = struct.pointer
        and graph:append { op = "field", offset = field.offset, struct.pointer }
      return data, field.count ~= nil
    end
  end
  graph:refuse("the elements of %s have no field '%s'", quoted(struct), key.value)
end

---`object[key]`, for data or a struct.
function memory.index(graph, object, key)
  if object.kind == "data" then return load(graph, object, checked_index(graph, object, key)) end
  local field, is_array = field_of(graph, object, key)
  return is_array and field or load(graph, field, ONE)
end

---`object[key] = value`, for data or a struct.
---@param stack table[] the values of all locals, which may refer to what is overwritten
function memory.assign(graph, object, key, value, stack)
  if object.kind == "data" then
    return store(graph, object, checked_index(graph, object, key), value, stack)
  end
  local field, is_array = field_of(graph, object, key)
  if is_array then
    graph:refuse("cannot assign to all of %s; assign to its elements", quoted(field))
  end
  store(graph, field, ONE, value, stack)
end

---Updates an element in one step, and gives its previous value.
---@param action "add"|"min"|"max"
function memory.atomic(graph, action, data, key, value)
  local type = TYPES[data.element] or {}
  if not type.size or type.size < 4 then
    graph:refuse("atomic_%s needs a buffer of 32- or 64-bit numbers", action)
  end
  check_writable(graph, data)
  local index = checked_index(graph, data, key)
  value = convert(graph, data, value)
  if action ~= "add" then check_range(graph, data, value) end
  local node = access("atomic", data, index, value)
  node.action, node.kind = action, type.kind
  graph:append(node)
  if action == "add" and type.low then
    check_range(graph, data, graph:compute("add", node, value))
  end
  return node
end

return memory
