// The userdata of all classes: making, checking, indexing, printing and closing them.
#include <stdlib.h>
#include <string.h>

#include "bind/bind.h"

#define LISTING_METATABLE "hpxcl.listing"

const char hxl_state_key = 0;
static const char known_key = 0, late_key = 0;

hxl_state *hxl_state_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &hxl_state_key);
  hxl_state *state = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return state;
}

bool hxl_is_stranded(const hxl_state *state) {
  return state->forks != hx_forks &&
         (hx_fork_is_stranded() || (state->runtime && state->runtime->running > 0));
}

// The first use in a forked child gives the loop descriptors of its own.
static void claim_after_fork(lua_State *L, hxl_state *state) {
  if (hxl_is_stranded(state))
    luaL_error(L, "attempt to use hpxcl in a forked process: devices, connections and unfinished "
                  "work stay with the parent, so fork before the first of those");
  state->forks = hx_forks;
  if (state->runtime) uv_loop_fork(&state->runtime->loop);
}

hxl_state *hxl_live_state(lua_State *L) {
  hxl_state *state = hxl_state_of(L);
  if (state->forks != hx_forks) claim_after_fork(L, state);
  if (!state->runtime) luaL_error(L, "attempt to use hpxcl after its state has closed");
  return state;
}

static uintptr_t brand_of(const void *metatable) {
  return (uintptr_t)metatable ^ (uintptr_t)&hxl_state_key;
}

void hxl_push_weak_table(lua_State *L, const void *key, const char *mode) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, key) != LUA_TNIL) return;
  lua_pop(L, 1);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_pushvalue(L, -1);
  lua_setmetatable(L, -2);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, key);
}

// Lua never finalizes what a finalizer makes while the state is closing, so we keep track of it.
static void note_late_object(lua_State *L) {
  luaL_checkstack(L, 3, NULL);
  hxl_push_weak_table(L, &late_key, "k");
  lua_pushvalue(L, -2);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void hxl_finalize_late_objects(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &late_key) != LUA_TNIL)
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
      if (lua_isuserdata(L, -2) && luaL_callmeta(L, -2, "__gc")) lua_pop(L, 1);
  lua_pop(L, 1);
}

void *hxl_new_in(lua_State *L, hxl_state *state, hxl_class_id id) {
  const hxl_class *class = state->classes[id].class;
  size_t size = class->size ? class->size : sizeof(hxl_object);
  hxl_object *object = memset(lua_newuserdatauv(L, size, class->user_values), 0, size);
  object->class_id = id;
  object->state = state;
  object->brand = brand_of(state->classes[id].metatable);
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->classes[id].reference);
  lua_setmetatable(L, -2);
  bool in_finalizer = lua_gc(L, LUA_GCISRUNNING) < 0;
  if (in_finalizer) note_late_object(L);
  return object;
}

static inline hxl_object *recognize(lua_State *L, int index) {
  hxl_object *object = lua_touserdata(L, index);
  if (!object || lua_rawlen(L, index) < sizeof *object || !lua_getmetatable(L, index)) return NULL;
  const void *metatable = lua_topointer(L, -1);
  lua_pop(L, 1);
  return object->brand == brand_of(metatable) ? object : NULL;
}

hxl_object *hxl_to_object(lua_State *L, int index) {
  hxl_object *object = recognize(L, index);
  if (object && object->state->forks != hx_forks) claim_after_fork(L, object->state);
  return object;
}

bool hxl_is_parents(lua_State *L, int index) {
  const hxl_object *object = hx_forks > 0 ? recognize(L, index) : NULL;
  return object && hxl_is_stranded(object->state);
}

void *hxl_test(lua_State *L, int index, hxl_class_id id) {
  hxl_object *object = hxl_to_object(L, index);
  return object && object->class_id == id ? object : NULL;
}

static const hxl_class *class_of(const hxl_object *object) {
  return object->state->classes[object->class_id].class;
}

void *hxl_check(lua_State *L, int index, hxl_class_id id) {
  hxl_object *object = hxl_test(L, index, id);
  if (!object)
    luaL_typeerror(L, index, hxl_state_of(L)->classes[id].class->name);
  else if (!object->pointer)
    hxl_refuse(L, "attempt to use a closed %s", class_of(object)->name);
  return object;
}

static hxl_object *check_object(lua_State *L) {
  hxl_object *object = hxl_to_object(L, 1);
  if (!object) luaL_typeerror(L, 1, "hpxcl object");
  return object;
}

void hxl_release(hxl_object *object) {
  if (!object->pointer) return;
  const hxl_class *class = class_of(object);
  if (class->release) class->release(object);
  object->pointer = NULL;
}

static int collect(lua_State *L) {
  if (!hxl_is_parents(L, 1)) hxl_release(check_object(L));
  return 0;
}

static int close_object(lua_State *L) {
  if (hxl_is_parents(L, 1)) return 0;
  hxl_object *object = check_object(L);
  lua_CFunction close = class_of(object)->close;
  lua_settop(L, 1);
  if (close && object->pointer) return close(L);
  hxl_release(object);
  return 0;
}

static int to_string(lua_State *L) {
  hxl_object *object = check_object(L);
  const hxl_class *class = class_of(object);
  if (!object->pointer)
    lua_pushfstring(L, "hpxcl.%s (closed)", class->name);
  else if (class->describe)
    return class->describe(L);
  else
    lua_pushfstring(L, "hpxcl.%s: %p", class->name, (void *)object);
  return 1;
}

#define METHODS lua_upvalueindex(1)
#define GETTERS lua_upvalueindex(2)

static void append_keys(lua_State *L, int table) {
  for (lua_pushnil(L); lua_next(L, table);) {
    lua_copy(L, -2, -1);
    lua_rawseti(L, -3, (lua_Integer)lua_rawlen(L, -3) + 1);
  }
}

