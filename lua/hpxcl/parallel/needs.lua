-- Tells a layout what a launch needs of a block: the turns and arrays of its teams, and its bins.

local Ranges = require "hpxcl.compiler.passes.ranges"
local core = require "hpxcl.core"
local elements = require "hpxcl.compiler.ir.elements"
local values = require "hpxcl.compiler.front.values"

local MAX_SMALL_SUM = (1 << 31) - (1 << 20)
local SHARED_ALIGNMENT = 16

local NOTHING = {}

---@class hpxcl.parallel.Needs
---@field private plan hpxcl.compiler.Plan
---Of each inner loop's count, and each sum's operand.
---@field private slots table<hpxcl.ir.Node, integer>
local Needs = {}
Needs.__index = Needs

---Adds slots to the plan's ranges.
---@param plan hpxcl.compiler.Plan
---@return hpxcl.parallel.Needs
function Needs.new(plan)
  local ranges, slots = plan.ranges, {}
  for _, enter in ipairs(plan.uses.regions) do
    slots[enter] = ranges:of(enter[1], not enter.detail.shared and enter.block or nil)
  end
  for _, target in ipairs(plan.sums) do
    for _, add in ipairs(target.adds) do
      slots[add] = add.kind == "integer" and ranges:of(add[3], add.block) or Ranges.UNKNOWN
    end
  end
  return setmetatable({ plan = plan, slots = slots }, Needs)
end

---Fills in a request's `inner` and `shared_bytes`. Raises `limit` if the arrays cannot fit.
---@param layout hpxcl.layouts.Layout
---@param request hpxcl.layouts.Request
---@param high number[] the high ends of the slots
---@return table<hpxcl.ir.Node, integer> by pointer, the bytes for one team
function Needs:of_teams(layout, request, high)
  request.inner, request.shared_bytes = nil, 0
  if not self.plan.uses.regions[1] then return NOTHING end
  local sizes = {}
  for _, enter in ipairs(self.plan.uses.regions) do
    local turns, shared = math.max(high[self.slots[enter]], 0), enter.detail.shared
    request.inner = math.max(request.inner or 0, turns < 2 ^ 52 and turns or math.huge)
    if shared then
      local bytes = math.max((turns * shared.size + SHARED_ALIGNMENT - 1) // SHARED_ALIGNMENT, 1)
        * SHARED_ALIGNMENT
      sizes[shared.parameter], request.shared_bytes =
        math.tointeger(bytes), request.shared_bytes + bytes
    end
  end
  local room = layout.shared_memory - layout.reserved_memory
  if request.shared_bytes > room then
    local format = "the arrays from hpxcl.zeros need %.0f bytes for one index, and this device "
      .. "has room for %d; use smaller ones, or a buffer"
    error(core.error("limit", format:format(request.shared_bytes, room)))
  end
  return sizes
end

local function count_bins(data, given)
  local function value_of(node) return node.value or given[node] end
  local extent, count = 1, 1
  for axis = 1, data.rank do
    local length, stride = value_of(data[values.LENGTH[axis]]), value_of(data[values.STRIDE[axis]])
    extent = extent + math.max(length - 1, 0) * stride
  end
  while count < extent do
    count = 2 * count
  end
  return count
end

function Needs:bin_element(target, count, low, high)
  local element, most = target.adds[1].detail, 0
  if element.kind ~= "integer" then return element end
  for _, add in ipairs(target.adds) do
    most = most + math.max(-low[self.slots[add]], high[self.slots[add]])
  end
  local is_small = not self.plan.uses.has_loops and most * count < MAX_SMALL_SUM
  return is_small and elements.i32 or elements.i64
end

---Fills in a request's `bins` and `bin_bytes`.
---@param layout hpxcl.layouts.Layout
---@param request hpxcl.layouts.Request
---@param given hpxcl.parallel.Given
---@param low number[] the ends of the slots
---@param high number[]
---@return table<hpxcl.ir.Node, hpxcl.ir.Bins> by pointer
---@return string key equal for equal bins
function Needs:of_sums(layout, request, given, low, high)
  request.bins, request.bin_bytes = 0, 0
  if given.is_aliased or not self.plan.sums[1] then return NOTHING, "" end
  local bins, key = {}, {}
  for n, target in ipairs(self.plan.sums) do
    local element = self:bin_element(target, request.count, low, high)
    local size = count_bins(target.data, given)
    key[n] = "-"
    if element.size < 8 or not layout.lacks.atomics64 then
      bins[target.pointer], key[n] =
        { kind = element.kind, element = element, size = size, name = "bins" .. n },
        element.name .. size
      request.bins, request.bin_bytes = request.bins + size, request.bin_bytes + size * element.size
    end
  end
  return bins, table.concat(key)
end

return Needs
