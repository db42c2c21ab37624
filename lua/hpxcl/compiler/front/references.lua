-- In Lua, assigning to `p[i]` leaves a local that came from there as it was. Swaps rely on that. So
-- before an element is overwritten, the references that may lead into it become copies.

local elements = require "hpxcl.compiler.ir.elements"
local memory = require "hpxcl.compiler.front.memory"
local node = require "hpxcl.compiler.ir.node"
local stored = require "hpxcl.compiler.front.tables.stored"
local values = require "hpxcl.compiler.front.values"

local references = {}

local function contains(outer, inner)
  if outer == inner then return true end
  for _, field in ipairs(elements[outer] and {} or outer.fields) do
    if contains(memory.layout(field.type), inner) then return true end
  end
  return false
end

local function may_lie_in(m, target, value)
  if not (target.place and value.place) then return contains(target.element, value.element) end
  m.compares_places = true
  return value.place:find(target.place, 1, true) == 1
end

-- What stands for a value once the target is overwritten; nil if it stays as it is.
local function kept(m, target, value, bytes_of)
  if not value.space or value.copy or value.is_stale then return nil end
  local struct = value.kind == "struct" and value or value.owner
  if not may_lie_in(m, target, struct or value) then return nil end
  if not struct then return values.changed(value, { is_stale = true }) end
  local copy = values.changed(value, { copy = bytes_of(m.graph, struct) })
  copy.pointer, copy.is_there, copy.owner = nil, nil, nil
  return copy
end

local function no_bytes(_, struct) return node.blank(values.bytes_detail[struct.element].kind) end

---Makes copies of the references that may lead into a struct. True if a local held one.
---@param m hpxcl.front.Machine
---@param target hpxcl.front.Value
---@return boolean
function references.keep_copies(m, target)
  local has_copied = false
  m.state:replace(function(value)
    local copy = kept(m, target, value, values.bytes_of)
    has_copied = has_copied or copy ~= nil
    return copy
  end)
  -- A list cannot change its form here, so it takes copies from the start.
  for _, held in ipairs(stored.models(m)) do
    local copy = kept(m, target, held.model, no_bytes)
    if copy then
      held.column.has_early_copies = true
      stored.learn(m, held.column, copy)
    end
  end
  table.insert(m.overwritten, target)
  return has_copied
end

---Refuses a change to a field, if the copies that a list took early would miss it.
---@param m hpxcl.front.Machine
---@param field hpxcl.front.Value
function references.check_change(m, field)
  for _, held in ipairs(stored.models(m)) do
    local is_copy = held.column.has_early_copies and held.model.copy
    if is_copy and may_lie_in(m, held.model, field.owner or field) then
      m:refuse(
        "cannot change %s in place while a list holds structs that are also overwritten; "
          .. "assign the whole element",
        memory.quoted(field)
      )
    end
  end
end

---Runs `translate` for an inner loop, whose turns cannot make the outer function's copies.
---@param m hpxcl.front.Machine
---@param translate function
---@return any, any
function references.around_loop(m, translate)
  local targets = m:new_site "overwritten"
  for _, target in ipairs(targets) do
    references.keep_copies(m, target)
  end
  local first = #m.overwritten + 1
  local a, b = translate()
  for n = first, #m.overwritten do
    if references.keep_copies(m, m.overwritten[n]) then
      targets[#targets + 1], m.must_repeat = m.overwritten[n], true
    end
  end
  return a, b
end

return references
