// The CUDA C++ kernels of the conformance suite.

extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

extern "C" __global__ void count_threads(int *count) {
  atomicAdd(count, 1);
}

extern "C" __global__ void geometry(int *out) {
  out[0] = gridDim.x;
  out[1] = gridDim.y;
  out[2] = gridDim.z;
  out[3] = blockDim.x;
  out[4] = blockDim.y;
  out[5] = blockDim.z;
}

// One block reverses x through dynamic shared memory.
extern "C" __global__ void reverse(int n, int *x) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = x[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = staged[n - 1 - i];
}

extern "C" __global__ void reverse_quads(float4 *quads) {
  float4 quad = quads[threadIdx.x];
  quads[threadIdx.x] = make_float4(quad.w, quad.z, quad.y, quad.x);
}

struct Particle {
  unsigned char tag;
  double mass;
  float pos[3];
  short charge;
};

extern "C" __global__ void drift(Particle by, Particle *particles) {
  Particle &p = particles[threadIdx.x];
  p.tag += by.tag;
  p.mass += by.mass;
  for (int axis = 0; axis < 3; axis++) p.pos[axis] += by.pos[axis];
  p.charge += by.charge;
}
