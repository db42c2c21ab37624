#include <string.h>

#include "backend/opencl/program.h"
#include "backend/opencl/turns.h"
#include "core/routine/routine.h"

// Blocks for the ranges that a driver would divide badly.
enum { USUAL_MULTIPLE = 64, WIDE_GPU_BLOCK = 256, WIDE_CPU_BLOCK = 1024, SMALL_RANGE = 1 << 14 };

static bool has_memory(const hx_arg *arg) {
  return arg->kind == HX_ARG_MEMORY && arg->access->size > 0;
}

// Sub-buffers are no way to pass a view: they must be aligned, nothing may use their parent
// meanwhile, and NVIDIA's driver can crash in releasing them.
static bool needs_shifting(const hx_op *op) {
  for (size_t i = 0; i < op->access_count && !op->device->shares_host; i++)
    if (op->accesses[i].offset > 0) return true;
  return false;
}

static hx_error *set_argument(hx_cl_work *work, cl_kernel kernel, size_t index, size_t size,
                              const void *value) {
  return hx_cl_error(work->device, clSetKernelArg(kernel, index, size, value), "take an argument");
}

// A driver measures the whole buffer, however small the view.
static bool needs_constant_copy(const hx_cl_device *device, const hx_op *op, size_t index) {
  const hx_arg *arg = &op->launch.args[index];
  const hx_cl_kernel *native = op->launch.kernel->native;
  return native->is_constant[index] && has_memory(arg) && !op->device->shares_host &&
         arg->access->size <= device->max_constant &&
         arg->access->block->capacity > device->max_constant;
}

static hx_error *copy_constant(hx_cl_work *work, const hx_access *access, cl_mem *copy) {
  cl_int status;
  if ((*copy = clCreateBuffer(work->device->context, 0, access->size, NULL, &status)))
    status = clEnqueueCopyBuffer(work->queue, access->block->memory, *copy, access->offset, 0,
                                 access->size, 0, NULL, NULL);
  return hx_cl_error(work->device, status, "copy a __constant argument");
}

// A shifted kernel takes whole buffers, and then an offset for each pointer.
static hx_error *set_arguments(hx_cl_work *work, const hx_op *op, cl_kernel kernel, bool shifted,
                               cl_mem *copies) {
  const hx_kernel *signature = op->launch.kernel;
  size_t next_offset = signature->param_count;
  hx_error *error = NULL;
  for (size_t i = 0; i < signature->param_count && !error; i++) {
    const hx_arg *arg = &op->launch.args[i];
    if (arg->kind == HX_ARG_VALUE) {
      error = set_argument(work, kernel, i, arg->size, arg->value);
    } else if (arg->kind == HX_ARG_SCRATCH) {
      error = set_argument(work, kernel, i, hx_max(arg->size, 1), NULL);
    } else {
      cl_mem memory = arg->kind == HX_ARG_REPORT ? work->report : NULL;
      cl_ulong offset = has_memory(arg) ? arg->access->offset : 0;
      if (has_memory(arg) && shifted) memory = arg->access->block->memory;
      if (has_memory(arg) && !shifted) error = hx_cl_view(work->device, arg->access, &memory);
      if (!error && needs_constant_copy(work->device, op, i)) {
        error = copy_constant(work, arg->access, &copies[i]);
        memory = copies[i];
        offset = 0;
      }
      if (!error) error = set_argument(work, kernel, i, sizeof memory, &memory);
      if (!error && shifted)
        error = set_argument(work, kernel, next_offset++, sizeof offset, &offset);
    }
  }
  return error;
}

static bool can_begin_at(const hx_cl_device *device, size_t offset) {
  return !device->has_32_bit_paths || offset + device->native.base.info.max_block <= INT32_MAX;
}

// PoCL counts blocks in 32 bits, and runs the wrong ones after that. Where there could be so many,
// the choice of a block is not left to it.
static hx_error *limit_blocks(const hx_cl_device *device, cl_kernel kernel, hx_grid *grid) {
  size_t items = grid->items[0] * grid->items[1] * grid->items[2], *block = grid->block;
  if (!device->native.is_cpu || items <= UINT32_MAX) return NULL;
  if (!block[0]) {
    size_t room = 1;
    clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof room, &room,
                             NULL);
    for (int axis = 0; axis < 3; room /= block[axis++])
      for (block[axis] = room; grid->items[axis] % block[axis] != 0;) block[axis]--;
  }
  if (items / (block[0] * block[1] * block[2]) <= UINT32_MAX) return NULL;
  return hx_error_new(HX_E_LIMIT, "%s runs fewer than 2^32 blocks in a launch; use larger ones",
                      device->native.base.id);
}

