// Programs. lua/hpxcl/program.lua checks the user's options and prepares the text.
#include <stdlib.h>
#include <string.h>

#include "bind/data/data.h"
#include "bind/program/argument.h"
#include "bind/program/program.h"
#include "core/binary.h"
#include "core/globals.h"

static const char *const languages[] = {"opencl", "cuda", NULL};

static void release_program(hxl_object *object) {
  hxl_program *program = (hxl_program *)object;
  hx_program_release(object->pointer);
  if (program->device) hx_device_release(program->device);
  program->device = NULL;
}

// Pushes a closed program and then opens it with no source, so that whatever is put into that
// source is freed even if Lua raises.
static hx_source *push_empty_program(lua_State *L, int device_index) {
  hxl_program *program = hxl_new(L, HXL_PROGRAM);
  hx_device *device =
      lua_isnil(L, device_index) ? NULL : hxl_check_pointer(L, device_index, HXL_DEVICE);
  hx_program *made;
  hxl_must(L, hx_program_new(hxl_runtime(L), &(hx_source){0}, &made));
  program->object.pointer = made;
  program->device = device ? hx_device_retain(device) : NULL;
  return &made->source;
}

static void *must_have(lua_State *L, void *memory) {
  if (!memory) hxl_raise(L, hx_out_of_memory());
  return memory;
}

static void copy_words(lua_State *L, int index, char ***words, size_t *count) {
  luaL_checktype(L, index, LUA_TTABLE);
  size_t length = lua_rawlen(L, index);
  if (length > HX_MAX_KERNELS)
    hxl_raise(L, hx_error_new(HX_E_LIMIT, "more than %d flags or names", HX_MAX_KERNELS));
  *words = must_have(L, calloc(length + 1, sizeof **words));
  for (; *count < length; ++*count) {
    lua_rawgeti(L, index, (lua_Integer)*count + 1);
    (*words)[*count] = must_have(L, strdup(hxl_check_text(L, -1)));
    lua_pop(L, 1);
  }
}

// core.new_program(text, language, flags, names, device)
static int new_program(lua_State *L) {
  lua_settop(L, 5);
  hx_source *source = push_empty_program(L, 5);
  source->text = must_have(L, strdup(hxl_check_text(L, 1)));
  source->language = (hx_language)luaL_checkoption(L, 2, NULL, languages);
  copy_words(L, 3, &source->flags, &source->flag_count);
  copy_words(L, 4, &source->names, &source->name_count);
  return 1;
}

// core.load_program(binary, device)
static int load_program(lua_State *L) {
  lua_settop(L, 2);
  hx_bytes binary = hxl_check_bytes(L, 1);
  hx_source *source = push_empty_program(L, 2);
  hx_image image = {0};
  hxl_must(L, hx_binary_read(binary, NULL, &image));
  source->language = image.language;
  hx_image_clear(&image);
  source->binary = memcpy(must_have(L, malloc(binary.size)), binary.data, binary.size);
  source->binary_size = binary.size;
  return 1;
}

hx_build *hxl_start_build(lua_State *L, hxl_future *future, hx_program *program,
                          hx_device *device) {
  hx_build *build;
  hxl_must(L, hx_program_build(program, device, &build));
  future->object.pointer = &build->future;
  return build;
}

hx_kernel *hxl_push_only_kernel(lua_State *L, hx_program *program, hx_device *device) {
  hx_runtime *runtime = hxl_runtime(L);
  hx_site site = runtime->site;
  hx_build *build = hxl_start_build(L, hxl_new_future(L, NULL), program, device);
  hx_kernel *kernel;
  if (!build->future.finished || build->future.error) hxl_block(L, -1);
  hxl_must(L, hx_build_kernel(build, NULL, &kernel));
  runtime->site = site;
  return kernel;
}

// Leaves the program, a device and the future of the build on the stack.
static void push_build(lua_State *L) {
  lua_settop(L, 2);
  hxl_program *program = hxl_check(L, 1, HXL_PROGRAM);
  if (lua_isnil(L, 2) && program->device) {
    hxl_push_device(L, program->device);
    lua_replace(L, 2);
  }
  hxl_future *future = hxl_new_future(L, hxl_push_user_value);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  hxl_start_build(L, future, hxl_check_pointer(L, 1, HXL_PROGRAM),
                  hxl_check_pointer(L, 2, HXL_DEVICE));
}

static int program_build(lua_State *L) {
  push_build(L);
  hx_runtime_drain(hxl_runtime(L));
  return 1;
}

static int push_binary(lua_State *L, int status, lua_KContext index) {
  (void)status;
  hx_future *future = hxl_check_pointer(L, (int)index, HXL_FUTURE);
  hx_writer binary = {0};
  hx_build_write_binary(HX_CONTAINER(future, hx_build, future), &binary);
  hxl_push_written(L, &binary);
  return 1;
}

