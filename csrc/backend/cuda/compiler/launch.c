// From a range and arguments to CUDA's grids, blocks and parameters.
#include "backend/cuda/compiler/compiler.h"
#include "base/sizes.h"

enum { WARP = 32, USUAL_BLOCK = 256, MAX_BLOCK_Z = 64, SCRATCH_ALIGNMENT = 16 };

// The same on every device that NVRTC compiles for.
static const uint64_t max_grid[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

// The largest divisor of `items` up to `limit`, in whole warps if possible.
static size_t dividing_side(size_t items, size_t limit) {
  if (items <= limit) return items;
  size_t step = items % WARP == 0 && limit >= WARP ? WARP : 1;
  size_t side = limit / step * step;
  while (items % side != 0) side -= step;
  return side;
}

static void choose_block(const hx_kernel *kernel, const hx_grid *grid, unsigned block[3]) {
  const size_t *given = grid->block[0] ? grid->block : kernel->required_block;
  if (given[0]) {
    for (int axis = 0; axis < 3; axis++) block[axis] = (unsigned)given[axis];
    return;
  }
  size_t room = kernel->max_block ? hx_min(kernel->max_block, USUAL_BLOCK) : USUAL_BLOCK;
  // Neighbours in y and z share cache lines too, so x gives way to them.
  size_t across = hx_min(grid->items[1], WARP) * hx_min(grid->items[2], WARP);
  size_t widest = room / WARP / across * WARP;
  size_t limits[3] = {hx_max(widest, WARP), USUAL_BLOCK, MAX_BLOCK_Z};
  for (int axis = 0; axis < 3; axis++) {
    size_t items = grid->items[axis], limit = hx_min(limits[axis], room);
    block[axis] =
        (unsigned)(kernel->uses_blocks ? dividing_side(items, limit) : hx_min(items, limit));
    room /= block[axis];
  }
}

// A scratch argument is passed as its offset in dynamic shared memory.
static void place_arguments(hx_cuda_launch *launch, const hx_kernel *kernel, const hx_arg *args) {
  for (size_t i = 0; i < kernel->param_count; i++) {
    launch->parameters[i] = args[i].kind == HX_ARG_VALUE ? args[i].value : &launch->words[i];
    if (args[i].kind != HX_ARG_SCRATCH) continue;
    size_t alignment = hx_max(kernel->params[i].alignment, SCRATCH_ALIGNMENT);
    launch->words[i] = hx_round_up(launch->shared, alignment);
    launch->shared = launch->words[i] + args[i].size;
  }
  launch->parameters[kernel->param_count] = &launch->range;
}

static void move_to(hx_cuda_launch *launch, int axis, uint64_t group) {
  hx_cuda_range *range = &launch->range;
  range->first_group[axis] = group;
  range->first_item[axis] = range->offset[axis] + group * launch->block[axis];
  launch->grid[axis] = (unsigned)hx_min(range->groups[axis] - group, max_grid[axis]);
}

hx_error *hx_cuda_launch_begin(hx_cuda_launch *launch, const hx_op *op) {
  const hx_kernel *kernel = op->launch.kernel;
  const hx_grid *grid = &op->launch.grid;
  hx_cuda_range *range = &launch->range;
  choose_block(kernel, grid, launch->block);
  launch->shared = grid->shared;
  place_arguments(launch, kernel, op->launch.args);
  range->dimensions = grid->dimensions;
  range->ragged = false;
  for (int axis = 0; axis < 3; axis++) {
    size_t items = grid->items[axis], side = launch->block[axis];
    range->groups[axis] = items <= side ? 1 : (items - 1) / side + 1;
    range->ragged |= range->groups[axis] * side != items;
    range->offset[axis] = grid->offset[axis];
    range->end_item[axis] = grid->offset[axis] + items;
    move_to(launch, axis, 0);
    if (range->groups[axis] > max_grid[axis] && kernel->build->image.language == HX_CUDA_CPP)
      return hx_error_new(HX_E_LIMIT, "the range needs %zu blocks along %c, and CUDA allows %zu",
                          (size_t)range->groups[axis], "xyz"[axis], (size_t)max_grid[axis]);
  }
  return NULL;
}

bool hx_cuda_launch_next(hx_cuda_launch *launch) {
  for (int axis = 0; axis < 3; axis++) {
    uint64_t next = launch->range.first_group[axis] + launch->grid[axis];
    if (next >= launch->range.groups[axis]) continue;
    move_to(launch, axis, next);
    while (axis-- > 0) move_to(launch, axis, 0);
    return true;
  }
  return false;
}
