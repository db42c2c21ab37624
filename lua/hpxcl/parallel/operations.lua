-- Reductions that are more than one name, and scans, which the compiler takes for reductions too.

local cache = require "hpxcl.parallel.cache"
local core = require "hpxcl.core"
local mistakes = require "hpxcl.mistakes"
local read_space = require "hpxcl.parallel.space"
local reductions = require "hpxcl.compiler.ir.reductions"

local bad_argument = mistakes.bad_argument

local MAX_NAMES = 20
local NAMES = "'sum', 'product', 'min' or 'max'"
local SCAN_KEYS = "exclusive? into after queue timed device precision fast check seed"

local known = {}

local operations = {}

local function invalid(given)
  if type(given) == "string" then return ("invalid option '%s'"):format(given) end
  return mistakes.expected("name", given)
end

---The one table that stands for an operation.
---@param operation hpxcl.compiler.Operation
---@return hpxcl.compiler.Operation
function operations.intern(operation)
  local key = ("%s %s %s"):format(table.concat(operation, " "), operation.is_list, operation.scan)
  known[key] = known[key] or operation
  return known[key]
end

---What `reduce` was given in place of a plain name.
---@param given any
---@return hpxcl.compiler.Operation?, string? problem
function operations.read(given)
  if type(given) == "function" then return operations.intern { "function" } end
  if given == "argmin" or given == "argmax" then return operations.intern { given } end
  if type(given) ~= "table" then
    local format = "%s; use %s, a list of those, 'argmin', 'argmax' or a function"
    return nil, format:format(invalid(given), NAMES)
  end
  local names = { is_list = true }
  if #given < 1 or #given > MAX_NAMES then
    return nil, ("a list has 1 to %d names"):format(MAX_NAMES)
  end
  for n = 1, #given do
    names[n] = given[n]
    if not reductions[names[n]] then
      return nil, ("%s in the list; use %s"):format(invalid(names[n]), NAMES)
    end
  end
  return operations.intern(names)
end

---@param out any
---@param given any
---@param options any
---@return hpxcl.parallel.Space, hpxcl.compiler.Operation
function operations.read_scan(out, given, options)
  local range = mistakes.options(4, "scan", options, SCAN_KEYS)
  local is_exclusive = range.exclusive
  mistakes.check_data(1, "scan", out, 1)
  if type(given) ~= "function" and not reductions[given] then
    bad_argument(2, "scan", ("%s; use %s, or a function"):format(invalid(given), NAMES))
  end
  if is_exclusive and type(given) == "function" then
    bad_argument(4, "scan", "exclusive: a function has no value to start from; use a name")
  end
  range[1], range.exclusive = #out, nil
  local space, problem = read_space(range, "reduce")
  local name = type(given) == "function" and "function" or given
  return space or bad_argument(4, "scan", problem),
    operations.intern { name, scan = is_exclusive and "exclusive" or "inclusive" }
end

---@param type any
---@param range any
---@return hpxcl.parallel.Space space
---@return any array with room for a value from every index
function operations.read_collect(type, range)
  local space, problem = read_space(range, "collect")
  if not space then return bad_argument(2, "collect", problem) end
  if space.dimensions > 1 then bad_argument(2, "collect", "a range of one dimension expected") end
  if core.is_recording() then
    bad_argument(2, "collect", "cannot be recorded, as the length varies; use hpxcl.scan")
  end
  return space, mistakes.on_behalf(1, "collect", core.array, type, space.count, { zero = false })
end

---What is wrong with a space's `into`, or with the lack of one.
---@param space hpxcl.parallel.Space
---@param operation hpxcl.compiler.Operation
---@return string?
function operations.check_into(space, operation)
  local into, name = space.into, operation[1]
  if not into then
    return core.is_recording() and "only a result that goes 'into' a variable can be recorded"
      or nil
  end
  local count = operation.is_list and #operation
    or (name == "argmin" or name == "argmax") and 1 + space.dimensions
  if count == (type(into) == "table" and #into) then return nil end
  return count and ("into must be a list of %d variables, one for each result"):format(count)
    or "into must be a variable, or data of one element"
end

---Launches a space that is not empty.
---@param position integer of the argument with the options
---@param caller string
---@param space hpxcl.parallel.Space
---@param operation hpxcl.compiler.Operation
---@param fn function
---@param operate any the script's operation, if that is a function
---@param out any a scan's
---@return any future
function operations.launch(position, caller, space, operation, fn, operate, out)
  if type(operate) ~= "function" then operate = nil end
  local function bundle() return fn, operate, out end
  return (
    mistakes.on_behalf(position, caller, cache.run, core.fingerprint(fn), bundle, space, operation)
  )
end

return operations
