-- Lua's `math` library.

local constant = require("hpxcl.compiler.ir.node").constant
local numbers = require "hpxcl.compiler.front.numbers"
local streams = require "hpxcl.compiler.front.streams"
local values = require "hpxcl.compiler.front.values"

local NIL = values.NIL

local ACTION = "call a math function with"

local function number(m, value) return numbers.check(m, value or NIL, ACTION) end
local function float(m, value) return numbers.to_float(m, number(m, value)) end
local function integer(m, value) return numbers.to_integer(m, number(m, value)) end
local function is_absent(value) return not value or value.kind == "nil" end

-- Unlike other builtins, these take and return their values without a list.
local library = { random = streams.random }

for name in ("acos asin cos cosh exp log10 sin sinh sqrt tan tanh"):gmatch "%S+" do
  library[name] = function(m, x) return m.graph:compute(name, float(m, x)) end
end

for name, factor in pairs { deg = 180 / math.pi, rad = math.pi / 180 } do
  local scale = constant(factor)
  library[name] = function(m, x) return m.graph:compute("float_mul", float(m, x), scale) end
end

for _, name in ipairs { "floor", "ceil" } do
  library[name] = function(m, x) return numbers.round(m, name, number(m, x)) end
end

for _, name in ipairs { "min", "max" } do
  library[name] = function(m, first, ...)
    local best = number(m, first)
    for _, value in ipairs { ... } do
      best = numbers.extreme(m, name, best, number(m, value))
    end
    return best
  end
end

function library.abs(m, x) return numbers.unary(m, "abs", number(m, x)) end

function library.atan(m, y, x)
  return m.graph:compute("atan2", float(m, y), is_absent(x) and constant(1.0) or float(m, x))
end

function library.fmod(m, x, y)
  x, y = number(m, x), number(m, y)
  if x.kind == "integer" and y.kind == "integer" then
    numbers.check_nonzero(m, y, "bad argument #2 to 'fmod' (zero)")
    return m.graph:compute("remainder", x, y)
  end
  local rest = m.graph:compute("fmod", float(m, x), float(m, y))
  return (x.kind == "float" or y.kind == "float") and rest
    or numbers.mixed_binary(m, "remainder", x, y, rest)
end

function library.modf(m, x)
  x = number(m, x)
  if x.kind == "integer" then return x, constant(0.0) end
  local graph, real = m.graph, float(m, x)
  local whole = graph:compute("trunc", real)
  local fraction = graph:compute("float_sub", real, whole)
  -- For infinities.
  fraction = graph:compute("select", graph:compute("eq", real, whole), constant(0.0), fraction)
  return numbers.round(m, "trunc", x), fraction
end

-- Like Lua, this treats bases 2 and 10 apart, so that their powers have exact logarithms.
function library.log(m, x, base)
  local graph = m.graph
  x = float(m, x)
  local natural = graph:compute("log", x)
  if is_absent(base) then return natural end
  base = float(m, base)
  local function for_base(n, op, otherwise)
    return graph:compute(
      "select",
      graph:compute("eq", base, constant(n)),
      graph:compute(op, x),
      otherwise
    )
  end
  return for_base(
    2.0,
    "log2",
    for_base(10.0, "log10", graph:compute("float_div", natural, graph:compute("log", base)))
  )
end

function library.tointeger(m, x)
  return m:dispatch(x or NIL, function(item)
    if item.text then return values.from_literal(math.tointeger(item.text)) end
    if not values.is_number(item) then return NIL end
    local whole, is_whole = numbers.as_key(m, item)
    return m:optional(is_whole, whole)
  end)
end

function library.type(m, x)
  return m:dispatch(x or NIL, function(item)
    if item.kind == "mixed" then
      m:refuse(
        "math.type of a number that is an integer on one path and a float on "
          .. "another; give it one kind on both"
      )
    end
    return values.is_number(item) and values.string(item.kind) or NIL
  end)
end

function library.ult(m, x, y) return m.graph:compute("ult", integer(m, x), integer(m, y)) end

-- Lua has the next three, and a few of those above, only when built with LUA_COMPAT_5_3.

function library.pow(m, x, y) return m.graph:compute("float_pow", float(m, x), float(m, y)) end
function library.ldexp(m, x, n) return m.graph:compute("ldexp", float(m, x), integer(m, n)) end

function library.frexp(m, x)
  x = float(m, x)
  return m.graph:compute("mantissa", x), m.graph:compute("exponent", x)
end

local builtins = {}
for name, compile in pairs(library) do
  builtins[name] = function(m, arguments) return { compile(m, table.unpack(arguments)) } end
end
return builtins
