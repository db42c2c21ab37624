-- The kernels of a radix sort, in OpenCL C. Each pass orders the keys by one byte, and keeps the
-- order of those that tie. A group has a share of the keys: it counts their bytes, and once a scan
-- has turned all the counts into places, it moves them there.
--
-- KEY is the unsigned type that holds a key's bits, and VALUE that of what moves with it, if
-- anything does. A float has INFINITE, the bits of its infinity.

return [[
#define SIGN ((KEY)((KEY)1 << (8 * sizeof(KEY) - 1)))

// Of a number whose unsigned order is the wanted one. Zeros tie, as do NaNs, which are last.
static inline uint byte_of(KEY bits, int shift, int is_descending) {
  const KEY flip = is_descending ? (KEY)~(KEY)0 : 0;
#ifdef INFINITE
  const KEY magnitude = bits & (KEY)~SIGN;
  const KEY ascending = bits == magnitude ? SIGN + magnitude : SIGN - magnitude;
  const KEY rank = magnitude > (KEY)INFINITE ? (KEY)~(KEY)0 : (KEY)(ascending ^ flip);
#else
  const KEY rank = bits ^ flip ^ (IS_SIGNED ? SIGN : 0);
#endif
  return (uint)(rank >> shift) & 255;
}

#ifdef INFINITE
#define LAST_KEY ((KEY)~(KEY)0)
#else
#define LAST_KEY ((KEY)((is_descending ? 0 : (KEY)~(KEY)0) ^ (IS_SIGNED ? SIGN : 0)))
#endif

#define PASS long length, long share, int shift, int is_descending
#define BYTE(key) byte_of(key, shift, is_descending)
#define SHARE \
  const long group = get_group_id(0), groups = get_num_groups(0), start = group * share; \
  const long end = start + share < length ? start + share : length

// The first pass may number the keys from 1, and the last may store those numbers as longs.
#ifdef VALUE
#define VALUES , __global const VALUE *values, __global VALUE *moved, int numbers, int widens
#define PUT_VALUE(at, value) \
  if (widens) ((__global long *)moved)[at] = value; else moved[at] = value
#else
#define VALUES
#define PUT_VALUE(at, value)
#endif

#ifdef __CUDACC__

// A group is eight warps, with a thread for each value of a byte.
__kernel void count(__global const KEY *keys, __global long *hx_result, PASS) {
  __local uint counts[8][256];
  const int thread = get_local_id(0), warp = thread / 32;
  SHARE;
  for (int n = 0; n < 8; n++) counts[n][thread] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  long at = start + thread;
  for (; at + 7 * 256 < end; at += 8 * 256) {
    KEY own[8];
    for (int n = 0; n < 8; n++) own[n] = keys[at + n * 256];
    for (int n = 0; n < 8; n++) atomic_add(&counts[warp][BYTE(own[n])], 1u);
  }
  for (; at < end; at += 256) atomic_add(&counts[warp][BYTE(keys[at])], 1u);
  barrier(CLK_LOCAL_MEM_FENCE);
  long sum = 0;
  for (int n = 0; n < 8; n++) sum += counts[n][thread];
  hx_result[thread * groups + group] = sum;
}

// On whether `bit` is zero. Written in C, this takes far more instructions.
static inline uint lanes_that_agree(uint bit) {
  uint lanes;
  asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, -1;"
               "@!set not.b32 %0, %0; }" : "=r"(lanes) : "r"(bit));
  return lanes;
}

// A tile is sorted in shared memory first, so that neighbouring threads write to neighbours.
#define TILE (256 * RUN)
#define STORE(at) do { \
    const KEY key = staged[at]; \
    const long target = targets[BYTE(key)] + (at); \
    sorted[target] = key; \
    PUT_VALUE(target, staged_values[at]); \
  } while (0)
