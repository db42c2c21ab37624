-- Lua's operators on values of any type, with their metamethods.

local calls = require "hpxcl.compiler.front.calls"
local constant = require("hpxcl.compiler.ir.node").constant
local messages = require "hpxcl.compiler.front.messages"
local numbers = require "hpxcl.compiler.front.numbers"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local operators = {}

local function is_stored(item) return item.kind == "stored" end
local function is_not_stored(item) return item.kind ~= "stored" end

-- As `Machine:dispatch`, but stored tables stay together. A metamethod that was compiled for each
-- pool would make another pool, and so `a = a * b` in a loop would never settle.
local function dispatch_operand(m, value, run)
  local stored, is_there = m.narrowed(value, is_stored), constant(false)
  if stored.kind ~= "union" or is_not_stored(stored[1]) then return m:dispatch(value, run) end
  if stored == value then return run(value) end
  for _, item in ipairs(stored) do
    is_there = m.graph:compute("either", is_there, m:is_like(value, item))
  end
  return m:choose(
    is_there,
    function() return run(stored) end,
    function() return m:dispatch(m.narrowed(value, is_not_stored), run) end
  )
end

-- Runs `run` for each pair of things that two values may be.
local function dispatch_both(m, x, y, run, dispatch)
  dispatch = dispatch or m.dispatch
  return dispatch(m, x, function(left)
    return dispatch(m, y, function(right) return run(left, right) end)
  end)
end

-- Calls the metamethod of either operand, or else `otherwise`.
local function with_metamethod(m, name, x, y, otherwise)
  local function try(owner, next_try)
    local found = m:dispatch(owner, function(item) return tables.metamethod(m, item, name) end)
    return m:dispatch(found, function(handler)
      if handler.kind == "nil" then return next_try() end
      return calls.first(m, handler, x, y)
    end)
  end
  return try(x, function() return try(y, otherwise) end)
end

local function any_of(value) return values.alternatives(value)[1] end

local function as_condition(m, value) return m:is_dead() and constant(false) or m:truth(value) end

---@param m hpxcl.front.Machine
---@param operator string a metamethod's name, such as "add"
---@return hpxcl.front.Value
function operators.binary(m, operator, x, y)
  if numbers.is_plain(x) and numbers.is_plain(y) then return numbers.binary(m, operator, x, y) end
  return dispatch_both(m, x, y, function(left, right)
    return with_metamethod(
      m,
      "__" .. operator,
      left,
      right,
      function() return numbers.binary(m, operator, any_of(left), any_of(right)) end
    )
  end, dispatch_operand)
end

