-- Source text as editors save it, and which parts of it are code.
local core = require "hpxcl.core"

local text = {}

text.LIMIT = 16 << 20

local ENOENT, ENOTDIR, EISDIR = 2, 20, 21

---@param size integer
---@param name string
function text.check_size(size, name)
  if size <= text.LIMIT then return end
  error(core.error("limit", ("%s is larger than %d MiB"):format(name, text.LIMIT >> 20)))
end

--- Without a byte-order mark, and with plain line ends.
---@param code string
---@param name string for messages
---@return string
function text.clean(code, name)
  text.check_size(#code, name)
  if code:find("\0", 1, true) then
    local is_utf16 = code:find "^\255\254" or code:find "^\254\255"
    local cause = is_utf16 and "is in UTF-16: save it as UTF-8" or "is not text: it has a NUL byte"
    error(core.error("compile", ("%s %s"):format(name, cause)))
  end
  if code:find "^\239\187\191" then code = code:sub(4) end
  return code:find("\r", 1, true) and code:gsub("\r\n?", "\n") or code
end

--- The cleaned contents of a file. Raises, unless the file is `optional` and there is none.
---@param path string
---@param optional boolean?
---@return string?
function text.read(path, optional)
  local file <close>, problem, number = io.open(path, "rb")
  if file then
    local code
    code, problem, number = file:read(text.LIMIT + 1)
    if code or not problem then return text.clean(code or "", path) end
    problem = path .. ": " .. problem
  end
  if optional and (number == ENOENT or number == ENOTDIR or number == EISDIR) then return nil end
  error(core.error("io", "cannot read " .. problem))
end

--- Where the comment or string that `quote` closes ends. A backslash hides the next character.
local function find_close(code, position, quote)
  local special = "[\\\n" .. quote .. "]"
  local found = code:find(special, position)
  while found and code:sub(found, found) == "\\" do
    found = code:find(special, found + 2)
  end
  if not found then return #code end
  return code:sub(found, found) == "\n" and found - 1 or found
end

--- The last position of the comment or literal that begins at `first`, if one does.
local function find_end(code, first)
  local opening = code:sub(first, first + 1)
  if opening == "/*" then return select(2, code:find("*/", first + 2, true)) or #code end
  if opening == "//" then return find_close(code, first + 2, "") end
  if opening:find "^[\"']" then return find_close(code, first + 1, opening:sub(1, 1)) end
  return nil
end

--- The text with spaces in place of comments and the insides of literals, so that every position
--- stays. Only the line ends that can end a directive remain.
---@param code string
---@return string
function text.code_only(code)
  local pieces, copied = {}, 0
  local first = code:find "[/\"']"
  while first do
    local last = find_end(code, first)
    if last then
      local is_comment = code:sub(first, first) == "/"
      pieces[#pieces + 1] = code:sub(copied + 1, first - 1)
      pieces[#pieces + 1] = (is_comment and " " or '"') .. (" "):rep(last - first)
      copied = last
    end
    first = code:find("[/\"']", (last or first) + 1)
  end
  pieces[#pieces + 1] = code:sub(copied + 1)
  return (table.concat(pieces):gsub("\\\n", "  "))
end

return text
