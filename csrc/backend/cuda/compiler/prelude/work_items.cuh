// Work-item functions, barriers and atomics.
namespace __hx_launch {

using opencl::uint, opencl::ulong;

// As hx_cuda_range. The translation passes it to every function that needs it.
struct range {
  ulong first_item[3], end_item[3];
  ulong first_group[3], groups[3];
  ulong offset[3];
  uint dimensions, ragged;
};

} // namespace __hx_launch

namespace __hx {

using range = const __hx_launch::range &;

// Not by indexing, which would move the values to local memory.
template <class T> __forceinline__ T along(uint axis, T x, T y, T z, T beyond) {
  return axis == 0 ? x : axis == 1 ? y : axis == 2 ? z : beyond;
}
__forceinline__ ulong along(uint axis, const ulong (&v)[3], ulong beyond) {
  return along(axis, v[0], v[1], v[2], beyond);
}
#define HX_ALONG(axis, v, beyond) __hx::along(axis, v.x, v.y, v.z, beyond)

// A scratch argument arrives as its offset in dynamic shared memory.
extern __shared__ __align__(128) char scratch_memory[];
template <class T> __forceinline__ T *scratch(T *offset) {
  return (T *)(scratch_memory + uint(ulong(offset)));
}

} // namespace __hx

namespace opencl {

typedef uint cl_mem_fence_flags;
typedef int event_t;

__forceinline__ size_t get_local_id(uint axis) {
  return HX_ALONG(axis, threadIdx, 0u);
}
__forceinline__ size_t get_local_size(uint axis) {
  return HX_ALONG(axis, blockDim, 1u);
}
__forceinline__ size_t get_group_id(__hx::range r, uint axis) {
  return __hx::along(axis, r.first_group, 0) + HX_ALONG(axis, blockIdx, 0u);
}
__forceinline__ size_t get_num_groups(__hx::range r, uint axis) {
  return __hx::along(axis, r.groups, 1);
}
__forceinline__ size_t get_global_id(__hx::range r, uint axis) {
  return __hx::along(axis, r.first_item, 0) + get_local_id(axis) +
         HX_ALONG(axis, blockIdx, 0u) * get_local_size(axis);
}
__forceinline__ size_t get_global_offset(__hx::range r, uint axis) {
  return __hx::along(axis, r.offset, 0);
}
__forceinline__ size_t get_global_size(__hx::range r, uint axis) {
  return __hx::along(axis, r.end_item, 1) - get_global_offset(r, axis);
}
__forceinline__ uint get_work_dim(__hx::range r) {
  return r.dimensions;
}

__forceinline__ void barrier(uint) {
  __syncthreads();
}
__forceinline__ void mem_fence(uint flags) {
  const uint global = 2;
  if (flags & global)
    __threadfence();
  else
    __threadfence_block();
}
__forceinline__ void read_mem_fence(uint flags) {
  mem_fence(flags);
}
__forceinline__ void write_mem_fence(uint flags) {
  mem_fence(flags);
}

template <class T>
event_t async_work_group_copy(T *to, const T *from, size_t count, event_t event) {
  size_t first = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  for (size_t i = first; i < count; i += blockDim.x * blockDim.y * blockDim.z) to[i] = from[i];
  return event;
}
__forceinline__ void wait_group_events(int, event_t *) {
  __syncthreads();
}
template <class T> void prefetch(const T *, size_t) {}

} // namespace opencl

namespace __hx {

__forceinline__ bool is_surplus(range r) {
  return r.ragged && (opencl::get_global_id(r, 0) >= r.end_item[0] ||
                      opencl::get_global_id(r, 1) >= r.end_item[1] ||
                      opencl::get_global_id(r, 2) >= r.end_item[2]);
}

// CUDA's atomics know `long long` but not `long`, and most know only its unsigned form.
template <class T>
using atomic_bits = either<is_real<T>, T, either<sizeof(T) == 8, unsigned long long, T>>;
template <class T> using atomic_number = either<same<T, long>, long long, atomic_bits<T>>;

} // namespace __hx

namespace opencl {

#define HX_ATOMIC_AS(name, Word, parameters, ...)                                                  \
  template <class T> __forceinline__ T name parameters {                                           \
    using W = __hx::Word<T>;                                                                       \
    W *word = (W *)p;                                                                              \
    return T(__VA_ARGS__);                                                                         \
  }
#define HX_ATOMIC(name, ...)                                                                       \
  HX_ATOMIC_AS(atomic_##name, __VA_ARGS__) HX_ATOMIC_AS(atom_##name, __VA_ARGS__)
#define HX_OPERAND (volatile T * p, decltype(T()) x)

// clang-format off
HX_ATOMIC(add, atomic_bits, HX_OPERAND, atomicAdd(word, W(x)))
HX_ATOMIC(sub, atomic_bits, HX_OPERAND, atomicAdd(word, W(0 - W(x))))
HX_ATOMIC(xchg, atomic_bits, HX_OPERAND, atomicExch(word, W(x)))
HX_ATOMIC(min, atomic_number, HX_OPERAND, atomicMin(word, W(x)))
HX_ATOMIC(max, atomic_number, HX_OPERAND, atomicMax(word, W(x)))
HX_ATOMIC(and, atomic_bits, HX_OPERAND, atomicAnd(word, W(x)))
HX_ATOMIC(or, atomic_bits, HX_OPERAND, atomicOr(word, W(x)))
HX_ATOMIC(xor, atomic_bits, HX_OPERAND, atomicXor(word, W(x)))
HX_ATOMIC(inc, atomic_bits, (volatile T *p), atomicAdd(word, W(1)))
HX_ATOMIC(dec, atomic_bits, (volatile T *p), atomicAdd(word, W(-1)))
HX_ATOMIC(cmpxchg, atomic_bits, (volatile T *p, decltype(T()) old, decltype(T()) x),
          atomicCAS(word, W(old), W(x)))
// clang-format on

} // namespace opencl
