-- A list of functions for the library, in which each follows those that it calls.

---Of two with one name, the later is taken if it `applies`.
---@alias hpxcl.opencl.Function { name: string, code: string, names: table, applies: function? }

---@return hpxcl.opencl.Function[] shelf
---@return fun(code: string, names: table?, applies: function?) define adds one to it
return function()
  local shelf = {}
  local function define(code, names, applies)
    names = names or {}
    local name = code:match "lua_[%w_$]+":gsub("%$(%l+)", names)
    shelf[#shelf + 1] = { name = name, code = code, names = names, applies = applies }
  end
  return shelf, define
end
