// Compiling for CUDA devices, and how the resulting kernels are launched. Needs no driver.
#pragma once

#include "core/op.h"
#include "core/program.h"

// Any thread may call these three. `capability` is 90 for compute capability 9.0.

// NULL if NVRTC can be loaded; else HX_E_UNAVAILABLE, saying what to install.
hx_error *hx_cuda_compiler_problem(void);
// Appends all that decides what hx_cuda_compile gives, beside the source.
void hx_cuda_identify(int capability, hx_writer *identity);
// Fills in the zeroed image, which the caller clears, also on failure. Its code suits
// cuModuleLoadData, and each kernel's `symbol` cuModuleGetFunction. `ptx` may be NULL.
hx_error *hx_cuda_compile(int capability, const hx_source *source, hx_image *image, hx_writer *ptx);

// The hidden last parameter of a kernel translated from OpenCL C; see prelude/work_items.cuh.
// Stored binaries depend on this layout.
typedef struct hx_cuda_range {
  uint64_t first_item[3], end_item[3]; // global ids: of this grid's first thread; past the range
  uint64_t first_group[3], groups[3];
  uint64_t offset[3];
  uint32_t dimensions;
  uint32_t ragged; // the last blocks reach past the range, so their surplus threads return at once
} hx_cuda_range;

// The arguments of cuLaunchKernel. It points into itself, and needs no initialisation:
//
//   hx_cuda_launch launch;
//   error = hx_cuda_launch_begin(&launch, op);
//   launch.words[i] = address;      for each HX_ARG_MEMORY and HX_ARG_REPORT
//   do cuLaunchKernel(...); while (hx_cuda_launch_next(&launch));
typedef struct hx_cuda_launch {
  unsigned grid[3], block[3];
  size_t shared; // dynamic shared memory: the scratch arguments, or the range's `shared`
  hx_cuda_range range;
  void *parameters[HX_MAX_PARAMS + 1];
  uint64_t words[HX_MAX_PARAMS];
} hx_cuda_launch;

// For an HX_OP_LAUNCH in either language. Chooses a block if none is given. Fails for a range of
// CUDA C++ that is too large for one grid.
hx_error *hx_cuda_launch_begin(hx_cuda_launch *launch, const hx_op *op);
// A range of OpenCL C may take several grids. Moves on to the next, if there is one.
bool hx_cuda_launch_next(hx_cuda_launch *launch);
