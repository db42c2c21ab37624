-- Lets a launch be cancelled. A loop whose turns the ranges cannot bound polls the report in each
-- turn, and the work-item leaves as it would for a failed check. Other loops stay as they are.

local Ranges = require "hpxcl.compiler.passes.ranges"

local MAX_TURNS = 2 ^ 30 -- below what a 32-bit count from memory may be

-- Rough costs, in simple instructions, which space out the polls of a GPU.
local SLOW_COST, MAX_COST = 32, 1 << 18
local SHARED_TURNS = 64 -- that one thread may have of an inner range
local IS_SLOW = {}
for op in
  ([[idiv mod remainder float_div float_mod float_pow atan2 fmod sqrt acos asin cos cosh exp log
  log10 log2 sin sinh tan tanh team_enter atomic_add atomic_min atomic_max atomic_exchange
  atomic_cas]]):gmatch "%S+"
do
  IS_SLOW[op] = true
end

-- The report has failed already, so this is never seen.
---@type hpxcl.ir.Message
local LEAVING = { template = "", code = "failed" }

---@class hpxcl.passes.Loop
---@field header hpxcl.ir.Block
---@field outer hpxcl.passes.Loop?
---@field cost integer of a turn, without the loops inside
---@field counters { value: integer, step: integer }[] slots

local polls = {}

local function find_counters(header, ranges)
  local counters, back = {}, header.entries[#header.entries]
  for _, phi in ipairs(header.phis) do
    local step = Ranges.step_of(phi)
    if step and ranges:of(phi) ~= Ranges.UNKNOWN then
      table.insert(counters, { value = ranges:of(phi), step = ranges:of(step, back.from) })
    end
  end
  return counters
end

local function cost_of(block)
  local cost = 0
  for _, node in ipairs(block.nodes) do
    cost = cost + (IS_SLOW[node.op] and SLOW_COST or 1)
  end
  return cost
end

---The loops of a graph, each after those inside it.
---@param graph hpxcl.ir.Graph
---@param ranges hpxcl.passes.Ranges
---@return hpxcl.passes.Loop[]
function polls.find(graph, ranges)
  local found, loop = {}, nil
  for _, block in ipairs(graph.blocks) do
    if block.loop then
      loop = { header = block, outer = loop, cost = 1, counters = find_counters(block, ranges) }
    end
    if loop then loop.cost = loop.cost + cost_of(block) end
    while loop and loop.header.loop.latch == block do
      found[#found + 1], loop = loop, loop.outer
    end
  end
  return found
end

local function most_turns(loop, low, high)
  local turns = math.huge
  for _, counter in ipairs(loop.counters) do
    local least_step = math.max(low[counter.step], -high[counter.step])
    local span = math.max(high[counter.value] - low[counter.value], 0)
    if least_step >= 1 then turns = math.min(turns, span / least_step + 1) end
  end
  return turns
end

-- Coarse, so that sizes which keep changing make few variants.
local function rounded(cost)
  local power = 1
  while 2 * power < math.min(cost, MAX_COST) do
    power = 4 * power
  end
  return power
end

---For the header of each loop that must poll, the cost of a turn; and a key for that choice. An
---inner range does not poll, any more than the outer one.
---@param loops hpxcl.passes.Loop[]
---@param low number[] the ends of the slots
---@param high number[]
---@return table<hpxcl.ir.Block, integer>, string
function polls.choose(loops, low, high)
  if not loops[1] then return {}, "" end
  local costs, inside, key = {}, {}, {}
  for n, loop in ipairs(loops) do
    local cost, turns = loop.cost + (inside[loop] or 0), most_turns(loop, low, high)
    if loop.header.loop.region then
      turns = math.min(turns, SHARED_TURNS)
    elseif turns > MAX_TURNS then
      costs[loop.header], turns = rounded(cost), 0 -- it counts its own
      key[#key + 1] = n .. ":" .. rounded(cost)
    end
    if loop.outer then inside[loop.outer] = (inside[loop.outer] or 0) + turns * cost end
  end
  return costs, table.concat(key, " ")
end

---Polls at the start of a turn.
---@param graph hpxcl.ir.Graph being built
---@param cost integer of the turn
function polls.add(graph, cost) graph:add("check", LEAVING, graph:add("poll", { cost = cost })) end

return polls
