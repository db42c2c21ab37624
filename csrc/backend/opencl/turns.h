// PoCL up to 5 loads a kernel anew for a wider range, or for one with an offset. As a launch ends
// it releases whichever of those forms was used last, and may then abort on a count that is zero.
// So there, launches of a kernel that may differ in that way take turns, whatever their queues.
#pragma once

#include "backend/opencl/opencl.h"

// The same for two kernels that PoCL takes for one.
uint64_t hx_cl_kernel_identity(const char *source, const char *symbol);

// These go round the command of a launch, on a device that `takes_turns`.
hx_error *hx_cl_await_turn(hx_cl_work *work, uint64_t identity, const hx_grid *grid);
void hx_cl_note_turn(hx_cl_work *work);

void hx_cl_forget_turns(hx_cl_device *device);
