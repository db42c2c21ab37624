#include "backend/cuda/api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

struct hx_cuda_api hx_cu;

// Why the driver cannot be used; empty if it can.
static char problem[256];

#define LOOK_UP(name, version) {"cu" #name, version, (void **)&hx_cu.name},
static const struct {
  const char *name;
  int version;
  void **address;
} functions[] = {HX_CUDA_FUNCTIONS(LOOK_UP)};

static bool look_up_functions(void *library) {
  PFN_cuGetProcAddress_v12000 look_up;
  *(void **)&look_up = dlsym(library, "cuGetProcAddress_v2");
  for (size_t i = 0; look_up && i < HX_COUNT(functions); i++) {
    look_up(functions[i].name, functions[i].address, functions[i].version,
            CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
    if (!*functions[i].address) return false;
  }
  return look_up != NULL;
}

static void start(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  CUresult status;
  if (!library)
    snprintf(problem, sizeof problem,
             "libcuda.so.1 was not found: CUDA needs an NVIDIA GPU and its driver (on Debian: apt "
             "install nvidia-driver; on Ubuntu: ubuntu-drivers install)");
  else if (!look_up_functions(library))
    snprintf(problem, sizeof problem,
             "the NVIDIA driver is too old: install version 525 or later, for CUDA 12");
  else if ((status = hx_cu.Init(0)) != CUDA_SUCCESS)
    snprintf(problem, sizeof problem,
             "CUDA did not start (%s): check nvidia-smi and CUDA_VISIBLE_DEVICES, or install the "
             "NVIDIA driver again",
             hx_cuda_status_text(status));
}

hx_error *hx_cuda_start_driver(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  return *problem ? hx_error_new(HX_E_UNAVAILABLE, "%s", problem) : NULL;
}

const char *hx_cuda_status_text(CUresult status) {
  const char *text = NULL;
  hx_cu.GetErrorString(status, &text);
  return text ? text : "unknown error";
}
