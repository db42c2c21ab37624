#include "core/invariants.h"

#include "base/sizes.h"
#include "core/program.h"

static bool overlap(const hx_access *a, const hx_access *b) {
  return a->block == b->block && a->offset < b->offset + b->size && b->offset < a->offset + a->size;
}

static bool is_sound_copy(const hx_op *op) {
  const hx_access *to = &op->accesses[0], *from = &op->accesses[1];
  if (op->access_count != 2 || to->mode != HX_WRITE || from->mode != HX_READ) return false;
  return op->copy.box[0] > 0 || (to->size == from->size && !overlap(to, from));
}

static bool is_sound_fill(const hx_op *op) {
  return op->access_count == 1 && op->accesses[0].mode == HX_WRITE && op->fill.pattern_size > 0 &&
         op->accesses[0].size % op->fill.pattern_size == 0;
}

static bool is_sound_launch(const hx_op *op) {
  const hx_grid *grid = &op->launch.grid;
  const hx_build *build = op->launch.kernel->build;
  bool is_exact = build->image.language == HX_OPENCL_C && grid->block[0] > 0;
  for (unsigned i = 0; i < 3; i++) {
    if (grid->items[i] == 0 || (i >= grid->dimensions && grid->items[i] != 1)) return false;
    if (is_exact && (grid->block[i] == 0 || grid->items[i] % grid->block[i] != 0)) return false;
  }
  return build->device == op->device && build->future.finished;
}

bool hx_op_is_well_formed(const hx_op *op) {
  HX_EACH_ACCESS (access, op)
    if (access->op != op || !access->block || access->block->refs < 1 ||
        !hx_fits(access->offset, access->size, access->block->capacity))
      return false;
  if ((!op->device && op->kind != HX_OP_OWNED) || ((op->prints || op->polls) && !op->reports))
    return false;
  switch (op->kind) {
  case HX_OP_COPY: return is_sound_copy(op);
  case HX_OP_FILL: return is_sound_fill(op);
  case HX_OP_LAUNCH: return is_sound_launch(op);
  default: return true;
  }
}

bool hx_op_may_start(const hx_op *op) {
  for (const hx_edge *edge = op->edges; edge < op->edges + op->edge_count; edge++) {
    const hx_future *from = edge->from;
    if (from && !(edge->native && from->is_op && ((const hx_op *)from)->started)) return false;
  }
  return op->holds == 0 && !op->started && !op->done;
}

bool hx_op_may_finish(const hx_op *op) {
  for (const hx_edge *edge = op->edges; edge < op->edges + op->edge_count; edge++)
    if (edge->from) return false;
  return op->done && (!op->future.finished || op->cancelled);
}
