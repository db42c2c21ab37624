-- Captured tables that each launch copies to the device, so that a kernel can compute their keys.
--
-- The tables that one path of keys leads to, such as every `scene[k].centre`, form a group. Only
-- the fields that the kernel reads are copied: each is a column, whose cases are what those tables
-- hold there now. parallel/packing.lua has the layout, and does the copying.

local State = require "hpxcl.compiler.front.state"
local constant = require("hpxcl.compiler.ir.node").constant
local elements = require "hpxcl.compiler.ir.elements"
local lists = require "hpxcl.parallel.lists"
local numbers = require "hpxcl.compiler.front.numbers"
local values = require "hpxcl.compiler.front.values"

local NIL, ZERO, WORD = values.NIL, constant(0), elements.i64

local MAX_DEPTH = 6 -- of groups; deeper tables join the group that holds them

---@class hpxcl.front.Copy
---@field capture hpxcl.front.Capture
---@field is_whole boolean? the root is a list of one: the captured table
---@field root hpxcl.front.Group
---@field pointer hpxcl.ir.Node
---The metatables, functions and data in it, which are not copied.
---@field objects hpxcl.front.Capture[]
---@field precision "f32"|"f64"
---@field found_at table<table, { holder: table, key: any }>? until the plan is made
---@field groups hpxcl.front.Group[]
---@field bytes string? what the last launch copied
---@field array any and where to

---@class hpxcl.front.Group
---@field copy hpxcl.front.Copy
---@field parent hpxcl.front.Group?
---@field depth integer
---@field signature string the names of its first table's fields
---@field metatable integer? which of the objects
---@field members table[]? with each as a key too, until the plan is made
---@field fields hpxcl.front.CopiedColumn[] also by key in `field_of`
---@field field_of table<any, hpxcl.front.CopiedColumn>
---@field elements hpxcl.front.CopiedColumn?
---@field first integer the lowest key of an element
---@field is_list_only boolean? `pairs` has been used on it

---Its list items are its cases, which `case_of` also has by what tells them apart: a type's name, a
---string in quotes, or an object's or a metatable's number.
---@class hpxcl.front.CopiedColumn
---@field [integer] { code: integer, type: string, group: hpxcl.front.Group?, object: integer? }
---@field case_of table<any, table>
---@field key any
---@field number integer? among its group's fields
---@field is_address boolean? it holds what tells its tables apart
---@field is_used boolean? code has been made for its cases
---@field has_large boolean? an integer that a float may not hold

local copied = {}

local function capture_at(m, copy, holder, key)
  local place = copy.found_at[holder]
  if copy.is_whole and not place then return copy.capture end
  return m.captures:child(
    place and capture_at(m, copy, place.holder, place.key) or copy.capture,
    "raw",
    key
  )
end

local function object_number(copy, actual, find_capture)
  for n, capture in ipairs(copy.objects) do
    if rawequal(capture.actual, actual) then return n end
  end
  table.insert(copy.objects, find_capture())
  return #copy.objects
end

local function signature_of(actual)
  local names = {}
  for key in next, actual do
    if type(key) == "string" then table.insert(names, key) end
  end
  table.sort(names)
  return table.concat(names, " ")
end

local function new_group(copy, parent, signature, metatable)
  local group =
    { copy = copy, parent = parent, signature = signature, metatable = metatable, first = 1 }
  group.depth, group.members, group.fields, group.field_of =
    parent and parent.depth + 1 or 0, {}, {}, {}
  table.insert(copy.groups, group)
  return group
end

-- A table that looks like one above it is a link in a tree or a chain, and joins that one's group.
local function group_for(holder, actual, metatable)
  local signature, above = signature_of(actual), holder
  while above.parent do
    local is_alike = signature ~= "" and above.signature == signature or holder.depth >= MAX_DEPTH
    if is_alike and above.metatable == metatable then return above end
    above = above.parent
  end
  return new_group(holder.copy, holder, signature, metatable)
end

