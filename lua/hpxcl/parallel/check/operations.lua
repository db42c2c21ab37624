-- A reduction or a scan as a plain loop that keeps the total, as a kernel would.

local faults = require "hpxcl.parallel.check.faults"
local total_of_nothing = require "hpxcl.compiler.ir.nothing"

local NAMED = {
  sum = { start = 0, combine = function(a, b) return a + b end },
  product = { start = 1, combine = function(a, b) return a * b end },
  min = { start = math.huge, combine = function(a, b) return b < a and b or a end },
  max = { start = -math.huge, combine = function(a, b) return a < b and b or a end },
}

local function refuse(value)
  faults.raise("out_of_range", "attempt to reduce a %s value", type(value))
end

local function is_float(value) return (math.type(value) or refuse(value)) == "float" end

-- A struct's reference ends with its index, and a kernel combines copies.
local function copy(value)
  if type(value) ~= "table" then return value end
  local made, metatable = {}, getmetatable(value)
  for key, field in pairs(value) do
    made[key] = copy(field)
  end
  return setmetatable(made, type(metatable) == "table" and metatable or nil)
end

local function is_earlier(a, b)
  for n = 2, #a do
    if a[n] ~= b[n] then return a[n] < b[n] end
  end
end

-- Each gives a function that takes one index's indices, and one that gives the results so far.

local function named(names, fn)
  local totals, has_floats, is_empty = {}, {}, true
  for n, name in ipairs(names) do
    -- A scan's sum starts from its first value, which may be -0.0.
    totals[n] = not (names.scan and name == "sum") and NAMED[name].start
  end
  local function add(...)
    local given = { fn(...) }
    for n, name in ipairs(names) do
      has_floats[n] = is_float(given[n]) or has_floats[n]
      totals[n] = totals[n] and NAMED[name].combine(totals[n], given[n]) or given[n]
    end
    is_empty = false
  end
  local function so_far(into)
    local list = {}
    for n, name in ipairs(names) do
      list[n] = is_empty and total_of_nothing(name, into and into[n].type)
        or has_floats[n] and totals[n] * 1.0
        or totals[n]
    end
    return list
  end
  return add, so_far
end

local function first_extreme(name, fn)
  local best, has_floats = {}, false
  local function add(...)
    local own = { (fn(...)), ... }
    local value, held = own[1], best[1]
    has_floats = is_float(value) or has_floats
    if value ~= value then return end
    local wins = not held
      or (name == "argmin" and value < held or name == "argmax" and value > held)
    if wins or value == held and is_earlier(own, best) then best = own end
  end
  local function so_far()
    if has_floats and best[1] then best[1] = best[1] * 1.0 end
    return best
  end
  return add, so_far
end

local function by_function(operate, fn)
  local total
  local function add(...)
    local value = copy((fn(...)))
    if value == nil then refuse(value) end
    if total ~= nil then value = copy(operate(total, value)) end
    total = value
  end
  return add, function() return { total } end
end

local function collecting(out, fn)
  local count = 0
  local function add(i)
    local value = fn(i)
    if value == nil then return end
    count = count + 1
    out[count] = value
  end
  return add, function() return { count } end
end

---@param operation hpxcl.compiler.Operation
---@param fn function
---@param operate any
---@param out any
---@return hpxcl.check.Job
return function(operation, fn, operate, out)
  local name = operation[1]
  local add, so_far
  if name == "collect" then
    add, so_far = collecting(out, fn)
  elseif name == "function" then
    add, so_far = by_function(operate, fn)
  elseif name == "argmin" or name == "argmax" then
    add, so_far = first_extreme(name, fn)
  else
    add, so_far = named(operation, fn)
  end
  local scan = name ~= "collect" and operation.scan
  local before = scan == "exclusive" and total_of_nothing(name, out.type)
  local function turn(i, ...)
    add(i, ...)
    if scan then out[i] = before or so_far()[1] end
    before = before and so_far()[1]
  end
  return {
    caller = name == "collect" and name or scan and "scan" or "reduce",
    functions = { fn, name == "function" and operate or nil },
    turn = turn,
    results = so_far,
    out = out,
  }
end
