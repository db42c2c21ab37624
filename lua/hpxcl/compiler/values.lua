-- What a register holds during translation, and what it holds where paths meet.
--
-- Integers, floats and booleans are nodes of the graph. The other kinds of value are:
--   nil, string, table, function   known when compiling
--   maybe      nil, a boolean or a number, as its `tag` says; `number` is absent if never one
--   data       a buffer, array, variable or array field: `pointer`, `length`, `element` (a type)
--   struct     a reference to an element or field: `pointer`, `element`
--   conflict   different things on different paths; harmless until it is used
--
-- The `place` of data or a struct is its path from a buffer, such as "0x5600[].position", if that
-- is known. A struct that may have been overwritten has its earlier bytes as `copy`, in place of a
-- pointer; so have its array fields, at an `offset`.

local Graph = require "hpxcl.compiler.graph"

local constant = Graph.constant

local values = {}

local TAG = { ["nil"] = 0, [false] = 1, [true] = 2, number = 3 }
values.TAG = TAG
values.NIL = { kind = "nil" }
values.CONFLICT = { kind = "conflict" }

---@param literal nil|boolean|number|string
function values.from_literal(literal)
  if literal == nil then return values.NIL end
  if type(literal) == "string" then return { kind = "string", value = literal } end
  return constant(literal)
end

function values.is_number(value) return value.kind == "integer" or value.kind == "float" end

---A value's type and name, as Lua words them in errors.
---@return string
function values.describe(value)
  local words = { integer = "number", float = "number", data = "buffer", maybe = "nil or boolean" }
  local described = ("a %s value"):format(words[value.kind] or value.kind)
  return value.name and ("%s ('%s')"):format(described, value.name) or described
end

---A number as a float.
function values.to_float(graph, number)
  if number.kind == "float" then return number end
  if number.op == "constant" then return constant(number.value + 0.0) end
  return number.as_float or graph:compute("to_float", number)
end

---Whether a value counts as true: a Lua boolean if that is known, and otherwise a node.
function values.truth(graph, value)
  if value.kind == "maybe" then return graph:compute("le", constant(TAG[true]), value.tag) end
  if value.kind ~= "boolean" then return value.kind ~= "nil" end
  if value.op == "constant" then return value.value end
  return value
end

---What is known of a value once it has proved true.
function values.when_true(value)
  return value.kind == "maybe" and not value.can_be_true and value.number or value
end

---The tag of nil, a boolean, a number or a maybe.
function values.tag(graph, value)
  if value.kind == "maybe" then return value.tag end
  if value.kind == "nil" then return constant(TAG["nil"]) end
  if values.is_number(value) then return constant(TAG.number) end
  return graph:select(value, constant(TAG[true]), constant(TAG[false]))
end

---The number in a number or a maybe.
function values.number_in(value) return values.is_number(value) and value or value.number end

---Gives a node the kind and the C type of a whole struct.
local function as_bytes(node, layout)
  node.kind, node.layout = "bytes", layout
  node.type = ("bytes_%d_%d"):format(layout.size, layout.alignment)
  return node
end
values.as_bytes = as_bytes

---What a struct holds now.
function values.bytes_of(graph, struct)
  return struct.copy
    or graph:append(as_bytes({ op = "load", struct.pointer, constant(1) }, struct.element))
end

-- A shape is what the values that meet in a register have in common.

local SCALAR = { integer = true, float = true, boolean = true, ["nil"] = true, maybe = true }

function values.shape(value)
  local kind, number = value.kind, values.number_in(value)
  if kind == "struct" and value.copy then
    return { kind = kind, element = value.element, is_copy = true }
  end
  if kind == "struct" or kind == "data" and not value.copy then
    local is_variable = value.is_variable
    return { kind = kind, element = value.element, is_variable = is_variable, place = value.place }
  end
  if not SCALAR[kind] then return values.CONFLICT end
  local can_be_true = value.can_be_true or kind == "boolean" and value.value ~= false
  return { kind = kind, number = number and number.kind, can_be_true = can_be_true }
end

function values.same_shape(a, b)
  return a.kind == b.kind
    and a.number == b.number
    and a.can_be_true == b.can_be_true
    and a.element == b.element
    and a.is_variable == b.is_variable
    and a.is_copy == b.is_copy
    and a.place == b.place
end

---The narrowest shape that holds both. Integers that meet floats become floats.
function values.join(a, b)
  if values.same_shape(a, b) then return a end
  if
    a.element
    and a.element == b.element
    and a.kind == b.kind
    and a.is_variable == b.is_variable
  then
    local is_copy = a.is_copy or b.is_copy
    return { kind = a.kind, element = a.element, is_variable = a.is_variable, is_copy = is_copy }
  end
  if not (SCALAR[a.kind] and SCALAR[b.kind]) then return values.CONFLICT end
  local number = (a.number == "float" or b.number == "float") and "float" or a.number or b.number
  local kind = a.kind == b.kind and a.kind or "maybe"
  if values.is_number(a) and values.is_number(b) then kind = "float" end
  return { kind = kind, number = number, can_be_true = a.can_be_true or b.can_be_true }
end

local function phi(kind) return { op = "phi", kind = kind } end

---A value of this shape whose nodes are new phis.
function values.merged(shape)
  local kind = shape.kind
  if kind == "nil" then return values.NIL end
  if kind == "conflict" then return values.CONFLICT end
  if kind == "maybe" then
    local number = shape.number and phi(shape.number)
    return { kind = kind, tag = phi "integer", number = number, can_be_true = shape.can_be_true }
  end
  if SCALAR[kind] then return phi(kind) end
  if shape.is_copy then
    return { kind = kind, element = shape.element, copy = as_bytes(phi(), shape.element) }
  end
  return {
    kind = kind,
    pointer = phi "pointer",
    length = kind == "data" and phi "integer" or nil,
    element = shape.element,
    is_variable = shape.is_variable,
    place = shape.place,
  }
end

---Makes an edge out of the current block put `value` in the phis of `merged`.
function values.move(graph, edge, merged, value)
  local function move(to, from)
    if not to then return end
    from = to.kind == "float" and values.to_float(graph, from) or from
    table.insert(edge.moves, { phi = to, value = from })
  end
  if merged.op then
    move(merged, value)
  elseif merged.kind == "maybe" then
    move(merged.tag, values.tag(graph, value))
    move(merged.number, values.number_in(value) or constant(0))
  elseif merged.copy then
    move(merged.copy, values.bytes_of(graph, value))
  else
    move(merged.pointer, value.pointer)
    move(merged.length, value.length)
  end
end

return values
