-- What to try when a function is refused. Each remedy makes the kernel less general, or larger, so
-- none is applied before it is needed.

local flow = require "hpxcl.compiler.ir.flow"

local remedies = {}

-- Fixes the captured values of a kind that some nodes depend on. True if any was not fixed yet.
local function fix_captures(nodes, kind)
  local seen, pending, has_fixed = {}, table.move(nodes, 1, #nodes, 1, {}), false
  while pending[1] do
    local node = table.remove(pending)
    local capture = node.op == "parameter"
      and node.kind == kind
      and not node.detail.part
      and node.detail.capture
    if capture and not capture.is_fixed then
      capture.is_fixed, capture.value, has_fixed = true, nil, true
    end
    for _, source in
      ipairs(not seen[node] and (node.op == "phi" and flow.sources(node) or node) or {})
    do
      table.insert(pending, source)
    end
    seen[node] = true
  end
  return has_fixed
end

local function conditions_above(block)
  local conditions = {}
  while block do
    conditions[#conditions + 1], block = block.condition, block.dominator
  end
  return conditions
end

---Changes the decisions so that the next attempt may succeed; false if nothing is left to try.
---@param machine hpxcl.front.Machine of the attempt that was refused
---@return boolean
function remedies.apply(machine)
  local decisions = machine.decisions
  if fix_captures(conditions_above(machine.graph.block), "boolean") then return true end
  if machine.is_too_large then return false end
  if fix_captures(machine.deciders, "boolean") then return true end
  if not decisions.must_unroll and (machine.loops_around > 0 or machine.loop_count > 0) then
    decisions.must_unroll = true
    return true
  end
  decisions.must_unroll = true
  return fix_captures(machine.deciders, "integer")
end

---Has the captured list with the most parameters copied instead; false if there is none.
---@param parameters hpxcl.ir.Node[]
---@return boolean
function remedies.shrink(parameters)
  local counts, largest = {}, nil
  for _, parameter in ipairs(parameters) do
    local capture, list =
      parameter.kind ~= "global" and not parameter.detail.part and parameter.detail.capture, nil
    while capture do
      if math.type(capture.key) == "integer" and capture.step ~= "upvalue" then
        list = capture.parent
      end
      capture = capture.parent
    end
    if list and not list.is_copied then
      counts[list] = (counts[list] or 0) + 1
      if not largest or counts[list] > counts[largest] then largest = list end
    end
  end
  if largest then largest.is_copied = true end
  return largest ~= nil
end

return remedies
