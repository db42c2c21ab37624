-- What each instruction does. A handler gets the frame, the instruction and its operands' values.
-- It returns true if it ended the path; otherwise the next instruction follows.

local Graph = require "hpxcl.compiler.graph"
local arithmetic = require "hpxcl.compiler.arithmetic"
local loops = require "hpxcl.compiler.loops"
local memory = require "hpxcl.compiler.memory"
local values = require "hpxcl.compiler.values"

local USE_A_VARIABLE = "use a variable or a buffer, hpxcl.reduce, or an atomic"

local function is_memory(value) return value.kind == "data" or value.kind == "struct" end

local function index(frame, object, key)
  local graph = frame.graph
  if is_memory(object) then return memory.index(graph, object, key) end
  if object.kind ~= "table" then graph:refuse("attempt to index %s", values.describe(object)) end
  if key.kind ~= "string" and key.op ~= "constant" then
    local format = "table '%s' needs a constant key; copy it to a buffer or to an hpxcl.array"
    graph:refuse(format, object.name or "?")
  end
  return frame.captures:field(object.capture, key.value)
end

local function length(frame, object)
  if object.kind == "data" then return object.length end
  if object.kind == "table" then return frame.captures:length(object.capture) end
  frame.graph:refuse("attempt to get length of %s", values.describe(object))
end

local function negation(graph, value)
  local truth = values.truth(graph, value)
  return type(truth) == "boolean" and Graph.constant(not truth) or graph:compute("negate", truth)
end

local semantics = {}

function semantics.nothing() end
function semantics.refuse(frame, i) frame.graph:refuse("%s", i.reason) end
function semantics.move(frame, i, value) frame:set(i.a, value) end
function semantics.clear(frame, i) frame:set_list(i.a, i.count, {}) end
function semantics.index(frame, i, object, key) frame:set(i.a, index(frame, object, key)) end

function semantics.method(frame, i, object, key)
  frame:set_list(i.a, 2, { index(frame, object, key), object })
end

function semantics.assign(frame, _, object, key, value)
  local graph = frame.graph
  if is_memory(object) then return memory.assign(graph, object, key, value, frame.stack) end
  if object.kind ~= "table" then graph:refuse("attempt to index %s", values.describe(object)) end
  if object.name == "_ENV" then
    graph:refuse(
      "cannot assign to the global '%s'; make it a local, or %s",
      key.value,
      USE_A_VARIABLE
    )
  end
  graph:refuse("cannot assign to a field of table '%s'; %s", object.name or "?", USE_A_VARIABLE)
end

function semantics.set_upvalue(frame, i, value)
  local upvalue = frame.upvalues[i.upvalue]
  if not upvalue.slot then
    local name = frame.prototype.upvalues[i.upvalue].name or "?"
    frame.graph:refuse("cannot assign to the captured '%s'; %s", name, USE_A_VARIABLE)
  end
  frame.stack[upvalue.slot] = value
end

function semantics.binary(frame, i, x, y)
  frame:set(i.a, arithmetic.binary(frame.graph, i.operator, x, y))
end

function semantics.unary(frame, i, x)
  if i.operator == "len" then return frame:set(i.a, length(frame, x)) end
  if i.operator == "not" then return frame:set(i.a, negation(frame.graph, x)) end
  frame:set(i.a, arithmetic.unary(frame.graph, i.operator, x))
end

-- The instructions that follow a true and a false outcome.
local function outcomes(i)
  if i.when then return i.target, i.next end
  return i.next, i.target
end

function semantics.compare(frame, i, x, y)
  local graph = frame.graph
  local holds = i.operator == "eq" and arithmetic.equal(graph, x, y)
    or arithmetic.compare(graph, i.operator, x, y)
  return frame:branch(holds, outcomes(i))
end

-- On the path that jumps, register a gets the value: that is how `and` and `or` yield it.
function semantics.test(frame, i, value)
  local if_true, if_false = outcomes(i)
  return frame:branch(value, if_true, if_false, function(is_true)
    local is_tested = i[1].register == i.a
    if is_true and (i.when or is_tested) then return i.a, values.when_true(value) end
    if is_true == i.when then return i.a, value end
  end)
end

function semantics.for_start(frame, i)
  local runs, first, limit, step = loops.start(frame.graph, table.unpack(frame:get_list(i.a, 3)))
  frame.loops[i] = { first = first, limit = limit, step = step }
  frame:set(i.a, first)
  return frame:branch(runs, i.next, i.target)
end

function semantics.for_variable(frame, i)
  local loop = frame.loops[i.start]
  local variable = loops.variable(frame.graph, frame:get(i.a), loop.first, loop.limit, loop.step)
  frame:set(i.a + 3, variable)
end

function semantics.for_step(frame, i)
  local loop = frame.loops[i.start]
  local continues, counter = loops.step(frame.graph, frame:get(i.a), loop.limit, loop.step)
  frame:set(i.a, counter)
  return frame:branch(continues, i.target, i.next)
end

function semantics.vararg(frame, i) frame:set_list(i.a, i.results, frame:varargs()) end
function semantics.close(frame, i) frame:close(i, i.a, {}) end

function semantics.closure(frame, i)
  local prototype, upvalues = frame.prototype.children[i.child], {}
  for number, upvalue in ipairs(prototype.upvalues) do
    upvalues[number] = upvalue.in_stack and { slot = frame:slot(upvalue.index) }
      or frame.upvalues[upvalue.index + 1]
  end
  local closure = { kind = "function", prototype = prototype, upvalues = upvalues }
  closure.identity, closure.source = closure, frame.source
  frame:set(i.a, closure)
end

function semantics.call(frame, i)
  local callee, arguments = frame:get(i.a), frame:get_list(i.a + 1, i.count)
  if callee.kind ~= "function" then
    frame.graph:refuse("attempt to call %s", values.describe(callee))
  end
  local results = callee.builtin and { callee.builtin(frame.graph, table.unpack(arguments)) }
    or frame:call(i, callee, arguments)
  if not results then return true end
  frame:set_list(i.a, i.results, results)
end

function semantics.leave(frame, i)
  local results = frame:get_list(i.a, i.count)
  frame:close(i, 0, results)
  frame:leave(results)
  return true
end

return semantics
