-- hpxcl.progress. A turn has ended once the operations that were issued in it have.
local core = require "hpxcl.core"
local hpxcl = require "hpxcl"
local mistakes = require "hpxcl.mistakes"

local REDRAW_SECONDS, POLL_SECONDS = 0.1, 0.005
local WIDEST_BAR = 30
local CLEAR_LINE = "\r\27[K"

local open_bars = 0

---@class (private) hpxcl.ProgressBar
---@field total integer
---@field label string
---@field began number
---@field drawn_at number
---@field first integer the number of the first operation that may be the loop's
---@field left integer the turns that the script has left behind
---@field issued integer the operations that it had issued by then
---@field marks { turn: integer, issued: integer }[] the same for turns that may not have ended
local Bar = {}
Bar.__index = Bar

local function duration(seconds)
  if seconds ~= seconds or seconds > 360000 then return "?" end
  local whole = math.floor(seconds + 0.5)
  if whole < 3600 then return ("%d:%02d"):format(whole // 60, whole % 60) end
  return ("%d:%02d:%02d"):format(whole // 3600, whole // 60 % 60, whole % 60)
end

local function pace(turns, seconds)
  local rate = turns / seconds
  if turns > 0 and rate < 1 then return ("%.1f s each"):format(1 / rate) end
  return (rate < 100 and "%.1f/s" or "%.0f/s"):format(turns > 0 and rate or 0)
end

---@return integer turns
function Bar:ended()
  local oldest, marks = core.oldest_unfinished(self.first), self.marks
  local kept = 1
  while marks[kept] and (not oldest or marks[kept].issued <= oldest) do
    kept = kept + 1
  end
  self.marks = table.move(marks, kept, #marks, 1, {})
  return marks[kept] and marks[kept].turn - 1 or self.left
end

---@param is_last boolean?
function Bar:draw(is_last)
  self.drawn_at = core.now()
  local ended, seconds = self:ended(), self.drawn_at - self.began
  local share = self.total > 0 and ended / self.total or 1
  local time = is_last and "in " .. duration(seconds)
    or duration(seconds / share - seconds) .. " left"
  local figures = ("%d/%d, %s, %s"):format(ended, self.total, pace(ended, seconds), time)
  local head = ("%s%3d%% "):format(self.label, math.floor(100 * share))
  -- A line that wraps could not be drawn over.
  local room = (core.terminal_width() or 80) - 1
  local width = math.min(room - utf8.len(head) - #figures - 3, WIDEST_BAR)
  local filled = math.floor(share * width)
  local bar = width > 0 and ("[%s%s] "):format(("#"):rep(filled), ("-"):rep(width - filled)) or ""
  local line = head .. bar .. figures
  io.stderr:write(CLEAR_LINE .. line:sub(1, (utf8.offset(line, room + 1) or 0) - 1))
end

function Bar:draw_if_due()
  if core.now() - self.drawn_at >= REDRAW_SECONDS then self:draw() end
end

---Follows the devices to the end, unless what is left waits for the script itself.
function Bar:catch_up()
  while self:ended() < self.total and core.is_working() do
    hpxcl.timer(POLL_SECONDS):await()
    self:draw_if_due()
  end
end

---@param turn integer the one that the script has just left
---@return integer?
function Bar:advance(turn)
  local issued = core.issued()
  if issued > self.issued then table.insert(self.marks, { turn = turn, issued = issued }) end
  self.left, self.issued = turn, issued
  self:draw_if_due()
  if turn < self.total then return turn + 1 end
  if open_bars == 1 then self:catch_up() end
end

---Only the outermost loop leaves its line behind.
function Bar:__close()
  open_bars = open_bars - 1
  if open_bars > 0 then return io.stderr:write(CLEAR_LINE) end
  self:draw(true)
  io.stderr:write "\n"
end

local function count_up(total, turn)
  if turn < total then return turn + 1 end
end

local function printable(label)
  return label:gsub(utf8.len(label) and "[\0-\31\127]" or "[^ -~]", " ") .. " "
end

---@param count integer
---@param label string?
---@return function, any, integer, any
local function progress(count, label)
  local total = type(count) == "number" and math.tointeger(count)
  if not total then
    local found = type(count) == "number" and count or core.kind(count) or type(count)
    mistakes.bad_argument(1, "progress", ("whole number expected, got %s"):format(found))
  end
  if label ~= nil and type(label) ~= "string" then
    mistakes.bad_argument(2, "progress", mistakes.expected("string", label))
  end
  ---@cast total integer
  if not core.terminal_width() then return count_up, total, 0, nil end
  local bar = setmetatable({
    total = math.max(total, 0),
    label = label and printable(label) or "",
    began = core.now(),
    drawn_at = core.now(),
    first = core.issued(),
    issued = core.issued(),
    left = 0,
    marks = {},
  }, Bar)
  open_bars = open_bars + 1
  if open_bars == 1 then bar:draw() end
  return Bar.advance, bar, 0, bar
end

return { progress = progress }
