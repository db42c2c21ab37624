-- Element types as trees of parts, so that structs and their array fields are handled alike.

local complex = require "hpxcl.complex"
local core = require "hpxcl.core"

---How a value lies in memory: a scalar, a struct, or a struct's field of several values. A complex
---number counts as a struct.
---@class hpxcl.check.Layout
---@field type any of the scalar or the struct; for several values, of each
---@field size integer in bytes
---@field parts table<any, { offset: integer, layout: hpxcl.check.Layout }>? unless it is a scalar
---@field keys any[]? of the parts, in order
---@field count integer? of several values
---@field metatable table? of its values
---@field is_complex boolean?
---@field reference_metatable table?

local function add_part(layout, key, offset, part)
  layout.parts[key], layout.keys[#layout.keys + 1] = { offset = offset, layout = part }, key
end

local function several(each, count)
  local layout =
    { type = each.type, size = each.size * count, count = count, parts = {}, keys = {} }
  for n = 1, count do
    add_part(layout, n, (n - 1) * each.size, each)
  end
  return layout
end

---@param element any a type
---@param known table<any, hpxcl.check.Layout> those made so far, by type
---@return hpxcl.check.Layout
local function layout_of(element, known)
  if known[element] then return known[element] end
  local layout = { type = element, size = core.check.size_of(element) }
  if complex.PART_OF[element] then
    local part = layout_of(complex.PART_OF[element], known)
    layout.parts, layout.keys, layout.metatable, layout.is_complex = {}, {}, complex.metatable, true
    add_part(layout, "re", 0, part)
    add_part(layout, "im", part.size, part)
  elseif type(element) ~= "string" then
    layout.parts, layout.keys, layout.metatable = {}, {}, core.struct_metatable(element)
    for _, field in ipairs(element.fields) do
      local each = layout_of(field.type, known)
      add_part(layout, field.name, field.offset, field.count and several(each, field.count) or each)
    end
  end
  known[element] = layout
  return layout
end

return layout_of