__kernel void move(__global const KEY *keys, __global KEY *sorted, __global const long *places,
                   PASS VALUES) {
  __local uint counts[8][256], sums[8];
  __local long targets[256];
  __local KEY staged[TILE];
#ifdef VALUE
  __local VALUE staged_values[TILE];
#endif
  const int thread = get_local_id(0), warp = thread / 32, lane = thread % 32;
  const int first = warp * 32 * RUN + lane;
  SHARE;
  long place = places[thread * groups + group];
  for (long tile = start; tile < end; tile += TILE) {
    const int filled = end - tile < TILE ? end - tile : TILE;
    KEY own[RUN];
    uint ranks[RUN]; // the byte, and above it how many of this warp's earlier keys have that byte
    __global const KEY *from = keys + tile + first;
#pragma unroll
    for (int n = 0; n < RUN; n++) own[n] = 32 * n < filled - first ? from[32 * n] : LAST_KEY;
    for (int n = 0; n < 8; n++) counts[n][thread] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int n = 0; n < RUN; n++) {
      const uint byte = BYTE(own[n]);
      uint peers = ~0u;
#pragma unroll
      for (int bit = 1; bit < 256; bit *= 2) peers &= lanes_that_agree(byte & bit);
      const uint rank = counts[warp][byte] + __popc(peers & ((1u << lane) - 1));
      __syncwarp();
      if (peers >> lane == 1) counts[warp][byte] = rank + 1;
      __syncwarp();
      ranks[n] = rank << 8 | byte;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint total = 0;
    for (int n = 0; n < 8; n++) total += counts[n][thread];
    uint before = total;
    for (int apart = 1; apart < 32; apart *= 2) {
      const uint other = __shfl_up_sync(~0u, before, apart);
      if (lane >= apart) before += other;
    }
    if (lane == 31) sums[warp] = before;
    barrier(CLK_LOCAL_MEM_FENCE);
    before -= total;
    for (int n = 0; n < warp; n++) before += sums[n];
    targets[thread] = place - before;
    place += total;
    for (int n = 0; n < 8; n++) {
      const uint own_count = counts[n][thread];
      counts[n][thread] = before;
      before += own_count;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
    for (int n = 0; n < RUN; n++) {
      const uint at = counts[warp][ranks[n] & 255] + (ranks[n] >> 8);
      staged[at] = own[n];
#ifdef VALUE
      VALUE value = tile + first + 32 * n + 1;
      if (!numbers && 32 * n < filled - first) value = values[tile + first + 32 * n];
      staged_values[at] = value;
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    // With no test between them, the reads of a full tile overlap.
    if (filled == TILE) {
#pragma unroll
      for (int n = 0; n < RUN; n++) STORE(256 * n + thread);
    } else {
#pragma unroll 1
      for (int at = thread; at < filled; at += 256) STORE(at);
    }
  }
}

#else

// A group is one work-item.
__kernel void count(__global const KEY *keys, __global long *hx_result, PASS) {
  uint counts[256] = {0};
  SHARE;
  for (long at = start; at < end; at++) counts[BYTE(keys[at])]++;
  for (int n = 0; n < 256; n++) hx_result[n * groups + group] = counts[n];
}

__kernel void move(__global const KEY *keys, __global KEY *sorted, __global const long *places,
                   PASS VALUES) {
  long next[256];
  SHARE;
  for (int n = 0; n < 256; n++) next[n] = places[n * groups + group];
  for (long at = start; at < end; at++) {
    const KEY key = keys[at];
    const long target = next[BYTE(key)]++;
    sorted[target] = key;
    PUT_VALUE(target, numbers ? (VALUE)(at + 1) : values[at]);
  }
}

#endif

// For values of any size: rows of `width` units each, in the order of the numbers.
__kernel void gather(__global const void *rows, __global void *moved, __global const long *order,
                     long width, int has_words) {
  const long at = get_global_id(0), from = (order[at / width] - 1) * width + at % width;
  if (has_words) ((__global uint *)moved)[at] = ((__global const uint *)rows)[from];
  else ((__global uchar *)moved)[at] = ((__global const uchar *)rows)[from];
}
]]
