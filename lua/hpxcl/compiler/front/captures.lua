-- What a function refers to outside itself. Each capture is found by a path, through upvalues and
-- constant keys, that the launcher follows again at every launch.

local builtins = require "hpxcl.compiler.front.builtins"
local bytecode = require "hpxcl.compiler.front.bytecode"
local complex = require "hpxcl.complex"
local copied = require "hpxcl.compiler.front.tables.copied"
local core = require "hpxcl.core"
local memory = require "hpxcl.compiler.front.memory"
local node = require "hpxcl.compiler.ir.node"
local steps = require "hpxcl.parallel.steps"
local values = require "hpxcl.compiler.front.values"

local constant, LENGTH, STRIDE = node.constant, values.LENGTH, values.STRIDE

---@class hpxcl.front.Capture
---@field parent hpxcl.front.Capture? absent where a path starts
---How it is reached: "function", "into", "constant", or one of parallel/steps.lua.
---@field step string
---@field key any the upvalue's number, or the field's key
---@field name string?
---@field actual any what it is in the launch being compiled
---@field value hpxcl.front.Value? what the translation sees
---@field children table<string, table<any, hpxcl.front.Capture>> by step and key
---@field same_as hpxcl.front.Capture? an earlier one, which stands for it
---@field shares_cell boolean? they are the same upvalue, and not merely equal
---@field apart_from table? the kernel holds only while these are other objects
---@field is_internal boolean? it belongs to hpxcl's own Lua, and never changes
---@field is_fixed boolean? the kernel is for this value alone
---@field is_unrolled boolean? the kernel is for this list's length, and its small integers
---@field is_copied boolean? its integer keys are read from a copy, even when constant
---@field is_whole boolean? all of it is read from a copy
---@field copy hpxcl.front.Copy?
---@field whole hpxcl.front.Copy?
---@field keys any[]|"sequence"|nil that it must have, for `pairs`

---Where a parameter's value comes from, as its node's detail.
---@class hpxcl.front.Source
---@field name string
---@field capture hpxcl.front.Capture?
---@field part string? of data: "pointer", "length1", "stride1" and so on
---@field copy hpxcl.front.Copy?
---@field role "seed"|"replays"|"words"|"totals"|"shared"|nil

---@class hpxcl.front.Captures
---@field machine hpxcl.front.Machine of the current attempt
---@field list hpxcl.front.Capture[] those that it has reached, parents first
---@field parameters hpxcl.ir.Node[]
---@field may_unroll boolean? over captured lists
---@field private reached table<hpxcl.front.Capture, true>
---By `is_internal`, then object or cell.
---@field private first_of table<boolean, table<any, hpxcl.front.Capture>>
---@field private roots table<any, hpxcl.front.Capture>
local Captures = {}
Captures.__index = Captures

local NO_KEY = {}
local MAX_WALK = 3 -- links that a loop follows from a captured table before all of it is copied

local SHORT_LIST = 27 -- the largest stencil of nearest neighbours

local COMPILABLE =
  { complex = true, ["parallel/random"] = true, ["compiler/front/builtins/prelude"] = true }

local MISTAKEN_FOR_DATA = {
  future = "a future; await it outside the kernel, or reduce 'into' a variable",
  value = "a struct value; use a table of its fields, or a variable",
}

local prototypes = setmetatable({}, { __mode = "k" })

---@param may_unroll boolean?
---@return hpxcl.front.Captures
function Captures.new(may_unroll)
  return setmetatable({
    parameters = {},
    roots = {},
    first_of = { [true] = {}, [false] = {} },
    may_unroll = may_unroll,
  }, Captures)
end

function Captures:start_attempt()
  self.list, self.reached = {}, {}
end

