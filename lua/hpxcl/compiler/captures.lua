-- What a function refers to outside itself. Each capture is found by a path, through upvalues and
-- constant keys, that the launcher follows again at every launch.

local Graph = require "hpxcl.compiler.graph"
local builtins = require "hpxcl.compiler.builtins"
local bytecode = require "hpxcl.compiler.bytecode"
local core = require "hpxcl.core"
local instructions = require "hpxcl.compiler.instructions"

---@class hpxcl.compiler.Capture
---@field parent hpxcl.compiler.Capture? absent for the kernel's function
---@field step "upvalue"|"field"|"length"|nil how it is reached from its parent
---@field key any the upvalue's number, or the field's key
---@field name string?
---@field actual any what it is in the launch being compiled
---@field value table what the translation sees
---@field children table<any, hpxcl.compiler.Capture>

---@class hpxcl.compiler.Captures
---@field list hpxcl.compiler.Capture[] parents first
---@field parameters table[] the nodes that stand for them
---@field graph hpxcl.compiler.Graph
---@field prototypes table<function, hpxcl.compiler.Prototype>
local Captures = {}
Captures.__index = Captures

local LENGTH = {} -- a key that no table has

local ADVICE = {
  [ipairs] = "use a numeric 'for'",
  [pairs] = "use a numeric 'for'",
  [math.random] = "fill a buffer with random numbers first, or hash the index",
  [tostring] = "strings are not supported",
}
local GENERAL_ADVICE = "call it outside the kernel, or use functions written in Lua and math.*"

local MISTAKEN_FOR_DATA = {
  future = "a future; await it outside the kernel, or reduce 'into' a variable",
  value = "a struct value; use a table of its fields, or a variable",
}

---@param graph hpxcl.compiler.Graph
---@param prototypes table<function, hpxcl.compiler.Prototype> those read so far
---@return hpxcl.compiler.Captures
function Captures.new(graph, prototypes)
  return setmetatable(
    { list = {}, parameters = {}, graph = graph, prototypes = prototypes },
    Captures
  )
end

function Captures:parameter(capture, kind, is_length)
  local node = { op = "parameter", kind = kind, capture = capture, is_length = is_length }
  node.name = capture.name
  table.insert(self.parameters, node)
  return node
end

function Captures:function_value(capture)
  local fn = capture.actual
  if builtins[fn] then return { kind = "function", builtin = builtins[fn] } end
  local info = debug.getinfo(fn, "S")
  if info.what == "C" or capture.parent and info.source:find "^=lua/hpxcl/" then
    local advice = ADVICE[fn] or GENERAL_ADVICE
    self.graph:refuse("'%s' cannot run on a device; %s", capture.name or "?", advice)
  end
  self.prototypes[fn] = self.prototypes[fn] or bytecode.read(fn)
  local value = { kind = "function", identity = fn, source = info.short_src, upvalues = {} }
  value.prototype = self.prototypes[fn]
  for number in ipairs(value.prototype.upvalues) do
    value.upvalues[number] = { owner = capture, number = number }
  end
  return value
end

function Captures:data_value(capture)
  local kind = core.kind(capture.actual)
  if kind ~= "buffer" and kind ~= "array" and kind ~= "variable" then
    local other = "a %s; kernels take numbers, booleans, buffers, arrays and variables"
    local what = MISTAKEN_FOR_DATA[kind] or other:format(kind or type(capture.actual))
    self.graph:refuse("'%s' is %s", capture.name or "?", what)
  end
  local element, _, is_variable, memory = core.describe_data(capture.actual)
  local data = { kind = "data", element = element, is_variable = is_variable }
  data.pointer, data.place = self:parameter(capture, "pointer"), ("%p"):format(memory)
  data.length = data.is_variable and Graph.constant(1) or self:parameter(capture, "integer", true)
  return data
end

function Captures:value_of(capture)
  local kind = math.type(capture.actual) or type(capture.actual)
  if kind == "nil" or kind == "table" then return { kind = kind, capture = capture } end
  if kind == "function" then return self:function_value(capture) end
  if kind == "userdata" or kind == "thread" then return self:data_value(capture) end
  if kind == "string" then
    self.graph:refuse("'%s' is a string: %s", capture.name or "?", instructions.NO_STRINGS)
  end
  return self:parameter(capture, kind)
end

---Captures a value that no path leads to: the kernel's function, or the variable for its result.
function Captures:add(capture)
  capture.children = {}
  capture.value = self:value_of(capture)
  capture.value.name = capture.name
  table.insert(self.list, capture)
  return capture.value
end

function Captures:child(parent, slot, capture)
  if not parent.children[slot] then
    capture.parent = parent
    self:add(capture)
    parent.children[slot] = capture
  end
  return parent.children[slot].value
end

---@param owner hpxcl.compiler.Capture a function
function Captures:upvalue(owner, number)
  local _, actual = debug.getupvalue(owner.actual, number)
  local name = owner.value.prototype.upvalues[number].name
  return self:child(owner, number, { step = "upvalue", key = number, actual = actual, name = name })
end

---@param owner hpxcl.compiler.Capture a table
function Captures:field(owner, key)
  local name = type(key) == "string" and "." .. key or ("[%s]"):format(key)
  name = (owner.name == "_ENV" and "" or owner.name or "") .. name
  local capture =
    { step = "field", key = key, actual = owner.actual[key], name = name:match "^%.?(.*)" }
  return self:child(owner, key, capture)
end

---@param owner hpxcl.compiler.Capture a table
function Captures:length(owner)
  local name = "#" .. (owner.name or "?")
  return self:child(owner, LENGTH, { step = "length", actual = #owner.actual, name = name })
end

return Captures
