-- Hoists checks out of the kernel. Where the values of an integer can be bounded from the range and
-- the captures alone, the launcher tests those bounds once. If they hold it runs a kernel without
-- these checks; if not, which proves nothing, it runs the one with them.

local find_facts = require "hpxcl.compiler.facts"

-- Below this, sums cannot overflow and products are exact as floats.
local LIMIT = 1 << 52

local bounds = {}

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

-- How a fact narrows the bounds ($a, $A) of its node, given those of the other ($b, $B).
local NARROWING = {
  below = { low = "$a", high = "min($A, $B - $gap)" },
  above = { low = "max($a, $b + $gap)", high = "$A" },
  unequal = {
    low = "$a == $b and $b == $B and $a + 1 or $a",
    high = "$A == $b and $b == $B and $A - 1 or $A",
  },
}

local function arguments(node) return node.between or node.op ~= "loop_variable" and node or {} end

local function all_bounded(node, rule, is_bounded)
  for _, n in ipairs(rule.uses) do
    local argument = arguments(node)[n]
    if not (argument and is_bounded(argument)) then return false end
  end
  return true
end

local function boundedness()
  local known = {}
  local function is_bounded(node)
    if node.kind ~= "integer" then return false end
    if node.op == "constant" then return -LIMIT < node.value and node.value < LIMIT end
    if known[node] == nil then
      local rule = RULES[node.op]
      known[node] = node.op == "parameter"
        or node.op == "input"
        or rule ~= nil and all_bounded(node, rule, is_bounded)
    end
    return known[node]
  end
  return is_bounded
end

-- The facts that can narrow something, by their node.
local function usable(facts, is_bounded)
  local by_node = {}
  for _, fact in ipairs(facts) do
    local is_single = fact.node.op == "constant" or fact.node.op == "parameter"
    if not is_single and is_bounded(fact.other) then
      by_node[fact.node] = by_node[fact.node] or {}
      table.insert(by_node[fact.node], fact)
    end
  end
  return by_node
end

---Marks the checks that the launcher can make as `is_hoisted`, gives them `facts`, and lists them.
---@param graph hpxcl.compiler.Graph
---@return table[]
function bounds.hoist(graph)
  local is_bounded, facts_at, hoisted = boundedness(), find_facts(graph), {}
  for _, block in ipairs(graph.blocks) do
    local facts = usable(facts_at[block], is_bounded)
    for _, node in ipairs(block.nodes) do
      if CHECKS[node.op] and all_bounded(node, CHECKS[node.op], is_bounded) then
        node.is_hoisted, node.facts, hoisted[#hoisted + 1] = true, facts, node
      end
    end
  end
  return hoisted
end

---Writes Lua code for bounds. Each expression and each test is written once.
---@class hpxcl.compiler.Prover
---@field script hpxcl.compiler.Script
---@field leaf fun(node: table): string, string?
---@field written table<string, string|true>
---@field known table<table, table<table, string[]>> by facts and node: the low and the high
local Prover = {}
Prover.__index = Prover

local NO_FACTS = {}

function Prover:test(condition)
  if not self.written[condition] then
    self.script:add("if not (%s) then goto checked end", condition)
  end
  self.written[condition] = true
end

function Prover:value(template, names)
  local code = template:gsub("%$(%a+)", names)
  if template:find "^%$?%w$" then return code end
  self.written[code] = self.written[code] or self.script:define("%s", code)
  return self.written[code] --[[@as string]]
end

-- Tests what the rule needs, and returns the code for its placeholders.
function Prover:prepare(node, rule, facts)
  local names = {}
  for _, n in ipairs(rule.uses) do
    local letter = ("abc"):sub(n, n)
    names[letter], names[letter:upper()] = self:bounds(arguments(node)[n], facts)
  end
  if rule.given then self:test((rule.given:gsub("%$(%a)", names))) end
  return names
end

function Prover:derive(node, facts)
  if node.op == "constant" then return ("(%d)"):format(node.value) end
  if node.op == "input" or node.is_length then return self.leaf(node) end
  local rule = RULES[node.op]
  local low, high
  if rule then
    local names = self:prepare(node, rule, facts)
    low, high = self:value(rule.low, names), self:value(rule.high, names)
  else
    low = self.leaf(node)
  end
  self:test(("-%d < %s and %s < %d"):format(LIMIT, low, high or low, LIMIT))
  return low, high
end

function Prover:bounds(node, facts)
  self.known[facts] = self.known[facts] or {}
  if not self.known[facts][node] then
    local low, high = self:derive(node, facts)
    for _, fact in ipairs(facts[node] or {}) do
      local rule, names = NARROWING[fact.relation], { a = low, A = high or low, gap = fact.gap }
      names.b, names.B = self:bounds(fact.other, NO_FACTS)
      low, high = self:value(rule.low, names), self:value(rule.high, names)
    end
    self.known[facts][node] = { low, high or low }
  end
  return table.unpack(self.known[facts][node])
end

---Writes the tests of the hoisted checks, which `goto checked` unless all hold.
---@param script hpxcl.compiler.Script
---@param checks table[]
---@param leaf fun(node: table): string, string? the value, or the bounds, of a parameter or input
function bounds.write_tests(script, checks, leaf)
  local prover = setmetatable({ script = script, leaf = leaf, written = {}, known = {} }, Prover)
  for _, check in ipairs(checks) do
    prover:prepare(check, CHECKS[check.op], check.facts)
  end
end

return bounds
