-- Lua's arithmetic where C's differs or is slow, and floats of 16 bits.

local new_shelf = require "hpxcl.compiler.opencl.library.shelf"

local shelf, define = new_shelf()

local function is_fast(unit) return unit.is_fast end
local function is_single(unit) return unit.precision == "f32" end
local function is_fast_single(unit) return is_fast(unit) and is_single(unit) end

-- Integers ----------------------------------------------------------------------------------------

for _, width in ipairs { { type = "long", bits = "" }, { type = "int", bits = "32" } } do
  -- Mesa 22 mistakes the conditional form for the abs of an unsigned number.
  define(
    [[
INLINE $type lua_abs$bits($type a) {
#if defined(__SPIR__) || defined(__SPIR64__)
  return ($type)abs(a);
#else
  return a < 0 ? ($type)(0 - (u$type)a) : a;
#endif
}
]],
    width
  )
  define(
    [[
INLINE $type lua_idiv$bits($type a, $type b) {
  if (b == -1) return ($type)(0 - (ulong)a);
  $type quotient = a / b;
  return (a ^ b) < 0 && quotient * b != a ? quotient - 1 : quotient;
}
]],
    width
  )
  define(
    [[
INLINE $type lua_mod$bits($type a, $type b) {
  if (b == -1) return 0;
  $type rest = a % b;
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}
]],
    width
  )
end

define [[
INLINE long lua_shl(long a, long n) {
  if (n <= -64 || n >= 64) return 0;
  return (long)(n >= 0 ? (ulong)a << n : (ulong)a >> -n);
}
]]

define [[
INLINE long lua_shr(long a, long n) { return lua_shl(a, (long)(0 - (ulong)n)); }
]]

define [[
// Whether a loop's counter can take another step.
INLINE int lua_has_room(long counter, long limit, long by) {
  ulong left = (ulong)limit - (ulong)counter;
  return by > 0 ? left >= (ulong)by : 0 - left >= 0 - (ulong)by;
}
]]

-- Floats ------------------------------------------------------------------------------------------

-- NVIDIA's OpenCL fuses a product, or a halving, with a sum in spite of FP_CONTRACT.
for _, operation in ipairs { { name = "mul", operator = "*" }, { name = "div", operator = "/" } } do
  define(
    [[
INLINE real lua_$name(real a, real b) {
#ifdef __NV_CL_C_VERSION
  real result;
  __asm__("$name.rn.$precision %0, %1, %2;" : "=$register"(result)
          : "$register"(a), "$register"(b));
  return result;
#else
  return a $operator b;
#endif
}
]],
    operation
  )
  define("INLINE real lua_$name(real a, real b) { return a $operator b; }\n", operation, is_fast)
end

define(
  [[
INLINE real lua_div(real a, real b) {
#ifdef ON_CPU
  return a / b;
#else
  return native_divide(a, b);
#endif
}
]],
  nil,
  is_fast_single
)

-- On a CPU each is one instruction. PoCL's own are slower, and turn a constant NaN into any number.
local BUILT_IN = [[
INLINE real lua_$name(real x) {
#ifdef ON_CPU
  return __builtin_$name$suffix(x);
#else
  return $prefix$name(x);
#endif
}
]]
for _, name in ipairs { "floor", "ceil", "trunc", "fabs", "sqrt" } do
  define(BUILT_IN, { name = name, prefix = "" })
end

define(
  [[
INLINE real lua_sqrt(real x) {
#if defined(ON_CPU)
  return __builtin_sqrtf(x);
#elif defined(__CUDACC__)
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return native_sqrt(x);
#endif
}
]],
  nil,
  is_fast_single
)

define([[
INLINE real lua_rsqrt(real x) {
#if defined(ON_CPU)
  return 1 / lua_sqrt(x);
#else
  return rsqrt(x);
#endif
}
]])

define(
  [[
INLINE real lua_rsqrt(real x) {
#if defined(ON_CPU)
  return 1 / lua_sqrt(x);
#elif defined(__CUDACC__)
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return native_rsqrt(x);
#endif
}
]],
  nil,
  is_fast_single
)

for _, name in ipairs { "sin", "cos", "tan", "exp", "log", "log2", "log10" } do
  define("INLINE real lua_$name(real x) { return $name(x); }\n", { name = name })
  define(
    [[
INLINE real lua_$name(real x) {
#ifdef ON_CPU
  return $name(x);
#else
  return native_$name(x);
#endif
}
]],
    { name = name },
    is_fast_single
  )
