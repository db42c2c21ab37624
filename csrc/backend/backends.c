#include "backend/backend.h"

const hx_backend *const hx_local_backends[] = {NULL};
