-- A GPU runs a thread for each work-item, or for each small tile of them, with neighbouring threads
-- on neighbouring memory. Reductions, teams and gathered sums need whole groups, so there a fixed
-- number of groups strides through the range.
--
-- A reduction's shape depends only on the range, so it gives the same result on every run.

local GROUP, WARP = 256, 32
local FULL = 1 << 18 -- threads that keep a large GPU busy

-- Each group of a reduction costs time to collect, but with few groups a function that loops, as
-- over a sparse row, takes up to twice as long.
local MAX_LIGHT_GROUPS, MAX_GROUPS, MAX_TEAM_GROUPS = 4096, 16384, 1 << 20
local ONE_GROUP = 8192 -- up to here, one group is faster than collecting from several

local MAX_BINS, ITEMS_PER_BIN, MIN_ITEMS_FOR_BINS, MAX_GATHERING_GROUPS = 4096, 8, 4096, 2048
local MAX_TILED = 100 -- nodes
local RESERVED_BYTES = 9 * 1024 -- of shared memory, for what a team's threads hand each other
local SPARE_BYTES = 64 -- and for flags and padding
local MAX_DECLARED_BYTES = 48 * 1024 -- CUDA gives more only to arrays that a launch sizes

local function divide_up(a, b) return (a + b - 1) // b end

local function power_of_two(least, most)
  local power = 1
  while power < least and 2 * power <= most do
    power = 2 * power
  end
  return power
end

local gpu = {
  max_block = GROUP,
  shared_memory = 48 * 1024,
  reserved_memory = RESERVED_BYTES,
  scan_group = GROUP,
  lacks = {},
}

