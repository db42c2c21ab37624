#include "backend/backend.h"

extern const hx_backend hx_opencl_backend;

const hx_backend *const hx_local_backends[] = {&hx_opencl_backend, NULL};
