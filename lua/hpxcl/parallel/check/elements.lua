-- Elements as a kernel sees them: a number is loaded and stored, and a struct is a reference.

local faults = require "hpxcl.parallel.check.faults"

local NEXT_ITEM = ipairs {}

---What is known of one buffer or array during a run.
---@class hpxcl.check.Memory
---@field mirror hpxcl.check.Mirror
---@field races hpxcl.check.Races
---@field references table<hpxcl.check.Layout, table<integer, table>> by address, in this index

---A view, or the struct that a reference stands for.
---@class hpxcl.check.Holder
---@field memory hpxcl.check.Memory
---@field address integer
---@field layout hpxcl.check.Layout of the struct, or of the view's elements
---@field name string
---@field root hpxcl.check.Holder the view that the function was given
---@field is_written boolean? of a root

---@class hpxcl.check.Elements
---@field atomics table<function, true>
---@field holders table<table, hpxcl.check.Holder> by reference
---@field referred table<hpxcl.check.Memory, true> those with references
---@field written hpxcl.check.Holder[] roots
local Elements = {}
Elements.__index = Elements

---@return hpxcl.check.Elements
function Elements.new()
  local elements = { atomics = {}, referred = {}, written = {} }
  elements.holders = setmetatable({}, { __mode = "k" })
  for _, fn in pairs(require "hpxcl.parallel.atomics") do
    elements.atomics[fn] = true
  end
  return setmetatable(elements, Elements)
end

---@param holder hpxcl.check.Holder
---@param key any
---@return string
function Elements.name_of(holder, key)
  return (type(key) == "string" and "%s.%s" or "%s[%d]"):format(holder.name, key)
end

---Raises for a key that is no index of something with this length, unless it ends an `ipairs`.
---@param holder hpxcl.check.Holder
---@param key any
---@param length integer
---@param caller function? what is indexing
---@return integer? index
function Elements.check_index(holder, key, length, caller)
  local index = math.type(key) and math.tointeger(key)
  if index and index >= 1 and index <= length then return index end
  if caller == NEXT_ITEM then return nil end
  if not index then faults.raise("out_of_range", "index of '%s' is not an integer", holder.name) end
  local format = "index %d is out of range for '%s' (the length is %d)"
  return faults.raise("out_of_range", format, index, holder.name, length)
end

local function refuse_race(race, holder, key)
  if race then faults.raise("race", "race on '%s': %s", Elements.name_of(holder, key), race) end
end

---@param holder hpxcl.check.Holder
function Elements:mark_written(holder)
  if holder.root.is_written then return end
  holder.root.is_written = true
  table.insert(self.written, holder.root)
end

local function holder_of(outer, key, layout, address)
  local name = Elements.name_of(outer, key)
  return {
    memory = outer.memory,
    address = address,
    layout = layout,
    name = name,
    root = outer.root,
  }
end

-- What the script's metatable makes of a key that is no field.
local function inherited(reference, layout, key)
  local index = layout.metatable and rawget(layout.metatable, "__index")
  if type(index) == "function" then return index(reference, key) end
  if index then return index[key] end
end

function Elements:reference_metatable(layout)
  local metatable, own = {}, layout.metatable or {}
  for event, handler in next, own do
    metatable[event] = handler
  end
  metatable.__gc, metatable.__metatable = nil, rawget(own, "__metatable") or layout.metatable
  if layout.count then metatable.__len = function() return layout.count end end

  function metatable.__index(reference, key)
    local holder, caller = self.holders[reference], debug.getinfo(2, "f").func
    if layout.count and key == "type" then return layout.type end -- for atomics
    if layout.count then key = self.check_index(holder, key, layout.count, caller) end
    local part = layout.parts[key]
    if not part then return inherited(reference, layout, key) end
    return self:load(holder, key, part.layout, holder.address + part.offset, caller)
  end

  function metatable.__newindex(reference, key, value)
    local holder, caller = self.holders[reference], debug.getinfo(2, "f").func
    self:mark_written(holder)
    if layout.count then key = self.check_index(holder, key, layout.count) end
    local part, assign = layout.parts[key], rawget(own, "__newindex")
    if not part and type(assign) == "function" then return assign(reference, key, value) end
    if not part then faults.raise("out_of_range", "'%s' has no field '%s'", holder.name, key) end
    self:store(holder, key, part.layout, holder.address + part.offset, value, caller)
  end

  metatable.__pairs = metatable.__pairs
    or function(reference)
      local n = 0
      return function()
        n = n + 1
        if layout.keys[n] then return layout.keys[n], reference[layout.keys[n]] end
      end
    end
  return metatable
