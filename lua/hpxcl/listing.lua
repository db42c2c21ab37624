-- Makes the plain tables that hpxcl returns, such as device:info(), print what they hold.
local core = require "hpxcl.core"

---@param value any
---@return string
local function show(value)
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) ~= "table" then return tostring(value) end
  local items, is_list = {}, value[1] ~= nil
  for key, item in (is_list and ipairs or pairs)(value) do
    items[#items + 1] = is_list and show(item) or ("%s = %s"):format(key, show(item))
  end
  if not is_list then table.sort(items) end
  return items[1] and ("{ %s }"):format(table.concat(items, ", ")) or "{}"
end

core.listing_metatable.__tostring = show
