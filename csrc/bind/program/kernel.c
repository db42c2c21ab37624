// Kernel handles. A handle names a kernel of a program, and remembers where it ran last.
#include "bind/program/kernel.h"

#include <stdlib.h>
#include <string.h>

#include "bind/group.h"

hx_kernel *hxl_load_kernel(lua_State *L, int index, hx_device *device) {
  hxl_kernel *kernel = hxl_check(L, index, HXL_KERNEL);
  device = hx_lead(device);
  if (kernel->loaded && kernel->loaded->build->device == device) return kernel->loaded;
  index = lua_absindex(L, index);
  hxl_push_device(L, device);
  hxl_future *future = hxl_new_future(L, NULL);
  hx_build *build = hxl_start_build(L, future, hxl_check_pointer(L, index, HXL_KERNEL), device);
  hxl_block(L, -1);

  hx_kernel *loaded;
  kernel = hxl_check(L, index, HXL_KERNEL);
  hxl_must(L, hx_build_kernel(build, kernel->name, &loaded));
  if (kernel->loaded) hx_future_release(&kernel->loaded->build->future);
  hx_future_retain(&build->future);
  hxl_release(&future->object);
  lua_pop(L, 2);
  return kernel->loaded = loaded;
}

void hxl_push_kernel(lua_State *L, int index, const char *name) {
  index = lua_absindex(L, index);
  hxl_kernel *kernel = hxl_new(L, HXL_KERNEL);
  const hxl_program *program = hxl_check(L, index, HXL_PROGRAM);
  if (name && !(kernel->name = strdup(name))) hxl_raise(L, hx_out_of_memory());
  kernel->program.object.pointer = hx_program_retain(program->object.pointer);
  if (!program->device) return;
  kernel->program.device = hx_device_retain(program->device);
  hxl_load_kernel(L, -1, kernel->program.device);
}

// For calls that need the signature, on whatever device that is cheapest to get. The future that
// it pushes keeps the result alive.
static const hx_kernel *push_signature_holder(lua_State *L, hx_device *hint) {
  hxl_future *holder = hxl_new_future(L, NULL);
  const hxl_kernel *kernel = hxl_check(L, 1, HXL_KERNEL);
  hx_device *device = kernel->program.device ? kernel->program.device : hint;
  if (!device) device = kernel->loaded ? kernel->loaded->build->device : hxl_default_device(L);
  const hx_kernel *loaded = hxl_load_kernel(L, 1, device);
  holder->object.pointer = hx_future_retain(&loaded->build->future);
  return loaded;
}

