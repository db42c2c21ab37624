-- What the compiler and each launch both need to know of a captured table that is copied.

local core = require "hpxcl.core"

local MAX_VALUES = 65536
local TAIL = 32

-- Integers up to SMALL are exact in any float.
local lists = { SMALL = 1 << 24 }

---@param integer integer
function lists.is_small(integer) return -lists.SMALL <= integer and integer <= lists.SMALL end

---Raises `limit` for a copy of too many values.
---@param count number
---@param name string?
function lists.check_size(count, name)
  if count <= MAX_VALUES then return end
  local format = "table '%s' has over %d values to copy at each launch; put them in an hpxcl.array"
  error(core.error("limit", format:format(name or "?", MAX_VALUES)))
end

---A quick look at a long list, which shows its other keys unless a constructor mixed `a, b` with
---dozens of `[3] = c`. Lua keeps a list at the front of its table, and other keys behind it. Where
---the list has outgrown the front, that ends at a power of two, and the rest lie among those keys.
---@param list table
---@param length integer
function lists.seems_plain(list, length)
  local edge, last = 1, length - TAIL
  if length <= 2 * TAIL or next(list) ~= 1 or rawget(list, last) == nil then return false end
  while edge < last do
    if rawget(list, edge) == nil or next(list, edge) ~= edge + 1 then return false end
    edge = 2 * edge
  end
  for key in next, list, last do
    last = last + 1
    if key ~= last then return false end
  end
  return last == length
end

---The lowest and highest number among a table's keys, counting 1 and 0; nil if one is a fraction.
---@param object table
---@return integer?, integer?
function lists.span(object)
  local first, last = 1, rawlen(object)
  for key in next, object do
    local type = math.type(key)
    if type == "float" then return nil end
    if type then
      first, last = math.min(first, key), math.max(last, key)
    end
  end
  return first, last
end

---Whether a table's keys are 1 to its length, or some of those.
---@param object table
function lists.is_sequence(object)
  local length = rawlen(object)
  for key in next, object do
    if math.type(key) ~= "integer" or key < 1 or key > length then return false end
  end
  return true
end

---Whether a table has these keys and no others.
---@param object table
---@param keys any[]|"sequence"
function lists.has_keys(object, keys)
  if keys == "sequence" then return lists.is_sequence(object) end
  for _, key in
    ipairs(keys --[[@as any[] ]])
  do
    if rawget(object, key) == nil then return false end
  end
  return core.count_keys(object) == #keys
end

---What tells a column's cases apart.
---@param type string as `math.type` or `type` gives it
---@param value any
---@param number integer? of the object, or of a table's metatable
---@return string|integer
function lists.case_name(type, value, number)
  if type == "string" then return '"' .. value end
  return number and (type == "table" and number or -number) or type
end

return lists
