-- Raw access to the four kinds of table, each of which has a file beside this one.

local State = require "hpxcl.compiler.front.state"
local captured = require "hpxcl.compiler.front.tables.captured"
local constant = require("hpxcl.compiler.ir.node").constant
local copied = require "hpxcl.compiler.front.tables.copied"
local entries = require "hpxcl.compiler.front.tables.entries"
local locals = require "hpxcl.compiler.front.tables.locals"
local stored = require "hpxcl.compiler.front.tables.stored"
local values = require "hpxcl.compiler.front.values"

local NIL = values.NIL

---A key is a Lua string, number or boolean. An index is a number that only the device knows.
---@class hpxcl.front.TableKind
---@field get_key fun(m: hpxcl.front.Machine, object: table, key: any): table
---@field get_index fun(m: hpxcl.front.Machine, object: table, index: table): table
---@field set_key? fun(m: hpxcl.front.Machine, object: table, key: any, value: table)
---@field set_index? fun(m: hpxcl.front.Machine, object: table, index: table, value: table)
---@field length fun(m: hpxcl.front.Machine, object: hpxcl.front.Value): hpxcl.front.Value
---Nil if it has only a list.
---@field keys fun(m: hpxcl.front.Machine, object: hpxcl.front.Value): any[]?

---@type table<string, hpxcl.front.TableKind>
local KINDS = { table = locals, stored = stored, captured = captured, copied = copied }

local tables =
  { SHARING_ADVICE = "use hpxcl.reduce, an atomic, or a buffer with an element for each index" }

---@param value hpxcl.front.Value
function tables.is_table(value) return values.kind_of(value).type == "table" end

---Ends the path of a builtin whose first argument is no table.
---@param m hpxcl.front.Machine
---@param name string
---@param given hpxcl.front.Value
---@return hpxcl.front.Value nothing
function tables.expected(m, name, given)
  local type = values.kind_of(given).type
  return m:mistake(given, "bad argument #1 to '%s' (table expected, got %s)", name, type)
end

---@param m hpxcl.front.Machine
---@return hpxcl.front.Value
function tables.new(m)
  local site = m:new_site "table"
  site.level = m.level
  return site.is_stored and stored.new(m, site) or locals.new(m, site)
end

---A new table with these values as its list.
---@param m hpxcl.front.Machine
---@param items hpxcl.front.Value[]
---@return hpxcl.front.Value
function tables.list(m, items)
  local list = tables.new(m)
  for n, item in ipairs(items) do
    tables.set(m, list, constant(n), item)
  end
  return list
end

local function constant_key(key)
  local literal = values.literal(key)
  return math.type(literal) == "float" and math.tointeger(literal) or literal
end

local function refuse_key(m, key)
  m:refuse("%s cannot be a key in a kernel; use numbers or constant strings", values.describe(key))
end

local function with_each_truth(m, key, run)
  return m:choose(
    key,
    function() return run(constant(true)) end,
    function() return run(constant(false)) end
  )
end

local function is_outside(object) return object.kind == "captured" or object.kind == "copied" end

local function get_by_table(m, object, key)
  if is_outside(object) and is_outside(key) then
    m:refuse "a captured table cannot be a key of another; give it a number or a name as a field"
  end
  local function is_key(item)
    return KINDS[item.kind] and tables.are_same(m, item, key) or constant(false)
  end
  return entries.get(m, object, function(other) return m:truth(m:dispatch(other, is_key)) end)
end

---`rawget(object, key)`, for a key that is no union.
---@param m hpxcl.front.Machine
---@return hpxcl.front.Value
function tables.get(m, object, key)
  local kind, literal = KINDS[object.kind], constant_key(key)
  if not kind or key.kind == "nil" or literal ~= literal then return NIL end
  if literal ~= nil then return kind.get_key(m, object, literal) end
  if values.is_number(key) then return kind.get_index(m, object, key) end
  if KINDS[key.kind] then return get_by_table(m, object, key) end
  if key.kind ~= "boolean" then refuse_key(m, key) end
  return with_each_truth(m, key, function(truth) return tables.get(m, object, truth) end)
end

