-- Copies a captured table for a launch, as compiler/front/tables/copied.lua expects it.
--
-- The copy is a list of 8-byte words, and a table is a handle: the position of its length. After
-- that come its highest integer key and its elements; before it, its fields, two words each. A
-- value is a number, a boolean or a handle, followed by its case's code if its column has several.

local core = require "hpxcl.core"
local hpxcl = require "hpxcl"
local lists = require "hpxcl.parallel.lists"
local steps = require "hpxcl.parallel.steps"

local math_type, rawget, type, metatable_of = math.type, rawget, type, debug.getmetatable
local case_name, pack_numbers = lists.case_name, core.pack_numbers

local HEADER = 2

---@class hpxcl.parallel.Packer
---@field words number[]
---@field used integer
---@field values integer how many have been copied
---@field numbers table<any, integer> of the copy's objects, as they are now
---@field handles table<hpxcl.front.Group, table<table, integer>>
---@field pending table[] the tables that have their place but not yet their contents
local Packer = {}
Packer.__index = Packer

-- Gives a table its place; nil if it does not fit its group.
function Packer:handle_of(object, group)
  local handles = self.handles[group] or {}
  self.handles[group] = handles
  if handles[object] then return handles[object] end
  local last = group.first - 1
  if group.elements then
    local first
    first, last = lists.span(object)
    if not first or first < group.first or group.is_list_only and not lists.is_sequence(object) then
      return nil
    end
  end
  self.values = self.values + #group.fields + (last + 1.0 - group.first)
  lists.check_size(self.values, group.copy.capture.name)
  local handle = self.used + 2 * #group.fields
  self.used = handle
    + HEADER
    + (last + 1 - group.first) * (group.elements and group.elements[2] and 2 or 1)
  handles[object], self.words[handle], self.words[handle + 1] = handle, rawlen(object), last
  table.insert(self.pending, { object, group, handle, last })
  return handle
end

-- False if the value is none of its column's cases.
function Packer:put(position, value, column)
  local kind = math_type(value) --[[@as string?]]
  local word = value
  local case = kind and column.case_of[kind]
  if not kind then
    kind = type(value)
    local object = kind == "table" and metatable_of(value)
      or (kind == "function" or kind == "userdata") and value
    local number = object and self.numbers[object] or nil
    case = (number or not object) and column.case_of[case_name(kind, value, number)]
    word = value == true and 1 or 0
    if case and case.group then word = self:handle_of(value, case.group) end
  elseif kind == "integer" and column[2] and not (column.has_large or lists.is_small(value)) then
    return false
  end
  if not (case and word) then return false end
  self.words[position] = word
  if column[2] then self.words[position + 1] = case.code end
  return true
end

function Packer:fill(object, group, handle, last)
  local words = self.words
  for number, column in ipairs(group.fields) do
    local position = handle - 2 * number
    words[position + 1] = 0
    if column.is_address then
      words[position] = steps.address(object)
    elseif not self:put(position, rawget(object, column.key), column) then
      return false
    end
  end
  local elements, position = group.elements, handle + HEADER
  for key = group.first, last do
    if not self:put(position, rawget(object, key), elements) then return false end
    position = position + (elements[2] and 2 or 1)
  end
  return true
end

local function pack_any(copy, root, ...)
  local packer = setmetatable(
    { words = {}, used = 0, values = 0, numbers = {}, handles = {}, pending = {} },
    Packer
  )
  for number, object in ipairs { ... } do
    packer.numbers[object] = number
  end
  if not packer:handle_of(root, copy.root) then return nil end
  for _, waiting in ipairs(packer.pending) do
    if not packer:fill(table.unpack(waiting)) then return nil end
  end
  return pack_numbers(packer.words, 0, packer.used - 1, copy.precision == "f32")
end

local function pack_list(copy, list, kind, first, last)
  if not first or first < copy.root.first then return nil end
  lists.check_size(last + 1.0 - copy.root.first, copy.capture.name)
  return pack_numbers(list, copy.root.first, last, copy.precision == "f32", kind)
end

local function pack(copy, object, ...)
  local column = copy.root.elements
  local only = not (copy.is_whole or column[2]) and column[1] and column[1].type
  if only ~= "integer" and only ~= "float" then
    return pack_any(copy, copy.is_whole and { object } or object, ...)
  end
  if core.seems_plain(object) then
    local length = rawlen(object)
    local bytes = pack_list(copy, object, only, 1, length)
    -- Counting the keys takes as long as packing, so it is done for new contents only.
    if bytes == copy.bytes or core.count_keys(object) == length then return bytes end
  end
  return pack_list(copy, object, only, lists.span(object))
end

-- A recording would put off writing a string until it is replayed, but not a list.
local function array_of(bytes)
  if not core.is_recording() then return hpxcl.array("i64", bytes) end
  local words = {}
  for n = 1, #bytes // 8 do
    words[n] = string.unpack("i8", bytes, 8 * n - 7)
  end
  return hpxcl.array("i64", words)
end

---An array with a table's contents; nil if they are not what the kernel was compiled for.
---@param copy hpxcl.front.Copy
---@param object table
---@param ... any the copy's objects, as they are now
---@return userdata?
return function(copy, object, ...)
  local bytes = pack(copy, object, ...)
  if not bytes then return nil end
  -- Mostly nothing has changed, and the last copy is on the device already.
  if bytes ~= copy.bytes then
    copy.array, copy.bytes = array_of(bytes), bytes
  end
  return copy.array
end
