-- Makes error objects behave like their messages, so that code written for string errors works.
local core = require "hpxcl.core"

local metatable = core.error_metatable

---@param err {message: string}
---@return integer
function metatable.__len(err) return #tostring(err) end

---@param left any
---@param right any
---@return string
function metatable.__concat(left, right)
  if getmetatable(left) == metatable then left = tostring(left) end
  if getmetatable(right) == metatable then right = tostring(right) end
  return left .. right
end

metatable.__index = {}
for name, method in pairs(string) do
  metatable.__index[name] = function(err, ...) return method(tostring(err), ...) end
end
