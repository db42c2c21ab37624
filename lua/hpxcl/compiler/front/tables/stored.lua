-- Tables made in the kernel that need memory: those with computed keys, and those that such tables
-- hold or that link to each other. The tables from one site share a pool of private arrays, one for
-- each part of each field, and a table is a handle: its position in them.
--
-- A field's form holds for the whole kernel. When it widens, the translation starts again. It has
-- no nil if the field is always set at birth: before any branch, and before the table is kept.

local constant = require("hpxcl.compiler.ir.node").constant
local Graph = require "hpxcl.compiler.ir.graph"
local forms = require "hpxcl.compiler.front.forms"
local node = require "hpxcl.compiler.ir.node"
local numbers = require "hpxcl.compiler.front.numbers"
local values = require "hpxcl.compiler.front.values"

local NIL, ZERO, ONE = values.NIL, constant(0), constant(1)

---@class hpxcl.front.Column
---@field form hpxcl.front.Form
---@field place table keeps its lists
---@field pool hpxcl.front.Pool
---@field holds_elements boolean?
---@field has_early_copies boolean? of structs, which it would otherwise refer to

---@class hpxcl.front.Pool
---@field site hpxcl.front.Site
---@field keys any[] of the fields, which are not integers
---@field fields table<any, hpxcl.front.Column>
---From index 0; those past a table's count are nil, whatever is there.
---@field elements hpxcl.front.Column
---@field counts hpxcl.ir.List
---@field cursor hpxcl.ir.List where the search for a free handle goes on
---@field held integer how many of its tables locals may hold when another is made
---@field holders hpxcl.ir.List[] that hold its handles, if it makes tables in a loop

---@class hpxcl.front.Birth
---@field block hpxcl.ir.Block? where the table was made, until it is put somewhere
---@field missing table<hpxcl.front.Column, true> those without nil that it has not set yet

local stored = {}

local function learn(m, column, value)
  local learner = { heap = m.state.heap, max_nesting = 0 }
  function learner.is_lasting(item) return item.capture ~= nil end
  function learner.reject(record) m:store_tables(record.sites) end
  forms.learn(learner, column.form, value)
  if learner.has_widened then m.must_repeat = true end
end
stored.learn = learn

local function new_column(pool, holds_elements)
  return { form = forms.new(), place = {}, pool = pool, holds_elements = holds_elements }
end

local function is_newborn(m, object)
  return m.births[object] ~= nil and m.births[object].block == m.graph.block
end

local function is_missing(m, object, column)
  return m.births[object] and m.births[object].missing[column]
end

-- A value of the column's form, whose leaves `make_leaf` makes from their lists.
local function make(column, make_leaf)
  local function leaf(kind, place, is_tag)
    local key = is_tag and "tags" or kind .. " list"
    place[key] = place[key]
      or {
        kind = kind,
        pool = column.pool,
        holds_elements = column.holds_elements,
        is_tags = is_tag,
      }
    return make_leaf(place[key])
  end
  return forms.make({ leaf = leaf }, column.form, column.place)
end

local function outline(column)
  return make(
    column,
    function(list) return { op = "list", kind = list.kind, block = column, detail = list } end
  )
end

local function read(m, column, position)
  local value = make(column, function(list) return m.graph:add("list_load", list, position) end)
  for _, item in ipairs(values.alternatives(value)) do
    if item.is_there then item.is_there = m:is_like(value, item) end -- a hole has only its tag
  end
  return value
end

local function write(m, column, position, value)
  for _, item in ipairs(values.alternatives(value)) do
    if m.births[item] then m.births[item].block = nil end
  end
  learn(m, column, value)
  if m.must_repeat then return end
  local function leaf(target, source)
    m.graph:add("list_store", target.detail, position, source or node.blank(target.kind))
  end
  forms.move({ machine = m, leaf = leaf }, outline(column), value)
end

local function each_column(pool, visit)
  visit(pool.elements)
  for _, key in ipairs(pool.keys) do
    visit(pool.fields[key])
  end
