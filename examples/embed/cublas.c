// Gives a script cuBLAS's matrix product on hpxcl buffers, and lends it memory from cudaMalloc.
// Both libraries use the device's primary context, so their addresses are interchangeable.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "host.h"

enum { SIDE = 256 };

static const char script[] =
    "local hpxcl = require 'hpxcl'\n"
    "local multiply, product, n = ...\n"
    "local a = product.device:buffer('f32', n * n)\n"
    "local b = product.device:buffer('f32', n * n)\n"
    "hpxcl.parallel_for({ n, n }, function(column, row)\n"
    "  a[(row - 1) * n + column] = (row + 2 * column) % 5\n"
    "  b[(row - 1) * n + column] = (3 * row + column) % 7\n"
    "end)\n"
    "multiply(n, a, b, product)\n"
    "local wrong = hpxcl.reduce({ n, n }, 'sum', function(column, row)\n"
    "  local sum = 0.0\n"
    "  for k = 1, n do sum = sum + a[(row - 1) * n + k] * b[(k - 1) * n + column] end\n"
    "  if sum == product[(row - 1) * n + column] then return 0 end\n"
    "  return 1\n"
    "end):await()\n"
    "print(('cuBLAS and a Lua kernel differ in %d of %d elements'):format(wrong, n * n))\n";

// The address stays valid while the buffer is on the stack, so the tensor can go at once.
static float *check_matrix(lua_State *L, int index, lua_Integer side) {
  DLManagedTensor *managed;
  if (hpxcl_to_tensor(L, index, &managed) != LUA_OK) lua_error(L);
  const DLTensor *tensor = &managed->dl_tensor;
  int fits = tensor->device.device_type == kDLCUDA && tensor->device.device_id == 0 &&
             tensor->dtype.code == kDLFloat && tensor->dtype.bits == 32 &&
             tensor->shape[0] == side * side;
  float *address = tensor->data;
  managed->deleter(managed);
  luaL_argcheck(L, fits, index, "a square f32 matrix on cuda:0 expected");
  return address;
}

// multiply(n, a, b, product), for row-major matrices.
static int multiply(lua_State *L) {
  cublasHandle_t handle = lua_touserdata(L, lua_upvalueindex(1));
  int n = (int)luaL_checkinteger(L, 1);
  const float *a = check_matrix(L, 2, n), *b = check_matrix(L, 3, n), one = 1, zero = 0;
  float *product = check_matrix(L, 4, n);
  // cuBLAS is column-major: it sees the transposes, so the factors change places.
  cublasStatus_t status =
      cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, product, n);
  // hpxcl knows nothing of this work, so it must finish before the script goes on.
  if (status != CUBLAS_STATUS_SUCCESS || cudaStreamSynchronize(NULL) != cudaSuccess)
    return luaL_error(L, "cuBLAS failed: %s", cublasGetStatusString(status));
  return 0;
}

int main(void) {
  int64_t count = SIDE * SIDE;
  void *memory;
  cublasHandle_t handle;
  if (cudaMalloc(&memory, (size_t)count * sizeof(float)) != cudaSuccess ||
      cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) {
    fprintf(stderr, "this example needs a CUDA device\n");
    return EXIT_FAILURE;
  }
  DLManagedTensor product = floats(memory, &count, (DLDevice){kDLCUDA, 0});

  lua_State *L = open_state();
  must(L, luaL_loadstring(L, script));
  lua_pushlightuserdata(L, handle);
  lua_pushcclosure(L, multiply, 1);
  must(L, hpxcl_push_tensor(L, &product));
  lua_pushinteger(L, SIDE);
  must(L, lua_pcall(L, 3, 0, 0));
  lua_close(L);

  cublasDestroy(handle);
  cudaFree(memory);
  return EXIT_SUCCESS;
}
