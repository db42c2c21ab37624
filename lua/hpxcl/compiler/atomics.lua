-- hpxcl.atomic_* as the interpreter runs them. In a kernel they are compiled to device atomics.

local core = require "hpxcl.core"

local function atomic(combine)
  ---@param data table|userdata
  ---@param index integer
  ---@param value number
  ---@return number previous
  return function(data, index, value)
    local key = index == 1 and core.kind(data) == "variable" and "value" or index
    local previous = data[key]
    data[key] = combine(previous, value)
    return previous
  end
end

return {
  add = atomic(function(a, b) return a + b end),
  min = atomic(math.min),
  max = atomic(math.max),
}