static int program_binary(lua_State *L) {
  push_build(L);
  return hxl_await(L, 3, push_binary);
}

static int program_kernel(lua_State *L) {
  const char *name = lua_isnoneornil(L, 2) ? NULL : hxl_check_text(L, 2);
  hxl_check(L, 1, HXL_PROGRAM);
  hxl_push_kernel(L, 1, name);
  return 1;
}

static hx_global *check_global(lua_State *L, hx_build *build, const char *name,
                               const hx_type *type) {
  hx_global *global;
  hxl_must(L, hx_global_find(build, name, &global));
  const char *problem = hxl_element_problem(L, &global->as_param, type);
  if (!problem && global->size % type->size != 0)
    problem = "its size is no multiple of this type's";
  if (problem) luaL_argerror(L, 3, lua_pushfstring(L, "variable '%s': %s", name, problem));
  return global;
}

static int program_variable(lua_State *L) {
  enum { PROGRAM = 1, NAME, TYPE, DEVICE };
  lua_settop(L, DEVICE);
  const hxl_program *program = hxl_check(L, PROGRAM, HXL_PROGRAM);
  bool is_cuda = ((hx_program *)program->object.pointer)->source.language == HX_CUDA_CPP;
  const char *name = hxl_check_text(L, NAME);
  hxl_check_type(L, TYPE);
  hx_device *device = lua_isnil(L, DEVICE) ? NULL : hxl_check_pointer(L, DEVICE, HXL_DEVICE);
  if (!is_cuda)
    hxl_raise(L, hx_error_new(HX_E_UNSUPPORTED,
                              "a variable of OpenCL C is a constant that no host can reach: make "
                              "'%s' a __constant pointer parameter, or use 'defines'",
                              name));
  device = hxl_choose(L, device, NULL, program->device, 0, 0);
  hxl_push_device(L, device);
  hxl_future *future = hxl_new_future(L, NULL);
  hx_build *build = hxl_start_build(L, future, hxl_check_pointer(L, PROGRAM, HXL_PROGRAM), device);
  hxl_block(L, -1);

  hxl_view *view = hxl_new(L, HXL_BUFFER);
  hx_type *type = hxl_check_type(L, TYPE);
  hx_buffer *buffer;
  hxl_must(L, hx_global_reach(build, check_global(L, build, name, type), &buffer));
  hxl_view_init(view, buffer, type);
  hxl_release(&future->object);
  return 1;
}

static int program_language(lua_State *L) {
  const hx_program *program = hxl_check_pointer(L, 1, HXL_PROGRAM);
  lua_pushstring(L, languages[program->source.language]);
  return 1;
}

static int program_device(lua_State *L) {
  const hxl_program *program = hxl_check(L, 1, HXL_PROGRAM);
  if (program->device) hxl_push_device(L, program->device);
  return program->device != NULL;
}

static const char *build_state(const hx_build *build) {
  if (!build->future.finished) return "building";
  return build->future.error ? "failed" : "built";
}

static int describe_program(lua_State *L) {
  const hx_program *program = hxl_check_pointer(L, 1, HXL_PROGRAM);
  hx_writer text = {0};
  hx_write_format(&text, "hpxcl.program in %s",
                  program->source.language == HX_CUDA_CPP ? "CUDA C++" : "OpenCL C");
  if (hx_list_empty(&program->builds)) hx_write_format(&text, ", not built yet");
  HX_EACH (link, &program->builds) {
    const hx_build *build = HX_CONTAINER(link, hx_build, link);
    hx_write_format(&text, ", %s for %s", build_state(build), build->device->id);
    // A worker owns the image until the build has finished.
    for (size_t i = 0; build->future.finished && i < build->image.kernel_count; i++)
      hx_write_format(&text, "%s%s%s", i ? ", " : " (", build->image.kernels[i].name,
                      i + 1 == build->image.kernel_count ? ")" : "");
  }
  hxl_push_written(L, &text);
  return 1;
}

static const luaL_Reg methods[] = {{"build", program_build},
                                   {"binary", program_binary},
                                   {"kernel", program_kernel},
                                   {"variable", program_variable},
                                   {0}};

static const luaL_Reg fields[] = {{"language", program_language}, {"device", program_device}, {0}};

static const luaL_Reg functions[] = {
    {"new_program", new_program}, {"load_program", load_program}, {0}};

static const hxl_class program_class = {.id = HXL_PROGRAM,
                                        .name = "program",
                                        .size = sizeof(hxl_program),
                                        .methods = methods,
                                        .fields = fields,
                                        .describe = describe_program,
                                        .release = release_program};

void hxl_open_program(lua_State *L) {
  hxl_define(L, &program_class);
  luaL_setfuncs(L, functions, 0);
}
