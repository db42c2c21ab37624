-- One attempt at a translation: a Lua machine that runs on values which stand for what a device
-- will compute, and so builds the graph. This file has its paths, and the ways in which they fail.

local Graph = require "hpxcl.compiler.ir.graph"
local State = require "hpxcl.compiler.front.state"
local inside = require("hpxcl.compiler.front.forms").inside
local merge = require "hpxcl.compiler.front.merge"
local node = require "hpxcl.compiler.ir.node"
local values = require "hpxcl.compiler.front.values"

local constant, NIL = node.constant, values.NIL

local MAX_VALUES, MAX_REASON, MAX_CALLERS = 29, 440, 3 -- within what a report holds

---A place in the program with every call compiled in and every unrolled turn apart. Sites are the
---same objects in every attempt, so decisions can be kept in them.
---@class hpxcl.front.Site
---@field is_stored boolean? its tables live in private arrays
---@field pool hpxcl.front.Pool? those arrays
---@field is_cell boolean? it makes the cells of closures
---@field level integer? how many inner parallel loops it lies in
---@field [any] any the sites within it

---Values that a call returns. With a `count`, only so many of them are there.
---@class hpxcl.front.Results
---@field [integer] hpxcl.front.Value
---@field count hpxcl.ir.Node?

---What attempts hand on to later ones.
---@class hpxcl.front.Decisions
---@field root hpxcl.front.Site
---@field tags table<any, integer> by category
---@field tag_count integer
---@field pools hpxcl.front.Pool[]
---@field must_unroll boolean?

---@class hpxcl.front.Machine
---@field graph hpxcl.ir.Graph
---@field captures hpxcl.front.Captures
---@field decisions hpxcl.front.Decisions
---@field state hpxcl.front.State
---@field frame hpxcl.front.Frame?
---@field site hpxcl.front.Site of the instruction being translated
---@field uses table<any, integer>? how often that instruction has asked for each site within it
---@field source string
---@field indices hpxcl.ir.Node[] of the work-item, then of the inner loops around
---@field level integer how many inner parallel loops are around
---@field loops_around integer of any kind, unless unrolled
---@field lessons table<hpxcl.front.Site, hpxcl.front.Lessons>
---@field births table<hpxcl.front.Value, hpxcl.front.Birth> of stored tables
---@field instructions integer how many are in the graph
---@field work integer how many were translated, also in vain
---@field loop_count integer how many loops are in the graph
---@field is_combining boolean? its graph works on totals, and so has no index of its own
---@field is_too_large boolean?
---@field tolerance integer above 0, the path may be one that Lua never takes
---@field mistakes { block: hpxcl.ir.Block, text: string, is_certain: boolean }[]
---@field deciders hpxcl.ir.Node[] the conditions of the branches and loops so far
---@field assignments { origin: hpxcl.front.Origin, block: hpxcl.ir.Block }[]
---@field stores { node: hpxcl.ir.Node, source: string, name: string }[]
---@field overwritten hpxcl.front.Value[] the structs that were assigned whole
---@field has_raised boolean? `error` or `assert` can end a path
---@field compares_places boolean? the graph holds only while the same captures share memory
---@field must_repeat boolean? a decision has changed what was translated already
local Machine = {}
Machine.__index = Machine

-- The first slots of the stack.
Machine.TABLES_MADE, Machine.RANDOM_STREAM = 1, 2

---@param settings { precision: "f32"|"f64", is_fast: boolean?, inputs: hpxcl.ir.Node[] }
---@param captures hpxcl.front.Captures
---@param decisions hpxcl.front.Decisions
---@return hpxcl.front.Machine
function Machine.new(settings, captures, decisions)
  return setmetatable({
    graph = Graph.new(settings),
    captures = captures,
    decisions = decisions,
    state = State.new({ constant(0), constant(0) }, {}),
    site = decisions.root,
    source = "?",
    indices = settings.inputs,
    level = 0,
    loops_around = 0,
    lessons = {},
    births = {},
    instructions = 0,
    work = 0,
    loop_count = 0,
    tolerance = 0,
    mistakes = {},
    deciders = {},
    assignments = {},
    stores = {},
    overwritten = {},
  }, Machine)
