-- Global and shared memory: the count of the groups that have ended, atomics and vectors.

local TYPES = require "hpxcl.compiler.opencl.element_types"
local elements = require "hpxcl.compiler.ir.elements"
local new_shelf = require "hpxcl.compiler.opencl.library.shelf"

local shelf, define = new_shelf()

define [[
// NVIDIA's mem_fence orders memory within one work-group only.
INLINE void lua_device_fence(void) {
#if defined(__CUDACC__)
  __threadfence();
#elif defined(__NV_CL_C_VERSION)
  __asm__ volatile("membar.gl;" ::: "memory");
#else
  mem_fence(CLK_GLOBAL_MEM_FENCE);
#endif
}
]]

define [[
INLINE int lua_counts_last(__global uint *counter) {
  if (atomic_add(counter, 1u) + 1 != get_num_groups(0)) return 0;
  atomic_xchg(counter, 0u); // for the next replay
  return 1;
}
]]

define [[
// Whether this group is the last to have stored its total.
INLINE int lua_is_last(__global uint *counter) {
  lua_device_fence();
  if (!lua_counts_last(counter)) return 0;
  lua_device_fence();
  return 1;
}
]]

local INTEGER_ATOMIC =
  "INLINE $type lua_atomic_$name($space $type *p, $type b) { return $call(p, b); }\n"
local INTEGER_CAS =
  "INLINE $type lua_atomic_$name($space $type *p, $type a, $type b) { return $cas(p, a, b); }\n"

-- `cas` compares floats by their bits.
local FLOAT_ATOMIC = [[
INLINE $type lua_atomic_$name($space $type *p, $expected$type b) {
$shortcut#ifdef VOLATILE_IS_SHARED
  $bits seen = *(volatile $space $bits *)p;
#else
  $bits seen = $cas(($space $bits *)p, ($bits)0, ($bits)0);
#endif
  for (;;) {
    $type a = as_$type(seen);
    $bits old = seen;
    $bits updated = as_$bits($result);
    if (updated == old) return a;
    seen = $cas(($space $bits *)p, old, updated);
    if (seen == old) return a;
  }
}
]]

local NATIVE_ADD =
  "#if defined(__CUDACC__) && __CUDA_ARCH__ >= 600\n  return atomicAdd(p, b);\n#endif\n"

local COMBINED = { add = "a + b", min = "b < a ? b : a", max = "a < b ? b : a", exchange = "b" }

local function define_atomics(element, kind, space)
  local prefix = element.size == 8 and "atom_" or "atomic_"
  local bits = element.size == 8 and "ulong" or "uint"
  for _, action in ipairs { "add", "min", "max", "exchange", "cas" } do
    define(
      element.kind == "float" and FLOAT_ATOMIC or action == "cas" and INTEGER_CAS or INTEGER_ATOMIC,
      {
        name = ("%s_%s_%s"):format(action, kind, element.name),
        type = TYPES[element.name],
        space = space,
        call = prefix .. (action == "exchange" and "xchg" or action),
        cas = prefix .. "cmpxchg",
        bits = bits,
        expected = action == "cas" and TYPES[element.name] .. " expected, " or "",
        result = COMBINED[action] or ("old == as_%s(expected) ? b : a"):format(bits),
        shortcut = action == "add" and NATIVE_ADD or "",
      }
    )
  end
end

-- A view may start at any element, so a vector's address need not be aligned.
local LOAD = [[
INLINE $vector lua_load_$vector(__global $type *p) {
  if ((size_t)p % sizeof($vector) == 0) return *(__global $vector *)p;
  $vector v;
  $loads
  return v;
}
]]

local STORE = [[
INLINE void lua_store_$vector(__global $type *p, $vector v) {
  if ((size_t)p % sizeof($vector) == 0) *(__global $vector *)p = v;
  else { $stores }
}
]]

local function define_vectors(element)
  local is_pair, type = element.size == 8, TYPES[element.name]
  local loads = "v.x = p[0]; v.y = p[1];" .. (is_pair and "" or " v.z = p[2]; v.w = p[3];")
  local names = { type = type, vector = type .. (is_pair and 2 or 4), loads = loads }
  names.stores = loads:gsub("(v%.[xyzw]) = (p%[[0-3]%])", "%2 = %1")
  define(LOAD, names)
  define(STORE, names)
end

for name in ("i8 u8 i16 u16 i32 u32 i64 u64 f32 f64"):gmatch "%S+" do
  define_vectors(elements[name])
  if elements[name].size >= 4 then
    define_atomics(elements[name], "global", "__global")
    define_atomics(elements[name], "shared", "__local")
  end
end

return shelf
