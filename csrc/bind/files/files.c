#include "bind/files/files.h"

#include "bind/data/view.h"

void hxl_define_handle(lua_State *L, const char *name, const luaL_Reg *methods) {
  luaL_newmetatable(L, name);
  luaL_setfuncs(L, methods, 0);
  lua_getfield(L, -1, "__gc");
  lua_setfield(L, -2, "__close");
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

// A forked child leaves its parent's files alone: closing one that is half written removes it.
typedef struct {
  void *pointer;
  unsigned forks;
} file_handle;

void **hxl_new_handle(lua_State *L, const char *name) {
  file_handle *handle = lua_newuserdatauv(L, sizeof *handle, 0);
  *handle = (file_handle){.forks = hx_forks};
  luaL_setmetatable(L, name);
  return &handle->pointer;
}

static file_handle *to_handle(lua_State *L, const char *name) {
  file_handle *handle = luaL_checkudata(L, 1, name);
  if (handle->forks != hx_forks) handle->pointer = NULL;
  return handle;
}

void *hxl_check_handle(lua_State *L, const char *name) {
  void *pointer = to_handle(L, name)->pointer;
  luaL_argcheck(L, pointer, 1, "it is closed");
  return pointer;
}

void *hxl_take_handle(lua_State *L, const char *name) {
  file_handle *handle = to_handle(L, name);
  void *pointer = handle->pointer;
  handle->pointer = NULL;
  return pointer;
}

bool hxl_is_done_at_once(size_t *spent, size_t size) {
  enum { OVERHEAD = 4 << 10, MOST_AT_ONCE = 1 << 20 };
  *spent += size + OVERHEAD;
  if (*spent >= MOST_AT_ONCE) *spent = 0;
  return *spent > 0;
}

size_t hxl_size_field(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  size_t size = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return size;
}

bool hxl_boolean_field(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

hxl_view *hxl_check_host_array(lua_State *L, int index) {
  hxl_view *view = hxl_check_view(L, index);
  luaL_argexpected(L, !hxl_span(view).buffer->device, index, "array");
  return view;
}

// check_can_wait() raises inside a recording.
static int check_can_wait(lua_State *L) {
  hxl_check_can_wait(L, hxl_runtime(L));
  return 0;
}

// new_array(type, shape [, may_be_spread]) is hpxcl.zeros without the zeroing, on the host.
static int new_array(lua_State *L) {
  hx_type *type = hxl_check_type(L, 1);
  hx_layout shape = hxl_check_shape(L, 2);
  bool may_be_spread = lua_toboolean(L, 3);
  hxl_prepare(L);
  if (may_be_spread)
    hxl_push_array(L, type, shape, false);
  else
    hxl_push_shaped(L, NULL, type, shape, false);
  return 1;
}

// A module of its own, so that a script without files does not pay for its tables.
static int open_functions(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"check_can_wait", check_can_wait}, {"new_array", new_array}, {NULL, NULL}};
  luaL_newlib(L, functions);
  hxl_open_input(L);
  hxl_open_output(L);
  hxl_open_json(L);
  return 1;
}

void hxl_open_files(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  lua_pushcfunction(L, open_functions);
  lua_setfield(L, -2, "hpxcl.core.files");
  lua_pop(L, 1);
}
