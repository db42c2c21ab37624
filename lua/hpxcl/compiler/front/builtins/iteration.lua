-- `ipairs`, `pairs` and `next`.

local calls = require "hpxcl.compiler.front.calls"
local constant = require("hpxcl.compiler.ir.node").constant
local indexing = require "hpxcl.compiler.front.indexing"
local operators = require "hpxcl.compiler.front.operators"
local prelude = require "hpxcl.compiler.front.builtins.prelude"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local NIL = values.NIL

local iteration = {}

local function in_lua(fn)
  local function paths(m, arguments) return calls.paths(m, m.captures:internal(fn), arguments) end
  return { kind = "builtin", paths = paths }
end

local NEXT_IN_DATA, NEXT_IN_LIST = in_lua(prelude.next_in_data), in_lua(prelude.next_in_list)
local NEXT_ELEMENT = in_lua(prelude.next_element)
iteration.ipairs_iterator = NEXT_IN_LIST

function NEXT_IN_LIST.count_turns(m, list)
  if list.kind == "captured" then return m.captures:unroll(list.capture) end
  return list.kind == "table" and #tables.keys(m, list) + 1 or nil
end

function iteration.ipairs(m, arguments)
  local list = arguments[1] or NIL
  if list.kind == "nil" then tables.expected(m, "ipairs", list) end
  local function iterator_of(item) return item.kind == "data" and NEXT_IN_DATA or NEXT_IN_LIST end
  return { m:dispatch(list, iterator_of), list, constant(0) }
end

-- Whether it has a list besides its constant keys.
local function has_list(object)
  return object.kind == "stored" and object.pool.elements.form[2] ~= nil
end

local function add_next_element(m, object, index, paths)
  local found = NEXT_ELEMENT.paths(m, { object, index })
  table.move(found, 1, #found, #paths + 1, paths)
end

-- Adds the paths that find the first field from a position on that is not nil, or the end.
local function find_from(m, object, keys, position, paths)
  for n = position, #keys do
    local key = values.from_literal(keys[n])
    local value = object.kind == "struct" and indexing.get(m, object, key)
      or tables.get(m, object, key)
    local is_nil, is_there = m:split(m:is_like(value, NIL))
    if is_there then
      m:resume(is_there)
      paths[#paths + 1] = m:leave { key, m.narrowed(value, values.is_present) }
    end
    if not is_nil then return end
    m:resume(is_nil)
  end
  if has_list(object) then return add_next_element(m, object, constant(-1), paths) end
  paths[#paths + 1] = m:leave { NIL }
end

local function next_paths(m, object, previous)
  if not tables.is_table(object) then
    tables.expected(m, "next", object)
    return {}
  end
  local keys, paths = tables.keys(m, object), {}
  if not keys then
    local index = m:dispatch(
      previous,
      function(key) return key.kind == "nil" and constant(-1) or key end
    )
    return NEXT_ELEMENT.paths(m, { object, index })
  end
  for position = 0, #keys do
    local is_here, rest =
      m:split(operators.are_same(m, previous, values.from_literal(keys[position])))
    if is_here then
      m:resume(is_here)
      find_from(m, object, keys, position + 1, paths)
    end
    if not rest then return paths end
    m:resume(rest)
  end
  local index = m.narrowed(previous, values.is_number)
  if has_list(object) and values.is_number(index) then add_next_element(m, object, index, paths) end
  m:check(constant(false), "invalid key to 'next'")
  return paths
end

local NEXT = { kind = "builtin" }
iteration.next = NEXT

function NEXT.paths(m, arguments)
  local object, previous = arguments[1] or NIL, arguments[2] or NIL
  if object.kind ~= "union" then return next_paths(m, object, previous) end
  return {
    m:leave(
      m:dispatch_all(object, function(item) return calls.call(m, NEXT, { item, previous }) end)
    ),
  }
end

function NEXT.count_turns(m, object)
  local keys = tables.is_table(object) and tables.keys(m, object)
  return keys and not has_list(object) and #keys + 1 or nil
end

function iteration.pairs(m, arguments)
  return m:dispatch_all(arguments[1] or NIL, function(object)
    if object.kind == "data" then return iteration.ipairs(m, { object }) end
    if not tables.is_table(object) then return { tables.expected(m, "pairs", object) } end
    return m:dispatch_all(tables.metamethod(m, object, "__pairs"), function(handler)
      if handler.kind ~= "nil" then return calls.call(m, handler, { object }, 3) end
      if tables.keys(m, object) then return { NEXT, object, NIL } end
      return { NEXT_ELEMENT, object, constant(-1) }
    end)
  end)
end

return iteration
