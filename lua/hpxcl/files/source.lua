-- A file that is being read, as the formats see it.
local arguments = require "hpxcl.files.arguments"
local core = require "hpxcl.core"
local files = require "hpxcl.core.files"
local shapes = require "hpxcl.files.shapes"

local MAX_SPAN = 1 << 48
local PIECE = 8 << 20 -- bytes

---How a file holds an array.
---@class (private) hpxcl.FileLayout
---@field type any
---@field shape integer[]
---@field count integer
---@field stored_size integer? of an element
---@field moves table[]? how an element gets from the file's form to memory's, where they differ
---@field column_major boolean?
---@field is_picture boolean? the elements are a PNG's pixels

---@class (private) hpxcl.FileSource
---@field input any see csrc/bind/files/input.c
---@field size integer
---@field title string how messages about the file begin
---@field subject string how those about its current section do
---@field unfilled any the array that is being read
local Source = {}
Source.__index = Source

---@param verb string
---@param path string
---@return hpxcl.FileSource
function Source.open(verb, path)
  local title = ("cannot %s %s"):format(verb, path)
  local input, size = files.open(core.system.path(path), title)
  return setmetatable({ input = input, size = size, title = title, subject = title }, Source)
end

function Source:__close()
  self.input:__close()
  if self.unfilled then self.unfilled:close() end
end

---@param code string
---@param reason string a format
---@param ... any
---@return any never
function Source:refuse(code, reason, ...)
  error(core.error(code, self.subject .. ": " .. reason:format(...)))
end

---Makes messages name an array, or with nil the file alone.
---@param name string?
function Source:blame(name)
  self.subject = name and ("%s, array %s"):format(self.title, arguments.quote(name)) or self.title
end

---Makes that part of the file the current section.
---@param offset integer
---@param size integer
function Source:select(offset, size) self.input:select(offset, size, self.subject) end

---Goes back to the start of the whole file.
function Source:rewind() self:select(0, self.size) end

---@param size integer
---@return string
function Source:read(size)
  local bytes = self.input:read(size)
  return #bytes == size and bytes or self:refuse("io", "the file is truncated")
end

---Refuses unless the rest of the section holds that many elements.
---@param count integer
---@param size integer of an element
function Source:expect(count, size)
  local present = self.input:left() // size
  if present < count then
    self:refuse("io", "the file is truncated: it holds %d of %d elements", present, count)
  end
end

---@private
function Source:fill(array, layout)
  local fill = layout.is_picture and self.input.read_pixels or self.input.read_elements
  local future = fill(self.input, array, layout)
  if future then future:await() end
end

---Fills a group's array, with one piece on its way there while the next is read.
---@private
function Source:spread(array, layout)
  local flat <close> = array:flat()
  local bytes <close> = flat:as "u8"
  bytes:fill(0) -- so each member allocates its share once: to grow it would take twice the room
  local count, sent = math.max(PIECE // (flat.nbytes // #flat), 1), nil
  for first = 1, #flat, count do
    local piece <close> = files.new_array(layout.type, math.min(count, #flat - first + 1))
    self:fill(piece, layout)
    if sent then sent:await() end
    sent = flat:write(piece, { offset = first - 1 })
  end
  assert(sent):await()
end

---@param layout hpxcl.FileLayout
---@param shape? integer[] in place of the layout's; a scalar gets one element
---@return any array
function Source:array(layout, shape)
  shape = shape or layout.shape
  if #shape > shapes.MAX_AXES then
    self:refuse("limit", "it has %d axes, and an array has at most 8", #shape)
  end
  local span = 1.0
  for _, length in ipairs(shape) do
    span = span * math.max(length, 1)
  end
  if span > MAX_SPAN then self:refuse("limit", "its axes span more than 2^48 elements") end

  -- To spread it takes pieces in order, and waits between them.
  local may_spread = not (layout.is_picture or layout.column_major or core.is_recording())
  local array = files.new_array(layout.type, shape[1] and shape or 1, may_spread)
  self.unfilled = array
  if core.spread_over(array) then
    self:spread(array, layout)
  else
    self:fill(array, layout)
  end
  self.unfilled = nil
  return array
end

return Source
