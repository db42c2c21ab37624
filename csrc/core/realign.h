// Launches with a view that its parameter cannot point to, as a float4 pointer cannot point to the
// second float of a buffer. The kernel gets an aligned copy, and what it may write is copied back.
#pragma once

#include "backend/backend.h"
#include "core/issue.h"

static inline bool hx_is_misaligned(const hx_param *param, const hx_argument *argument) {
  if (argument->kind != HX_ARG_MEMORY || argument->span.size == 0) return false;
  const hx_block *block = argument->span.buffer->block;
  bool lent = block->borrowed && !block->device->backend->is_remote;
  size_t address = argument->span.offset + (lent ? (uintptr_t)block->memory : 0);
  return (address & (param->alignment - 1)) != 0;
}

// As hx_launch, which has checked the arguments.
hx_error *hx_launch_realigned(hx_kernel *kernel, const hx_grid *grid, const hx_argument *arguments,
                              const hx_options *options, hx_future **future);