end

-- One table stands for a struct throughout an index, so references compare as tables do.
function Elements:reference(outer, key, layout, address)
  local memory = outer.memory
  local known = memory.references[layout] or {}
  memory.references[layout], self.referred[memory] = known, true
  if not known[address] then
    layout.reference_metatable = layout.reference_metatable or self:reference_metatable(layout)
    known[address] = setmetatable({}, layout.reference_metatable)
    self.holders[known[address]] = holder_of(outer, key, layout, address)
  end
  return known[address]
end

function Elements:forget_references()
  for memory in pairs(self.referred) do
    memory.references, self.referred[memory] = {}, nil
  end
end

-- The value as plain tables. References to it become those tables, and so keep what they held.
local function detach(memory, layout, address)
  if not layout.parts then return memory.mirror:load(layout, address) end
  local known = memory.references[layout] or {}
  local value = known[address] or {}
  known[address] = nil
  for key, part in pairs(layout.parts) do
    rawset(value, key, detach(memory, part.layout, address + part.offset))
  end
  return debug.setmetatable(value, layout.metatable)
end

local function refuse_store(value, name)
  faults.raise("out_of_range", "cannot store a %s value in '%s'", type(value), name)
end

-- Reads all of a value that is to be stored, since it may refer to what it will overwrite.
local function gather(layout, value, name)
  if value == nil and not layout.parts then return layout.type ~= "bool" and 0 end
  if not layout.parts then return value end
  if layout.is_complex and type(value) == "number" then value = { re = value } end
  if value ~= nil and type(value) ~= "table" then refuse_store(value, name) end
  for key in next, value or {} do
    if not layout.parts[key] then
      faults.raise("out_of_range", "'%s' has no field '%s'", name, key)
    end
  end
  local gathered = {}
  for key, part in pairs(layout.parts) do
    gathered[key] = gather(part.layout, value and value[key], name)
  end
  return gathered
end

local function scatter(holder, key, layout, address, value)
  local memory = holder.memory
  if not layout.parts then
    local has_changed = memory.mirror:store(layout, address, value)
    return refuse_race(memory.races:write(address, layout.size, has_changed), holder, key)
  end
  local struct = holder_of(holder, key, layout, address)
  for _, name in ipairs(layout.keys) do
    local part = layout.parts[name]
    scatter(struct, name, part.layout, address + part.offset, value[name])
  end
end

---`holder[key]`, which lies at `address`.
---@param holder hpxcl.check.Holder
---@param key any
---@param layout hpxcl.check.Layout
---@param address integer
---@param caller function what is indexing
---@return any
function Elements:load(holder, key, layout, address, caller)
  if layout.parts then return self:reference(holder, key, layout, address) end
  local memory, verb = holder.memory, self.atomics[caller] and "updates" or "reads"
  refuse_race(memory.races:read(address, layout.size, verb), holder, key)
  return memory.mirror:load(layout, address)
end

---`holder[key] = value`.
---@param holder hpxcl.check.Holder
---@param key any
---@param layout hpxcl.check.Layout
---@param address integer
---@param value any
---@param caller function what is assigning
function Elements:store(holder, key, layout, address, value, caller)
  local memory = holder.memory
  if self.atomics[caller] then return memory.mirror:store(layout, address, value) end
  if layout.parts then
    local name = self.name_of(holder, key)
    if value == nil then refuse_store(value, name) end
    value = gather(layout, value, name)
    if (memory.references[layout] or {})[address] then detach(memory, layout, address) end
    memory.mirror:claim(address, layout.size)
  end
  scatter(holder, key, layout, address, value)
end

return Elements