local function length(m, object)
  if object.kind == "data" then return object.length1 end
  if object.kind == "string" then return constant(#object.text) end
  -- `__len` runs on the host.
  if object.kind == "captured" then return m.captures:length(object.capture) end
  if object.kind == "message" then messages.refuse_use(m) end
  return with_metamethod(m, "__len", object, object, function()
    if tables.is_table(object) then return tables.length(m, object) end
    return m:mistake(object, "attempt to get length of %s", values.describe(object))
  end)
end

---@param m hpxcl.front.Machine
---@param operator "not"|"len"|"unm"|"bnot"
---@return hpxcl.front.Value
function operators.unary(m, operator, x)
  if operator == "not" then return m.graph:compute("negate", m:truth(x)) end
  if operator == "len" then
    return m:dispatch(x, function(object) return length(m, object) end)
  end
  if numbers.is_plain(x) then return numbers.unary(m, operator, x) end
  return dispatch_operand(m, x, function(item)
    return with_metamethod(
      m,
      "__" .. operator,
      item,
      item,
      function() return numbers.unary(m, operator, any_of(item)) end
    )
  end)
end

---@param m hpxcl.front.Machine
---@return hpxcl.front.Value
function operators.concatenate(m, x, y)
  if messages.is_text(x) and messages.is_text(y) then return messages.join(m, { x, y }) end
  return dispatch_both(m, x, y, function(left, right)
    if messages.is_text(left) and messages.is_text(right) then
      return messages.join(m, { left, right })
    end
    return with_metamethod(m, "__concat", left, right, function()
      local culprit = messages.is_text(left) and right or left
      return m:mistake(culprit, "attempt to concatenate %s", values.describe(any_of(culprit)))
    end)
  end, dispatch_operand)
end

local function are_same_items(m, x, y)
  local x_kind, y_kind = values.kind_of(x), values.kind_of(y)
  if x_kind.type ~= y_kind.type then return constant(false) end
  if x_kind.type == "number" then return numbers.compare(m, "eq", x, y) end
  if x == y or x.kind == "nil" then return constant(true) end
  if x.kind == "boolean" then return m.graph:compute("eq", x, y) end
  if x_kind.type == "table" then return tables.are_same(m, x, y) end
  if x.kind == "message" or y.kind == "message" then messages.refuse_use(m) end
  if x.kind == "data" or values.category(x) == values.category(y) then
    m:refuse("cannot compare %s; compare it outside the kernel", values.describe(x))
  end
  if x.capture and y.capture then m.captures:keep_apart(x.capture, y.capture) end
  return constant(false)
end

---`rawequal(x, y)`. Only tables need branches, since telling them apart may read memory.
---@param m hpxcl.front.Machine
---@return hpxcl.ir.Node
function operators.are_same(m, x, y)
  local graph, same = m.graph, constant(false)
  if x.kind == "union" and y.kind == "string" then return m:is_like(x, y) end
  if tables.may_be_table(x) and tables.may_be_table(y) then
    return as_condition(m, dispatch_both(m, x, y, function(...) return are_same_items(m, ...) end))
  end
  for _, left in ipairs(values.alternatives(x)) do
    for _, right in ipairs(values.alternatives(y)) do
      local are_equal = are_same_items(m, left, right)
      if are_equal.value ~= false then
        local are_these = graph:compute("both", m:is_like(x, left), m:is_like(y, right))
        same = graph:compute("either", same, graph:compute("both", are_these, are_equal))
      end
    end
  end
  return same
end

local function equal(m, x, y)
  if not (tables.may_be_table(x) and tables.may_be_table(y)) then
    return operators.are_same(m, x, y)
  end
  return dispatch_both(m, x, y, function(left, right)
    if not (tables.is_table(left) and tables.is_table(right)) then
      return are_same_items(m, left, right)
    end
    local has_handler = tables.metamethod(m, left, "__eq").kind ~= "nil"
      or tables.metamethod(m, right, "__eq").kind ~= "nil"
    local is_element = left.kind == "struct" or right.kind == "struct"
    local same = has_handler and is_element and constant(false) or tables.are_same(m, left, right)
    if not has_handler then return same end
    return m:choose(same, function() return constant(true) end, function()
      return as_condition(
        m,
        with_metamethod(m, "__eq", left, right, function() return constant(false) end)
      )
    end)
  end)
end

local function order(m, operator, x, y)
  if x.kind == "string" and y.kind == "string" then
    return constant(operator == "lt" and x.text < y.text or operator == "le" and x.text <= y.text)
  end
  if x.kind == "message" or y.kind == "message" then messages.refuse_use(m) end
  return as_condition(
    m,
    with_metamethod(m, "__" .. operator, x, y, function()
      local can_invert = operator == "le" and tables.metamethod(m, x, "__lt").kind ~= "nil"
      if can_invert then return m.graph:compute("negate", order(m, "lt", y, x)) end
      return numbers.compare(m, operator, x, y)
    end)
  )
end

---@param m hpxcl.front.Machine
---@param operator "eq"|"lt"|"le"
---@return hpxcl.ir.Node
function operators.compare(m, operator, x, y)
  if operator == "eq" then return as_condition(m, equal(m, x, y)) end
  if numbers.is_plain(x) and numbers.is_plain(y) then return numbers.compare(m, operator, x, y) end
  return as_condition(
    m,
    dispatch_both(m, x, y, function(left, right) return order(m, operator, left, right) end)
  )
end

return operators
