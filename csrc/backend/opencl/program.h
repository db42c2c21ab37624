// Building OpenCL programs, and learning their kernels' signatures.
#pragma once

#include "backend/opencl/opencl.h"

// A kernel's `native`.
typedef struct hx_cl_kernel {
  cl_kernel plain;
  cl_kernel shifted;   // once needed
  uint64_t identity;   // for turns.h
  size_t local_memory; // bytes that the kernel declares itself
  size_t safe_block;   // work-items in a block that the driver vouches for
  size_t parameter_bytes, pointer_count;
  bool is_constant[HX_MAX_PARAMS]; // a pointer to __constant memory
} hx_cl_kernel;

// program.c: the first four suit hx_backend.
void hx_cl_identify(hx_device *device, hx_writer *identity);
hx_error *hx_cl_compile(hx_device *device, const hx_source *source, hx_image *image);
hx_error *hx_cl_load(hx_build *build);
void hx_cl_unload(hx_build *build);
// The same kernel for pointers that begin at any byte of their buffers. It takes a ulong offset for
// each, after its own parameters. The first call builds the program again.
hx_error *hx_cl_shifted_kernel(const hx_kernel *kernel, cl_kernel *shifted);

// Source text, and how to build it.
typedef struct hx_cl_text {
  hx_cl_device *device;
  const char *text, *options;
} hx_cl_text;

// Builds the text between a prelude and `appendix`.
enum { HX_CL_PRELUDE_LINES = 1 };
hx_error *hx_cl_build(const hx_cl_text *text, const char *appendix, cl_program *program);

// log.c: the error of a build that has failed, with the user's own files and lines.
hx_error *hx_cl_compile_error(const hx_cl_text *text, cl_program program);

// signature.c: fills in the image's kernels, and writes the source of their shifted forms, whose
// names begin with HX_CL_SHIFTED. `constants` gets a byte for each of their parameters: its
// `is_constant`.
#define HX_CL_SHIFTED "hpxcl_shifted_"
hx_error *hx_cl_read_kernels(const hx_cl_text *text, cl_program program, hx_image *image,
                             hx_writer *shifted, hx_writer *constants);

// shift.c: writes the text with the kernel's own definition turned into its shifted form. Writes
// nothing if a macro hides that.
hx_error *hx_cl_shift_in_place(const char *text, const hx_kernel *kernel, hx_writer *edited);

// types.c: sets element, lanes, size and alignment of each parameter that has no alignment yet,
// from its type_name.
hx_error *hx_cl_resolve_types(const hx_cl_text *text, hx_image *image);
