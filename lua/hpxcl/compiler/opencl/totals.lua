-- Declares the type of a reduction's totals, and the functions by which groups hand them on.

local drivers = require "hpxcl.compiler.opencl.drivers"
local fill = require("hpxcl.compiler.opencl.unit").fill
local scan = require "hpxcl.compiler.opencl.scan"

local TOTALS = [[
typedef struct { $fields$padding } total_t;
INLINE total_t identity(void) { total_t total = {$identity}; return total; }
// After the counter, each group has a word for each part of its total.
INLINE void put_total(volatile __global long *words, total_t total) { $stores }
INLINE total_t total_at(volatile __global long *words) {
  total_t total = {$loads};
  return total;
}
#define DEPOSIT_OF(group) ((__global long *)partials + 1 + (group) * $count)
#ifdef VOLATILE_IS_SHARED
INLINE void deposit(__global const void *partials, total_t total) {
  put_total(DEPOSIT_OF(get_group_id(0)), total);
}
INLINE total_t deposited(__global const void *partials, uint group) {
  return total_at(DEPOSIT_OF(group));
}
#else
typedef union { total_t total; uint words[sizeof(total_t) / 4]; } total_words;
// Its result is known only once every word has arrived.
INLINE uint deposit(__global const void *partials, total_t total) {
  total_words own = {total};
  uint replaced = 0;
  for (int n = 0; n < sizeof own / 4; n++)
    replaced |= atomic_xchg((__global uint *)DEPOSIT_OF(get_group_id(0)) + n, own.words[n]);
  return replaced;
}
INLINE total_t deposited(__global const void *partials, uint group) {
  total_words other;
  for (int n = 0; n < sizeof other / 4; n++)
    other.words[n] = atomic_or((__global uint *)DEPOSIT_OF(group) + n, 0u);
  return other.total;
}
#endif]]

-- Mesa 22 mislays the elements of an array of structs that end in padding.
local PADDING = "\n#ifndef VOLATILE_IS_SHARED\n  int padding;\n#endif\n"

local function is_wide(part, unit)
  return part.kind == "integer" or unit:type_of(part.kind) == "double"
end

local function ends_in_padding(identity, unit)
  local size, has_wide = 0, false
  for _, part in ipairs(identity) do
    local own = is_wide(part, unit) and 8 or 4
    size, has_wide = size + size % own + own, has_wide or own == 8
  end
  return has_wide and size % 8 ~= 0
end

---@param unit hpxcl.opencl.Unit
---@param identity hpxcl.ir.Node[]
---@param style string of the kernel's shape
return function(unit, identity, style)
  local function each(template, separator)
    local texts = {}
    for n, part in ipairs(identity) do
      local type, bits = unit:type_of(part.kind), is_wide(part, unit) and "ulong" or "uint"
      local names = { type = type, bits = bits, n = n, at = n - 1, value = unit:literal(part) }
      texts[n] = fill(template, names)
    end
    return table.concat(texts, separator)
  end
  unit:declare(fill(TOTALS, {
    count = #identity,
    padding = ends_in_padding(identity, unit) and PADDING or "",
    fields = each("$type t$n;", " "),
    identity = each("$value", ", "),
    stores = each("*(volatile __global $type *)(words + $at) = total.t$n;", " "),
    loads = each("*(volatile __global $type *)(words + $at)", ", "),
  }))
  if style == "rows" then unit:declare(drivers.CASCADE) end
  if style ~= "scan" then return end
  unit:declare(fill(scan.FUNCTIONS, {
    count = #identity,
    publishes = each("publish_part(slot + 2 * $at, as_$bits(total.t$n));", " "),
    halves = each("low$n, high$n", ", "),
    reads = each("low$n = slot[2 * $at], high$n = slot[2 * $at + 1];", " "),
    all_halves = each("low$n & high$n", " & "),
    parts = each("as_$type(($bits)(high$n << 32 | (uint)low$n))", ", "),
  }))
end