static hx_error *run(hx_cl_work *work, cl_kernel kernel, const hx_op *op, const hx_grid *range) {
  hx_grid limited = *range, *grid = &limited;
  hx_error *error = limit_blocks(work->device, kernel, grid);
  if (error) return error;
  for (unsigned i = 0; i < grid->dimensions; i++)
    if (!can_begin_at(work->device, grid->offset[i]))
      return hx_error_new(HX_E_LIMIT, "%s takes offsets up to 2^31 only; use it through CUDA",
                          work->device->native.base.id);
  const size_t *offset =
      grid->offset[0] || grid->offset[1] || grid->offset[2] ? grid->offset : NULL;
  const hx_cl_kernel *native = op->launch.kernel->native;
  bool takes_turns = work->device->takes_turns;
  if (takes_turns && (error = hx_cl_await_turn(work, native->identity, grid))) return error;
  cl_int status =
      clEnqueueNDRangeKernel(work->queue, kernel, grid->dimensions, offset, grid->items,
                             grid->block[0] ? grid->block : NULL, 0, NULL, hx_cl_next_event(work));
  if (takes_turns && status == CL_SUCCESS) hx_cl_note_turn(work);
  return hx_cl_error(work->device, status, "run the kernel with that range and block");
}

static hx_error *run_in_rows(hx_cl_work *work, cl_kernel kernel, const hx_op *op, hx_grid grid,
                             size_t width) {
  grid.block[0] = width;
  grid.block[1] = grid.block[2] = 1;
  return run(work, kernel, op, &grid);
}

// A driver picks a block that divides the range: for a prime that is one work-item, and a CPU
// compiles the kernel again for each new block. So run whole blocks, and then what is left over.
static hx_error *run_awkward_range(hx_cl_work *work, cl_kernel kernel, const hx_op *op) {
  hx_grid grid = op->launch.grid;
  const hx_cl_kernel *native = op->launch.kernel->native;
  bool is_cpu = work->device->native.is_cpu;
  size_t items = grid.items[0], wide = is_cpu ? WIDE_CPU_BLOCK : WIDE_GPU_BLOCK;
  size_t width = items / wide >= USUAL_MULTIPLE ? wide : USUAL_MULTIPLE;
  bool is_small = items * grid.items[1] * grid.items[2] < SMALL_RANGE;
  if (!is_small && (items <= width || width > native->safe_block))
    return run(work, kernel, op, &grid);
  if (!is_small) {
    hx_grid bulk = grid;
    grid.items[0] = items % width;
    bulk.items[0] = items - grid.items[0];
    if (can_begin_at(work->device, grid.offset[0] + bulk.items[0]))
      grid.offset[0] += bulk.items[0];
    else
      bulk.offset[0] += grid.items[0];
    hx_error *error = run_in_rows(work, kernel, op, bulk, width);
    if (error) return error;
  }
  return is_cpu ? run_in_rows(work, kernel, op, grid, 1) : run(work, kernel, op, &grid);
}

// PoCL ends the process when a block needs more local memory than there is.
static hx_error *check_local_memory(const hx_op *op) {
  const hx_kernel *kernel = op->launch.kernel;
  size_t size = ((hx_cl_kernel *)kernel->native)->local_memory;
  for (size_t i = 0; i < kernel->param_count; i++)
    if (op->launch.args[i].kind == HX_ARG_SCRATCH) size += op->launch.args[i].size;
  size_t limit = kernel->build->device->info.shared_memory;
  if (size <= limit) return NULL;
  return hx_error_new(HX_E_LIMIT, "kernel '%s' needs %zu bytes of local memory, and %s has %zu",
                      kernel->name, size, kernel->build->device->id, limit);
}

static hx_error *check_parameters(const hx_cl_device *device, const hx_kernel *kernel,
                                  bool shifted) {
  const hx_cl_kernel *native = kernel->native;
  size_t size = native->parameter_bytes + (shifted ? native->pointer_count * sizeof(cl_ulong) : 0);
  if (size <= device->max_parameters) return NULL;
  return hx_error_new(HX_E_LIMIT,
                      "the parameters of kernel '%s' take %zu bytes, and %s has room for %zu; pass "
                      "some in a buffer",
                      kernel->name, size, device->native.base.id, device->max_parameters);
}

static hx_error *run_range(hx_cl_work *work, cl_kernel kernel, const hx_op *op) {
  const hx_grid *grid = &op->launch.grid;
  if (grid->block[0] || op->launch.kernel->uses_blocks || grid->items[0] % USUAL_MULTIPLE == 0)
    return run(work, kernel, op, grid);
  return run_awkward_range(work, kernel, op);
}

hx_error *hx_cl_launch(hx_cl_work *work, const hx_op *op) {
  const hx_kernel *signature = op->launch.kernel;
  const hx_routine *routine = hx_build_routine(signature->build);
  if (routine) return routine->library->run(work, routine, op);
  cl_kernel kernel = ((hx_cl_kernel *)signature->native)->plain;
  bool shifted = needs_shifting(op);
  hx_error *error = check_local_memory(op);
  if (!error) error = check_parameters(work->device, signature, shifted);
  if (!error && shifted) error = hx_cl_shifted_kernel(signature, &kernel);
  cl_mem copies[HX_MAX_PARAMS];
  memset(copies, 0, signature->param_count * sizeof *copies);
  if (!error) error = set_arguments(work, op, kernel, shifted, copies);
  if (!error) error = run_range(work, kernel, op);
  for (size_t i = 0; i < signature->param_count; i++)
    if (copies[i]) clReleaseMemObject(copies[i]);
  return error;
}
