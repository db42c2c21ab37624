-- `hpxcl.zeros` in a kernel: an array in shared memory, for one index and its inner loops.

local constant = require("hpxcl.compiler.ir.node").constant
local elements = require "hpxcl.compiler.ir.elements"
local flow = require "hpxcl.compiler.ir.flow"
local memory = require "hpxcl.compiler.front.memory"
local teams = require "hpxcl.compiler.front.teams"
local values = require "hpxcl.compiler.front.values"
local views = require "hpxcl.compiler.front.views"

local NIL, ZERO = values.NIL, constant(0)

local function is_known_at_launch(node)
  if
    node.op == "input"
    or node.op == "phi"
    or node.detail and node.op ~= "parameter"
    or node.kind ~= "integer"
  then
    return false
  end
  for _, argument in ipairs(node) do
    if not is_known_at_launch(argument) then return false end
  end
  return true
end

local function may_point_to(pointer, array, seen)
  if pointer.kind ~= "shared" or seen[pointer] or pointer.op == "parameter" then
    return pointer == array
  end
  seen[pointer] = true
  -- What comes round a loop that is still being translated is not known yet.
  if pointer.op == "phi" and pointer.block.loop and not pointer.block.loop.latch then
    return true
  end
  for _, source in ipairs(pointer.op == "phi" and flow.sources(pointer) or pointer) do
    if may_point_to(source, array, seen) then return true end
  end
  return pointer.op == "list_load"
end

local function shared_pointer(m)
  local site = m:new_site "zeros"
  site.pointer = site.pointer
    or m.captures:parameter("shared", { role = "shared", name = "shared" })
  m.state:each_value(function(value)
    if value.pointer and may_point_to(value.pointer, site.pointer, {}) then
      m:refuse(
        "an array from an earlier turn of this loop may still be in use; call "
          .. "hpxcl.zeros before the loop"
      )
    end
  end)
  return site.pointer
end

---@param m hpxcl.front.Machine
return function(m, arguments)
  local graph, given = m.graph, arguments[1] or NIL
  local element = memory.layout(given.layout or given.text)
  local size = (elements[element] or type(element) ~= "string" and element or {}).size
  if not size then
    m:refuse "hpxcl.zeros needs an element type that is known when compiling, such as 'f32'"
  end
  if m.level > 0 then
    m:refuse "only a kernel's outer function can call hpxcl.zeros; call it there, or use a table"
  end
  local lengths = teams.sizes(m, arguments[2] or NIL, size)
  local bytes = graph:compute("mul", views.product(m, lengths), constant(size))
  if not is_known_at_launch(bytes) then
    m:refuse(
      "the lengths of hpxcl.zeros must come from captured integers, not from "
        .. "indices or data; use the largest"
    )
  end
  local pointer, word = shared_pointer(m), elements.u32
  local words =
    graph:compute("idiv", graph:compute("add", bytes, constant(word.size - 1)), constant(word.size))
  teams.loop(
    m,
    { shared = { parameter = pointer, size = word.size } },
    words,
    function(turn) graph:add("store", word, pointer, turn, ZERO) end
  )
  local data = {
    kind = "data",
    element = element,
    pointer = pointer,
    offset = ZERO,
    is_variable = false,
    name = "zeros",
  }
  return { views.packed(m, data, lengths) }
end
