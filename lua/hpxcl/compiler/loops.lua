-- The numeric `for`. As in Lua's virtual machine, registers a to a + 2 hold the counter, the limit
-- and the step, and a + 3 holds the variable that the body sees.

local Graph = require "hpxcl.compiler.graph"
local arithmetic = require "hpxcl.compiler.arithmetic"
local values = require "hpxcl.compiler.values"

local constant = Graph.constant
local ZERO_STEP = "'for' step is zero"

local loops = {}

local function by_direction(graph, step, upwards, downwards)
  if step.op == "constant" then return step.value > 0 and upwards or downwards end
  return graph:select(arithmetic.compare(graph, "lt", constant(0), step), upwards, downwards)
end

local function is_within(graph, counter, limit, step)
  local upwards = arithmetic.compare(graph, "le", counter, limit)
  return by_direction(graph, step, upwards, arithmetic.compare(graph, "le", limit, counter))
end

local function start_integers(graph, first, limit, step)
  arithmetic.check_nonzero(graph, step, ZERO_STEP)
  local runs = is_within(graph, first, limit, step)
  if limit.kind == "float" then
    local below, above = graph:compute("floor", limit), graph:compute("ceil", limit)
    limit = graph:compute("saturate", by_direction(graph, step, below, above))
  end
  return runs, first, limit, step
end

-- Lua skips a float loop only if it starts beyond its limit, which a NaN never does.
local function start_floats(graph, first, limit, step)
  if step.op ~= "constant" or step.value == 0 then
    graph:check(
      "check",
      ZERO_STEP,
      graph:compute("negate", graph:compute("eq", step, constant(0.0)))
    )
  end
  local upwards, downwards = graph:compute("lt", limit, first), graph:compute("lt", first, limit)
  return graph:compute("negate", by_direction(graph, step, upwards, downwards)), first, limit, step
end

---Returns whether the body runs at all, the counter, the limit and the step.
function loops.start(graph, first, limit, step)
  local action = "control a 'for' loop with"
  first, limit = arithmetic.number(graph, first, action), arithmetic.number(graph, limit, action)
  step = arithmetic.number(graph, step, action)
  if first.kind == "integer" and step.kind == "integer" then
    return start_integers(graph, first, limit, step)
  end
  local to_float = values.to_float
  return start_floats(graph, to_float(graph, first), to_float(graph, limit), to_float(graph, step))
end

---Returns whether the body runs again, and the new counter.
function loops.step(graph, counter, limit, step)
  local advanced = arithmetic.binary(graph, "add", counter, step)
  if advanced.kind == "float" then return is_within(graph, advanced, limit, step), advanced end
  if step.value == 1 then return graph:compute("lt", counter, limit), advanced end
  return graph:compute("has_room", counter, limit, step), advanced
end

---The variable, which remembers what it lies `between` for the hoisting of checks.
function loops.variable(graph, counter, first, limit, step)
  if counter.kind == "float" then return counter end
  local variable = graph:compute("loop_variable", counter)
  if step.op == "constant" then
    variable.between = step.value > 0 and { first, limit } or { limit, first }
  end
  return variable
end

return loops
