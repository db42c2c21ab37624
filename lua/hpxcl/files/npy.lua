-- NumPy's .npy format, versions 1 to 3.
local dtype = require "hpxcl.files.dtype"
local parse_literal = require "hpxcl.files.literal"
local shapes = require "hpxcl.files.shapes"

local npy = {}

local MAGIC = "\x93NUMPY"
local LENGTH_FORMATS = { "<I2", "<I4", "<I4" }
local MAX_HEADER, ALIGNMENT = 1 << 20, 64

local function from_latin1(byte) return utf8.char(byte:byte()) end

local function read_text(source)
  local start = source.input:read(#MAGIC)
  if start ~= MAGIC:sub(1, #start) then source:refuse("io", "it is not a .npy file") end
  local major, minor = source:read(2):byte(1, 2)
  local format = minor == 0 and LENGTH_FORMATS[major]
    or source:refuse("unsupported", "version %d.%d of .npy is not supported", major, minor)
  local length = format:unpack(source:read(format:packsize()))
  if length > MAX_HEADER then source:refuse("limit", "its header is longer than 1 MiB") end
  local text = source:read(length)
  return major < 3 and text:gsub("[\128-\255]", from_latin1) or text
end

local function is_header(header)
  return type(header) == "table"
    and (type(header.descr) == "string" or type(header.descr) == "table")
    and type(header.fortran_order) == "boolean"
    and type(header.shape) == "table"
end

---Reads up to the data, and checks that all of the data is there.
---@param source hpxcl.FileSource
---@param parse_type? fun(source: hpxcl.FileSource, description: any): hpxcl.StoredType
---@return hpxcl.FileLayout
function npy.read_header(source, parse_type)
  local header = parse_literal(read_text(source))
  local count = is_header(header) and shapes.count(header.shape)
    or source:refuse("io", "its header is damaged")
  if #header.shape > shapes.MAX_FILE_AXES then
    source:refuse("limit", "it has more than 64 axes")
  end
  local stored = (parse_type or dtype.parse)(source, header.descr)
  source:expect(count, stored.size)
  return {
    type = stored.type,
    shape = header.shape,
    count = count,
    stored_size = stored.size,
    moves = count > 0 and dtype.moves(stored) or nil,
    column_major = header.fortran_order,
  }
end

---@param source hpxcl.FileSource
---@return any array
function npy.read(source) return source:array(npy.read_header(source)) end

---All that comes before the data; or nil and the reason that NumPy cannot hold it.
---@param element any
---@param shape integer[]
---@return string?, string?
function npy.header(element, shape)
  local description, problem = dtype.describe(element)
  if not description then return nil, problem end
  local text = ("{'descr': %s, 'fortran_order': False, 'shape': (%s%s), }"):format(
    description,
    table.concat(shape, ", "),
    #shape == 1 and "," or ""
  )
  if #text + ALIGNMENT > MAX_HEADER then return nil, "its header would be longer than 1 MiB" end
  local version = #text + ALIGNMENT < 1 << 16 and 1 or 2
  local length = LENGTH_FORMATS[version]
  local padding = -(#MAGIC + 2 + length:packsize() + #text + 1) % ALIGNMENT
  text = text .. (" "):rep(padding) .. "\n"
  return MAGIC .. string.char(version, 0) .. length:pack(#text) .. text
end

---@param target hpxcl.FileTarget
---@param data any
---@param shape integer[]
function npy.save(target, data, shape)
  local header, problem = npy.header(data.type, shape)
  if not header then target:refuse("unsupported", "%s", problem) end
  local output = target:create "plain"
  output:write(header)
  target:stream("write", data)
end

return npy
