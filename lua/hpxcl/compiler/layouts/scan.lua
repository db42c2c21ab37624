-- A scan's tiles are as large as shared memory comfortably holds; opencl/scan.lua has the method.

local TILE_BYTES, MAX_RUN, WARP = 32 * 1024, 15, 32

local function divide_up(a, b) return (a + b - 1) // b end

---@param layout hpxcl.layouts.Layout
---@param request hpxcl.layouts.Request
---@return hpxcl.layouts.Shape shape, table range, integer words that its groups publish
return function(layout, request)
  local parts, has_arrays = #request.plan.identity, request.shared_bytes > 0
  local room = (has_arrays and TILE_BYTES // 4 or TILE_BYTES) // (8 * parts)
  room = math.min(room, (layout.shared_memory - 64) // (8 * parts))
  local group = has_arrays and 1 or layout.scan_group
  while group > layout.max_block or group > WARP and group * 4 > room do
    group = group // 2
  end
  -- An odd run keeps the threads in different banks.
  local run = group == 1 and room - 1 or math.min((room // group - 2) | 1, MAX_RUN)
  local tiles = divide_up(request.count, group * run)
  local band = tiles <= 1 << 16 and 128 or 1024
  local shape = {
    style = "scan",
    order = request.order,
    is_on_core = layout.scan_group == 1,
    group = group,
    across = 1,
    down = 1,
    spacing = 1,
    team = 1,
    run = run,
    band = band,
    is_light = request.traits.is_light,
  }
  local words = 1 + (tiles + tiles // band) * 2 * parts
  return shape, { (layout.runs_groups_fairly and tiles or 1) * group }, words
end
