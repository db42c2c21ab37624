-- Gathers atomic sums. Where many work-items add to a few elements and ignore what was there, each
-- group adds to bins of its own, and then adds those to the elements.

local Copier = require "hpxcl.compiler.ir.copier"
local Graph = require "hpxcl.compiler.ir.graph"
local node = require "hpxcl.compiler.ir.node"
local simplify = require "hpxcl.compiler.passes.simplify"

local constant = node.constant

---@class hpxcl.passes.Target
---@field pointer hpxcl.ir.Node a parameter
---@field data hpxcl.front.Value that it points to
---@field adds hpxcl.ir.Node[]
---@field overflow hpxcl.ir.Message? of the check that a sum fits its type

local bins = {}

local function is_overflow_check(check) return check.op == "check" and check.detail.of_atomic end

local function find_used(graph)
  local used = {}
  for _, block in ipairs(graph.blocks) do
    used[block.condition or used] = true
    for _, user in ipairs(block.nodes) do
      for _, argument in ipairs(user) do
        used[argument] = true
      end
    end
    for _, edge in ipairs(block.edges) do
      for _, value in pairs(edge.moves) do
        used[value] = true
      end
    end
  end
  for _, result in ipairs(graph.results) do
    used[result] = true
  end
  return used
end

-- Bins stand for the data's own elements, so an array field of its first struct gets none.
local function is_on_element(access, pointer)
  local capture = pointer.detail.capture
  return access[1] == pointer and capture and capture.value.element == access.detail.name
end

---The pointers through which a graph does nothing but such sums, or the like, and other graphs
---nothing at all.
---@param graph hpxcl.ir.Graph
---@param parameters hpxcl.ir.Node[]
---@param accesses table<hpxcl.ir.Node, hpxcl.ir.Node[]>
---@param action "add"|"min"|"max"
---@return hpxcl.passes.Target[]
function bins.find(graph, parameters, accesses, action)
  local targets, op = {}, "atomic_" .. action
  for _, pointer in ipairs(parameters) do
    local are_all_sums = pointer.kind == "global" and accesses[pointer] ~= nil
    for _, access in ipairs(accesses[pointer] or {}) do
      are_all_sums = are_all_sums
        and access.op == op
        and graph:has(access.block)
        and is_on_element(access, pointer)
    end
    if are_all_sums then
      local data = pointer.detail.capture.value
      table.insert(targets, { pointer = pointer, data = data, adds = accesses[pointer] })
    end
  end
  if not targets[1] then return targets end

  local unchecked = simplify(
    Copier.rewrite(graph, function(old) return is_overflow_check(old) and constant(true) or nil end)
  )
  local used, is_read = find_used(unchecked), {}
  for access in unchecked:nodes() do
    if access.op == op and used[access] then is_read[access[1]] = true end
  end
  for n = #targets, 1, -1 do
    if is_read[targets[n].pointer] then table.remove(targets, n) end
  end
  for check in graph:nodes() do
    for _, target in ipairs(is_overflow_check(check) and targets or {}) do
      if check.detail.of_atomic == target.pointer then
        target.overflow = target.overflow or check.detail
      end
    end
  end
  return targets
end

---For `Copier.rewrite`: what a node becomes when the sums through some pointers go to bins.
---@param of_pointer table<hpxcl.ir.Node, hpxcl.ir.Bins>
---@return hpxcl.ir.Node?
function bins.replace(of_pointer, old, copier, lane)
  if is_overflow_check(old) and of_pointer[old.detail.of_atomic] then return constant(true) end
  if old.op ~= "atomic_add" or not of_pointer[old[1]] then return nil end
  copier.graph:add("bin_add", of_pointer[old[1]], select(2, Copier.arguments(old, lane)))
  return node.blank(old.kind)
end

---The graph that adds one bin to its element. Its input is the bin's offset.
---@param target hpxcl.passes.Target
---@param own hpxcl.ir.Bins
---@param settings { precision: "f32"|"f64" }
---@return hpxcl.ir.Graph
function bins.flush(target, own, settings)
  local offset, element = node.new("input", "integer", 1), target.adds[1].detail
  local graph = Graph.new { precision = settings.precision, inputs = { offset } }
  local sum = graph:add("bin_load", own, offset)
  local is_empty, has_sum = graph:branch(graph:compute("eq", sum, node.blank(sum.kind)))
  graph:start_block { has_sum }
  local previous, overflow =
    graph:add("atomic_add", element, target.pointer, offset, sum), target.overflow
  if overflow then
    local total = graph:compute("add", previous, sum)
    local fits = graph:compute("is_between", total, constant(element.low), constant(element.high))
    graph:add(
      "check",
      { code = overflow.code, template = overflow.where .. ": " .. overflow.reason },
      fits,
      total
    )
  end
  graph:start_block { is_empty, graph:jump() }
  graph:finish {}
  return graph
end

return bins
