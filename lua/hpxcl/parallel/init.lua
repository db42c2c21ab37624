-- Kernels written in Lua: the public functions.

local atomics = require "hpxcl.parallel.atomics"
local cache = require "hpxcl.parallel.cache"
local compiler = require "hpxcl.compiler"
local core = require "hpxcl.core"
local kernels = require "hpxcl.compiler.opencl.kernels"
local launcher = require "hpxcl.parallel.launcher"
local mistakes = require "hpxcl.mistakes"
local operations = require "hpxcl.parallel.operations"
local read_space = require "hpxcl.parallel.space"
local reductions = require "hpxcl.compiler.ir.reductions"
local results = require "hpxcl.parallel.results"
local total_of_nothing = require "hpxcl.compiler.ir.nothing"

local bad_argument, on_behalf = mistakes.bad_argument, mistakes.on_behalf
local fingerprint, run = core.fingerprint, cache.run

local checks_all = os.getenv "HPXCL_CHECK" == "1"
local checker ---@type any

local function is_checked(space)
  local is_asked = space.check or checks_all and not core.is_recording()
  checker = checker or is_asked and require "hpxcl.parallel.check"
  return is_asked or checker and checker.is_running()
end

local function not_lua(fn)
  return "Lua function expected, got " .. (type(fn) == "function" and "C function" or type(fn))
end

local parallel = {}
for action, fn in pairs(atomics) do
  parallel["atomic_" .. action] = fn
end

---Runs `fn(i, ...)` on a device for every index of the range, in any order.
---@param range integer|table
---@param fn function
---@return any future
function parallel.parallel_for(range, fn)
  local space, problem = read_space(range, "parallel_for")
  if not space then return bad_argument(1, "parallel_for", problem) end
  local key = fingerprint(fn) or bad_argument(2, "parallel_for", not_lua(fn))
  if is_checked(space) then return checker.run(space, fn) end
  if range ~= space.count then return (on_behalf(1, "parallel_for", run, key, fn, space)) end
  return run(key, fn, space)
end

