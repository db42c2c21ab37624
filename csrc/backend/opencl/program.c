// An image's code holds the driver's binary, the build options, the source, the source of the
// shifted kernels, and which parameters are __constant. Older binaries end before that.
#include "backend/opencl/program.h"

#include <stdlib.h>
#include <string.h>

#include "backend/opencl/pocl.h"
#include "backend/opencl/turns.h"

#define WIDE_GLOBAL_SIZE "#define get_global_size(d) (get_num_groups(d) * get_local_size(d))\n"

// A build's `native`.
typedef struct loaded {
  cl_program plain, shifted;
  char *options, *text, *appendix;
  hx_cl_kernel kernels[];
} loaded;

void hx_cl_identify(hx_device *base, hx_writer *identity) {
  hx_cl_device *device = hx_cl_device_of(base);
  char platform[1024] = "", version[1024] = "";
  clGetPlatformInfo(device->platform, CL_PLATFORM_VERSION, sizeof platform - 1, platform, NULL);
  clGetDeviceInfo(device->id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
  hx_write_format(identity, "%s\n%s\n%s\n%s\n", base->info.name, base->info.driver, platform,
                  version);
}

static hx_error *build_error(const hx_cl_text *text, cl_program program, cl_int status) {
  if (status == CL_INVALID_BUILD_OPTIONS)
    return hx_error_new(HX_E_COMPILE, "the OpenCL compiler does not take these flags: %s",
                        text->options);
  hx_error *error = hx_is_pocl(text->device->platform) ? hx_pocl_check_folder(HX_E_IO) : NULL;
  if (error) return error;
  if (status != CL_BUILD_PROGRAM_FAILURE) return hx_cl_error(text->device, status, "compile");
  return hx_cl_compile_error(text, program);
}

hx_error *hx_cl_build(const hx_cl_text *text, const char *appendix, cl_program *program) {
  hx_cl_device *device = text->device;
  // Two line ends, in case the text ends in a backslash.
  const char *parts[] = {device->has_32_bit_paths ? WIDE_GLOBAL_SIZE : "\n", text->text, "\n\n",
                         appendix};
  cl_int status;
  cl_program made =
      clCreateProgramWithSource(device->context, HX_COUNT(parts), parts, NULL, &status);
  if (!made) return hx_cl_error(device, status, "take the source");
  status = clBuildProgram(made, 1, &device->id, text->options, NULL, NULL);
  if (status == CL_SUCCESS) {
    *program = made;
    return NULL;
  }
  hx_error *error = build_error(text, made, status);
  clReleaseProgram(made);
  return error;
}

static void write_options(const hx_cl_device *device, const hx_source *source, hx_writer *options) {
  // Nobody would see the warnings, and PoCL counts them on standard error.
  bool minds_warnings = false;
  hx_write_format(options, "-cl-kernel-arg-info");
  for (size_t i = 0; i < source->flag_count; i++) {
    hx_write_format(options, " %s", source->flags[i]);
    if (strstr(source->flags[i], "-Werror")) minds_warnings = true;
  }
  if (!minds_warnings) hx_write_format(options, " -w");
  // Then division gives what it gives on a CPU and on CUDA.
  cl_device_fp_config floats = 0;
  clGetDeviceInfo(device->id, CL_DEVICE_SINGLE_FP_CONFIG, sizeof floats, &floats, NULL);
  if (!device->native.is_cpu && (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT))
    hx_write_format(options, " -cl-fp32-correctly-rounded-divide-sqrt");
}

// Writes no bytes if the driver gives none; `load` then builds the source.
static void write_binary(const hx_cl_device *device, cl_program program, hx_writer *code) {
  size_t size = 0;
  if (!hx_is_pocl(device->platform) || hx_pocl_spares_binary())
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
  unsigned char *binary = size ? calloc(1, size) : NULL;
  if (!binary || clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
    size = 0;
  hx_write_bytes(code, size ? binary : (unsigned char *)"", size);
  free(binary);
}

static hx_error *make_image(const hx_cl_text *text, hx_image *image) {
  cl_program program = NULL;
  hx_error *error = hx_cl_build(text, "", &program);
  if (error) return error;
  hx_writer shifted = {0}, constants = {0}, code = {0};
  error = hx_cl_read_kernels(text, program, image, &shifted, &constants);
  // Before the binary, for which a driver may compile every kernel.
  if (!error) error = hx_image_check(image);
  if (!error) {
    write_binary(text->device, program, &code);
    hx_write_string(&code, text->options);
    hx_write_string(&code, text->text);
    hx_write_string(&code, shifted.data ? shifted.data : "");
    hx_write_bytes(&code, constants.data ? constants.data : "", constants.size);
    image->code = code.data;
    image->code_size = code.size;
    if (code.failed || shifted.failed || constants.failed) error = hx_out_of_memory();
  }
  free(shifted.data);
  free(constants.data);
  clReleaseProgram(program);
  return error;
}

hx_error *hx_cl_compile(hx_device *base, const hx_source *source, hx_image *image) {
  if (source->language != HX_OPENCL_C)
    return hx_error_new(HX_E_UNSUPPORTED, "CUDA C++ needs a CUDA device, and this is %s", base->id);
  image->language = HX_OPENCL_C;
  hx_writer options = {0};
  write_options(hx_cl_device_of(base), source, &options);
  hx_cl_text text = {hx_cl_device_of(base), source->text, options.data};
  hx_error *error = options.failed ? hx_out_of_memory() : make_image(&text, image);
  free(options.data);
  return error;
}

// NULL if the driver refuses it. OpenCL asks for the options that it was built with.
static cl_program load_binary(hx_cl_device *device, hx_bytes binary, const char *options) {
  if (binary.size == 0) return NULL;
  const unsigned char *bytes = (const unsigned char *)binary.data;
  cl_program program =
      clCreateProgramWithBinary(device->context, 1, &device->id, &binary.size, &bytes, NULL, NULL);
  if (!program || clBuildProgram(program, 1, &device->id, options, NULL, NULL) == CL_SUCCESS)
    return program;
  clReleaseProgram(program);
  return NULL;
}

static hx_error *build_source(const hx_build *build, const char *appendix, cl_program *program) {
  const loaded *native = build->native;
  hx_cl_text text = {hx_cl_device_of(build->device), native->text, native->options};
  return hx_cl_build(&text, appendix, program);
}

static void note_parameters(hx_build *build, hx_bytes constants) {
  loaded *native = build->native;
  for (size_t i = 0, at = 0; i < build->image.kernel_count; i++) {
    const hx_kernel *kernel = &build->image.kernels[i];
    hx_cl_kernel *own = &native->kernels[i];
    for (size_t n = 0; n < kernel->param_count; n++, at++) {
      const hx_param *param = &kernel->params[n];
      own->is_constant[n] = at < constants.size && constants.data[at];
      own->parameter_bytes += param->kind == HX_PARAM_VALUE ? param->size : sizeof(cl_mem);
      own->pointer_count += param->kind == HX_PARAM_POINTER;
    }
  }
}

static hx_error *load_program(hx_build *build) {
  loaded *native = build->native;
  hx_reader code = {build->image.code, build->image.code_size, false};
  hx_bytes binary = hx_read_bytes(&code);
  native->options = hx_read_string(&code);
  native->text = hx_read_string(&code);
  native->appendix = hx_read_string(&code);
  if (code.failed == HX_READ_STARVED) return hx_out_of_memory();
  if (!native->options || !native->text || !native->appendix)
    return hx_error_new(HX_E_COMPILE, "the binary holds no OpenCL program");
  note_parameters(build, hx_read_bytes(&code));
  hx_cl_device *device = hx_cl_device_of(build->device);
  bool is_pocl = hx_is_pocl(device->platform);
  hx_error *error = is_pocl ? hx_pocl_check_room() : NULL;
  if (is_pocl && !error) error = hx_pocl_check_mappings();
  if (error) return error;
  native->plain = load_binary(device, binary, native->options);
  return native->plain ? NULL : build_source(build, "", &native->plain);
}

static size_t local_memory_of(const hx_cl_device *device, cl_kernel kernel) {
  cl_ulong size = 0;
  clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof size, &size, NULL);
  return size;
}

static hx_error *load_kernel(hx_build *build, size_t index) {
  hx_cl_device *device = hx_cl_device_of(build->device);
  loaded *native = build->native;
  hx_kernel *kernel = &build->image.kernels[index];
  cl_int status;
  cl_kernel plain = clCreateKernel(native->plain, kernel->symbol, &status);
  if (!plain) return hx_cl_error(device, status, "load a kernel");
  // NVIDIA gives 256 for every kernel, yet runs larger blocks if their registers fit.
  kernel->max_block = 0;
  native->kernels[index].plain = plain;
  if (device->takes_turns)
    native->kernels[index].identity = hx_cl_kernel_identity(native->text, kernel->symbol);
  native->kernels[index].local_memory = local_memory_of(device, plain);
  clGetKernelWorkGroupInfo(plain, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t),
                           &native->kernels[index].safe_block, NULL);
  kernel->native = &native->kernels[index];
  return NULL;
}

