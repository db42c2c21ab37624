-- Takes over the indexing of all buffers, arrays and variables, however a function reaches them,
-- so that it works on mirrors and every access is seen.

local Elements = require "hpxcl.parallel.check.elements"
local Mirror = require "hpxcl.parallel.check.mirror"
local Races = require "hpxcl.parallel.check.races"
local core = require "hpxcl.core"
local faults = require "hpxcl.parallel.check.faults"
local layout_of = require "hpxcl.parallel.check.layouts"

local getinfo = debug.getinfo

local BUFFER = debug.getmetatable(core.array("u8", 0))
local VARIABLE = debug.getmetatable(core.variable "u8")
local USUAL_INDEX = { [BUFFER] = BUFFER.__index, [VARIABLE] = VARIABLE.__index }

-- The methods that kernels have. Any other would go behind the mirror's back.
local SELECTS = { sub = true, slice = true, transpose = true, reshape = true, flat = true }

---@class hpxcl.check.View: hpxcl.check.Holder
---@field length integer of the first axis
---@field step integer in bytes, along it
---@field extent integer the bytes from its first element to its last
---@field is_variable boolean
---@field rows table<integer, userdata>? if it has more axes

---@class hpxcl.check.Views
---@field schedule hpxcl.check.Schedule
---@field wait fun(future: any): boolean, any
---@field elements hpxcl.check.Elements
---@field layouts table<any, hpxcl.check.Layout> by type
---@field names table<any, string>
---@field known table<userdata, hpxcl.check.View>
---@field memories table<lightuserdata, hpxcl.check.Memory>
---@field scratch lightuserdata[] the memories that the running index has made
local Views = {}
Views.__index = Views

---@param schedule hpxcl.check.Schedule
---@param wait fun(future: any): boolean, any as pcall would give
---@return hpxcl.check.Views
function Views.new(schedule, wait)
  local views = { schedule = schedule, wait = wait, elements = Elements.new() }
  views.layouts, views.names, views.memories, views.scratch = {}, {}, {}, {}
  views.known = setmetatable({}, { __mode = "k" })
  return setmetatable(views, Views)
end

function Views:memory_of(data, identity)
  self.memories[identity] = self.memories[identity]
    or {
      mirror = Mirror.new(core.check.all_bytes(data), self.wait),
      races = Races.new(self.schedule),
      references = {},
    }
  return self.memories[identity]
end

function Views:learn(data, name, root)
  local element, length, is_variable, _, rank = core.describe_data(data)
  local identity, address, extent = core.locate(data)
  local layout = layout_of(element, self.layouts)
  local view = { name = name, layout = layout, length = length, is_variable = is_variable }
  view.memory, view.address, view.extent = self:memory_of(data, identity), address, extent
  view.step = select(rank + 1, core.axes(data)) * layout.size
  view.root, view.rows = root or view, rank > 1 and {} or nil
  self.known[data] = view
  return view
end

---@param data userdata
---@return hpxcl.check.View
function Views:view_of(data)
  local view = self.known[data]
  return view or self:learn(data, self.names[data] or "data")
end

function Views:member(data, view, key)
  local member = USUAL_INDEX[debug.getmetatable(data)](data, key)
  if type(member) ~= "function" then return member end
  if not SELECTS[key] then
    faults.raise("compile", "'%s' of '%s' is not available in a kernel", key, view.name)
  end
  return function(...)
    local is_made, part = pcall(member, ...)
    local reason = not is_made and type(part) == "string" and part:match "^bad argument .-%((.*)%)$"
    if reason then faults.raise("out_of_range", "'%s' of '%s': %s", key, view.name, reason) end
    if not is_made then error(part, 0) end
    self:learn(part, ("%s:%s(...)"):format(view.name, key), view.root)
    return part
  end
end

function Views:row(data, view, index)
  if not view.rows[index] then
    view.rows[index] = USUAL_INDEX[BUFFER](data, index)
    self:learn(view.rows[index], Elements.name_of(view, index), view.root)
  end
  return view.rows[index]
end

function Views:get(data, key, caller)
  local view = self:view_of(data)
  local is_value = view.is_variable and key == "value"
  if type(key) == "string" and not is_value then return self:member(data, view, key) end
  local index = is_value and 1 or Elements.check_index(view, key, view.length, caller)
  if not index then return nil end
  if view.rows then return self:row(data, view, index) end
  local address = view.address + (index - 1) * view.step
  return self.elements:load(view, key, view.layout, address, caller)
end

function Views:set(data, key, value, caller)
  local view = self:view_of(data)
  self.elements:mark_written(view)
  local is_value = view.is_variable and key == "value"
  local index = is_value and 1 or Elements.check_index(view, key, view.length)
  if view.rows then faults.raise("compile", "cannot assign to a whole row of '%s'", view.name) end
  local address = view.address + (index - 1) * view.step
  self.elements:store(view, key, view.layout, address, value, caller)
end

---The changes that take indexing over.
---@return hpxcl.check.Change[]
function Views:changes()
  local handlers = {
    __index = function(data, key) return self:get(data, key, getinfo(2, "f").func) end,
    __newindex = function(data, key, value) self:set(data, key, value, getinfo(2, "f").func) end,
    __tostring = function(data) return self:view_of(data).name end,
  }
  local changes = {}
  for metatable in pairs(USUAL_INDEX) do
    for event, handler in pairs(handlers) do
      changes[#changes + 1] =
        { holder = metatable, key = event, old = metatable[event], new = handler }
    end
  end
  return changes
end

---hpxcl.zeros in a kernel: an array that ends with the index.
function Views:zeros(...)
  local array = core.zeros(...)
  table.insert(self.scratch, (core.locate(array)))
  self:learn(array, "zeros(...)").is_written = true -- as if listed already: nothing goes back
  return array
end

function Views:end_index()
  self.elements:forget_references()
  for n, identity in ipairs(self.scratch) do
    self.memories[identity], self.scratch[n] = nil, nil
  end
end

---Lets a failure spoil the data, even if no index gets as far as assigning to it.
function Views:expect_writes(data) self.elements:mark_written(self:view_of(data)) end

---Stores a reduction's result in data of one element.
function Views:deliver(into, value)
  local view = self:view_of(into)
  view.memory.mirror:store(view.layout, view.address, value)
end

---@return any[] futures
function Views:write_back()
  local futures = {}
  for _, memory in pairs(self.memories) do
    memory.mirror:write_back(futures)
  end
  return futures
end

---Makes each view that has been assigned to raise when it is read.
---@param failed any a future
function Views:spoil(failed)
  for _, view in ipairs(self.elements.written) do
    ---@cast view hpxcl.check.View
    view.memory.mirror:spoil(view.address, view.extent, failed)
  end
end

function Views:__close()
  for _, memory in pairs(self.memories) do
    memory.mirror:close()
  end
end

return Views
