// The timeline that HPXCL_TRACE asks for, in the JSON trace event format.
#pragma once

#include "core/op.h"

// Sets runtime->trace if the environment names a file.
hx_error *hx_trace_open(hx_runtime *runtime);
// For a started operation that is finishing.
void hx_trace_op(hx_op *op);
void hx_trace_close(hx_runtime *runtime);
