-- What each instruction does. A handler gets the frame, the instruction and its operands' values.
-- It returns true if it has sent the path on; otherwise the next instruction follows.

local Frame = require "hpxcl.compiler.front.frame"
local calls = require "hpxcl.compiler.front.calls"
local constant = require("hpxcl.compiler.ir.node").constant
local counting = require "hpxcl.compiler.front.counting"
local indexing = require "hpxcl.compiler.front.indexing"
local locals = require "hpxcl.compiler.front.tables.locals"
local operators = require "hpxcl.compiler.front.operators"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local NIL = values.NIL

local semantics = Frame.handlers

local function set(frame, register, value)
  if not frame.machine:is_dead() then frame:set(register, value) end
end

function semantics.move(frame, i, value) frame:set(i.a, value) end
function semantics.clear(frame, i) frame:set_list(i.a, i.count, {}) end
function semantics.index(frame, i, object, key)
  set(frame, i.a, indexing.get(frame.machine, object, key))
end
function semantics.assign(frame, _, object, key, value)
  indexing.set(frame.machine, object, key, value)
end
function semantics.new_table(frame, i) set(frame, i.a, tables.new(frame.machine)) end
function semantics.vararg(frame, i) frame:set_list(i.a, i.results, frame:varargs()) end
function semantics.close(frame, i) frame:renew_cells(i.a) end

function semantics.to_be_closed(frame)
  frame.machine:refuse "<close> variables are not supported; remove the attribute"
end

function semantics.method(frame, i, object, key)
  frame:set(i.a + 1, object)
  set(frame, i.a, indexing.get(frame.machine, object, key))
end

function semantics.set_list(frame, i)
  local object = frame:get(i.a)
  for n, value in ipairs(frame:get_list(i.a + 1, i.count)) do
    tables.set(frame.machine, object, constant(i.before + n), value)
  end
end

function semantics.set_upvalue(frame, i, value)
  local m, cell = frame.machine, frame:upvalue(i.upvalue)
  local name = frame.prototype.upvalues[i.upvalue].name or "?"
  if cell.kind ~= "table" then
    m:refuse("cannot assign to the captured '%s'; %s", name, tables.SHARING_ADVICE)
  end
  locals.check_own(m, cell, ("the outer function's '%s'"):format(name))
  locals.set(m, cell, 1, value)
end

function semantics.closure(frame, i)
  local prototype, stack = frame.prototype.children[i.child], frame.machine.state.stack
  local closure = {
    kind = "closure",
    prototype = prototype,
    source = frame.callee.source,
    is_hidden = frame.is_hidden,
  }
  for number, upvalue in ipairs(prototype.upvalues) do
    closure[number] = upvalue.in_stack and stack[frame:slot(upvalue.index)]
      or frame:upvalue(upvalue.index + 1)
  end
  frame:set(i.a, closure)
end

function semantics.binary(frame, i, x, y)
  local operator = i.adds_zero and values.is_number(x) and "add" or i.operator
  set(frame, i.a, operators.binary(frame.machine, operator, x, y))
end
function semantics.unary(frame, i, x)
  local result = operators.unary(frame.machine, i.operator, x)
  set(frame, i.a, result)
end

function semantics.concatenate(frame, i)
  for register = i.a + i.count - 2, i.a, -1 do
    if frame.machine:is_dead() then return end
    set(
      frame,
      register,
      operators.concatenate(frame.machine, frame:get(register), frame:get(register + 1))
    )
  end
end

-- Branches ----------------------------------------------------------------------------------------

-- `on_path` may set registers to what is known of them once the outcome is.
local function branch(frame, condition, if_true, if_false, on_path)
  local m = frame.machine
  local paths = { m:split(condition) }
  for n, instruction in ipairs { if_true, if_false } do
    local path = paths[n]
    if path and on_path then
      m:resume(path)
      on_path(n == 1)
      path = m:leave()
    end
    frame:jump(instruction, path)
  end
  return true
end

-- The instructions that follow a true and a false outcome.
local function outcomes(i)
  if i.when then return i.target, i.next end
  return i.next, i.target
end

function semantics.compare(frame, i, x, y)
  local m, register = frame.machine, i[1].register
  local holds, if_true, if_false = operators.compare(m, i.operator, x, y), outcomes(i)
  if m:is_dead() then return end
  local function narrow(is_equal)
    local category = values.category(y)
    local function fits(item) return (values.category(item) == category) == is_equal end
    frame:set(register, m.narrowed(frame:get(register), fits))
  end
  local is_unique = values.kind_of(y).is_constant and y.kind ~= "captured"
  local tells_apart = x.kind == "union" and i.operator == "eq" and is_unique
  return branch(frame, holds, if_true, if_false, tells_apart and narrow)
end

-- On the path that jumps, register a gets the value: that is how `and` and `or` yield it.
function semantics.test(frame, i, value)
  local m, tested, if_true, if_false = frame.machine, i[1].register, outcomes(i)
  local sets_something = tested ~= i.a or value.kind == "union" or value.kind == "boolean"
  return branch(frame, m:truth(value), if_true, if_false, sets_something and function(is_true)
    local known = m.narrowed(value, is_true and values.may_be_true or values.may_be_false)
    if known.kind == "boolean" and is_true == i.when then known = constant(is_true) end
    if not frame.live.boxed[tested] or value.kind == "union" then frame:set(tested, known) end
    if is_true == i.when then frame:set(i.a, known) end
  end)
end

function semantics.for_start(frame, i)
  local runs, first, limit, step =
    counting.start(frame.machine, table.unpack(frame:get_list(i.a, 3)))
  frame:set_list(i.a, 3, { first, limit, step })
  return branch(frame, runs, i.next, i.target)
end

function semantics.for_variable(frame, i) frame:set(i.a + 3, frame:get(i.a)) end

function semantics.for_step(frame, i)
  local continues, counter = counting.step(frame.machine, table.unpack(frame:get_list(i.a, 3)))
  frame:set(i.a, counter)
  return branch(frame, continues, i.target, i.next)
end

-- Each of the iterator's returns is tested apart, so that its end never merges with its values.
function semantics.iterate(frame, i)
  local m = frame.machine
  if frame:get(i.a + 3).kind ~= "nil" then semantics.to_be_closed(frame) end
  for _, path in ipairs(calls.paths(m, frame:get(i.a), frame:get_list(i.a + 1, 2))) do
    local results = path.results --[[@as table]]
    m:resume(path)
    local goes_on, ends = m:split(m.graph:compute("negate", m:is_like(results[1] or NIL, NIL)))
    frame:jump(i.target, ends)
    if goes_on then
      m:resume(goes_on)
      results[1] = m.narrowed(results[1], values.is_present)
      frame:set(i.a + 2, results[1])
      frame:set_list(i.a + 4, i.results, results)
      frame:jump(i.next, m:leave())
    end
  end
  return true
end

-- Calls -------------------------------------------------------------------------------------------

function semantics.call(frame, i)
  local m = frame.machine
  local callee, arguments = frame:get(i.a), frame:get_list(i.a + 1, i.count)
  if i.is_tail and frame:call_again(callee, arguments) then return true end
  if callee.prototype then frame:clear(i.a) end
  local results = calls.call(m, callee, arguments, i.results, i.is_tail)
  if not m:is_dead() then frame:set_list(i.a, i.results, results) end
end

function semantics.leave(frame, i)
  frame:leave(frame:get_list(i.a, i.count))
  return true
end

return semantics
