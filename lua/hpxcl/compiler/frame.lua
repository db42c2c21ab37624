-- Runs one call of a function on values that stand for what a device will compute, and so builds
-- the graph. Calls are compiled in: a callee's registers lie above its caller's on one stack. Below
-- them all are the cells, which keep the locals of closures that outlive those locals' scope.
--
-- Each block is translated once, in the order of the text, as if no loop changed anything. What a
-- jump back shows to be false goes into `lessons`, and translate.lua starts again. A refusal ends
-- only its own path, since it may rest on such an assumption.

local bytecode = require "hpxcl.compiler.bytecode"
local instructions = require "hpxcl.compiler.instructions"
local merge = require "hpxcl.compiler.merge"
local semantics = require "hpxcl.compiler.semantics"
local values = require "hpxcl.compiler.values"

local MAX_DEPTH, MAX_INSTRUCTIONS, CELLS = 50, 200000, 32
local CONFLICT = "holds different kinds of value, or different functions or tables, depending on "
  .. "the path taken; give each its own local"

---What one attempt at a translation shares among its frames.
---@class hpxcl.compiler.Attempt
---@field graph hpxcl.compiler.Graph
---@field captures hpxcl.compiler.Captures
---@field instructions integer how many were translated
---@field lessons table those of the kernel's own function, which also count the `cells` in use
---@field refusal string? the first
---@field must_repeat boolean?

---@class hpxcl.compiler.Frame
---@field attempt hpxcl.compiler.Attempt
---@field graph hpxcl.compiler.Graph
---@field captures hpxcl.compiler.Captures
---@field caller hpxcl.compiler.Frame?
---@field depth integer
---@field identity any of the function
---@field prototype hpxcl.compiler.Prototype
---@field source string
---@field upvalues table[] each has a `slot` of the stack, or the `owner` and `number` of a capture
---@field vararg_count integer they lie just below `base`, where a store can make copies of them
---@field stack table[] the values on the current path
---@field base integer how many slots lie below its registers
---@field top integer the register after a list of unknown length
---@field pc integer
---@field lessons table by instruction: a target's `shapes`, a call's `callee`, a close's `cells`
---@field waiting table<table, table[]> by instruction, the paths that lead to it
---@field headers table<table, table> by instruction, the block that starts with it
---@field returns table[] the paths that leave
---@field loops table<table, table> by a loop's first instruction, its bounds
local Frame = {}
Frame.__index = Frame