// Only a near miss raises, so that code which probes for a field still can.
int hxl_index(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, METHODS) != LUA_TNIL) return 1;
  lua_pushvalue(L, 2);
  if (lua_rawget(L, GETTERS) != LUA_TNIL) {
    lua_CFunction get = lua_tocfunction(L, -1);
    lua_settop(L, 1);
    return get(L);
  }
  if (lua_type(L, 2) != LUA_TSTRING) return 1;
  lua_newtable(L);
  append_keys(L, METHODS);
  append_keys(L, GETTERS);
  const char *key = lua_tostring(L, 2), *suggestion = hxl_push_suggestion(L, key, -1);
  if (!*suggestion) return 0;
  return hxl_refuse(L, "a %s has no method or field '%s'%s", class_of(check_object(L))->name, key,
                    suggestion);
}

int hxl_newindex(lua_State *L) {
  const char *name = class_of(check_object(L))->name;
  return hxl_refuse(L, "cannot set field '%s' of a %s", luaL_tolstring(L, 2, NULL), name);
}

// Sets core[group][name] to the value on top of the stack, which it pops.
static void publish(lua_State *L, int core, const char *group, const char *name) {
  luaL_getsubtable(L, core, group);
  lua_insert(L, -2);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

void hxl_define(lua_State *L, const hxl_class *class) {
  static const luaL_Reg common[] = {{"__index", hxl_index},    {"__newindex", hxl_newindex},
                                    {"__gc", collect},         {"__close", close_object},
                                    {"__tostring", to_string}, {NULL, NULL}};
  int core = lua_gettop(L), metatable = core + 1, methods = core + 2, getters = core + 3;
  for (int i = 0; i < 3; i++) lua_newtable(L);
  if (class->fields) luaL_setfuncs(L, class->fields, 0);
  lua_pushvalue(L, methods);
  lua_pushcfunction(L, close_object);
  lua_setfield(L, -2, "close");
  if (class->methods) luaL_setfuncs(L, class->methods, 0);
  publish(L, core, "methods", class->name);
  lua_newtable(L);
  append_keys(L, getters);
  publish(L, core, "fields", class->name);

  const luaL_Reg *lists[] = {common, class->metamethods};
  for (size_t i = 0; i < HX_COUNT(lists) && lists[i]; i++) {
    for (int slot = metatable; slot <= getters; slot++) lua_pushvalue(L, slot);
    luaL_setfuncs(L, lists[i], 2);
    lua_pop(L, 1);
  }
  lua_settop(L, metatable);
  lua_pushfstring(L, "hpxcl.%s", class->name);
  lua_setfield(L, metatable, "__name");

  hxl_state *state = hxl_state_of(L);
  state->classes[class->id].class = class;
  state->classes[class->id].metatable = lua_topointer(L, metatable);
  state->classes[class->id].reference = luaL_ref(L, LUA_REGISTRYINDEX);
}

static void release_anchor(void *state, int reference) {
  luaL_unref(((hxl_state *)state)->spare, LUA_REGISTRYINDEX, reference);
}

hx_anchor hxl_anchor(lua_State *L) {
  return (hx_anchor){release_anchor, hxl_state_of(L), luaL_ref(L, LUA_REGISTRYINDEX)};
}

bool hxl_push_known(lua_State *L, const void *pointer) {
  int top = lua_gettop(L);
  bool known = lua_rawgetp(L, LUA_REGISTRYINDEX, &known_key) != LUA_TNIL &&
               lua_rawgetp(L, -1, pointer) != LUA_TNIL &&
               ((hxl_object *)lua_touserdata(L, -1))->pointer == pointer;
  if (known) lua_replace(L, top + 1);
  lua_settop(L, top + known);
  return known;
}

void hxl_remember(lua_State *L, const void *pointer) {
  hxl_push_weak_table(L, &known_key, "v");
  lua_pushvalue(L, -2);
  lua_rawsetp(L, -2, pointer);
  lua_pop(L, 1);
}

void hxl_new_listing(lua_State *L) {
  lua_newtable(L);
  luaL_setmetatable(L, LISTING_METATABLE);
}

void hxl_push_from_module(lua_State *L, const char *module, const char *field) {
  luaL_checkstack(L, 3, NULL);
  lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, module) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_getglobal(L, "require");
    lua_pushstring(L, module);
    lua_call(L, 1, 1);
  }
  lua_getfield(L, -1, field);
  lua_replace(L, -3);
  lua_pop(L, 1);
}

static int push_written(lua_State *L) {
  const hx_writer *writer = lua_touserdata(L, 1);
  lua_pushlstring(L, writer->data, writer->size);
  return 1;
}

bool hxl_try_push_written(lua_State *L, hx_writer *writer) {
  lua_pushcfunction(L, push_written);
  lua_pushlightuserdata(L, writer);
  bool pushed = !writer->failed && lua_pcall(L, 1, 1, 0) == LUA_OK;
  free(writer->data);
  return pushed;
}

void hxl_push_written(lua_State *L, hx_writer *writer) {
  if (!hxl_try_push_written(L, writer)) hxl_raise(L, hx_out_of_memory());
}

void hxl_set_integer(lua_State *L, const char *key, uint64_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, key);
}

void hxl_set_string(lua_State *L, const char *key, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, key);
}

void hxl_set_boolean(lua_State *L, const char *key, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, key);
}

int hxl_do_nothing(lua_State *L) {
  (void)L;
  return 0;
}

void hxl_open_object(lua_State *L) {
  luaL_newmetatable(L, LISTING_METATABLE);
  lua_setfield(L, -2, "listing_metatable");
}
