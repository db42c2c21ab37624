-- Removes what translation leaves behind: unused nodes, and jumps that decide nothing.

local operations = require "hpxcl.compiler.operations"

local simplify = {}

local function filter(list, keep)
  local kept = {}
  for _, item in ipairs(list) do
    if keep(item) then kept[#kept + 1] = item end
  end
  return kept
end

---For each phi, the nodes that edges move into it.
---@param graph hpxcl.compiler.Graph
---@return table<table, table[]>
function simplify.phi_sources(graph)
  local sources = {}
  for _, block in ipairs(graph.blocks) do
    for _, edge in ipairs(block.edges) do
      for _, move in ipairs(edge.moves) do
        sources[move.phi] = sources[move.phi] or {}
        table.insert(sources[move.phi], move.value)
      end
    end
  end
  return sources
end

---The set of nodes on which the graph's writes, checks, branches and result depend.
---@param graph hpxcl.compiler.Graph
---@param without_hoisted boolean? leave out the checks that the launcher makes
---@return table<table, true>
function simplify.needed(graph, without_hoisted)
  local sources, needed, pending = simplify.phi_sources(graph), {}, {}
  local function need(node)
    if not node or needed[node] or without_hoisted and node.is_hoisted then return end
    needed[node], pending[#pending + 1] = true, node
  end
  need(graph.result)
  for _, block in ipairs(graph.blocks) do
    need(block.condition)
    for _, node in ipairs(block.nodes) do
      local operation = operations[node.op]
      if operation.writes or operation.fails and not node.only_if_used then need(node) end
    end
  end
  for node in function() return table.remove(pending) end do
    for _, argument in ipairs(sources[node] or node) do
      need(argument)
    end
  end
  return needed
end

local function remove_unused(graph)
  local needed = simplify.needed(graph)
  for _, block in ipairs(graph.blocks) do
    block.nodes = filter(block.nodes, function(node) return needed[node] end)
    for _, edge in ipairs(block.edges) do
      edge.moves = filter(edge.moves, function(move) return needed[move.phi] end)
    end
  end
end

local function count_entries(graph)
  local entries = { [graph.blocks[1]] = 1 }
  for _, block in ipairs(graph.blocks) do
    for _, edge in ipairs(block.edges) do
      entries[edge.block] = (entries[edge.block] or 0) + 1
    end
  end
  return entries
end

local function only_edge(block) return not block.condition and block.edges[1] end

-- A block with one way in joins the block that always leads to it.
local function join_chains(graph)
  local entries, joined = count_entries(graph), {}
  for _, block in ipairs(graph.blocks) do
    local edge = not joined[block] and only_edge(block)
    while edge and entries[edge.block] == 1 and #edge.moves == 0 do
      local follower = edge.block
      table.move(follower.nodes, 1, #follower.nodes, #block.nodes + 1, block.nodes)
      block.edges, block.condition, joined[follower] = follower.edges, follower.condition, true
      edge = only_edge(block)
    end
  end
  graph.blocks = filter(graph.blocks, function(block) return not joined[block] end)
end

-- An edge to an empty block with no other way in takes the place of that block's own edge.
local function skip_empty_blocks(graph)
  local entries, skipped = count_entries(graph), {}
  for _, block in ipairs(graph.blocks) do
    for n, edge in ipairs(block.edges) do
      local empty = edge.block
      if entries[empty] == 1 and #edge.moves == 0 and #empty.nodes == 0 and only_edge(empty) then
        block.edges[n], skipped[empty] = only_edge(empty), true
      end
    end
  end
  graph.blocks = filter(graph.blocks, function(block) return not skipped[block] end)
end

local function put_exit_last(graph)
  for n, block in ipairs(graph.blocks) do
    if #block.edges == 0 then return table.insert(graph.blocks, (table.remove(graph.blocks, n))) end
  end
end

---@param graph hpxcl.compiler.Graph
function simplify.run(graph)
  remove_unused(graph)
  join_chains(graph)
  skip_empty_blocks(graph)
  put_exit_last(graph)
end

return simplify
