-- Parallel loops inside a kernel.
--
-- An inner loop is a plain one here, from `team_start` in steps of `team_size`. Its function cannot
-- change the outer one's state, so the loop carries only its counter and its total.

local Graph = require "hpxcl.compiler.ir.graph"
local calls = require "hpxcl.compiler.front.calls"
local constant = require("hpxcl.compiler.ir.node").constant
local indexing = require "hpxcl.compiler.front.indexing"
local leaves = require "hpxcl.compiler.front.leaves"
local reductions = require "hpxcl.compiler.ir.reductions"
local references = require "hpxcl.compiler.front.references"
local streams = require "hpxcl.compiler.front.streams"
local tables = require "hpxcl.compiler.front.tables"
local totals = require "hpxcl.compiler.front.totals"
local values = require "hpxcl.compiler.front.values"
local views = require "hpxcl.compiler.front.views"

local NIL, ZERO, ONE = values.NIL, constant(0), constant(1)

local MAX_COUNT, MAX_NAMES = constant(1 << 48), 20 -- as for any launch

local teams = {}

local function check_each(m, integers, what)
  for _, integer in ipairs(integers) do
    local fits = m.graph:compute("is_between", integer, ZERO, MAX_COUNT)
    m:check(fits, what .. " %!i is out of range", integer)
  end
  return integers
end

---The counts of a range or the lengths of a shape, which fail if their product could wrap.
---@param m hpxcl.front.Machine
---@param given hpxcl.front.Value
---@param unit integer? multiplies that product
---@return hpxcl.ir.Node[]
function teams.sizes(m, given, unit)
  local graph, product = m.graph, constant(unit or 1)
  local sizes = check_each(m, views.integers(m, given), "size")
  if not sizes[1] then m:refuse "a range or a shape needs at least one size" end
  for _, size in ipairs(sizes) do
    if product ~= ONE then
      local most = graph:compute("idiv", MAX_COUNT, graph:compute("max", product, ONE))
      m:check(graph:compute("le", size, most), "the range or shape is too large")
    end
    product = graph:compute("mul", product, size)
  end
  return sizes
end

local function check_options(m, range)
  for _, key in ipairs(tables.is_table(range) and tables.keys(m, range) or {}) do
    if type(key) == "string" and key ~= "offset" then
      m:refuse("an inner range takes only counts and 'offset'; give '%s' to the outer one", key)
    end
  end
end

local function read_range(m, range)
  if not tables.may_be_table(range) then return teams.sizes(m, range), {} end
  for _, item in ipairs(values.alternatives(range)) do
    check_options(m, item)
  end
  local first, offset = indexing.get(m, range, ONE), indexing.get(m, range, values.string "offset")
  local is_shape = tables.may_be_table(first)
  if is_shape and indexing.get(m, range, constant(2)).kind ~= "nil" then
    m:refuse "the sizes of a range are numbers or one shape, not both"
  end
  local counts = teams.sizes(m, is_shape and first or range)
  local offsets = offset.kind == "nil" and {} or check_each(m, views.integers(m, offset), "offset")
  if #offsets > #counts then m:refuse "offset has more dimensions than the range" end
  return counts, offsets
end

local function read_operation(m, given)
  if values.kind_of(given).type == "function" then return { "function", is_inner = true } end
  local names, is_list = { given.text, is_inner = true }, tables.is_table(given)
  for n = 1, is_list and MAX_NAMES + 1 or 0 do
    local name = indexing.get(m, given, constant(n))
    if name.kind == "nil" then break end
    names[n] = name.text or "?"
  end
  local is_valid = names[1] and #names <= MAX_NAMES
  for _, name in ipairs(names) do
    if not (reductions[name] or not is_list and totals.EXTREMES[name]) then is_valid = false end
  end
  if not is_valid then
    local format = "reduce needs 'sum', 'product', 'min' or 'max', a list of up to %d of those, "
      .. "'argmin', 'argmax' or a function, and the same on every path"
    m:refuse(format, MAX_NAMES)
  end
  return names
end

-- The last index varies fastest, as in memory.
local function indices_at(graph, turn, counts, offsets)
  local indices = {}
  for axis = #counts, 1, -1 do
    local count = graph:compute("max", counts[axis], ONE)
    local position = axis == 1 and turn or graph:compute("mod", turn, count)
    if axis == 1 and counts[2] then
      position = graph:compute("min", position, graph:compute("sub", count, ONE))
    end
    indices[axis] = graph:compute("add", position, graph:compute("add", offsets[axis] or ZERO, ONE))
    turn = graph:compute("idiv", turn, count)
  end
  return indices
end

local function phis_for(graph, identity, block)
  local phis = {}
  for n, start in ipairs(identity) do
    phis[n] = graph:phi(start.kind, block)
  end
  return phis
end

local function move_all(edge, phis, parts)
  for n, phi in ipairs(edge and phis or {}) do
    edge.moves[phi] = parts[n]
  end
end