-- The setup that a launch would use, its device, and the values of its parameters.
local function inspect(position, caller, space, fn, mode)
  local inspecting = { inspects = true }
  for key, value in pairs(space) do
    inspecting[key] = value
  end
  local launch, found = launcher.new(compiler.plan(fn, mode, space.into)), {}
  on_behalf(position, caller, function() found = { launch(fn, inspecting) } end)
  return found[1] or launcher.refuse(), found[2], table.move(found, 3, #found, 1, {})
end

local function nothing() end

-- A kernel gives even this result, so that the options and `into` work as for any other range.
local function reduce_nothing(space, given, fn)
  local options, into = space.options or {}, space.into
  local probe = cache.mode_of(space, reductions[given] and given)
  space.into = probe.reduction and into
  options.device = options.device or select(2, inspect(1, "reduce", space, fn, probe))
  options[1], options.precision = 1, space.precision
  if not (reductions[given] or type(given) == "table") then
    return results.after(parallel.parallel_for(options, nothing), function() return nil end)
  end
  local totals = {}
  for n, name in ipairs(reductions[given] and { given } or given) do
    local variable = type(into) == "table" and into[n] or into
    totals[n] = total_of_nothing(name, variable and variable.type)
  end
  options.into = into
  return parallel.reduce(options, given, function() return table.unpack(totals) end)
end

local function operate(position, caller, space, operation, fn, given, out)
  local problem = operations.check_into(space, operation)
  if problem then bad_argument(position, caller, problem) end
  if is_checked(space) then return checker.run(space, fn, operation, given, out) end
  if space.count == 0 then return reduce_nothing(space, given, fn) end
  return operations.launch(position, caller, space, operation, fn, given, out)
end

---Combines what `fn` returns for every index of the range, on a device.
---@param range integer|table
---@param reduction any a name, a list of names or a function
---@param fn function
---@return any future
function parallel.reduce(range, reduction, fn)
  local space, problem = read_space(range, "reduce")
  if not space then return bad_argument(1, "reduce", problem) end
  local operation
  if not reductions[reduction] then
    operation, problem = operations.read(reduction)
    if not operation then bad_argument(2, "reduce", problem) end
  end
  local key = fingerprint(fn) or bad_argument(3, "reduce", not_lua(fn))
  if operation then return operate(1, "reduce", space, operation, fn, reduction) end
  if type(space.into) == "table" then
    bad_argument(1, "reduce", operations.check_into(space, { reduction }))
  end
  if is_checked(space) then return checker.run(space, fn, { reduction }) end
  if space.count == 0 then return reduce_nothing(space, reduction, fn) end
  if range ~= space.count then return (on_behalf(1, "reduce", run, key, fn, space, reduction)) end
  return run(key, fn, space, reduction)
end

---Stores in each `out[i]` what `fn` returns up to `i`, combined.
---@param out any
---@param given string|function
---@param fn function
---@param options table?
---@return any future
function parallel.scan(out, given, fn, options)
  local space, operation = operations.read_scan(out, given, options)
  if not fingerprint(fn) then bad_argument(3, "scan", not_lua(fn)) end
  return operate(4, "scan", space, operation, fn, given, out)
end

---The future of an array of what `fn` returns other than nil, in order.
---@param type any
---@param range integer|table
---@param fn function
---@return any future
function parallel.collect(type, range, fn)
  local space, out = operations.read_collect(type, range)
  if not fingerprint(fn) then bad_argument(3, "collect", not_lua(fn)) end
  local operation = operations.intern { "collect", scan = "inclusive" }
  local queue = space.options and space.options.queue
  return results.after(operate(2, "collect", space, operation, fn, nil, out), function(count)
    local all <close> = out
    if not count or count == 0 then return core.array(type, 0) end
    local places = all:locations()
    local device = places[1] ~= "host" and places[1] or places[2]
    if not device then
      local filled <close> = all:sub(1, count)
      return filled:copy()
    end
    -- A kernel leaves the copy on the device, where the next one will want it.
    local kept = { count, device = device, queue = queue, precision = space.precision }
    return parallel.tabulate(type, kept, function(i) return all[i] end)
  end)
end

---@return any space, any setup, any device, any arguments
local function inspect_either(position, caller, range, fn)
  local space, problem =
    read_space(range, type(range) == "table" and range.into and "reduce" or "parallel_for")
  if not space then return bad_argument(position, caller, problem) end
  local mode = cache.mode_of(space)
  mode.may_reduce = true
  return space, inspect(position, caller, space, fn, mode)
end

---The OpenCL C that `fn` becomes: as a sum if it returns a number, else as a parallel_for.
---@param fn function
---@param range? integer|table
---@return string
function parallel.source(fn, range)
  if not fingerprint(fn) then bad_argument(1, "source", not_lua(fn)) end
  local indices = math.min(math.max(debug.getinfo(fn, "u").nparams, 1), 8)
  local space, setup, device =
    inspect_either(2, "source", range or { string.byte(("\1"):rep(indices), 1, -1) }, fn)
  if setup.is_spread then setup = setup:on_lead(space, device) end
  local function with_checks(holds)
    return setup.owner:arrange(setup.layout, space, setup.given, nil, function() return holds end)
  end
  local checked, unchecked = with_checks(false), with_checks(true)
  if checked.variant == unchecked.variant then return (kernels.source(unchecked)) end
  return (kernels.source(checked, unchecked))
end

---How `fn` would run over the range, and what would make it faster.
---@param range integer|table
---@param fn function
---@return string
function parallel.explain(range, fn)
  if not fingerprint(fn) then bad_argument(2, "explain", not_lua(fn)) end
  local space, setup, device, arguments = inspect_either(1, "explain", range, fn)
  local explain = require "hpxcl.parallel.explain"
  if not setup.is_spread then return explain(setup, space, device) end
  local parts, first, own_space, member =
    require "hpxcl.group.explain"(setup, space, device, arguments)
  return parts .. "\nThe first launch has " .. explain(first, own_space, member)
end

---An array shaped like the range, holding what `fn` returns for each index.
---@param type any
---@param range integer|table
---@param fn function
---@return any array, any? future
function parallel.tabulate(type, range, fn)
  local space, problem = read_space(range, "parallel_for")
  if not space then return bad_argument(2, "tabulate", problem) end
  local key = fingerprint(fn) or bad_argument(3, "tabulate", not_lua(fn))
  local array, filler = require "hpxcl.parallel.tabulate"(type, space, fn)
  local future = is_checked(space) and checker.run(space, filler)
    or on_behalf(2, "tabulate", run, key ~ fingerprint(filler), filler, space)
  if space.options and space.options.timed then return array, future end
  return array
end

return parallel
