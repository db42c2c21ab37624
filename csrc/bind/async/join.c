// hpxcl.all and hpxcl.any.
#include "bind/issue.h"

static int push_all_results(lua_State *L, int index);
static int push_any_results(lua_State *L, int index);

static bool gives(lua_State *L, int index, int (*push_results)(lua_State *, int)) {
  return ((const hxl_future *)lua_touserdata(L, index))->push_results == push_results;
}

static lua_Integer first_finisher(lua_State *L, int index) {
  return (lua_Integer)((const hx_join *)hxl_future_at(L, index))->first + 1;
}

// Pushes an empty list for the results of the `all` at `index`, and notes both in `unfilled`.
static void push_list_to_fill(lua_State *L, int index, int unfilled) {
  lua_Integer end = (lua_Integer)lua_rawlen(L, unfilled);
  lua_getiuservalue(L, index, 1);
  lua_rawseti(L, unfilled, end + 1);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawseti(L, unfilled, end + 2);
}

// Joins nest to any depth, so neither of these two recurses.
static int push_all_results(lua_State *L, int index) {
  luaL_checkstack(L, LUA_MINSTACK, "too many results");
  int unfilled = lua_gettop(L) + 1, members = unfilled + 2, list = members + 1, member = list + 1;
  lua_newtable(L);
  push_list_to_fill(L, index, unfilled);
  for (lua_Integer next = 1; lua_rawgeti(L, unfilled, next) != LUA_TNIL; next += 2) {
    lua_rawgeti(L, unfilled, next + 1);
    for (lua_Integer i = 1; lua_rawgeti(L, members, i) != LUA_TNIL; lua_pop(L, 1), i++) {
      if (gives(L, member, push_all_results))
        push_list_to_fill(L, member, unfilled);
      else if (gives(L, member, push_any_results))
        lua_pushinteger(L, first_finisher(L, member));
      else
        hxl_push_results(L, member);
      lua_settop(L, member + 1);
      lua_rawseti(L, list, i);
    }
    lua_settop(L, members - 1);
  }
  lua_pop(L, 1);
  lua_remove(L, unfilled);
  return 1;
}

static int push_any_results(lua_State *L, int index) {
  int current = lua_gettop(L) + 1;
  lua_pushvalue(L, index);
  while (gives(L, current, push_any_results)) {
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    lua_pushinteger(L, first_finisher(L, current));
    lua_getiuservalue(L, current, 1);
    lua_rawgeti(L, -1, first_finisher(L, current));
    lua_replace(L, current);
    lua_pop(L, 1);
  }
  hxl_push_results(L, current);
  lua_remove(L, current);
  return lua_gettop(L) - current + 1;
}

static int join(lua_State *L, bool any) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  hxl_future *future = hxl_new_future(L, any ? push_any_results : push_all_results);
  size_t count;
  hx_future **members = hxl_push_future_list(L, 1, 1, "", &count);
  luaL_argcheck(L, count > 0 || !any, 1, "at least one future expected");
  lua_pushvalue(L, -2);
  lua_setiuservalue(L, 2, 1);
  hx_join *joined = hx_join_new(hxl_runtime(L), members, count, any);
  if (!joined) hxl_raise(L, hx_out_of_memory());
  future->object.pointer = &joined->future;
  hx_runtime_tick(joined->future.runtime);
  lua_settop(L, 2);
  return 1;
}

static int all(lua_State *L) {
  return join(L, false);
}

static int any(lua_State *L) {
  return join(L, true);
}

void hxl_open_join(lua_State *L) {
  static const luaL_Reg functions[] = {{"all", all}, {"any", any}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
