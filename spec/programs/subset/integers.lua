-- The integer built-ins, conversions and shifts.
local sheet = require("spec.programs.subset.sheet").new()

local function count_ones(value)
  local count = 0
  for bit = 0, 63 do
    count = count + (value >> bit & 1)
  end
  return count
end

local function check_type(name, bits, least)
  local mask = (1 << bits) - 1
  local greatest = least + mask
  local function wrap(value) return ((value - least) & mask) + least end
  local function saturate(n) return math.tointeger(math.max(least, math.min(greatest, n))) end
  local function high(x, y) return least < 0 and x * y // (1 << bits) or x * y >> bits end
  local function leading_zeros(value)
    return value == 0 and bits or bits - 1 - math.floor(math.log(value & mask, 2))
  end
  local triples = { { 100, 7, 3 }, { greatest, greatest - 2, 9 }, { least, wrap(-3), 1 } }
  for _, triple in ipairs(triples) do
    local x, y, z = table.unpack(triple)
    local setup = ("typedef %s T; T x = IN(T, %dL), y = IN(T, %dL), z = IN(T, %d); "):format(
      name,
      x,
      y,
      z
    )
    local function add(code, expected) sheet:add(setup .. code, expected) end
    add("abs(x)", math.abs(x))
    add("abs_diff(y, x)", math.abs(x - y))
    add("add_sat(x, y)", saturate(x + y))
    add("sub_sat(x, z)", saturate(x - z))
    add("sub_sat(y, x)", saturate(y - x))
    add("hadd(x, y)", (x + y) // 2)
    add("rhadd(x, y)", (x + y + 1) // 2)
    add("min(x, y)", math.min(x, y))
    add("max(x, y)", math.max(x, y))
    add("clamp(x, z, (T)50)", math.max(z, math.min(x, 50)))
    add("clz(x)", leading_zeros(x))
    add("popcount(y)", count_ones(y & mask))
    add("mul_hi(x, y)", high(x, y))
    add("mad_hi(x, y, z)", wrap(high(x, y) + z))
    add("mad_sat(x, y, z)", saturate(1.0 * x * y + z))
    add("rotate(y, z)", wrap(y << z % bits | (y & mask) >> bits - z % bits))
    add("bitselect(x, y, z)", wrap(x & ~z | y & z))
    add(("upsample(y, (u%s)z)"):format(name:gsub("^u", "")), y << bits | z)
    add(("convert_%s_sat(2L * x + y)"):format(name), saturate(2 * x + y))
    add(("convert_%s_sat(2.0 * x + y)"):format(name), saturate(2 * x + y))
  end
end

for _, type in ipairs { { "char", 8 }, { "short", 16 }, { "int", 32 } } do
  local name, bits = type[1], type[2]
  check_type(name, bits, -(1 << bits - 1))
  check_type("u" .. name, bits, 0)
end

local MAX, MIN = math.maxinteger, math.mininteger

-- An ulong shows here with its bits read as signed.
-- stylua: ignore
for _, case in ipairs {
  { "abs(IN(long, LONG_MIN + 1))", MAX }, { "abs_diff(IN(long, -5), 1L << 40)", 5 + (1 << 40) },
  { "add_sat(IN(long, LONG_MAX), 5L)", MAX }, { "add_sat(IN(ulong, ULONG_MAX - 1), 5UL)", -1 },
  { "sub_sat(IN(long, LONG_MIN + 1), 5L)", MIN }, { "sub_sat(IN(ulong, 1), 5UL)", 0 },
  { "hadd(IN(long, LONG_MAX), LONG_MAX - 1)", MAX - 1 }, { "clz(IN(ulong, 1UL << 40))", 23 },
  { "popcount(IN(long, -1))", 64 }, { "rotate(IN(ulong, 3UL << 62), 1UL)", MIN + 1 },
  { "mul_hi(IN(long, -1L << 62), 12L)", -3 }, { "mul_hi(IN(ulong, ULONG_MAX), 12UL)", 11 },
  { "mad_sat(IN(long, 1L << 62), 2L, -1L)", MAX }, { "mad_sat(IN(long, 1L << 62), -3L, 5L)", MIN },
  { "mad_sat(IN(long, -4), 5L, 3L)", -17 }, { "mad_sat(IN(ulong, 1UL << 62), 4UL, 0UL)", -1 },
  { "max(IN(ulong, ULONG_MAX), 1UL)", -1 }, { "min(IN(long, -1), 1L)", -1 },
  { "mul24(IN(int, -3000), 700)", -2100000 }, { "mad24(IN(uint, 3000), 700u, 1u)", 2100001 },
  { "mul24(IN(short, 300), (short)300)", 90000 },
  { "any(IN(int, -1))", 1 }, { "all(IN(int, 1))", 0 }, { "select(4, 5, IN(int, 2))", 5 },

  { "IN(char, 200) < 0", 1 }, { "sizeof(long)", 8 }, { "sizeof(size_t)", 8 },
  { "INT_MIN", -(1 << 31) }, { "UINT_MAX", (1 << 32) - 1 }, { "CHAR_MIN + SHRT_MAX", 32767 - 128 },

  { "1 << IN(int, 33)", 2 }, { "1L << IN(int, 33)", 1 << 33 }, { "1L << IN(int, 65)", 2 },
  { "IN(int, -64) >> IN(int, 35)", -8 }, { "IN(uint, 64) >> IN(int, -29)", 8 },
  { "IN(char, 1) << IN(int, 9)", 512 }, { "IN(int, 1) << 16 + IN(int, 18)", 4 },
  { "IN(int, 3) << one << one + 1 >> one", 12 }, { "one << one < 3", 1 },
  { "int n = 5; n <<= IN(int, 34); n", 20 }, { "long n = -40; n >>= one ? 66 : 0; n", -10 },
  { "int n[1 << (1 + 1)]; sizeof n", 16 }, { "enum { A = 1, B = A << A }; B << B", 8 },

  { "convert_int(IN(float, -2.75))", -2 }, { "convert_int_rte(IN(float, 2.5))", 2 },
  { "convert_int_rtp(IN(float, 2.25))", 3 }, { "convert_long_rtn(IN(double, -2.25))", -3 },
  { "convert_int_sat(IN(float, NAN))", 0 }, { "convert_uchar_sat_rte(IN(float, 254.75))", 255 },
  { "convert_long_sat(IN(float, 1e30))", MAX }, { "convert_long_sat(IN(ulong, ULONG_MAX))", MAX },
  { "convert_ulong_sat(IN(int, -5))", 0 }, { "convert_uchar(IN(int, 300))", 44 },
  { "(long)convert_float(IN(int, 16777217))", 16777216 },
  { "(long)convert_float_rtp(IN(int, 16777217))", 16777218 },
  { "(long)convert_float_rtz(IN(int, -16777219))", -16777218 },
  { "(long)convert_float_rtn(IN(double, 16777219.5))", 16777218 },
  { "(long)convert_double_rtp(IN(ulong, (1UL << 53) + 1))", (1 << 53) + 2 },
  { "as_uint(IN(float, 1.5))", string.unpack("I4", string.pack("f", 1.5)) + 0 },
  { "as_long(IN(double, -1.5))", string.unpack("i8", string.pack("d", -1.5)) + 0 },
  { "as_float(IN(int, 0x40200000))", 2.5 }, { "as_double(IN(ulong, 1UL << 62))", 2.0 },
  { "ushort h; vstore_half(IN(float, -1.5), 0, (half *)&h); h", 0xbe00 },
  { "ushort h[] = {0, IN(ushort, 0x4100)}; vload_half(1, (half *)h)", 2.5 },
} do
  sheet:add(case[1], case[2])
end

return sheet
