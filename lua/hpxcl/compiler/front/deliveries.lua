-- The graphs that store totals: in the script's variables, in words for the host to read, and in
-- each element of a scan.

local constant = require("hpxcl.compiler.ir.node").constant
local elements = require "hpxcl.compiler.ir.elements"
local indexing = require "hpxcl.compiler.front.indexing"
local leaves = require "hpxcl.compiler.front.leaves"
local memory = require "hpxcl.compiler.front.memory"
local numbers = require "hpxcl.compiler.front.numbers"
local structs = require "hpxcl.compiler.front.structs"
local total_of_nothing = require "hpxcl.compiler.ir.nothing"
local values = require "hpxcl.compiler.front.values"

local deliveries = {}

local function nothing() end

-- A total of numbers that were integers on some paths has lost digits once it is this large.
local function check_digits(m, total, place)
  local element = elements[place.element]
  if not element or element.kind ~= "integer" then return end
  local is_exact = m.graph:compute(
    "lt",
    m.graph:compute("fabs", total),
    constant(numbers.EXACT_UP_TO[m.graph.precision])
  )
  m:check(
    is_exact,
    "the total mixes floats with integers too large for them; return integers on every path"
  )
end

local function store(m, total, outline, parts, place)
  if total.inexact and total.inexact[outline.at] then check_digits(m, parts[outline.at], place) end
  structs.store(m, place, leaves.join(m, outline, parts), indexing.get)
end

---Stores each result in its variable. Without a result, they stay as they are.
---@param m hpxcl.front.Machine whose inputs are a total's parts
---@param total hpxcl.front.Totals
---@param into hpxcl.front.Value a variable, or a list of them
---@return hpxcl.ir.Node[] the pointers that are sure to be overwritten
function deliveries.to_variables(m, total, into)
  local parts, witness, pointers = m.graph.inputs, total.witness, {}
  local function store_all()
    for n, outline in ipairs(total.results) do
      local variable = into.kind == "data" and into or indexing.get(m, into, constant(n))
      store(m, total, outline, parts, values.changed(variable, { rank = 0 }))
      pointers[n] = variable.pointer
    end
  end
  if witness then
    m:choose(m.graph:compute("eq", parts[witness], total.identity[witness]), nothing, store_all)
    return {}
  end
  store_all()
  return pointers
end

local function word_element(graph, kind)
  return elements[kind == "integer" and "i64" or kind == "float" and graph.precision or "bool"]
end

---Stores each part at the start of an 8-byte word.
---@param graph hpxcl.ir.Graph whose inputs are a total's parts
---@param pointer hpxcl.ir.Node
function deliveries.to_words(graph, pointer)
  for n, part in ipairs(graph.inputs) do
    local element = word_element(graph, part.kind)
    graph:add("store", element, pointer, constant((n - 1) * 8 // element.size), part)
  end
end

---Loads one of a row of totals that were stored so.
---@param graph hpxcl.ir.Graph
---@param pointer hpxcl.ir.Node
---@param index hpxcl.ir.Node from 1
---@param identity hpxcl.ir.Node[]
---@return hpxcl.ir.Node[]
function deliveries.from_words(graph, pointer, index, identity)
  local parts = {}
  for n, part in ipairs(identity) do
    local element = word_element(graph, part.kind)
    local per_word = 8 // element.size
    local next_total = graph:compute("mul", index, constant(#identity * per_word))
    local offset = graph:compute("add", next_total, constant((n - 1 - #identity) * per_word))
    parts[n] = graph:add("load", element, pointer, offset)
  end
  return parts
end

local function store_at(m, total, outline, parts, out, index)
  store(m, total, outline, parts, memory.locate(m, out, index))
end

---Stores one element of a scan.
---@param m hpxcl.front.Machine whose inputs are the totals before and after an index, then that
---@param total hpxcl.front.Totals
---@param operation hpxcl.compiler.Operation
---@param out hpxcl.front.Value
function deliveries.to_element(m, total, operation, out)
  local graph, inputs, count = m.graph, m.graph.inputs, #total.identity
  local before, index = { table.unpack(inputs, 1, count) }, inputs[#inputs]
  local after = { table.unpack(inputs, count + 1, 2 * count) }
  if operation[1] == "collect" then
    local function keep() structs.scatter(m, memory.locate(m, out, after[1]), after, 2) end
    m:choose(graph:compute("lt", before[1], after[1]), keep, nothing)
  elseif operation.scan == "inclusive" then
    store_at(m, total, total.results[1], after, out, index)
  else
    local start = constant(total_of_nothing(operation[1], out.element))
    m:choose(
      graph:compute("eq", index, constant(1)),
      function() indexing.set(m, out, index, start) end,
      function() store_at(m, total, total.results[1], before, out, index) end
    )
  end
end

return deliveries
