#include <stdlib.h>

#include "backend/cuda/compiler/compiler.h"
#include "backend/cuda/device.h"

// Older headers have no names for these.
enum { ERROR_CONTAINED = 226, ERROR_TENSOR_MEMORY_LEAK = 721 };

static hx_code code_of(CUresult status) {
  switch ((int)status) {
  case CUDA_ERROR_OUT_OF_MEMORY: return HX_E_OUT_OF_MEMORY;
  case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return HX_E_LIMIT;
  case CUDA_ERROR_DEVICE_UNAVAILABLE: return HX_E_UNAVAILABLE;
  case CUDA_ERROR_INVALID_IMAGE:
  case CUDA_ERROR_NO_BINARY_FOR_GPU:
  case CUDA_ERROR_INVALID_PTX:
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return HX_E_COMPILE;
  // After any of these, every call in the process fails.
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_LAUNCH_TIMEOUT:
  case CUDA_ERROR_ASSERT:
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_INVALID_ADDRESS_SPACE:
  case CUDA_ERROR_INVALID_PC:
  case CUDA_ERROR_LAUNCH_FAILED:
  case ERROR_CONTAINED:
  case ERROR_TENSOR_MEMORY_LEAK:
  case CUDA_ERROR_MPS_CLIENT_TERMINATED:
  case CUDA_ERROR_EXTERNAL_DEVICE:
  case CUDA_ERROR_ECC_UNCORRECTABLE:
  case CUDA_ERROR_NVLINK_UNCORRECTABLE:
  case CUDA_ERROR_CONTEXT_IS_DESTROYED:
  case CUDA_ERROR_DEINITIALIZED: return HX_E_DEVICE_LOST;
  default: return HX_E_UNSUPPORTED;
  }
}

hx_error *hx_cuda_failure(const hx_cuda_device *device, CUresult status, const char *doing) {
  const char *id = device->native.base.id, *reason = hx_cuda_status_text(status);
  hx_code code = code_of(status);
  if (code == HX_E_DEVICE_LOST)
    return hx_error_new(code, "%s is lost until the process ends: %s", id, reason);
  return hx_error_new(code, "%s could not %s: %s", id, doing, reason);
}

// Memory from a pool is freed without waiting for the device. This one keeps nothing for itself.
static CUresult open_pool(hx_cuda_device *device) {
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->id}};
  if (hx_cu.MemPoolCreate(&device->pool, &properties) != CUDA_SUCCESS) device->pool = NULL;
  return hx_cu.StreamCreate(&device->chores, CU_STREAM_NON_BLOCKING);
}

static void release_context(hx_cuda_device *device) {
  bool entered = hx_cuda_enter(device);
  hx_cublas_close(device);
  if (device->chores) hx_cu.StreamDestroy(device->chores);
  if (device->pool) hx_cu.MemPoolDestroy(device->pool);
  hx_cuda_leave(entered);
  hx_cu.DevicePrimaryCtxRelease(device->id);
  device->chores = NULL;
  device->pool = NULL;
  device->context = NULL;
}

static hx_error *open_device(hx_device *base) {
  hx_cuda_device *device = hx_cuda_device_of(base);
  CUcontext context;
  CUresult status = hx_cu.DevicePrimaryCtxRetain(&context, device->id);
  if (status != CUDA_SUCCESS) return hx_cuda_failure(device, status, "be opened");
  device->context = context;
  bool entered = hx_cuda_enter(device);
  hx_error *error = hx_cuda_error(device, open_pool(device), "be opened");
  hx_cuda_leave(entered);
  if (!error) error = hx_lanes_open(&device->native, &hx_cuda_driver);
  if (error) release_context(device);
  return error;
}

static void destroy_device(hx_device *base) {
  hx_cuda_device *device = hx_cuda_device_of(base);
  if (device->context) {
    hx_lanes_close(&device->native);
    hx_cuda_unload_retired(device);
    release_context(device);
  }
  free(device);
}

static void identify(hx_device *device, hx_writer *identity) {
  hx_cuda_identify(hx_cuda_device_of(device)->capability, identity);
}

static hx_error *compile(hx_device *device, const hx_source *source, hx_image *image) {
  return hx_cuda_compile(hx_cuda_device_of(device)->capability, source, image, NULL);
}

static const hx_library *library(const hx_device *device, int kind) {
  (void)device;
  return kind == HX_MATMUL ? &hx_cublas : &hx_cufft;
}

const hx_backend hx_cuda_backend = {
    .name = "cuda",
    .loads_in_lulls = true,
    .discover = hx_cuda_discover,
    .open = open_device,
    .destroy = destroy_device,
    .allocate = hx_cuda_allocate,
    .deallocate = hx_cuda_deallocate,
    .open_queue = hx_lanes_open_queue,
    .close_queue = hx_lanes_close_queue,
    .submit = hx_lanes_submit,
    .cancel = hx_lanes_cancel,
    .can_copy = hx_cuda_can_copy,
    .open_recording = hx_cuda_open_recording,
    .close_recording = hx_cuda_close_recording,
    .identify = identify,
    .compile = compile,
    .load = hx_cuda_load,
    .unload = hx_cuda_unload,
    .reach = hx_cuda_reach,
    .library = library,
};
