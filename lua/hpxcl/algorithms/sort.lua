-- a:sort and a:argsort: the passes of a radix sort, between the data and packed spare buffers.

local SOURCE = require "hpxcl.algorithms.radix"
local core = require "hpxcl.core"
local elements = require "hpxcl.compiler.ir.elements"
local hpxcl = require "hpxcl"
local mistakes = require "hpxcl.mistakes"

local bad_argument, on_behalf = mistakes.bad_argument, mistakes.on_behalf

local KEYS = "descending? after queue timed device"
local UNSIGNED = { [1] = "uchar", [2] = "ushort", [4] = "uint", [8] = "ulong" }
local INFINITE = { f16 = "0x7c00", bf16 = "0x7f80", f32 = "0x7f800000", f64 = "0x7ff0000000000000" }
local BYTE_VALUES, CUDA_GROUP, MIN_SHARE = 256, 256, 4096
local MAX_GROUPS = { cuda = 2048, gpu = 4096, cpu = 64 }

local function divide_up(a, b) return (a + b - 1) // b end

local function memory_of(data) return (core.locate(data)) end

local programs = {}

local function kernels_for(type, value_size)
  local name, size = type .. " " .. (value_size or ""), elements[type].size
  if programs[name] then return programs[name] end
  local defines = {
    KEY = UNSIGNED[size],
    VALUE = UNSIGNED[value_size],
    INFINITE = INFINITE[type],
    IS_SIGNED = type:find "^i" and 1 or 0,
    RUN = size + (value_size or 0) <= 8 and 16 or 8,
  }
  local program = hpxcl.program(SOURCE, { language = "opencl", defines = defines })
  local read, filled = {}, { overwrites = true }
  local notes = { read, filled, read, read, read, read, read, read, filled }
  programs[name] = {
    key_type = "u" .. 8 * size,
    value_type = value_size and ("u" .. 8 * value_size),
    count = program:kernel "count",
    move = core.annotate(program:kernel "move", notes),
    gather = core.annotate(program:kernel "gather", { read, filled }),
  }
  return programs[name]
end

---One call: its options, its spare memory, and the future of its latest step.
---@class hpxcl.algorithms.Sort
---@field name string
---@field length integer
---@field device any
---@field options table for each step
---@field is_descending boolean?
---@field spares any[] and views, which would keep memory until the next collection
---@field future any
local Sort = {}
Sort.__index = Sort

function Sort:__close()
  for _, spare in ipairs(self.spares) do
    spare:close()
  end
end

