-- From a Lua function, and what it captures now, to the graph of one work-item.

local Captures = require "hpxcl.compiler.captures"
local Frame = require "hpxcl.compiler.frame"
local Graph = require "hpxcl.compiler.graph"
local memory = require "hpxcl.compiler.memory"
local values = require "hpxcl.compiler.values"

local INDEX_NAMES = { "i", "j", "k" }

local translate = {}

local function locate(graph, fn)
  local info = debug.getinfo(fn, "S")
  graph.source, graph.line = info.short_src, info.linedefined
end

local function attempt_once(fn, mode, prototypes, lessons)
  local graph = Graph.new(mode.precision)
  local attempt = { graph = graph, captures = Captures.new(graph, prototypes), instructions = 0 }
  attempt.lessons = lessons
  for dimension = 1, mode.dimensions do
    graph:input(INDEX_NAMES[dimension], "integer").dimension = dimension
  end
  local callee = attempt.captures:add { actual = fn }
  locate(graph, fn)
  if callee.builtin then graph:refuse "this function cannot be a kernel; call it from one" end
  return attempt, Frame.call_kernel(attempt, callee, graph.inputs)
end

---@param fn function
---@param mode hpxcl.compiler.Mode
---@return hpxcl.compiler.Graph, hpxcl.compiler.Captures, table first_result
function translate.work_item(fn, mode)
  local prototypes, lessons = {}, { cells = 0 }
  local attempt, results
  repeat
    attempt, results = attempt_once(fn, mode, prototypes, lessons)
  until not attempt.must_repeat
  if attempt.refusal then error { refusal = attempt.refusal } end
  locate(attempt.graph, fn)
  if not results then attempt.graph:refuse "the function never returns" end
  return attempt.graph, attempt.captures, results[1] or values.NIL
end

---The graph that stores a reduction's total in a variable.
---@param item hpxcl.compiler.Graph
---@param variable table its value
---@return hpxcl.compiler.Graph
function translate.delivery(item, variable)
  local graph = Graph.new(item.precision)
  graph.source, graph.line = item.source, item.line
  variable.length = Graph.constant(1)
  memory.assign(graph, variable, Graph.constant(1), graph:input("total", item.result.kind), {})
  return graph
end

return translate
