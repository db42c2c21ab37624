-- A copy on the host of the memory of one buffer or array, wherever that lies. Pages come as they
-- are first touched, and what has been written goes back at the end.

local core = require "hpxcl.core"
local faults = require "hpxcl.parallel.check.faults"

-- Indexing is taken over while a function is checked, so all access here is by the functions.
local metatable = debug.getmetatable(core.array("u8", 0))
local get, set, methods = metatable.__index, metatable.__newindex, core.methods.buffer

local PAGE = 1 << 16

---@class hpxcl.check.Page
---@field first integer? the least address that was written
---@field stop integer? one past the greatest
---@field bytes table<integer, "fetched"|"written">? if a failure kept it from coming whole

---@class hpxcl.check.Mirror
---@field original userdata all its bytes
---@field copy userdata
---@field wait fun(future: any): boolean, any
---@field pages table<integer, hpxcl.check.Page>
---@field views table<string, table<integer, userdata>> of the copy, by type and by misalignment
local Mirror = {}
Mirror.__index = Mirror

---@param original userdata
---@param wait fun(future: any): boolean, any as pcall would give
---@return hpxcl.check.Mirror
function Mirror.new(original, wait)
  local copy = core.array("u8", #original, { zero = false })
  return setmetatable(
    { original = original, copy = copy, wait = wait, pages = {}, views = {} },
    Mirror
  )
end

local function bytes_of(data, first, stop) return methods.sub(data, first + 1, stop) end

local function send(from, to, first, stop)
  return methods.send(bytes_of(from, first, stop), bytes_of(to, first, stop))
end

function Mirror:fetch_page(number)
  local first, stop = number * PAGE, math.min((number + 1) * PAGE, #self.copy)
  local page = {}
  if not self.wait(send(self.original, self.copy, first, stop)) then
    self.wait(methods.discard(bytes_of(self.copy, first, stop)))
    page.bytes = {}
  end
  self.pages[number] = page
  return page
end

function Mirror:fetch_bytes(page, first, stop)
  local address = first
  while address < stop do
    local gap = address
    while address < stop and not page.bytes[address] do
      page.bytes[address], address = "fetched", address + 1
    end
    if address > gap then
      local arrived, failure = self.wait(send(self.original, self.copy, gap, address))
      if not arrived then faults.inherit(failure) end
    end
    address = address + 1
  end
end

local function mark_written(_, page, first, stop)
  page.first, page.stop = math.min(page.first or first, first), math.max(page.stop or stop, stop)
  for address = first, page.bytes and stop - 1 or -1 do
    page.bytes[address] = "written"
  end
end

local function make_readable(mirror, page, first, stop)
  if page.bytes then mirror:fetch_bytes(page, first, stop) end
end

function Mirror:each_page(address, size, visit)
  for number = address // PAGE, (address + size - 1) // PAGE do
    local page, base = self.pages[number] or self:fetch_page(number), number * PAGE
    visit(self, page, math.max(address, base), math.min(address + size, base + PAGE))
  end
end

-- A view of the copy, and the index in it of the element at `address`.
function Mirror:locate(layout, address)
  local size, views = layout.size, self.views[layout.type] or {}
  local shift = address % size
  if not views[shift] then
    local stop = #self.copy - (#self.copy - shift) % size
    views[shift] = methods.as(bytes_of(self.copy, shift, stop), layout.type)
    self.views[layout.type] = views
  end
  return views[shift], address // size + 1
end

---@param layout hpxcl.check.Layout of a number or a boolean
---@param address integer
---@return any
function Mirror:load(layout, address)
  self:each_page(address, layout.size, make_readable)
  return get(self:locate(layout, address))
end

---Counts bytes as written, as a struct's padding is when the struct is.
---@param address integer
---@param size integer
function Mirror:claim(address, size) self:each_page(address, size, mark_written) end

local function is_same(a, b) return rawequal(a, b) or a ~= a and b ~= b end

---@param layout hpxcl.check.Layout of one element
---@param address integer
---@param value any
---@return boolean has_changed
function Mirror:store(layout, address, value)
  self:claim(address, layout.size)
  local view, index = self:locate(layout, address)
  local old = get(view, index)
  set(view, index, value)
  return not is_same(old, get(view, index))
end

---Sends back what has been written.
---@param futures table to which those of the copies are appended
function Mirror:write_back(futures)
  for _, page in pairs(self.pages) do
    local address = page.first
    while address and address < page.stop do
      local stop = page.bytes and address or page.stop
      while page.bytes and page.bytes[stop] == "written" do
        stop = stop + 1
      end
      if stop > address then
        futures[#futures + 1] = send(self.copy, self.original, address, stop)
      end
      address = stop + 1
    end
  end
end

---Makes bytes of the original raise when they are read.
---@param address integer
---@param size integer
---@param failed any a future
function Mirror:spoil(address, size, failed)
  methods.fill(bytes_of(self.original, address, address + size), 0, { after = failed })
end

function Mirror:close()
  self.views = {}
  methods.close(self.copy)
  methods.close(self.original)
end

return Mirror
