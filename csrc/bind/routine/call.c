#include "bind/routine/call.h"

#include <string.h>

#include "base/signals.h"
#include "bind/group.h"
#include "bind/program/program.h"

static hx_device *choose_device(lua_State *L, hxl_call *call, int into) {
  hxl_options *options = &call->options;
  hx_device *asked = NULL, *own = hxl_device_among(L, 1, options->index - 1);
  if (!own && into) own = hxl_device_among(L, into, 1);
  const hx_runtime *runtime = hxl_runtime(L);
  if (!own && hx_is_recording(runtime)) own = runtime->recording->device;
  if (hxl_push_option(L, options, "device"))
    asked = ((hxl_object *)hxl_check_option(L, options, "device", HXL_DEVICE))->pointer;
  return hxl_choose(L, asked, hxl_resolve(L, options)->queue, own, 0, 0);
}

static void check_place(lua_State *L, const hxl_call *call, int index, int argument) {
  const hx_device *home = hxl_span(hxl_check_strided(L, index)).buffer->device;
  if (!home || home == call->device) return;
  hxl_bad_argument(L, argument,
                   lua_pushfstring(L, "%sthe buffer is on %s, but the work is on %s",
                                   index == argument ? "" : "into: ", home->id, call->device->id));
}

static void check_into(lua_State *L, const hxl_call *call, int into, const hx_layout *shape) {
  check_place(L, call, into, call->options.index);
  hx_layout given = hxl_check_strided(L, into)->layout;
  if (hx_layout_same_shape(&given, shape)) return;
  const char *wanted = hxl_push_lengths(L, shape), *found = hxl_push_lengths(L, &given);
  hxl_bad_argument(L, call->options.index,
                   lua_pushfstring(L, "into: the shape [%s] expected, got [%s]", wanted, found));
}

void hxl_begin_call(lua_State *L, hxl_call *call, hx_type *type, const hx_layout *shape) {
  luaL_checkstack(L, 3 * LUA_MINSTACK, NULL);
  call->has_into = hxl_push_into(L, &call->options, type);
  int into = call->has_into ? lua_gettop(L) : 0;
  hxl_push_device(L, call->chosen = choose_device(L, call, into));
  call->device = hx_lead(call->chosen);
  for (int operand = 1; operand < call->options.index; operand++)
    check_place(L, call, operand, operand);
  hxl_prepare(L);
  if (into) {
    check_into(L, call, into, shape);
    lua_pushvalue(L, into);
  } else {
    hxl_push_like(L, 1, type, *shape);
  }
  call->result = lua_gettop(L);
  if (call->options.core.timed)
    call->future = hxl_new_future(L, NULL);
  else
    lua_pushnil(L);
}

int hxl_end_call(lua_State *L, hxl_call *call) {
  if (call->future && !call->future->object.pointer)
    hxl_retry(
        L, &(hxl_attempt){0},
        hx_commit_nothing(hxl_runtime(L), hxl_resolve(L, &call->options), hxl_slot(call->future)));
  hxl_drop_views(L, call->result + 1);
  lua_settop(L, call->result + call->options.core.timed);
  return 1 + call->options.core.timed;
}

int hxl_push_stand_in(lua_State *L, const hxl_call *call, int like, hx_type *type) {
  hxl_push_shaped(L, call->device, type, hxl_check_strided(L, like)->layout, false);
  return lua_gettop(L);
}

static bool is_aligned(const hxl_view *view) {
  return view->offset % view->type->alignment == 0;
}

// Only aligned data can be converted.
void hxl_copy_step(lua_State *L, hxl_call *call, int to, int from) {
  const hxl_view *target = hxl_check_strided(L, to), *source = hxl_check_strided(L, from);
  const hxl_view *odd = is_aligned(target) ? source : target;
  if (target->type != source->type && !is_aligned(odd))
    from = hxl_push_packed_copy(L, call, from, odd->type);
  hxl_walk(L, to, from, call->device, &call->options, call->future);
}

int hxl_push_packed_copy(lua_State *L, hxl_call *call, int index, hx_type *type) {
  int copy = hxl_push_stand_in(L, call, index, type);
  hxl_copy_step(L, call, copy, index);
  return copy;
}

// Plans hold memory, so the programs are kept by their texts in two generations. The recent one has
// its size at RECENT_COUNT, and the other at OLDER.
static const char programs_key = 0;
enum { RECENT_COUNT = 1, OLDER, GENERATION = 32 };

