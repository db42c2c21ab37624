-- The floating-point built-ins.
local sheet = require("spec.programs.subset.sheet").new()

local abs, exp, log, pi, sqrt = math.abs, math.exp, math.log, math.pi, math.sqrt
local NAN, INFINITY = 0 / 0, math.huge

local function erf(x)
  local sum, term = 0, x
  for n = 0, 40 do
    sum, term = sum + term / (2 * n + 1), -term * x * x / (n + 1)
  end
  return 2 / sqrt(pi) * sum
end

local function sinh(x) return (exp(x) - exp(-x)) / 2 end
local function cosh(x) return (exp(x) + exp(-x)) / 2 end

local x, y, z = 0.625, 2.75, -1.5

-- stylua: ignore
local values = {
  ["acos(x)"] = math.acos(x), ["acospi(x)"] = math.acos(x) / pi,
  ["asin(x)"] = math.asin(x), ["asinpi(x)"] = math.asin(x) / pi,
  ["atan(x)"] = math.atan(x), ["atanpi(x)"] = math.atan(x) / pi,
  ["atan2(x, z)"] = math.atan(x, z), ["atan2pi(x, z)"] = math.atan(x, z) / pi,
  ["acosh(y)"] = log(y + sqrt(y * y - 1)), ["asinh(y)"] = log(y + sqrt(y * y + 1)),
  ["atanh(x)"] = log((1 + x) / (1 - x)) / 2,
  ["cos(x)"] = math.cos(x), ["cospi(x)"] = math.cos(pi * x), ["cosh(x)"] = cosh(x),
  ["sin(x)"] = math.sin(x), ["sinpi(x)"] = math.sin(pi * x), ["sinh(x)"] = sinh(x),
  ["tan(x)"] = math.tan(x), ["tanpi(x)"] = math.tan(pi * x), ["tanh(x)"] = sinh(x) / cosh(x),
  ["cbrt(y)"] = y ^ (1 / 3), ["sqrt(y)"] = sqrt(y), ["rsqrt(y)"] = 1 / sqrt(y),
  ["hypot(x, y)"] = sqrt(x * x + y * y),
  ["exp(x)"] = exp(x), ["exp2(x)"] = 2 ^ x, ["exp10(x)"] = 10 ^ x, ["expm1(x)"] = exp(x) - 1,
  ["log(y)"] = log(y), ["log2(y)"] = log(y, 2), ["log10(y)"] = log(y, 10),
  ["log1p(y)"] = log(1 + y),
  ["logb(y)"] = 1.0, ["ilogb(x)"] = -1, ["ldexp(x, 4)"] = x * 16,
  ["pow(y, x)"] = y ^ x, ["pown(z, 3)"] = z ^ 3, ["powr(y, z)"] = y ^ z, ["powr(z, y * 4)"] = NAN,
  ["rootn(z, 3)"] = -(abs(z) ^ (1 / 3)), ["rootn(z, 2)"] = NAN,
  ["erf(x)"] = erf(x), ["erfc(x)"] = 1 - erf(x),
  ["tgamma(-z)"] = sqrt(pi) / 2, ["lgamma(x * 8)"] = log(24),
  ["ceil(z)"] = -1.0, ["floor(z)"] = -2.0, ["trunc(z)"] = -1.0,
  ["rint(x * 4)"] = 2.0, ["round(x * 4)"] = 3.0,
  ["fabs(z)"] = 1.5, ["copysign(x, z)"] = -x, ["sign(z)"] = -1.0, ["sign(x * NAN)"] = 0.0,
  ["fdim(y, x)"] = y - x, ["fdim(x, y)"] = 0.0,
  ["fmax(x, z)"] = x, ["fmin(x, z)"] = z, ["fmax(x, y * NAN)"] = x,
  ["max(x, y)"] = y, ["min(x, y)"] = x, ["clamp(y, z, x)"] = x,
  ["maxmag(x, z)"] = z, ["minmag(x, z)"] = x,
  ["fmod(y, z)"] = math.fmod(y, z), ["remainder(y, z)"] = -0.25,
  ["fma(x, y, z)"] = x * y + z, ["mad(x, y, z)"] = x * y + z,
  ["degrees(x)"] = math.deg(x), ["radians(x)"] = math.rad(x),
  ["mix(z, y, x)"] = z + (y - z) * x, ["step(x, y)"] = 1.0, ["step(x, z)"] = 0.0,
  ["smoothstep(z, y, x)"] = 0.5, ["smoothstep(z, x, y)"] = 1.0,
  ["nextafter(x, y) > x"] = 1, ["select(x, y, (I)(x < y))"] = y, ["bitselect(x, z, x - x)"] = x,
  ["T c; sincos(x, &c)"] = math.sin(x), ["T c; sincos(x, &c); c"] = math.cos(x),
  ["T w; fract(z * y, &w)"] = (z * y) % 1, ["T w; fract(z, &w); w"] = -2.0,
  ["T w; modf(z, &w)"] = -0.5, ["T w; modf(z, &w); w"] = -1.0,
  ["int e; frexp(y, &e)"] = y / 4, ["int e; frexp(y, &e); e"] = 2,
  ["int q; remquo(y * 40, z, &q)"] = 0.5, ["int q; remquo(y * 40, z, &q); q"] = -73,
  ["int s; lgamma_r(z + 1, &s)"] = log(2 * sqrt(pi)), ["int s; lgamma_r(z + 1, &s); s"] = -1,
  ["nan(1u)"] = NAN,
  ["isnan(x * NAN)"] = 1, ["isnan(x)"] = 0, ["isinf(z * INFINITY)"] = 1, ["isfinite(z)"] = 1,
  ["isnormal(x)"] = 1, ["isnormal(x - x)"] = 0, ["signbit(z)"] = 1, ["signbit(x)"] = 0,
  ["isequal(x, x)"] = 1, ["isnotequal(x, x)"] = 0, ["islessgreater(x, y)"] = 1,
  ["isgreater(x, y)"] = 0, ["isgreaterequal(x, x)"] = 1, ["isless(x, y)"] = 1,
  ["islessequal(y, x)"] = 0, ["isordered(x, y)"] = 1, ["isunordered(x, y * NAN)"] = 1,
  ["dot(x, y)"] = x * y, ["length(z)"] = 1.5, ["distance(x, y)"] = y - x, ["normalize(z)"] = -1.0,
  ["sizeof(sin(x)) == sizeof(T)"] = 1, ["z / (x - x)"] = -INFINITY,
}