end

---A site within the current instruction's, and another each time that it asks again.
---@param purpose any
---@return hpxcl.front.Site
function Machine:new_site(purpose)
  self.uses = self.uses or {}
  self.uses[purpose] = (self.uses[purpose] or 0) + 1
  return inside(inside(self.site, purpose), self.uses[purpose])
end

function Machine:is_dead() return self.graph.is_unreachable end

-- Failing -----------------------------------------------------------------------------------------

---@return string
function Machine:where() return ("%s:%s"):format(self.source, self.graph.line or "?") end

---A refusal's text, which leads from a library's line to the script's own.
---@param reason string
---@return string
function Machine:explained(reason)
  return ("%s: %s%s"):format(self:where(), reason, (self:callers():gsub("^, (.*)", " (%1)")))
end

---Stops the attempt at something that no device can do.
function Machine:refuse(format, ...)
  error { refusal = self:explained(format:format(...)), machine = self }
end

---Stops the attempt, after a decision that makes the next one differ.
function Machine.start_again() error { is_repeated = true } end

---Has the tables from these sites live in private arrays.
---@param sites table<hpxcl.front.Site, true>
function Machine:store_tables(sites)
  for site in pairs(sites) do
    if site.is_cell then
      self:refuse "a closure made in the kernel cannot be kept in a list; keep its data there"
    end
    site.is_stored = true
  end
  self.start_again()
end

---Makes text stand for itself in a template.
---@param text string
---@return string
function Machine.quote(text) return (text:gsub("[%%%z]", { ["%"] = "%%", ["\0"] = "%z" })) end

