// A lull is a time in which a GPU has no kernel that polls. Such a kernel may never end by itself.
//
// To load code, CUDA waits for every running kernel, and other threads' calls may wait behind it.
// The runtime's thread could then not cancel an endless kernel, so code is loaded in lulls.
#pragma once

#include "core/runtime.h"

typedef struct hx_lulls {
  size_t polling;  // such kernels that the driver has been given
  size_t wanted;   // lulls that have been asked for, and not ended; meanwhile it is given no more
  hx_list waiting; // hx_jobs
} hx_lulls;

struct hx_device;

// Runs the job, here or later, as a lull begins. That lasts until hx_lull_end.
void hx_lull_request(struct hx_device *device, hx_job *job);
void hx_lull_end(struct hx_device *device);
// For the back end, as it gives a kernel that polls to the driver (1) or sees one end (-1).
void hx_lull_count_polling(struct hx_device *device, int change);
