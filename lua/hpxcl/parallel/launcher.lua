-- Writes the Lua function that launches a plan. It follows the path of each capture from the
-- closure that it is given, and returns nothing if one does not fit the plan. It holds no closure,
-- table or buffer of the user's.
--
-- What depends on sizes is worked out by setups.lua, as seldom as reuse.lua allows.

local Reuse = require "hpxcl.parallel.reuse"
local Script = require "hpxcl.parallel.script"
local Setups = require "hpxcl.parallel.setups"
local core = require "hpxcl.core"
local layouts = require "hpxcl.compiler.layouts"
local lists = require "hpxcl.parallel.lists"
local pack = require "hpxcl.parallel.packing"
local steps = require "hpxcl.parallel.steps"
local values = require "hpxcl.compiler.front.values"

local fingerprints = setmetatable({}, {
  __mode = "k",
  __index = function(known, fn)
    if type(fn) ~= "function" then return nil end
    known[fn] = core.fingerprint(fn)
    return rawget(known, fn)
  end,
})

local HELPERS = {
  address = steps.address,
  axes = core.axes,
  cell = debug.upvalueid,
  choose_device = core.choose_device,
  describe = core.describe_data,
  fingerprints = fingerprints,
  has_keys = lists.has_keys,
  is_recording = core.is_recording,
  layout_of = layouts.of,
  metatable = debug.getmetatable,
  number_type = math.type,
  pack = pack,
  random = math.random,
  rawequal = rawequal,
  rawget = rawget,
  rawlen = rawlen,
  type = type,
  upvalue = debug.getupvalue,
}

---@class hpxcl.parallel.Guards
---@field script hpxcl.parallel.Script
---@field names table<hpxcl.front.Capture, string>
---@field code table<hpxcl.ir.Node, string> for each parameter's value
---@field memories table<hpxcl.ir.Node, string> for what each pointer's views share
---@field places { place: string, memory: string }[] the first capture of each piece of memory
local Guards = {}
Guards.__index = Guards

function Guards:leave_if(test, ...) self.script:add("if " .. test .. " then return end", ...) end

function Guards:fetch(capture)
  local script, step = self.script, capture.step
  if step == "function" then return "fn" end
  if step == "into" then return script:define "space.into" end
  if step == "constant" then return script:constant(capture.actual) end
  local names = {
    value = script:variable(),
    parent = self.names[capture.parent],
    key = script:constant(capture.key),
  }
  script:add("%s", (steps.code[step]:gsub("%$(%l+)", names)))
  return names.value
end

function Guards:check_sharing(place, memory)
  for _, first in ipairs(self.places) do
    self:leave_if("%s %s %s", memory, first.place == place and "~=" or "==", first.memory)
    if first.place == place then return end
  end
  table.insert(self.places, { place = place, memory = memory })
end

function Guards:check_data(data, name, compares_places)
  local script, code = self.script, self.code
  local length, memory = script:variable(), script:variable()
  script:add("do local element, is_variable, rank, unit_axis")
  script:add("element, %s, is_variable, %s, rank, unit_axis = describe(%s)", length, memory, name)
  local format = "element ~= %s or is_variable ~= %s or rank ~= %d or unit_axis ~= %d"
  self:leave_if(format, script:constant(data.type), data.is_variable, data.rank, data.unit_axis)
  script:add "end"
  code[data.pointer], code[data.length1], self.memories[data.pointer] = name, length, memory
  if data.rank > 1 or data.unit_axis == 0 then
    local variables = {}
    for n = 1, 2 * data.rank do
      local part = data[n <= data.rank and values.LENGTH[n] or values.STRIDE[n - data.rank]]
      variables[n] = part.op == "parameter" and script:variable() or "_"
      code[part] = variables[n]
    end
    script:add("%s = axes(%s)", table.concat(variables, ", "), name)
  end
  if compares_places and type(data.element) ~= "string" then
    self:check_sharing(data.place, memory)
  end
end

function Guards:check_value(capture, name, compares_places)
  local value, script = capture.value, self.script
  local kind = value.kind
  if kind == "data" then return self:check_data(value, name, compares_places) end
  if value.op == "parameter" and kind ~= "boolean" then
    self:leave_if("%s == nil or number_type(%s) ~= %q", name, name, kind)
  elseif value.op == "constant" and kind ~= "boolean" then
    self:leave_if(
      "%s ~= %s or number_type(%s) ~= %q",
      name,
      script:constant(capture.actual),
      name,
      kind
    )
  elseif kind == "function" and not value.is_internal then
    self:leave_if("fingerprints[%s] ~= %s", name, script:constant(fingerprints[capture.actual]))
  elseif kind == "captured" or value.op == "parameter" then
    self:leave_if("type(%s) ~= %q", name, type(capture.actual))
  else
    self:leave_if("%s ~= %s", name, script:constant(capture.actual))
  end
  self.code[value] = kind == "boolean" and ("(%s and 1 or 0)"):format(name) or name
  if capture.keys then
    self:leave_if("not has_keys(%s, %s)", name, script:constant(capture.keys))
  end
