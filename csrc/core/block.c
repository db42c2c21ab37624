// Allocation, and a pool for each device. Sizes are rounded up to one of eight steps between
// powers of two, so a freed block fits later requests and wastes at most an eighth.
#include "core/block.h"

#include <stdlib.h>

#include "backend/backend.h"
#include "base/sizes.h"
#include "core/loan.h"

enum { SMALLEST_BITS = 8, STEP_BITS = 3 };
#define LARGEST_POOLED (2 * HX_GIB)
#define MOST_POOLED (8 * HX_GIB)

static unsigned step_bits(size_t size) {
  return (unsigned)(63 - __builtin_clzll(size)) - STEP_BITS;
}

static size_t capacity_for(const hx_device *device, size_t size) {
  if (device->backend->is_remote) return hx_max(size, 1);
  if (size > LARGEST_POOLED) return hx_round_up(size, HX_PAGED_SIZE);
  size = hx_max(size, (size_t)1 << SMALLEST_BITS);
  return hx_round_up(size, (size_t)1 << step_bits(size));
}

// NULL for a capacity that is not pooled.
static hx_list *pool_for(hx_device *device, size_t capacity) {
  if (device->backend->is_remote || capacity > LARGEST_POOLED) return NULL;
  unsigned bits = step_bits(capacity);
  size_t step = (capacity >> bits) - (1 << STEP_BITS);
  return &device->pool[((size_t)(bits + STEP_BITS - SMALLEST_BITS) << STEP_BITS) + step];
}

static void destroy(hx_block *block) {
  for (hx_attachment *attachment; (attachment = block->attachments);) {
    block->attachments = attachment->next;
    attachment->release(attachment);
  }
  if (!block->borrowed) block->device->backend->deallocate(block);
  hx_anchor_release(&block->owner);
  hx_future_release(block->allocated);
  free(block);
}

void hx_pool_trim(hx_device *device) {
  for (size_t i = 0; i < HX_POOL_CLASSES; i++)
    for (hx_list *link; (link = hx_list_shift(&device->pool[i]));)
      destroy(HX_CONTAINER(link, hx_block, link));
  device->pooled = 0;
}

void hx_pool_trim_all(hx_runtime *runtime) {
  HX_EACH (link, &runtime->devices) hx_pool_trim(HX_CONTAINER(link, hx_device, link));
}

static size_t *byte_count(const hx_block *block) {
  hx_runtime *runtime = block->device->runtime;
  return block->orphan ? &runtime->orphan_bytes : &runtime->owned_bytes;
}

static hx_block *put_to_use(hx_block *block) {
  block->refs = 1;
  block->orphan = true;
  hx_device_retain(block->device);
  if (!block->borrowed) block->device->used += block->capacity;
  *byte_count(block) += block->capacity;
  return block;
}

static hx_error *too_large(const hx_device *device, size_t size) {
  return hx_error_new(HX_E_OUT_OF_MEMORY, "%s has no room for %zu bytes (%zu of %zu in use)",
                      device->id, size, device->used, (size_t)hx_device_memory(device).total);
}

static hx_error *allocate(hx_device *device, size_t capacity, hx_block **result) {
  // Hosts promise more memory than they have, so the driver's answer is not enough.
  size_t total = hx_device_memory(device).total;
  if (!hx_fits(device->used, capacity, total)) hx_loans_recall(device);
  if (!hx_fits(device->used, capacity, total)) return too_large(device, capacity);
  if (!hx_fits(device->used + device->pooled, capacity, total)) hx_pool_trim(device);

  hx_block *block = malloc(sizeof *block);
  if (!block) return hx_out_of_memory();
  *block = (hx_block){.device = device, .capacity = capacity};
  hx_list_init(&block->link);
  hx_error *error = device->backend->allocate(block);
  if (error && error->code == HX_E_OUT_OF_MEMORY) {
    // Two devices may be one card under two drivers.
    hx_error_release(error);
    hx_pool_trim_all(device->runtime);
    error = device->backend->allocate(block);
  }
  if (error)
    free(block);
  else
    *result = put_to_use(block);
  return error;
}

hx_error *hx_block_new(hx_device *device, size_t size, hx_block **block) {
  hx_error *error = hx_device_open(device);
  if (error) return error;
  if (size > hx_device_memory(device).total) return too_large(device, size);

  size_t capacity = capacity_for(device, size);
  hx_list *pool = pool_for(device, capacity);
  if (pool && !hx_list_empty(pool)) {
    // The last to be freed is the likeliest to be in a cache, or pinned.
    *block = put_to_use(HX_CONTAINER(pool->previous, hx_block, link));
    hx_list_remove(&(*block)->link);
    device->pooled -= capacity;
    return NULL;
  }
  error = allocate(device, capacity, block);
  if (error && error->code == HX_E_OUT_OF_MEMORY)
    device->runtime->shortage = (hx_shortage){device, capacity};
  return error;
}

hx_error *hx_block_borrow(hx_device *device, void *memory, size_t size, hx_anchor owner,
                          hx_block **result) {
  hx_block *block = malloc(sizeof *block);
  if (!block) {
    hx_anchor_release(&owner);
    return hx_out_of_memory();
  }
  *block = (hx_block){
      .device = device, .capacity = size, .memory = memory, .borrowed = true, .owner = owner};
  hx_list_init(&block->link);
  *result = put_to_use(block);
  return NULL;
}

char *hx_block_address(const hx_block *block) {
  const hx_device *device = block->device;
  if (device == device->runtime->host) return block->memory;
  return device->shares_host ? device->backend->address(block) : NULL;
}

void hx_block_set_orphan(hx_block *block, bool orphan) {
  *byte_count(block) -= block->capacity;
  block->orphan = orphan;
  *byte_count(block) += block->capacity;
}

static bool keep_in_pool(hx_block *block) {
  hx_device *device = block->device;
  if (block->borrowed || device->lost) return false;
  hx_list *pool = pool_for(device, block->capacity);
  size_t most = hx_min(hx_device_memory(device).total / 8, MOST_POOLED);
  if (!pool || block->capacity > most) return false;
  if (device->pooled + block->capacity > most) hx_pool_trim(device);
  block->zeroed = block->published = false;
  hx_list_append(pool, &block->link);
  device->pooled += block->capacity;
  return true;
}

void hx_block_release(hx_block *block) {
  if (!block || --block->refs > 0) return;
  hx_device *device = block->device;
  hx_ranges_clear(&block->failures);
  *byte_count(block) -= block->capacity;
  if (!block->borrowed) device->used -= block->capacity;
  if (!keep_in_pool(block)) destroy(block);
  hx_device_release(device);
}
