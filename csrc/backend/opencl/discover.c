#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/opencl/opencl.h"
#include "backend/opencl/pocl.h"
#include "base/settings.h"

enum { MAX_PLATFORMS = 32, MAX_DEVICES = 256 };

static void read_text(cl_device_id id, cl_device_info name, char *text, size_t size) {
  char whole[1024] = "";
  clGetDeviceInfo(id, name, sizeof whole - 1, whole, NULL);
  const char *begin = whole + strspn(whole, " ");
  size_t length = strlen(begin);
  while (length > 0 && begin[length - 1] == ' ') length--;
  snprintf(text, size, "%.*s", (int)length, begin);
}

// For a property of 32 or 64 bits.
static uint64_t read_number(cl_device_id id, cl_device_info name) {
  union {
    cl_uint narrow;
    cl_ulong wide;
  } value = {.wide = 0};
  size_t size = 0;
  clGetDeviceInfo(id, name, sizeof value, &value, &size);
  return size == sizeof value.narrow ? value.narrow : value.wide;
}

static bool has_extension(cl_device_id id, const char *name) {
  char names[16 * 1024] = "";
  clGetDeviceInfo(id, CL_DEVICE_EXTENSIONS, sizeof names - 1, names, NULL);
  return strstr(names, name) != NULL;
}

static void read_info(cl_device_id id, hx_device_info *info) {
  read_text(id, CL_DEVICE_NAME, info->name, sizeof info->name);
  read_text(id, CL_DEVICE_VENDOR, info->vendor, sizeof info->vendor);
  read_text(id, CL_DRIVER_VERSION, info->driver, sizeof info->driver);
  char version[128];
  read_text(id, CL_DEVICE_VERSION, version, sizeof version);
  sscanf(version, "OpenCL %15[0-9.]", info->version);
  info->memory = read_number(id, CL_DEVICE_GLOBAL_MEM_SIZE);
  info->max_allocation = read_number(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info->shared_memory = read_number(id, CL_DEVICE_LOCAL_MEM_SIZE);
  info->compute_units = read_number(id, CL_DEVICE_MAX_COMPUTE_UNITS);
  info->clock_mhz = read_number(id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  info->max_block = read_number(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  info->fp64 = read_number(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
  info->atomics64 = has_extension(id, "cl_khr_int64_base_atomics") &&
                    has_extension(id, "cl_khr_int64_extended_atomics");
  size_t sides[16] = {1, 1, 1};
  clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
  info->max_block_x = sides[0];
  info->max_block_y = sides[1];
  info->max_block_z = sides[2];
}

// OpenCL lets a driver keep a copy of wrapped host memory. PoCL never does, at any alignment.
static bool works_in_place(cl_platform_id platform) {
  return hx_is_pocl(platform) && !hx_setting_is_off("HPXCL_SHARE_HOST");
}

typedef struct search {
  hx_runtime *runtime;
  hx_device **devices;
  size_t count;
} search;

static bool add_device(search *found, cl_platform_id platform, cl_device_id id, const char *type) {
  hx_cl_device *device = calloc(1, sizeof *device);
  if (!device) return false;
  hx_device *base = &device->native.base;
  hx_device_init(base, found->runtime, &hx_opencl_backend);
  snprintf(base->id, sizeof base->id, "opencl:%zu", found->count);
  snprintf(base->info.backend, sizeof base->info.backend, "opencl");
  snprintf(base->info.type, sizeof base->info.type, "%s", type);
  read_info(id, &base->info);
  device->platform = platform;
  device->id = id;
  device->native.is_cpu = strcmp(type, "cpu") == 0;
  device->has_32_bit_paths = strstr(base->info.vendor, "NVIDIA") != NULL;
  // Not PoCL: groups that run at the same time would share such variables.
  device->calls_any_kernel = device->has_32_bit_paths;
  device->max_constant = read_number(id, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  // PoCL states the least that OpenCL allows, and on a CPU takes any amount.
  bool takes_any = device->native.is_cpu && hx_is_pocl(platform);
  device->max_parameters = takes_any ? SIZE_MAX : read_number(id, CL_DEVICE_MAX_PARAMETER_SIZE);
  long version = strtol(base->info.driver, NULL, 10);
  device->takes_turns = hx_is_pocl(platform) && version <= 5;
  base->shares_host = device->native.is_cpu && works_in_place(platform);
  found->devices[found->count++] = base;
  return true;
}

static const char *type_of(cl_device_id id) {
  cl_device_type type = read_number(id, CL_DEVICE_TYPE);
  if (type & CL_DEVICE_TYPE_GPU) return "gpu";
  return type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
}

// False without memory.
static bool add_devices(search *found, cl_platform_id platform, const char *type) {
  cl_device_id ids[MAX_DEVICES];
  cl_uint count = 0;
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count) != CL_SUCCESS)
    return true;
  for (size_t i = 0; i < hx_min(count, MAX_DEVICES) && found->count < MAX_DEVICES; i++) {
    if (strcmp(type_of(ids[i]), type) != 0 || !read_number(ids[i], CL_DEVICE_AVAILABLE)) continue;
    if (!add_device(found, platform, ids[i], type)) return false;
  }
  return true;
}

static hx_error *search_platforms(search *found) {
  static const char *const best_first[] = {"gpu", "accelerator", "cpu"};
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS) count = 0;
  for (size_t type = 0; type < HX_COUNT(best_first); type++)
    for (size_t i = 0; i < hx_min(count, MAX_PLATFORMS); i++)
      if (!add_devices(found, platforms[i], best_first[type])) return hx_out_of_memory();
  if (found->count > 0) return NULL;
  for (size_t i = 0; i < hx_min(count, MAX_PLATFORMS); i++) {
    hx_error *error = hx_is_pocl(platforms[i]) ? hx_pocl_check_folder(HX_E_UNAVAILABLE) : NULL;
    if (error) return error;
  }
  return hx_error_new(HX_E_UNAVAILABLE,
                      "no OpenCL device was found: install your GPU's OpenCL driver, or PoCL to "
                      "use the CPU (on Debian and Ubuntu: apt install pocl-opencl-icd)");
}

hx_error *hx_cl_discover(hx_runtime *runtime, hx_device ***devices, size_t *count) {
  // While PoCL is starting on one thread, it tells another that it has no device.
  static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
  search found = {runtime, calloc(MAX_DEVICES, sizeof *found.devices), 0};
  if (!found.devices) return hx_out_of_memory();
  pthread_mutex_lock(&one_at_a_time);
  hx_error *error = search_platforms(&found);
  pthread_mutex_unlock(&one_at_a_time);
  if (error) {
    while (found.count > 0) hx_device_release(found.devices[--found.count]);
    free(found.devices);
    return error;
  }
  *devices = found.devices;
  *count = found.count;
  return NULL;
}
