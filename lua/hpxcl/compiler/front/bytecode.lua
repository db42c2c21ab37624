-- Reads what string.dump writes: a function's prototype, with or without debug information.

---@class hpxcl.front.Prototype
---@field parameters integer
---@field is_vararg boolean
---@field frame_size integer
---@field code integer[]
---@field constants table<integer, any> from 0, as in instructions
---@field upvalues { in_stack: boolean, index: integer, name: string? }[]
---@field children hpxcl.front.Prototype[]
---@field lines integer[] empty if stripped

-- Signature, version, format, check bytes, three sizes, an integer, a float, the upvalue count.
local HEADER_SIZE = 4 + 1 + 1 + 6 + 3 + 8 + 8 + 1
local TAG_FALSE, TAG_TRUE, TAG_INTEGER, TAG_FLOAT, TAG_NIL = 1, 17, 3, 19, 0
local ABSOLUTE_LINE = -128

---@class hpxcl.front.Reader
---@field dump string
---@field position integer
local Reader = {}
Reader.__index = Reader

function Reader:unpack(format)
  local value, position = string.unpack(format, self.dump, self.position)
  self.position = position
  return value
end

-- Seven bits a byte, most significant first; the last byte has its top bit set.
function Reader:size()
  local size = 0
  repeat
    local byte = self:unpack "B"
    size = size << 7 | byte & 0x7f
  until byte >= 0x80
  return size
end

function Reader:string()
  local size = self:size()
  return size > 0 and self:unpack("c" .. size - 1) or nil
end

function Reader:constant()
  local tag = self:unpack "B"
  if tag == TAG_NIL then return nil end
  if tag == TAG_FALSE or tag == TAG_TRUE then return tag == TAG_TRUE end
  if tag == TAG_INTEGER then return self:unpack "j" end
  if tag == TAG_FLOAT then return self:unpack "n" end
  return self:string()
end

function Reader:upvalue()
  local in_stack, index = self:unpack "B" == 1, self:unpack "B"
  self:unpack "B" -- whether it is <const> or <close>
  return { in_stack = in_stack, index = index }
end

function Reader:skip_local() return self:string(), self:size(), self:size() end

function Reader:list(read_one, argument)
  local list = {}
  for i = 1, self:size() do
    list[i] = read_one(self, argument)
  end
  return list
end

-- Each instruction has its distance from the previous line, or a mark that it is listed apart.
function Reader:lines(line)
  local distances, absolute = self:list(self.unpack, "b"), {}
  for _ = 1, self:size() do
    local pc = self:size() + 1
    absolute[pc] = self:size()
  end
  local lines = {}
  for pc, distance in ipairs(distances) do
    line = distance == ABSOLUTE_LINE and absolute[pc] or line + distance
    lines[pc] = line
  end
  return lines
end

function Reader:prototype()
  self:string() -- the source's name
  local first_line, prototype = self:size(), { constants = {} }
  self:size() -- the last line
  prototype.parameters = self:unpack "B"
  prototype.is_vararg = self:unpack "B" ~= 0
  prototype.frame_size = self:unpack "B"
  prototype.code = self:list(self.unpack, "I4")
  for i = 0, self:size() - 1 do
    prototype.constants[i] = self:constant()
  end
  prototype.upvalues = self:list(self.upvalue)
  prototype.children = self:list(self.prototype)
  prototype.lines = self:lines(first_line)
  self:list(self.skip_local)
  for i = 1, self:size() do
    prototype.upvalues[i].name = self:string()
  end
  return prototype
end

local bytecode = {}

---@param fn function written in Lua
---@return hpxcl.front.Prototype
function bytecode.read(fn)
  return setmetatable({ dump = string.dump(fn), position = HEADER_SIZE + 1 }, Reader):prototype()
end

return bytecode