static void push_new_program(lua_State *L, hx_language language, const char *text) {
  hxl_object *object = hxl_new(L, HXL_PROGRAM);
  hx_runtime *runtime = hxl_runtime(L);
  hx_source source = {.language = language, .text = strdup(text)};
  if (!source.text) hxl_raise(L, hx_out_of_memory());
  hxl_must(L, hx_program_new(runtime, &source, (hx_program **)&object->pointer));
}

// Replaces the table at `recent`, which may be nil.
static void begin_generation(lua_State *L, int recent) {
  lua_newtable(L);
  if (lua_istable(L, recent)) {
    lua_pushnil(L);
    lua_rawseti(L, recent, OLDER);
    lua_pushvalue(L, recent);
  } else {
    lua_newtable(L);
  }
  lua_rawseti(L, -2, OLDER);
  lua_copy(L, -1, recent);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &programs_key);
}

static hx_program *push_program(lua_State *L, hx_language language, const char *text) {
  int recent = lua_gettop(L) + 1;
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &programs_key) == LUA_TNIL) begin_generation(L, recent);
  if (lua_getfield(L, recent, text) == LUA_TNIL) {
    lua_rawgeti(L, recent, RECENT_COUNT);
    lua_Integer count = lua_tointeger(L, -1) + 1;
    lua_pushinteger(L, count);
    lua_rawseti(L, recent, RECENT_COUNT);
    if (lua_rawgeti(L, recent, OLDER) == LUA_TNIL || lua_getfield(L, -1, text) == LUA_TNIL)
      push_new_program(L, language, text);
    lua_pushvalue(L, -1);
    lua_setfield(L, recent, text);
    if (count == GENERATION) begin_generation(L, recent);
  }
  lua_replace(L, recent);
  lua_settop(L, recent);
  return hxl_check_pointer(L, recent, HXL_PROGRAM);
}

hx_kernel *hxl_push_built_in(lua_State *L, const hxl_call *call, hx_language language,
                             const char *text) {
  return hxl_push_only_kernel(L, push_program(L, language, text), call->device);
}

hx_kernel *hxl_push_routine(lua_State *L, const hxl_call *call, const hx_routine *routine) {
  char text[HX_ROUTINE_TEXT_SIZE];
  hx_routine_text(routine, text);
  return hxl_push_built_in(L, call, HX_ROUTINE, text);
}

void hxl_launch_step(lua_State *L, hxl_call *call, hx_kernel *kernel, hx_grid grid,
                     const hxl_operand *operands, size_t count) {
  hx_future *step = NULL;
  hx_argument arguments[HXL_MOST_OPERANDS];
  hxl_attempt attempt = {0};
  hx_error *error;
  do {
    for (size_t i = 0; i < count; i++) {
      const hxl_operand *each = &operands[i];
      arguments[i] = (hx_argument){.kind = each->index ? HX_ARG_MEMORY : HX_ARG_VALUE,
                                   .overwrites = each->overwrites,
                                   .value = each->value,
                                   .size = each->size};
      if (each->index) arguments[i].span = hxl_span(hxl_check_strided(L, each->index));
    }
    error = hx_launch(kernel, &grid, arguments, count, hxl_resolve(L, &call->options),
                      call->future ? &step : NULL);
  } while (hxl_retry(L, &attempt, error));
  if (call->future) hx_steps_add(hxl_slot(call->future), step);
}

// core.library(device, "matmul" or "fft"): the name of a local device's library, and what is wrong
// with it, if anything.
static int describe_library(lua_State *L) {
  int kind = luaL_checkoption(L, 2, NULL, (const char *[]){"matmul", "fft", NULL});
  const hx_device *device = hxl_check_pointer(L, 1, HXL_DEVICE);
  luaL_argcheck(L, device->backend->library, 1, "local device expected");
  const hx_library *library = device->backend->library(device, kind);
  lua_pushstring(L, library->name);
  sigset_t before;
  hx_signals_block(&before);
  hx_error *error = library->load();
  hx_signals_unblock(&before);
  if (!error) return 1;
  char problem[256];
  snprintf(problem, sizeof problem, "%s", error->message);
  hx_error_release(error);
  lua_pushstring(L, problem);
  return 2;
}

void hxl_open_routine(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"matmul", hxl_matmul}, {"fft", hxl_fft}, {"library", describe_library}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
