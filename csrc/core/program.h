// Programs, their builds for each device, and the kernels in those.
#pragma once

#include "base/pack.h"
#include "core/device.h"
#include "core/members.h"

enum {
  HX_MAX_KERNELS = 4096,
  HX_MAX_GLOBALS = 4096,
  HX_MAX_PARAMS = 256,
  HX_MAX_PARAM_BYTES = 4096
};

// For the last, see routine/routine.h.
typedef enum { HX_OPENCL_C, HX_CUDA_CPP, HX_ROUTINE } hx_language;
typedef enum { HX_PARAM_VALUE, HX_PARAM_POINTER, HX_PARAM_SCRATCH } hx_param_kind;

// A pointer is described by what it points to.
typedef struct hx_param {
  char *name;      // NULL if unknown
  char *type_name; // as a user would write it, without qualifiers or the star: "float4"
  hx_param_kind kind;
  hx_kind element;
  unsigned lanes;   // of a vector type; else 1
  size_t size;      // sizeof the type; zero only behind a pointer, if unknown
  size_t alignment; // at least 1
  bool is_const;
  hx_member_run *members; // of a struct, as far as they are known
  size_t member_count;
} hx_param;

// Whether OpenCL C or CUDA C++ has an image, sampler, texture or surface type of that name.
bool hx_is_image_type(const char *name);
#define HX_NO_IMAGES "images, samplers and textures are not supported: pass the pixels as a pointer"

typedef struct hx_kernel {
  char *name;   // as the user asks for it
  char *symbol; // as the driver knows it
  hx_param *params;
  size_t param_count;
  size_t required_block[3]; // all zero if any will do
  bool uses_blocks;         // OpenCL C on CUDA: it can tell if surplus threads are masked off
  bool syncs_grid;          // CUDA C++: it would fault, as hpxcl makes no cooperative launches

  // Set when it is loaded.
  struct hx_build *build;
  size_t max_block; // zero if only the device limits it
  void *native;
} hx_kernel;

// A __device__ or __constant__ variable of a CUDA C++ program. See globals.h.
typedef struct hx_global {
  hx_param as_param; // its name and elements, as a pointer: const if kernels only read it
  char *symbol;
  size_t size;
  struct hx_buffer *buffer; // once the build has finished
} hx_global;

// The result of compiling: what the disk cache and p:binary store. It owns all its memory.
typedef struct hx_image {
  hx_language language;
  hx_kernel *kernels;
  size_t kernel_count;
  hx_global *globals;
  size_t global_count;
  char *code; // whatever the back end's `load` needs
  size_t code_size;
} hx_image;

// What the user gave. Includes and defines are in `text` already, with #line directives.
typedef struct hx_source {
  hx_language language;
  char *text;
  char **flags, **names;
  size_t flag_count, name_count;
  char *binary; // in place of all the above
  size_t binary_size;
} hx_source;

typedef struct hx_program {
  int refs;
  hx_runtime *runtime;
  hx_source source; // constant, so worker threads may read it
  hx_list builds;
} hx_program;

// Held by references to its future, which finishes when the kernels can be launched.
typedef struct hx_build {
  hx_future future;
  hx_device *device;
  hx_image image;
  void *native;
  bool has_run;        // for the back end
  hx_program *program; // only until it has finished
  hx_list link;        // in the program's builds, which hold a reference
} hx_build;

// Takes what `source` holds, also on failure.
hx_error *hx_program_new(hx_runtime *runtime, hx_source *source, hx_program **program);
static inline hx_program *hx_program_retain(hx_program *program) {
  program->refs++;
  return program;
}
void hx_program_release(hx_program *program);

// A new reference to the program's build for `device`, started in the background if need be.
hx_error *hx_program_build(hx_program *program, hx_device *device, hx_build **build);
// For a back end with a `build` of its own, once it has filled in the image. Takes `error`.
void hx_build_done(hx_build *build, hx_error *error);
// In a finished build. With a NULL name, its only kernel.
hx_error *hx_build_kernel(hx_build *build, const char *name, hx_kernel **kernel);
// The versioned, checksummed form of a successful build, which hx_source.binary takes.
void hx_build_write_binary(const hx_build *build, hx_writer *writer);

// The forms for the wire and for binaries. A read that fails leaves something to clear.
void hx_source_write(const hx_source *source, hx_writer *writer);
void hx_source_read(hx_source *source, hx_reader *reader);
void hx_source_clear(hx_source *source);
void hx_image_write(const hx_image *image, hx_writer *writer);
void hx_image_read(hx_image *image, hx_reader *reader);
// What a compiler made must meet the limits, and all else that hx_image_read asks.
hx_error *hx_image_check(const hx_image *image);
hx_error *hx_check_kernel_count(size_t count);
void hx_image_clear(hx_image *image);
