-- What a node of the graph can compute: the kind of its result, and its OpenCL C, where $n is the
-- nth argument, $name a field of the node, and lua_* a function of library.lua.
--
-- A kind is "integer", "float", "boolean", "pointer", or "bytes" for a copy of a struct.

---@class hpxcl.compiler.Operation
---@field code string
---@field declares string? what the code needs before the program's functions
---@field kind string? absent where each node has its own
---@field fails boolean? the code is the condition under which the work-item fails
---@field writes boolean? it changes the memory that its first argument points to

---@type table<string, hpxcl.compiler.Operation>
local operations = {}

local function define(kind, codes)
  for name, code in pairs(codes) do
    operations[name] = { kind = kind, code = code }
  end
end

-- Signed overflow is undefined in C, and wraps in Lua.
define("integer", {
  add = "(long)((ulong)$1 + (ulong)$2)",
  sub = "(long)((ulong)$1 - (ulong)$2)",
  mul = "(long)((ulong)$1 * (ulong)$2)",
  unm = "(long)(0 - (ulong)$1)",
  abs = "$1 < 0 ? (long)(0 - (ulong)$1) : $1",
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
  saturate = "lua_saturate($1)",
  exponent = "lua_exponent($1)",
  loop_variable = "$1",
})

define("float", {
  float_add = "$1 + $2",
  float_sub = "$1 - $2",
  float_mul = "lua_mul($1, $2)",
  float_div = "lua_div($1, $2)",
  float_unm = "-$1",
  float_idiv = "lua_floor(lua_div($1, $2))",
  floor = "lua_floor($1)",
  ceil = "lua_ceil($1)",
  trunc = "lua_trunc($1)",
  float_mod = "lua_float_mod($1, $2)",
  float_pow = "lua_pow($1, $2)",
  to_float = "(real)$1",
  difference = "lua_difference($1, $2)",
  ldexp = "ldexp($1, (int)$2)",
  atan2 = "atan2($1, $2)",
  fmod = "fmod($1, $2)",
  mantissa = "lua_mantissa($1)",
})
for name in
  ([[
  acos asin cos cosh exp fabs log log10 log2 sin sinh sqrt tan tanh
]]):gmatch "%S+"
do
  define("float", { [name] = name .. "($1)" })
end

define("boolean", {
  eq = "$1 == $2",
  lt = "$1 < $2",
  le = "$1 <= $2",
  ult = "(ulong)$1 < (ulong)$2",
  both = "$1 && $2",
  negate = "!$1",
  is_integer = "lua_is_integer($1)",
  has_room = "lua_has_room($1, $2, $3)",
})

define("pointer", {
  field = "$1 + $offset",
  element = "$1 + ($2 - 1) * $size",
})

define(nil, {
  select = "$1 ? $2 : $3",
  min = "$2 < $1 ? $2 : $1",
  max = "$1 < $2 ? $2 : $1",
  load = "((__global $type *)$1)[$2 - 1]",
  load_copy = "((const $type *)($1.byte + $offset))[$2 - 1]",
})

-- Views of other types may share the memory, which Clang would otherwise rule out.
operations.store = {
  writes = true,
  declares = "typedef $type MAY_ALIAS any_$type;",
  code = "((__global any_$type *)$1)[$2 - 1] = ($type)$3",
}
operations.store_bytes = { writes = true, code = "*(__global $type *)$1 = $2" }
operations.atomic = {
  writes = true,
  code = "lua_atomic_$action_$type((__global $type *)$1 + ($2 - 1), ($type)$3)",
}

operations.check = { fails = true, code = "!$1" }
operations.check_nonzero = { fails = true, code = "$1 == 0" }
operations.check_index = { fails = true, code = "(ulong)$1 - 1 >= (ulong)$2" }
operations.check_range = { fails = true, code = "$1 < $2 || $1 > $3" }

return operations
