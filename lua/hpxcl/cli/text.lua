-- Output for people: sizes, messages and aligned columns.
local text = {}

local UNITS = { "KiB", "MiB", "GiB", "TiB" }

--- Writes a line to standard output at once, and raises if that fails.
---@param line string
function text.say(line)
  assert(io.stdout:write(line, "\n"))
  assert(io.stdout:flush())
end

---@param bytes number
---@return string
function text.size(bytes)
  local amount, unit = bytes, 0
  while amount >= 1024 and unit < #UNITS do
    amount, unit = amount / 1024, unit + 1
  end
  return unit == 0 and bytes .. " B" or ("%.1f %s"):format(amount, UNITS[unit])
end

--- Prints rows in aligned columns. Control characters in a cell never reach the terminal.
---@param rows any[][]
function text.columns(rows)
  local widths = {}
  local function printed(cell) return (tostring(cell):gsub("%c", "?")) end
  local function width(cell) return utf8.len(printed(cell)) or #printed(cell) end
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      widths[column] = math.max(widths[column] or 0, width(cell))
    end
  end
  for _, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      cells[column] = printed(cell)
        .. (" "):rep(column < #row and widths[column] - width(cell) or 0)
    end
    text.say(table.concat(cells, "  "))
  end
end

--- Prints a row for each item, under `headings`.
---@generic T
---@param headings string[]
---@param items T[]
---@param to_row fun(item: T): any[]
function text.listing(headings, items, to_row)
  local rows = { headings }
  for i, item in ipairs(items) do
    rows[i + 1] = to_row(item)
  end
  text.columns(rows)
end

--- An error's message, less the line of this command that met it.
---@param err any
---@return string
function text.problem(err)
  local message = tostring(err):gsub("^[^\n:]*hpxcl[^\n:]*:%d+: ", "")
  return (message:gsub("^bad argument #%d+ to '[^']*' %((.*)%)$", "%1"))
end

return text
