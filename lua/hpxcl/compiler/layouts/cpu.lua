-- A CPU runs each share of the range as one loop, which its compiler vectorises. Work-items with
-- loops of their own run as lanes instead, so that those loops work on vectors.
--
-- Groups always have one work-item, since PoCL builds a kernel again for every group size.

local MAX_GROUPS, GRAIN = 1024, 8192
local LANES, MAX_JOINED = 16, 100 -- nodes
local SHARING_LANES = 4
local MIN_COUNT_FOR_LANES = 1024
local MAX_BINS, ITEMS_PER_BIN, MIN_ITEMS_FOR_BINS, MAX_GATHERING_GROUPS = 1 << 16, 16, 1 << 15, 128

local function divide_up(a, b) return (a + b - 1) // b end

local cpu =
  { max_block = 1, shared_memory = 1 << 15, reserved_memory = 0, scan_group = 1, lacks = {} }

---@param request hpxcl.layouts.Request
---@return hpxcl.layouts.Shape, table
function cpu.arrange(_, request)
  local traits, count, bins = request.traits, request.count, request.bins
  local shape = {
    style = "rows",
    order = request.order,
    is_on_core = true,
    group = 1,
    across = 1,
    down = 1,
    spacing = 1,
    team = 1,
    grain = GRAIN,
    gathers = false,
  }
  local gains_from_lanes = traits.loops_in_step
    and traits.loops_are_dense
    and traits.size <= MAX_JOINED
  local has_room = count >= MIN_COUNT_FOR_LANES and request.counts[1] >= 2 * LANES
  if gains_from_lanes and has_room and not request.keeps_checks then shape.across = LANES end
  -- Clamped neighbours make poor vectors, but lanes load each of them once.
  if
    traits.clamps
    and traits.rows_share
    and has_room
    and not (request.keeps_checks or request.plan.combine)
  then
    shape.across = SHARING_LANES
  end
  if not traits.is_light then shape.grain = shape.across end
  local groups = math.min(divide_up(count, shape.grain), MAX_GROUPS)

  local share = math.max(bins * ITEMS_PER_BIN, MIN_ITEMS_FOR_BINS)
  local work = count * math.min(request.inner or 1, MAX_GROUPS)
  shape.gathers = bins > 0 and bins <= MAX_BINS and work >= 2 * share
  if shape.gathers then
    groups = math.min(groups, math.tointeger(work // share), MAX_GATHERING_GROUPS)
  end
  return shape, { groups }
end

return cpu