hx_error *hx_cl_load(hx_build *build) {
  size_t count = build->image.kernel_count;
  if (!(build->native = calloc(1, sizeof(loaded) + count * sizeof(hx_cl_kernel))))
    return hx_out_of_memory();
  hx_error *error = load_program(build);
  for (size_t i = 0; i < count && !error; i++) error = load_kernel(build, i);
  if (error) hx_cl_unload(build);
  return error;
}

void hx_cl_unload(hx_build *build) {
  loaded *native = build->native;
  for (size_t i = 0; i < build->image.kernel_count; i++) {
    if (native->kernels[i].plain) clReleaseKernel(native->kernels[i].plain);
    if (native->kernels[i].shifted) clReleaseKernel(native->kernels[i].shifted);
  }
  if (native->plain) clReleaseProgram(native->plain);
  if (native->shifted) clReleaseProgram(native->shifted);
  free(native->options);
  free(native->text);
  free(native->appendix);
  free(native);
  build->native = NULL;
}

static hx_error *find_shifted(cl_program program, const hx_kernel *kernel, cl_kernel *shifted) {
  hx_writer name = {0};
  hx_write_format(&name, HX_CL_SHIFTED "%s", kernel->symbol);
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  if (!name.failed) *shifted = clCreateKernel(program, name.data, &status);
  free(name.data);
  return hx_cl_error(hx_cl_device_of(kernel->build->device), status, "load a kernel for views");
}

