// The future userdata, and the two plainest futures: promises and timers.
#include "bind/async/task.h"
#include "bind/issue.h"

hxl_future *hxl_new_future(lua_State *L, int (*push_results)(lua_State *, int)) {
  hxl_future *future = hxl_new(L, HXL_FUTURE);
  future->push_results = push_results;
  return future;
}

hx_future *hxl_keep_future(lua_State *L, int index) {
  hxl_future *future = hxl_check(L, index, HXL_FUTURE);
  if (!future->kept) future->kept = hx_future_retain(future->object.pointer);
  return future->kept;
}

hx_future *hxl_future_at(lua_State *L, int index) {
  hxl_future *future = lua_touserdata(L, index);
  return future->kept ? future->kept : hxl_keep_future(L, index);
}

int hxl_push_results(lua_State *L, int index) {
  hxl_future *future = lua_touserdata(L, index);
  return future->push_results ? future->push_results(L, lua_absindex(L, index)) : 0;
}

int hxl_push_user_value(lua_State *L, int index) {
  lua_getiuservalue(L, index, 1);
  return 1;
}

// The table holds the count at zero.
static int push_stored(lua_State *L, int index) {
  lua_getiuservalue(L, index, 1);
  int table = lua_gettop(L);
  lua_rawgeti(L, table, 0);
  int count = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  luaL_checkstack(L, count + LUA_MINSTACK / 2, "too many results");
  for (int i = 1; i <= count; i++) lua_rawgeti(L, table, i);
  lua_remove(L, table);
  return count;
}

void hxl_store_results(lua_State *L, int index, int first) {
  hxl_future *future = lua_touserdata(L, index);
  int count = lua_gettop(L) - first + 1;
  if (count == 0) {
    lua_pushnil(L);
  } else if (count > 1) {
    lua_createtable(L, count, 1);
    lua_pushinteger(L, count);
    lua_rawseti(L, -2, 0);
    lua_insert(L, first);
    for (int i = count; i > 0; i--) lua_rawseti(L, first, i);
  }
  lua_setiuservalue(L, index, 1);
  future->push_results = count == 0 ? NULL : count == 1 ? hxl_push_user_value : push_stored;
}

static void release(hxl_object *object) {
  hxl_future *future = (hxl_future *)object;
  hx_future_release(object->pointer);
  hx_future_release(future->kept);
  object->pointer = future->kept = NULL;
}

static int collect(lua_State *L) {
  if (hxl_is_parents(L, 1)) return 0;
  hxl_object *object = hxl_test(L, 1, HXL_FUTURE);
  if (object) release(object);
  return 0;
}

static int close_future(lua_State *L) {
  hxl_object *object = lua_touserdata(L, 1);
  hx_future_release(object->pointer);
  object->pointer = NULL;
  return 0;
}

static int describe(lua_State *L) {
  const hx_future *future = hxl_check_pointer(L, 1, HXL_FUTURE);
  if (future->error)
    lua_pushfstring(L, "hpxcl.future (failed: %s)", future->error->message);
  else
    lua_pushstring(L, future->finished ? "hpxcl.future (ready)" : "hpxcl.future (pending)");
  return 1;
}

static int ready(lua_State *L) {
  hx_future *future = hxl_check_pointer(L, 1, HXL_FUTURE);
  if (future->finished)
    hx_runtime_tick(future->runtime);
  else
    hx_runtime_advance(future->runtime);
  lua_pushboolean(L, future->finished);
  return 1;
}

hx_error *hxl_cancellation(void) {
  return hx_error_new(HX_E_CANCELLED, "the work was cancelled");
}

static int cancel(lua_State *L) {
  hx_future *future = hxl_keep_future(L, 1);
  hx_runtime *runtime = hxl_runtime(L);
  // Advancing shows whether it has ended, but could also start it.
  if (future->is_op && ((hx_op *)future)->started) hx_runtime_advance(runtime);
  lua_pushboolean(L, !future->finished);
  hx_error *reason = hxl_cancellation();
  hx_future_cancel(future, reason);
  hx_error_release(reason);
  hx_runtime_advance(runtime);
  hxl_close_cancelled_tasks(L, hxl_state_of(L));
  return 1;
}

