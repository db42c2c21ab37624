-- Lua's operators on numbers, and its conversions between integers and floats.

local Graph = require "hpxcl.compiler.graph"
local values = require "hpxcl.compiler.values"

local constant, to_float = Graph.constant, values.to_float

local NO_INTEGER = "number has no integer representation"
local EXACT_IN_ANY_FLOAT = 1 << 24

local arithmetic = {}

---A value as a number; `action` completes "attempt to".
function arithmetic.number(graph, value, action)
  if values.is_number(value) then return value end
  if value.is_variable then
    graph:refuse("attempt to %s the variable '%s'; use its .value", action, value.name or "?")
  end
  local message = ("attempt to %s %s"):format(action, values.describe(value))
  if not value.number then graph:refuse("%s", message) end
  graph:check("check", message, graph:compute("eq", value.tag, constant(values.TAG.number)))
  return value.number
end

---A number as an integer, which fails unless it is exactly one.
function arithmetic.to_integer(graph, number, message)
  if number.kind == "integer" then return number end
  local known = number.op == "constant" and math.tointeger(number.value)
  if known then return constant(known) end
  graph:check("check", message or NO_INTEGER, graph:compute("is_integer", number))
  return graph:compute("to_integer", number)
end

---A rounded float as an integer. Lua keeps the float when it does not fit, so uses that want a
---float take `as_float`, and the check runs only if the integer itself is used.
function arithmetic.whole(graph, rounded)
  local check = graph:check("check", NO_INTEGER, graph:compute("is_integer", rounded))
  check.only_if_used = true
  local integer = graph:compute("to_integer", rounded, check)
  integer.as_float = graph:compute("float_add", rounded, constant(0.0)) -- integers have no -0
  return integer
end

---Fails if an integer is zero.
function arithmetic.check_nonzero(graph, integer, message)
  if integer.op == "constant" and integer.value ~= 0 then return end
  graph:check("check_nonzero", message, integer)
end

local BITWISE = { band = true, bor = true, bxor = true, bnot = true, shl = true, shr = true }
local BY_ZERO = { idiv = "integer division by zero", mod = "integer modulo by zero" }

local function operand(graph, operator, value)
  if not BITWISE[operator] then return arithmetic.number(graph, value, "perform arithmetic on") end
  return arithmetic.to_integer(
    graph,
    arithmetic.number(graph, value, "perform bitwise operation on")
  )
end

---@param operator string a metamethod's name, such as "add"
function arithmetic.binary(graph, operator, x, y)
  x, y = operand(graph, operator, x), operand(graph, operator, y)
  if x.kind == "integer" and y.kind == "integer" and operator ~= "div" and operator ~= "pow" then
    if BY_ZERO[operator] then arithmetic.check_nonzero(graph, y, BY_ZERO[operator]) end
    return graph:compute(operator, x, y)
  end
  return graph:compute("float_" .. operator, to_float(graph, x), to_float(graph, y))
end

---@param operator "unm"|"bnot"
function arithmetic.unary(graph, operator, x)
  x = operand(graph, operator, x)
  return graph:compute(x.kind == "float" and "float_unm" or operator, x)
end

-- The number as a float, if that loses nothing.
local function exact_float(graph, number)
  if number.kind == "float" or number.as_float then return to_float(graph, number) end
  local is_small = number.op == "constant" and math.abs(number.value + 0.0) <= EXACT_IN_ANY_FLOAT
  return is_small and to_float(graph, number) or nil
end

---Compares by mathematical value, whatever the numbers' kinds.
---@param operator "eq"|"lt"|"le"
function arithmetic.compare(graph, operator, x, y)
  x, y = arithmetic.number(graph, x, "compare"), arithmetic.number(graph, y, "compare")
  local exact_x, exact_y = exact_float(graph, x), exact_float(graph, y)
  local plain_integers = x.kind == "integer"
    and y.kind == "integer"
    and not (x.as_float or y.as_float)
  if plain_integers then return graph:compute(operator, x, y) end
  if exact_x and exact_y then return graph:compute(operator, exact_x, exact_y) end
  if exact_y then
    return graph:compute(operator, graph:compute("difference", x, exact_y), constant(0.0))
  end
  return graph:compute(operator, constant(0.0), graph:compute("difference", y, exact_x))
end

local function maybes_equal(graph, x, y)
  local tag = values.tag(graph, x)
  local same_tag = graph:compute("eq", tag, values.tag(graph, y))
  x, y = values.number_in(x), values.number_in(y)
  if not (x and y) then return same_tag end
  local is_number = graph:compute("eq", tag, constant(values.TAG.number))
  local same_number = graph:select(is_number, arithmetic.compare(graph, "eq", x, y), constant(true))
  return graph:compute("both", same_tag, same_number)
end

local function is_tagged(value)
  return values.is_number(value) or value.tag or value.kind == "nil" or value.kind == "boolean"
end

---`x == y` for any two values.
function arithmetic.equal(graph, x, y)
  if values.is_number(x) and values.is_number(y) then
    return arithmetic.compare(graph, "eq", x, y)
  end
  if (x.tag or y.tag) and is_tagged(x) and is_tagged(y) then return maybes_equal(graph, x, y) end
  if x.kind ~= y.kind then return constant(false) end
  if x.kind == "boolean" then return graph:compute("eq", x, y) end
  if x.kind == "nil" or x.kind == "string" then return constant(x.value == y.value) end
  graph:refuse("cannot compare %s; compare it outside the kernel", values.describe(x))
end

return arithmetic
