#include "backend/lanes/shapes.h"

#include <string.h>

#include "base/sizes.h"

static size_t pitch_along(const struct hx_box_place *place, int axis) {
  return axis == 1 ? place->row_pitch : place->slice_pitch;
}

static hx_error *copy_box(hx_box box, const hx_copier *copier) {
  if (box.size[1] == 1 && box.size[2] > 1) {
    box.size[1] = box.size[2];
    box.size[2] = 1;
    box.to.row_pitch = box.to.slice_pitch;
    box.from.row_pitch = box.from.slice_pitch;
  }
  if (box.size[1] == 1)
    return copier->copy_range(copier->context, box.to.offset, box.from.offset, box.size[0]);
  if (box.size[2] == 1) {
    box.to.slice_pitch = box.to.row_pitch * box.size[1];
    box.from.slice_pitch = box.from.row_pitch * box.size[1];
  }
  bool is_regular =
      box.to.slice_pitch % box.to.row_pitch == 0 && box.from.slice_pitch % box.from.row_pitch == 0;
  if (is_regular && copier->copy_box(copier->context, &box)) return NULL;

  int axis = box.size[2] > 1 ? 2 : 1;
  size_t count = box.size[axis];
  box.size[axis] = 1;
  hx_error *error = NULL;
  for (size_t i = 0; i < count && !error; i++) {
    error = copy_box(box, copier);
    box.to.offset += pitch_along(&box.to, axis);
    box.from.offset += pitch_along(&box.from, axis);
  }
  return error;
}

static struct hx_box_place place_of(const hx_access *access, const size_t size[3]) {
  size_t row_pitch = access->row_pitch ? access->row_pitch : size[0];
  size_t slice_pitch = access->slice_pitch ? access->slice_pitch : row_pitch * size[1];
  return (struct hx_box_place){0, row_pitch, slice_pitch};
}

hx_error *hx_copy_in_parts(const hx_op *op, const hx_copier *copier) {
  const size_t *size = op->copy.box;
  if (size[0] == 0) return copier->copy_range(copier->context, 0, 0, op->accesses[0].size);
  hx_box box = {{size[0], size[1], size[2]},
                place_of(&op->accesses[0], size),
                place_of(&op->accesses[1], size)};
  return copy_box(box, copier);
}

size_t hx_fill_period(const hx_op *op) {
  const char *pattern = op->fill.pattern;
  size_t size = op->fill.pattern_size;
  for (size_t period = 1; size % period == 0; period *= 2)
    if (memcmp(pattern, pattern + period, size - period) == 0) return period;
  return size;
}

hx_error *hx_fill_by_doubling(size_t filled, size_t size, const hx_copier *copier) {
  hx_error *error = NULL;
  for (; filled < size && !error; filled *= 2)
    error = copier->copy_range(copier->context, filled, 0, hx_min(filled, size - filled));
  return error;
}
