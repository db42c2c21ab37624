// What the command and the specs may see of compiled programs, with no device.
#include <stdio.h>
#include <stdlib.h>

#include "bind/bind.h"
#include "core/binary.h"
#include "core/cache.h"
#include "core/structs.h"

#ifdef HX_HAVE_CUDA
#include "backend/cuda/compiler/compiler.h"
#endif

// core.survey_cache(clearing): the folder or nil, the limit, and the programs and bytes found.
static int survey_cache(lua_State *L) {
  hx_cache cache;
  hx_cache_usage usage = {0};
  hx_cache_locate(&cache);
  if (!cache.directory[0]) return 0;
  hxl_must(L, hx_cache_survey(&cache, lua_toboolean(L, 1), &usage));
  lua_pushstring(L, cache.directory);
  lua_pushinteger(L, cache.limit > LUA_MAXINTEGER ? LUA_MAXINTEGER : (lua_Integer)cache.limit);
  lua_pushinteger(L, (lua_Integer)usage.programs);
  lua_pushinteger(L, (lua_Integer)usage.bytes);
  return 4;
}

static void write_signature(const hx_kernel *kernel, hx_writer *text) {
  static const char *const suffixes[] = {"", " *", " local *"};
  hx_write_format(text, "%s(", kernel->name);
  for (size_t i = 0; i < kernel->param_count; i++) {
    const hx_param *param = &kernel->params[i];
    hx_write_format(text, "%s%s%s[%zu]%s %s", i ? ", " : "", param->is_const ? "const " : "",
                    param->type_name, param->size, suffixes[param->kind],
                    param->name ? param->name : "?");
  }
  const size_t *block = kernel->required_block;
  hx_write_format(text, ")%s", kernel->uses_blocks ? " uses blocks" : "");
  if (kernel->syncs_grid) hx_write_format(text, " syncs its grid");
  if (block[0]) hx_write_format(text, " of %zu x %zu x %zu", block[0], block[1], block[2]);
  hx_write_format(text, "\n");
}

static void write_global(const hx_global *global, hx_writer *text) {
  const hx_param *type = &global->as_param;
  hx_write_format(text, "%s %s[%zu] %s, %zu bytes\n", type->is_const ? "constant" : "device",
                  type->type_name, type->size, type->name, global->size);
}

// core.list_kernels(binary): a line for each kernel and variable, with the sizes of the types.
static int list_kernels(lua_State *L) {
  hx_image image = {0};
  hxl_must(L, hx_binary_read(hxl_check_bytes(L, 1), NULL, &image));
  hx_writer text = {0};
  for (size_t i = 0; i < image.kernel_count; i++) write_signature(&image.kernels[i], &text);
  for (size_t i = 0; i < image.global_count; i++) write_global(&image.globals[i], &text);
  hx_image_clear(&image);
  hxl_push_written(L, &text);
  return 1;
}

#ifdef HX_HAVE_CUDA
// core.compile_for_cuda(program, "9.0"): the binary and the PTX, with no device.
static int compile_for_cuda(lua_State *L) {
  int capability = (int)(luaL_checknumber(L, 2) * 10 + 0.5);
  const hx_program *program = hxl_check_pointer(L, 1, HXL_PROGRAM);
  luaL_argcheck(L, program->source.text, 1, "source expected");
  hx_image image = {0};
  hx_writer binary = {0}, ptx = {0};
  hx_error *error = hx_cuda_compile(capability, &program->source, &image, &ptx);
  hx_device_info info = {.backend = "cuda", .fp64 = true};
  snprintf(info.version, sizeof info.version, "%d.%d", capability / 10, capability % 10);
  if (!error) error = hx_find_members(&info, &program->source, &image);
  if (!error) error = hx_image_check(&image);
  if (!error) hx_binary_write("no device", &image, &binary);
  hx_image_clear(&image);
  if (!error && !hxl_try_push_written(L, &binary)) error = hx_out_of_memory();
  if (error) free(ptx.data);
  hxl_must(L, error);
  hxl_push_written(L, &ptx);
  return 2;
}
#endif

void hxl_open_inspect(lua_State *L) {
  static const luaL_Reg functions[] = {{"survey_cache", survey_cache},
                                       {"list_kernels", list_kernels},
#ifdef HX_HAVE_CUDA
                                       {"compile_for_cuda", compile_for_cuda},
#endif
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
