-- A Lua kernel on a group: the setup that parallel/setups.lua gives for one.
--
-- Its cut is kept for as long as nothing changes that it was made from. So a launch costs each
-- member the same, however many there are.

local Copies = require "hpxcl.group.atomics"
local Setups = require "hpxcl.parallel.setups"
local core = require "hpxcl.core"
local cut_range = require "hpxcl.group.cut"
local launch = require "hpxcl.parallel.launch"
local layouts = require "hpxcl.compiler.layouts"
local parts = require "hpxcl.group.parts"
local reach = require "hpxcl.compiler.passes.reach"
local stages = require "hpxcl.compiler.stages"
local values = require "hpxcl.compiler.front.values"

local locate, survey, unpack = core.locate, core.survey, table.unpack

local INDICES_PER_UNIT = 2048 -- that keep a GPU's multiprocessor busy

---What all of a plan's launches on groups share.
---@class hpxcl.group.Shared
---@field reach hpxcl.passes.Reach
---@field part hpxcl.parallel.Setups
---@field finale hpxcl.parallel.Setups?
---@field pointers integer[] the numbers of the parameters that have views
---@field leaves integer[] and of those that the footprints depend on
---@field loose table<hpxcl.ir.Node, integer> and of the other integers that a setup depends on
---@field has_warned boolean?

---@class hpxcl.group.Setup
---@field owner hpxcl.parallel.Setups
---@field shared hpxcl.group.Shared
---@field given table
---@field seen any[] what the rest were made from
---@field is_planned boolean?
---@field views table<hpxcl.ir.Node, hpxcl.group.View>
---@field cut hpxcl.group.Cut? absent if the first member is to run the kernel as any device would
---@field arranged hpxcl.group.Launch[]
---@field launches hpxcl.group.Launch[]? the same, once they are built
---@field finale hpxcl.group.Launch?
---@field alone hpxcl.parallel.Setup? the first member's, for the whole range
local Spread = { is_spread = true }
Spread.__index = Spread

local function share(owner)
  local plan = owner.plan
  local part, finale = stages.of(plan)
  local shared = { reach = reach.find(plan), pointers = {}, leaves = {}, loose = {} }
  shared.part, shared.finale = Setups.new(part), finale and Setups.new(finale)
  local is_leaf, is_result = {}, {}
  for _, leaf in ipairs(shared.reach.ranges.leaves) do
    is_leaf[leaf] = true
  end
  for pointer in pairs(plan.uses.accesses) do
    is_result[pointer] = not part.uses.accesses[pointer]
  end
  for n, parameter in ipairs(plan.parameters) do
    if is_leaf[parameter] then table.insert(shared.leaves, n) end
    if owner:is_free(parameter) and not is_leaf[parameter] then shared.loose[parameter] = n end
    if shared.reach.accesses[parameter] and not is_result[parameter] then
      table.insert(shared.pointers, n)
    end
  end
  return shared
end

---@param owner hpxcl.parallel.Setups
---@param given table
---@return hpxcl.group.Setup
function Spread.new(owner, given)
  owner.shared = owner.shared or not owner.plan.each and share(owner) or nil
  local own = values.changed(given, {})
  return setmetatable({ owner = owner, shared = owner.shared, given = own, seen = {} }, Spread)
end

---Whether it can also make a launch with other values. `plan` keeps up with the loose ones.
---@param given hpxcl.parallel.Given
---@return boolean
function Spread:can_follow(given)
  for key, value in next, given do
    if self.given[key] ~= value and not (self.shared and self.shared.loose[key]) then
      return false
    end
  end
  return true
end

-- Planning ----------------------------------------------------------------------------------------

-- Of views, only how they lie to each other matters: a script may swap two arrays at no cost.
function Spread:has_changed(group, arguments)
  local seen, shared, at, has_changed = self.seen, self.shared, 0, false
  local function see(value)
    at = at + 1
    if seen[at] ~= value then
      seen[at], has_changed = value, true
    end
  end
  see(survey(group))
  for _, n in ipairs(shared and shared.leaves or {}) do
    see(arguments[n])
  end
  local first_of, offsets = {}, {}
  for _, n in ipairs(shared and shared.pointers or {}) do
    local memory, offset, size, is_strided, is_aligned = locate(arguments[n])
    first_of[memory], offsets[n] = first_of[memory] or n, offset
    see(first_of[memory])
    see(offset - offsets[first_of[memory]])
    see(size << 2 | (is_strided and 2 or 0) | (is_aligned and 1 or 0))
  end
  return has_changed
end

function Spread:take_loose(arguments)
  local given, has_moved = self.given, false
  for parameter, n in next, self.shared and self.shared.loose or {} do
    if given[parameter] and given[parameter] ~= arguments[n] then
      given[parameter], has_moved = arguments[n], true
    end
  end
  return has_moved
end

-- Parts are arranged for the whole range, so those with the same kernel stand or fall together.
function Spread:still_serves(space)
  if self.alone or not self.cut then return false end
  local given, finale, has_served = self.given, self.finale, {}
  for _, ready in ipairs(self.arranged) do
    if not (has_served[ready.widths] or ready.owner:serves(ready, space, given)) then
      return false
    end
    has_served[ready.widths] = true
  end
  return not finale or finale.owner:serves(finale, finale.space, given)
end

