#include <stdio.h>
#include <stdlib.h>

#include "backend/cuda/device.h"

static int read_number(CUdevice id, CUdevice_attribute name) {
  int value = 0;
  hx_cu.DeviceGetAttribute(&value, name, id);
  return value;
}

static void read_info(hx_cuda_device *device, hx_device_info *info) {
  CUdevice id = device->id;
  int major = read_number(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  int minor = read_number(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  int driver = 0;
  size_t memory = 0;
  hx_cu.DriverGetVersion(&driver);
  hx_cu.DeviceTotalMem(&memory, id);
  device->capability = major * 10 + minor;
  *info = (hx_device_info){
      .vendor = "NVIDIA Corporation",
      .backend = "cuda",
      .type = "gpu",
      .memory = memory,
      .max_allocation = memory,
      .shared_memory = read_number(id, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .compute_units = read_number(id, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .clock_mhz = read_number(id, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000,
      .max_block = read_number(id, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_block_x = read_number(id, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
      .max_block_y = read_number(id, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
      .max_block_z = read_number(id, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z),
      .fp64 = true,
  };
  hx_cu.DeviceGetName(info->name, sizeof info->name - 1, id);
  snprintf(info->version, sizeof info->version, "%d.%d", major, minor);
  snprintf(info->driver, sizeof info->driver, "CUDA %d.%d", driver / 1000, driver % 1000 / 10);
}

static hx_device *make_device(hx_runtime *runtime, int ordinal) {
  hx_cuda_device *device = calloc(1, sizeof *device);
  if (!device) return NULL;
  hx_device *base = &device->native.base;
  hx_device_init(base, runtime, &hx_cuda_backend);
  snprintf(base->id, sizeof base->id, "cuda:%d", ordinal);
  hx_cu.DeviceGet(&device->id, ordinal);
  read_info(device, &base->info);
  return base;
}

// CUDA numbers its devices fastest first.
hx_error *hx_cuda_discover(hx_runtime *runtime, hx_device ***devices, size_t *count) {
  hx_error *error = hx_cuda_start_driver();
  if (error) return error;
  int total = 0;
  if (hx_cu.DeviceGetCount(&total) != CUDA_SUCCESS || total <= 0)
    return hx_error_new(HX_E_UNAVAILABLE, "the NVIDIA driver is installed, but it has no GPU");
  hx_device **found = calloc(total, sizeof *found);
  if (!found) return hx_out_of_memory();
  for (int i = 0; i < total; i++) {
    if ((found[i] = make_device(runtime, i))) continue;
    while (i > 0) hx_device_release(found[--i]);
    free(found);
    return hx_out_of_memory();
  }
  *devices = found;
  *count = total;
  return NULL;
}
