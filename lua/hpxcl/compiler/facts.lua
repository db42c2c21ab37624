-- Finds what the branches taken so far say about integers, as `if i > 1` does for `x[i - 1]`.

---One integer `node` is unequal to `other`, or below or above it by at least `gap`.
---@class hpxcl.compiler.Fact
---@field node table
---@field relation "below"|"above"|"unequal"
---@field other table
---@field gap integer?

local function facts_of(condition, is_true)
  local op, x, y = condition.op, condition[1], condition[2]
  if op == "negate" then return facts_of(x, not is_true) end
  if op ~= "lt" and op ~= "le" and op ~= "eq" or x.kind ~= "integer" then return {} end
  if op == "eq" then
    if is_true then return {} end
    return {
      { node = x, relation = "unequal", other = y },
      { node = y, relation = "unequal", other = x },
    }
  end
  local gap = (op == "lt") == is_true and 1 or 0
  if not is_true then
    x, y = y, x
  end
  return {
    { node = x, relation = "below", other = y, gap = gap },
    { node = y, relation = "above", other = x, gap = gap },
  }
end

local function in_both(a, b)
  local in_b, common = {}, {}
  for _, fact in ipairs(b) do
    in_b[fact] = true
  end
  for _, fact in ipairs(a) do
    if in_b[fact] then common[#common + 1] = fact end
  end
  return common
end

---For each block, the facts that hold on every path to it, earliest first.
---@param graph hpxcl.compiler.Graph
---@return table<hpxcl.compiler.Block, hpxcl.compiler.Fact[]>
return function(graph)
  local at, learnt = { [graph.blocks[1]] = {} }, {}
  local pending = { graph.blocks[1] }
  for _, block in ipairs(pending) do
    for n, edge in ipairs(block.edges) do
      learnt[edge] = learnt[edge] or block.condition and facts_of(block.condition, n == 1) or {}
      local facts = table.move(at[block], 1, #at[block], 1, {})
      table.move(learnt[edge], 1, #learnt[edge], #facts + 1, facts)
      local before = at[edge.block]
      at[edge.block] = before and in_both(before, facts) or facts
      if not before or #at[edge.block] < #before then pending[#pending + 1] = edge.block end
    end
  end
  return at
end
