// Futures as Lua sees them, and waiting for one.
#pragma once

#include "bind/bind.h"

typedef struct hxl_future {
  hxl_object object; // pointer: an hx_future
  // Pushes the results of the future at `index`, which has succeeded. NULL for none. The
  // userdata's first user value is free for its use.
  int (*push_results)(lua_State *L, int index);
  hx_future *kept; // for those who wait, in case the script closes it meanwhile
} hxl_future;

// Pushes a future whose pointer is yet to be set.
hxl_future *hxl_new_future(lua_State *L, int (*push_results)(lua_State *, int));
// A push_results that gives the first user value.
int hxl_push_user_value(lua_State *L, int index);
// Use as `return hxl_await(...)`. Waits for the future at `index` as f:await() does, so it may
// yield; raises its failure, else returns then(L, LUA_OK, index) with the stack as it was.
int hxl_await(lua_State *L, int index, lua_KFunction then);
// Waits for the future at `index` without yielding or running tasks, and raises its failure.
void hxl_block(lua_State *L, int index);
// The reason that a script's cancelling gives.
hx_error *hxl_cancellation(void);
