-- How a range is spread over a device: the kernels that call the work-items, and their sizes.
--
-- In the templates, item(i, j, k, total) runs one work-item, items(...) $lanes of them, and
-- finish(total) hands over a reduction's result. A reduction's shape depends only on the range, so
-- it gives the same result on every run. Its groups leave their totals in `partials`, and the last
-- to do so combines them in order.

---@class hpxcl.compiler.Layout
---@field each string the body of a parallel_for's kernel
---@field reduce string the body of a reduction's
---@field has_threads boolean? a parallel_for has a thread for each few lanes, in groups of any size
---@field long_function string how to declare a function too long to gain from inlining
---@field grain fun(plan: hpxcl.compiler.Plan): integer
---@field group_size integer
---@field groups fun(plan: hpxcl.compiler.Plan, lanes: integer, count: integer): integer

local function divide_up(a, b) return (a + b - 1) // b end

-- A CPU runs each work-item as one loop over a contiguous share, which its compiler vectorises.
-- Groups always have one work-item, since PoCL builds a kernel again for every group size.

local CPU_MAX_GROUPS, CPU_GRAIN = 1024, 8192

local EACH_ROW = [[
  long share = ((count - 1) / ($grain * (long)get_global_size(0)) + 1) * $grain;
  long at = share * (long)get_global_id(0), end = at + share < count ? at + share : count;
  while (at < end) {
    long column = COLUMN(at), run = count_i - column < end - at ? count_i - column : end - at;
    long i = first_i + column, last = i + run, j = J(at), k = K(at);
%s
    at += run;
  }
]]

---@type hpxcl.compiler.Layout
local cpu = {
  each = EACH_ROW:format "$vectorise\n    for (; i < last; i++) item(i, j, k, 0);",
  reduce = [[
  total_t totals[$sums], total = IDENTITY; // independent of each other, so they go in vectors
  for (int n = 0; n < $sums; n++) totals[n] = IDENTITY;
]] .. EACH_ROW:format [[
    // A core fetches memory faster from two places than from one, so go through both halves.
    const int step = ($sums + 1) / 2;
    long apart = run / $sums * ($sums - step);
    for (long stop = i + run / $sums * step; i < stop; i += step) {
$vectorise
      for (int n = 0; n < step; n++) {
        item(i + n, j, k, &totals[n]);
        if ($sums > 1) item(i + apart + n, j, k, &totals[$sums - step + n]);
      }
    }
    for (i += apart; i < last; i++) item(i, j, k, &total);]] .. [[
  for (int n = 0; n < $sums; n++) total = combine(total, totals[n]);
  if (get_num_groups(0) == 1) finish(total);
  else if (lua_deposit((__global uint *)partials, total))
    finish(lua_collect((__global uint *)partials, 0, 1));
]],
  long_function = "static __attribute__((noinline))", -- PoCL would compile several copies
  group_size = 1,
  grain = function(plan) return plan.is_light and CPU_GRAIN or 1 end,
  groups = function(plan, _, count)
    return math.min(plan.is_light and divide_up(count, CPU_GRAIN) or count, CPU_MAX_GROUPS)
  end,
}

-- A GPU runs a thread for each work-item, or for each few lanes.

local GPU_GROUP_SIZE = 256
-- Each group of a reduction costs time to collect, but with few groups a function that loops, as
-- over a sparse row, takes up to twice as long.
local GPU_MAX_LIGHT_GROUPS, GPU_MAX_GROUPS = 4096, 16384
local GPU_ONE_GROUP = 8192 -- up to here, one group is faster than collecting from several

local GROUP_TOTAL = [[
  totals[thread] = total;
  for (uint distance = $group / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < distance) totals[thread] = total = combine(total, totals[thread + distance]);
  }
]]

---@type hpxcl.compiler.Layout
local gpu = {
  each = [[
  long at = (long)get_global_id(0) * $lanes;
  long j = first_j + (long)get_global_id(1), k = first_k + (long)get_global_id(2);
  if (at + $lanes <= count_i) {
    items(first_i + at, j, k, 0);
    return;
  }
#pragma unroll 1
  for (; $lanes > 1 && at < count_i; at++) item(first_i + at, j, k, 0);
]],
  reduce = [[
  __local total_t totals[$group];
  __local int is_last;
  uint thread = get_local_id(0);
  total_t total = IDENTITY;
  long at = (long)get_global_id(0) * $lanes;
  for (; at + $lanes <= count; at += (long)get_global_size(0) * $lanes)
    items(first_i + COLUMN(at), J(at), K(at), &total);
#pragma unroll 1
  for (; $lanes > 1 && at < count; at++) item(first_i + at, 1, 1, &total);
]] .. GROUP_TOTAL .. [[
  if (get_num_groups(0) > 1) {
    if (thread == 0) is_last = lua_deposit((__global uint *)partials, total);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!is_last) return;
    total = lua_collect((__global uint *)partials, thread, $group);
]] .. GROUP_TOTAL:gsub("[^\n]+", "  %0") .. [[
  }
  if (thread == 0) finish(total);
]],
  has_threads = true,
  long_function = "INLINE",
  group_size = GPU_GROUP_SIZE,
  grain = function() return 1 end,
  groups = function(plan, lanes, count)
    if plan.is_light and count <= GPU_ONE_GROUP then return 1 end
    local most = plan.is_light and GPU_MAX_LIGHT_GROUPS or GPU_MAX_GROUPS
    return math.min(divide_up(count, GPU_GROUP_SIZE * lanes), most)
  end,
}

local layouts = { cpu = cpu, gpu = gpu }

---The layout of each device.
---@type table<userdata, hpxcl.compiler.Layout>
layouts.of = setmetatable({}, {
  __mode = "k",
  __index = function(known, device)
    known[device] = device.type == "cpu" and cpu or gpu
    return known[device]
  end,
})

return layouts