---@param kind hpxcl.ir.Kind
---@param source hpxcl.front.Source
---@return hpxcl.ir.Node
function Captures:parameter(kind, source)
  table.insert(self.parameters, node.new("parameter", kind, source))
  return self.parameters[#self.parameters]
end

-- hpxcl's own kernels, such as tabulate's, may call more of hpxcl's Lua than a script's may.
local function is_in_own_kernel(capture)
  local above = capture.parent
  while above and above.value.kind ~= "function" do
    above = above.parent
  end
  return not above or above.value.is_hidden
end

function Captures:function_value(capture)
  local fn, m = capture.actual, self.machine
  local builtin = builtins.of(fn)
  if builtin then return builtin end
  local info = debug.getinfo(fn, "S")
  local own_file = info.source:match "^=lua/hpxcl/(.*)%.lua$"
  if info.what == "C" or own_file and not (COMPILABLE[own_file] or is_in_own_kernel(capture)) then
    m:refuse("'%s' cannot run on a device; %s", capture.name or "?", builtins.advice(fn))
  end
  prototypes[fn] = prototypes[fn] or bytecode.read(fn)
  local value = { kind = "function", prototype = prototypes[fn], source = info.short_src }
  value.is_internal, value.is_hidden = COMPILABLE[own_file], own_file ~= nil
  for number in ipairs(value.prototype.upvalues) do
    value[number] = { kind = "upvalue", owner = capture, number = number }
  end
  return value
end

function Captures:data_value(capture)
  local kind, name = core.kind(capture.actual), capture.name or "?"
  if kind == "struct" then return { kind = "struct_type", layout = capture.actual } end
  if kind ~= "buffer" and kind ~= "array" and kind ~= "variable" then
    local other =
      "a %s; kernels take numbers, booleans, strings, tables, buffers, arrays and variables"
    self.machine:refuse(
      "'%s' is %s",
      name,
      MISTAKEN_FOR_DATA[kind] or other:format(kind or type(capture.actual))
    )
  end
  local type, _, is_variable, address, rank, unit_axis = core.describe_data(capture.actual)
  local data =
    { kind = "data", type = type, element = memory.layout(type), is_variable = is_variable }
  data.rank, data.unit_axis, data.offset, data.place =
    rank, unit_axis, constant(0), ("%p"):format(address)
  local function part(key, part_kind)
    data[key] = self:parameter(part_kind, { capture = capture, part = key, name = name })
  end
  part("pointer", "global")
  for axis = 1, rank do
    data[LENGTH[axis]], data[STRIDE[axis]] = constant(1), constant(1)
    if not is_variable then part(LENGTH[axis], "integer") end
    if axis ~= unit_axis then part(STRIDE[axis], "integer") end
  end
  data.origin = { data = data }
  return data
end

-- Such as an offset in a list of directions.
local function is_part_of_stencil(capture)
  local holder = capture.parent
  return math.type(capture.actual) == "integer"
    and -SHORT_LIST <= capture.actual
    and capture.actual <= SHORT_LIST
    and (holder.is_unrolled or holder.parent and holder.parent.is_unrolled)
end

function Captures:new_value(capture)
  local actual = capture.actual
  local kind = math.type(actual) or type(actual)
  local value
  if kind == "function" then
    value = self:function_value(capture)
  elseif kind == "userdata" or kind == "thread" then
    value = self:data_value(capture)
  elseif kind == "nil" or kind == "table" then
    value = { kind = kind == "table" and "captured" or kind }
  elseif
    kind == "string"
    or capture.is_fixed
    or capture.is_internal
    or is_part_of_stencil(capture)
  then
    return values.from_literal(actual)
  else
    return self:parameter(kind, { capture = capture, name = capture.name or "captured" })
  end
  if value.kind ~= "builtin" then
    value.capture, value.name = capture, capture.name
  end
  return value
end

function Captures:reach(capture)
  if self.reached[capture] then return end
  if capture.parent then self:reach(capture.parent) end
  if capture.same_as then self:reach(capture.same_as) end
  if not capture.same_as then capture.value = capture.value or self:new_value(capture) end
  self.reached[capture], self.list[#self.list + 1] = true, capture
end

---What the translation sees of a capture.
---@param capture hpxcl.front.Capture
---@return hpxcl.front.Value
function Captures:value(capture)
  self:reach(capture)
  while capture.same_as do
    capture = capture.same_as --[[@as hpxcl.front.Capture]]
  end
  return capture.is_whole and copied.whole(self.machine, capture) or assert(capture.value)
end

-- Functions that share an upvalue, and paths that lead to one table or function, share a capture.
function Captures:find_twin(capture)
  local first_of, actual = self.first_of[capture.is_internal or false], capture.actual
  local cell = capture.step == "upvalue" and debug.upvalueid(capture.parent.actual, capture.key)
  if cell and first_of[cell] then
    capture.same_as, capture.shares_cell = first_of[cell], true
    return
  end
  if cell then first_of[cell] = capture end
  if type(actual) == "table" or type(actual) == "function" and not builtins.of(actual) then
    capture.same_as, first_of[actual] = first_of[actual], first_of[actual] or capture
  end
end

---A capture that no path leads to.
---@param step "function"|"into"|"constant"
---@param actual any
---@param name string?
---@param is_internal boolean?
---@return hpxcl.front.Value
function Captures:root(step, actual, name, is_internal)
  if not self.roots[actual] then
    self.roots[actual] =
      { step = step, actual = actual, name = name, is_internal = is_internal, children = {} }
    self:find_twin(self.roots[actual])
  end
  return self:value(self.roots[actual])
end

---One of hpxcl's own functions or tables that kernels compile.
---@return hpxcl.front.Value
function Captures:internal(actual) return self:root("constant", actual, nil, true) end

local function name_of(parent, step, key)
  if step == "upvalue" then return parent.value.prototype.upvalues[key].name end
  local owner = parent.name == "_ENV" and "" or parent.name or ""
  if step == "length" or step == "raw_length" then return "#" .. owner end
  if step ~= "field" and step ~= "raw" then return step .. " of " .. owner end
  return (owner .. (type(key) == "string" and "." .. key or ("[%s]"):format(key))):match "^%.?(.*)"
end

---@param parent hpxcl.front.Capture
---@param step string
---@param key any
---@return hpxcl.front.Capture
function Captures:child(parent, step, key)
  self:reach(parent)
  while parent.same_as do
    parent = parent.same_as --[[@as hpxcl.front.Capture]]
  end
  parent.children[step] = parent.children[step] or {}
  local children, slot = parent.children[step], key == nil and NO_KEY or key
  if not children[slot] then
    local capture = { parent = parent, step = step, key = key, children = {} }
    capture.actual, capture.name = steps[step](parent.actual, key), name_of(parent, step, key)
    capture.is_internal = parent.is_internal or parent.value.is_internal
    self:find_twin(capture)
    children[slot] = capture
  end
  return children[slot]
end

---@return hpxcl.front.Value
function Captures:step(parent, step, key) return self:value(self:child(parent, step, key)) end

---@param owner hpxcl.front.Capture a function
function Captures:upvalue(owner, number) return self:step(owner, "upvalue", number) end

---@param owner hpxcl.front.Capture a table
function Captures:field(owner, key)
  if key ~= key then return values.NIL end
  return self:step(owner, "field", math.type(key) == "float" and math.tointeger(key) or key)
end

---@param owner hpxcl.front.Capture a table
function Captures:length(owner) return self:step(owner, "length") end

---@param layout any of a struct or a complex number
---@return hpxcl.front.Value
function Captures:metatable_of_struct(layout)
  if type(layout) == "table" then return self:internal(complex.metatable) end
  local metatable = core.struct_metatable(layout)
  return metatable and self:root("constant", metatable, "metatable") or values.NIL
end

---The turns of `ipairs` over a captured list, if the kernel should be made for that list.
---@param list hpxcl.front.Capture
---@return integer?
function Captures:unroll(list)
  local length = rawlen(list.actual)
  list.is_unrolled = self.may_unroll and length <= SHORT_LIST and not list.is_copied
  return list.is_unrolled and length + 1 or nil
end

---Makes the kernel hold only while two captures are different objects.
---@param a hpxcl.front.Capture
---@param b hpxcl.front.Capture
function Captures.keep_apart(_, a, b)
  if a.is_internal or b.is_internal then return end
  a.apart_from = a.apart_from or {}
  if not a.apart_from[b] then
    a.apart_from[b], a.apart_from[#a.apart_from + 1] = true, b
  end
end

---Notices a loop that walks further into a captured table with each turn, and has that copied.
---@param form hpxcl.front.Form that the loop has just learnt
function Captures:notice_walk(form)
  local last = form[#form].only
  local capture, links = last and last.kind == "captured" and last.capture, {}
  while capture do
    if form.by_category[capture.value] then table.insert(links, capture) end
    capture = capture.parent
  end
  if #links < MAX_WALK then return end
  links[#links].is_whole = true
  self.machine.start_again()
end

---Makes sure that the launcher finds what these parameters need. Gives the copies of tables.
---@param parameters hpxcl.ir.Node[]
---@return hpxcl.front.Copy[]
function Captures:reach_sources(parameters)
  for _, parameter in ipairs(parameters) do
    local source = parameter.detail
    if source.capture or source.copy then self:reach(source.capture or source.copy.capture) end
  end
  local copies = {}
  for _, capture in ipairs(self.list) do
    for _, copy in ipairs { capture.copy or capture.whole, capture.copy and capture.whole } do
      table.insert(copies, copy)
      for _, object in ipairs(copy.objects) do
        self:reach(object)
      end
    end
  end
  return copies
end

local function forget(capture)
  for _, children in pairs(capture.children) do
    for _, child in pairs(children) do
      forget(child)
    end
  end
  for _, copy in pairs { capture.copy, capture.whole } do
    copy.found_at = nil
    for _, group in ipairs(copy.groups) do
      group.members = nil
    end
  end
  capture.actual = nil
end

---Lets go of every object of the script's, so that a plan keeps none alive.
function Captures:forget()
  for _, root in pairs(self.roots) do
    forget(root)
  end
  self.roots, self.first_of = {}, {}
end

return Captures