---The nearest calls, and the outermost.
function Machine:callers()
  local places, frame = {}, self.frame
  while frame do
    if frame.called_at then places[math.min(#places + 1, MAX_CALLERS)] = frame.called_at end
    frame = frame.caller
  end
  return #places > 0 and ", called from " .. table.concat(places, ", from ") or ""
end

---Makes the work-item fail unless a condition holds.
---@param condition hpxcl.ir.Node
---@param message string|table a template, or the fields of an hpxcl.ir.Message with one as `reason`
---@param ... hpxcl.ir.Node the template's values
---@return hpxcl.ir.Node
function Machine:check(condition, message, ...)
  if condition.value == true then return condition end
  if type(message) == "string" then message = { reason = message } end
  local arguments = { ... }
  table.move(self.indices, 1, #self.indices, #arguments + 1, arguments)
  if #arguments > MAX_VALUES then self:refuse "this message has too many values; show fewer" end
  local reason = message.reason
  if #reason > MAX_REASON then
    if ... then self:refuse("this message is longer than %d bytes; shorten it", MAX_REASON) end
    reason = reason:sub(1, MAX_REASON):gsub("%%+$", "") .. "..."
  end
  local index = #self.indices == 1 and "%!i" or "(" .. ("%!i"):rep(#self.indices, ", ") .. ")"
  message.code, message.where = message.code or "out_of_range", self.quote(self:where())
  local at = self.indices[1] and ", at index " .. index or ""
  message.template = ("%s: %s%s%s"):format(message.where, reason, at, self.quote(self:callers()))
  return self.graph:add("check", message, condition, table.unpack(arguments))
end

---Ends the path where the interpreter would raise. If a captured value is to blame, as a misspelt
---name is, the whole function is refused in the end.
---@param culprit hpxcl.front.Value
---@return hpxcl.front.Value nothing
function Machine:mistake(culprit, format, ...)
  if self:is_dead() then return NIL end
  local text = format:format(...)
  local is_certain = self.tolerance == 0 and values.name(culprit) ~= nil
  table.insert(
    self.mistakes,
    { block = self.graph.block, text = self:explained(text), is_certain = is_certain }
  )
  self:check(constant(false), self.quote(text))
  return NIL
end

-- Paths -------------------------------------------------------------------------------------------

---Sets the current path aside; nil if it has failed.
---@param results hpxcl.front.Results?
---@return hpxcl.front.Path?
function Machine:leave(results)
  local edge = self.graph:jump()
  return edge and { edge = edge, state = self.state, results = results }
end

---Sets aside the paths for a true and a false condition; one that is never taken is nil.
---@param condition hpxcl.ir.Node
---@return hpxcl.front.Path?, hpxcl.front.Path?
function Machine:split(condition)
  local if_true, if_false = self.graph:branch(condition)
  if if_true and if_false then table.insert(self.deciders, condition) end
  local state = self.state
  return if_true and { edge = if_true, state = if_false and state:fork() or state },
    if_false and { edge = if_false, state = state }
end

---@param path hpxcl.front.Path
function Machine:resume(path)
  local graph, from = self.graph, path.edge.from
  if from == graph.blocks[#graph.blocks] and not from.condition then
    from.edges, graph.block, graph.is_unreachable = {}, from, false
  else
    graph:start_block { path.edge }
  end
  self.state = path.state
end

---Puts each path's results on its stack, padded to one length and followed by their count.
---@param paths hpxcl.front.Path[]
---@return integer? how many slots lie below them
function Machine.push_results(paths)
  if not paths[1].results then return nil end
  local longest, base = 0, #paths[1].state.stack
  for _, path in ipairs(paths) do
    longest = math.max(longest, #path.results)
  end
  for _, path in ipairs(paths) do
    local stack, results = path.state.stack, path.results --[[@as table]]
    for n = 1, longest do
      stack[base + n] = results[n] or NIL
    end
    stack[base + longest + 1] = results.count or constant(#results)
  end
  return base
end

local function pop_results(stack, base)
  local count, results = table.remove(stack), {}
  for n = #stack - base, 1, -1 do
    results[n] = table.remove(stack)
  end
  if count.op ~= "constant" then results.count = count end
  return results
end

---Goes on where some paths meet, and gives what they bring. Without any, the place is unreachable.
---@param paths hpxcl.front.Path[] with stacks of one height; all with results, or none
---@param site hpxcl.front.Site
---@param lessons hpxcl.front.Lessons? for a loop's header
---@return hpxcl.front.Results?, hpxcl.front.Junction?
function Machine:join(paths, site, lessons)
  if not paths[1] then return {} end
  if not (paths[2] or lessons) then
    self:resume(paths[1])
    return paths[1].results
  end
  local base = self.push_results(paths)
  local junction = merge.enter(self, paths, inside(site, "junction"), lessons)
  return base and pop_results(self.state.stack, base), junction
end

---Runs `run` with some values on the stack, since a join forgets the tables that are not.
---@param held hpxcl.front.Value[]
---@param run function
---@return any
function Machine:holding(held, run)
  local floor = #self.state.stack
  table.move(held, 1, #held, floor + 1, self.state.stack)
  local result = run()
  for slot = #self.state.stack, floor + 1, -1 do
    self.state.stack[slot] = nil
  end
  return result
end

---Runs `run(n)` on a path of its own where condition n is the first that holds. The last condition
---is taken to hold, unasked.
---@param count integer
---@param condition fun(n: integer): hpxcl.ir.Node
---@param run fun(n: integer): hpxcl.front.Results
---@return hpxcl.front.Results
function Machine:switch(count, condition, run)
  local site, paths = self:new_site "switch", {}
  self.tolerance = self.tolerance + 1
  for n = 1, count do
    local taken, rest = self:split(n < count and condition(n) or constant(true))
    if taken then
      self:resume(taken)
      paths[#paths + 1] = self:leave(run(n))
    end
    if not rest then break end
    self:resume(rest)
  end
  self.tolerance = self.tolerance - 1
  return self:join(paths, site) --[[@as hpxcl.front.Results]]
end

---The value of `if_true()` or of `if_false()`, as a condition holds.
---@param condition hpxcl.ir.Node
---@return hpxcl.front.Value
function Machine:choose(condition, if_true, if_false)
  local function run(n) return { (n == 1 and if_true or if_false)() or NIL } end
  return self:switch(2, function() return condition end, run)[1] or NIL
end

-- Unions ------------------------------------------------------------------------------------------

---The number that stands for a category in a union's tag. That of nil is 0.
---@param category any
---@return integer
function Machine:tag_number(category)
  local decisions = self.decisions
  if not decisions.tags[category] then
    decisions.tag_count = decisions.tag_count + 1
    decisions.tags[category] = decisions.tag_count
  end
  return decisions.tags[category]
end

---@param value hpxcl.front.Value
---@return hpxcl.ir.Node
function Machine:tag_of(value)
  if value.tag then return value.tag end
  return constant(self:tag_number(values.category(value)))
end

---Whether a value is of the category of another.
---@param value hpxcl.front.Value
---@param model hpxcl.front.Value
---@return hpxcl.ir.Node
function Machine:is_like(value, model)
  local category = values.category(model)
  for _, item in ipairs(values.alternatives(value)) do
    if values.category(item) == category then
      return self.graph:compute("eq", self:tag_of(value), self:tag_of(model))
    end
  end
  return constant(false)
end

---The value where a condition holds, and otherwise nil.
---@param condition hpxcl.ir.Node
---@param value hpxcl.front.Value
---@return hpxcl.front.Value
function Machine:optional(condition, value)
  if condition.value ~= nil or value.kind == "nil" then return condition.value and value or NIL end
  local union = { kind = "union", NIL }
  union.tag = self.graph:compute("select", condition, self:tag_of(value), self:tag_of(NIL))
  for _, item in ipairs(values.alternatives(value)) do
    if item.kind ~= "nil" then table.insert(union, item) end
  end
  return union
end

---Runs `run` for each thing that a value may be, each on a path of its own.
---@param value hpxcl.front.Value
---@param run fun(value: hpxcl.front.Value): hpxcl.front.Results
---@return hpxcl.front.Results
function Machine:dispatch_all(value, run)
  if value.kind ~= "union" then return run(value) end
  return self:switch(
    #value,
    function(n) return self:is_like(value, value[n]) end,
    function(n) return run(value[n]) end
  )
end

---The same for one result.
---@param value hpxcl.front.Value
---@param run fun(value: hpxcl.front.Value): hpxcl.front.Value?
---@return hpxcl.front.Value
function Machine:dispatch(value, run)
  if value.kind ~= "union" then return run(value) or NIL end
  return self:dispatch_all(value, function(item) return { run(item) or NIL } end)[1] or NIL
end

---Whether a value counts as true.
---@param value hpxcl.front.Value
---@return hpxcl.ir.Node
function Machine:truth(value)
  if value.kind == "boolean" then
    return value --[[@as hpxcl.ir.Node]]
  end
  local graph = self.graph
  local truth = graph:compute("negate", self:is_like(value, NIL))
  for _, item in ipairs(value.kind == "union" and value or {}) do
    if item.kind == "boolean" then
      truth = graph:compute("select", self:is_like(value, item), item, truth)
    end
  end
  return truth
end

---What is left of a value once it is known to be one of those for which `keep` holds.
---@param value hpxcl.front.Value
---@param keep fun(item: hpxcl.front.Value): boolean
---@return hpxcl.front.Value
function Machine.narrowed(value, keep)
  if value.kind ~= "union" then return value end
  local union = { kind = "union", tag = value.tag }
  for _, item in ipairs(value) do
    if keep(item) then table.insert(union, item) end
  end
  return (#union == #value or #union == 0) and value or union[2] and union or union[1]
end

return Machine
