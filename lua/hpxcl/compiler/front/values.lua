-- What a Lua value is during translation. Integers, floats and booleans are nodes of the graph. The
-- other kinds are defined below, each with what merging needs to know of it.

local node = require "hpxcl.compiler.ir.node"

local constant = node.constant

---A node, or a table with a `kind` and that kind's fields. It may have a `name` for messages, and
---the `capture` that it is.
---@alias hpxcl.front.Value table

---Values of one category that meet become one value, whose parts are merged in turn. Values of
---different categories become a union.
---@class hpxcl.front.Kind
---@field type string? as Lua's `type` gives it
---@field category? fun(value: hpxcl.front.Value): any
---@field parts? fun(value: hpxcl.front.Value): any[] their keys; none for nodes and constant things
---A model that fits both: `a` if it does.
---@field join? fun(a: hpxcl.front.Value, b: hpxcl.front.Value): hpxcl.front.Value
---@field convert? fun(graph: hpxcl.ir.Graph, value: table, model: table): table
---@field is_constant boolean? there is one value in each category

---@type table<string, hpxcl.front.Kind>
local kinds = {}

local values = { kinds = kinds }

local function own_kind(value) return value.kind end
local function itself(value) return value end

local function fixed(keys)
  return function() return keys end
end

local function changed(value, changes)
  local copy = {}
  for key, part in pairs(value) do
    copy[key] = part
  end
  for key, part in pairs(changes) do
    copy[key] = part
  end
  copy.capture = nil
  return copy
end
values.changed = changed

values.NIL = { kind = "nil" }
kinds["nil"] = { type = "nil", category = own_kind, is_constant = true }
kinds.boolean = { type = "boolean", category = own_kind }

-- Numbers. One that is an integer on some paths is "mixed". It counts as its `float`, but when
-- `is_integer` holds it is exactly `integer`, whose magnitude is at most `bound`.

local FEW = 256 -- bounds are 0, this or infinite where paths meet, so that loops settle

---How large a number may be where it is an integer.
---@param number hpxcl.front.Value
---@return number
function values.bound(number)
  if number.bound or number.kind == "float" then return number.bound or 0 end
  if number.op == "constant" then
    local size = math.abs(number.value + 0.0)
    return size < 2.0 ^ 53 and size or math.huge -- from there on it may have been rounded down
  end
  return number.op == "load" and number.detail.high and number.detail.high + 1 or math.huge
end

---@param graph hpxcl.ir.Graph
---@param number hpxcl.front.Value
---@return hpxcl.front.Value
function values.as_mixed(graph, number)
  if number.kind == "mixed" then return number end
  local is_integer = number.kind == "integer"
  return {
    kind = "mixed",
    float = is_integer and graph:compute("to_float", number) or number,
    integer = is_integer and number or constant(0),
    is_integer = constant(is_integer),
    bound = values.bound(number),
  }
end

local NUMBER = {
  type = "number",
  category = fixed "number",
  join = function(a, b)
    local bound = math.max(values.bound(a), values.bound(b))
    if bound > 0 then bound = bound <= FEW and FEW or math.huge end
    local kind = a.kind == b.kind and a.kind or "mixed"
    local fits = a.kind == kind and (kind == "float" or a.bound == bound and not a.op)
    return fits and a or { kind = kind, bound = bound }
  end,
  convert = function(graph, number, model)
    return model.kind == "mixed" and values.as_mixed(graph, number) or number
  end,
}
kinds.integer, kinds.float = NUMBER, NUMBER
kinds.mixed = changed(NUMBER, { parts = fixed { "float", "integer", "is_integer" } })

-- A "string" is known when compiling, as `text`. A "message" is one with numbers in it: its list
-- items fill in its `template` on the host, so it can only be printed or raised.

local strings = setmetatable({}, { __mode = "v" })

---@param text string
---@return hpxcl.front.Value
function values.string(text)
  local value = strings[text] or { kind = "string", text = text }
  strings[text] = value
  return value
end

local function list_keys(value)
  local keys = {}
  for n = 1, #value do
    keys[n] = n
  end
  return keys
end

kinds.string = { type = "string", category = itself, is_constant = true }
kinds.message = { type = "string", parts = list_keys }
function kinds.message.category(message) return "message " .. message.template end

-- Functions: a "builtin", which the compiler knows; a captured "function"; a "closure" made in the
-- kernel, whose list items are the cells of its upvalues, or "upvalue"s of a captured function.
kinds.builtin = { type = "function", category = itself, is_constant = true }
kinds["function"] = kinds.builtin
kinds.upvalue = { category = itself, is_constant = true }
kinds.closure = { type = "function", parts = list_keys }
function kinds.closure.category(closure) return closure.prototype end

-- Tables: a "table" made in the kernel, whose fields are values in the state's heap, as are cells;
-- a "stored" one, in the private arrays of its `pool`; a "captured" one; and a "copied" one, in the
-- memory that a launch copies its `group` of captured tables to.
kinds.table = { type = "table", category = own_kind }
kinds.captured = { type = "table", category = itself, is_constant = true }
kinds.stored = { type = "table", parts = fixed { "handle" } }
function kinds.stored.category(stored) return stored.pool end
kinds.copied = { type = "table", parts = fixed { "handle" } }
function kinds.copied.category(copied) return copied.group end

