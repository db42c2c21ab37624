-- hpxcl.atomic_* as the interpreter runs them. In a kernel they are compiled to device atomics.

local core = require "hpxcl.core"
local mistakes = require "hpxcl.mistakes"

local function atomic(name, combine)
  local function check(position, valid, expected, given)
    if valid then return end
    mistakes.bad_argument(position, name, ("%s expected, got %s"):format(expected, type(given)))
  end

  ---@param data table|userdata
  ---@param index integer
  ---@param value number
  ---@return number previous
  return function(data, index, value)
    local element, _, is_variable = core.describe_data(data)
    check(1, element or type(data) == "table", "buffer, array or variable", data)
    check(2, type(index) == "number", "number", index)
    check(3, type(value) == "number", "number", value)
    local key = is_variable and index == 1 and "value" or index
    local previous = (key == "value" or not is_variable) and data[key]
    if not previous then return mistakes.bad_argument(2, name, "index out of range") end
    check(1, type(previous) == "number", "data of numbers", previous)
    data[key] = combine(previous, value)
    return previous
  end
end

return {
  add = atomic("atomic_add", function(a, b) return a + b end),
  min = atomic("atomic_min", math.min),
  max = atomic("atomic_max", math.max),
}
