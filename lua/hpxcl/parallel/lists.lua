-- What the compiler and each launch both need to know of a captured table that is copied.

local core = require "hpxcl.core"

local MAX_VALUES = 65536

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

---The lowest and highest number among a table's keys, counting 1 and 0; nil if one is a fraction.
---@param object table
---@return integer?, integer?
function lists.span(object)
  local first, last = core.survey_keys(object)
  return first, last
end

---Whether a table's keys are 1 to its length, or some of those.
---@param object table
function lists.is_sequence(object) return select(3, core.survey_keys(object)) == true end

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
