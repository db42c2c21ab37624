-- Words a caller's mistakes as lauxlib and the C binding do.
local core = require "hpxcl.core"

local mistakes = {}

---Raises at the script's line.
---@param position integer
---@param name string of the public function
---@param problem string?
---@return any never
function mistakes.bad_argument(position, name, problem)
  error(("%sbad argument #%d to '%s' (%s)"):format(core.where(), position, name, problem), 0)
end

---Calls `fn`, which hands an argument of `name` on to core, and words a refusal as that of `name`.
---@param position integer
---@param name string of the public function
---@param fn function
---@param ... any
---@return any result
function mistakes.on_behalf(position, name, fn, ...)
  local succeeded, result = pcall(fn, ...)
  if succeeded then return result end
  local problem = type(result) == "string" and result:match "^lua/hpxcl%S* bad argument.- %((.*)%)$"
  if problem then mistakes.bad_argument(position, name, problem) end
  error(result, 0)
end

---@param key any
---@param known string[]
---@return string problem
function mistakes.unknown_option(key, known)
  local nearest = type(key) == "string" and core.suggest(key, known)
  local hint = nearest and ("; did you mean '%s'?"):format(nearest) or ""
  return ("unknown option '%s'%s"):format(key, hint)
end

return mistakes