end

-- A CPU's own is a call, which keeps a loop from being vectorised.
define(
  [[
INLINE real lua_exp(real x) {
#ifdef ON_CPU
  float within = x < -104.0f ? -104.0f : x > 89.0f ? 89.0f : x;
  float n = lua_floor(within * 1.44269504f + 0.5f);
  float r = __builtin_fmaf(n, 1.90465430e-9f, __builtin_fmaf(n, -0.693147182f, within));
  float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720));
  float power = 1 + r * (1 + r * (0.5f + r * (1.0f / 6 + r * tail)));
  int whole = (int)(x == x ? n : 0), first = whole >> 1; // in two steps, for the ends of the range
  return as_float(as_int(power) + (first << 23)) * as_float((whole - first + 127) << 23);
#else
  return native_exp(x);
#endif
}
]],
  nil,
  is_fast_single
)

define [[
INLINE real lua_float_mod(real a, real b) {
  real rest = fmod(a, b);
  return (rest > 0 && b < 0) || (rest < 0 && b > 0) ? rest + b : rest;
}
]]

define [[
// pow may be off in its last bits, but scripts count on exact powers of integers.
INLINE real lua_pow(real a, real b) {
  if (b == 2) return lua_mul(a, a);
  if (a == 2 && b == lua_floor(b) && fabs(b) < 4096) return ldexp((real)1, (int)b);
  real power = pow(a, b);
  return b > 0 && b == lua_floor(b) && a == lua_floor(a) ? rint(power) : power;
}
]]

define [[
INLINE int lua_is_integer(real x) {
  return x >= -TWO_TO_63 && x < TWO_TO_63 && x == lua_floor(x);
}
]]

define [[
INLINE long lua_saturate(real x) {
  return x >= TWO_TO_63 ? MAX_INTEGER : x > -TWO_TO_63 ? (long)x : MIN_INTEGER;
}
]]

define [[
// Has the sign of n - x, even where n is not exact as a float.
INLINE real lua_difference(long n, real x) {
  if ((real)n != x) return (real)n - x;
  return x >= TWO_TO_63 ? (real)-1 : (real)(n - (long)x);
}
]]

define [[
INLINE real lua_mantissa(real x) {
  int exponent;
  return frexp(x, &exponent);
}
]]

define [[
INLINE long lua_exponent(real x) {
  int exponent;
  frexp(x, &exponent);
  return exponent;
}
]]

define "INLINE long lua_bits(real x) { return as_long(x); }\n"
define("INLINE long lua_bits(real x) { return as_uint(x); }\n", nil, is_single)

-- Floats of 16 bits -------------------------------------------------------------------------------

define [[
// Rounds to odd, so that rounding again to fewer bits is the same as rounding once.
INLINE float lua_to_single(real x) {
  float nearest = (float)x;
  if (nearest == x || x != x) return nearest;
  return as_float((as_uint(nearest) - (fabs((real)nearest) > fabs(x))) | 1);
}
]]
define("INLINE float lua_to_single(real x) { return x; }\n", nil, is_single)

define [[
INLINE float lua_from_f16(ushort bits) {
#ifdef __CUDACC__
  return vload_half(0, (const half *)&bits);
#else
  uint magnitude = bits & 0x7fff, sign = (uint)(bits & 0x8000) << 16;
  uint normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
  return as_float(sign | (magnitude < 0x400 ? as_uint(magnitude * 0x1p-24f) : normal));
#endif
}
]]

define [[
INLINE ushort lua_to_f16(real x) {
#ifdef __CUDACC__
  ushort result;
  vstore_half(x, 0, (half *)&result);
  return result;
#else
  uint bits = as_uint(lua_to_single(x)), magnitude = bits & 0x7fffffff;
  uint tiny = as_uint(as_float(magnitude) + 0.5f) - 0x3f000000; // the sum rounds to units of 2^-24
  uint normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
  uint large = magnitude > 0x7f800000 ? 0x7e00 : 0x7c00;
  return (bits >> 16 & 0x8000) | (magnitude >= 0x47800000 ? large : magnitude < 0x38800000 ?
      tiny : normal);
#endif
}
]]

define "INLINE float lua_from_bf16(ushort bits) { return as_float((uint)bits << 16); }\n"

define [[
INLINE ushort lua_to_bf16(real x) {
  uint bits = as_uint(lua_to_single(x));
  return x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
]]

return shelf