function Spread:new_request(space, group, arguments)
  local plan, shared = self.owner.plan, self.shared
  local request = { reach = shared.reach, space = space, values = {}, views = {}, pointers = {} }
  for _, n in ipairs(shared.leaves) do
    request.values[plan.parameters[n]] = arguments[n]
  end
  for _, n in ipairs(shared.pointers) do
    local pointer, memory, offset, size, is_strided, is_aligned =
      plan.parameters[n], locate(arguments[n])
    if not is_aligned then return nil end -- it will be copied, with its neighbours' shares
    request.views[pointer] =
      { memory = memory, offset = offset, size = size, is_strided = is_strided, number = n }
    table.insert(request.pointers, pointer)
  end
  request.is_reduction = plan.combine ~= nil
  if plan.uses.has_loops and not self.owner.traits.loops_in_step then
    request.least_to_deal = INDICES_PER_UNIT * group:info().compute_units // #group.members + 1
  end
  for n, member in ipairs(group.members) do
    request.lead = request.lead or member == core.lead(group) and n or nil
  end
  function request.share(count) return core.cut(group, count) end
  return request
end

---Brings the cut up to date.
---@param space hpxcl.parallel.Space
---@param group any
---@param arguments any[] the values of the plan's parameters
function Spread:plan(space, group, arguments)
  local was_planned = self.is_planned
  self.is_planned = false -- until the end, in case of an error
  local has_moved, has_changed = self:take_loose(arguments), self:has_changed(group, arguments)
  self.is_planned = was_planned and not has_changed and (not has_moved or self:still_serves(space))
  if self.is_planned then return end
  self.cut, self.launches, self.finale, self.alone = nil, nil, nil, nil
  local request = self.shared and space.count > 0 and self:new_request(space, group, arguments)
  if request then
    self.cut, self.views = cut_range(request), request.views
    self.arranged = parts.arrange(self.shared.part, self.given, request, self.cut, group.members)
  end
  self.is_planned = true
end

---The setup that the group's first member would have for the whole range.
---@param space hpxcl.parallel.Space
---@param group any
---@return hpxcl.parallel.Setup
function Spread:on_lead(space, group)
  self.alone = self.alone or self.owner:arrange(layouts.of[core.lead(group)], space, self.given)
  return self.alone
end

function Spread:warn(group)
  if self.shared.has_warned then return end
  self.shared.has_warned = true
  local format = "hpxcl: %sthis kernel runs on %s alone, because its writes to '%s' cannot be kept "
    .. "apart; see hpxcl.explain\n"
  io.stderr:write(format:format(core.where(), core.lead(group).id, self.cut.obstacle.detail.name))
end

function Spread:build(space, group)
  launch.warn_of_race(self.owner.plan, space)
  if self.cut.obstacle then self:warn(group) end
  parts.build(self.arranged)
  self.finale = self.shared.finale
    and parts.finale(self.shared.finale, self.given, #self.cut.parts, core.lead(group))
  self.launches = self.arranged
end

-- Running -----------------------------------------------------------------------------------------

-- Reductions into one variable run one after another, so they can use the same memory again.
local kept_for = setmetatable({}, { __mode = "k" })

local function memory_for(into, group, words)
  local kept = into and kept_for[into]
  if kept and kept.group == group and #kept.totals == words then return kept end
  kept = { group = group, totals = group:buffer("u64", words) }
  if into then kept_for[into] = kept end
  return kept
end

function Spread:add_parts(batch, arguments, kept, combined)
  local count, counters = #self.shared.part.plan.parameters, {}
  for _, ready in ipairs(self.launches) do
    local space, number = ready.space, ready.number
    for _, each in ipairs(combined) do
      arguments[each.number] = each.copies:of(number)
    end
    if kept then
      kept[number] = kept[number] or {}
      space.into = kept[number]
    end
    for n, gap in ipairs(ready.gaps) do
      arguments[count + 2 * n - 1], arguments[count + 2 * n] = arguments[gap.number], gap.at
    end
    ready.batch, space.counters = batch, counters
    ready.run(ready, space, ready.member, unpack(arguments, 1, count + 2 * #ready.gaps))
    space.into, space.counters = nil, nil
  end
  return counters
end

function Spread:new_copies(group, arguments)
  local list = {}
  for n, pointer in ipairs(next(self.cut.combined) and self.owner.plan.parameters or {}) do
    if self.cut.combined[pointer] then
      local action = self.shared.reach.combinable[pointer]
      local copies = Copies.new(group, arguments[n], action, self.cut.parts, pointer)
      table.insert(list, { number = n, copies = copies })
    end
  end
  return list
end

function Spread:finish(batch, space, arguments)
  local finale = self.finale
  if not finale then return batch:finish(space.options) end
  finale.batch, finale.space.whole_options, finale.space.metatables =
    batch, space.options, space.metatables
  local count = #finale.variant.plan.parameters
  local future = finale.run(finale, finale.space, finale.member, unpack(arguments, 1, count))
  finale.space.whole_options, finale.space.metatables = nil, nil
  return future
end

function Spread:run(space, group, ...)
  local arguments = { ... }
  self:plan(space, group, arguments)
  if not self.cut then
    local alone = self:on_lead(space, group)
    return alone.run(alone, space, core.lead(group), ...)
  end
  if not self.launches then self:build(space, group) end
  local batch <close> = core.batch(group)
  local plan, part_count = self.owner.plan, #self.cut.parts
  local combined = self:new_copies(group, arguments)
  local kept = plan.combine and memory_for(space.into, group, part_count * #plan.identity)
  local totals <close> = kept and not space.into and kept.totals or nil
  arguments[#plan.parameters + 1] = totals or kept and kept.totals

  local counters = self:add_parts(batch, arguments, space.into and kept, combined)
  batch:issue(space.options)
  launch.count_replays(counters)
  for _, each in ipairs(combined) do
    each.copies:fold(batch)
  end
  return self:finish(batch, space, arguments)
end

return Spread
