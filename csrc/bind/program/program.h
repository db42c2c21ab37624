// Programs and kernel handles, as the rest of the binding sees them.
#pragma once

#include "bind/async/future.h"

typedef struct hxl_program {
  hxl_object object; // pointer: an hx_program, retained
  hx_device *device; // retained; NULL unless it is bound to one
} hxl_program;

typedef struct hxl_kernel {
  hxl_program program;
  char *name;        // NULL for the program's only kernel
  hx_kernel *loaded; // where it ran last; its build is retained
  bool is_annotated; // by core.annotate: it was compiled from Lua
  bool overwrites[HX_MAX_PARAMS];
} hxl_kernel;

// Pushes a kernel of the open program at `index`. For a bound program, raises if there is none of
// that name.
void hxl_push_kernel(lua_State *L, int index, const char *name);
// Starts the program's build for `device`, if need be, and gives it to the new future.
hx_build *hxl_start_build(lua_State *L, hxl_future *future, hx_program *program, hx_device *device);
// Blocks until the program is built, and pushes a future that keeps its only kernel alive.
hx_kernel *hxl_push_only_kernel(lua_State *L, hx_program *program, hx_device *device);

// The device of the first buffer or device variable among `count` values, or NULL.
hx_device *hxl_device_among(lua_State *L, int first, int count);
// Where to launch: the first that is not NULL of the device asked for, the queue's, `own`, that
// among the values, and the default.
hx_device *hxl_choose(lua_State *L, hx_device *asked, const hx_queue *queue, hx_device *own,
                      int first, int count);
