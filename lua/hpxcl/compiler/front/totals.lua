-- What a reduction makes of its function's results: the parts of a total, and how two totals
-- combine. deliveries.lua stores those of a launch, and teams.lua gives those of an inner loop.

local calls = require "hpxcl.compiler.front.calls"
local indexing = require "hpxcl.compiler.front.indexing"
local leaves = require "hpxcl.compiler.front.leaves"
local node = require "hpxcl.compiler.ir.node"
local numbers = require "hpxcl.compiler.front.numbers"
local reductions = require "hpxcl.compiler.ir.reductions"
local structs = require "hpxcl.compiler.front.structs"
local values = require "hpxcl.compiler.front.values"

local constant, NIL = node.constant, values.NIL
local ZERO, ONE = constant(0), constant(1)

local MAX_PARTS = 21 -- a group's totals lie in shared memory

---Any reduction but a single one of the four that have an identity. Equal ones are one table.
---@class hpxcl.compiler.Operation
---@field [integer] string a name, "function" or "collect"
---@field is_list boolean?
---@field scan "inclusive"|"exclusive"|nil
---@field is_inner boolean?

---@class hpxcl.front.Totals
---@field parts hpxcl.ir.Node[] one work-item's
---@field identity hpxcl.ir.Node[] constants
---@field combine fun(m: hpxcl.front.Machine, a: table[], b: table[]): table[]
---@field names string[]? for each part its named reduction, unless a function combines them
---@field ranking integer[]? one total wins whole: that whose first of these parts to differ does
---@field results hpxcl.front.Outline[]
---@field witness integer? the part that is the identity's only if there is no result
---@field inexact table<integer, boolean>? parts that may have been integers too large for a float

local function add_part(total, name, part)
  local at = #total.parts + 1
  total.parts[at], total.names[at], total.identity[at] =
    part, name, reductions[name].identity[part.kind]
  return at
end

local function named(m, names, results, keeps_digits)
  local total = { parts = {}, names = {}, identity = {}, results = {}, inexact = {} }
  for n, name in ipairs(names) do
    local number = numbers.check(m, results[n] or NIL, "reduce")
    local part = number.float or number
    local at = add_part(total, name, part)
    local is_inexact = number.kind == "mixed" and not numbers.is_exact(m, number)
    total.results[n] = { kind = part.kind, at = at }
    if is_inexact and keeps_digits then
      local _, integer, flag = table.unpack(leaves.of_mixed(m, number))
      add_part(total, name, integer)
      add_part(total, "min", flag)
      total.results[n].kind = "mixed"
    else
      total.inexact[at] = is_inexact
    end
    -- Unlike 0.0, this leaves the sign of a zero that a scan starts with.
    if names.scan and name == "sum" and part.kind == "float" then
      total.identity[at] = constant(-0.0)
    end
  end
  function total.combine(combining, a, b)
    local combined = {}
    for n, name in ipairs(total.names) do
      combined[n] = combining.graph:compute(reductions[name].op[a[n].kind], a[n], b[n])
    end
    return combined
  end
  return total
end

-- The value, then the indices. As `a` starts from the identity, it is never a NaN.
local function first_extreme(m, name, result, indices)
  local total = named(m, { name }, { result }, true)
  total.ranking = total.results[1].kind == "mixed" and { 1, 2 } or { 1 }
  total.witness = #total.parts + 1
  for _, index in ipairs(indices) do
    local at = add_part(total, "min", index)
    table.insert(total.ranking, at)
    table.insert(total.results, { kind = "integer", at = at })
  end
  function total.combine(combining, a, b)
    local graph, takes_b, combined = combining.graph, constant(false), {}
    for rank = #total.ranking, 1, -1 do
      local at = total.ranking[rank]
      local low, high = b[at], a[at]
      if total.names[at] == "max" then
        low, high = high, low
      end
      local wins_tie = graph:compute("both", graph:compute("eq", low, high), takes_b)
      takes_b = graph:compute("either", graph:compute("lt", low, high), wins_tie)
    end
    for n = 1, #a do
      combined[n] = graph:compute("select", takes_b, b[n], a[n])
    end
    return combined
  end
  return total
