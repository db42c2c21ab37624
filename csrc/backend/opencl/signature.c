// What the driver tells of a program's kernels.
#include <stdlib.h>
#include <string.h>

#include "backend/opencl/pocl.h"
#include "backend/opencl/program.h"

enum { LONGEST_NAME = 1024 };

// Whether the text might tell how a range is divided into blocks and launches. It errs towards yes.
static bool may_use_blocks(const char *text) {
  static const char *const signs[] = {"get_group",
                                      "get_num_groups",
                                      "get_global_size",
                                      "get_global_offset",
                                      "get_enqueued",
                                      "_linear_id",
                                      "barrier",
                                      "local",
                                      "work_group",
                                      "sub_group",
                                      "##",
                                      "#include",
                                      "asm"};
  for (size_t i = 0; i < HX_COUNT(signs); i++)
    if (strstr(text, signs[i])) return true;
  return false;
}

typedef struct declaration {
  char name[LONGEST_NAME], type[LONGEST_NAME];
  cl_kernel_arg_address_qualifier space;
  cl_kernel_arg_access_qualifier access;
  cl_kernel_arg_type_qualifier qualifiers;
} declaration;

static cl_int read_declaration(cl_kernel kernel, cl_uint index, declaration *found) {
  const struct {
    cl_kernel_arg_info name;
    size_t size;
    void *value;
  } questions[] = {
      {CL_KERNEL_ARG_NAME, sizeof found->name, found->name},
      {CL_KERNEL_ARG_TYPE_NAME, sizeof found->type, found->type},
      {CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof found->space, &found->space},
      {CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof found->access, &found->access},
      {CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof found->qualifiers, &found->qualifiers},
  };
  cl_int status = CL_SUCCESS;
  for (size_t i = 0; i < HX_COUNT(questions) && status == CL_SUCCESS; i++)
    status = clGetKernelArgInfo(kernel, index, questions[i].name, questions[i].size,
                                questions[i].value, NULL);
  return status;
}

// Cuts one star, and the spaces around it, off the end of a type's name.
static bool cut_star(char *type) {
  char *star = strrchr(type, '*');
  if (!star) return false;
  while (star > type && star[-1] == ' ') star--;
  *star = '\0';
  return true;
}

// A pointer to rows, `float (*)[4]`, takes the rows' elements.
static void cut_bounds(char *type) {
  char *end = strchr(type, '[');
  if (!end) return;
  while (end > type && end[-1] == ' ') end--;
  *end = '\0';
  const char *element = strrchr(type, ' '); // NVIDIA names the address space before it
  if (element && strncmp(type, "__", 2) == 0) memmove(type, element + 1, (size_t)(end - element));
}

// False without memory.
static bool describe(declaration *found, hx_param *param) {
  bool is_pointer = cut_star(found->type);
  cut_bounds(found->type);
  bool is_opaque = strchr(found->type, '*') || strcmp(found->type, "sampler_t") == 0 ||
                   found->access != CL_KERNEL_ARG_ACCESS_NONE;
  param->kind = !is_pointer                                   ? HX_PARAM_VALUE
                : found->space == CL_KERNEL_ARG_ADDRESS_LOCAL ? HX_PARAM_SCRATCH
                                                              : HX_PARAM_POINTER;
  param->is_const = is_pointer && (found->space == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
                                   (found->qualifiers & CL_KERNEL_ARG_TYPE_CONST));
  if (is_opaque) {
    param->element = HX_OPAQUE;
    param->size = sizeof(void *);
    param->lanes = param->alignment = 1;
  }
  param->name = strdup(found->name);
  param->type_name = strdup(found->type);
  return param->name && param->type_name;
}

// The pieces of a shifted kernel's source.
typedef struct shifted_text {
  hx_writer parameters, offsets, arguments;
} shifted_text;

// Pointers pass through `void *`, which converts to any type in the same address space.
static void add_parameter(shifted_text *shifted, const hx_param *param, size_t index,
                          bool is_constant) {
  const char *comma = index ? ", " : "", *space = is_constant ? "__constant" : "__global";
  if (param->kind == HX_PARAM_POINTER) {
    hx_write_format(&shifted->parameters, "%s%s char *hpxcl_%zu", comma, space, index);
    hx_write_format(&shifted->offsets, ", ulong hpxcl_offset_%zu", index);
    hx_write_format(&shifted->arguments, "%s(%s void *)(hpxcl_%zu + hpxcl_offset_%zu)", comma,
                    space, index, index);
    return;
  }
  // NVIDIA's driver aligns scratch memory only as far as its declared type asks.
  bool is_scratch = param->kind == HX_PARAM_SCRATCH;
  hx_write_format(&shifted->parameters, "%s%s hpxcl_%zu", comma,
                  is_scratch ? "__local uint4 *" : param->type_name, index);
  hx_write_format(&shifted->arguments, "%s%shpxcl_%zu", comma, is_scratch ? "(__local void *)" : "",
                  index);
}

