-- Lua's operators on numbers, and its conversions between integers and floats.

local constant = require("hpxcl.compiler.ir.node").constant
local values = require "hpxcl.compiler.front.values"

local NO_INTEGER = "number has no integer representation"
local EXACT_UP_TO = { f32 = 2.0 ^ 24, f64 = 2.0 ^ 53 }

local numbers = { EXACT_UP_TO = EXACT_UP_TO }

local function number_among(union)
  local number, are_others_falsy = nil, true
  for _, item in ipairs(union) do
    if values.is_number(item) then
      number = item
    elseif not values.may_be_false(item) then
      are_others_falsy = false
    end
  end
  return number, are_others_falsy
end

---Whether a value is a number, or else nil or a boolean: no metamethod can apply.
---@param value hpxcl.front.Value
function numbers.is_plain(value)
  if value.kind == "union" then return select(2, number_among(value)) end
  return values.is_number(value) or values.may_be_false(value)
end

---A value as a number; `action` completes "attempt to".
---@param m hpxcl.front.Machine
---@param value hpxcl.front.Value
---@param action string
---@return hpxcl.front.Value
function numbers.check(m, value, action)
  if values.is_number(value) then return value end
  if value.is_variable then
    m:refuse("attempt to %s the variable '%s'; use its .value", action, value.name or "?")
  end
  if value.kind ~= "union" then
    m:mistake(value, "attempt to %s %s", action, values.describe(value))
    return constant(0)
  end
  local number, are_others_falsy = number_among(value)
  if not number then return numbers.check(m, value[1], action) end
  local what = are_others_falsy and "a nil or boolean value" or "a value that is no number"
  m:check(m:is_like(value, number), ("attempt to %s %s"):format(action, what))
  return number
end

---@param m hpxcl.front.Machine
---@param number hpxcl.front.Value
---@return hpxcl.ir.Node
function numbers.to_float(m, number)
  if number.kind == "integer" then return m.graph:compute("to_float", number) end
  return number.float or number
end
local to_float = numbers.to_float

-- Whether a number's float is sure to equal it.
local function is_exact(m, number)
  return number.op == "to_integer" or values.bound(number) <= EXACT_UP_TO[m.graph.precision]
end
numbers.is_exact = is_exact

---A number as an integer, which fails unless it is exactly one.
---@param m hpxcl.front.Machine
---@param number hpxcl.front.Value
---@param message string?
---@return hpxcl.ir.Node
function numbers.to_integer(m, number, message)
  local graph = m.graph
  if number.kind == "integer" then return number end
  local known = number.value and math.tointeger(number.value)
  if known then return constant(known) end
  local float = to_float(m, number)
  local is_whole = graph:compute("is_integer", float)
  if is_exact(m, number) then
    m:check(is_whole, message or NO_INTEGER)
    return graph:compute("to_integer", float)
  end
  m:check(graph:compute("either", number.is_integer, is_whole), message or NO_INTEGER)
  return graph:compute(
    "select",
    number.is_integer,
    number.integer,
    graph:compute("saturate", float)
  )
end

---A number rounded to an integer by "floor", "ceil" or "trunc". Lua keeps the float when it does
---not fit, so uses that want a float get that, and the check runs only if the integer itself is
---used.
---@param m hpxcl.front.Machine
---@param rounding string
---@param number hpxcl.front.Value
---@return hpxcl.ir.Node
function numbers.round(m, rounding, number)
  local graph = m.graph
  if number.kind == "integer" then return number end
  local rounded = graph:compute(rounding, to_float(m, number))
  if not is_exact(m, number) then
    return numbers.to_integer(m, values.changed(number, { float = rounded }))
  end
  local check =
    m:check(graph:compute("is_integer", rounded), { reason = NO_INTEGER, only_if_used = true })
  return graph:compute("to_integer", rounded, check)
end

---A number as the integer key that it stands for, and whether there is one.
---@param m hpxcl.front.Machine
---@param number hpxcl.front.Value
---@return hpxcl.ir.Node, hpxcl.ir.Node
function numbers.as_key(m, number)
  if number.kind == "integer" then return number, constant(true) end
  local graph, float = m.graph, to_float(m, number)
  local key, is_whole = graph:compute("saturate", float), graph:compute("is_integer", float)
  if is_exact(m, number) then return key, is_whole end
  return graph:compute("select", number.is_integer, number.integer, key),
    graph:compute("either", number.is_integer, is_whole)
end

---Fails if an integer is zero.
function numbers.check_nonzero(m, integer, message)
  m:check(m.graph:compute("negate", m.graph:compute("eq", integer, constant(0))), message)
end

local BITWISE = { band = true, bor = true, bxor = true, bnot = true, shl = true, shr = true }
local BY_ZERO = { idiv = "integer division by zero", mod = "integer modulo by zero" }

local function operand(m, operator, value)
  if BITWISE[operator] then
    return numbers.to_integer(m, numbers.check(m, value, "perform bitwise operation on"))
  end
  local spelt = value.kind == "string" and tonumber(value.text)
  return spelt and constant(spelt) or numbers.check(m, value, "perform arithmetic on")
end

---A mixed number whose float may have been rounded on its way. The float leads, unless it has
---drifted from an integer that has not wrapped.
---@param m hpxcl.front.Machine
---@return hpxcl.front.Value
function numbers.mixed(m, float, integer, is_integer, bound)
  local graph = m.graph
  local fits = graph:compute("lt", graph:compute("fabs", float), constant(2.0 ^ 62))
  local takes_integer = graph:compute("both", is_integer, fits)
  local number = { kind = "mixed", integer = integer, is_integer = is_integer, bound = bound }
  number.float = graph:compute("select", takes_integer, graph:compute("to_float", integer), float)
  return number
