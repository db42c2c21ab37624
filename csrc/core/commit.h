// The steps that all operations on spans share: name the spans, then commit.
#pragma once

#include "core/issue.h"

// Sets an access to a span, which is to be used at `place`. An array gets its block at the commit.
void hx_op_use(hx_op *op, size_t index, hx_span span, hx_device *place, hx_mode mode);

// Takes `op`, which may be NULL for want of memory. Brings its arrays to their places and issues
// it, or adds it to the recording that is being made. `future` may be NULL.
hx_error *hx_op_commit(hx_op *op, const hx_options *options, hx_future **future);

// An HX_E_ARGUMENT while a recording is being made.
hx_error *hx_refuse_recording(const hx_runtime *runtime, const char *what);