static int signature(lua_State *L) {
  const hx_kernel *kernel = push_signature_holder(L, NULL);
  hxl_new_listing(L);
  for (size_t i = 0; i < kernel->param_count; i++) {
    const hx_param *param = &kernel->params[i];
    lua_newtable(L);
    hxl_set_string(L, "name", param->name);
    bool is_scalar = param->element < HX_STRUCT && param->lanes == 1;
    hxl_set_string(L, "type", is_scalar ? hx_scalar_type(param->element)->name : param->type_name);
    hxl_set_boolean(L, "pointer", param->kind != HX_PARAM_VALUE);
    hxl_set_boolean(L, "const", param->is_const);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static size_t check_parameter(lua_State *L, const hx_kernel *kernel) {
  if (lua_type(L, 2) != LUA_TSTRING) {
    lua_Integer index = luaL_checkinteger(L, 2);
    luaL_argcheck(L, index >= 1 && (size_t)index <= kernel->param_count, 2, "index out of range");
    return (size_t)index - 1;
  }
  const char *name = lua_tostring(L, 2);
  lua_newtable(L);
  for (size_t i = 0; i < kernel->param_count; i++) {
    if (!kernel->params[i].name) continue;
    if (strcmp(kernel->params[i].name, name) == 0) return i;
    lua_pushstring(L, kernel->params[i].name);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  const char *suggestion = hxl_push_suggestion(L, name, -1);
  return (size_t)luaL_argerror(
      L, 2, lua_pushfstring(L, "'%s' has no parameter '%s'%s", kernel->name, name, suggestion));
}

// A handle of its own, so that the script may close the one that it passed.
static void push_own_view(lua_State *L, int index, hxl_class_id id) {
  hxl_view *own = hxl_new(L, id);
  *own = *hxl_check_strided(L, index);
  hx_buffer_retain(own->object.pointer);
  hx_type_retain(own->type);
}

static int set_arg(lua_State *L) {
  const hxl_kernel *handle = hxl_check(L, 1, HXL_KERNEL);
  luaL_checkany(L, 3);
  lua_settop(L, 3);
  hx_device *home = hxl_device_among(L, 3, 1);
  if (home) hxl_push_device(L, home);
  hxl_arguments trial = {.handle = handle, .kernel = push_signature_holder(L, home)};
  size_t number = check_parameter(L, trial.kernel);
  hxl_read_argument(L, 3, number, &trial);
  if (lua_getiuservalue(L, 1, HXL_PRESET_ARGUMENTS) == LUA_TNIL) {
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, 1, HXL_PRESET_ARGUMENTS);
  }
  if (trial.list[number].kind == HX_ARG_MEMORY)
    push_own_view(L, 3, hxl_to_object(L, 3)->class_id);
  else
    lua_pushvalue(L, 3);
  lua_rawseti(L, -2, (lua_Integer)number + 1);
  lua_settop(L, 1);
  return 1;
}

// core.annotate(kernel, { [parameter] = { capture = name, overwrites = boolean } })
static int annotate(lua_State *L) {
  enum { KERNEL = 1, NOTES, CAPTURES };
  hxl_kernel *handle = hxl_check(L, KERNEL, HXL_KERNEL);
  luaL_checktype(L, NOTES, LUA_TTABLE);
  lua_settop(L, NOTES);
  lua_newtable(L);
  for (int i = 0; i < HX_MAX_PARAMS; lua_settop(L, CAPTURES), i++) {
    handle->overwrites[i] = false;
    if (lua_rawgeti(L, NOTES, i + 1) != LUA_TTABLE) continue;
    lua_getfield(L, -1, "overwrites");
    handle->overwrites[i] = lua_toboolean(L, -1);
    lua_getfield(L, -2, "capture");
    lua_rawseti(L, CAPTURES, i + 1);
  }
  handle->is_annotated = true;
  lua_setiuservalue(L, KERNEL, HXL_CAPTURES);
  lua_settop(L, KERNEL);
  return 1;
}

static int get_name(lua_State *L) {
  const hxl_kernel *kernel = hxl_check(L, 1, HXL_KERNEL);
  lua_pushstring(L, kernel->name ? kernel->name : push_signature_holder(L, NULL)->name);
  return 1;
}

static int get_device(lua_State *L) {
  hx_device *device = ((hxl_kernel *)hxl_check(L, 1, HXL_KERNEL))->program.device;
  if (device) hxl_push_device(L, device);
  return device != NULL;
}

static int describe(lua_State *L) {
  const hxl_kernel *handle = lua_touserdata(L, 1);
  if (!handle->loaded) {
    lua_pushfstring(L, "hpxcl.kernel %s%s(not built yet)", handle->name ? handle->name : "",
                    handle->name ? " " : "");
    return 1;
  }
  const hx_kernel *kernel = push_signature_holder(L, NULL);
  lua_pushfstring(L, "hpxcl.kernel %s(", kernel->name);
  for (size_t i = 0; i < kernel->param_count; i++) {
    lua_pushstring(L, i > 0 ? ", " : "");
    hxl_push_declaration(L, &kernel->params[i]);
    lua_concat(L, 3);
  }
  lua_pushfstring(L, handle->program.device ? ") on %s" : ")", kernel->build->device->id);
  lua_concat(L, 2);
  return 1;
}

static void release(hxl_object *object) {
  hxl_kernel *kernel = (hxl_kernel *)object;
  if (kernel->loaded) hx_future_release(&kernel->loaded->build->future);
  hx_program_release(object->pointer);
  hx_device_release(kernel->program.device);
  free(kernel->name);
}

void hxl_open_kernel(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"launch", hxl_launch}, {"set_arg", set_arg}, {"signature", signature}, {NULL, NULL}};
  static const luaL_Reg fields[] = {{"name", get_name}, {"device", get_device}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__call", hxl_launch}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"annotate", annotate},
                                       {"choose_device", hxl_choose_device},
                                       {"add_part", hxl_add_part},
                                       {NULL, NULL}};
  static const hxl_class class = {.id = HXL_KERNEL,
                                  .name = "kernel",
                                  .size = sizeof(hxl_kernel),
                                  .user_values = HXL_CAPTURES,
                                  .methods = methods,
                                  .metamethods = metamethods,
                                  .fields = fields,
                                  .describe = describe,
                                  .release = release};
  hxl_define(L, &class);
  hxl_open_arguments(L);
  luaL_setfuncs(L, functions, 0);
}
