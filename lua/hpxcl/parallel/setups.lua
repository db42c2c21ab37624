-- Works out how to launch a plan for given sizes: which checks the ranges prove, how the range is
-- laid over the device, and so which variant runs.

local Needs = require "hpxcl.parallel.needs"
local Ranges = require "hpxcl.compiler.passes.ranges"
local arrange_scan = require "hpxcl.compiler.layouts.scan"
local checks = require "hpxcl.compiler.passes.checks"
local find_traits = require "hpxcl.compiler.layouts.traits"
local launch = require "hpxcl.parallel.launch"
local narrow = require "hpxcl.compiler.passes.narrow"
local overwrites_of = require "hpxcl.parallel.overwrites"
local polls = require "hpxcl.compiler.passes.polls"
local pools = require "hpxcl.compiler.passes.pools"
local values = require "hpxcl.compiler.front.values"
local variants = require "hpxcl.compiler.variants"
local widths = require "hpxcl.parallel.widths"

local LENGTH, STRIDE = values.LENGTH, values.STRIDE

-- Sizes that keep changing must not keep the compiler busy.
local MAX_PARTLY_CHECKED = 4
local MAX_SMALL_COUNT = (1 << 31) - (1 << 20)
local MAX_SIMPLE = 24 -- nodes of a kernel that is as fast with 64-bit integers

---What a setup is made from: the space's list items, the watched parameters' values, and these.
---@class hpxcl.parallel.Given
---@field [integer|hpxcl.ir.Node] any
---@field layout hpxcl.layouts.Layout
---@field wish string|integer|false
---@field is_aliased boolean?
---@field is_recorded boolean?
---@field setup hpxcl.parallel.Setup|hpxcl.group.Setup|nil the one that serves

---@class hpxcl.parallel.Setup
---@field given hpxcl.parallel.Given of its first launch
---@field polls_key string
---@field variant hpxcl.compiler.Variant
---@field widths hpxcl.parallel.Narrowing
---@field range table for the launch
---@field overwritten table<hpxcl.ir.Node, true> pointers
---@field shared_sizes table<hpxcl.ir.Node, integer> by pointer, the bytes for one team
---@field scan_words integer? what a scan's groups publish
---@field layout hpxcl.layouts.Layout
---@field owner hpxcl.parallel.Setups
---@field run function
---@field kernel any from the first launch on, as are the next three
---@field scratch table<hpxcl.ir.Node, userdata>?
---@field alone table|integer|nil the range for a launch without options
---@field skips table<hpxcl.ir.Node, integer>? by pointer, the bytes before its window
---@field partial_words integer? that the groups of a reduction need

---@class hpxcl.parallel.Setups
---@field plan hpxcl.compiler.Plan
---@field traits hpxcl.layouts.Traits
---@field watched table a list of the parameters whose values matter to a setup
---@field private is_axis table<hpxcl.ir.Node, true> those of them whose exact values do
---@field minds_aliasing boolean
---@field sizes_memory boolean the values decide how large its teams, bins or lists are
---@field wants_narrow boolean
---@field shared hpxcl.group.Shared? by its launches on groups
---@field seamed table<string, hpxcl.parallel.Setups>? see group/gaps.lua
---@field replays hpxcl.ir.Node? the parameter that counts them
---@field private needs hpxcl.parallel.Needs
---@field private overwrites hpxcl.parallel.Overwrites
---@field private checkings table<string, table> by the checks that remain
---@field private partly_checked integer how many of those keep some checks and drop others
---@field private variants table a tree, by the choices
---The rest are of the launch that is being arranged. They are kept to spare the collector.
---@field private low number[] the ends of the plan's slots
---@field private high number[]
---@field private choices table but for the shape and the bins
---@field private request table
---@field private branch table of `variants`, for its checks and polls
local Setups = {}
Setups.__index = Setups

-- Keys of many parts, without making a string of them: every path through a tree exists.
local Tree = {}
function Tree.__index(tree, key)
  tree[key] = setmetatable({}, Tree)
  return tree[key]
end

local IN_TURN = { { 1 } } -- by the number of dimensions, their order under a `block`
for last = 2, 8 do
  IN_TURN[last] = table.move(IN_TURN[last - 1], 1, last - 1, 1, { [last] = last })