---Runs `body` for the turns from 0 up to `count`, and combines the totals that it may give.
---@param m hpxcl.front.Machine
---@param region hpxcl.ir.Region? without one, the turns run in order and are not shared out
---@param count hpxcl.ir.Node
---@param body fun(turn: hpxcl.ir.Node): hpxcl.front.Totals?
---@return hpxcl.front.Totals?, hpxcl.ir.Node[]? combined
function teams.loop(m, region, count, body)
  local graph, is_shared_out = m.graph, region and m.level == 0
  if is_shared_out then graph:add("team_enter", region, count) end
  local start = is_shared_out and graph:compute("team_start", count) or ZERO
  local step = is_shared_out and graph:compute "team_size" or ONE
  local runs, skips = graph:branch(graph:compute("lt", start, count))
  if not runs then
    if skips then graph:start_block { skips } end
    return
  end
  graph:start_block { runs }
  local entry = graph:jump() --[[@as hpxcl.ir.Edge]]
  local header, outer = graph:start_block { entry }, m.state
  graph:start_loop(region)
  local turn = graph:phi "integer"
  entry.moves[turn] = start
  m.state, m.level, m.loops_around = outer:fork(), m.level + 1, m.loops_around + 1
  local total = body(turn)
  local identity = total and total.identity or {}
  local so_far = phis_for(graph, identity, header)
  move_all(entry, so_far, identity)
  local combined = total and total.combine(m, so_far, total.parts)
  m.state, m.level, m.loops_around = outer, m.level - 1, m.loops_around - 1
  m.loop_count = m.loop_count + 1
  local next_turn = graph:compute("add", turn, step)
  local back, done = graph:branch(graph:compute("lt", next_turn, count))
  if back then
    back.moves[turn] = next_turn
    move_all(back, so_far, combined)
    Graph.close_loop(header, back)
  else
    header.loop = nil
  end
  if not (skips or done) then return end
  local parts = phis_for(graph, identity, graph:start_block(skips and { skips, done } or { done }))
  move_all(skips, parts, identity)
  move_all(done, parts, combined)
  if not is_shared_out then return total, parts end
  graph:add("team_leave", region)
  return total, total and totals.of_team(graph, total, parts)
end

-- Calls the function for each index. `total_of` makes a total of its first `wanted` results.
local function run(m, region, counts, offsets, fn, wanted, total_of)
  if m:is_dead() then return end
  local seed, count = streams.draw(m), views.product(m, counts)
  local function body(turn)
    local indices, around = indices_at(m.graph, turn, counts, offsets), m.indices
    m.indices = table.move(indices, 1, #indices, #around + 1, { table.unpack(around) })
    streams.start(m, seed, ZERO, indices)
    local results = calls.call(m, fn or NIL, indices, wanted)
    local total = total_of and total_of(results, turn)
    m.indices = around
    return total
  end
  return references.around_loop(m, function() return teams.loop(m, region, count, body) end)
end

---@param m hpxcl.front.Machine
function teams.parallel_for(m, arguments)
  local counts, offsets = read_range(m, arguments[1] or NIL)
  run(m, {}, counts, offsets, arguments[2], 0)
  return { { kind = "future" } }
end

-- The least or greatest of no integers is an infinity.
local function or_infinite(m, name, number, has_any)
  if name ~= "min" and name ~= "max" or number.kind == "float" or has_any.value then
    return number
  end
  local graph, mixed = m.graph, values.as_mixed(m.graph, number)
  return values.changed(mixed, {
    float = graph:compute("select", has_any, mixed.float, reductions[name].identity.float),
    is_integer = graph:compute("both", has_any, mixed.is_integer),
  })
end

---@param m hpxcl.front.Machine
function teams.reduce(m, arguments)
  local graph, operate = m.graph, arguments[2] or NIL
  local counts, offsets = read_range(m, arguments[1] or NIL)
  local operation = read_operation(m, operate)
  -- Threads can hand each other totals only through the named reductions.
  local region = operation[1] ~= "function" and { reduction = table.concat(operation, " ") } or nil
  local function total_of(given, turn) return totals.of(m, operation, given, { turn }, operate) end
  local total, parts = run(m, region, counts, offsets, arguments[3], #operation, total_of)
  if m:is_dead() then return {} end
  if not (total and parts) then -- the range is known to be empty
    local zeros = {}
    for n = 1, #operation do
      zeros[n] = ZERO
    end
    total = total_of(zeros, ZERO)
    parts = total.identity
  end
  local function found()
    local future, has_any = { kind = "future" }, graph:compute("lt", ZERO, views.product(m, counts))
    for n, name in ipairs(operation) do
      future[n] = or_infinite(m, name, leaves.join(m, total.results[n], parts), has_any)
    end
    local indices = total.ranking and indices_at(graph, parts[total.witness], counts, offsets) or {}
    return table.move(indices, 1, #indices, 2, future)
  end
  if not total.witness then return { found() } end
  local is_empty = graph:compute("eq", parts[total.witness], total.identity[total.witness])
  return { m:choose(is_empty, function() return { kind = "future", NIL } end, found) }
end

return teams
