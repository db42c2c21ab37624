-- The one analysis of where integers lie. Checks, narrow indices, the sizes of teams and lists, and
-- the parts that a range touches all read it.
--
-- The values of parameters are known only at a launch. So asking about a node gives a slot, and
-- adds the steps that compute its interval; `evaluate` later fills in every slot.

local constant = require("hpxcl.compiler.ir.node").constant
local flow = require "hpxcl.compiler.ir.flow"
local intervals = require "hpxcl.compiler.passes.intervals"
local split = require("hpxcl.compiler.ir.node").split

local RULES, FAR, LIMIT = intervals.rules, intervals.FAR, intervals.LIMIT
local UNKNOWN = 1 -- the slot of what nothing is known about

-- So that the analysis stays linear: how many facts are searched, and how deep an expression is
-- worked out afresh under them.
local MAX_FACTS, MAX_DEPTH = 48, 10
local MAX_NESTING = 1000 -- well within Lua's stack

---What the branches taken so far say of an integer: `node + shift` is unequal to `other`, or below
---or above it by at least `gap`. A fact also stands for itself and all the `earlier` ones.
---@class hpxcl.passes.Fact
---@field node hpxcl.ir.Node?
---@field shift integer
---@field relation "below"|"above"|"unequal"|"has_room"
---@field other hpxcl.ir.Node
---@field gap integer
---@field step hpxcl.ir.Node? that `node` has room for, before `other`
---@field earlier hpxcl.passes.Fact?
---@field slots table<hpxcl.ir.Node, integer> those worked out under these facts

---@class hpxcl.passes.Ranges
---@field leaves hpxcl.ir.Node[] the parameters and inputs that the slots depend on
---@field steps table[] for each slot a rule with its operands, a leaf, or fixed ends
---@field private minds_paths boolean?
---@field private slot_of table<string, integer>
---@field private facts table<hpxcl.ir.Block|hpxcl.ir.Edge, hpxcl.passes.Fact>
---@field private own table<hpxcl.ir.Node, integer> each node's slot where it is made
---@field private nesting integer
local Ranges = { UNKNOWN = UNKNOWN }
Ranges.__index = Ranges

local function with_fact(facts, x, relation, other, gap)
  local base, shift = split(x)
  if not base or shift <= -LIMIT or shift >= LIMIT then return facts end
  return {
    node = base,
    shift = shift,
    relation = relation,
    other = other,
    gap = gap,
    earlier = facts,
    slots = {},
  }
end

local function with_outcome(facts, condition, is_true, depth)
  local op, x, y = condition.op, condition[1], condition[2]
  if op == "negate" then return with_outcome(facts, x, not is_true, depth) end
  if op == (is_true and "both" or "either") and depth < MAX_DEPTH then
    return with_outcome(with_outcome(facts, x, is_true, depth + 2), y, is_true, depth + 2)
  end
  if op == "has_room" and is_true then
    return { node = x, relation = op, other = y, step = condition[3], earlier = facts, slots = {} }
  end
  if op ~= "lt" and op ~= "le" and op ~= "eq" or x.kind ~= "integer" then return facts end
  if op == "eq" then
    if is_true then return with_fact(with_fact(facts, x, "below", y, 0), x, "above", y, 0) end
    return with_fact(with_fact(facts, x, "unequal", y, 0), y, "unequal", x, 0)
  end
  local gap = (op == "lt") == is_true and 1 or 0
  if not is_true then
    x, y = y, x
  end
  return with_fact(with_fact(facts, x, "below", y, gap), y, "above", x, gap)
end

---@param graph hpxcl.ir.Graph
---@param minds_paths boolean? for stretches.lua, which can tell that a path is never taken
---@return hpxcl.passes.Ranges
function Ranges.new(graph, minds_paths)
  local facts = {}
  for _, block in ipairs(graph.blocks) do
    local only = #block.entries == (block.loop and 2 or 1) and block.entries[1]
    facts[block] = facts[only or block.dominator] or { slots = {} }
    for n, edge in ipairs(block.edges) do
      facts[edge] = block.condition and with_outcome(facts[block], block.condition, n == 1, 0)
        or facts[block]
    end
  end
  local steps = { { low = -FAR, high = FAR } }
  return setmetatable({
    leaves = {},
    steps = steps,
    slot_of = {},
    facts = facts,
    own = {},
    nesting = 0,
    minds_paths = minds_paths,
  }, Ranges)
end