// core.add_step(future, earlier): returns the future, which now stands for the other too, if any.
static int add_step(lua_State *L) {
  lua_settop(L, 2);
  hx_future *future = hxl_check_pointer(L, 1, HXL_FUTURE);
  if (!lua_isnil(L, 2)) {
    hx_future *steps = hx_future_retain(hxl_check_pointer(L, 2, HXL_FUTURE));
    hx_steps_add(&steps, future); // whose reference stays its userdata's
  }
  lua_settop(L, 1);
  return 1;
}

static int push_duration(lua_State *L, int status, lua_KContext index) {
  (void)status;
  double seconds = 0;
  hx_add_duration(hxl_future_at(L, (int)index), &seconds);
  lua_pushnumber(L, seconds);
  return 1;
}

static int duration(lua_State *L) {
  bool is_timed = hx_add_duration(hxl_keep_future(L, 1), &(double){0});
  luaL_argcheck(L, is_timed, 1, "not an operation issued with timed = true");
  return hxl_await(L, 1, push_duration);
}

int hxl_sent(lua_State *L, int index) {
  (void)L;
  (void)index;
  return 0;
}

static int get_source_read(lua_State *L) {
  const hxl_future *future = hxl_check(L, 1, HXL_FUTURE);
  return future->push_results == hxl_sent ? hxl_push_user_value(L, 1) : 0;
}

static void set_pointer(lua_State *L, hxl_future *future, hx_future *pointer) {
  if (!pointer) hxl_raise(L, hx_out_of_memory());
  future->object.pointer = pointer;
}

// Only the first of resolve and reject counts, and tells so.
static int resolve(lua_State *L) {
  hx_future *future = hxl_future_at(L, lua_upvalueindex(1));
  bool counts = !future->finished;
  if (counts) {
    hxl_store_results(L, lua_upvalueindex(1), 1);
    hx_future_finish(future, NULL);
    hx_runtime_tick(future->runtime);
  }
  lua_pushboolean(L, counts);
  return 1;
}

static int reject(lua_State *L) {
  hx_future *future = hxl_future_at(L, lua_upvalueindex(1));
  bool counts = !future->finished;
  lua_settop(L, 1);
  if (lua_isnil(L, 1)) lua_pushliteral(L, "the promise was rejected");
  if (counts) {
    hx_future_finish(future, hxl_to_error(L, -1));
    hx_runtime_tick(future->runtime);
  }
  lua_pushboolean(L, counts);
  return 1;
}

static void cancel_promise(hx_future *future, hx_error *reason) {
  hx_future_finish(future, hx_error_retain(reason));
}

static int promise(lua_State *L) {
  hxl_future *future = hxl_new_future(L, NULL);
  set_pointer(L, future, hx_promise_new(hxl_runtime(L)));
  hxl_keep_future(L, -1)->cancel = cancel_promise;
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, resolve, 1);
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, reject, 1);
  return 3;
}

static int timer(lua_State *L) {
  uint64_t deadline = hx_deadline(hxl_check_seconds(L, 1));
  hxl_future *future = hxl_new_future(L, NULL);
  set_pointer(L, future, hx_timer_future(hxl_runtime(L), deadline));
  return 1;
}

void hxl_open_future(lua_State *L) {
  static const luaL_Reg methods[] = {{"await", hxl_future_await}, {"ready", ready},
                                     {"cancel", cancel},          {"next", hxl_future_next},
                                     {"duration", duration},      {NULL, NULL}};
  static const luaL_Reg fields[] = {{"source_read", get_source_read}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__gc", collect}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"promise", promise}, {"timer", timer}, {"add_step", add_step}, {NULL, NULL}};
  static const hxl_class class = {.id = HXL_FUTURE,
                                  .name = "future",
                                  .size = sizeof(hxl_future),
                                  .user_values = 1,
                                  .methods = methods,
                                  .metamethods = metamethods,
                                  .fields = fields,
                                  .describe = describe,
                                  .release = release,
                                  .close = close_future};
  hxl_define(L, &class);
  luaL_setfuncs(L, functions, 0);
}
