-- The checks that hpxcl.read, load and save share. Each `_problem` gives nil if there is none.
local mistakes = require "hpxcl.mistakes"
local shapes = require "hpxcl.files.shapes"

local arguments = {}

---@param name string of the public function
---@param position integer
---@param problem string|false|nil
function arguments.check(name, position, problem)
  if problem then mistakes.bad_argument(position, name, problem) end
end

---@param path any
---@return string?
function arguments.path_problem(path)
  if type(path) ~= "string" then return mistakes.expected("string", path) end
  if path:find "\0" then return "string contains zeros" end
end

---@param options any
---@param known string[]
---@param example string shown for a list in place of options
---@return string?
function arguments.options_problem(options, known, example)
  if options == nil then return end
  if type(options) ~= "table" then return mistakes.expected("table", options) end
  for key in pairs(options) do
    local is_known = false
    for _, name in ipairs(known) do
      is_known = is_known or key == name
    end
    if not is_known then
      local hint = type(key) == "number" and "; write " .. example or ""
      return mistakes.unknown_option(key, known) .. hint
    end
  end
end

---@param shape any
---@return string?
function arguments.shape_problem(shape)
  if type(shape) ~= "table" then return "option 'shape': " .. mistakes.expected("table", shape) end
  if not shapes.count(shapes.whole(shape)) then
    return "shape must be a list of whole numbers, none negative"
  end
end

---A name from a file or a script, fit for a message.
---@param name string
---@return string
function arguments.quote(name)
  local shown = #name > 100 and name:sub(1, 100) .. "..." or name
  return "'" .. shown:gsub(utf8.len(shown) and "[\0-\31\127]" or "[^ -~]", "?") .. "'"
end

return arguments
