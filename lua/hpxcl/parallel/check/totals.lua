-- Combines the results of a checked reduction, as a kernel does.

local faults = require "hpxcl.parallel.check.faults"
local total_of_nothing = require "hpxcl.compiler.ir.nothing"

local OPERATIONS = {
  sum = { start = 0, combine = function(a, b) return a + b end },
  product = { start = 1, combine = function(a, b) return a * b end },
  min = { start = math.huge, combine = function(a, b) return b < a and b or a end },
  max = { start = -math.huge, combine = function(a, b) return a < b and b or a end },
}

---@class hpxcl.check.Total
---@field name string
---@field value any
---@field is_empty boolean
---@field has_floats boolean
local Total = {}
Total.__index = Total

---@param reduction "sum"|"product"|"min"|"max"
---@return hpxcl.check.Total
function Total.new(reduction)
  local total = { name = reduction, value = OPERATIONS[reduction].start, is_empty = true }
  return setmetatable(total, Total)
end

---@param value any
function Total:add(value)
  local kind = math.type(value)
  if not kind then faults.raise("out_of_range", "attempt to reduce a %s value", type(value)) end
  self.value = self.value and OPERATIONS[self.name].combine(self.value, value) or value
  self.is_empty, self.has_floats = false, self.has_floats or kind == "float"
end

---@param element any? the type that it is to be stored as
---@return number
function Total:result(element)
  if self.is_empty then return total_of_nothing(self.name, element) end
  return self.has_floats and self.value * 1.0 or self.value
end

return Total
