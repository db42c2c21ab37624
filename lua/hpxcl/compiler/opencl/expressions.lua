-- The OpenCL C of each operation. $1, $2 and $3 are its arguments, and lua_* is in library/.

local expressions = {}

---Signed overflow is undefined in C, and wraps in Lua.
---@type table<string, string>
expressions.GENERAL = {
  add = "(long)((ulong)$1 + (ulong)$2)",
  sub = "(long)((ulong)$1 - (ulong)$2)",
  mul = "(long)((ulong)$1 * (ulong)$2)",
  unm = "(long)(0 - (ulong)$1)",
  abs = "lua_abs($1)",
  idiv = "lua_idiv($1, $2)",
  mod = "lua_mod($1, $2)",
  remainder = "$2 == -1 ? 0 : $1 % $2",
  band = "$1 & $2",
  bor = "$1 | $2",
  bxor = "$1 ^ $2",
  bnot = "~$1",
  shl = "lua_shl($1, $2)",
  shr = "lua_shr($1, $2)",
  to_integer = "(long)$1",

  float_add = "$1 + $2",
  float_sub = "$1 - $2",
  float_mul = "lua_mul($1, $2)",
  float_div = "lua_div($1, $2)",
  float_unm = "-$1",
  float_pow = "lua_pow($1, $2)",
  to_float = "(real)$1",
  ldexp = "ldexp($1, (int)$2)",
  atan2 = "atan2($1, $2)",
  fmod = "fmod($1, $2)",

  eq = "$1 == $2",
  lt = "$1 < $2",
  le = "$1 <= $2",
  ult = "(ulong)$1 < (ulong)$2",
  both = "$1 & $2",
  either = "$1 | $2",
  negate = "!$1",
  is_index = "(ulong)$1 - 1 < (ulong)$2",
  is_between = "$2 <= $1 && $1 <= $3",
  has_room = "lua_has_room($1, $2, $3)",
  select = "$1 ? $2 : $3",
  min = "$2 < $1 ? $2 : $1",
  max = "$1 < $2 ? $2 : $1",
  advance = "$1 + $2",

  team_rank = "rank",
  team_is_live = "is_live",
}
for name in ("acos asin cosh sinh tanh"):gmatch "%S+" do
  expressions.GENERAL[name] = name .. "($1)"
end
for name in
  ([[saturate exponent mantissa is_integer floor ceil trunc fabs sqrt rsqrt sin cos tan exp log
  log2 log10]]):gmatch "%S+"
do
  expressions.GENERAL[name] = "lua_" .. name .. "($1)"
end
for _, name in ipairs { "float_mod", "difference" } do
  expressions.GENERAL[name] = "lua_" .. name .. "($1, $2)"
end

-- For integers that all fit in 32 bits, the result among them.
local NARROW = {
  add = "$1 + $2",
  sub = "$1 - $2",
  mul = "$1 * $2",
  unm = "-$1",
  abs = "lua_abs32($1)",
  idiv = "lua_idiv32($1, $2)",
  mod = "lua_mod32($1, $2)",
  is_index = "(uint)$1 - 1 < (uint)$2",
}

-- For those that are not negative either.
local NATURAL = { idiv = "(int)((uint)$1 / (uint)$2)", mod = "(int)((uint)$1 % (uint)$2)" }

local function power_of_two(constant)
  local value = constant.value
  return value and value > 0 and value & value - 1 == 0 and math.tointeger(math.log(value, 2) // 1)
end

local MAX_MULTIPLIED_POWER = 8

local function fast_power(exponent)
  if exponent == 0.5 then return "lua_sqrt($1)" end
  if exponent == -0.5 then return "lua_rsqrt($1)" end
  if exponent == 1.5 then return "$1 * lua_sqrt($1)" end
  local whole = exponent and math.tointeger(exponent)
  if not whole or whole == 0 or math.abs(whole) > MAX_MULTIPLIED_POWER then return nil end
  return (whole < 0 and "lua_div(1, %s)" or "%s"):format(("$1"):rep(math.abs(whole), " * "))
end

---The template for a node that computes a number or a boolean from others.
---@param node hpxcl.ir.Node
---@param width_of fun(node: hpxcl.ir.Node): "narrow"|"natural"|nil
---@param unit hpxcl.opencl.Unit
---@return string?
function expressions.of(node, width_of, unit)
  local op, x, y = node.op, node[1], node[2]
  local shift = (op == "idiv" or op == "mod") and power_of_two(y)
  if shift and op == "mod" then return "$1 & ($2 - 1)" end
  if shift then return (shift < 32 and "$1 >> " or "(long)$1 >> ") .. shift end
  if op == "float_pow" and unit.is_fast then
    return fast_power(y.value) or expressions.GENERAL[op]
  end
  if op == "difference" and width_of(x) and unit.precision == "f64" then return "$1 - $2" end
  local are_narrow = x
    and width_of(x)
    and width_of(y or x)
    and (node.kind == "boolean" or width_of(node))
  local are_natural = are_narrow and width_of(x) == "natural" and width_of(y or x) == "natural"
  if are_natural and op == "shr" and y.value and y.value < 32 then return "$1 >> $2" end
  return are_natural and NATURAL[op] or are_narrow and NARROW[op] or expressions.GENERAL[op]
end

return expressions
