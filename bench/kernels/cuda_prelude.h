/* Makes kernels.cl valid CUDA C++, at no cost at run time. */
#define __kernel extern "C" __global__
#define __global
#define __local __shared__
#define barrier(fence) __syncthreads()
#define get_local_id(axis) ((axis) ? threadIdx.y : threadIdx.x)
#define get_global_id(axis)                                                                        \
  ((axis) ? blockIdx.y * blockDim.y + threadIdx.y : blockIdx.x * blockDim.x + threadIdx.x)
