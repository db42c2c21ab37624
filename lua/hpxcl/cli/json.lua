-- JSON for the listings. An empty table is a list; keys are sorted, so the output is repeatable.
local json = {}

---@type hpxcl.cli.Option
json.OPTION = { name = "json", help = "print JSON" }

--- JSON must be UTF-8, whatever bytes a name holds.
local function valid_utf8(text)
  local parts, start = {}, 1
  while true do
    local length, bad = utf8.len(text, start)
    if length then return table.concat(parts) .. text:sub(start) end
    parts[#parts + 1] = text:sub(start, bad - 1) .. "\u{FFFD}"
    start = bad + 1
  end
end

local function escape(character)
  if character == '"' or character == "\\" then return "\\" .. character end
  return ("\\u%04x"):format(character:byte())
end

local function quote(text) return '"' .. valid_utf8(text):gsub('[%c"\\]', escape) .. '"' end

local function encode(value, indent)
  if type(value) == "string" then return quote(value) end
  if math.type(value) == "float" and value - value ~= 0 then return "null" end
  if type(value) ~= "table" then return tostring(value) end
  if next(value) == nil then return "[]" end

  local inner, items, is_list = indent .. "  ", {}, value[1] ~= nil
  for key, item in (is_list and ipairs or pairs)(value) do
    items[#items + 1] = inner .. (is_list and "" or quote(key) .. ": ") .. encode(item, inner)
  end
  if not is_list then table.sort(items) end
  return (is_list and "[\n%s\n%s]" or "{\n%s\n%s}"):format(table.concat(items, ",\n"), indent)
end

---@param value table
---@return string
function json.encode(value) return encode(value, "") end

return json
