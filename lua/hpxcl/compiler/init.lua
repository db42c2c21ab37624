-- Compiles a Lua function for devices, in two stages.
--
-- A *plan* holds for every closure of the function whose captures have the same types. front/ runs
-- the bytecode to get its graph, and passes/ analyse that.
--
-- A *variant* of the plan is for the launches whose sizes lead to the same choices: which checks
-- remain, and how layouts/ lays the range over the device. variants.lua rewrites the graph for
-- those, and opencl/ writes it out.

local Ranges = require "hpxcl.compiler.passes.ranges"
local Translation = require "hpxcl.compiler.front.translate"
local bins = require "hpxcl.compiler.passes.bins"
local calls = require "hpxcl.compiler.front.calls"
local checks = require "hpxcl.compiler.passes.checks"
local core = require "hpxcl.core"
local coverage = require "hpxcl.compiler.passes.coverage"
local deliveries = require "hpxcl.compiler.front.deliveries"
local node = require "hpxcl.compiler.ir.node"
local polls = require "hpxcl.compiler.passes.polls"
local pools = require "hpxcl.compiler.passes.pools"
local remedies = require "hpxcl.compiler.front.remedies"
local simplify = require "hpxcl.compiler.passes.simplify"
local streams = require "hpxcl.compiler.front.streams"
local strides = require "hpxcl.compiler.passes.strides"
local totals = require "hpxcl.compiler.front.totals"
local uses = require "hpxcl.compiler.passes.uses"
local values = require "hpxcl.compiler.front.values"

local MAX_PARAMETERS = 112 -- with the range's, within the 1,024 bytes that any device takes
local MAX_COPIED_BYTES = 256 * 1024 -- they lie on the stack of a thread
local FREE_DIMENSIONS = 3 -- each further one takes the room of two parameters

---What, besides the function and the types of its captures, decides a plan.
---@class hpxcl.compiler.Mode
---@field dimensions integer
---@field precision "f32"|"f64"
---@field is_fast boolean?
---@field keeps_changing boolean? what it captures has not fitted several plans
---With an operation, the function returns the kernel, the script's operation and a scan's output.
---@field reduction string|hpxcl.compiler.Operation|nil
---@field may_reduce boolean? it is a sum if the function returns a number

---@class hpxcl.compiler.Plan
---@field mode hpxcl.compiler.Mode
---@field item hpxcl.ir.Graph of one work-item
---@field combine hpxcl.ir.Graph? of two totals of a reduction
---@field identity hpxcl.ir.Node[]?
---@field delivery hpxcl.ir.Graph? stores a reduction's total `into` variables, or in `words`
---@field filled hpxcl.ir.Node[]? the pointers that it overwrites
---@field words { results: hpxcl.front.Outline[], witness: integer? }? how the host reads those
---@field each hpxcl.ir.Graph? stores an element of a scan
---@field out hpxcl.ir.Node? the pointer to those
---@field captures hpxcl.front.Capture[] parents first
---@field copies hpxcl.front.Copy[] of captured tables, which each launch makes or at least checks
---@field forget fun() drops the script's objects, once the launcher is written
---@field parameters hpxcl.ir.Node[] those that are used
---@field uses hpxcl.passes.Uses
---@field compares_places boolean?
---@field covers hpxcl.passes.Cover[]
---@field race { node: hpxcl.ir.Node, source: string, name: string }?
---@field order integer[] the dimensions, from the one that walks memory fastest
---@field ranges hpxcl.passes.Ranges
---@field hoistable hpxcl.passes.Hoistable[]
---@field loops hpxcl.passes.Loop[]
---@field demand hpxcl.passes.Demand
---@field sums hpxcl.passes.Target[]
---@field has_windows boolean? each pointer is passed some bytes on, with their count
---@field seams hpxcl.passes.Seam[]? of the pointers that have two such windows

local compiler = {
  ---Called with the name of a stage and its graph, if set. Specs verify every graph through it.
  ---@type fun(stage: string, graph: hpxcl.ir.Graph)?
  observe = nil,
}

---@param stage string
---@param graph hpxcl.ir.Graph
---@return hpxcl.ir.Graph
function compiler.observed(stage, graph)
  if compiler.observe then compiler.observe(stage, graph) end
  return graph
end
local observed = compiler.observed