function Ranges:add_step(key, step)
  if not self.slot_of[key] then
    table.insert(self.steps, step)
    self.slot_of[key] = #self.steps
  end
  return self.slot_of[key]
end

function Ranges:fixed(low, high)
  low, high = intervals.trusted(low + 0.0, high + 0.0)
  return low == -FAR and UNKNOWN
    or self:add_step(("%a %a"):format(low, high), { low = low, high = high })
end

local NEEDS_ALL = { add = true, sub = true, mul = true, unm = true, abs = true, hull = true }
NEEDS_ALL.idiv, NEEDS_ALL.bor, NEEDS_ALL.bxor, NEEDS_ALL.shl = true, true, true, true

-- `third` is a slot, or with `gap` a fact's shift.
function Ranges:apply(rule, a, b, third, gap)
  local is_hopeless = a == UNKNOWN and (b or a) == UNKNOWN
  if is_hopeless or NEEDS_ALL[rule] and (a == UNKNOWN or b == UNKNOWN) then return UNKNOWN end
  local key = table.concat({ rule, a, b or "", third or "", gap or "" }, " ")
  return self:add_step(key, { rule = RULES[rule], a, b or a, third or a, gap })
end

-- The fact that lets a loop go round again, and so bounds its counter.
local function guard_of(facts, phi, base, header_facts)
  for _ = 1, MAX_FACTS do
    if facts == header_facts or not facts.node then return nil end
    if (facts.node == phi or facts.node == base) and facts.relation ~= "unequal" then
      return facts
    end
    facts = facts.earlier
  end
end

---What each turn adds to the phi of a loop, if that is a counter.
---@param phi hpxcl.ir.Node
---@return hpxcl.ir.Node?
function Ranges.step_of(phi)
  local entries = phi.block.entries
  local advanced = #entries == 2 and entries[2].moves[phi]
  if not advanced or advanced.op ~= "add" then return nil end
  return advanced[1] == phi and advanced[2] or advanced[2] == phi and advanced[1] or nil
end

function Ranges:of_counter(phi)
  local header, step = phi.block, Ranges.step_of(phi)
  if not step then return UNKNOWN end
  local entry, back = header.entries[1], header.entries[2]
  local base, amount = split(back.moves[phi])
  local guard = guard_of(self.facts[back], phi, base, self.facts[header])
  if not guard then return UNKNOWN end
  local first = self:under(entry.moves[phi], self.facts[entry], 0)
  local limit, by = self:under(guard.other, guard.earlier, 0), self:under(step, guard.earlier, 0)
  if guard.relation == "has_room" then
    local is_own = guard.node == phi and guard.step == step
    return is_own and self:apply("towards", first, limit, by) or UNKNOWN
  end
  if guard.node ~= base then return UNKNOWN end
  local is_rising = guard.relation == "below"
  local past = amount - guard.shift + (is_rising and -guard.gap or guard.gap)
  limit = self:apply("add", limit, self:fixed(past, past))
  return limit == UNKNOWN and UNKNOWN
    or self:apply(is_rising and "rising" or "falling", first, limit, by)
end

-- One of the values that a choice may give.
function Ranges:of_arm(node, facts, depth)
  local slot = self:under(node, facts, depth)
  if not (self.minds_paths and facts.node) or slot == UNKNOWN then return slot end
  return self:apply("given", slot, self:under(facts.node, facts, depth))
end

function Ranges:of_phi(phi)
  self.own[phi] = UNKNOWN -- for whatever it depends on that depends on it
  if phi.block.loop then return self:of_counter(phi) end
  local slot
  for n, source in ipairs(flow.sources(phi)) do
    local own = self:of_arm(source, self.facts[phi.block.entries[n]], MAX_DEPTH - 2)
    slot = slot and self:apply("hull", slot, own) or own
    if slot == UNKNOWN then break end
  end
  return slot
end

function Ranges:of_leaf(node)
  local op, detail = node.op, node.detail
  if op == "constant" then return self:fixed(node.value, node.value) end
  if op == "phi" then return self:of_phi(node) end
  if op == "parameter" or op == "input" then
    table.insert(self.leaves, node)
    return self:add_step("leaf" .. node.id, { leaf = node })
  end
  if (op == "load" or op == "extract" or op == "component") and detail.low then
    return self:fixed(detail.low, detail.high)
  end
  if op == "text_byte" then return self:fixed(0, 255) end
  if op == "team_start" then return self:fixed(0, 0) end
  if op == "team_size" then return self:fixed(1, 1) end
  return op == "team_rank" and self:fixed(0, detail - 1) or UNKNOWN
