// Device memory, and pinned host memory.
#include <stdlib.h>

#include "backend/cuda/device.h"

// Pinning runs at under 2 GB/s. A small copy does not justify it, and a huge block would stall the
// script for seconds.
#define SMALLEST_COPY_TO_PIN (256 * HX_KIB)
#define LARGEST_BLOCK_TO_PIN (2 * HX_GIB)

static CUresult allocate(hx_cuda_device *device, size_t size, CUdeviceptr *address) {
  if (!device->pool) return hx_cu.MemAlloc(address, size);
  CUresult status = hx_cu.MemAllocFromPoolAsync(address, size, device->pool, device->chores);
  // After this any stream may use the memory. After a failure, the pool lets go of what it
  // gathered.
  CUresult waited = hx_cu.StreamSynchronize(device->chores);
  return status == CUDA_SUCCESS ? waited : status;
}

hx_error *hx_cuda_allocate(hx_block *block) {
  hx_cuda_device *device = hx_cuda_device_of(block->device);
  CUdeviceptr address = 0;
  bool entered = hx_cuda_enter(device);
  CUresult status = allocate(device, block->capacity, &address);
  hx_cuda_leave(entered);
  if (status == CUDA_ERROR_OUT_OF_MEMORY)
    return hx_error_new(HX_E_OUT_OF_MEMORY, "%s is out of memory for a buffer of %zu bytes",
                        block->device->id, block->capacity);
  block->memory = (void *)address;
  return hx_cuda_error(device, status, "allocate memory");
}

void hx_cuda_deallocate(hx_block *block) {
  hx_cuda_device *device = hx_cuda_device_of(block->device);
  bool entered = hx_cuda_enter(device);
  if (device->pool) {
    hx_cu.MemFreeAsync((CUdeviceptr)block->memory, device->chores);
    hx_cu.StreamSynchronize(device->chores); // gives the memory back to the system
  } else {
    hx_cu.MemFree((CUdeviceptr)block->memory);
  }
  hx_cuda_leave(entered);
}

static void let_into_pool(hx_cuda_device *owner, const hx_cuda_device *guest) {
  uint64_t bit = (uint64_t)1 << guest->id % 64;
  if (!owner->pool || (owner->peers & bit)) return;
  owner->peers |= bit;
  int is_connected = 0;
  hx_cu.DeviceCanAccessPeer(&is_connected, guest->id, owner->id);
  CUmemAccessDesc access = {.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = guest->id},
                            .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  bool entered = hx_cuda_enter(owner);
  if (is_connected) hx_cu.MemPoolSetAccess(owner->pool, &access, 1);
  hx_cuda_leave(entered);
}

// Where two devices cannot reach each other, the driver copies through the host.
bool hx_cuda_can_copy(hx_device *to, hx_device *from) {
  let_into_pool(hx_cuda_device_of(from), hx_cuda_device_of(to));
  let_into_pool(hx_cuda_device_of(to), hx_cuda_device_of(from));
  return true;
}

bool hx_cuda_pin(hx_native_device *device, hx_pinned *pinned) {
  bool entered = hx_cuda_enter((hx_cuda_device *)device);
  unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
  if (hx_cu.MemHostAlloc(&pinned->host, pinned->size, flags) != CUDA_SUCCESS) pinned->host = NULL;
  hx_cuda_leave(entered);
  return pinned->host != NULL;
}

void hx_cuda_unpin(hx_native_device *device, hx_pinned *pinned) {
  (void)device;
  hx_cu.MemFreeHost(pinned->host);
}

// One attempt to pin a host block, for all devices.
typedef struct pinning {
  hx_attachment attachment;
  void *memory; // NULL if the driver refused
} pinning;

static void release_pinning(hx_attachment *attachment) {
  void *memory = ((pinning *)attachment)->memory;
  bool entered = hx_cuda_enter(hx_cuda_device_of(attachment->device));
  if (memory) hx_cu.MemHostUnregister(memory);
  hx_cuda_leave(entered);
  free(attachment);
}

bool hx_cuda_pin_in_place(hx_native_device *device, const hx_access *access) {
  hx_block *block = access->block;
  for (hx_attachment *each = block->attachments; each; each = each->next)
    if (each->release == release_pinning) return ((pinning *)each)->memory != NULL;
  if (block->borrowed || access->size < SMALLEST_COPY_TO_PIN ||
      block->capacity > LARGEST_BLOCK_TO_PIN)
    return false;

  pinning *made = malloc(sizeof *made);
  if (!made) return false;
  bool is_pinned = hx_cu.MemHostRegister(block->memory, block->capacity,
                                         CU_MEMHOSTREGISTER_PORTABLE) == CUDA_SUCCESS;
  *made = (pinning){{block->attachments, &device->base, release_pinning},
                    is_pinned ? block->memory : NULL};
  block->attachments = &made->attachment;
  return is_pinned;
}
