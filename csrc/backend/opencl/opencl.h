// The OpenCL back end. A block's `memory` is its cl_mem.
#pragma once

#include <CL/cl.h>

#include "backend/lanes/lanes.h"

typedef struct hx_cl_device {
  hx_native_device native;
  cl_platform_id platform;
  cl_device_id id;
  cl_context context;
  cl_command_queue chores; // never waits for an operation; not for a CPU, which kernels can fill
  // NVIDIA's driver silently cuts fills, global offsets and get_global_size to 32 bits.
  bool has_32_bit_paths;
  bool calls_any_kernel; // also one that declares __local variables
  bool takes_turns;      // see turns.h
  struct hx_cl_turn *turns;
  size_t max_constant;   // bytes in a __constant buffer
  size_t max_parameters; // bytes in all of a kernel's arguments
} hx_cl_device;

static inline hx_cl_device *hx_cl_device_of(hx_device *device) {
  return (hx_cl_device *)device;
}

// An operation whose commands are being queued.
typedef struct hx_cl_work {
  hx_cl_device *device;
  cl_command_queue queue;
  hx_mark *mark;
  bool timed;
  cl_mem report;
} hx_cl_work;

// Where the event of the next command goes, so that the mark ends up with that of the last.
cl_event *hx_cl_next_event(hx_cl_work *work);

// NULL for CL_SUCCESS. `doing` completes "could not".
hx_error *hx_cl_error(const hx_cl_device *device, cl_int status, const char *doing);

extern const hx_backend hx_opencl_backend;

// discover.c
hx_error *hx_cl_discover(hx_runtime *runtime, hx_device ***devices, size_t *count);

// driver.c
extern const hx_driver hx_cl_driver;
// Positive while the command has not ended; negative if it has failed.
cl_int hx_cl_event_state(cl_event event);

// memory.c
hx_error *hx_cl_allocate(hx_block *block);
void hx_cl_deallocate(hx_block *block);
char *hx_cl_address(const hx_block *block);
// A buffer that begins where `access` does. It lasts for the next HX_MAX_PARAMS - 1 calls. Unless
// the device shares host memory, the offset must be zero.
hx_error *hx_cl_view(hx_cl_device *device, const hx_access *access, cl_mem *view);

// copy.c
hx_error *hx_cl_copy(hx_cl_work *work, const hx_op *op);
hx_error *hx_cl_fill(hx_cl_work *work, const hx_op *op);
// Waits for the copy if `event` is NULL.
hx_error *hx_cl_transfer(hx_cl_device *device, cl_command_queue queue, const hx_piece *piece,
                         cl_event *event);
// Does a small copy or fill on this thread, if nothing stands in the way. Returns whether it did.
bool hx_cl_run_in_place(const hx_op *op);

// launch.c
hx_error *hx_cl_launch(hx_cl_work *work, const hx_op *op);
