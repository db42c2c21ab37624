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

---Calls `fn`, which hands argument number `position` of the public function `name` on to core, so
---that a refusal is worded as that of `name`.
---@type fun(position: integer, name: string, fn: function, ...: any): any
mistakes.on_behalf = core.on_behalf

---@param what string
---@param value any that was given in its place
---@return string problem
function mistakes.expected(what, value)
  return ("%s expected, got %s"):format(what, core.kind(value) or type(value))
end

---@param key any
---@param known string[]
---@return string problem
function mistakes.unknown_option(key, known)
  local nearest = type(key) == "string" and core.suggest(key, known)
  local hint = nearest and ("; did you mean '%s'?"):format(nearest) or ""
  return ("unknown option '%s'%s"):format(key, hint)
end

---A copy of a table of options.
---@param position integer
---@param name string
---@param options any
---@param keys string those that are allowed, with spaces between; a boolean ends in "?"
---@return table
function mistakes.options(position, name, options, keys)
  local copy, known = {}, {}
  if options == nil then return copy end
  if type(options) ~= "table" then
    mistakes.bad_argument(position, name, mistakes.expected("table", options))
  end
  for key, mark in keys:gmatch "([a-z]+)(%??)" do
    known[#known + 1], copy[key] = key, options[key]
    if (mark == "?" or key == "timed") and copy[key] ~= nil and type(copy[key]) ~= "boolean" then
      mistakes.bad_argument(position, name, key .. ": boolean expected")
    end
  end
  for key in pairs(options) do
    if copy[key] == nil then
      mistakes.bad_argument(position, name, mistakes.unknown_option(key, known))
    end
  end
  -- Checked now, before a call of several steps has issued its first.
  if copy.after ~= nil then
    local futures = type(copy.after) == "table" and copy.after or { copy.after }
    for _, future in ipairs(futures) do
      if core.kind(future) ~= "future" then
        mistakes.bad_argument(position, name, "after: " .. mistakes.expected("future", future))
      end
    end
  end
  return copy
end

---Raises unless a value is an open buffer, array or view.
---@param position integer
---@param name string
---@param value any
---@param rank 1? if it must have one axis
function mistakes.check_data(position, name, value, rank)
  local kind = core.kind(value)
  if kind ~= "buffer" and kind ~= "array" then
    mistakes.bad_argument(position, name, mistakes.expected("buffer", value))
  end
  local shape = value.shape
  if rank and #shape ~= rank then
    local format = "one axis expected, got the shape [%s]; use flat, or a row"
    mistakes.bad_argument(position, name, format:format(table.concat(shape, ", ")))
  end
end

return mistakes
