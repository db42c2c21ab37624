-- Failures, polls and printed lines, in a report as csrc/core/report.h lays it out: its text is
-- 256 bytes in and its log 256 words in, and the log's limits are HX_LOG_SIZE and HX_MAX_LINES.

local new_shelf = require "hpxcl.compiler.opencl.library.shelf"

local shelf, define = new_shelf()

define [[
INLINE void lua_copy_text(__global char *to, int from) {
#pragma unroll 1
  while ((*to++ = texts[from++]) != 0) {}
}
]]

define [[
INLINE int lua_has_failed(__global uint *report) {
#ifdef VOLATILE_IS_SHARED
  return *(volatile __global uint *)report != 0;
#else
  return atomic_or(report, 0u) != 0;
#endif
}
]]

define [[
// The first work-item to fail leaves its message, and is told to leave the values that go in it.
INLINE int lua_fail(__global uint *report, int message) {
  if (lua_has_failed(report) || atomic_cmpxchg(report, 0u, (uint)message & 3) != 0) return 0;
  lua_copy_text((__global char *)report + 256, message >> 2);
  return 1;
}
]]

define [[
// A GPU's report may be across the bus, so a thread looks only once in some milliseconds.
INLINE int lua_poll(__global uint *report, int *spent, int cost) {
  if ((*spent += cost) < 1 << 19) return 1;
  *spent = 0;
  return !lua_has_failed(report);
}
]]

define [[
// Starts a line in the log, and gives the place for its values; null if it is dropped.
INLINE __global long *lua_print(__global uint *report, int text, uint size, uint count) {
  const uint capacity = 4 << 20;
  if (atomic_add(report + 4, 1u) >= 10000) return 0;
  uint start = atomic_add(report + 1, size);
  __global uint *line = report + 256 + start / 4;
  if (start < capacity) line[0] = size <= capacity - start ? size : 0;
  if (start >= capacity || size > capacity - start) return 0;
  line[1] = count;
  lua_copy_text((__global char *)(line + 2 + 2 * count), text);
  return (__global long *)(line + 2);
}
]]

return shelf
