// Threads that copy between a device and large ranges of unpinned host memory, each through a
// pinned piece of its own. A driver would do that on the caller's thread, at a fifth of the rate.
#pragma once

#include "backend/lanes/lanes.h"

typedef struct hx_movers hx_movers;

// `moved` is called on the runtime's thread after each copy has been ended.
hx_error *hx_movers_new(hx_native_device *device, void (*moved)(hx_native_device *),
                        hx_movers **movers);
// Accepts NULL. No copy is under way.
void hx_movers_free(hx_movers *movers);

// Runs `op` once `gate` is reached, and ends it. Takes both, unless it fails.
hx_error *hx_movers_run(hx_movers *movers, hx_op *op, hx_mark *gate);