local function new_case(m, group, value, type, number)
  local case = { type = type }
  if type == "table" then
    case.group = group_for(group, value, number)
    case.code = 2 * m:tag_number(case.group)
  elseif type == "string" then
    case.value = values.string(value)
    case.code = 2 * m:tag_number(case.value)
  elseif number then
    case.object, case.code = number, -number
  else
    local is_number = type == "integer" or type == "float"
    case.code = 2 * m:tag_number(is_number and "number" or type) + (type == "integer" and 1 or 0)
  end
  return case
end

-- Gives a column the case for one value. A table that is new to its group is added to `pending`.
local function note(m, group, column, holder, key, pending)
  local copy, value = group.copy, rawget(holder, key)
  local type, number = math.type(value) or type(value), nil
  local function capture() return capture_at(m, copy, holder, key) end
  if type == "table" then
    if value ~= copy.capture.actual or copy.is_whole then
      copy.found_at[value] = copy.found_at[value] or { holder = holder, key = key }
    end
    local metatable = debug.getmetatable(value)
    number = metatable
      and object_number(
        copy,
        metatable,
        function() return m.captures:child(capture(), "metatable") end
      )
  elseif type == "function" or type == "userdata" or type == "thread" then
    number = object_number(copy, value, capture)
  end
  local name = lists.case_name(type, value, number)
  if not column.case_of[name] then
    column.case_of[name] = new_case(m, group, value, type, number)
    table.insert(column, column.case_of[name])
    m.must_repeat = m.must_repeat or column.is_used
  end
  if type == "integer" and not (column.has_large or lists.is_small(value)) then
    column.has_large, m.must_repeat = true, m.must_repeat or column.is_used
  end
  local child = column.case_of[name].group
  if child and not child.members[value] then
    child.members[value], child.members[#child.members + 1] = true, value
    table.insert(pending, { group = child, actual = value })
  end
end

local function note_elements(m, group, actual, pending)
  local first, last = lists.span(actual)
  if not first then
    m:refuse "a table with a computed key has keys that are fractions; use integers"
  end
  if first < group.first then
    group.first, m.must_repeat = first, m.must_repeat or group.elements.is_used
    for _, member in ipairs(group.members) do
      table.insert(pending, { group = group, actual = member })
    end
  end
  lists.check_size(last + 0.0 - group.first + 1, group.copy.capture.name)
  for key = group.first, last do
    note(m, group, group.elements, actual, key, pending)
  end
end

-- Shows every member of a group to its columns, and so on for the tables that those lead to.
local function survey(m, group)
  local pending = {}
  for n, member in ipairs(group.members) do
    pending[n] = { group = group, actual = member }
  end
  for n, item in ipairs(pending) do
    lists.check_size(n / 2, group.copy.capture.name)
    for _, column in ipairs(item.group.fields) do
      if not column.is_address then
        note(m, item.group, column, item.actual, column.key, pending)
      end
    end
    if item.group.elements then note_elements(m, item.group, item.actual, pending) end
  end
end

local function load(m, group, word, element)
  local offset = m.graph:compute("mul", word, constant(WORD.size // element.size))
  return m.graph:add("load", element, group.copy.pointer, offset)
end

local function plain_value(m, group, column, word, code)
  local graph, union, number = m.graph, { kind = "union" }, nil
  local name = group.copy.capture.name
  for _, case in ipairs(column) do
    if case.type == "integer" or case.type == "float" then
      local own = load(m, group, word, case.type == "float" and elements[graph.precision] or WORD)
      number = number and { [case.type] = own, [number.kind] = number } or own
    elseif not case.object then
      local payload = (case.group or case.type == "boolean") and load(m, group, word, WORD)
      local item = case.group
        and { kind = "copied", group = case.group, handle = payload, name = name }
      table.insert(
        union,
        item or case.value or payload and graph:compute("lt", ZERO, payload) or NIL
      )
    end
  end
  if number and not number.op then
    local is_integer = graph:compute("eq", code, constant(column.case_of.integer.code))
    number.float =
      graph:compute("select", is_integer, graph:compute("to_float", number.integer), number.float)
    number.kind, number.is_integer, number.bound =
      "mixed", is_integer, column.has_large and math.huge or lists.SMALL
  end
  union[#union + 1] = number
  if not union[2] then return union[1] or NIL end
  union.tag = graph:compute("shr", code, constant(1))
  return union
end

-- The value whose first word is `word`. Where there are several cases, the next word says which.
local function read(m, group, column, word)
  local graph, objects = m.graph, {}
  column.is_used = true
  local code = column[2] and load(m, group, graph:compute("add", word, constant(1)), WORD)
  for _, case in ipairs(column) do
    if case.object then table.insert(objects, case) end
  end
  if not objects[1] then return plain_value(m, group, column, word, code) end
  local function is_object(n) return graph:compute("eq", code, constant(objects[n].code)) end
  return m:switch(#objects + (#column > #objects and 1 or 0), is_object, function(n)
    if not objects[n] then return { plain_value(m, group, column, word, code) } end
    return { m.captures:value(group.copy.objects[objects[n].object]) }
  end)[1]
end

local function header_word(m, object, number)
  return load(m, object.group, m.graph:compute("add", object.handle, constant(number)), WORD)
end

---@param m hpxcl.front.Machine
function copied.length(m, object) return header_word(m, object, 0) end

---@param m hpxcl.front.Machine
function copied.get_index(m, object, number)
  local graph, group = m.graph, object.group
  if not group.elements then
    group.elements = { case_of = {} }
    survey(m, group)
  end
  local index, is_integer = numbers.as_key(m, number)
  local is_present = graph:compute(
    "both",
    is_integer,
    graph:compute("is_between", index, constant(group.first), header_word(m, object, 1))
  )
  local position = graph:compute(
    "mul",
    graph:compute("sub", index, constant(group.first)),
    constant(group.elements[2] and 2 or 1)
  )
  local word = graph:compute("add", object.handle, graph:compute("add", position, constant(2)))
  return m:optional(
    is_present,
    read(m, group, group.elements, graph:compute("select", is_present, word, ZERO))
  )
end

---@param m hpxcl.front.Machine
function copied.get_key(m, object, key)
  local group = object.group
  if key == State.METATABLE then
    return group.metatable and m.captures:value(group.copy.objects[group.metatable]) or NIL
  end
  if math.type(key) == "integer" then return copied.get_index(m, object, constant(key)) end
  if not group.field_of[key] then
    local column =
      { case_of = {}, key = key, number = #group.fields + 1, is_address = key == State.IDENTITY }
    column[1] = column.is_address and { type = "integer" } or nil
    group.field_of[key], group.fields[column.number] = column, column
    survey(m, group)
  end
  local column = group.field_of[key]
  return read(m, group, column, m.graph:compute("add", object.handle, constant(-2 * column.number)))
end

---@param m hpxcl.front.Machine
function copied.keys(m, object)
  for _, member in ipairs(object.group.members) do
    if not lists.is_sequence(member) then
      m:refuse "cannot go through the fields of a table that a computed key found; name them"
    end
  end
  object.group.is_list_only = true
end

local function new_copy(m, capture, is_whole)
  local copy = {
    capture = capture,
    is_whole = is_whole,
    objects = {},
    found_at = {},
    groups = {},
    precision = m.graph.precision,
  }
  local root = is_whole and { capture.actual } or capture.actual
  copy.root = new_group(copy, nil, "")
  copy.root.members = { root, [root] = true }
  copy.pointer = m.captures:parameter("global", { copy = copy, name = capture.name or "table" })
  return copy
end

---A captured table's elements, as a copied table.
---@param m hpxcl.front.Machine
---@param capture hpxcl.front.Capture
---@return hpxcl.front.Value
function copied.of(m, capture)
  capture.copy = capture.copy or new_copy(m, capture)
  return { kind = "copied", group = capture.copy.root, handle = ZERO }
end

---A captured table with its fields too, for a loop that follows links from it.
---@param m hpxcl.front.Machine
---@param capture hpxcl.front.Capture
---@return hpxcl.front.Value
function copied.whole(m, capture)
  capture.whole = capture.whole or new_copy(m, capture, true)
  local list = copied.get_key(m, { kind = "copied", group = capture.whole.root, handle = ZERO }, 1)
  return m.narrowed(list, values.is_present)
end

return copied
