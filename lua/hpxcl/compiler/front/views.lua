-- The views of data, and what it tells of its shape, inside a kernel.

local constant = require("hpxcl.compiler.ir.node").constant
local indexing = require "hpxcl.compiler.front.indexing"
local memory = require "hpxcl.compiler.front.memory"
local numbers = require "hpxcl.compiler.front.numbers"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local LENGTH, STRIDE, NIL = values.LENGTH, values.STRIDE, values.NIL
local ZERO, ONE = constant(0), constant(1)

local MAX_AXES = #LENGTH
local UNKNOWN_AXES = "a shape needs 1 to %d lengths, as many on every path; write them out"

local views = { methods = {}, fields = {} }

local function integer(m, value, default)
  if default and (not value or value.kind == "nil") then return default end
  return numbers.to_integer(m, numbers.check(m, value or NIL, "take a length or an index from"))
end

---A number, or a list of up to 8, as integers. Their count must be known when compiling.
---@param m hpxcl.front.Machine
---@param list hpxcl.front.Value
---@return hpxcl.ir.Node[]
function views.integers(m, list)
  if not tables.may_be_table(list) then return { integer(m, list) } end
  if values.is_number(m.narrowed(list, values.is_number)) then m:refuse(UNKNOWN_AXES, MAX_AXES) end
  local items = {}
  for n = 1, MAX_AXES + 1 do
    local item = indexing.get(m, list, constant(n))
    if item.kind == "nil" then break end
    if n > MAX_AXES or item.kind == "union" then m:refuse(UNKNOWN_AXES, MAX_AXES) end
    items[n] = integer(m, item)
  end
  return items
end

---@param m hpxcl.front.Machine
---@param lengths hpxcl.ir.Node[]
---@return hpxcl.ir.Node
function views.product(m, lengths)
  local product = ONE
  for _, length in ipairs(lengths) do
    product = m.graph:compute("mul", product, length)
  end
  return product
end

local function axes_of(data, part)
  local axes = {}
  for axis = 1, data.rank do
    axes[axis] = data[part[axis]]
  end
  return axes
end

