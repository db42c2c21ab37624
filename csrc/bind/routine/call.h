// What hpxcl.matmul and hpxcl.fft share. A call is a few steps on one device: the library's, and
// copies to and from packed memory for the views that the library cannot take.
#pragma once

#include "bind/data/view.h"
#include "core/routine/routine.h"

// A call's keys begin with these.
#define HXL_CALL_KEYS HXL_COMMON_KEYS, "device", "into"

typedef struct hxl_call {
  hxl_options options;
  hx_device *chosen, *device; // the latter is no group
  bool has_into;
  int result;         // its stack index. `future`, or nil, is next; then the call's own values
  hxl_future *future; // of all its steps, if it is timed
} hxl_call;

// The operands are the arguments before the options. Pushes `into`, or new memory for the result.
void hxl_begin_call(lua_State *L, hxl_call *call, hx_type *type, const hx_layout *shape);
// Returns the number of results.
int hxl_end_call(lua_State *L, hxl_call *call);

// Pushes packed memory on the device, in the shape of the view at `like`, and returns its index.
int hxl_push_stand_in(lua_State *L, const hxl_call *call, int like, hx_type *type);
// A step that copies between views of one shape, and may convert.
void hxl_copy_step(lua_State *L, hxl_call *call, int to, int from);
// Both of those.
int hxl_push_packed_copy(lua_State *L, hxl_call *call, int index, hx_type *type);

// Blocks until the one kernel of that source is built, and pushes what keeps it alive.
hx_kernel *hxl_push_built_in(lua_State *L, const hxl_call *call, hx_language language,
                             const char *text);
hx_kernel *hxl_push_routine(lua_State *L, const hxl_call *call, const hx_routine *routine);

// An argument of a step: the view at a stack index, or else a value.
typedef struct hxl_operand {
  int index;
  bool overwrites;
  const void *value;
  size_t size;
} hxl_operand;

enum { HXL_MOST_OPERANDS = 4 };
void hxl_launch_step(lua_State *L, hxl_call *call, hx_kernel *kernel, hx_grid grid,
                     const hxl_operand *operands, size_t count);

// Lanes judge a launch by its range, which a library ignores.
static inline hx_grid hxl_range_of(const hxl_view *result) {
  return (hx_grid){.dimensions = 1, .items = {result->count, 1, 1}};
}

int hxl_matmul(lua_State *L);
int hxl_fft(lua_State *L);
