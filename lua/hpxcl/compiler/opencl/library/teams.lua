-- How a team's threads work together. A block has TEAM_SIZE threads for each, TEAM_PITCH apart.

local new_shelf = require "hpxcl.compiler.opencl.library.shelf"

local shelf, define = new_shelf()

define [[
INLINE void lua_team_sync(void) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE); }
]]

define [[
// Whether any thread of the block has failed. The flag follows the words that threads exchange.
INLINE int lua_team_has_failed(__local long *exchange, int has_failed) {
#ifdef __CUDACC__
  return __syncthreads_or(has_failed);
#else
  __local int *flag = (__local int *)(exchange + get_local_size(0));
  if (has_failed) atomic_xchg(flag, 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  has_failed = *flag;
  barrier(CLK_LOCAL_MEM_FENCE);
  return has_failed;
#endif
}
]]

-- The exchange holds one type after another. PoCL turns barriers into loops, and its optimiser
-- would then reorder accesses of different types, unless they are volatile.
local SHARE = [[
INLINE $type lua_team_share_$kind(__local long *exchange, int rank, $type value) {
  volatile __local $type *leaders =
      (__local $type *)exchange + get_local_id(0) - rank * TEAM_PITCH;
  if (rank == 0) *leaders = value;
  barrier(CLK_LOCAL_MEM_FENCE);
  value = *leaders;
  barrier(CLK_LOCAL_MEM_FENCE);
  return value;
}
]]

-- Every thread gets the total. On CUDA the threads of one warp combine theirs without memory.
local REDUCE = [[
INLINE $type lua_team_$name(__local long *exchange, int rank, $type a) {
#ifndef __CUDACC__
  volatile
#endif
  __local $type *own = (__local $type *)exchange + get_local_id(0),
      *first = own - rank * TEAM_PITCH;
  $type b;
#ifdef __CUDACC__
  const int together = TEAM_PITCH >= 32 ? 1 : 32 / TEAM_PITCH < TEAM_SIZE ? 32 / TEAM_PITCH :
      TEAM_SIZE;
  for (int apart = 1; apart < together; apart *= 2) {
    b = __shfl_xor_sync(~0u, a, apart * TEAM_PITCH);
    a = $combined;
  }
  if (together == TEAM_SIZE) return a;
  if (rank % together == 0) *own = a;
  __syncthreads();
  a = *first;
  for (int other = together; other < TEAM_SIZE; other += together) {
    b = first[other * TEAM_PITCH];
    a = $combined;
  }
#else
  *own = a;
  for (int apart = TEAM_SIZE / 2; apart > 0; apart /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (rank < apart) {
      a = *own;
      b = own[apart * TEAM_PITCH];
      *own = $combined;
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  a = *first;
#endif
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return a;
}
]]

for _, kind in ipairs { "integer", "float", "boolean" } do
  local type = kind == "float" and "real" or kind == "integer" and "long" or "int"
  define(SHARE, { kind = kind, type = type })
  local wrapping = kind == "integer" and "(ulong)" or ""
  for _, reduction in ipairs {
    { "sum", wrapping .. "a + b" },
    { "product", wrapping .. "a * b" },
    { "min", "b < a ? b : a" },
    { "max", "a < b ? b : a" },
  } do
    define(REDUCE, { name = reduction[1] .. "_" .. kind, type = type, combined = reduction[2] })
  end
end

return shelf