-- "data" is a buffer, array, variable, view or array field, of `element`s. It starts `offset` of
-- them after `pointer`, and has a length and a stride for each of its `rank` axes. A "struct" is a
-- reference to one element or field, at `pointer`.
--
-- The `place` of either is its path from a buffer, such as "0x5600[].position", if that is known. A
-- struct that may have been overwritten has its earlier bytes as `copy`, in place of a pointer; so
-- have its array fields, `at` bytes in. One whose `owner` was lost where paths met `is_stale`.
-- Where a path has no struct in that place, the pointer leads nowhere and `is_there` is false.

values.LENGTH, values.STRIDE = {}, {}
local AXIS_PARTS = { [0] = { "pointer", "offset" } }
for axis = 1, 8 do
  values.LENGTH[axis], values.STRIDE[axis] = "length" .. axis, "stride" .. axis
  AXIS_PARTS[axis] =
    { values.LENGTH[axis], values.STRIDE[axis], table.unpack(AXIS_PARTS[axis - 1]) }
end

local function join_hints(a, b)
  if
    (a.name == b.name or not a.name)
    and (a.place == b.place or not a.place)
    and not (a.origin or a.owner)
  then
    return a
  end
  local model = changed(a, {})
  model.name, model.place =
    a.name == b.name and a.name or nil, a.place == b.place and a.place or nil
  model.origin, model.owner = nil, nil
  return model
end

local function identify(element)
  return type(element) == "string" and element or ("%p"):format(element)
end

kinds.data = { type = "userdata", join = join_hints }
function kinds.data.parts(data)
  return data.copy and { "copy", "offset", "length1", "stride1" } or AXIS_PARTS[data.rank]
end
function kinds.data.category(data)
  local space = data.copy and data.copy.kind .. data.at or data.pointer.kind
  local state = data.is_stale and "stale" or data.is_variable
  return ("%s %s %d %s"):format(space, identify(data.element), data.rank, state)
end

---The kind of node, and the operations' detail, for the contents of a struct type.
---@type table<table|userdata, { kind: string, size: integer, alignment: integer }>
values.bytes_detail = setmetatable({}, {
  __mode = "k",
  __index = function(known, struct)
    local kind = ("bytes_%d_%d"):format(struct.size, struct.alignment)
    known[struct] = { kind = kind, size = struct.size, alignment = struct.alignment }
    return known[struct]
  end,
})

---What a struct holds now.
---@param graph hpxcl.ir.Graph
---@param struct hpxcl.front.Value
---@return hpxcl.ir.Node
function values.bytes_of(graph, struct)
  return struct.copy
    or graph:add("load_bytes", values.bytes_detail[struct.element], struct.pointer, struct.is_there)
end

kinds.struct = { type = "table" }
function kinds.struct.category(struct) return struct.space .. identify(struct.element) end
local COPY_PARTS, REFERENCE_PARTS = { "copy" }, { "pointer", "is_there" }
function kinds.struct.parts(struct) return struct.copy and COPY_PARTS or REFERENCE_PARTS end
function kinds.struct.join(a, b) return b.copy and not a.copy and b or join_hints(a, b) end
function kinds.struct.convert(graph, struct, model)
  return model.copy and { copy = values.bytes_of(graph, struct) } or struct
end

kinds.struct_type = { type = "userdata", category = itself, is_constant = true } -- as `layout`

-- A "future" is what an inner loop returns. Its list items are its results.
kinds.future = { type = "userdata", parts = list_keys }
function kinds.future.category(future) return "future " .. #future end

-- A "union" is one of its list items, which are of different categories, as its `tag` says.
kinds.union = { category = own_kind }

local OTHER_NODE = { category = own_kind } -- pointers and bytes, as parts of other values

---@param value hpxcl.front.Value
---@return hpxcl.front.Kind
function values.kind_of(value) return kinds[value.kind] or OTHER_NODE end

---@param value hpxcl.front.Value
---@return any
function values.category(value) return (kinds[value.kind] or OTHER_NODE).category(value) end

---A union's items, or else a list of the one value.
---@param value hpxcl.front.Value
---@return hpxcl.front.Value[]
function values.alternatives(value) return value.kind == "union" and value or { value } end

---@param item hpxcl.front.Value of any kind but a union
function values.may_be_false(item) return item.kind == "nil" or item.kind == "boolean" end

---@param item hpxcl.front.Value of any kind but a union
function values.may_be_true(item) return item.kind ~= "nil" and item.value ~= false end

---@param item hpxcl.front.Value of any kind but a union
function values.is_present(item) return item.kind ~= "nil" end

---Whether a value means the same at every place in the graph.
---@param value hpxcl.front.Value
function values.is_timeless(value)
  if value.op then return not value.block end
  return value.capture ~= nil or values.kind_of(value).is_constant
end

---@param literal nil|boolean|number|string
---@return hpxcl.front.Value
function values.from_literal(literal)
  if literal == nil then return values.NIL end
  if type(literal) == "string" then return values.string(literal) end
  return constant(literal) --[[@as hpxcl.front.Value]]
end

---The Lua value of a constant number, boolean or string.
---@param value hpxcl.front.Value
---@return number|boolean|string|nil
function values.literal(value) return value.text or value.value end

---@param value hpxcl.front.Value
function values.is_number(value) return values.kind_of(value).type == "number" end

---A value's name, if it has one.
---@param value hpxcl.front.Value
---@return string?
function values.name(value)
  return value.name or value.op == "parameter" and value.detail.name or nil
end

---A value's type and name, as Lua words them in errors.
---@param value hpxcl.front.Value
---@return string
function values.describe(value)
  local word = (value.kind == "data" and "buffer" or value.kind == "struct" and "struct")
    or values.kind_of(value).type
  local name = values.name(value)
  return name and ("a %s value ('%s')"):format(word, name) or ("a %s value"):format(word)
end

return values