-- These exist for floats alone, in a native_ and a half_ form of low precision.
-- stylua: ignore
local rough = {
  ["cos(x)"] = math.cos(x), ["sin(x)"] = math.sin(x), ["tan(x)"] = math.tan(x),
  ["exp(x)"] = exp(x), ["exp2(x)"] = 2 ^ x, ["exp10(x)"] = 10 ^ x,
  ["log(y)"] = log(y), ["log2(y)"] = log(y, 2), ["log10(y)"] = log(y, 10),
  ["sqrt(y)"] = sqrt(y), ["rsqrt(y)"] = 1 / sqrt(y), ["recip(y)"] = 1 / y,
  ["divide(x, y)"] = x / y, ["powr(y, x)"] = y ^ x,
}

-- stylua: ignore
local constants = {
  M_E = exp(1), M_LOG2E = 1 / log(2), M_LOG10E = 1 / log(10), M_LN2 = log(2), M_LN10 = log(10),
  M_PI = pi, M_PI_2 = pi / 2, M_PI_4 = pi / 4, M_1_PI = 1 / pi, M_2_PI = 2 / pi,
  M_2_SQRTPI = 2 / sqrt(pi), M_SQRT2 = sqrt(2), M_SQRT1_2 = sqrt(0.5),
}

-- stylua: ignore
local limits = {
  FLT_MAX = (2 - 2 ^ -23) * 2 ^ 127, FLT_MIN = 2 ^ -126, FLT_EPSILON = 2 ^ -23,
  DBL_MAX = (2 - 2 ^ -52) * 2 ^ 1023, DBL_MIN = 2 ^ -1022, DBL_EPSILON = 2 ^ -52,
  MAXFLOAT = (2 - 2 ^ -23) * 2 ^ 127, HUGE_VALF = INFINITY, HUGE_VAL = INFINITY,
}

--- In a fixed order, so that the source is the same in every run.
local function add_all(prefix, cases, tolerance, suffix)
  local codes = {}
  for code in pairs(cases) do
    codes[#codes + 1] = code
  end
  table.sort(codes)
  for _, code in ipairs(codes) do
    sheet:add(prefix .. code .. (suffix or ""), cases[code], tolerance)
  end
end

local function inputs(real, integer)
  local text = "typedef %s T; typedef %s I; T x = IN(T, %s), y = IN(T, %s), z = IN(T, %s); "
  return text:format(real, integer, x, y, z)
end

add_all(inputs("float", "int"), values)
add_all(inputs("double", "long"), values, 1e-14)
add_all(inputs("float", "int") .. "native_", rough, 1e-3)
add_all(inputs("float", "int") .. "half_", rough, 1e-3)
add_all("", constants, 1e-15)
add_all("", constants, 1e-7, "_F")
add_all("", limits, 0)

return sheet
