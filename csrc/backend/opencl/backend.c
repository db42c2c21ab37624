#include <stdlib.h>

#include "backend/opencl/libraries/libraries.h"
#include "backend/opencl/program.h"
#include "backend/opencl/turns.h"

static hx_code code_of(cl_int status) {
  switch (status) {
  case CL_MEM_OBJECT_ALLOCATION_FAILURE:
  case CL_OUT_OF_HOST_MEMORY:
  case CL_INVALID_BUFFER_SIZE: return HX_E_OUT_OF_MEMORY;
  case CL_OUT_OF_RESOURCES:
  case CL_INVALID_WORK_GROUP_SIZE:
  case CL_INVALID_WORK_ITEM_SIZE:
  case CL_INVALID_GLOBAL_WORK_SIZE:
  case CL_INVALID_GLOBAL_OFFSET: return HX_E_LIMIT;
  case CL_DEVICE_NOT_AVAILABLE:
  case CL_COMPILER_NOT_AVAILABLE: return HX_E_UNAVAILABLE;
  case CL_INVALID_COMMAND_QUEUE: // NVIDIA's answer after a kernel has faulted
  case CL_INVALID_CONTEXT: return HX_E_DEVICE_LOST;
  default: return HX_E_UNSUPPORTED;
  }
}

hx_error *hx_cl_error(const hx_cl_device *device, cl_int status, const char *doing) {
  if (status == CL_SUCCESS) return NULL;
  hx_code code = code_of(status);
  const char *reason = code == HX_E_OUT_OF_MEMORY ? ": out of memory"
                       : code == HX_E_LIMIT       ? ": that is more than it has room for"
                                                  : "";
  return hx_error_new(code, "%s could not %s%s (OpenCL error %d)", device->native.base.id, doing,
                      reason, status);
}

static void release_context(hx_cl_device *device) {
  if (device->chores) clReleaseCommandQueue(device->chores);
  if (device->context) clReleaseContext(device->context);
  device->chores = NULL;
  device->context = NULL;
}

static hx_error *open_device(hx_device *base) {
  hx_cl_device *device = hx_cl_device_of(base);
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                        (cl_context_properties)device->platform, 0};
  cl_int status;
  device->context = clCreateContext(properties, 1, &device->id, NULL, NULL, &status);
  if (device->context)
    device->chores = clCreateCommandQueue(device->context, device->id, 0, &status);
  hx_error *error = hx_cl_error(device, status, "be opened");
  if (!error) error = hx_lanes_open(&device->native, &hx_cl_driver);
  if (error) release_context(device);
  return error;
}

static void destroy_device(hx_device *base) {
  hx_cl_device *device = hx_cl_device_of(base);
  hx_cl_forget_turns(device);
  if (device->context) hx_lanes_close(&device->native);
  release_context(device);
  free(device);
}

static void submit(hx_op *op) {
  if (hx_cl_run_in_place(op))
    hx_op_done(op, NULL);
  else
    hx_lanes_submit(op);
}

const hx_backend hx_opencl_backend = {
    .name = "opencl",
    .discover = hx_cl_discover,
    .open = open_device,
    .destroy = destroy_device,
    .allocate = hx_cl_allocate,
    .deallocate = hx_cl_deallocate,
    .address = hx_cl_address,
    .open_queue = hx_lanes_open_queue,
    .close_queue = hx_lanes_close_queue,
    .submit = submit,
    .cancel = hx_lanes_cancel,
    .identify = hx_cl_identify,
    .compile = hx_cl_compile,
    .load = hx_cl_load,
    .unload = hx_cl_unload,
    .library = hx_cl_library,
};
