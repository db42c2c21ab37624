-- hpxcl.save and hpxcl.load.
local core = require "hpxcl.core"
local hpxcl = require "hpxcl"
local mistakes = require "hpxcl.mistakes"
local npy = require "hpxcl.files.npy"

local files = {}

local MAX_PICTURE_SIDE, MAX_PICTURE_BYTES = 1000000, (1 << 32) - 1

-- Saving NumPy's format under one of these names would make a file that nothing opens.
local FOREIGN_EXTENSIONS = " bmp csv gif h5 jpeg jpg json mat npz pgm ppm tif tiff tsv txt webp "

local function check_argument(name, position, problem)
  if problem then mistakes.bad_argument(position, name, problem) end
end

local function expected(what, value)
  return ("%s expected, got %s"):format(what, core.kind(value) or type(value))
end

local function path_problem(path)
  if type(path) ~= "string" then return expected("string", path) end
  if path:find "\0" then return "string contains zeros" end
end

local function data_problem(data)
  local kind = core.kind(data)
  if kind ~= "buffer" and kind ~= "array" and kind ~= "variable" then
    return expected("buffer or array", data)
  end
end

local function options_problem(options)
  if options == nil then return end
  if type(options) ~= "table" then return expected("table", options) end
  for key in pairs(options) do
    if key ~= "shape" then
      return ("unknown option '%s'; write { shape = { rows, columns } }"):format(key)
    end
  end
  if options.shape ~= nil and type(options.shape) ~= "table" then
    return "option 'shape': " .. expected("table", options.shape)
  end
end

---A copy in which floats such as 2^10 are integers.
local function whole_numbers(list)
  local copy = {}
  for key, value in pairs(list) do
    copy[key] = type(value) == "number" and math.tointeger(value) or value
  end
  return copy
end

local function shape_problem(shape, count)
  local product = npy.count(shape)
  if not product then return "shape must be a list of whole numbers, none negative" end
  if #shape > npy.MAX_AXES then return "shape has more than 64 axes" end
  if product ~= count then
    return ("shape {%s} has %d elements, the data has %d"):format(
      table.concat(shape, ", "),
      product,
      count
    )
  end
end

local function picture_problem(shape, count)
  if #shape < 2 or #shape > 3 or (shape[3] or 1) > 4 then
    return "a PNG needs shape = { rows, columns [, channels] }, with 1 to 4 channels"
  end
  if count == 0 then return "a PNG cannot be empty" end
  if math.max(shape[1], shape[2]) > MAX_PICTURE_SIDE or count > MAX_PICTURE_BYTES then
    return "a PNG is limited to 1,000,000 rows or columns, and to under 4 GiB"
  end
end

local function file_error(code, verb, path, reason)
  return core.error(code, ("cannot %s %s: %s"):format(verb, path, reason))
end

local function format_problem(extension, element)
  if FOREIGN_EXTENSIONS:find(" " .. extension .. " ", 1, true) then
    return "hpxcl writes .npy and .png, not ." .. extension
  end
  if type(element) ~= "string" then return "its type is a struct; save its bytes with :as('u8')" end
end

---@param path string
---@param data any a buffer, array or variable
---@param options? { shape: integer[]? }
function files.save(path, data, options)
  check_argument("save", 1, path_problem(path))
  check_argument("save", 2, data_problem(data))
  check_argument("save", 3, options_problem(options))
  local kind, element = core.kind(data), data.type
  local count = kind == "variable" and 1 or #data
  local shape = whole_numbers(options and options.shape or kind == "variable" and {} or { count })
  check_argument("save", 3, shape_problem(shape, count))
  local extension = (path:match "%.(%w+)$" or ""):lower()
  local unsupported = format_problem(extension, element)
  if unsupported then error(file_error("unsupported", "save", path, unsupported)) end
  local is_picture = extension == "png"
  if is_picture then
    check_argument("save", 2, element ~= "u8" and "a PNG needs u8 data, got " .. element)
    check_argument("save", 3, picture_problem(shape, count))
  end

  local copy <close> = data.device and hpxcl.array(element, count, { zero = false })
  if copy then copy:write(data) end
  if is_picture then
    core.write_array(path, copy or data, "", shape[2], shape[1], shape[3] or 1):await()
  else
    core.write_array(path, copy or data, npy.header(element, shape)):await()
  end
end

---@param path string
---@return any array
---@return integer[] shape
function files.load(path)
  check_argument("load", 1, path_problem(path))
  local file <close>, problem = io.open(path, "rb")
  if not file then error(core.error("io", "cannot load " .. problem)) end
  local layout, code, reason = npy.read_header(file)
  if not layout then error(file_error(code, "load", path, reason)) end
  local array = hpxcl.array(layout.type, layout.count, { zero = false })
  if not core.read_array(file, array, layout.swapped, layout.column_major and layout.shape) then
    error(file_error("io", "load", path, "the file is truncated"))
  end
  return array, layout.shape
end

return files
