// The CUDA back end. A block's `memory` is its CUdeviceptr.
#pragma once

#include "backend/cuda/api.h"
#include "backend/lanes/lanes.h"
#include "core/routine/routine.h"

// Something whose destruction waits for every running kernel.
typedef struct hx_retiree {
  void (*destroy)(void *object);
  void *object;
} hx_retiree;

typedef struct hx_cuda_device {
  hx_native_device native;
  CUdevice id;
  int capability;    // 90 for 9.0
  CUcontext context; // the primary one, which the host program may use too
  CUmemoryPool pool; // NULL if the device has none
  CUstream chores;   // never waits for an operation
  uint64_t peers;    // a bit for each device that has been let into the pool
  struct hx_retired *retired;
  size_t retired_count;
  struct hx_cuda_blas {
    void *handle;
    CUstream stream; // that the handle is set to, with `workspace`
    void *workspace;
    void *graph_workspace; // for all graphs, which take turns
    CUevent graph_ended;
  } blas;
} hx_cuda_device;

static inline hx_cuda_device *hx_cuda_device_of(hx_device *device) {
  return (hx_cuda_device *)device;
}

static inline CUdeviceptr hx_cuda_address(const hx_access *access) {
  return access->size ? (CUdeviceptr)access->block->memory + access->offset : 0;
}

// Any thread. Driver calls go between these two, which leave the thread's own context as it was.
// A thread with none keeps the first device's: CUDA's runtime would choose that one too.
static inline bool hx_cuda_enter(hx_cuda_device *device) {
  CUcontext current = NULL;
  hx_cu.CtxGetCurrent(&current);
  if (current == device->context) return false;
  return hx_cu.CtxPushCurrent(device->context) == CUDA_SUCCESS && (current || device->id != 0);
}

static inline void hx_cuda_leave(bool entered) {
  CUcontext ours;
  if (entered) hx_cu.CtxPopCurrent(&ours);
}

// `doing` completes "could not".
hx_error *hx_cuda_failure(const hx_cuda_device *device, CUresult status, const char *doing);
// NULL for CUDA_SUCCESS.
static inline hx_error *hx_cuda_error(const hx_cuda_device *device, CUresult status,
                                      const char *doing) {
  return status == CUDA_SUCCESS ? NULL : hx_cuda_failure(device, status, doing);
}

// Where an operation's commands go.
typedef struct hx_cuda_work {
  hx_cuda_device *device;
  CUstream stream;
  CUdeviceptr report;
  void **workspace; // where the stream keeps cuBLAS's
} hx_cuda_work;

extern const hx_backend hx_cuda_backend;

// discover.c
hx_error *hx_cuda_discover(hx_runtime *runtime, hx_device ***devices, size_t *count);

// driver.c
extern const hx_driver hx_cuda_driver;
// Queues the commands of any operation or step.
hx_error *hx_cuda_enqueue(const hx_cuda_work *work, const hx_op *op);

// memory.c: the first three suit hx_backend, and the rest hx_driver.
hx_error *hx_cuda_allocate(hx_block *block);
void hx_cuda_deallocate(hx_block *block);
bool hx_cuda_can_copy(hx_device *to, hx_device *from);
bool hx_cuda_pin(hx_native_device *device, hx_pinned *pinned);
void hx_cuda_unpin(hx_native_device *device, hx_pinned *pinned);
bool hx_cuda_pin_in_place(hx_native_device *device, const hx_access *access);

// copy.c
hx_error *hx_cuda_transfer(const hx_cuda_work *work, const hx_piece *piece);
hx_error *hx_cuda_copy(const hx_cuda_work *work, const hx_op *op);
hx_error *hx_cuda_fill(const hx_cuda_work *work, const hx_op *op);

// kernels.c
hx_error *hx_cuda_load(hx_build *build);
void hx_cuda_unload(hx_build *build);
hx_error *hx_cuda_reach(hx_build *build, const hx_global *global, hx_block *block);
// Puts the destruction off until no kernel is running.
void hx_cuda_retire(hx_cuda_device *device, hx_retiree retiree);
void hx_cuda_unload_retired(hx_cuda_device *device);
hx_error *hx_cuda_run_kernel(const hx_cuda_work *work, const hx_op *op);

// cublas.c and cufft.c
extern const hx_library hx_cublas, hx_cufft;
// Unless there is one. Without memory it stays NULL, and cuBLAS does without.
void hx_cublas_make_workspace(hx_cuda_device *device, void **workspace);
// Before a stream, a lane or the device is destroyed.
void hx_cublas_leave_stream(hx_cuda_device *device, CUstream stream);
void hx_cublas_leave_lane(hx_lane *lane);
void hx_cublas_close(hx_cuda_device *device);

// graph.c
hx_error *hx_cuda_open_recording(hx_recording *recording);
void hx_cuda_close_recording(hx_recording *recording);
hx_error *hx_cuda_replay(const hx_cuda_work *work, const hx_op *op);
void hx_cuda_interrupt(const hx_op *op);
