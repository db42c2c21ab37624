// Host memory as a device: where arrays start. Its operations run at once, on the calling thread.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/backend.h"
#include "base/container.h"
#include "base/sizes.h"
#include "core/walk/walk.h"

static hx_error *allocate(hx_block *block) {
  if (block->capacity < HX_PAGED_SIZE) {
    block->memory =
        aligned_alloc(HX_HOST_ALIGNMENT, hx_round_up(block->capacity, HX_HOST_ALIGNMENT));
    return block->memory ? NULL : hx_out_of_memory();
  }
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | (block->is_sparse ? MAP_NORESERVE : 0);
  block->memory = mmap(NULL, block->capacity, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (block->memory == MAP_FAILED)
    return hx_error_new(HX_E_OUT_OF_MEMORY, "the host has no room for %zu bytes", block->capacity);
  // Huge pages are many times faster to touch and to pin.
  madvise(block->memory, block->capacity, MADV_HUGEPAGE);
  block->zeroed = true;
  return NULL;
}

static void deallocate(hx_block *block) {
  if (block->capacity < HX_PAGED_SIZE)
    free(block->memory);
  else
    munmap(block->memory, block->capacity);
}

static char *address_of(const hx_access *access) {
  return (char *)access->block->memory + access->offset;
}

static void copy(const hx_op *op) {
  const hx_access *to = &op->accesses[0], *from = &op->accesses[1];
  const size_t *box = op->copy.box;
  if (box[0] == 0) memcpy(address_of(to), address_of(from), to->size);
  for (size_t z = 0; z < box[2]; z++)
    for (size_t y = 0; y < box[1]; y++)
      memcpy(address_of(to) + y * to->row_pitch + z * to->slice_pitch,
             address_of(from) + y * from->row_pitch + z * from->slice_pitch, box[0]);
}

// Doubles what is filled, up to a piece that stays in the cache.
static void fill(const hx_op *op) {
  char *memory = address_of(&op->accesses[0]);
  size_t size = op->accesses[0].size, piece = op->fill.pattern_size;
  memcpy(memory, op->fill.pattern, piece);
  for (size_t filled = piece; filled < size;) {
    memcpy(memory + filled, memory, hx_min(piece, size - filled));
    filled += piece;
    if (piece < 16 * HX_KIB) piece = filled;
  }
}

static hx_error *run(const hx_op *op) {
  hx_error *error = op->kind == HX_OP_WALK ? hx_walk_on_host(op) : NULL;
  if (op->kind == HX_OP_COPY) copy(op);
  if (op->kind == HX_OP_FILL) fill(op);
  if (op->kind == HX_OP_REPLAY)
    for (size_t i = 0; i < op->recording->step_count && !error; i++)
      error = run(op->recording->steps[i]);
  return error;
}

static void submit(hx_op *op) {
  uint64_t start = op->timed ? hx_now() : 0;
  hx_error *error = run(op);
  if (op->timed) op->duration = (double)(hx_now() - start) * 1e-9;
  hx_op_done(op, error);
}

static void destroy(hx_device *device) {
  free(device);
}

const hx_backend hx_host_backend = {.name = "host",
                                    .destroy = destroy,
                                    .allocate = allocate,
                                    .deallocate = deallocate,
                                    .submit = submit};

hx_error *hx_host_new(hx_runtime *runtime, hx_device **result) {
  hx_device *device = malloc(sizeof *device);
  if (!device) return hx_out_of_memory();
  hx_device_init(device, runtime, &hx_host_backend);
  snprintf(device->id, sizeof device->id, "host");
  device->info.memory = uv_get_total_memory();
  device->memory_limit = hx_container_memory();
  *result = device;
  return NULL;
}