end

local function with_head(head, list) return { head, table.unpack(list) } end

-- The script's function has no identity, so the first part says whether the others hold a value.
local function by_function(m, operate, result)
  local identity = { ZERO }
  local outline = leaves.outline(m, result, identity)
  local function combine(combining, a, b)
    local flags = { a[1], b[1] }
    local function is_empty(n) return combining.graph:compute("eq", flags[n], ZERO) end
    return combining:switch(3, is_empty, function(n)
      if n < 3 then return { table.unpack(n == 1 and b or a) } end
      local left, right = leaves.join(combining, outline, a), leaves.join(combining, outline, b)
      local value = calls.first(combining, operate, left, right)
      return with_head(ONE, leaves.split(combining, outline, value))
    end)
  end
  return {
    parts = with_head(ONE, leaves.split(m, outline, result)),
    identity = identity,
    combine = combine,
    results = { outline },
    witness = 1,
  }
end

-- How many values there were, then the latest work-item's, as an element of `out` holds it.
local function counted(m, out, result)
  local place = values.changed(out, { rank = 0 })
  local function parts_of(item)
    local count = item.kind == "nil" and ZERO or ONE
    return with_head(count, structs.gather(m, place, item, indexing.get, true))
  end
  return {
    identity = parts_of(NIL),
    parts = m:dispatch_all(result, parts_of),
    combine = function(combining, a, b)
      return { combining.graph:compute("add", a[1], b[1]), table.unpack(b, 2) }
    end,
    results = { { kind = "integer", at = 1 } },
  }
end

local EXTREMES = { argmin = "min", argmax = "max" }

local totals = { EXTREMES = EXTREMES }

---@param m hpxcl.front.Machine
---@param operation hpxcl.compiler.Operation
---@param results hpxcl.front.Value[] of the function
---@param indices hpxcl.ir.Node[] where it gave them
---@param given hpxcl.front.Value? the script's operation, or the array of a `collect`
---@return hpxcl.front.Totals
function totals.of(m, operation, results, indices, given)
  local name, first = operation[1], results[1] or NIL
  local total = EXTREMES[name] and first_extreme(m, EXTREMES[name], first, indices)
    or name == "function" and by_function(m, given, first)
    or name == "collect" and counted(m, given, first)
    or named(m, operation, results, operation.is_inner)
  if #total.identity > MAX_PARTS and not operation.is_inner then
    local format = "a result may hold %d numbers, and one that may be a float or a large integer "
      .. "counts as three; split the work, or use indices"
    m:refuse(format, MAX_PARTS - 1)
  end
  if m:is_dead() then total.parts = total.identity end
  return total
end

-- Threads drop out as they lose on a part. Then the winner hands over what the ranking has not
-- fixed, such as the sign of a zero.
local function winner_of_team(graph, total, own)
  local is_in, parts = constant(true), {}
  local function best_of(at)
    local offered = graph:compute("select", is_in, own[at], total.identity[at])
    return graph:add("team_reduce", total.names[at], offered)
  end
  for _, at in ipairs(total.ranking) do
    parts[at] = best_of(at)
    is_in = graph:compute("both", is_in, graph:compute("eq", own[at], parts[at]))
  end
  for at, part in ipairs(own) do
    if not parts[at] or part.kind == "float" then parts[at] = best_of(at) end
  end
  return parts
end

---Combines the totals of a team's threads.
---@param graph hpxcl.ir.Graph
---@param total hpxcl.front.Totals with `names`
---@param own hpxcl.ir.Node[] this thread's
---@return hpxcl.ir.Node[]
function totals.of_team(graph, total, own)
  if total.ranking then return winner_of_team(graph, total, own) end
  local parts = {}
  for at, name in ipairs(total.names) do
    parts[at] = graph:add("team_reduce", name, own[at])
  end
  return parts
end

return totals
