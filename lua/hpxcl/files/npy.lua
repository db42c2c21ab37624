-- The header of NumPy's .npy format, versions 1 to 3.
local parse_literal = require "hpxcl.files.literal"

local npy = { MAX_AXES = 64 }

local MAGIC = "\x93NUMPY"
local LENGTH_FORMATS = { "<I2", "<I4", "<I4" }
local MAX_HEADER, ALIGNMENT = 1 << 20, 64
local NATIVE_ORDER = string.pack("=I2", 1) == "\1\0" and "<" or ">"

local TYPES = { b1 = "u8", f4 = "f32", f8 = "f64" }
for _, size in ipairs { 1, 2, 4, 8 } do
  TYPES["i" .. size], TYPES["u" .. size] = "i" .. size * 8, "u" .. size * 8
end

local KIND_NAMES = {
  f = "float%d",
  c = "complex%d",
  S = "bytes",
  U = "str",
  O = "object",
  V = "void",
  M = "datetime64",
  m = "timedelta64",
}

local OTHER_FORMATS = { ["PK\3\4"] = "a .npz archive", ["\x89PNG"] = "a PNG picture" }

local TRUNCATED = "the file is truncated"
local DAMAGED = "its header is damaged"

---@class hpxcl.NpyLayout
---@field type string
---@field shape integer[]
---@field count integer
---@field swapped boolean the byte order is not this machine's
---@field column_major boolean

---The product of a shape, or nil unless it is a list of sizes whose product is an integer.
---@param shape table
---@return integer?
function npy.count(shape)
  local count, axes, overflows = 1, 0, false
  for _ in pairs(shape) do
    axes = axes + 1
    local length = shape[axes]
    if math.type(length) ~= "integer" or length < 0 then return nil end
    overflows = length > 0 and count > 0 and (overflows or count > math.maxinteger // length)
    count = overflows and 1 or count * length
  end
  return not overflows and count or nil
end

---NumPy's own name for an element type that hpxcl lacks.
local function type_name(description)
  if type(description) == "table" then return "a structured type" end
  local kind, size = description:match "^%p?(%a)(%d?%d?)"
  local name = (KIND_NAMES[kind] or "unknown"):format((tonumber(size) or 0) * 8)
  return ("%s (%s)"):format(name, (description:sub(1, 32):gsub("[^%g]", "?")))
end

---@return string? header
---@return string? code
---@return string? reason
local function read_text(file)
  local start, problem = file:read(#MAGIC + 2)
  if not start then return nil, "io", problem or "the file is empty" end
  local other = OTHER_FORMATS[start:sub(1, 4)]
  if other then return nil, "unsupported", ("it is %s, not a .npy file"):format(other) end
  if start:sub(1, #MAGIC) ~= MAGIC:sub(1, #start) then return nil, "io", "it is not a .npy file" end
  local major, minor = start:byte(#MAGIC + 1, -1)
  if not minor then return nil, "io", TRUNCATED end
  local format = minor == 0 and LENGTH_FORMATS[major]
  if not format then
    return nil, "unsupported", ("version %d.%d of .npy is not supported"):format(major, minor)
  end

  local field = file:read(format:packsize()) or ""
  if #field < format:packsize() then return nil, "io", TRUNCATED end
  local length = format:unpack(field)
  if length > MAX_HEADER then return nil, "limit", "its header is longer than 1 MiB" end
  local text = file:read(length) or ""
  if #text < length then return nil, "io", TRUNCATED end
  return text
end

local function is_header(header)
  return type(header) == "table"
    and (type(header.descr) == "string" or type(header.descr) == "table")
    and type(header.fortran_order) == "boolean"
    and type(header.shape) == "table"
end

local function bytes_left(file)
  local here, size = file:seek(), file:seek "end"
  return here and size and file:seek("set", here) and size - here
end

---Reads up to the data, and checks that all of the data is there.
---@param file file*
---@return hpxcl.NpyLayout?
---@return string? code
---@return string? reason
function npy.read_header(file)
  local text, code, reason = read_text(file)
  if not text then return nil, code, reason end
  local header = parse_literal(text)
  local count = is_header(header) and npy.count(header.shape)
  if not count then return nil, "io", DAMAGED end
  if #header.shape > npy.MAX_AXES then return nil, "limit", "it has more than 64 axes" end

  local order, letter, size
  if type(header.descr) == "string" then
    order, letter, size = header.descr:match "^([<>=|]?)(%a)(%d)$"
  end
  local element = letter and TYPES[letter .. size]
  if not element then
    return nil, "unsupported", ("hpxcl cannot load elements of %s"):format(type_name(header.descr))
  end

  local left = bytes_left(file)
  if not left then return nil, "io", "it is not a regular file" end
  local present = left // tonumber(size)
  if present < count then
    return nil, "io", ("%s: it holds %d of %d elements"):format(TRUNCATED, present, count)
  end
  return {
    type = element,
    shape = header.shape,
    count = count,
    swapped = order:find "[<>]" ~= nil and order ~= NATIVE_ORDER,
    column_major = header.fortran_order,
  }
end

---All that comes before the data, in version 1.
---@param element string
---@param shape integer[]
---@return string
function npy.header(element, shape)
  local size = tonumber(element:sub(2)) // 8
  local text = ("{'descr': '%s%s%d', 'fortran_order': False, 'shape': (%s%s), }"):format(
    size == 1 and "|" or NATIVE_ORDER,
    element:sub(1, 1),
    size,
    table.concat(shape, ", "),
    #shape == 1 and "," or ""
  )
  local padding = -(#MAGIC + 4 + #text + 1) % ALIGNMENT
  return MAGIC .. "\1\0" .. string.pack("<s2", text .. (" "):rep(padding) .. "\n")
end

return npy
