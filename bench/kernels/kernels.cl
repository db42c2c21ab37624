/* The hand-written kernels of every side. CUDA peers compile them behind cuda_prelude.h. */

__kernel void saxpy(float a, __global const float *x, __global float *y) {
  size_t i = get_global_id(0);
  y[i] = a * x[i] + y[i];
}

/* STREAM's four kernels. */
__kernel void copy(__global const float *x, __global float *y) {
  size_t i = get_global_id(0);
  y[i] = x[i];
}

__kernel void scale(float a, __global const float *x, __global float *y) {
  size_t i = get_global_id(0);
  y[i] = a * x[i];
}

__kernel void add(__global const float *x, __global const float *y, __global float *z) {
  size_t i = get_global_id(0);
  z[i] = x[i] + y[i];
}

__kernel void triad(float a, __global const float *x, __global const float *y, __global float *z) {
  size_t i = get_global_id(0);
  z[i] = x[i] + a * y[i];
}

__kernel void stencil(int n, __global const float *x, __global float *y) {
  int i = get_global_id(0);
  y[i] = 0.25f * x[i > 0 ? i - 1 : i] + 0.5f * x[i] + 0.25f * x[i < n - 1 ? i + 1 : i];
}

/* Writes the 5-point Laplacian of a side x side grid as compressed rows, one row a work-item. */
__kernel void poisson(int side, __global int *starts, __global int *columns,
                      __global double *values) {
  int i = get_global_id(0), n = side * side;
  int cut_off_earlier = (i < side ? i : side) + (i > n - side ? i - (n - side) : 0) +
                        (i + side - 1) / side + i / side;
  int k = 5 * i - cut_off_earlier;
  int neighbours[5] = {i - side, i % side ? i - 1 : -1, i, (i + 1) % side ? i + 1 : -1, i + side};
  starts[i] = k;
  for (int j = 0; j < 5; j++) {
    if (neighbours[j] < 0 || neighbours[j] >= n) continue;
    columns[k] = neighbours[j];
    values[k++] = neighbours[j] == i ? 4.0 : -1.0;
  }
  if (i == n - 1) starts[n] = k;
}

__kernel void spmv(__global const int *starts, __global const int *columns,
                   __global const double *values, __global const float *x, __global float *y) {
  size_t i = get_global_id(0);
  double sum = 0;
  for (int k = starts[i]; k < starts[i + 1]; k++) sum += values[k] * x[columns[k]];
  y[i] = (float)sum;
}

/* c = a b for n x n matrices, in 16 x 16 blocks. */
__kernel void matmul(int n, __global const float *a, __global const float *b, __global float *c) {
  __local float a_tile[16][16];
  __local float b_tile[16][16];
  int x = get_local_id(0), y = get_local_id(1);
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    a_tile[y][x] = a[row * n + first + x];
    b_tile[y][x] = b[(first + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < 16; k++) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