-- Of shared memory, a thread takes a word for each part of its total, and one more in a team.
local function bytes_per_thread(request)
  return 8 * (#(request.plan.identity or {}) + (request.inner and 1 or 0))
end

local function declared_bytes(request, threads)
  return threads * bytes_per_thread(request) + SPARE_BYTES
end

local function largest_group(layout, request)
  local room = math.min(layout.shared_memory - request.shared_bytes, MAX_DECLARED_BYTES)
    - SPARE_BYTES
  return power_of_two(
    layout.max_block,
    math.min(layout.max_block, room / bytes_per_thread(request))
  )
end

-- Teams -------------------------------------------------------------------------------------------

-- Enough threads for wide loads, each with enough turns to pay for combining their totals.
local function usual_team_size(request, max_block)
  local inner = request.inner
  if inner == math.huge then return WARP end
  local size = inner <= 8 and 1
    or math.max(power_of_two(inner / 4, WARP), power_of_two(inner / 16, 2 * GROUP))
  if request.shared_bytes > 0 then size = math.max(size, power_of_two(inner, GROUP)) end
  return math.min(
    math.max(size, power_of_two(FULL / 2 / request.count, power_of_two(inner, max_block))),
    max_block
  )
end

local function arrange_teams(layout, request, shape)
  local max_block = largest_group(layout, request)
  local group = math.min(GROUP, max_block)
  local size = request.team and power_of_two(request.team, max_block)
    or usual_team_size(request, max_block)
  local per_block = math.max(group // size, 1)
  if request.traits.walks_columns and request.can_share_block() then
    per_block = power_of_two(request.counts[1], math.min(WARP, max_block))
    size = power_of_two(
      request.team or math.min(FULL / request.count, request.inner),
      max_block // per_block
    )
    per_block, shape.is_by_columns = math.max(per_block, group // size), true
  elseif size > 1 and not request.can_share_block() then
    size, per_block = math.max(size, math.min(WARP, max_block)), 1
  end
  while per_block > 1 do
    local reserved = math.max(declared_bytes(request, size * per_block), RESERVED_BYTES)
    if per_block * request.shared_bytes + reserved <= layout.shared_memory then break end
    per_block = per_block // 2
  end
  if size * per_block < WARP then
    if not request.can_share_block() then per_block = 1 end
    size = math.min(WARP, max_block) // per_block
  end
  shape.team, shape.group = size, size * per_block
end

-- Tiles -------------------------------------------------------------------------------------------

local function choose_tile(request, shape)
  local traits, counts, count = request.traits, request.counts, request.count
  if not traits.can_join or request.keeps_checks then return end
  if not counts[2] or shape.style == "strided" then
    if traits.is_light and (not counts[2] or counts[1] >= WARP) then
      shape.across = traits.stream_width
    end
    return
  end
  local across, down = 1, 1
  if traits.loops_share_both_ways and traits.size <= MAX_TILED then
    across, down = 4, 8
  elseif traits.rows_share then
    down = 8
  elseif traits.is_light and traits.size <= MAX_TILED then
    across, down = traits.transposes and 1 or 2, 4
  end
  while down > 1 and (count < FULL // 2 * across * down or counts[2] < 4 * down) do
    down = down // 2
  end
  while across > 1 and (count < FULL // 2 * across * down or counts[1] < 4 * across * WARP) do
    across = across // 2
  end
  shape.across, shape.down = across, down
end

local function thread_range(layout, request, shape)
  local counts, group = request.counts, math.min(GROUP, layout.max_block)
  if request.block then
    return {
      counts[1],
      counts[2],
      counts[2] and request.count // math.max(counts[1] * counts[2], 1),
      block = request.block,
    }
  end
  -- So that a prime gets full groups.
  if not counts[2] then return { divide_up(counts[1], shape.across * GROUP) * GROUP } end
  local rows, rest =
    divide_up(counts[2], shape.down), request.count // math.max(counts[1] * counts[2], 1)
  local usual = request.traits.transposes and WARP // 2 or shape.down > 4 and WARP or 2 * WARP
  local width = power_of_two(
    counts[1],
    math.min(group, math.max(usual, group // power_of_two(rows * rest, group)))
  )
  local height = power_of_two(rows, group // width)
  local depth = power_of_two(rest, math.min(group // width // height, 64))
  shape.spacing = shape.across > 1 and width or 1
  local block = { width, height, depth }
  return {
    divide_up(counts[1], width * shape.across) * width,
    divide_up(rows, height) * height,
    divide_up(rest, depth) * depth,
    block = block,
  }
end

local function count_groups(request, shape)
  local is_light, count = request.traits.is_light, request.count
  local groups = divide_up(count, shape.group // shape.team * shape.across)
  if shape.gathers then
    local work = count * math.min(request.inner or 1, GROUP)
    return math.min(
      groups,
      math.tointeger(work // math.max(request.bins * ITEMS_PER_BIN, MIN_ITEMS_FOR_BINS)),
      MAX_GATHERING_GROUPS
    )
  end
  if not request.plan.mode.reduction then return math.min(groups, MAX_TEAM_GROUPS) end
  if is_light and count <= ONE_GROUP then return 1 end
  return math.min(groups, is_light and MAX_LIGHT_GROUPS or MAX_GROUPS)
end

---@param layout hpxcl.layouts.Layout
---@param request hpxcl.layouts.Request
---@return hpxcl.layouts.Shape, table
function gpu.arrange(layout, request)
  local shape =
    { style = "threads", order = request.order, across = 1, down = 1, spacing = 1, team = 1 }
  local has_arrays, bins = request.shared_bytes > 0, request.bins
  if request.block and not has_arrays then return shape, thread_range(layout, request, shape) end
  if request.inner then arrange_teams(layout, request, shape) end
  local work = request.count * math.min(request.inner or 1, GROUP)
  local group = shape.group or math.min(GROUP, largest_group(layout, request))
  local room = math.min(layout.shared_memory, MAX_DECLARED_BYTES)
  shape.gathers = bins > 0
    and bins <= MAX_BINS
    and request.bin_bytes + declared_bytes(request, group) <= room
    and not has_arrays
    and work >= 8 * math.max(bins * ITEMS_PER_BIN, MIN_ITEMS_FOR_BINS)
  if shape.team == 1 and not (has_arrays or shape.gathers or request.plan.mode.reduction) then
    shape.group, shape.is_by_columns = nil, nil
    choose_tile(request, shape)
    return shape, thread_range(layout, request, shape)
  end
  shape.style, shape.group = "strided", group
  if shape.team == 1 then choose_tile(request, shape) end
  return shape, { count_groups(request, shape) * shape.group }
end

return gpu