static hx_error *shift_by_call(const hx_kernel *kernel, cl_kernel *shifted) {
  loaded *native = kernel->build->native;
  hx_error *error =
      native->shifted ? NULL : build_source(kernel->build, native->appendix, &native->shifted);
  return error ? error : find_shifted(native->shifted, kernel, shifted);
}

// Leaves `shifted` alone if the source does not show the kernel's definition.
static hx_error *shift_in_place(const hx_kernel *kernel, cl_kernel *shifted) {
  const loaded *native = kernel->build->native;
  hx_writer edited = {0};
  cl_program program = NULL;
  hx_error *error = hx_cl_shift_in_place(native->text, kernel, &edited);
  hx_cl_text text = {hx_cl_device_of(kernel->build->device), edited.data, native->options};
  if (!error && edited.data) error = hx_cl_build(&text, "", &program);
  free(edited.data);
  if (!program) return error;
  error = find_shifted(program, kernel, shifted);
  clReleaseProgram(program);
  return error;
}

// PoCL 5 reports no such variables, whatever a kernel declares.
static bool may_hide_local_variables(const hx_build *build) {
  const loaded *native = build->native;
  for (size_t i = 0; i < build->image.kernel_count; i++)
    if (native->kernels[i].local_memory > 0) return false;
  return hx_is_pocl(hx_cl_device_of(build->device)->platform) && strstr(native->text, "local ");
}

// OpenCL leaves it to the driver what a call does to a kernel that declares __local variables.
static hx_error *make_shifted_kernel(const hx_kernel *kernel, cl_kernel *shifted) {
  const hx_cl_device *device = hx_cl_device_of(kernel->build->device);
  size_t local_memory = ((hx_cl_kernel *)kernel->native)->local_memory;
  if (may_hide_local_variables(kernel->build)) local_memory = 1;
  if (local_memory == 0 || device->calls_any_kernel) return shift_by_call(kernel, shifted);
  hx_error *error = shift_in_place(kernel, shifted);
  if (error || *shifted || (error = shift_by_call(kernel, shifted))) return error;
  if (local_memory_of(device, *shifted) >= local_memory) return NULL;
  clReleaseKernel(*shifted);
  *shifted = NULL;
  return hx_error_new(
      HX_E_UNSUPPORTED,
      "on %s, kernel '%s' cannot take a view: it has __local variables, and a macro "
      "defines it; write it out, or pass a copy",
      device->native.base.id, kernel->name);
}

hx_error *hx_cl_shifted_kernel(const hx_kernel *kernel, cl_kernel *shifted) {
  hx_cl_kernel *native = kernel->native;
  hx_error *error = native->shifted ? NULL : make_shifted_kernel(kernel, &native->shifted);
  *shifted = native->shifted;
  return error;
}