static void write_shifted_kernel(const hx_kernel *kernel, const shifted_text *parts,
                                 hx_writer *shifted) {
  if (parts->parameters.failed || parts->offsets.failed || parts->arguments.failed)
    shifted->failed = true;
  if (shifted->failed || !parts->offsets.data) return;
  for (size_t i = 0; i < kernel->param_count; i++)
    if (kernel->params[i].element == HX_OPAQUE) return;
  const size_t *block = kernel->required_block;
  hx_write_format(shifted, "__kernel ");
  if (block[0])
    hx_write_format(shifted, "__attribute__((reqd_work_group_size(%zu, %zu, %zu))) ", block[0],
                    block[1], block[2]);
  hx_write_format(shifted, "void " HX_CL_SHIFTED "%s(%s%s) { %s(%s); }\n", kernel->symbol,
                  parts->parameters.data, parts->offsets.data, kernel->symbol,
                  parts->arguments.data);
}

typedef struct extras {
  hx_writer *shifted, *constants;
} extras;

static cl_int read_params(cl_kernel native, hx_kernel *kernel, extras out) {
  cl_uint count = 0;
  cl_int status = clGetKernelInfo(native, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
  if (!(kernel->params = calloc(count + 1, sizeof *kernel->params))) return CL_OUT_OF_HOST_MEMORY;
  kernel->param_count = count;
  shifted_text parts = {0};
  for (cl_uint i = 0; i < count && status == CL_SUCCESS; i++) {
    declaration found;
    if ((status = read_declaration(native, i, &found)) != CL_SUCCESS) break;
    bool is_constant = found.space == CL_KERNEL_ARG_ADDRESS_CONSTANT;
    hx_write_raw(out.constants, &is_constant, 1);
    if (describe(&found, &kernel->params[i]))
      add_parameter(&parts, &kernel->params[i], i, is_constant);
    else
      status = CL_OUT_OF_HOST_MEMORY;
  }
  if (status == CL_SUCCESS) write_shifted_kernel(kernel, &parts, out.shifted);
  free(parts.parameters.data);
  free(parts.offsets.data);
  free(parts.arguments.data);
  return status;
}

static cl_int read_kernel(hx_cl_device *device, cl_program program, const char *name,
                          hx_kernel *kernel, extras out) {
  kernel->name = strdup(name);
  kernel->symbol = strdup(name);
  if (!kernel->name || !kernel->symbol) return CL_OUT_OF_HOST_MEMORY;
  cl_int status;
  cl_kernel native = clCreateKernel(program, name, &status);
  if (!native) return status;
  status = clGetKernelWorkGroupInfo(native, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                    sizeof kernel->required_block, kernel->required_block, NULL);
  if (status == CL_SUCCESS) status = read_params(native, kernel, out);
  clReleaseKernel(native);
  return status;
}

static void restore_names(hx_kernel *kernel, const char *source) {
  hx_pocl_restore_names(kernel->name, source);
  for (size_t i = 0; i < kernel->param_count; i++) {
    hx_pocl_restore_names(kernel->params[i].name, source);
    hx_pocl_restore_names(kernel->params[i].type_name, source);
  }
}

// `names` is the driver's list, with semicolons between them.
static cl_int read_named_kernels(const hx_cl_text *text, cl_program program, char *names,
                                 hx_image *image, extras out) {
  size_t most = 1;
  for (const char *each = names; (each = strchr(each, ';')); each++) most++;
  if (!(image->kernels = calloc(most, sizeof *image->kernels))) return CL_OUT_OF_HOST_MEMORY;
  bool uses_blocks = may_use_blocks(text->text);
  cl_int status = CL_SUCCESS;
  for (char *name; status == CL_SUCCESS && (name = strsep(&names, ";"));) {
    if (!*name) continue;
    hx_kernel *kernel = &image->kernels[image->kernel_count++];
    kernel->uses_blocks = uses_blocks;
    status = read_kernel(text->device, program, name, kernel, out);
    if (status == CL_SUCCESS && hx_is_pocl(text->device->platform))
      restore_names(kernel, text->text);
  }
  return status;
}

hx_error *hx_cl_read_kernels(const hx_cl_text *text, cl_program program, hx_image *image,
                             hx_writer *shifted, hx_writer *constants) {
  size_t count = 0, size = 0;
  clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
  // NVIDIA's driver crashes when it is asked for the names of no kernels.
  if (count > 0) clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
  char *names = calloc(1, size + 1);
  if (!names) return hx_out_of_memory();
  cl_int status = CL_SUCCESS;
  if (size > 0) status = clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, names, NULL);
  if (status == CL_SUCCESS)
    status = read_named_kernels(text, program, names, image, (extras){shifted, constants});
  free(names);
  hx_error *error = hx_cl_error(text->device, status, "describe the program's kernels");
  return error ? error : hx_cl_resolve_types(text, image);
}
