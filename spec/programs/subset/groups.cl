/* Work-groups, local memory and atomics. */
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#define SHARED __local
#define SIDE 8
typedef __local int *local_ints;

int sum_of(local_ints values) {
  barrier(CLK_LOCAL_MEM_FENCE);
  int sum = 0;
  for (size_t i = 0; i < get_local_size(0); i++) sum += values[i];
  return sum;
}

/* Right for any block that divides the range. */
__kernel void total(__global int *result) {
  SHARED int values[4096];
  values[get_local_id(0)] = get_global_id(0) + 1;
  int sum = sum_of(values);
  if (get_local_id(0) == 0) atomic_add(result, sum);
}

kernel __attribute__((reqd_work_group_size(SIDE, SIDE / 2, 1))) void
transpose(global const float *from, global float *to) {
  local float tile[SIDE / 2][SIDE], corner;
  local float(*rows)[SIDE] = tile, *first = &corner;
  size_t x = get_local_id(0), y = get_local_id(1), at = y * SIDE + x;
  size_t start = get_group_id(0) * SIDE * SIDE / 2;
  rows[y][x] = from[start + at];
  if (at == 0) *first = from[start];
  barrier(CLK_LOCAL_MEM_FENCE);
  to[start + at] = tile[at % (SIDE / 2)][at / (SIDE / 2)] - corner;
}

__kernel void reverse(__global double2 *pairs, __local char *signs, __local double2 *copies,
                      local_ints ones) {
  size_t i = get_local_id(0), count = get_local_size(0);
  event_t copied = async_work_group_copy(copies, pairs + get_group_id(0) * count, count, 0);
  signs[i] = -1;
  ones[i] = 1;
  wait_group_events(1, &copied);
  int sum = sum_of(ones);
  pairs[get_global_id(0)] = copies[count - 1 - i] * signs[count - 1 - i] + sum;
}

#define ATOMICS(name, T, prefix, unit)                                                             \
  __kernel void name(volatile __global T *cells) {                                                 \
    T id = get_global_id(0), value = (id - 5) * unit;                                              \
    prefix##_add(cells, value);                                                                    \
    prefix##_sub(cells + 1, value);                                                                \
    prefix##_inc(cells + 2);                                                                       \
    prefix##_dec(cells + 3);                                                                       \
    prefix##_min(cells + 4, value);                                                                \
    prefix##_max(cells + 5, value);                                                                \
    prefix##_or(cells + 6, (T)1 << id % 7);                                                        \
    prefix##_xor(cells + 7, id);                                                                   \
    prefix##_and(cells + 8, ~((T)1 << id % 3));                                                    \
    prefix##_add(cells + 10, prefix##_xchg(cells + 9, (T)3));                                      \
    mem_fence(CLK_GLOBAL_MEM_FENCE);                                                               \
    if (prefix##_cmpxchg(cells + 11, (T)100, (T)7) == 100) prefix##_inc(cells + 12);               \
  }
ATOMICS(atomics_int, int, atomic, 1)
ATOMICS(atomics_uint, uint, atomic, 1)
ATOMICS(atomics_long, long, atom, (1L << 33))
ATOMICS(atomics_ulong, ulong, atom, (1L << 33))

__kernel void histogram(__global const uchar *values, __global uint *counts) {
  __local uint bins[4];
  if (get_local_id(0) < 4) bins[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&bins[values[get_global_id(0)]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) < 4) atomic_add(&counts[get_local_id(0)], bins[get_local_id(0)]);
}

size_t place(void) {
  size_t index = 0;
  for (int axis = get_work_dim() - 1; axis >= 0; axis--)
    index = index * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
  return index;
}

__kernel void number(__global int *places) {
  places[place()] += place() + 1;
}

__kernel void number_twice(__global int *places) {
  number(places);
  number(places);
}

__kernel void number_groups(__global int *places) {
  places[place()] += get_group_id(1) + get_num_groups(1);
}

/* Only the last work-items write, so the range may be larger than any buffer. */
__kernel void last_ids(__global ulong *ids) {
  size_t after = get_global_offset(0) + get_global_size(0) - 1 - get_global_id(0);
  if (after < 2) ids[after] = get_global_id(0);
}

#pragma OPENCL FP_CONTRACT OFF
__kernel void unfused(float a, float b, float c, __global float *result) {
  *result = a * b + c;
}
