// hpxcl.record, and the recordings that it makes.
#include "core/record.h"
#include "bind/data/data.h"
#include "bind/issue.h"

static int take_steps(lua_State *L) {
  lua_call(L, 0, 0);
  hxl_place_recorded_walks(L);
  hxl_attempt attempt = {0};
  while (hxl_retry(L, &attempt, hx_record_reserve(hxl_runtime(L)->recording))) continue;
  return 0;
}

static bool finalizer_is_running(void *L) {
  return lua_gc(L, LUA_GCISRUNNING) < 0;
}

// Finalizers run whenever Lua likes, so what they issue is no part of the recording that they cut
// into. One may make a recording of its own, which no other can interrupt.
// lua_pcall has no continuation here, so a yield inside the function raises.
static int record(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  hxl_object *object = hxl_new(L, HXL_RECORDING);
  hx_runtime *runtime = hxl_runtime(L);
  hx_recording *interrupted = runtime->recording;
  hx_interruption before = runtime->interruption;
  lua_pushcfunction(L, take_steps);
  lua_pushvalue(L, 1);
  hxl_must(L, hx_record_begin(runtime));
  runtime->interruption =
      (hx_interruption){finalizer_is_running(L) ? NULL : finalizer_is_running, L};
  bool completed = lua_pcall(L, 1, 0, 0) == LUA_OK;
  hx_error *error = hx_record_end(runtime, completed ? (hx_recording **)&object->pointer : NULL);
  runtime->recording = interrupted;
  runtime->interruption = before;
  hxl_must(L, error);
  return completed ? 1 : lua_error(L);
}

static int is_recording(lua_State *L) {
  lua_pushboolean(L, hx_is_recording(hxl_runtime(L)));
  return 1;
}

static int replay(lua_State *L) {
  hxl_check(L, 1, HXL_RECORDING);
  lua_settop(L, 2);
  hxl_future *future = hxl_begin(L, NULL);
  hxl_options options = hxl_read_options(L, 2, hxl_common_keys, NULL);
  hxl_attempt attempt = {0};
  while (hxl_retry(L, &attempt,
                   hx_replay(hxl_check_pointer(L, 1, HXL_RECORDING), hxl_resolve(L, &options),
                             hxl_slot(future))))
    continue;
  lua_settop(L, 3);
  return 1;
}

static int describe(lua_State *L) {
  const hx_recording *recording = hxl_check_pointer(L, 1, HXL_RECORDING);
  lua_pushfstring(L, "hpxcl.recording of %I operation%s on %s", (lua_Integer)recording->step_count,
                  recording->step_count == 1 ? "" : "s", recording->device->id);
  return 1;
}

static void release(hxl_object *object) {
  hx_recording_release(object->pointer);
}

void hxl_open_record(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__call", replay}, {NULL, NULL}};
  static const hxl_class class = {.id = HXL_RECORDING,
                                  .name = "recording",
                                  .metamethods = metamethods,
                                  .describe = describe,
                                  .release = release};
  hxl_define(L, &class);
  luaL_setfuncs(L, (luaL_Reg[]){{"record", record}, {"is_recording", is_recording}, {NULL, NULL}},
                0);
}
