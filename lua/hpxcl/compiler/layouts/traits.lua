-- What a layout wants to know of a plan, whatever the launch.

local Copier = require "hpxcl.compiler.ir.copier"
local constant = require("hpxcl.compiler.ir.node").constant
local flow = require "hpxcl.compiler.ir.flow"
local lanes = require "hpxcl.compiler.passes.lanes"
local simplify = require "hpxcl.compiler.passes.simplify"
local strides = require "hpxcl.compiler.passes.strides"
local teams = require "hpxcl.compiler.passes.teams"
local variation = require "hpxcl.compiler.passes.variation"

local MAX_SHORT = 300 -- nodes
local TRIAL_ROWS = 8

---@class hpxcl.layouts.Traits
---@field size integer nodes, without the checks that a launch can make
---@field is_light boolean a work-item takes little time
---@field can_join boolean work-items can be lanes of one thread
---@field stream_width integer how many lanes would fill a vector of some access; 1 if none would
---@field loops_in_step boolean it has loops, and neighbouring work-items go round them together
---@field loops_are_dense boolean in them, neighbours touch the same or neighbouring elements
---@field loops_share_both_ways boolean some load in them is the same along each of two dimensions
---Most of what a work-item loads, the next along the second dimension does too.
---@field rows_share boolean?
---@field clamps boolean? some access moves by one element, but for where it is clamped or wrapped
---@field transposes boolean? some access walks memory fastest along the second dimension
---@field walks_columns boolean? neighbouring teams, not a team's threads, touch neighbouring memory

local function as_one_thread(plan)
  local is_hoistable = {}
  for _, hoistable in ipairs(plan.hoistable) do
    is_hoistable[hoistable.check] = true
  end
  local graph = Copier.rewrite(
    plan.item,
    function(old) return is_hoistable[old] and constant(true) or nil end
  )
  return simplify(
    plan.uses.regions[1] and teams.spread(graph, 1, function() return false end) or graph
  )
end

local function count_loads(graph)
  local count = 0
  for node in graph:nodes() do
    if node.op == "load" then count = count + 1 end
  end
  return count
end

local function rows_share(graph, dimension)
  local offsets = {}
  for n = 1, TRIAL_ROWS do
    offsets[n] = { [dimension] = n - 1 }
  end
  return 2 * count_loads(lanes.join(graph, offsets)) < TRIAL_ROWS * count_loads(graph)
end

local function walks_columns(plan)
  local accesses, along_turns = strides.accesses(plan.item), 0
  for _, block in ipairs(plan.item.blocks) do
    for _, phi in ipairs(block.loop and block.loop.region and block.phis or {}) do
      if flow.sources(phi)[1].op == "team_start" then
        along_turns = along_turns + strides.closeness(accesses, phi)
      end
    end
  end
  return along_turns < 0 and strides.closeness(accesses, plan.item.inputs[plan.order[1]]) > 0
end

local function add_loop_traits(traits, graph, order, varies)
  local tile, depths =
    variation.bit(order[1]) | variation.bit(order[2] or order[1]), flow.loop_depths(graph)
  for _, stretch in ipairs(varies.stretches) do
    for number = stretch.first.number, stretch.last.number do
      if depths[graph.blocks[number]] > 0 and stretch.mask & tile ~= 0 then return end
    end
  end
  local slope, shared_along = strides.along(graph.inputs[order[1]]), 0
  traits.loops_in_step, traits.loops_are_dense = true, true
  for _, access in ipairs(strides.accesses(graph)) do
    if access.is_in_loop then
      traits.loops_are_dense = traits.loops_are_dense and strides.of(access.node, slope) <= 1
      shared_along = shared_along | tile & ~varies.masks[access.node]
    end
  end
  traits.loops_share_both_ways = order[2] ~= nil and shared_along == tile
end

---@param plan hpxcl.compiler.Plan
---@return hpxcl.layouts.Traits
return function(plan)
  local has_loops, order = plan.uses.has_loops, plan.order
  local graph = plan.uses.size > 2 * MAX_SHORT and plan.item or as_one_thread(plan)
  local is_short = graph.size <= MAX_SHORT
  local traits = { size = graph.size, is_light = is_short and not has_loops, stream_width = 1 }
  traits.walks_columns = plan.uses.regions[1] and walks_columns(plan)
  local varies = is_short and variation.of(graph)
  traits.can_join = varies and varies.stretches ~= nil and not plan.demand.pools[1] or false
  for _, region in ipairs(plan.uses.regions) do
    if region.detail.shared then traits.can_join = false end
  end
  if not traits.can_join then return traits end
  if has_loops then
    add_loop_traits(traits, graph, order, varies)
    return traits
  end
  local fastest = graph.inputs[order[1]]
  local slope, strict_slope = strides.along(fastest), strides.along(fastest, true)
  local slope_down = strides.along(graph.inputs[order[2] or order[1]])
  for _, access in ipairs(strides.accesses(graph)) do
    local node = access.node
    local stride = strides.of(node, slope)
    traits.clamps = traits.clamps or stride == 1 and strides.of(node, strict_slope) ~= 1
    traits.transposes = traits.transposes
      or stride == strides.FAR and strides.of(node, slope_down) == 1
    if
      (node.op == "load" or node.op == "store")
      and slope(node[2]) == 1
      and flow.is_always_run(graph, node.block)
    then
      traits.stream_width = math.max(traits.stream_width, lanes.vector_width(node.detail))
    end
  end
  traits.rows_share = order[2] and rows_share(graph, order[2])
  return traits
end