end

local function is_derived(node) return node.op == "select" or RULES[node.op] end

function Ranges:derive(node, facts, depth)
  if node.op ~= "select" then
    local a = self:under(node[1], facts, depth)
    return self:apply(node.op, a, node[2] and self:under(node[2], facts, depth))
  end
  depth = math.max(depth, MAX_DEPTH - 3) -- each arm has facts of its own, so nothing is shared
  local if_true = self:of_arm(node[2], with_outcome(facts, node[1], true, 0), depth)
  if if_true == UNKNOWN then return UNKNOWN end
  return self:apply(
    "hull",
    if_true,
    self:of_arm(node[3], with_outcome(facts, node[1], false, 0), depth)
  )
end

function Ranges:where_made(node)
  if not self.own[node] and self.nesting < MAX_NESTING then
    self.nesting = self.nesting + 1
    self.own[node] = is_derived(node) and self:derive(node, self.facts[node.block], 1)
      or self:of_leaf(node)
    self.nesting = self.nesting - 1
  end
  return self.own[node] or UNKNOWN
end

function Ranges:narrow(slot, node, facts, depth)
  local about = {}
  for _ = 1, MAX_FACTS do
    if not facts.node then break end
    if facts.node == node and facts.relation ~= "has_room" then table.insert(about, facts) end
    facts = facts.earlier
  end
  for n = #about, 1, -1 do
    local fact = about[n]
    local other = self:under(fact.other, fact.earlier, math.max(depth + 1, MAX_DEPTH - 3))
    if other ~= UNKNOWN then slot = self:apply(fact.relation, slot, other, fact.shift, fact.gap) end
  end
  return slot
end

function Ranges:under(node, facts, depth)
  if node.op == "constant" or depth > MAX_DEPTH then return self:where_made(node) end
  if not facts.slots[node] then
    local is_afresh = is_derived(node) and facts ~= self.facts[node.block]
    local slot = is_afresh and self:derive(node, facts, depth + 1) or self:where_made(node)
    facts.slots[node] = self:narrow(slot, node, facts, depth)
  end
  return facts.slots[node]
end

---The slot of an integer, for the values that it has whenever a block runs.
---@param node hpxcl.ir.Node
---@param block hpxcl.ir.Block? by default, wherever it is made
---@return integer
function Ranges:of(node, block)
  return block and self:under(node, self.facts[block], 0) or self:where_made(node)
end

---The facts for `under` in a block, once some checks of indices have been passed.
---@param block hpxcl.ir.Block
---@param conditions hpxcl.ir.Node[] each an `is_index` or `is_between`
---@return hpxcl.passes.Fact
function Ranges:assuming(block, conditions)
  local facts = self.facts[block]
  for _, condition in ipairs(conditions) do
    local low = condition[3] and condition[2] or constant(1)
    facts = with_fact(facts, condition[1], "above", low, 0)
    facts = with_fact(facts, condition[1], "below", condition[#condition], 0)
  end
  return facts
end

---The slots of what the branches that lead to a block have tested.
---@param block hpxcl.ir.Block
---@return integer[]
function Ranges:witnesses(block)
  local slots, facts = {}, self.facts[block]
  while facts and facts.node and #slots < MAX_FACTS do
    slots[#slots + 1], facts = self:of(facts.node, block), facts.earlier
  end
  return slots
end

---The low and high ends of every slot.
---@param leaf fun(node: hpxcl.ir.Node): integer?, integer? the ends of a parameter or an input
---@param low number[]? to fill in
---@param high number[]?
---@return number[], number[]
function Ranges:evaluate(leaf, low, high)
  low, high = low or {}, high or {}
  local steps = self.steps
  for slot = 1, #steps do
    local step = steps[slot]
    local a, b, c, gap = step[1], step[2], step[3], step[4]
    if gap then
      low[slot], high[slot] = step.rule(low[a], high[a], low[b], high[b], c, gap)
    elseif a then
      low[slot], high[slot] = step.rule(low[a], high[a], low[b], high[b], low[c], high[c])
    elseif step.leaf then
      local first, last = leaf(step.leaf)
      low[slot], high[slot] = intervals.trusted((first or -FAR) + 0.0, (last or first or FAR) + 0.0)
    else
      low[slot], high[slot] = step.low, step.high
    end
  end
  return low, high
end

return Ranges
