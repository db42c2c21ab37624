-- `object[key]` and `object[key] = value`, for values of any type, with their metamethods.

local calls = require "hpxcl.compiler.front.calls"
local memory = require "hpxcl.compiler.front.memory"
local numbers = require "hpxcl.compiler.front.numbers"
local structs = require "hpxcl.compiler.front.structs"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local NIL = values.NIL

local indexing = {}

---By kind and name, the functions that give the fields and methods of strings, data and futures.
---@type table<string, table<string, fun(m: hpxcl.front.Machine, object: table): table>>
indexing.members = { data = {}, future = {}, string = {} }
indexing.members.message = indexing.members.string

local function is_function(value) return values.kind_of(value).type == "function" end

-- The value of `if_present(value)`, or where the value is nil that of `if_nil()`.
local function unless_nil(m, value, if_present, if_nil)
  if value.kind ~= "union" then return value.kind == "nil" and if_nil() or if_present(value) end
  return m:choose(
    m:is_like(value, NIL),
    if_nil,
    function() return if_present(m.narrowed(value, values.is_present)) end
  )
end

local function itself(value) return value end

local function get_from_table(m, object, key)
  -- The host applies a captured table's `__index` at each launch, whatever it is written in.
  if object.kind == "captured" and values.literal(key) ~= nil and not object.capture.is_copied then
    return m.captures:field(object.capture, values.literal(key))
  end
  local value = tables.get(m, object, key)
  if m:is_dead() or m:is_like(value, NIL).value == false then return value end
  local handler = tables.metamethod(m, object, "__index")
  if handler.kind == "nil" then return value end
  return unless_nil(m, value, itself, function()
    return m:dispatch(handler, function(item)
      if item.kind == "nil" then return NIL end
      return is_function(item) and calls.first(m, item, object, key) or indexing.get(m, item, key)
    end)
  end)
end

local function get_member(m, object, key)
  local member = indexing.members[object.kind][key.text]
  if member then return member(m, object) end
  local owner = object.kind == "data" and memory.quoted(object)
    or "a " .. values.kind_of(object).type
  m:refuse("'%s' of %s is not available; read it outside the kernel", key.text, owner)
end

local function is_element_key(object, key)
  return key.kind ~= "string" or object.is_variable and key.text == "value"
end

local function get_item(m, object, key)
  local is_data = object.kind == "data"
  if key.kind == "union" and not (is_data and numbers.is_plain(key)) then
    return m:dispatch(key, function(item) return get_item(m, object, item) end)
  end
  if is_data and is_element_key(object, key) then return memory.get(m, object, key) end
  if object.kind == "struct" then
    local field = structs.get(m, object, key)
    if field then return field end
    local value = tables.metamethod(m, object, "__index").kind ~= "nil"
      and get_from_table(m, object, key)
    return value or structs.refuse_field(m, object, key)
  end
  if tables.is_table(object) then return get_from_table(m, object, key) end
  if indexing.members[object.kind] and key.kind == "string" then
    return get_member(m, object, key)
  end
  if object.kind == "string" then return NIL end
  return m:mistake(object, "attempt to index %s", values.describe(object))
end

---@param m hpxcl.front.Machine
---@param object hpxcl.front.Value
---@param key hpxcl.front.Value
---@return hpxcl.front.Value
function indexing.get(m, object, key)
  if m:is_dead() then return NIL end
  return m:dispatch(object, function(item) return get_item(m, item, key) end)
end

local function set_in_table(m, object, key, value)
  local function set() tables.set(m, object, key, value) end
  local handler = object.kind == "captured" and NIL or tables.metamethod(m, object, "__newindex")
  if handler.kind == "nil" then return set() end
  unless_nil(m, tables.get(m, object, key), set, function()
    return m:dispatch(handler, function(item)
      if item.kind == "nil" then return set() end
      if is_function(item) then return calls.first(m, item, object, key, value) end
      indexing.set(m, item, key, value)
    end)
  end)
end

local function set_item(m, object, key, value)
  local is_number_or_nil = values.is_number(m.narrowed(key, values.is_present))
  local is_plain = is_number_or_nil or object.kind == "data" and numbers.is_plain(key)
  if key.kind == "union" and not is_plain then
    return m:dispatch(key, function(item) set_item(m, object, item, value) end)
  end
  if object.kind == "data" then
    if not is_element_key(object, key) then
      m:refuse("cannot assign to '%s' of %s", key.text, memory.quoted(object))
    end
    return structs.store(m, memory.locate(m, object, key), value, indexing.get)
  end
  if object.kind == "struct" then return structs.set(m, object, key, value, indexing.get) end
  if not tables.is_table(object) then
    return m:mistake(object, "attempt to index %s", values.describe(object))
  end
  set_in_table(
    m,
    object,
    key.kind == "union" and numbers.check(m, key, "index a table with") or key,
    value
  )
end

---@param m hpxcl.front.Machine
---@param object hpxcl.front.Value
---@param key hpxcl.front.Value
---@param value hpxcl.front.Value
function indexing.set(m, object, key, value)
  m:dispatch(object, function(item) set_item(m, item, key, value) end)
end

return indexing
