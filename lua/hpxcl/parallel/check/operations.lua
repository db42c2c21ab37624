-- Checks a scan, or a reduction that is more than one name, as a plain loop that keeps the total.

local Total = require "hpxcl.parallel.check.totals"
local check = require "hpxcl.parallel.check"
local faults = require "hpxcl.parallel.check.faults"
local results = require "hpxcl.parallel.results"
local total_of_nothing = require "hpxcl.compiler.ir.nothing"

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
  local totals = {}
  for n, name in ipairs(names) do
    totals[n] = Total.new(name)
    if names.scan and name == "sum" then totals[n].value = nil end
  end
  local function add(...)
    local given = { fn(...) }
    for n, total in ipairs(totals) do
      total:add(given[n])
    end
  end
  return add,
    function()
      local list = {}
      for n, total in ipairs(totals) do
        list[n] = total:result()
      end
      return list
    end
end

local function first_extreme(name, fn)
  local best, has_floats = {}, false
  local function add(...)
    local own = { (fn(...)), ... }
    local value, held = own[1], best[1]
    if type(value) ~= "number" then
      faults.raise("out_of_range", "attempt to reduce a %s value", type(value))
    end
    has_floats = has_floats or math.type(value) == "float"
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
    if value == nil then faults.raise("out_of_range", "attempt to reduce a nil value") end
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

---@param space hpxcl.parallel.Space
---@param operation hpxcl.compiler.Operation
---@param fn function
---@param operate any
---@param out any
---@return any future
return function(space, operation, fn, operate, out)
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
  local future = check.perform(space, {
    caller = name == "collect" and name or scan and "scan" or "reduce",
    functions = { fn, name == "function" and operate or nil },
    turn = turn,
    results = so_far,
    out = out,
  })
  if space.into then return future end
  return results.after(future, function(first) return first, table.unpack(so_far(), 2) end)
end
