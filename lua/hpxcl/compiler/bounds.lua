-- Hoists checks out of the kernel. Where the values of an integer can be bounded from the range and
-- the captures alone, the launcher tests those bounds once. If they hold it runs a kernel without
-- these checks; if not, which proves nothing, it runs the one with them.

-- Below this, sums cannot overflow and products are exact as floats.
local LIMIT = 1 << 52

local bounds = { LIMIT = LIMIT }

-- For each op, Lua code for the `low` and `high` of its result, from those of its arguments ($a, $b
-- and $A, $B). `uses` says which arguments need bounds; `given` must hold first.
local RULES = {
  add = { uses = { 1, 2 }, low = "$a + $b", high = "$A + $B" },
  sub = { uses = { 1, 2 }, low = "$a - $B", high = "$A - $b" },
  unm = { uses = { 1 }, low = "-$A", high = "-$a" },
  min = { uses = { 1, 2 }, low = "min($a, $b)", high = "min($A, $B)" },
  max = { uses = { 1, 2 }, low = "max($a, $b)", high = "max($A, $B)" },
  mul = {
    uses = { 1, 2 },
    low = "min(1.0 * $a * $b, 1.0 * $a * $B, 1.0 * $A * $b, 1.0 * $A * $B)",
    high = "max(1.0 * $a * $b, 1.0 * $a * $B, 1.0 * $A * $b, 1.0 * $A * $B)",
  },
  idiv = {
    uses = { 1, 2 },
    given = "$b >= 1 and $B >= 1",
    low = "min($a // $b, $a // $B)",
    high = "max($A // $b, $A // $B)",
  },
  mod = { uses = { 2 }, given = "$b >= 1", low = "0", high = "$B - 1" },
  band = { uses = { 2 }, given = "$b >= 0", low = "0", high = "$B" },
  loop_variable = { uses = { 1, 2 }, low = "$a", high = "$B" },
}

local CHECKS = {
  check_index = { uses = { 1, 2 }, given = "$a >= 1 and $A <= $b" },
  check_range = { uses = { 1, 2, 3 }, given = "$a >= $B and $A <= $c" },
  check_nonzero = { uses = { 1 }, given = "$a >= 1 or $A <= -1" },
}

local function arguments(node) return node.between or node.op ~= "loop_variable" and node or {} end

local function all_bounded(node, rule, is_bounded)
  for _, n in ipairs(rule.uses) do
    local argument = arguments(node)[n]
    if not (argument and is_bounded(argument)) then return false end
  end
  return true
end

---Marks the checks that the launcher can make as `is_hoisted`, and lists them.
---@param graph hpxcl.compiler.Graph
---@return table[]
function bounds.hoist(graph)
  local bounded, hoisted = {}, {}
  local function is_bounded(node)
    if node.kind ~= "integer" then return false end
    if node.op == "constant" then return -LIMIT < node.value and node.value < LIMIT end
    if bounded[node] == nil then
      local rule = RULES[node.op]
      bounded[node] = node.op == "parameter"
        or node.op == "input"
        or rule ~= nil and all_bounded(node, rule, is_bounded)
    end
    return bounded[node]
  end
  for node in graph:nodes() do
    node.is_hoisted = CHECKS[node.op] and all_bounded(node, CHECKS[node.op], is_bounded)
    if node.is_hoisted then hoisted[#hoisted + 1] = node end
  end
  return hoisted
end

---Writes the tests of the hoisted checks, which `goto checked` unless all hold.
---@param script hpxcl.compiler.Script
---@param checks table[]
---@param leaf fun(node: table): string, string? the value, or the bounds, of a parameter or input
function bounds.write_tests(script, checks, leaf)
  local known, tested = {}, {}
  local interval

  local function test(condition)
    if not tested[condition] then script:add("if not (%s) then goto checked end", condition) end
    tested[condition] = true
  end

  -- Tests what the rule needs, and returns the text for its placeholders.
  local function prepare(node, rule)
    local names = {}
    for _, n in ipairs(rule.uses) do
      local letter = ("abc"):sub(n, n)
      names[letter], names[letter:upper()] = table.unpack(interval(arguments(node)[n]))
    end
    if rule.given then test((rule.given:gsub("%$(%a)", names))) end
    return names
  end

  local function compute(node)
    if node.op == "constant" then return ("(%d)"):format(node.value) end
    if node.op == "input" or node.is_length then return leaf(node) end
    local low, high
    if node.op == "parameter" then
      low = leaf(node)
    else
      local rule = RULES[node.op]
      local names = prepare(node, rule)
      low = script:define("%s", (rule.low:gsub("%$(%a)", names)))
      high = script:define("%s", (rule.high:gsub("%$(%a)", names)))
    end
    test(("-%d < %s and %s < %d"):format(LIMIT, low, high or low, LIMIT))
    return low, high
  end

  function interval(node)
    if not known[node] then
      local low, high = compute(node)
      known[node] = { low, high or low }
    end
    return known[node]
  end

  for _, check in ipairs(checks) do
    prepare(check, CHECKS[check.op])
  end
end

return bounds