end

function Guards:check(capture, compares_places)
  local twin = capture.same_as
  if capture.shares_cell then
    self:leave_if(
      "cell(%s, %d) ~= cell(%s, %d)",
      self.names[capture.parent],
      capture.key,
      self.names[twin.parent],
      twin.key
    )
    self.names[capture] = self.names[twin]
    return
  end
  local name = self:fetch(capture)
  self.names[capture] = name
  if twin then return self:leave_if("not rawequal(%s, %s)", name, self.names[twin]) end
  if capture.parent or capture.step == "into" then
    self:check_value(capture, name, compares_places)
  end
end

function Guards:check_all(plan)
  for _, capture in ipairs(plan.captures) do
    if not capture.is_internal then self:check(capture, plan.compares_places) end
  end
  for _, capture in ipairs(plan.captures) do
    for _, other in ipairs(capture.apart_from or {}) do
      if self.names[other] then
        self:leave_if("rawequal(%s, %s)", self.names[capture], self.names[other])
      end
    end
  end
end

function Guards:pack(copy)
  local arguments = {
    self.script:constant(copy),
    self.names[copy.capture] or self.script:constant(copy.capture.actual),
  }
  for n, object in ipairs(copy.objects) do
    arguments[n + 2] = self.names[object]
  end
  local array = self.script:define("pack(%s)", table.concat(arguments, ", "))
  self:leave_if("not %s", array)
  return array
end

-- A total that is a table gets the metatable that this launch's closure has.
function Guards:pass_metatables(outline)
  local capture = outline.metatable and outline.metatable.capture
  if capture then
    local actual = self.names[capture] or self.script:constant(capture.actual)
    self.script:add("space.metatables[%s] = %s", self.script:constant(capture), actual)
  end
  for _, inner in ipairs(outline) do
    self:pass_metatables(inner)
  end
end

-- Whether memory that is written is also reached through another parameter.
local function aliasing(plan, guards)
  local tests = {}
  for n, first in ipairs(plan.parameters) do
    for m = n + 1, #plan.parameters do
      local second, memories = plan.parameters[m], guards.memories
      if
        memories[first]
        and memories[second]
        and (plan.uses.written[first] or plan.uses.written[second])
      then
        table.insert(tests, memories[first] .. " == " .. memories[second])
      end
    end
  end
  return tests[1] and table.concat(tests, " or ") or "false"
end

local function list_watched(script, plan, setups, guards, device)
  local watched = {
    { code = script:define("layout_of[%s]", device), key = "layout" },
    { code = "(space.wish or false)", key = "wish" },
  }
  for n = 1, 2 * plan.mode.dimensions do
    table.insert(watched, { code = ("space[%d]"):format(n), key = n })
  end
  for _, parameter in ipairs(setups.watched) do
    watched[#watched + 1] = guards.code[parameter]
      and { code = guards.code[parameter], key = parameter }
  end
  if setups.minds_aliasing then
    table.insert(
      watched,
      { code = script:define("%s", aliasing(plan, guards)), key = "is_aliased" }
    )
  end
  if setups.replays then
    table.insert(watched, { code = script:define "is_recording()", key = "is_recorded" })
  end
  return watched
end

local launcher = {}

---Raises, for a new launcher that does not fit the closure that it was made from.
function launcher.refuse()
  error(core.error("compile", "what the function captures changes type as it is read"))
end

---@param plan hpxcl.compiler.Plan
---@return fun(fn: function, space: hpxcl.parallel.Space): any future
function launcher.new(plan)
  local script, setups = Script.new(), Setups.new(plan)
  local guards =
    setmetatable({ script = script, names = {}, code = {}, memories = {}, places = {} }, Guards)
  guards:check_all(plan)
  if plan.words then
    script:add "space.metatables = {}"
    guards:pass_metatables(plan.words.results)
  end
  local arguments, data = { "setup", "space", "" }, { "space.options" }
  for _, copy in ipairs(plan.copies) do
    guards.code[copy.pointer] = guards:pack(copy)
  end
  for n, parameter in ipairs(plan.parameters) do
    arguments[n + 3] = parameter.detail.role == "seed" and "space.seed or random(0)"
      or guards.code[parameter]
      or "false"
    data[#data + 1] = guards.memories[parameter] and guards.code[parameter]
  end
  arguments[3] = script:define("choose_device(%s)", table.concat(data, ", "))
  Reuse.write(script, setups, list_watched(script, plan, setups, guards, arguments[3]))
  script:add("if space.inspects then return setup, %s end", table.concat(arguments, ", ", 3))
  script:add("return setup.run(%s)", table.concat(arguments, ", "))
  plan.forget()
  return script:load("fn, space", values.changed(HELPERS, { seen = {} }))
end

return launcher