end

local BOUNDS = {
  add = function(a, b) return a + b end,
  mul = function(a, b) return (a == 0 or b == 0) and 0 or a * b end,
  idiv = function(a) return a end,
  mod = function(_, b) return b end,
}
BOUNDS.sub, BOUNDS.remainder = BOUNDS.add, BOUNDS.mod

---The result of an operator whose operands may both be integers, given its value as a float.
---@param m hpxcl.front.Machine
---@return hpxcl.front.Value
function numbers.mixed_binary(m, operator, x, y, float)
  local graph = m.graph
  x, y = values.as_mixed(graph, x), values.as_mixed(graph, y)
  local is_integer, divisor = graph:compute("both", x.is_integer, y.is_integer), y.integer
  if BY_ZERO[operator] or operator == "remainder" then
    local is_zero = graph:compute("eq", divisor, constant(0))
    is_integer = graph:compute("both", is_integer, graph:compute("negate", is_zero))
    divisor = graph:compute("select", is_zero, constant(1), divisor)
  end
  local result = { kind = "mixed", float = float, is_integer = is_integer }
  result.integer, result.bound =
    graph:compute(operator, x.integer, divisor), BOUNDS[operator](x.bound, y.bound)
  if is_exact(m, result) and is_exact(m, x) and is_exact(m, y) then return result end
  return numbers.mixed(m, float, result.integer, is_integer, result.bound)
end

---@param m hpxcl.front.Machine
---@param operator string a metamethod's name, such as "add"
---@return hpxcl.front.Value
function numbers.binary(m, operator, x, y)
  local graph = m.graph
  x, y = operand(m, operator, x), operand(m, operator, y)
  local keeps_integers = operator ~= "div"
    and operator ~= "pow"
    and x.kind ~= "float"
    and y.kind ~= "float"
  if keeps_integers and x.kind == "integer" and y.kind == "integer" then
    if BY_ZERO[operator] then numbers.check_nonzero(m, y, BY_ZERO[operator]) end
    return graph:compute(operator, x, y)
  end
  local float = graph:compute(
    "float_" .. (operator == "idiv" and "div" or operator),
    to_float(m, x),
    to_float(m, y)
  )
  if operator == "idiv" then float = graph:compute("floor", float) end
  return keeps_integers and numbers.mixed_binary(m, operator, x, y, float) or float
end

local FLOAT_FORMS = { unm = "float_unm", abs = "fabs" }

---@param m hpxcl.front.Machine
---@param operator string "unm", "bnot" or "abs"
---@return hpxcl.front.Value
function numbers.unary(m, operator, x)
  local graph = m.graph
  x = operand(m, operator, x)
  if x.kind == "integer" then return graph:compute(operator, x) end
  local float = graph:compute(FLOAT_FORMS[operator], to_float(m, x))
  if x.kind == "float" then return float end
  return values.changed(x, { float = float, integer = graph:compute(operator, x.integer) })
end

local function compare(m, operator, x, y)
  local graph, is_x_exact, is_y_exact = m.graph, is_exact(m, x), is_exact(m, y)
  if x.kind == "mixed" and not is_x_exact then
    return graph:compute(
      "select",
      x.is_integer,
      compare(m, operator, x.integer, y),
      compare(m, operator, x.float, y)
    )
  elseif y.kind == "mixed" and not is_y_exact then
    return graph:compute(
      "select",
      y.is_integer,
      compare(m, operator, x, y.integer),
      compare(m, operator, x, y.float)
    )
  end
  local are_integers = x.kind == "integer" and y.kind == "integer"
  if are_integers and x.op ~= "to_integer" and y.op ~= "to_integer" then
    return graph:compute(operator, x, y)
  end
  if is_x_exact and is_y_exact then
    return graph:compute(operator, to_float(m, x), to_float(m, y))
  end
  if is_y_exact then
    return graph:compute(operator, graph:compute("difference", x, to_float(m, y)), constant(0.0))
  end
  return graph:compute(operator, constant(0.0), graph:compute("difference", y, to_float(m, x)))
end

---Compares by mathematical value, whatever the numbers' kinds.
---@param m hpxcl.front.Machine
---@param operator "eq"|"lt"|"le"
---@return hpxcl.ir.Node
function numbers.compare(m, operator, x, y)
  return compare(m, operator, numbers.check(m, x, "compare"), numbers.check(m, y, "compare"))
end

---@param m hpxcl.front.Machine
---@param name "min"|"max"
---@return hpxcl.front.Value
function numbers.extreme(m, name, x, y)
  local graph = m.graph
  if x.kind == y.kind and x.kind ~= "mixed" then return graph:compute(name, x, y) end
  local takes_y = name == "min" and compare(m, "lt", y, x) or compare(m, "lt", x, y)
  x, y = values.as_mixed(graph, x), values.as_mixed(graph, y)
  return {
    kind = "mixed",
    float = graph:compute(name, x.float, y.float),
    integer = graph:compute("select", takes_y, y.integer, x.integer),
    is_integer = graph:compute("select", takes_y, y.is_integer, x.is_integer),
    bound = math.max(x.bound, y.bound),
  }
end

return numbers
