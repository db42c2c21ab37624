-- hpxcl.save.
local Target = require "hpxcl.files.target"
local arguments = require "hpxcl.files.arguments"
local ascii = require "hpxcl.ascii"
local core = require "hpxcl.core"
local files = require "hpxcl.core.files"
local mistakes = require "hpxcl.mistakes"
local named = require "hpxcl.files.named"
local shapes = require "hpxcl.files.shapes"

local OPTIONS = { "shape", "colormap", "range" }
local NAMED_FORMATS = { npz = true, safetensors = true }
local MAX_NAME = 4096

-- Saving NumPy's format under one of these names would make a file that nothing opens.
local FOREIGN_EXTENSIONS = " bmp csv gif h5 jpeg jpg json mat npz pgm ppm tif tiff tsv txt webp "

---@class (private) hpxcl.SavedArray
---@field name string
---@field data any
---@field shape integer[]

local function check(position, problem) arguments.check("save", position, problem) end

local function data_problem(data)
  local kind = core.kind(data)
  if kind ~= "buffer" and kind ~= "array" and kind ~= "variable" then
    return mistakes.expected("buffer or array", data)
  end
end

local function shape_of(data) return core.kind(data) == "variable" and {} or data.shape end

local function chosen_shape(data, given)
  if given == nil then return shape_of(data) end
  check(3, arguments.shape_problem(given))
  local shape, count = shapes.whole(given), shapes.count(shape_of(data))
  check(3, #shape > shapes.MAX_FILE_AXES and "shape has more than 64 axes")
  if shapes.count(shape) == count then return shape end
  local problem = "shape {%s} has %d elements, the data has %d"
  check(3, problem:format(table.concat(shape, ", "), shapes.count(shape), count))
end

local function save_one(path, extension, data, options)
  local shape = chosen_shape(data, options.shape)
  local target <close> = Target.new(path, data.nbytes)
  if extension == "npz" then
    target:refuse("unsupported", "a .npz holds arrays by name; pass { name = data }")
  elseif FOREIGN_EXTENSIONS:find(" " .. extension .. " ", 1, true) then
    target:refuse(
      "unsupported",
      "hpxcl writes .npy, .npz, .safetensors and .png, not .%s",
      extension
    )
  elseif extension == "png" then
    require("hpxcl.files.png").save(target, data, shape, options)
  else
    local is_painted = options.colormap ~= nil or options.range ~= nil
    check(3, is_painted and "a colormap needs a path that ends in .png")
    require("hpxcl.files.npy").save(target, data, shape)
  end
  target:finish()
end

local function name_problem(name)
  if type(name) ~= "string" then return "the arrays need names, as in { weights = data }" end
  if #name > MAX_NAME or name:find "\0" or not utf8.len(name) then
    return ("name %s must be UTF-8, without zeros, of at most 4,096 bytes"):format(
      arguments.quote(name)
    )
  end
end

local function save_named(path, extension, arrays, options)
  check(3, next(options) and ("option '%s' is for one array"):format(next(options)))
  local entries, nbytes = {}, 0
  for name, data in pairs(arrays) do
    check(2, name_problem(name))
    local problem = data_problem(data)
    check(2, problem and ("%s: %s"):format(arguments.quote(name), problem))
    table.insert(entries, { name = name, data = data, shape = shape_of(data) })
    nbytes = nbytes + data.nbytes
  end
  table.sort(entries, function(a, b) return a.name < b.name end)
  local target <close> = Target.new(path, nbytes)
  if #entries > named.MAX_ARRAYS then target:refuse("limit", "it has over 65,535 arrays") end
  require("hpxcl.files." .. extension).save(target, entries)
  target:finish()
end

---@param path string
---@param data any a buffer, array or variable, or a table of them by name
---@param options? { shape: integer[]?, colormap: string?, range: number[]? }
local function save(path, data, options)
  check(1, arguments.path_problem(path))
  path = core.system.path(path)
  local extension = ascii.lower(path:match "%.([A-Za-z0-9]+)$" or "")
  local is_named = type(data) == "table" and NAMED_FORMATS[extension]
  if type(data) == "table" and type(next(data)) == "string" then
    check(2, not is_named and "arrays by name need a path that ends in .npz or .safetensors")
  end
  check(2, not is_named and data_problem(data))
  check(3, arguments.options_problem(options, OPTIONS, "{ shape = { rows, columns } }"))
  files.check_can_wait()
  local write = is_named and save_named or save_one
  write(path, extension, data, options or {})
end

return { save = save }
