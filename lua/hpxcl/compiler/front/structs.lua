-- Elements that are structs or complex numbers: references, like tables in a list of tables.

local constant = require("hpxcl.compiler.ir.node").constant
local elements = require "hpxcl.compiler.ir.elements"
local memory = require "hpxcl.compiler.front.memory"
local references = require "hpxcl.compiler.front.references"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local NIL, ZERO = values.NIL, constant(0)

local structs = {}

-- A field as data: of one axis if it is an array, and otherwise of none.
local function field_place(m, struct, field)
  local data = { kind = "data", element = memory.layout(field.type), name = field.name }
  data.rank, data.offset, data.length1, data.stride1 =
    field.count and 1 or 0, ZERO, constant(field.count or 1), constant(1)
  data.owner, data.space = struct, struct.space
  data.place = struct.place and struct.place .. "." .. field.name
  data.copy, data.at = struct.copy, field.offset
  data.pointer = struct.pointer
    and m.graph:compute("advance", struct.pointer, constant(field.offset))
  return data
end

local function find_field(m, struct, key)
  if values.literal(key) == nil then m:refuse "a struct's field must be named by a constant" end
  for _, field in ipairs(struct.element.fields) do
    if field.name == key.text then return field_place(m, struct, field) end
  end
end

---@param m hpxcl.front.Machine
---@return hpxcl.front.Value nothing
function structs.refuse_field(m, struct, key)
  return m:mistake(
    struct,
    "the elements of %s have no field '%s'",
    memory.quoted(struct),
    values.literal(key)
  )
end

---`struct[key]`, or nil if there is no such field.
---@param m hpxcl.front.Machine
---@return hpxcl.front.Value?
function structs.get(m, struct, key)
  local field = find_field(m, struct, key)
  return field and (field.rank > 0 and field or memory.load(m, field))
end

local function element_of(data, n)
  return values.changed(data, { rank = 0, offset = constant(n - 1) })
end

local function is_plain(place) return place.rank == 0 and elements[place.element] ~= nil end

-- The keys and the places of what a struct or an array field consists of.
local function parts_of(m, place)
  local keys, places = {}, {}
  if place.rank > 0 then
    for n = 1, place.length1.value do
      keys[n], places[n] = constant(n), element_of(place, n)
    end
    return keys, places
  end
  local struct = memory.load(m, place)
  for n, field in ipairs(place.element.fields) do
    keys[n], places[n] = values.string(field.name), field_place(m, struct, field)
  end
  return keys, places
end

local function check_list(m, place, list, get)
  local name, length = memory.quoted(place), place.length1
  if not (tables.is_table(list) or list.kind == "data") then
    return m:mistake(list, "cannot assign to all of %s but from a list", name)
  end
  local fits = list.kind == "data" and m.graph:compute("le", list.length1, length)
    or m:is_like(get(m, list, constant(length.value + 1)), NIL)
  m:check(fits, m.quote(("too many values for %s, which holds %d"):format(name, length.value)))
end

local function check_record(m, place, record)
  local name, layout = memory.quoted(place), place.element
  if not (tables.is_table(record) or layout.is_complex and values.is_number(record)) then
    local format = "cannot store %s in %s; store a table of its fields"
    return m:mistake(record, format, values.describe(record), name)
  end
  -- The keys of a copied table are not known.
  if layout.is_complex or record.kind == "copied" then return end
  local is_field = {}
  for _, field in ipairs(layout.fields) do
    is_field[field.name] = true
  end
  for _, key in ipairs(tables.keys(m, record) or {}) do
    if not (is_field[key] or m:is_dead()) then
      local is_nil = m:is_like(tables.get(m, record, values.from_literal(key)), NIL)
      m:check(is_nil, m.quote(("the elements of %s have no field '%s'"):format(name, key)))
    end
  end
end

local function gather_item(m, place, value, get, may_be_missing)
  local is_missing = may_be_missing and value.kind == "nil"
  if is_plain(place) then
    local blank = elements[place.element].kind == "boolean" and constant(false) or ZERO
    return { memory.convert(m, place, is_missing and blank or value) }
  end
  if not is_missing then (place.rank > 0 and check_list or check_record)(m, place, value, get) end
  local gathered, keys, places = {}, parts_of(m, place)
  for n, key in ipairs(keys) do
    if m:is_dead() then break end
    local part = is_missing and NIL
      or values.is_number(value) and (n == 1 and value or NIL)
      or get(m, value, key)
    local own = structs.gather(m, places[n], part, get, is_missing or place.rank == 0)
    table.move(own, 1, #own, #gathered + 1, gathered)
  end
  return gathered
end

---The numbers and booleans that a place would hold after a value is stored there.
---@param m hpxcl.front.Machine
---@param place hpxcl.front.Value
---@param value hpxcl.front.Value
---@param get fun(m: hpxcl.front.Machine, object: table, key: table): table indexes a value
---@param may_be_missing boolean? nil counts as zeros, as it does for a struct's fields
---@return hpxcl.ir.Node[]
function structs.gather(m, place, value, get, may_be_missing)
  local function gather(item) return gather_item(m, place, item, get, may_be_missing) end
  return m:holding({ value }, function() return m:dispatch_all(value, gather) end)
end

---Stores what `gather` gave, from `gathered[at]` on, and says where the rest starts.
---@param m hpxcl.front.Machine
---@param place hpxcl.front.Value
---@param gathered hpxcl.ir.Node[]
---@param at integer
---@return integer
function structs.scatter(m, place, gathered, at)
  if m:is_dead() then return at end
  if is_plain(place) then
    local store =
      m.graph:add("store", elements[place.element], place.pointer, place.offset, gathered[at])
    table.insert(m.stores, { node = store, source = m.source, name = memory.quoted(place) })
    return at + 1
  end
  for _, part in ipairs(select(2, parts_of(m, place))) do
    at = structs.scatter(m, part, gathered, at)
  end
  return at
end

-- All is read first, since it may lie in that place.
local function store_whole(m, place, value, get)
  local target = place.rank == 0 and memory.load(m, place)
  if target and value.kind == "struct" and value.element == place.element then
    local bytes = values.bytes_of(m.graph, values.changed(value, { is_there = constant(true) }))
    references.keep_copies(m, target)
    return m.graph:add("store_bytes", values.bytes_detail[place.element], target.pointer, bytes)
  end
  local gathered = structs.gather(m, place, value, get)
  if target then references.keep_copies(m, target) end
  structs.scatter(m, place, gathered, 1)
end

---Puts a value in the place of an element of any type, or of a field.
---@param m hpxcl.front.Machine
---@param place hpxcl.front.Value
---@param value hpxcl.front.Value
---@param get fun(m: hpxcl.front.Machine, object: table, key: table): table indexes a value
function structs.store(m, place, value, get)
  memory.check_writable(m, place)
  if place.space then references.check_change(m, place) end
  if is_plain(place) then
    structs.scatter(m, place, { memory.convert(m, place, value) }, 1)
  else
    m:dispatch(value, function(item) store_whole(m, place, item, get) end)
  end
  memory.note_assignment(m, place)
end

---`struct[key] = value`.
---@param m hpxcl.front.Machine
function structs.set(m, struct, key, value, get)
  local field = find_field(m, struct, key)
  if not field then return structs.refuse_field(m, struct, key) end
  if field.rank == 0 then return structs.store(m, field, value, get) end
  memory.check_writable(m, element_of(field, 1))
  references.check_change(m, field)
  m:dispatch(value, function(item) store_whole(m, field, item, get) end)
end

return structs
