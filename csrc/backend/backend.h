// What core asks of a back end. Everything is called on the runtime's thread, unless marked.
//
// A back end reports completions through an hx_poller or hx_runtime_post. Core has checked every
// range and argument, and keeps blocks, queues, builds and recordings alive while they are in use.
#pragma once

#include "core/program.h"
#include "core/record.h"

struct hx_backend {
  const char *name;
  // Its devices belong to another core, which pools memory and orders started operations by the
  // blocks that they touch. Only HX_EDGE_AFTER and the queue need to be passed on.
  bool is_remote;
  // `load`, and a routine's plan and first launch, need a lull: see core/lull.h.
  bool loads_in_lulls;

  // Local back ends: makes the devices with hx_device_init, cheaply, in a list from malloc. With
  // no device, the error is HX_E_UNAVAILABLE and says what to install.
  hx_error *(*discover)(hx_runtime *runtime, hx_device ***devices, size_t *count);
  // Optional. Before the first use: contexts, queues, threads.
  hx_error *(*open)(hx_device *device);
  // Frees the device, opened or not. Nothing of it is left, its attachments included.
  void (*destroy)(hx_device *device);

  // Sets block->memory for block->capacity bytes, ready for use on any queue.
  hx_error *(*allocate)(hx_block *block);
  void (*deallocate)(hx_block *block);
  // Where a block lies in host memory. Asked only of a device that `shares_host`.
  char *(*address)(const hx_block *block);
  // Optional; else core's own count. Fills in *use, which outlives the future that it returns.
  hx_error *(*query_memory)(hx_device *device, hx_memory_use *use, hx_future **future);

  // Optional; without them queues only order operations.
  hx_error *(*open_queue)(hx_queue *queue);
  void (*close_queue)(hx_queue *queue);

  // Starts `op` after every hx_op_predecessor, without waiting for the device, and sees that it
  // runs with no further call. Whatever happens, hx_op_done follows exactly once, here or later.
  // The host block of a copy is free to use at once, unless the device shares host memory.
  void (*submit)(hx_op *op);
  // Optional, but for back ends that run kernels. Ends an operation that is not done, or stops it,
  // if that is possible. It need not fail with `reason` itself.
  void (*cancel)(hx_op *op, hx_error *reason);
  // Optional; else core copies through the host. Whether `to`, another device of this back end,
  // can take an HX_OP_COPY straight from `from`.
  bool (*can_copy)(hx_device *to, hx_device *from);

  // Optional; else a replay is submitted with its steps alone.
  hx_error *(*open_recording)(hx_recording *recording);
  void (*close_recording)(hx_recording *recording); // if its `native` is set

  // Local back ends. These three run on a worker thread, for an opened device.
  // Appends all that decides what `compile` gives, beside the source: device, driver, compiler.
  void (*identify)(hx_device *device, hx_writer *identity);
  // Fills in the zeroed image, which core clears on failure.
  hx_error *(*compile)(hx_device *device, const hx_source *source, hx_image *image);
  // Sets build->native, and `native` and `max_block` of each kernel in build->image, which may
  // come from a file. Leaves nothing behind on failure.
  hx_error *(*load)(hx_build *build);
  // Any thread. The library for an hx_routine_kind.
  const struct hx_library *(*library)(const hx_device *device, int kind);
  // In place of those four: builds build->program, and calls hx_build_done here or later.
  void (*build)(hx_build *build);
  // Called for a build whose `native` is set.
  void (*unload)(hx_build *build);
  // Optional. Sets `memory` and `owner` of a variable's block. That memory outlives `unload`.
  hx_error *(*reach)(hx_build *build, const hx_global *global, hx_block *block);
};

extern const hx_backend hx_host_backend;
hx_error *hx_host_new(hx_runtime *runtime, hx_device **device);
// Best first, and NULL at the end.
extern const hx_backend *const hx_local_backends[];