end

local function always() return true end
local function never() return false end

local function divides(graph)
  for node in graph:nodes() do
    if node.op == "idiv" or node.op == "mod" or node.op == "to_float" and node[1].op == "input" then
      return true
    end
  end
  return false
end

function Setups:watch(nodes)
  for _, node in ipairs(nodes) do
    if node.op == "parameter" and not node.detail.role and not self.watched[node] then
      self.watched[node], self.watched[#self.watched + 1] = true, node
    end
  end
end

function Setups:watch_axes(data)
  for axis = 1, data.rank do
    local length, stride = data[LENGTH[axis]], data[STRIDE[axis]]
    self:watch { length, stride }
    self.is_axis[length], self.is_axis[stride] = true, true
  end
end

---Whether it is an integer of which only the bounds matter to a setup.
---@param parameter hpxcl.ir.Node
---@return boolean
function Setups:is_free(parameter)
  return self.watched[parameter] and parameter.kind == "integer" and not self.is_axis[parameter]
end

---@param plan hpxcl.compiler.Plan
---@return hpxcl.parallel.Setups
function Setups.new(plan)
  local self = setmetatable({
    plan = plan,
    traits = find_traits(plan),
    watched = {},
    is_axis = {},
    needs = Needs.new(plan),
    overwrites = overwrites_of(plan),
    checkings = {},
    variants = setmetatable({}, Tree),
    choices = { bins = {} },
    low = {},
    high = {},
    partly_checked = 0,
  }, Setups)
  self.request = {
    plan = plan,
    traits = self.traits,
    counts = {},
    can_share_block = function() return self:can_share_block() end,
  }
  self.wants_narrow = plan.mode.dimensions > 1
    or plan.uses.has_loops
    or self.traits.size > MAX_SIMPLE
    or divides(plan.item)
  self.minds_aliasing = plan.mode.dimensions > 1 or plan.uses.has_loops or plan.sums[1] ~= nil
  self.sizes_memory = (plan.uses.regions[1] or plan.sums[1] or plan.demand.pools[1]) ~= nil
  for _, target in ipairs(plan.sums) do
    self:watch_axes(target.data)
  end
  for _, cover in ipairs(plan.covers) do
    self:watch_axes(cover.data)
  end
  self:watch(plan.ranges.leaves)
  if self.wants_narrow then
    local ranges = Ranges.new(plan.item)
    narrow.candidates(plan.item, ranges)
    self:watch(ranges.leaves)
  end
  for _, parameter in ipairs(plan.parameters) do
    if parameter.detail.role == "replays" then self.replays = parameter end
  end
  return self
end

---The checks that remain, given which of the hoistable ones hold.
---@param holds fun(hoistable: hpxcl.passes.Hoistable, low: number[], high: number[]): boolean
function Setups:checking(holds)
  local low, high = self.low, self.high
  local hoistable, kept, key = self.plan.hoistable, 0, ""
  for n = 1, #hoistable do
    if not holds(hoistable[n], low, high) then
      kept, key = kept + 1, key .. n .. " "
    end
  end
  if self.checkings[key] then return self.checkings[key] end
  if kept > 0 and kept < #hoistable then
    if self.partly_checked == MAX_PARTLY_CHECKED then return self:checking(never) end
    self.partly_checked = self.partly_checked + 1
  end
  local dropped = {}
  for _, own in ipairs(hoistable) do
    dropped[own.check] = holds(own, low, high) or nil
  end
  self.checkings[key] = { dropped = dropped, keeps_checks = kept > 0 }
  return self.checkings[key]
end

local function branch_for(tree, shape)
  tree = tree[shape.order][shape.style][shape.group or 0][shape.across][shape.down][shape.spacing]
  tree = tree[shape.team][shape.band or 0][shape.run or 0][shape.is_by_columns or false]
  return tree[shape.is_on_core or false]
end

function Setups:can_share_block()
  local branch = self.branch
  if rawget(branch, "can_share_block") == nil then
    branch.can_share_block = variants.can_share_block(self.plan, self.choices)
  end
  return branch.can_share_block
end

function Setups:ask(space)
  local request = self.request
  local order = space.block and IN_TURN[#self.plan.order] or self.plan.order
  for n = 1, #order do
    request.counts[n] = space[2 * order[n]]
  end
  request.order, request.count, request.block, request.team =
    order, space.count, space.block, space.team
  request.keeps_checks = self.choices.keeps_checks
  return request
end

-- Brings `low` and `high` up to date.
function Setups:evaluate(space, given, box)
  local function leaf(node)
    if box and box.low[node] then return box.low[node], box.high[node] end
    if node.op == "parameter" then return given[node] end
    local first = space[2 * node.detail - 1]
    return first, first + space[2 * node.detail] - 1
  end
  return leaf, self.plan.ranges:evaluate(leaf, self.low, self.high)
end

---@param layout hpxcl.layouts.Layout
---@param space hpxcl.parallel.Space
---@param given hpxcl.parallel.Given
---@param whole hpxcl.parallel.Space? that `space` is a part of, so that parts share kernels
---@param holds? fun(hoistable: hpxcl.passes.Hoistable): boolean in place of what the ranges prove
---@return hpxcl.parallel.Setup
function Setups:arrange(layout, space, given, whole, holds)
  local plan, leaf, low, high = self.plan, self:evaluate(whole or space, given)
  local checking = self:checking(holds or space.count == 0 and always or checks.holds)
  local polled, polls_key = polls.choose(plan.loops, low, high)
  local room, room_key = pools.plan(plan.demand, high)
  local choices = self.choices
  choices.dropped, choices.keeps_checks = checking.dropped, checking.keeps_checks
  choices.polled, choices.room, choices.is_small = polled, room, space.count <= MAX_SMALL_COUNT
  choices.is_recorded, choices.is_aliased = given.is_recorded, given.is_aliased
  self.branch = self.variants[checking][polls_key]

  local request = self:ask(space)
  local shared_sizes = self.needs:of_teams(layout, request, high)
  local bins, bins_key = self.needs:of_sums(layout, request, given, low, high)
  local shape, range, scan_words = (plan.each and arrange_scan or layout.arrange)(layout, request)

  local branch = self.branch[room_key][shape.gathers and bins_key or ""]
  branch = branch[choices.is_recorded or false][choices.is_aliased or false][choices.is_small]
  branch = branch_for(branch, shape)
  if not rawget(branch, "variant") then
    local own = values.changed(choices, { shape = shape, bins = shape.gathers and bins or nil })
    branch.variant = variants.new(plan, own, self.wants_narrow)
  end
  return {
    owner = self,
    variant = branch.variant,
    widths = widths.choose(branch.variant, leaf),
    layout = layout,
    given = given,
    polls_key = polls_key,
    range = range,
    scan_words = scan_words,
    shared_sizes = shared_sizes,
    overwritten = self.overwrites(whole or space, given),
    run = launch.first,
  }
end

-- What a box as a whole needs, some values in it may not. Those are to get their own kernel, which
-- is faster and may add up in another order.
local function is_leanest(setup)
  return not setup.variant.choices.keeps_checks
    and setup.polls_key == ""
    and setup.widths == setup.variant.narrowings[1]
end

---Whether a setup also suits other values, where the counts and options are the same.
---@param setup hpxcl.parallel.Setup
---@param space hpxcl.parallel.Space
---@param given hpxcl.parallel.Given
---@param box hpxcl.parallel.Box? and all of these, in place of the given ones
---@return boolean
function Setups:serves(setup, space, given, box)
  if self.sizes_memory or space.count == 0 then return false end
  if box and not is_leanest(setup) then return false end
  local leaf, low, high = self:evaluate(space, given, box)
  local choices, hoistable = setup.variant.choices, self.plan.hoistable
  for n = 1, #hoistable do
    local own = hoistable[n]
    if checks.holds(own, low, high) ~= (choices.dropped[own.check] or false) then return false end
  end
  return select(2, polls.choose(self.plan.loops, low, high)) == setup.polls_key
    and self.overwrites(space, given) == setup.overwritten
    and widths.find(setup.variant, leaf) == setup.widths
end

return Setups