end

---A value like each sort that the stored tables may hold, unless none of them is in use.
---@param m hpxcl.front.Machine
---@return { column: hpxcl.front.Column, model: hpxcl.front.Value }[]
function stored.models(m)
  local found, is_in_use = {}, false
  if not m.decisions.pools[1] then return found end
  m.state:each_value(function(value) is_in_use = is_in_use or value.pool ~= nil end)
  for _, pool in ipairs(is_in_use and m.decisions.pools or {}) do
    each_column(pool, function(column)
      for _, variant in ipairs(column.form) do
        found[#found + 1] = variant.model and { column = column, model = variant.model }
      end
    end)
  end
  return found
end

local function find_holders(m, pool)
  local holders = {}
  for _, other in ipairs(m.decisions.pools) do
    each_column(other, function(column)
      for _, item in ipairs(values.alternatives(outline(column))) do
        if item.pool == pool then table.insert(holders, item.handle.detail) end
      end
    end)
  end
  return holders
end

local function is_among(graph, handle, handles)
  local is_found = constant(false)
  for _, other in ipairs(handles) do
    is_found = graph:compute("either", is_found, graph:compute("eq", handle, other))
  end
  return is_found
end

-- Goes round the handles from 1 until nothing holds one. In the first round nothing can.
local function search_handle(m, pool, live)
  local graph = m.graph
  local count = graph:compute("sub", graph:add("pool_tables", pool), ONE)
  local entry = graph:jump() --[[@as hpxcl.ir.Edge]]
  local header = graph:start_block { entry }
  graph:start_loop()
  local tries = graph:phi "integer"
  m:check(
    graph:compute("lt", tries, count),
    { code = "limit", reason = "more than %!i tables from this line are in use" },
    count
  )
  local cursor = graph:add("list_load", pool.cursor, ZERO)
  graph:add("list_store", pool.cursor, ZERO, graph:compute("add", cursor, ONE))
  local handle = graph:compute("add", graph:compute("mod", cursor, count), ONE)
  local is_new, is_old = graph:branch(graph:compute("lt", cursor, count))
  graph:start_block { is_old }
  local is_held = is_among(graph, handle, live)
  for _, list in ipairs(pool.holders) do
    list.is_searched, is_held =
      true, graph:compute("either", is_held, graph:add("list_holds", list, handle))
  end
  local more = graph:compute("add", tries, ONE)
  local back, found = graph:branch(is_held)
  entry.moves[tries], back.moves = ZERO, { [tries] = more }
  Graph.close_loop(header, back --[[@as hpxcl.ir.Edge]])
  graph:start_block { is_new, found }
  return handle
end

local function free_handle(m, pool)
  local graph, live = m.graph, {}
  pool.holders = m.loops_around > 0 and find_holders(m, pool) or {}
  m.state:each_value(function(value)
    if value.pool == pool then table.insert(live, value.handle) end
  end)
  pool.held = math.max(pool.held, #live)
  if pool.holders[1] then return search_handle(m, pool, live) end
  local handle = constant(#live)
  for candidate = #live - 1, 0, -1 do
    handle = graph:compute(
      "select",
      is_among(graph, constant(candidate), live),
      handle,
      constant(candidate)
    )
  end
  return handle
end

local function first_position(m, object)
  local graph = m.graph
  return graph:compute(
    "mul",
    object.handle,
    graph:compute("add", graph:add("pool_elements", object.pool), ONE)
  )
end

local function new_pool(m, site)
  local pool = { site = site, keys = {}, fields = {}, held = 0, holders = {} }
  pool.elements = new_column(pool, true)
  learn(m, pool.elements, NIL)
  pool.counts = { kind = "integer", pool = pool }
  pool.cursor = { kind = "integer", pool = pool, is_single = true, is_searched = true }
  table.insert(m.decisions.pools, pool)
  return pool
end

---@param m hpxcl.front.Machine
---@param site hpxcl.front.Site
---@return hpxcl.front.Value
function stored.new(m, site)
  if m.is_combining then
    m:refuse "a combining function cannot have a table with computed keys; use constant ones"
  end
  site.pool = site.pool or new_pool(m, site)
  local pool = site.pool --[[@as hpxcl.front.Pool]]
  local object = { kind = "stored", pool = pool, handle = free_handle(m, pool) }
  m.graph:add("list_store", pool.counts, object.handle, ZERO)
  local birth = { missing = {} }
  each_column(pool, function(column)
    if column.form.by_category["nil"] then
      write(m, column, column.holds_elements and first_position(m, object) or object.handle, NIL)
    else
      birth.missing[column] = true
    end
  end)
  m.births[object], birth.block = birth, m.graph.block
  return object
end

---Gives nil to the fields that some table has turned out not to get at birth.
---@param m hpxcl.front.Machine
function stored.finish(m)
  for _, birth in pairs(m.births) do
    for column in pairs(birth.missing) do
      learn(m, column, NIL)
    end
  end
end

---@param m hpxcl.front.Machine
function stored.length(m, list) return m.graph:add("list_load", list.pool.counts, list.handle) end

---@param m hpxcl.front.Machine
function stored.get_index(m, object, number)
  local graph = m.graph
  local index, is_integer = numbers.as_key(m, number)
  local is_present = graph:compute(
    "both",
    is_integer,
    graph:compute("is_between", index, ZERO, stored.length(m, object))
  )
  local position = graph:compute(
    "add",
    first_position(m, object),
    graph:compute("select", is_present, index, ZERO)
  )
  return m:optional(is_present, read(m, object.pool.elements, position))
end

---@param m hpxcl.front.Machine
function stored.set_index(m, object, number, value)
  local graph, pool = m.graph, object.pool
  local index =
    numbers.to_integer(m, number, "a computed key of a table made in a kernel must be an integer")
  local capacity, first = graph:add("pool_elements", pool), first_position(m, object)
  local message = {
    code = "limit",
    pool = pool,
    reason = "a list made in this kernel has room for the keys 0 to %!i, not for %!i",
  }
  m:check(graph:compute("is_between", index, ZERO, capacity), message, capacity, index)
  local count, position = stored.length(m, object), graph:compute("add", first, index)
  write(m, pool.elements, position, value)
  local tags = outline(pool.elements).tag
  if not tags then return end
  graph:add(
    "list_clear",
    tags.detail,
    graph:compute("add", first, graph:compute("add", count, ONE)),
    position
  )
  count = graph:compute("max", count, index)
  if m:is_like(value, NIL).value ~= false then
    count = graph:add("list_last", tags.detail, first, count)
  end
  graph:add("list_store", pool.counts, object.handle, count)
end

---@param m hpxcl.front.Machine
function stored.get_key(m, object, key)
  if math.type(key) == "integer" then return stored.get_index(m, object, constant(key)) end
  local column = object.pool.fields[key]
  if not column then return NIL end
  if is_missing(m, object, column) then
    if is_newborn(m, object) then return NIL end
    learn(m, column, NIL)
  end
  return read(m, column, object.handle)
end

---@param m hpxcl.front.Machine
function stored.set_key(m, object, key, value)
  if type(key) == "number" then return stored.set_index(m, object, constant(key), value) end
  local pool = object.pool
  local column = pool.fields[key] or new_column(pool)
  if is_newborn(m, object) then
    m.births[object].missing[column] = nil
  elseif not pool.fields[key] or is_missing(m, object, column) then
    learn(m, column, NIL)
  end
  if not pool.fields[key] then
    pool.fields[key] = column
    table.insert(pool.keys, key)
  end
  write(m, column, object.handle, value)
end

function stored.keys(_, object)
  local keys = {}
  for _, key in ipairs(object.pool.keys) do
    if type(key) ~= "table" then table.insert(keys, key) end
  end
  return keys[1] and keys
end

return stored