local function with_axes(data, lengths, strides, offset)
  local view = values.changed(data, { rank = #lengths, offset = offset })
  for axis = 1, MAX_AXES do
    view[LENGTH[axis]], view[STRIDE[axis]] = lengths[axis], strides[axis]
  end
  view.origin = nil
  return view
end

---Data with these lengths, whose elements follow each other.
---@param m hpxcl.front.Machine
---@param data hpxcl.front.Value
---@param lengths hpxcl.ir.Node[]
---@return hpxcl.front.Value
function views.packed(m, data, lengths)
  local strides = { [#lengths] = ONE }
  for axis = #lengths - 1, 1, -1 do
    strides[axis] = m.graph:compute("mul", strides[axis + 1], lengths[axis + 1])
  end
  return with_axes(data, lengths, strides, data.offset)
end

function views.fields.shape(m, data) return tables.list(m, axes_of(data, LENGTH)) end
function views.fields.count(m, data) return views.product(m, axes_of(data, LENGTH)) end

-- An index that may count from the end, and must lie from `low` to `high`.
local function position(m, data, index, length, low, high)
  local graph = m.graph
  local from_end = graph:compute("add", index, graph:compute("add", length, ONE))
  local counted = graph:compute("select", graph:compute("lt", index, ZERO), from_end, index)
  local message = "index %!i is out of range for "
    .. m.quote(memory.quoted(data))
    .. " (length %!i)"
  m:check(graph:compute("is_between", counted, low, high), message, index, length)
  return counted
end

-- Each selection has `first`, and unless it drops its axis `last` and `step`.
local function select_from(m, data, selections)
  local graph, lengths, strides, part = m.graph, {}, {}, values.changed(data, {})
  for axis = 1, data.rank do
    local wanted, length, stride = selections[axis], data[LENGTH[axis]], data[STRIDE[axis]]
    if wanted then
      local first = position(
        m,
        data,
        wanted.first,
        length,
        ONE,
        wanted.step and graph:compute("add", length, ONE) or length
      )
      part.offset = memory.offset_at(m, part, axis, first)
      if wanted.step then
        local last =
          position(m, data, wanted.last, length, graph:compute("sub", first, ONE), length)
        m:check(graph:compute("lt", ZERO, wanted.step), "the step must be positive")
        length = graph:compute(
          "add",
          graph:compute("idiv", graph:compute("sub", last, first), wanted.step),
          ONE
        )
        stride = graph:compute("mul", stride, wanted.step)
      end
    end
    if not wanted or wanted.step then
      lengths[#lengths + 1], strides[#lengths + 1] = length, stride
    end
  end
  if not lengths[1] then m:refuse "a slice keeps an axis; for one element, index it" end
  return with_axes(data, lengths, strides, part.offset)
end

local END = constant(-1)

function views.methods.sub(m, data, first, last)
  return select_from(
    m,
    data,
    { { first = integer(m, first), last = integer(m, last, END), step = ONE } }
  )
end

function views.methods.slice(m, data, ...)
  local selections = {}
  for axis, wanted in ipairs { ... } do
    if axis > data.rank then
      return m:mistake(data, "%s has no axis %d", memory.quoted(data), axis)
    end
    local function item(n, default)
      local given = indexing.get(m, wanted, constant(n))
      return integer(m, given, default)
    end
    selections[axis] = tables.is_table(wanted)
        and { first = item(1, ONE), last = item(2, END), step = item(3, ONE) }
      or { first = integer(m, wanted) }
  end
  return select_from(m, data, selections)
end

function views.methods.transpose(m, data, order)
  local lengths, strides, is_taken = {}, {}, {}
  order = order and order.kind ~= "nil" and views.integers(m, order) --[[@as any]]
  for n = 1, math.max(data.rank, order and #order or 0) do
    local axis = not order and data.rank + 1 - n or order[n] and order[n].value
    table.insert(m.deciders, order and order[n] or ZERO)
    if not data[LENGTH[axis] or false] or is_taken[axis] then
      m:refuse("transpose needs each axis from 1 to %d once, as constants", data.rank)
    end
    lengths[n], strides[n], is_taken[axis] = data[LENGTH[axis]], data[STRIDE[axis]], true
  end
  return with_axes(data, lengths, strides, data.offset)
end

local function check_contiguous(m, data)
  local graph, lengths = m.graph, axes_of(data, LENGTH)
  local packed, is_contiguous = views.packed(m, data, lengths), constant(true)
  for axis, length in ipairs(lengths) do
    local fits = graph:compute("eq", data[STRIDE[axis]], packed[STRIDE[axis]])
    is_contiguous = graph:compute(
      "both",
      is_contiguous,
      graph:compute("either", graph:compute("le", length, ONE), fits)
    )
  end
  m:check(
    is_contiguous,
    m.quote(memory.quoted(data)) .. " is not contiguous; `copy` it outside the kernel"
  )
end

function views.methods.flat(m, data)
  check_contiguous(m, data)
  return views.packed(m, data, { views.fields.count(m, data) })
end

function views.methods.reshape(m, data, shape)
  local graph, lengths, count =
    m.graph, views.integers(m, shape or NIL), views.fields.count(m, data)
  check_contiguous(m, data)
  local message, given, open_count = "%!i elements cannot take that shape", {}, ZERO
  for axis, length in ipairs(lengths) do
    local is_open = graph:compute("eq", length, END)
    m:check(
      graph:compute("is_between", length, END, graph:compute("max", count, ONE)),
      message,
      count
    )
    given[axis] = graph:compute("select", is_open, ONE, length)
    open_count = graph:compute("add", open_count, graph:compute("select", is_open, ONE, ZERO))
  end
  m:check(graph:compute("le", open_count, ONE), "only one length may be -1")
  local rest = graph:compute("idiv", count, graph:compute("max", views.product(m, given), ONE))
  local left = count -- dividing, unlike multiplying, cannot wrap
  for axis, length in ipairs(lengths) do
    lengths[axis] = graph:compute("select", graph:compute("eq", length, END), rest, length)
    left = graph:compute("idiv", left, graph:compute("max", lengths[axis], ONE))
  end
  local is_equal = graph:compute("eq", views.product(m, lengths), count)
  m:check(
    graph:compute("both", is_equal, graph:compute("eq", left, graph:compute("min", count, ONE))),
    message,
    count
  )
  return views.packed(m, data, lengths)
end

return views
