-- The loops that take a thread or a core through its part of the range. body.lua fills them in.
--
-- $item runs one work-item, and $tile the lanes that start there. In a reduction both add to a
-- total, and COMBINE(a, b) and $finish do the rest. $x and $y name the two fastest indices, and
-- $others declares the remaining ones from their joint position `at`.

local drivers = { INDEX_NAMES = { "i", "j", "k", "l", "m", "p", "q", "r" } }

-- A core's share is a run of positions, which it goes through row by row.
drivers.ROWS = [[
  long share = ((count - 1) / ($grain * (long)get_global_size(0)) + 1) * $grain;
  long position = share * (long)get_global_id(0), end = position + share < count ? position +
      share : count;
  while (position < end) {
    long column = $column, at = $row;
    long run = count_$x - column < end - position ? count_$x - column : end - position;
$others    $index $x = first_$x + column, last = $x + run;
$loop
    position += run;
  }
]]

drivers.EACH_IN_ROW = [[
$vectorise
    for (; $x < last; $x++) $item;]]

drivers.TILES_IN_ROW = [[
    for (; $x + $across <= last; $x += $across) $tile;
    for (; $x < last; $x++) $item;]]

-- Totals that are independent of each other go in vectors. A core fetches memory faster from two
-- places than from one, so with `$halves` at 2 this goes through both halves of the row at once.
drivers.SUMS_IN_ROW = [[
    const $index whole = run / (2 * $width) * (2 * $width), step = 2 * $width / $halves;
    const $index apart = $halves == 2 ? whole / 2 : $width;
    for ($index stop = $x + whole / $halves; $x < stop;) {
      total_t sums[2 * $width];
      for (int n = 0; n < 2 * $width; n++) sums[n] = identity();
      for ($index pause = stop - $x > 128 * step ? $x + 128 * step : stop; $x < pause; $x += step) {
$vectorise
        for (int n = 0; n < $width; n++) {
          $near;
          $far;
        }
      }
      for (int n = 1; n < 2 * $width; n++) sums[0] = COMBINE(sums[0], sums[n]);
      CASCADE(sums[0]);
    }
    total = identity();
    for ($x += whole - whole / $halves; $x < last; $x++) $item;
    CASCADE(total);]]

drivers.SLOW_SUMS_IN_ROW = [[
    while ($x < last) {
      total = identity();
      if ($across > 1 && $x + $across <= last) {
        $tile;
        $x += $across;
      } else {
        for ($index pause = last - $x > 32 ? $x + 32 : last; $x < pause; $x++) $item;
      }
      CASCADE(total);
    }]]

-- Adding many floats one after another loses their digits. Here no sum has many terms.
drivers.CASCADE = [[
#define CASCADE(part) do { \
    levels[0] = COMBINE(levels[0], part); \
    for (int level = 0, carry = ++parts; level < 3 && carry % 32 == 0; level++, carry /= 32) { \
      levels[level + 1] = COMBINE(levels[level + 1], levels[level]); \
      levels[level] = identity(); \
    } \
  } while (0)
#define CASCADED COMBINE(COMBINE(levels[3], levels[2]), COMBINE(levels[1], levels[0]))]]

drivers.ROWS_REDUCTION = [[
  total_t total, levels[4] = {identity(), identity(), identity(), identity()};
  int parts = 0;
$work  total = CASCADED;
  if (get_num_groups(0) > 1) {
    deposit(partials, total);
    if (!lua_is_last((__global uint *)partials)) return;
    for (parts = 0; parts < 4; parts++) levels[parts] = identity();
    parts = 0;
    for (uint group = 0; group < get_num_groups(0); group++) CASCADE(deposited(partials, group));
    total = CASCADED;
  }
  $finish;
]]

drivers.THREADS = [[
  $position x = ($position)get_global_id(0) * $across;
  if (x + $across <= ($position)count_$x) {
    $tile;
    return;
  }
#pragma unroll 1
  for (; $across > 1 && x < ($position)count_$x; x++) $item;
]]

-- A tile's lanes along the fastest dimension are a block's width apart, so that each access of a
-- warp is to neighbouring elements.
drivers.TILES = [[
  const $position left = ($position)get_global_id(0) / $spacing * $spacing * $across +
      ($position)get_global_id(0) % $spacing;
  const $position top = ($position)get_global_id(1) * $down, at = get_global_id(2);
  const $position width = count_$x, height = count_$y;
  if (at >= ($position)($rest)) return;
$others  $position x = left, y = top;
  if (x + ($across - 1) * $spacing < width && y + $down <= height) {
    $tile;
    return;
  }
  if ($across * $down == 1) return;
#pragma unroll 1
  for (; y < top + $down && y < height; y++)
#pragma unroll 1
    for (x = left; x < left + $across * $spacing && x < width; x += $spacing) $item;
]]

drivers.STRIDED = [[
  const $position stride = ($position)get_global_size(0) * $across, end = count;
  $position position = ($position)get_global_id(0) * $across;
  while (position + $across <= end) {
$before    for (int turn = 0; turn < 64 && position + $across <= end; turn++, position += stride) {
      const $position x = position;
      $tile;
    }
$after  }
#pragma unroll 1
  for ($position x = position; $across > 1 && x < end; x++) $item;
]]

-- The same with several dimensions: a position is a tile of one row, and a row's last may be short.
drivers.STRIDED_ROWS = [[
  const $position width = count_$x, tiles = (width + $across - 1) / $across;
  const $position stride = get_global_size(0), end = tiles * ($position)($rest);
  $position position = get_global_id(0);
  while (position < end) {
$before    for (int turn = 0; turn < 64 && position < end; turn++, position += stride) {
      const $position at = position / tiles;
      $position x = position % tiles * $across;
$others      if (x + $across <= width) $tile;
      else for (; $across > 1 && x < width; x++) $item;
    }
$after  }
]]

-- The teams that only fill up the last block repeat its last index, and change nothing.
drivers.TEAMS = [[
  const $position end = count;
  for ($position lead = ($position)get_group_id(0) * $teams; lead < end;
      lead += ($position)get_num_groups(0) * $teams) {
    const int is_live = lead + team < end;
    const $position position = is_live ? lead + team : end - 1, x = $column, at = $row;
$others    $guard$item;
$again  }
]]

local GROUP_TOTAL = [[
  totals[thread] = total;
  for (uint distance = $group / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < distance) totals[thread] = total = COMBINE(total, totals[thread + distance]);
  }
]]

-- The groups leave their totals in `partials`, and the last to do so combines them in order.
drivers.GROUPS_REDUCTION = [[
  __local total_t totals[$group];
  __local int is_last;
  const uint thread = get_local_id(0);
  total_t total = identity();
$work]] .. GROUP_TOTAL .. [[
  if (get_num_groups(0) > 1) {
#ifdef VOLATILE_IS_SHARED
    if (thread == 0) {
      deposit(partials, total);
      is_last = lua_is_last((__global uint *)partials);
    }
#else
    if (thread == 0) is_last = deposit(partials, total);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (thread == 0) is_last = lua_counts_last((__global uint *)partials);
#endif
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!is_last) return;
    total = identity();
    for (uint group = thread; group < get_num_groups(0); group += $group)
      total = COMBINE(total, deposited(partials, group));
]] .. GROUP_TOTAL:gsub("[^\n]+", "  %0") .. [[
  }
  if (thread == 0) $finish;
]]

return drivers
