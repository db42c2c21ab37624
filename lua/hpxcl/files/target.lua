-- A file that is being saved, as the formats see it.
--
-- Every step is issued before the one wait at the end, so the file holds the data as it was at the
-- call. What is not contiguous on the host goes through two small arrays in turn, and the order of
-- operations keeps each from being overwritten before it is written.
local core = require "hpxcl.core"
local files = require "hpxcl.core.files"

local PIECES, LEAST_PIECE, LARGEST_PIECE = 64, 256 << 10, 64 << 20

---@class (private) hpxcl.FileTarget
---@field path string
---@field piece_size integer in bytes
---@field stages any[]
---@field output any see csrc/bind/files/output.c
local Target = {}
Target.__index = Target

---@param path string
---@param nbytes integer of all the data
---@return hpxcl.FileTarget
function Target.new(path, nbytes)
  local piece_size = math.min(math.max(nbytes // PIECES, LEAST_PIECE), LARGEST_PIECE, nbytes)
  return setmetatable({ path = path, piece_size = piece_size, stages = {} }, Target)
end

function Target:__close()
  if self.output then self.output:__close() end
  for _, stage in pairs(self.stages) do
    stage:close()
  end
end

---@param code string
---@param reason string a format
---@param ... any
---@return any never
function Target:refuse(code, reason, ...)
  error(core.error(code, ("cannot save %s: %s"):format(self.path, reason:format(...))))
end

---@param container "plain"|"archive"|"picture"
---@param picture table?
---@return any output
function Target:create(container, picture)
  self.output = files.create(self.path, container, picture)
  return self.output
end

---@param step "write"|"cover"
---@param data any
function Target:stage(step, data)
  local stages = self.stages
  stages[1], stages[2] = stages[2] or files.new_array("u8", self.piece_size), stages[1]
  local bytes <close> = stages[1]:sub(1, data.nbytes)
  local stage <close> = bytes:as(data.type)
  stage:write(data)
  self.output[step](self.output, stage)
end

---Hands all of the data to a step of the output, in row-major order.
---@param step "write"|"cover"
---@param data any a buffer, array, view or variable
function Target:stream(step, data)
  if data.nbytes == 0 then return end
  local is_strided = select(4, core.locate(data))
  if not (is_strided or data.device or core.spread_over(data)) then
    return self.output[step](self.output, data)
  end
  if data.nbytes <= self.piece_size then return self:stage(step, data) end
  local rows = self.piece_size // (data.nbytes // #data)
  for first = 1, #data, math.max(rows, 1) do
    local part <close> = rows > 0 and data:sub(first, math.min(first + rows - 1, #data))
      or data[first]
    self:stream(step, part)
  end
end

function Target:finish() self.output:finish():await() end

return Target
