// Copies and fills.
#include <limits.h>
#include <string.h>

#include "backend/cuda/device.h"
#include "backend/lanes/shapes.h"

// Patterns of up to this many words are first written this many times, a word at a time.
enum { LONGEST_STRIDED_PATTERN = 8, STRIDED_REPEATS = 1 << 15 };

hx_error *hx_cuda_transfer(const hx_cuda_work *work, const hx_piece *piece) {
  CUdeviceptr address = hx_cuda_address(piece->access) + piece->offset;
  CUresult status = piece->is_upload
                        ? hx_cu.MemcpyHtoDAsync(address, piece->host, piece->size, work->stream)
                        : hx_cu.MemcpyDtoHAsync(piece->host, address, piece->size, work->stream);
  return hx_cuda_error(work->device, status, piece->is_upload ? "upload" : "download");
}

typedef struct copy {
  const hx_cuda_work *work;
  CUdeviceptr to, from;
} copy;

static hx_error *copy_range(void *context, size_t to, size_t from, size_t size) {
  copy *ends = context;
  CUresult status =
      hx_cu.MemcpyDtoDAsync(ends->to + to, ends->from + from, size, ends->work->stream);
  return hx_cuda_error(ends->work->device, status, "copy");
}

static bool copy_box(void *context, const hx_box *box) {
  copy *ends = context;
  if (box->to.row_pitch > INT_MAX || box->from.row_pitch > INT_MAX) return false;
  CUDA_MEMCPY3D parts = {
      .srcMemoryType = CU_MEMORYTYPE_DEVICE,
      .srcDevice = ends->from + box->from.offset,
      .srcPitch = box->from.row_pitch,
      .srcHeight = box->from.slice_pitch / box->from.row_pitch,
      .dstMemoryType = CU_MEMORYTYPE_DEVICE,
      .dstDevice = ends->to + box->to.offset,
      .dstPitch = box->to.row_pitch,
      .dstHeight = box->to.slice_pitch / box->to.row_pitch,
      .WidthInBytes = box->size[0],
      .Height = box->size[1],
      .Depth = box->size[2],
  };
  return hx_cu.Memcpy3DAsync(&parts, ends->work->stream) == CUDA_SUCCESS;
}

hx_error *hx_cuda_copy(const hx_cuda_work *work, const hx_op *op) {
  if (hx_host_side(op)) {
    hx_piece whole = hx_whole_piece(op);
    return hx_cuda_transfer(work, &whole);
  }
  const hx_access *to = &op->accesses[0], *from = &op->accesses[1];
  copy ends = {work, hx_cuda_address(to), hx_cuda_address(from)};
  if (to->block->device == from->block->device)
    return hx_copy_in_parts(op, &(hx_copier){&ends, copy_range, copy_box});
  CUresult status = hx_cu.MemcpyPeerAsync(
      ends.to, hx_cuda_device_of(to->block->device)->context, ends.from,
      hx_cuda_device_of(from->block->device)->context, to->size, work->stream);
  return hx_cuda_error(work->device, status, "copy from another device");
}

static uint32_t word_at(const char *bytes, size_t size) {
  uint32_t word = 0;
  memcpy(&word, bytes, size);
  return word;
}

// Fills as much of the start of the range as single calls can, and lowers `*size` to that.
static CUresult start_fill(CUstream stream, CUdeviceptr at, const char *pattern, size_t period,
                           size_t *size) {
  if (period == 1) return hx_cu.MemsetD8Async(at, word_at(pattern, 1), *size, stream);
  if (period == 2 && at % 2 == 0)
    return hx_cu.MemsetD16Async(at, word_at(pattern, 2), *size / 2, stream);
  if (period == 4 && at % 4 == 0)
    return hx_cu.MemsetD32Async(at, word_at(pattern, 4), *size / 4, stream);
  if (period % 4 != 0 || at % 4 != 0 || period / 4 > LONGEST_STRIDED_PATTERN) {
    // A pattern is so small that the driver takes it along with the command, without waiting.
    *size = period;
    return hx_cu.MemcpyHtoDAsync(at, pattern, period, stream);
  }
  size_t repeats = hx_min(*size / period, STRIDED_REPEATS);
  *size = repeats * period;
  CUresult status = CUDA_SUCCESS;
  for (size_t i = 0; i < period && status == CUDA_SUCCESS; i += 4)
    status = hx_cu.MemsetD2D32Async(at + i, period, word_at(pattern + i, 4), 1, repeats, stream);
  return status;
}

hx_error *hx_cuda_fill(const hx_cuda_work *work, const hx_op *op) {
  CUdeviceptr at = hx_cuda_address(&op->accesses[0]);
  size_t size = op->accesses[0].size, filled = size;
  CUresult status = start_fill(work->stream, at, op->fill.pattern, hx_fill_period(op), &filled);
  if (status != CUDA_SUCCESS) return hx_cuda_failure(work->device, status, "fill a buffer");
  return hx_fill_by_doubling(filled, size, &(hx_copier){&(copy){work, at, at}, copy_range, NULL});
}
