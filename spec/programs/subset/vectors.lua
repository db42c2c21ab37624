-- Vector types: literals, components, operators and built-ins.
local sheet = require("spec.programs.subset.sheet").new [[
  #define QUAD(type, first) (type##4)(first, first + 1, first + 2, first + 3)
  typedef float4 point;
  typedef point place;
  typedef struct { char tag; float3 position; } body;
  __constant int4 PRIMES[] = {(int4)(2, 3, 5, 7), {11, 13, 17, 19}};
  float4 twice(float4 v) { return 2 * v; }
]]

local SETUP = "float4 f = QUAD(float, IN(float, 1)); int4 n = QUAD(int, IN(int, -1)); "

-- stylua: ignore
for _, case in ipairs {
  { "f", { 1.0, 2.0, 3.0, 4.0 } }, { "(int3)(one)", { 1, 1, 1 } }, { "int2 v = 7; v", { 7, 7 } },
  { "(place)(f.w, 6, f.xy)", { 4.0, 6.0, 1.0, 2.0 } }, { "(const int2)(5, one).yx", { 1, 5 } },
  { "(int8)(n, (int3)(7, 8, 9), 5)", { -1, 0, 1, 2, 7, 8, 9, 5 } },
  { "int2 v = {3, one}; v", { 3, 1 } }, { "(int2){3, one}", { 3, 1 } },
  { "PRIMES[one] + PRIMES[0]", { 13, 16, 22, 26 } }, { "twice((float4)(f.y))", { 4.0, 4.0 } },
  { "sizeof(float3)", 16 }, { "sizeof(char3)", 4 }, { "sizeof(double16)", 128 },
  { "sizeof(body)", 32 }, { "body b = {1, f.xyz}; b.position.z", 3.0 },

  { "n.wzyx", { 2, 1, 0, -1 } }, { "n.s30", { 2, -1 } }, { "n.xxy", { -1, -1, 0 } },
  { "n.lo", { -1, 0 } }, { "n.hi", { 1, 2 } }, { "n.even", { -1, 1 } }, { "n.odd", { 0, 2 } },
  { "n.hi.hi", 2 }, { "int16 v = (int16)(n, n, n, 9 * n); v.sF + v.sc + v.s9", 9 },
  { "n.zx = n.xw; n", { 2, 0, -1, 2 } }, { "n.hi += 10; n", { -1, 0, 11, 12 } },
  { "n.s1 = 8; n.w++; n", { -1, 8, 1, 3 } }, { "n.odd = 5; n.xy <<= one; n", { -2, 10, 1, 5 } },
  { "int4 *p = &n; p->yz = p->zy; n", { -1, 1, 0, 2 } },

  { "f * f - 1 / f", { 0.0, 3.5, 9 - 1 / 3, 15.75 } }, { "-n % 2", { 1, 0, -1, 0 } },
  { "(~n & 6) | (n ^ 1)", { -2, 7, 6, 7 } }, { "n *= n; n += 1; n++; n", { 3, 2, 3, 6 } },
  { "n << (int4)(1, 2, 33, 4)", { -2, 0, 2, 32 } }, { "n >>= one; n", { -1, 0, 0, 1 } },
  { "(uchar2)(200, 3) << (uchar2)(IN(uchar, 9))", { 144, 6 } },
  { "(uchar2)(200, 3) + IN(uchar, 100)", { 44, 103 } }, { "(char2)(IN(char, 200))", { -56, -56 } },
  { "f > 2", { 0, 0, -1, -1 } }, { "n == n.wyzx", { 0, -1, -1, 0 } },
  { "n != 0", { -1, 0, -1, -1 } },
  { "!n", { 0, -1, 0, 0 } }, { "n && f <= 3", { -1, 0, -1, 0 } },
  { "n < 0 || n >= 2", { -1, 0, 0, -1 } },
  { "sizeof((double2)(1) + 1)", 16 }, { "long2 m = (double2)(1, 2) < 2.0; m", { -1, 0 } },

  { "any(f > 3)", 1 }, { "all(f > 3)", 0 }, { "all(f > 0)", 1 }, { "any(n + 1)", 0 },
  { "select(f, -f, n)", { -1.0, 2.0, 3.0, 4.0 } }, { "isless(f, (float4)(2))", { -1, 0, 0, 0 } },
  { "sqrt(f).yw", { math.sqrt(2), 2.0 } }, { "fmax(f, 2.5f)", { 2.5, 2.5, 3.0, 4.0 } },
  { "clamp(n, 0, 1)", { 0, 0, 1, 1 } }, { "abs(n)", { 1, 0, 1, 2 } },
  { "step(2.5f, f)", { 0.0, 0.0, 1.0, 1.0 } }, { "mix(f, 3 * f, 0.5f)", { 2.0, 4.0, 6.0, 8.0 } },
  { "ldexp(f, n)", { 0.5, 2.0, 6.0, 16.0 } }, { "int4 e; frexp(f, &e); e", { 1, 2, 2, 3 } },
  { "float4 w; fract(f / 2, &w) + 10 * w", { 0.5, 10.0, 10.5, 20.0 } },
  { "dot(f, f)", 30.0 }, { "length(f.zw)", 5.0 }, { "distance(f.xy, f.zw)", math.sqrt(8) },
  { "cross(f.xyz, f.yzw)", { -1.0, 2.0, -1.0 } }, { "cross(f, f.yzwx).w", 0.0 },
  { "normalize(f.zw)", { 0.6, 0.8 } }, { "normalize(f - f)", { 0.0, 0.0 } },
  { "length(f.zw * 1e30f)", 5e30 }, { "normalize(f.zw * 1e30f)", { 0.6, 0.8 } },
  { "fast_length(f.zw)", 5.0, 1e-3 }, { "fast_distance(f.zw, 2 * f.zw)", 5.0, 1e-3 },
  { "fast_normalize(f.zw)", { 0.6, 0.8 }, 1e-3 },
  { "convert_int4(f * 1.5f)", { 1, 3, 4, 6 } },
  { "convert_uchar4_sat(n * 200)", { 0, 0, 200, 255 } },
  { "as_uchar4(IN(int, 0x04030201))", { 1, 2, 3, 4 } }, { "as_long(n.zw)", 1 + (2 << 32) },
  { "shuffle(n, (uint2)(3, 4))", { 2, -1 } }, { "shuffle2(n, 9 * n, (uint2)(7, 2))", { 18, 1 } },
  { "int a[] = {1, 2, 3, 4, 5, 6}; vload3(one, a)", { 4, 5, 6 } },
  { "int a[6] = {0}; vstore2(n.zw, one, a); vload4(0, a + 1)", { 0, 1, 2, 0 } },
} do
  sheet:add(SETUP .. case[1], case[2], case[3])
end

return sheet