local function copy(list, count) return table.move(list, 1, count or #list, 1, {}) end

local function subtable(parent, key)
  parent[key] = parent[key] or {}
  return parent[key]
end

function Frame:slot(register) return self.base + register + 1 end
function Frame:set(register, value) self.stack[self:slot(register)] = value end

function Frame:usable(value, name)
  if value.kind ~= "conflict" then return value end
  self.graph:refuse("%s %s", name and ("'%s'"):format(name) or "an expression", CONFLICT)
end

function Frame:get(register)
  local value = self.stack[self:slot(register)]
  local name = value.kind == "conflict" and bytecode.local_name(self.prototype, register, self.pc)
  return self:usable(value, name)
end

---Without a count: up to the end of the last list set without one.
function Frame:get_list(first, count)
  local list = {}
  for n = 1, count or self.top - first do
    list[n] = self:get(first + n - 1)
  end
  return list
end

function Frame:set_list(first, count, list)
  for n = 1, count or #list do
    self:set(first + n - 1, list[n] or values.NIL)
  end
  self.top = first + #list
end

function Frame:varargs()
  return table.move(self.stack, self.base - self.vararg_count + 1, self.base, 1, {})
end

function Frame:operand(operand)
  if not operand then return nil end
  if operand.register then return self:get(operand.register) end
  if not operand.upvalue then return values.from_literal(operand.constant) end
  local upvalue = self.upvalues[operand.upvalue]
  if upvalue.owner then return self.captures:upvalue(upvalue.owner, upvalue.number) end
  return self:usable(self.stack[upvalue.slot], self.prototype.upvalues[operand.upvalue].name)
end

-- A local gets the same cell in every attempt, since lessons go by slot.
function Frame:cell(instruction, slot)
  local cells, kernel = subtable(subtable(self.lessons, instruction), "cells"), self.attempt.lessons
  if cells[slot] then return cells[slot] end
  if kernel.cells == CELLS then
    self.graph:refuse(
      "closures keep over %d locals beyond their scope; pass some as arguments",
      CELLS
    )
  end
  kernel.cells = kernel.cells + 1
  cells[slot] = { slot = kernel.cells }
  return cells[slot]
end

local function uses_slots_from(first, value)
  for _, upvalue in ipairs(value.upvalues or {}) do
    if upvalue.slot and upvalue.slot >= first then return true end
  end
  return false
end

---Ends the scope of the locals from this register on. The closures that go on living, in `results`
---or in other locals, are replaced by ones that find those locals in cells.
function Frame:close(instruction, register, results)
  local first, stack, replaced, is_moved = self:slot(register), self.stack, {}, {}
  local function surviving(value)
    if replaced[value] or not uses_slots_from(first, value) then return replaced[value] or value end
    local closure = { kind = "function", prototype = value.prototype, source = value.source }
    closure.identity, closure.upvalues, replaced[value] = closure, copy(value.upvalues), closure
    for number, upvalue in ipairs(value.upvalues) do
      local slot = upvalue.slot
      if slot and slot >= first then
        local cell = self:cell(instruction, slot)
        closure.upvalues[number] = cell
        if not is_moved[slot] then
          is_moved[slot] = true
          stack[cell.slot] = surviving(stack[slot])
        end
      end
    end
    return closure
  end
  for slot = 1, first - 1 do
    stack[slot] = surviving(stack[slot])
  end
  for n, value in ipairs(results) do
    results[n] = surviving(value)
  end
end

function Frame:path(stack)
  return { block = self.graph.block, edge = self.graph:add_edge(), stack = stack }
end

function Frame:jump(instruction, stack)
  local path, header = self:path(stack), self.headers[instruction]
  if not header then return table.insert(subtable(self.waiting, instruction), path) end
  self.graph.has_loops = true
  if not merge.reenter(self.graph, path, header, self.lessons[instruction].shapes) then
    self.attempt.must_repeat = true
  end
end

---Goes on at one of two instructions, as a value is true or false.
---@param refine? fun(is_true: boolean): integer?, table? a register to set there, and its value
function Frame:branch(value, if_true, if_false, refine)
  local function follow(is_true, instruction)
    local stack = copy(self.stack)
    local register, refined = nil, nil
    if refine then
      register, refined = refine(is_true)
    end
    if register then stack[self:slot(register)] = refined end
    self:jump(instruction, stack)
  end
  local truth = values.truth(self.graph, value)
  if type(truth) ~= "boolean" then self.graph.block.condition = truth end
  if truth ~= false then follow(true, if_true) end
  if truth ~= true then follow(false, if_false) end
  return true
end

function Frame:leave(results)
  table.insert(
    self.returns,
    self:path(table.move(results, 1, #results, self.base + 1, copy(self.stack, self.base)))
  )
end

function Frame:run_block(instruction)
  local graph, attempt = self.graph, self.attempt
  while true do
    graph.source, graph.line, self.pc = self.source, instruction.line, instruction.pc
    attempt.instructions = attempt.instructions + 1
    if attempt.instructions > MAX_INSTRUCTIONS then
      graph:refuse(
        "over %d instructions with calls compiled in; split the kernel",
        MAX_INSTRUCTIONS
      )
    end
    local x, y, z =
      self:operand(instruction[1]), self:operand(instruction[2]), self:operand(instruction[3])
    if semantics[instruction.name](self, instruction, x, y, z) then return end
    instruction = instruction.next
    if instruction.is_target then return self:jump(instruction, self.stack) end
  end
end

function Frame:first_waiting()
  local first
  for instruction in pairs(self.waiting) do
    if not first or instruction.order < first.order then first = instruction end
  end
  return first
end

function Frame:run_blocks()
  for instruction in self.first_waiting, self do
    local shapes = subtable(subtable(self.lessons, instruction), "shapes")
    local header = merge.enter(self.graph, self.waiting[instruction], shapes)
    self.headers[instruction], self.waiting[instruction] = header, nil
    self.stack = copy(header.stack)
    local ok, problem = pcall(self.run_block, self, instruction)
    if not ok then
      if type(problem) ~= "table" or not problem.refusal then error(problem, 0) end
      self.attempt.refusal = self.attempt.refusal or problem.refusal
    end
  end
end

-- The stack on which the function's returns meet, its results on top; nil if there is none.
function Frame:merge_returns()
  local longest = 0
  for _, path in ipairs(self.returns) do
    longest = math.max(longest, #path.stack)
  end
  for _, path in ipairs(self.returns) do
    for slot = #path.stack + 1, longest do
      path.stack[slot] = values.NIL
    end
  end
  return self.returns[1] and merge.enter(self.graph, self.returns, {}).stack
end

local function new_frame(attempt, callee, stack, lessons)
  return setmetatable({
    attempt = attempt,
    graph = attempt.graph,
    captures = attempt.captures,
    depth = 1,
    identity = callee.identity,
    prototype = callee.prototype,
    source = callee.source,
    upvalues = callee.upvalues,
    stack = stack,
    lessons = lessons,
    waiting = {},
    headers = {},
    returns = {},
    loops = {},
  }, Frame)
end

---The results, and the callers' part of the stack; nil if the function never returns.
function Frame:run(arguments)
  local prototype, callers = self.prototype, #self.stack
  table.move(arguments, prototype.parameters + 1, #arguments, callers + 1, self.stack)
  self.base, self.vararg_count = #self.stack, #self.stack - callers
  self:set_list(0, prototype.frame_size, copy(arguments, prototype.parameters))
  self:jump(instructions.first(prototype), self.stack)
  self:run_blocks()
  local stack = self:merge_returns()
  if not stack then return nil end
  return table.move(stack, self.base + 1, #stack, 1, {}), copy(stack, callers)
end

---The results of a call made by this frame; nil if it never returns.
function Frame:call(instruction, callee, arguments)
  local caller = self --[[@as hpxcl.compiler.Frame?]]
  while caller do
    if caller.identity == callee.identity or self.depth == MAX_DEPTH then
      self.graph:refuse(
        "recursion, or calls over %d deep, cannot be compiled; use a loop",
        MAX_DEPTH
      )
    end
    caller = caller.caller
  end
  -- Lessons go by slot, and the callee's slots depend on how many arguments it gets.
  local lessons = subtable(subtable(subtable(self.lessons, instruction), "callee"), #arguments)
  local frame = new_frame(
    self.attempt,
    callee,
    copy(self.stack, self.base + self.prototype.frame_size),
    lessons
  )
  frame.caller, frame.depth = self, self.depth + 1
  local results, stack = frame:run(arguments)
  self.stack = stack or self.stack
  return results
end

---The results of the kernel's own function; nil if it never returns.
---@param attempt hpxcl.compiler.Attempt
---@return table[]?
function Frame.call_kernel(attempt, callee, arguments)
  local cells = {}
  for slot = 1, CELLS do
    cells[slot] = values.CONFLICT
  end
  return (new_frame(attempt, callee, cells, attempt.lessons):run(arguments))
end

return Frame