local function inputs_like(nodes, copies)
  local inputs = {}
  for n = 1, #nodes * copies do
    inputs[n] = node.new("input", nodes[(n - 1) % #nodes + 1].kind, n)
  end
  return inputs
end

local function finish(machine, results)
  return observed(
    "simplified",
    simplify(observed("translated", Translation.finish(machine, results)))
  )
end

-- A machine for a graph that takes some totals, and perhaps an index.
local function machine_for(translation, total, copies, has_index)
  local inputs = inputs_like(total.identity, copies)
  if has_index then table.insert(inputs, node.new("input", "integer", #inputs + 1)) end
  local machine = translation:machine(inputs)
  machine.indices = { has_index and inputs[#inputs] or nil }
  machine.is_combining, machine.level = true, 1 -- it has no team
  return machine, inputs
end

local function translate_reduction(translation, plan, total, into, fixed)
  local count, combining, inputs = #total.identity, machine_for(translation, total, 2)
  local a, b = { table.unpack(inputs, 1, count) }, { table.unpack(inputs, count + 1) }
  plan.identity, plan.combine = total.identity, finish(combining, total.combine(combining, a, b))
  local is_one_number = #total.results == 1 and not total.witness
  if is_one_number and not into then return end
  local delivering = machine_for(translation, total, 1)
  if into then
    local variables = translation.captures:root("into", into, "into")
    plan.filled = deliveries.to_variables(delivering, total, variables)
  else
    deliveries.to_words(delivering.graph, fixed.words)
    plan.filled, plan.words = { fixed.words }, { results = total.results, witness = total.witness }
  end
  plan.delivery = finish(delivering, {})
end

local function translate_scan(translation, plan, total, out)
  local storing = machine_for(translation, total, 2, true)
  deliveries.to_element(storing, total, plan.mode.reduction, out)
  plan.each, plan.out = finish(storing, {}), out.pointer
end

local function translate(translation, fn, mode, into, fixed)
  local captures, machine = translation.captures, translation:machine(fixed.indices)
  local callee, operate, out = captures:root("function", fn), nil, nil
  local operation = type(mode.reduction) == "table" and mode.reduction --[[@as table]]
  if operation then
    callee, operate, out = table.unpack(calls.call(machine, callee, {}))
  end
  if callee.kind == "builtin" then
    machine:refuse "this function cannot be a kernel; call it from one"
  end
  streams.start(
    machine,
    fixed.seed,
    machine.graph:compute("replay_count", fixed.replays),
    fixed.indices
  )
  local results = calls.call(
    machine,
    callee,
    table.move(fixed.indices, 1, mode.dimensions, 1, {}),
    operation and #operation or (mode.reduction or mode.may_reduce) and 1 or 0
  )
  if mode.may_reduce then
    local first = machine.narrowed(results[1] or values.NIL, values.is_number)
    mode.reduction = values.is_number(first) and "sum" or nil
  end
  local given = operation and operation[1] == "collect" and out or operate
  local total = mode.reduction
    and totals.of(machine, operation or { mode.reduction }, results, fixed.indices, given)
  local plan = {
    mode = mode,
    item = finish(machine, total and total.parts or {}),
    compares_places = machine.compares_places,
  }
  plan.covers, plan.race =
    coverage.covers(machine.graph, machine.assignments),
    coverage.find_race(machine.graph, machine.stores)
  if total then translate_reduction(translation, plan, total, into, fixed) end
  if operation and operation.scan then translate_scan(translation, plan, total, out) end

  plan.captures, plan.parameters, plan.uses =
    captures.list,
    {},
    uses.of { plan.item, plan.combine, plan.each or plan.delivery, plan.each and plan.delivery }
  for _, parameter in ipairs(captures.parameters) do
    if plan.uses.parameters[parameter] then table.insert(plan.parameters, parameter) end
  end
  plan.copies = captures:reach_sources(plan.parameters)
  local room = MAX_PARAMETERS - 2 * math.max(mode.dimensions - FREE_DIMENSIONS, 0)
  if
    #plan.parameters - (plan.uses.parameters[fixed.replays] and 1 or 0) - (into and 1 or 0) > room
  then
    if remedies.shrink(plan.parameters) then machine.start_again() end
    machine.is_too_large = true
    machine:refuse(
      "the function needs over %d arguments (a buffer takes two); pack some in a buffer or a list",
      room
    )
  end
  return plan
end

local function check_struct_copies(graph)
  local bytes = 0
  for made in graph:nodes() do
    bytes = bytes + (made.kind and tonumber(made.kind:match "^bytes_(%d+)") or 0)
  end
  if bytes <= MAX_COPIED_BYTES then return end
  local format =
    "the function holds %d bytes of whole structs, and may hold %d; copy their fields in a loop"
  error(core.error("limit", format:format(bytes, MAX_COPIED_BYTES)))
end

---Fills in what a plan knows of its `item`.
---@param plan hpxcl.compiler.Plan
function compiler.analyse(plan)
  plan.order, plan.ranges = strides.order(plan.item), Ranges.new(plan.item)
  plan.hoistable = checks.find(plan.item, plan.ranges)
  plan.loops = polls.find(plan.item, plan.ranges)
  plan.demand = pools.find_demand(plan.item, plan.uses.lists, plan.ranges)
  plan.sums = bins.find(plan.item, plan.parameters, plan.uses.accesses, "add")
end

local function new_plan(fn, mode, into)
  local translation, fixed = Translation.new(fn, mode), { indices = {} }
  for dimension = 1, mode.dimensions do
    fixed.indices[dimension] = node.new("input", "integer", dimension)
  end
  fixed.seed = translation.captures:parameter("integer", { role = "seed", name = "seed" })
  fixed.replays = translation.captures:parameter("global", { role = "replays", name = "replays" })
  fixed.words = translation.captures:parameter("global", { role = "words", name = "words" })
  local plan = translation:run(function() return translate(translation, fn, mode, into, fixed) end)
  check_struct_copies(plan.item)
  compiler.analyse(plan)
  local captures = translation.captures
  plan.forget = function() captures:forget() end
  return plan
end

---Raises `compile` for what no device can run.
---@param fn function
---@param mode hpxcl.compiler.Mode
---@param into userdata?
---@return hpxcl.compiler.Plan
function compiler.plan(fn, mode, into)
  local ok, result = pcall(new_plan, fn, mode, into)
  if ok then return result end
  if type(result) ~= "table" or not result.refusal then error(result, 0) end
  local is_at_call = result.refusal:find(core.where(), 1, true) == 1
  error(core.error("compile", result.refusal, is_at_call))
end

return compiler
