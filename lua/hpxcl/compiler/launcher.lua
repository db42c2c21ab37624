-- Writes the Lua function that launches a plan. It follows the path of each capture from the
-- closure that it is given, and returns nothing if one has another type than the plan's. It holds
-- no closure, table or buffer of the user's.

local bounds = require "hpxcl.compiler.bounds"
local core = require "hpxcl.core"
local launch = require "hpxcl.compiler.launch"

local MAX_LOCALS = 100 -- of Lua's 255 registers; the kernel's arguments need the rest

---@class hpxcl.compiler.Script
---@field lines string[]
---@field variables integer
---@field constants any[]
local Script = {}
Script.__index = Script

function Script:add(format, ...) table.insert(self.lines, format:format(...)) end

function Script:variable()
  self.variables = self.variables + 1
  return (self.variables <= MAX_LOCALS and "v%d" or "spill[%d]"):format(self.variables)
end

---A new variable that holds the value of an expression.
function Script:define(format, ...)
  local name = self:variable()
  self:add("%s = %s", name, format:format(...))
  return name
end

function Script:constant(value)
  table.insert(self.constants, value)
  return ("constants[%d]"):format(#self.constants)
end

local fingerprints = setmetatable({}, {
  __mode = "k",
  __index = function(known, fn)
    if type(fn) ~= "function" then return nil end
    known[fn] = core.fingerprint(fn)
    return rawget(known, fn)
  end,
})

local HEAD = [[
local constants, launch, fingerprints, describe, upvalue, type, number_type, min, max = ...
return function(fn, space)
local %s, _, element, is_variable, memory
local spill = %s
]]

function Script:load()
  local locals = {}
  for n = 1, math.min(self.variables, MAX_LOCALS) do
    locals[n] = "v" .. n
  end
  local head =
    HEAD:format(table.concat(locals, ", "), self.variables > MAX_LOCALS and "{}" or "nil")
  local chunk =
    assert(load(head .. table.concat(self.lines, "\n") .. "\nend", "=lua/hpxcl/launcher", "t", {}))
  return chunk(
    self.constants,
    launch,
    fingerprints,
    core.describe_data,
    debug.getupvalue,
    type,
    math.type,
    math.min,
    math.max
  )
end

local function fetch(script, capture, parent)
  if capture.step == "field" then return script:define("%s[ %q ]", parent, capture.key) end
  if capture.step == "length" then return script:define("#%s", parent) end
  if capture.step == "into" then return script:define "space.into" end
  local name = script:variable()
  script:add("_, %s = upvalue(%s, %d)", name, parent, capture.key)
  return name
end

-- The condition under which a captured value does not fit the plan.
local function mismatch(script, capture, name)
  local value = capture.value
  if value.builtin then return ("%s ~= %s"):format(name, script:constant(capture.actual)) end
  if value.kind == "function" then
    return ("fingerprints[%s] ~= %q"):format(name, fingerprints[capture.actual])
  end
  if value.kind == "data" then
    local element = script:constant(value.element)
    return ("element ~= %s or is_variable ~= %s"):format(element, value.is_variable)
  end
  local is_number = value.kind == "integer" or value.kind == "float"
  local format = is_number and "%s == nil or number_type(%s) ~= %q" or "type(%s) ~= %q"
  return is_number and format:format(name, name, value.kind) or format:format(name, value.kind)
end

-- `firsts` lists the first capture of each piece of memory so far.
local function write_sharing_tests(script, firsts, place)
  for _, first in ipairs(firsts) do
    local is_shared = first.place == place
    script:add("if memory %s %s then return end", is_shared and "~=" or "==", first.memory)
    if is_shared then return end
  end
  table.insert(firsts, { place = place, memory = script:define "memory" })
end

-- Returns the code for each parameter's value.
local function write_captures(script, plan)
  local captures, firsts = plan.captures, {}
  local names, code = { [captures[1]] = "fn" }, {}
  for n = 2, #captures do
    local capture, value = captures[n], captures[n].value
    local name = fetch(script, capture, names[capture.parent])
    if value.kind == "data" then
      code[value.length] = script:variable()
      script:add("element, %s, is_variable, memory = describe(%s)", code[value.length], name)
    end
    script:add("if %s then return end", mismatch(script, capture, name))
    if plan.item.graph.compares_places and type(value.element) == "userdata" then
      write_sharing_tests(script, firsts, value.place)
    end
    names[capture] = name
    code[value.pointer or value] = value.kind == "boolean" and name .. " and 1 or 0" or name
  end
  return code
end

local function write_launch(script, entry, code, range)
  local arguments = { script:constant(entry), "space" }
  for _, parameter in ipairs(entry.parameters) do
    arguments[#arguments + 1] = code[parameter]
  end
  table.move(range, 1, #range, #arguments + 1, arguments)
  arguments[#arguments + 1] = entry.report and script:constant(entry.report)
  script:add("do return launch(%s) end", table.concat(arguments, ", "))
end

local launcher = {}

---@param plan hpxcl.compiler.Plan
---@return fun(fn: function, space: hpxcl.compiler.Space): any future
function launcher.new(plan)
  local script = setmetatable({ lines = {}, variables = 0, constants = {} }, Script)
  local code, range = write_captures(script, plan), {}
  for n = 1, 2 * plan.mode.dimensions do
    range[n] = script:define("space[%d]", n)
  end
  if plan.unchecked then
    local lasts = {}
    for n = 1, plan.mode.dimensions do
      lasts[n] = script:define("%s + %s - 1", range[2 * n - 1], range[2 * n])
    end
    bounds.write_tests(script, plan.hoisted, function(node)
      if node.op == "parameter" then return code[node] end
      return range[2 * node.dimension - 1], lasts[node.dimension]
    end)
    write_launch(script, plan.unchecked, code, range)
    script:add "::checked::"
  end
  write_launch(script, plan.checked, code, range)
  for _, capture in ipairs(plan.captures) do
    capture.actual, capture.value.identity = nil, nil
  end
  return script:load()
end

return launcher
