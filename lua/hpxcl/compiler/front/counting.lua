-- The arithmetic of a numeric `for`.

local constant = require("hpxcl.compiler.ir.node").constant
local numbers = require "hpxcl.compiler.front.numbers"
local values = require "hpxcl.compiler.front.values"

local ZERO_STEP = "'for' step is zero"

local counting = {}

local function by_direction(m, step, upwards, downwards)
  return m.graph:compute("select", numbers.compare(m, "lt", constant(0), step), upwards, downwards)
end

local function is_within(m, counter, limit, step)
  local upwards = numbers.compare(m, "le", counter, limit)
  return by_direction(m, step, upwards, numbers.compare(m, "le", limit, counter))
end

local function start_integers(m, first, limit, step)
  local graph = m.graph
  numbers.check_nonzero(m, step, ZERO_STEP)
  local runs = is_within(m, first, limit, step)
  if limit.kind == "integer" then return runs, first, limit, step end
  local float = numbers.to_float(m, limit)
  local whole = graph:compute(
    "saturate",
    by_direction(m, step, graph:compute("floor", float), graph:compute("ceil", float))
  )
  if not numbers.is_exact(m, limit) then
    whole = graph:compute("select", limit.is_integer, limit.integer, whole)
  end
  return runs, first, whole, step
end

-- Lua skips a float loop only if it starts beyond its limit, which a NaN never does.
local function start_floats(m, first, limit, step)
  local graph = m.graph
  m:check(graph:compute("negate", graph:compute("eq", step, constant(0.0))), ZERO_STEP)
  local upwards, downwards = graph:compute("lt", limit, first), graph:compute("lt", first, limit)
  return graph:compute("negate", by_direction(m, step, upwards, downwards)), first, limit, step
end

---Returns whether the body runs at all, the counter, the limit and the step.
---@param m hpxcl.front.Machine
function counting.start(m, first, limit, step)
  local action = "control a 'for' loop with"
  first, limit, step =
    numbers.check(m, first, action), numbers.check(m, limit, action), numbers.check(m, step, action)
  table.insert(m.deciders, limit)
  if first.kind == "integer" and step.kind == "integer" then
    return start_integers(m, first, limit, step)
  end
  local to_float = numbers.to_float
  local runs, counter, last, by =
    start_floats(m, to_float(m, first), to_float(m, limit), to_float(m, step))
  if first.kind == "float" or step.kind == "float" then return runs, counter, last, by end
  -- On the paths where both are integers, so is the counter.
  local graph = m.graph
  local mixed = values.as_mixed(graph, first)
  local is_integer =
    graph:compute("both", mixed.is_integer, values.as_mixed(graph, step).is_integer)
  runs = graph:compute("select", is_integer, is_within(m, first, limit, step), runs)
  return runs, values.changed(mixed, { is_integer = is_integer }), limit, step
end

---Returns whether the body runs again, and the new counter.
---@param m hpxcl.front.Machine
function counting.step(m, counter, limit, step)
  local advanced = numbers.binary(m, "add", counter, step)
  local graph = m.graph
  if advanced.kind == "integer" then
    return graph:compute("has_room", counter, limit, step), advanced
  end
  local continues = is_within(m, advanced, limit, step)
  if advanced.kind == "float" then return continues, advanced end
  local has_not_wrapped = is_within(m, counter, advanced, step)
  return graph:compute("both", continues, has_not_wrapped), advanced
end

return counting
