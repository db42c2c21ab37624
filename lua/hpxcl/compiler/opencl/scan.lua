-- The body of a scan's kernel, which reads and writes each element once.
--
-- A group takes the next tile, combines its values in shared memory, and publishes their total.
-- What precedes the tile is the totals of the earlier *bands* of tiles, and of the earlier tiles in
-- its own band. Neither waits for a prefix, so no chain of waits forms, and floats are combined in
-- the same order on every run. Tiles are taken in order, so a group waits only for running ones.
--
-- `partials` starts as zeros. It has the count of tiles taken, then a slot for each tile and each
-- band. A slot has two words for each part of the total, each with 32 of its bits and a bit that
-- says that it is filled. So no fence is needed, which would cost a GPU more than the wait.

local scan = {}

scan.UNROLL = "#ifndef ON_CPU\n#pragma unroll\n#endif"

scan.FUNCTIONS = [[
INLINE void publish_part(volatile __global long *words, ulong bits) {
  words[0] = 1L << 32 | (uint)bits;
  words[1] = 1L << 32 | bits >> 32;
}
INLINE void publish(volatile __global long *slot, total_t total) { $publishes }
INLINE total_t published(volatile __global long *slot) {
  ulong $halves;
  do {
    $reads
  } while (($all_halves) >> 32 == 0);
  total_t total = {$parts};
  return total;
}
#define SLOT(n) ((volatile __global long *)partials + 1 + (n) * 2L * $count)
#ifdef __CUDACC__
INLINE total_t from_lane_below(total_t total, int apart) {
  int words[sizeof(total_t) / 4];
  memcpy(words, &total, sizeof total);
  for (int n = 0; n < sizeof(total_t) / 4; n++) words[n] = __shfl_up_sync(~0u, words[n], apart);
  memcpy(&total, words, sizeof total);
  return total;
}
#endif]]

scan.MACROS = [[
// Other GPUs run one group, whose threads see each other's writes only after a barrier.
#if defined(VOLATILE_IS_SHARED) || $group == 1
#define AFTER_PUBLISHING()
#else
#define AFTER_PUBLISHING() barrier(CLK_GLOBAL_MEM_FENCE)
#endif

// Leaves in totals[n] what the threads up to n have in `own`, combined in order.
#if defined(__CUDACC__) && $group >= 32
#define SCAN_GROUP(own) do { \
    for (int apart = 1; apart < 32; apart *= 2) { \
      const total_t below = from_lane_below(own, apart); \
      if (thread % 32 >= apart) own = COMBINE(below, own); \
    } \
    __syncthreads(); \
    if (thread % 32 == 31) totals[thread] = own; \
    __syncthreads(); \
    for (int last = thread / 32 * 32 - 1; last > 0; last -= 32) own = COMBINE(totals[last], own); \
    __syncthreads(); \
    totals[thread] = own; \
    __syncthreads(); \
  } while (0)
#else
#define SCAN_GROUP(own) do { \
    barrier(CLK_LOCAL_MEM_FENCE); \
    totals[thread] = own; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    if (thread == 0) \
      for (int n = 1; n < $group; n++) totals[n] = COMBINE(totals[n - 1], totals[n]); \
    barrier(CLK_LOCAL_MEM_FENCE); \
  } while (0)
#endif]]

scan.BODY = [[
  __local total_t items[$group * $run], totals[$group];
  __local uint ticket;
  const int thread = get_local_id(0), size = $group * $run;
  const long tiles = (count + size - 1) / size;
  for (long turn = get_group_id(0); turn < tiles; turn += get_num_groups(0)) {
    if (thread == 0) ticket = atomic_add((__global uint *)partials, 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
    const long tile = ticket, start = first_i + tile * size, leader = tile - tile % $band;
    const int filled = count - tile * size < size ? count - tile * size : size;
    if ($is_light && filled == size) {
$unroll
      for (int n = 0; n < $run; n++) {
        const int at = n * $group + thread;
        total_t total = identity();
        $item;
        items[at] = total;
      }
    } else {
#pragma unroll 1
      for (int at = thread; at < size; at += $group) {
        total_t total = identity();
        if (at < filled) $item;
        items[at] = total;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

    __local total_t *mine = items + thread * $run;
    total_t own = mine[0];
    for (int n = 1; n < $run; n++) mine[n] = own = COMBINE(own, mine[n]);
    SCAN_GROUP(own);
    const total_t of_tile = totals[$group - 1];
    const total_t within = thread > 0 ? totals[thread - 1] : identity();
    if (thread == 0) publish(SLOT(tile), of_tile);
    AFTER_PUBLISHING();

    // The last tile of a band first adds up that band alone.
    const int band = tile / $band, earlier = tile % $band;
    for (int round = earlier == $band - 1 ? 0 : 1; round < 2; round++) {
      const int bands = round * band, slots = round ? band + earlier : $band;
      const int each = (slots + $group - 1) / $group;
      total_t sum = identity();
      for (int n = thread * each; n < (thread + 1) * each && n < slots; n++)
        sum = COMBINE(sum, published(SLOT(n < bands ? tiles + n : leader + n - bands)));
      SCAN_GROUP(sum);
      if (round == 0 && thread == 0) publish(SLOT(tiles + band), totals[$group - 1]);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    const total_t before_tile = totals[$group - 1];
    barrier(CLK_LOCAL_MEM_FENCE);
    totals[thread] = COMBINE(before_tile, within);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int at = thread; at < filled; at += $group) {
      const total_t base = totals[at / $run], total = COMBINE(base, items[at]);
      const total_t before = at % $run > 0 ? COMBINE(base, items[at - 1]) : base;
      $each;
      if (at == filled - 1 && tile == tiles - 1) $finish;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
]]

return scan
