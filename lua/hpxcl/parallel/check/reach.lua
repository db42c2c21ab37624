-- Walks what functions can reach through upvalues, globals, tables and other functions.

local core = require "hpxcl.core"
local hpxcl = require "hpxcl"

local OWN_SOURCE = "=lua/hpxcl/parallel/check/"

---A field of a table, or an upvalue of a function by its number, that is to hold something else.
---@class hpxcl.check.Change
---@field holder table|function
---@field key any
---@field old any
---@field new any

local function field_name(name, key)
  if type(key) == "string" then return name and name .. "." .. key or key end
  return ("%s[%s]"):format(name, math.type(key) and key or "?")
end

-- The globals reach all that there is, so only those are followed whose names are in the code.
local function visit_globals(fn, environment, visit)
  local code, seen = string.dump(fn, true), {}
  while type(environment) == "table" and not seen[environment] do
    for word in code:gmatch "[A-Za-z_][A-Za-z0-9_]*" do
      visit(environment, word, rawget(environment, word))
    end
    seen[environment] = true
    environment = rawget(debug.getmetatable(environment) or {}, "__index")
  end
end

local function visit_upvalues(fn, _, visit)
  local info = debug.getinfo(fn, "Su")
  if info.what == "C" or info.source:sub(1, #OWN_SOURCE) == OWN_SOURCE then return end
  for number = 1, info.nups do
    local name, value = debug.getupvalue(fn, number)
    if name == "_ENV" or rawequal(value, _G) then
      visit_globals(fn, value, visit)
    else
      visit(fn, number, value, nil, name)
    end
  end
end

local function visit_fields(fields, name, visit)
  for key, value in next, fields do
    visit(fields, key, value, name)
  end
  visit(nil, "metatable", debug.getmetatable(fields), name)
end

-- Data leads to the methods of its elements.
local function visit_type(object, name, visit)
  local is_open, element = pcall(core.describe_data, object)
  visit(nil, "type", is_open and element, name)
  if core.kind(object) ~= "struct" then return end
  visit(nil, "metatable", core.struct_metatable(object), name)
  for _, field in ipairs(object.fields) do
    visit(nil, field.name, field.type, name)
  end
end

local VISITORS = { ["function"] = visit_upvalues, table = visit_fields, userdata = visit_type }

---@param functions function[]
---@param stand_ins table<function, function> for functions that a kernel has its own form of
---@param changes hpxcl.check.Change[] gets those that put the stand-ins in place
---@return table<any, string> names what the code calls each thing that it reaches
return function(functions, stand_ins, changes)
  local queue, names = { math, hpxcl }, { [math] = "math", [hpxcl] = "hpxcl" }
  for n, fn in ipairs(functions) do
    table.insert(queue, n, fn)
    names[fn] = ""
  end
  names[core] = "core" -- hpxcl's own code keeps the real functions
  for name, value in next, hpxcl do
    names[value] = name
  end

  local function visit(holder, key, value, outer, name)
    if not VISITORS[type(value)] then return end
    if stand_ins[value] then
      changes[#changes + 1] = { holder = holder, key = key, old = value, new = stand_ins[value] }
    elseif not names[value] then
      queue[#queue + 1], names[value] = value, name or field_name(outer, key)
    end
  end

  for _, value in ipairs(queue) do
    VISITORS[type(value)](value, names[value], visit)
  end
  return names
end
