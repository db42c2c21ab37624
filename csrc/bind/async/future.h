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

// future.c

// Pushes a future whose pointer is yet to be set.
hxl_future *hxl_new_future(lua_State *L, int (*push_results)(lua_State *, int));
// Raises unless there is an open future at `index`. Closing it later leaves the result valid, for
// as long as the userdata lives.
hx_future *hxl_keep_future(lua_State *L, int index);
// The future at `index`, which is open or was kept.
hx_future *hxl_future_at(lua_State *L, int index);
// For a future at `index` that has succeeded.
int hxl_push_results(lua_State *L, int index);
// Pops the values above `first - 1` into the future at `index`, as its results.
void hxl_store_results(lua_State *L, int index, int first);
// A push_results that gives the first user value.
int hxl_push_user_value(lua_State *L, int index);
// The push_results of a send, whose user value is its `source_read`.
int hxl_sent(lua_State *L, int index);
// The reason that a script's cancelling gives.
hx_error *hxl_cancellation(void);

// wait.c

// Raises inside a recording.
void hxl_check_can_wait(lua_State *L, const hx_runtime *runtime);
// Use as `return hxl_await(...)`. Waits for the future at `index` as f:await() does, so it may
// yield; raises its failure, else returns then(L, LUA_OK, index) with the stack as it was.
int hxl_await(lua_State *L, int index, lua_KFunction then);
// The same, and gives the results.
int hxl_await_results(lua_State *L, int index);
// f:await
int hxl_future_await(lua_State *L);
// Waits for the future at `index` without yielding or running tasks, and raises its failure.
void hxl_block(lua_State *L, int index);
// Raises if the user has pressed Ctrl-C, and else takes one turn of the runtime.
void hxl_turn(lua_State *L, hxl_state *state, uint64_t deadline);
