// Drivers copy only some boxes and fill with only some patterns. This makes the rest out of those.
#pragma once

#include "core/op.h"

// In bytes. Offsets count from the start of the operation's two accesses.
typedef struct hx_box {
  size_t size[3];
  struct hx_box_place {
    size_t offset, row_pitch, slice_pitch;
  } to, from;
} hx_box;

typedef struct hx_copier {
  void *context;
  hx_error *(*copy_range)(void *context, size_t to, size_t from, size_t size);
  // Gets several rows, and slices that are whole rows apart. False if the driver refuses them.
  bool (*copy_box)(void *context, const hx_box *box);
} hx_copier;

// For an HX_OP_COPY of a range or a box.
hx_error *hx_copy_in_parts(const hx_op *op, const hx_copier *copier);

// The shortest start of a fill's pattern that gives the same bytes: 1 for zeros.
size_t hx_fill_period(const hx_op *op);
// Copies the first `filled` bytes of a range of `size` over the rest, doubling them each time.
hx_error *hx_fill_by_doubling(size_t filled, size_t size, const hx_copier *copier);
