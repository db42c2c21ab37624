-- Takes numbers, booleans and tables of one form apart into nodes, and puts them together again.

local indexing = require "hpxcl.compiler.front.indexing"
local inside = require("hpxcl.compiler.front.forms").inside
local node = require "hpxcl.compiler.ir.node"
local numbers = require "hpxcl.compiler.front.numbers"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local NIL, ZERO, ONE = values.NIL, node.constant(0), node.constant(1)
local MAX_NESTING = 6

---A leaf has a `kind` and a place. A table has `keys`, with the outline of each as a list item.
---A mixed leaf has three parts: a float, an integer, and one that is 0 unless the integer counts.
---@class hpxcl.front.Outline
---@field [integer] hpxcl.front.Outline
---@field kind "integer"|"float"|"mixed"|"boolean"|nil
---@field at integer? among the parts
---@field site hpxcl.front.Site? keeps the `wider_kind` that earlier attempts have found it to need
---@field keys any[]?
---@field metatable hpxcl.front.Value?

local leaves = {}

local function append(list, more) table.move(more, 1, #more, #list + 1, list) end

local function keys_not_nil(m, object)
  local keys = {}
  for _, key in ipairs(tables.keys(m, object) or {}) do
    if values.is_present(m.state:get(object, key)) then table.insert(keys, key) end
  end
  return keys
end

-- A struct's array field counts as a list.
local function keys_of(m, value)
  if value.kind == "table" then return keys_not_nil(m, value) end
  if tables.is_table(value) then return tables.keys(m, value) end
  local length = value.kind == "data" and not value.is_variable and value.length1.value
  if not length or value.rank > 1 then return nil end
  local keys = {}
  for n = 1, length do
    keys[n] = n
  end
  return keys
end

local function field(m, value, key) return indexing.get(m, value, values.from_literal(key)) end

local FIRST_KIND = { ["nil"] = "integer", mixed = "float" }
local WIDER_KIND = { integer = "float", float = "mixed" }

local function outline_of(m, value, blanks, site, depth)
  if value.kind == "union" then
    local first -- on its own path, where its fields may be read
    m:dispatch(value, function(item)
      if values.is_present(item) then first = first or outline_of(m, item, blanks, site, depth) end
    end)
    return first or outline_of(m, NIL, blanks, site, depth)
  end
  if value.kind == "nil" or value.kind == "boolean" or values.is_number(value) then
    local kind, at = site.wider_kind or FIRST_KIND[value.kind] or value.kind, #blanks + 1
    append(blanks, kind == "mixed" and { node.blank "float", ZERO, ZERO } or { node.blank(kind) })
    return { kind = kind, at = at, site = site }
  end
  local keys = depth < MAX_NESTING and keys_of(m, value) or nil
  local metatable = keys and tables.metatable(m, value)
  if not (metatable and values.is_timeless(metatable)) then
    m:refuse(
      "cannot combine %s; use numbers, booleans, or tables of them with fixed keys",
      values.describe(value)
    )
  end
  local outline = { keys = keys, metatable = metatable }
  for n, key in ipairs(outline.keys) do
    outline[n] =
      outline_of(m, field(m, value, key), blanks, inside(inside(site, "fields"), key), depth + 1)
  end
  return outline
end

---The outline of a value. Adds a constant like each of its parts to a list.
---@param m hpxcl.front.Machine
---@param value hpxcl.front.Value
---@param blanks hpxcl.ir.Node[]
---@return hpxcl.front.Outline
function leaves.outline(m, value, blanks)
  local site = m:new_site "outline"
  return m:holding({ value }, function() return outline_of(m, value, blanks, site, 0) end)
end

---The parts of a mixed leaf. For a whole float, the integer is that number too.
---@param m hpxcl.front.Machine
---@param number hpxcl.front.Value
---@return hpxcl.ir.Node[]
function leaves.of_mixed(m, number)
  local mixed = values.as_mixed(m.graph, number)
  local flag = m.graph:compute("select", mixed.is_integer, ONE, ZERO)
  return { mixed.float, (numbers.as_key(m, number)), flag }
end

local function actual(metatable) return metatable.capture and metatable.capture.actual end

local function fits(m, outline, value)
  if outline.kind == "boolean" then return value.kind == "boolean" end
  if outline.kind then return values.is_number(value) end
  local keys = keys_of(m, value)
  return keys
    and #keys == #outline.keys
    and actual(tables.metatable(m, value)) == actual(outline.metatable)
end

local function split_item(m, outline, value)
  if not fits(m, outline, value) then
    local format = "the values must be of one form, with the same keys and metatable, but one is %s"
    m:mistake(NIL, format, values.describe(value))
    return {}
  end
  if outline.kind == "mixed" then return leaves.of_mixed(m, value) end
  if outline.kind == "float" and numbers.is_exact(m, value) then
    return { numbers.to_float(m, value) }
  end
  if outline.kind == value.kind then return { value } end
  if outline.kind then
    outline.site.wider_kind = WIDER_KIND[outline.kind]
    m.start_again()
  end
  local parts = {}
  for n, key in ipairs(outline.keys) do
    append(parts, leaves.split(m, outline[n], field(m, value, key)))
  end
  return parts
end

---A value's leaves, in order. The path fails if it has another outline.
---@param m hpxcl.front.Machine
---@param outline hpxcl.front.Outline
---@param value hpxcl.front.Value
---@return hpxcl.ir.Node[]
function leaves.split(m, outline, value)
  local function split(item) return split_item(m, outline, item) end
  return m:holding({ value }, function() return m:dispatch_all(value, split) end)
end

---@param m hpxcl.front.Machine
---@param outline hpxcl.front.Outline
---@param parts hpxcl.ir.Node[]
---@return hpxcl.front.Value
function leaves.join(m, outline, parts)
  if outline.kind == "mixed" then
    local float, integer, flag = table.unpack(parts, outline.at)
    return numbers.mixed(m, float, integer, m.graph:compute("lt", ZERO, flag), math.huge)
  end
  if outline.at then return parts[outline.at] end
  local made = tables.new(m)
  for n, key in ipairs(outline.keys) do
    tables.set(m, made, values.from_literal(key), leaves.join(m, outline[n], parts))
  end
  if values.is_present(outline.metatable) then tables.set_metatable(m, made, outline.metatable) end
  return made
end

return leaves