local function new_sort(name, data, options, values)
  local self = setmetatable({ name = name, length = #data, spares = {} }, Sort)
  self.is_descending, self.options = options.descending, options
  options.descending, options.values = nil, nil
  self.device = core.lead(on_behalf(2, name, core.choose_device, options, data, values))
  options.device = nil
  return self
end

function Sort:step(fn, ...)
  self.future = core.add_step(on_behalf(2, self.name, fn, ...), self.future)
end

function Sort:with_options(range)
  local options = self.options
  range.after, range.queue, range.timed = options.after, options.queue, options.timed
  range.device = self.device
  return range
end

function Sort:launch(kernel, range, ...)
  self:step(kernel.launch, kernel, self:with_options(range), ...)
end

function Sort:send(from, to) self:step(from.send, from, to, self.options) end

function Sort:close_later(data)
  table.insert(self.spares, data)
  return data
end

function Sort:spare(type, count)
  return self:close_later(self.device:buffer(type, count or self.length, { zero = false }))
end

-- The data itself if a C kernel can take it, or else a copy.
function Sort:packed(data)
  local is_contiguous, flat = pcall(data.flat, data)
  if is_contiguous then return self:close_later(flat) end
  local copy = self:spare(data.type, data.count)
  self:send(data, copy)
  return copy
end

-- Runs every pass. The routes of the keys and of the values say where they are before the first
-- pass and after each. Values that start nowhere are the numbers from 1.
function Sort:run(kernels, keys, values, widens)
  local device, length, is_descending = self.device, self.length, self.is_descending and 1 or 0
  local is_cuda = device.backend == "cuda"
  local most = MAX_GROUPS[is_cuda and "cuda" or device.type == "cpu" and "cpu" or "gpu"]
  local share = divide_up(length, MIN_SHARE * most) * MIN_SHARE
  local groups, block = divide_up(length, share), is_cuda and CUDA_GROUP or 1
  local places, total = self:spare("i64", BYTE_VALUES * groups), self:spare("i64", 1)
  local function count_at(i) return places[i] end
  for pass = 1, #keys - 1 do
    local from <close> = keys[pass]:as(kernels.key_type)
    local to <close> = keys[pass + 1]:as(kernels.key_type)
    local arguments = { places, length, share, 8 * (pass - 1), is_descending }
    self:launch(kernels.count, { groups * block, block = block }, from, table.unpack(arguments))
    self:step(
      hpxcl.scan,
      places,
      "sum",
      count_at,
      self:with_options { exclusive = true, into = total }
    )
    if values then
      local numbers, is_last = not values[pass], pass == #keys - 1
      local more = {
        self:close_later((values[pass] or places):as(kernels.value_type)),
        self:close_later(values[pass + 1]:as(kernels.value_type)),
        numbers and 1 or 0,
        widens and is_last and 1 or 0,
      }
      table.move(more, 1, #more, #arguments + 1, arguments)
    end
    local range = { groups * block, block = block }
    self:launch(kernels.move, range, from, to, table.unpack(arguments))
  end
end

-- From `first` to `last`, by way of spares. `last` may be one of those, if it has their type.
function Sort:route(passes, type, first, last)
  local route, spare, other = { first }, nil, last.type == type and last or nil
  for pass = passes, 1, -1 do
    if pass == passes then
      route[pass + 1] = last
    elseif (passes - pass) % 2 == 1 then
      spare = spare or self:spare(type)
      route[pass + 1] = spare
    else
      other = other or self:spare(type)
      route[pass + 1] = other
    end
  end
  return route
end

-- A route that ends where it starts, unless there is only one pass.
function Sort:round_trip(passes, data)
  local packed = self:packed(data)
  return self:route(passes, data.type, packed, passes > 1 and packed or self:spare(data.type))
end

function Sort:finish(route, data)
  if memory_of(route[#route]) ~= memory_of(data) then self:send(route[#route], data) end
end

-- Sorts along a route of keys, and leaves in `order` where each came from.
function Sort:number(keys, order)
  local type = self.length < 1 << 32 and "u32" or "u64"
  local kernels = kernels_for(keys[1].type, elements[type].size)
  self:run(kernels, keys, self:route(#keys - 1, type, false, order), true)
  return kernels
end

function Sort:with_any_values(keys, values)
  local rows, order = self:spare(values.type, values.count), self:spare "i64"
  local moved, bytes = self:spare(values.type, values.count), values.nbytes // self.length
  self:send(values, rows)
  local kernels, unit = self:number(keys, order), bytes % 4 == 0 and 4 or 1
  local width = bytes // unit
  self:launch(kernels.gather, { self.length * width }, rows, moved, order, width, unit // 4)
  self:send(moved, values)
end

-- An operation on nothing, which follows what the options name.
function Sort:pass_over(data) self:send(self:spare(data.type, 0), data) end

local function check_keys(name, data)
  mistakes.check_data(1, name, data, 1)
  if not elements[data.type] then
    bad_argument(1, name, ("cannot sort %s; sort numbers, with this as 'values'"):format(data.type))
  end
  return elements[data.type].size
end

local sort = {}

---@param data any
---@param options table?
---@return any future
function sort.sort(data, options)
  local passes = check_keys("sort", data)
  options = mistakes.options(2, "sort", options, KEYS .. " values")
  local values = options.values
  if values ~= nil then mistakes.check_data(2, "sort", values) end
  if values and #values ~= #data then
    bad_argument(2, "sort", ("values: the length %d expected, got %d"):format(#data, #values))
  end
  local self <close> = new_sort("sort", data, options, values)
  if #data == 0 then
    self:pass_over(data)
    return self.future
  end
  local keys, size = self:round_trip(passes, data), values and values.nbytes // #data
  local element = values and #values.shape == 1 and elements[values.type]
  if not values or size == 0 then
    self:run(kernels_for(data.type), keys)
  elseif element and memory_of(values) ~= memory_of(data) then
    local route = self:round_trip(passes, values)
    self:run(kernels_for(data.type, size), keys, route)
    self:finish(route, values)
  else
    self:with_any_values(keys, values)
  end
  self:finish(keys, data)
  return self.future
end

---@param data any
---@param options table?
---@return any order, any? future
function sort.argsort(data, options)
  local passes = check_keys("argsort", data)
  local self <close> = new_sort("argsort", data, mistakes.options(2, "argsort", options, KEYS))
  local unzeroed = { zero = false }
  local order = data.device and data.device:buffer("i64", #data, unzeroed)
    or core.array("i64", #data, unzeroed)
  if #data == 0 then
    self:pass_over(order)
  else
    self:number(self:route(passes, data.type, self:packed(data), self:spare(data.type)), order)
  end
  if self.options.timed then return order, self.future end
  return order
end

return sort