local function changeable(m, object, key)
  local kind = KINDS[object.kind]
  if kind and kind.set_key then return kind end
  if object.name == "_ENV" then
    m:refuse(
      "cannot assign to the global '%s'; make it a local, or %s",
      key and key.text,
      tables.SHARING_ADVICE
    )
  end
  m:refuse("cannot assign to a field of table '%s'; %s", object.name or "?", tables.SHARING_ADVICE)
end

---`rawset(object, key, value)`, for a key that is no union.
---@param m hpxcl.front.Machine
function tables.set(m, object, key, value)
  local kind, literal = changeable(m, object, key), constant_key(key)
  locals.check_own(m, object, "a table of the outer function")
  if key.kind == "nil" or literal ~= literal then
    return m:mistake(key, "index is %s", literal and "NaN" or "nil")
  end
  if literal ~= nil then return kind.set_key(m, object, literal, value) end
  if values.is_number(key) then return kind.set_index(m, object, key, value) end
  if KINDS[key.kind] then return entries.set(m, object, key, value) end
  if key.kind ~= "boolean" then refuse_key(m, key) end
  with_each_truth(m, key, function(truth) tables.set(m, object, truth, value) end)
end

---@param m hpxcl.front.Machine
---@return hpxcl.front.Value
function tables.length(m, object)
  if object.kind == "struct" then return constant(0) end
  return KINDS[object.kind].length(m, object)
end

---The constant keys that a table may have; nil if it is only a list.
---@param m hpxcl.front.Machine
---@return any[]?
function tables.keys(m, object)
  if entries.of(m, object)[1] then
    m:refuse "cannot go through a table whose keys are tables; keep them in a list"
  end
  if object.kind ~= "struct" then return KINDS[object.kind].keys(m, object) end
  local keys = {}
  for n, field in ipairs(object.element.fields) do
    keys[n] = field.name
  end
  return keys
end

---@param m hpxcl.front.Machine
---@param object hpxcl.front.Value of any kind but a union
---@return hpxcl.front.Value
function tables.metatable(m, object)
  if object.kind == "struct" then return m.captures:metatable_of_struct(object.element) end
  return KINDS[object.kind] and KINDS[object.kind].get_key(m, object, State.METATABLE) or NIL
end

---@param m hpxcl.front.Machine
function tables.set_metatable(m, object, metatable)
  changeable(m, object).set_key(m, object, State.METATABLE, metatable)
end

---@param m hpxcl.front.Machine
---@param object hpxcl.front.Value of any kind but a union
---@param name string
---@return hpxcl.front.Value
function tables.metamethod(m, object, name)
  return m:dispatch(
    tables.metatable(m, object),
    function(metatable) return tables.get(m, metatable, values.string(name)) end
  )
end

---@param value hpxcl.front.Value
function tables.may_be_table(value)
  for _, item in ipairs(values.alternatives(value)) do
    if tables.is_table(item) then return true end
  end
  return false
end

---`rawequal(a, b)` for two tables.
---@param m hpxcl.front.Machine
---@return hpxcl.ir.Node
function tables.are_same(m, a, b)
  local graph = m.graph
  if a == b then return constant(true) end
  if a.kind == "captured" and b.kind == "captured" then
    m.captures:keep_apart(a.capture, b.capture)
  elseif is_outside(a) and is_outside(b) then
    return graph:compute(
      "eq",
      KINDS[a.kind].get_key(m, a, State.IDENTITY),
      KINDS[b.kind].get_key(m, b, State.IDENTITY)
    )
  elseif a.kind == "table" and b.kind == "table" and m.state:may_be_one(a, b) then
    return graph:compute("eq", m.state:get(a, State.IDENTITY), m.state:get(b, State.IDENTITY))
  elseif a.pool and a.pool == b.pool then
    return graph:compute("eq", a.handle, b.handle)
  elseif a.kind == "struct" and values.category(a) == values.category(b) then
    if a.copy or b.copy then
      m:refuse "cannot compare a struct that may have been overwritten; compare indices"
    end
    return graph:compute("eq", a.pointer, b.pointer)
  end
  return constant(false)
end

return tables
