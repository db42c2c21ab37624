// Copies and fills.
#include <string.h>

#include "backend/lanes/shapes.h"
#include "backend/opencl/opencl.h"

enum { LONGEST_NATIVE_PATTERN = 128 };
// Up to here, doing the work takes less time than handing it to the driver's threads.
#define IN_PLACE_LIMIT (256 * HX_KIB)

typedef struct location {
  cl_mem memory;
  size_t offset;
} location;

static char *address_of(const hx_access *access) {
  return hx_block_address(access->block) + access->offset;
}

static hx_error *locate(hx_cl_device *device, const hx_access *access, location *found) {
  bool on_host = hx_is_on_host(access);
  *found = (location){access->block->memory, on_host ? 0 : access->offset};
  return on_host ? hx_cl_view(device, access, &found->memory) : NULL;
}

hx_error *hx_cl_transfer(hx_cl_device *device, cl_command_queue queue, const hx_piece *piece,
                         cl_event *event) {
  location at;
  hx_error *error = locate(device, piece->access, &at);
  if (error) return error;
  size_t offset = at.offset + piece->offset;
  cl_int status = piece->is_upload ? clEnqueueWriteBuffer(queue, at.memory, !event, offset,
                                                          piece->size, piece->host, 0, NULL, event)
                                   : clEnqueueReadBuffer(queue, at.memory, !event, offset,
                                                         piece->size, piece->host, 0, NULL, event);
  return hx_cl_error(device, status, piece->is_upload ? "upload" : "download");
}

typedef struct copy {
  hx_cl_work *work;
  location to, from;
} copy;

static hx_error *copy_range(void *context, size_t to, size_t from, size_t size) {
  copy *ends = context;
  cl_int status = clEnqueueCopyBuffer(ends->work->queue, ends->from.memory, ends->to.memory,
                                      ends->from.offset + from, ends->to.offset + to, size, 0, NULL,
                                      hx_cl_next_event(ends->work));
  return hx_cl_error(ends->work->device, status, "copy");
}

static bool copy_box(void *context, const hx_box *box) {
  copy *ends = context;
  size_t to[3] = {ends->to.offset + box->to.offset};
  size_t from[3] = {ends->from.offset + box->from.offset};
  return clEnqueueCopyBufferRect(ends->work->queue, ends->from.memory, ends->to.memory, from, to,
                                 box->size, box->from.row_pitch, box->from.slice_pitch,
                                 box->to.row_pitch, box->to.slice_pitch, 0, NULL,
                                 hx_cl_next_event(ends->work)) == CL_SUCCESS;
}

hx_error *hx_cl_copy(hx_cl_work *work, const hx_op *op) {
  if (hx_host_side(op) && op->copy.box[0] == 0) {
    hx_piece whole = hx_whole_piece(op);
    return hx_cl_transfer(work->device, work->queue, &whole, hx_cl_next_event(work));
  }
  copy ends = {.work = work};
  hx_error *error = locate(work->device, &op->accesses[0], &ends.to);
  if (!error) error = locate(work->device, &op->accesses[1], &ends.from);
  return error ? error : hx_copy_in_parts(op, &(hx_copier){&ends, copy_range, copy_box});
}

hx_error *hx_cl_fill(hx_cl_work *work, const hx_op *op) {
  location at;
  hx_error *error = locate(work->device, &op->accesses[0], &at);
  if (error) return error;
  size_t period = hx_fill_period(op), size = op->accesses[0].size;
  bool is_native = LONGEST_NATIVE_PATTERN % period == 0 && at.offset % period == 0;
  if (work->device->has_32_bit_paths && at.offset + size > INT32_MAX) is_native = false;
  // A CPU stores the pattern as one aligned word, and wrapped memory may begin anywhere.
  if (is_native && work->device->native.base.shares_host)
    is_native = (uintptr_t)address_of(&op->accesses[0]) % period == 0;
  cl_event *event = hx_cl_next_event(work);
  cl_int status = is_native ? clEnqueueFillBuffer(work->queue, at.memory, op->fill.pattern, period,
                                                  at.offset, size, 0, NULL, event)
                            : clEnqueueWriteBuffer(work->queue, at.memory, CL_FALSE, at.offset,
                                                   period, op->fill.pattern, 0, NULL, event);
  if (is_native || status != CL_SUCCESS) return hx_cl_error(work->device, status, "fill a buffer");
  return hx_fill_by_doubling(period, size, &(hx_copier){&(copy){work, at, at}, copy_range, NULL});
}

static hx_error *copy_within(void *memory, size_t to, size_t from, size_t size) {
  memcpy((char *)memory + to, (char *)memory + from, size);
  return NULL;
}

bool hx_cl_run_in_place(const hx_op *op) {
  bool is_plain = op->kind == HX_OP_FILL || (op->kind == HX_OP_COPY && op->copy.box[0] == 0);
  if (!is_plain || !op->device->shares_host || op->timed) return false;
  size_t size = op->accesses[0].size;
  if (size > IN_PLACE_LIMIT) return false;
  for (size_t i = 0; i < op->edge_count; i++)
    if (hx_op_predecessor(op, i)) return false;

  char *to = address_of(&op->accesses[0]);
  if (op->kind == HX_OP_COPY) {
    memcpy(to, address_of(&op->accesses[1]), size);
  } else {
    memcpy(to, op->fill.pattern, hx_min(op->fill.pattern_size, size));
    hx_fill_by_doubling(op->fill.pattern_size, size, &(hx_copier){to, copy_within, NULL});
  }
  return true;
}
