// Moving bytes between two blocks, wherever they are.
#pragma once

#include "core/op.h"

// Whether a back end copies from one of its devices to another by itself.
bool hx_can_copy(hx_device *to, hx_device *from);

// An operation that will copy accesses[1] to accesses[0], which the caller sets: an HX_OP_COPY
// where one device can do it, else a relay through the host. NULL without memory.
hx_op *hx_transfer_new(hx_runtime *runtime, hx_device *to, hx_device *from);
