// hpxcl.core.check: what lua/hpxcl/parallel/check needs to run a kernel in the interpreter.
#include "bind/issue.h"

static int size_of(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)hxl_check_type(L, 1)->size);
  return 1;
}

// A u8 view of all the memory that some data is a part of.
static int all_bytes(lua_State *L) {
  hxl_view *bytes = hxl_new(L, HXL_BUFFER);
  hx_buffer *buffer = hxl_check_strided(L, 1)->object.pointer;
  hxl_view_init(bytes, hx_buffer_retain(buffer), hx_scalar_type(HX_U8));
  bytes->is_view = true;
  return 1;
}

// Waits for a future while no task runs.
static int block(lua_State *L) {
  hxl_block(L, 1);
  return 0;
}

static int call_without_yielding(lua_State *L) {
  luaL_checkany(L, 1);
  lua_call(L, lua_gettop(L) - 1, 0);
  return 0;
}

// (seconds?, results...) gives the future of an operation that took that long.
static int finished(lua_State *L) {
  enum { SECONDS = 1, FUTURE, RESULTS };
  luaL_checkany(L, SECONDS);
  hxl_future *future = hxl_begin(L, NULL);
  lua_insert(L, FUTURE);
  hxl_store_results(L, FUTURE, RESULTS);
  hx_options options = {.timed = lua_toboolean(L, SECONDS)};
  hxl_must(L, hx_commit_nothing(hxl_runtime(L), &options, hxl_slot(future)));
  hxl_block(L, FUTURE);
  hx_future *done = future->object.pointer;
  if (done->is_op) ((hx_op *)done)->duration = lua_tonumber(L, SECONDS);
  return 1;
}

void hxl_open_check(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"size_of", size_of},   {"all_bytes", all_bytes},
      {"block", block},       {"call_without_yielding", call_without_yielding},
      {"finished", finished}, {NULL, NULL}};
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "check");
}
