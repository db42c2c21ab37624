-- Gives each work-item a team of threads. All of them run the outer function, and each takes its
-- share of every inner loop. Only the leader changes memory outside those loops, and barriers keep
-- the team's accesses in the order of the text.

local Copier = require "hpxcl.compiler.ir.copier"
local constant = require("hpxcl.compiler.ir.node").constant
local operations = require "hpxcl.compiler.ir.operations"
local variation = require "hpxcl.compiler.passes.variation"

local teams = {}

local function is_access(node)
  return operations[node.op].takes[1] == "pointer" and node.op ~= "advance"
end
local function is_write(node) return is_access(node) and operations[node.op].writes end

local IS_EFFECT = { print = true, bin_add = true }
local function is_effect(node) return IS_EFFECT[node.op] or is_write(node) end

---For each node inside an inner loop, that loop's region.
---@param graph hpxcl.ir.Graph
---@return table<hpxcl.ir.Node, hpxcl.ir.Region>
function teams.regions_of(graph)
  local regions, at_end = {}, {}
  for _, block in ipairs(graph.blocks) do
    local region = block.entries[1] and at_end[block.entries[1].from]
    for _, node in ipairs(block.nodes) do
      if node.op == "team_leave" then region = nil end
      regions[node] = region
      if node.op == "team_enter" then region = node.detail end
    end
    at_end[block] = region
  end
  return regions
end

---What each region does: whether it `writes` memory, and whether it `can_fail`.
---@param graph hpxcl.ir.Graph
---@param regions table<hpxcl.ir.Node, hpxcl.ir.Region>
---@return table<hpxcl.ir.Region, { writes: boolean?, can_fail: boolean? }>
local function conduct_of(graph, regions)
  local conduct = {}
  for node in graph:nodes() do
    if node.op == "team_enter" then conduct[node.detail] = {} end
    local own = conduct[regions[node]]
    if own then
      own.writes = own.writes or is_write(node)
      own.can_fail = own.can_fail or node.op == "check"
    end
  end
  return conduct
end

-- The nodes that need a barrier before them. What happened since the last is tracked in two bits.
local READ, WRITTEN = 1, 2

local function find_barriers(graph, regions)
  local conduct, needs_barrier, at_end = conduct_of(graph, regions), {}, {}
  for _, block in ipairs(graph.blocks) do
    local since = block.loop and not block.loop.region and READ | WRITTEN or 0
    for _, edge in ipairs(block.entries) do
      since = since | (at_end[edge.from] or 0)
    end
    for _, node in ipairs(block.nodes) do
      local writes = node.op == "team_enter" and conduct[node.detail].writes or is_write(node)
      if not regions[node] and (node.op == "team_enter" or is_access(node)) then
        needs_barrier[node] = since & (writes and READ | WRITTEN or WRITTEN) ~= 0
        since = (needs_barrier[node] and 0 or since) | (writes and READ | WRITTEN or READ)
      elseif node.op == "team_reduce" then
        since = since & WRITTEN -- every thread has used what it loaded
      end
    end
    at_end[block] = since
  end
  return needs_barrier
end

---@param graph hpxcl.ir.Graph
---@param size integer threads in a team
---@param is_volatile fun(load: hpxcl.ir.Node): boolean whether other teams may change what it reads
---@return hpxcl.ir.Graph
function teams.spread(graph, size, is_volatile)
  local regions = teams.regions_of(graph)
  local needs_barrier = size > 1 and find_barriers(graph, regions) or {}
  return Copier.rewrite(graph, function(old, copier, lane)
    local new, op = copier.graph, old.op
    if op == "team_size" then return constant(size) end
    if size == 1 then
      if op == "team_reduce" then return (Copier.arguments(old, lane)) end
      return (op == "team_start" or op == "team_enter" or op == "team_leave") and constant(0) or nil
    end
    if needs_barrier[old] then new:compute "team_sync" end
    if op == "team_start" then
      return new:compute(
        "select",
        new:compute "team_is_live",
        new:add("team_rank", size),
        Copier.arguments(old, lane)
      )
    end
    local may_differ = op == "poll" or op == "load" and is_volatile(old)
    if regions[old] or not (is_effect(old) or may_differ) then return nil end
    -- All threads must see one value, or they would part ways.
    local copy = copier:clone(old, lane)
    copy.is_solo = is_effect(old) or nil
    return copy.kind and new:compute("team_share", copy) or copy
  end)
end

local WAITS = { team_sync = true, team_reduce = true, team_share = true }

---Whether teams with different indices reach the same barriers, and so can share a block.
---@param graph hpxcl.ir.Graph spread over teams
---@return boolean
function teams.can_share_block(graph)
  local varies, regions, may_have_left = variation.of(graph), teams.regions_of(graph), false
  local conduct, parts_ways = conduct_of(graph, regions), {}
  for _, stretch in ipairs(varies.stretches or {}) do
    for number = stretch.first.number + 1, stretch.last.number - 1 do
      parts_ways[number] = stretch
    end
  end
  for node in graph:nodes() do
    local stretch = parts_ways[node.block.number]
    if WAITS[node.op] or node.op == "team_leave" and conduct[node.detail].can_fail then
      if may_have_left or stretch and stretch.mask ~= 0 then return false end
      if stretch then stretch.waits = true end
    elseif
      node.op == "check"
      and not regions[node]
      and (varies.masks[node[1]] ~= 0 or stretch and stretch.mask ~= 0)
    then
      if stretch and stretch.waits then return false end
      may_have_left = true
    end
  end
  return varies.stretches ~= nil
end

return teams
