// What the examples share: a Lua state with hpxcl in it, and an exit on any error.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include <dlpack/dlpack.h>
#include <hpxcl.h>
#include <lauxlib.h>
#include <lualib.h>

static inline void must(lua_State *L, int status) {
  if (status == LUA_OK) return;
  fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  exit(EXIT_FAILURE);
}

static inline lua_State *open_state(void) {
  lua_State *L = luaL_newstate();
  if (!L) exit(EXIT_FAILURE);
  luaL_openlibs(L);
  must(L, hpxcl_preload(L));
  return L;
}

// `count` floats at `data`. It has no deleter, so the memory must outlive the Lua state.
static inline DLManagedTensor floats(void *data, int64_t *count, DLDevice device) {
  return (DLManagedTensor){
      .dl_tensor = {
          .data = data, .device = device, .ndim = 1, .dtype = {kDLFloat, 32, 1}, .shape = count}};
}
