// Devices and their queues. A back end embeds hx_device in a structure of its own.
#pragma once

#include "core/lull.h"
#include "core/runtime.h"
#include "core/share.h"

typedef struct hx_backend hx_backend;

// What dev:info() shows, under these names.
#define HX_INFO_TEXTS(X) X(name) X(vendor) X(backend) X(type) X(version) X(driver)
#define HX_INFO_NUMBERS(X)                                                                         \
  X(memory)         /* bytes in all */                                                             \
  X(max_allocation) /* bytes in one buffer */                                                      \
  X(shared_memory)  /* bytes of local memory for one block */                                      \
  X(compute_units)                                                                                 \
  X(clock_mhz)                                                                                     \
  X(max_block) /* work-items in one block */                                                       \
  X(max_block_x)                                                                                   \
  X(max_block_y)                                                                                   \
  X(max_block_z)
#define HX_INFO_FLAGS(X) X(fp64) X(atomics64)

#define HX_INFO_TEXT_FIELD(name) char name[128];
#define HX_INFO_NUMBER_FIELD(name) uint64_t name;
#define HX_INFO_FLAG_FIELD(name) bool name;

// `backend` is "cuda" or "opencl", also for a remote device; `type` is "gpu", "cpu" or
// "accelerator"; `version` is the compute capability or the OpenCL version, such as "9.0".
typedef struct hx_device_info {
  HX_INFO_TEXTS(HX_INFO_TEXT_FIELD)
  HX_INFO_NUMBERS(HX_INFO_NUMBER_FIELD)
  HX_INFO_FLAGS(HX_INFO_FLAG_FIELD)
} hx_device_info;

typedef struct hx_memory_use {
  uint64_t used, pooled, total;
} hx_memory_use;

enum { HX_POOL_CLASSES = 192, HX_ID_SIZE = 384, HX_MAX_QUEUES = 1024 };

struct hx_device {
  // The back end fills these in after hx_device_init.
  char id[HX_ID_SIZE]; // "cuda:0", or "tcp://host:7070/cuda:0"
  hx_device_info info;
  bool shares_host; // its kernels work on host memory in place

  const hx_backend *backend;
  hx_runtime *runtime;
  hx_error *lost; // once set, every operation fails with it
  bool opened;
  int refs;
  hx_list link;
  uint64_t memory_limit; // zero for all of info.memory
  size_t used, pooled;
  hx_memory_use reported; // by `query_memory`
  hx_list pool[HX_POOL_CLASSES];
  hx_list pooled_by_age;
  size_t peak; // the most that has been in use of late
  hx_list loans;
  hx_list pieces; // of arrays, least recently used first
  hx_lulls lulls;
  bool may_unpark; // operations that the back end has parked need another look
  unsigned queues_made, queue_count;
};

// Starts with one reference.
void hx_device_init(hx_device *device, hx_runtime *runtime, const hx_backend *backend);
static inline hx_device *hx_device_retain(hx_device *device) {
  device->refs++;
  return device;
}
void hx_device_release(hx_device *device);

// Makes the device ready for use, the first time. Fails if it is lost.
hx_error *hx_device_open(hx_device *device);
// Takes `error`. The back end still reports each operation that it has started.
void hx_device_lose(hx_device *device, hx_error *error);

// Has the back end look at its parked operations soon.
void hx_device_unpark(hx_device *device);

hx_memory_use hx_device_memory(const hx_device *device);
// A future of all operations issued so far that involve the device. It fails only if that is lost.
hx_error *hx_device_barrier(hx_device *device, hx_future **future);

// Cancels the operations that involve the device, but for those of a node's clients and core's own.
// Returns whether there were any.
bool hx_device_cancel(hx_device *device, hx_error *reason);

// The runtime owns the list and its devices, best first.
hx_error *hx_local_devices(hx_runtime *runtime, hx_device *const **devices, size_t *count);
// `name` as for hx_device_select. Loads only the drivers that it needs to look at.
hx_error *hx_local_device(hx_runtime *runtime, const char *name, hx_device **device);
void hx_catalogue_close(hx_runtime *runtime);

// Picks "cuda", "opencl:1", "gpu", "cpu:0" and so on, or for NULL the first, from a list that is
// ordered best first.
hx_error *hx_device_select(hx_device *const *devices, size_t count, const char *name,
                           hx_device **device);

typedef struct hx_queue {
  int refs;
  hx_device *device;
  unsigned number;    // from 1 on each device
  struct hx_op *last; // while it is unfinished
  hx_window window;
  void *native;
} hx_queue;

hx_error *hx_queue_new(hx_device *device, hx_queue **queue);
void hx_queue_release(hx_queue *queue);
