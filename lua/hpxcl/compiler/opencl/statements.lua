-- The OpenCL C of the operations that touch memory, reports or teams. Each gives an expression if
-- its node has a value, and otherwise a statement.

local TYPES = require "hpxcl.compiler.opencl.element_types"
local Unit = require "hpxcl.compiler.opencl.unit"
local expressions = require "hpxcl.compiler.opencl.expressions"
local split = require("hpxcl.compiler.ir.node").split

local SPACES = Unit.SPACES
local COMPONENTS = { "x", "y", "z", "w" }
local CODES = { out_of_range = 1, failed = 2, limit = 3 }
local LINE_HEAD, WORD = 8, 8 -- bytes, in a report's log

---@type table<string, fun(writer: hpxcl.opencl.Writer, node: hpxcl.ir.Node): string?>
local statements = {}

-- The constant stands apart, so that the device's compiler sees which accesses are neighbours.
local function address(writer, node, type)
  local pointer, base, amount = node[1], split(node[2])
  local typed = ("(%s %s *)%s"):format(SPACES[pointer.kind], type, writer:name(pointer))
  if math.abs(amount) >= 1 << 30 then
    base, amount = node[2], 0
  end
  if base then typed = typed .. " + " .. writer:name(base) end
  return amount == 0 and typed
    or ("%s %s %d"):format(typed, amount < 0 and "-" or "+", math.abs(amount))
end

local function decoded(element, code)
  if element.size == 2 and element.kind == "float" then
    return ("lua_from_%s(%s)"):format(element.name, code)
  end
  return element.kind == "boolean" and code .. " != 0" or code
end

local function encoded(element, code)
  if element.size == 2 and element.kind == "float" then
    return ("lua_to_%s(%s)"):format(element.name, code)
  end
  return ("(%s)%s"):format(TYPES[element.name], code)
end

function statements.load(writer, node)
  return decoded(node.detail, ("*(%s)"):format(address(writer, node, TYPES[node.detail.name])))
end

-- Views of other types may share the memory, which Clang would otherwise rule out.
function statements.store(writer, node)
  local type = TYPES[node.detail.name]
  writer.unit:declare(("typedef %s MAY_ALIAS any_%s;"):format(type, type))
  return ("*(%s) = %s;"):format(
    address(writer, node, "any_" .. type),
    encoded(node.detail, writer:name(node[3]))
  )
end

for _, action in ipairs { "add", "min", "max", "exchange", "cas" } do
  statements["atomic_" .. action] = function(writer, node)
    local element = node.detail
    local arguments = { address(writer, node, TYPES[element.name]) }
    for n = 3, #node do
      arguments[n - 1] = encoded(element, writer:name(node[n]))
    end
    return ("lua_atomic_%s_%s_%s(%s)"):format(
      action,
      node[1].kind,
      element.name,
      table.concat(arguments, ", ")
    )
  end
end

local function whole_struct(writer, node)
  return ("*(%s %s *)%s"):format(
    SPACES[node[1].kind],
    writer.unit:type_of(node.detail.kind),
    writer:name(node[1])
  )
end

-- NVRTC puts off the load of a large struct until it is stored, even past stores to its place.
local LARGEST_WHOLE = 64
local BY_WORDS = "for (int n = 0; n < $count; n++) "
  .. "(($space any_$word *)$to)[n] = (($from_space any_$word *)$from)[n]"

local EITHER = [[
// Mesa's compiler crashes on a copy of a whole struct.
#ifdef __SPIR64__
#define WHOLE_OR_WORDS(whole, words) words
#else
#define WHOLE_OR_WORDS(whole, words) whole
#endif]]

local function copy_struct(writer, node, whole, names)
  local size = math.min(node.detail.alignment, WORD)
  names.word, names.count = TYPES["u" .. 8 * size], node.detail.size // size
  writer.unit:declare(("typedef %s MAY_ALIAS any_%s;"):format(names.word, names.word))
  local words = Unit.fill(BY_WORDS, names)
  if node.detail.size > LARGEST_WHOLE then return words .. ";" end
  writer.unit:declare(EITHER)
  return ("WHOLE_OR_WORDS(%s, %s);"):format(whole, words)
end

function statements.load_bytes(writer, node)
  local whole = ("%s = %s"):format(writer:name(node), whole_struct(writer, node))
  local code = copy_struct(writer, node, whole, {
    space = "",
    to = "&" .. writer:name(node),
    from_space = SPACES[node[1].kind],
    from = writer:name(node[1]),
  })
  writer:add(node[2].value and code or ("if (%s) %s"):format(writer:name(node[2]), code))
end

function statements.store_bytes(writer, node)
  local whole = ("%s = %s"):format(whole_struct(writer, node), writer:name(node[2]))
  if node[2].op == "constant" then return whole .. ";" end
  return copy_struct(writer, node, whole, {
    space = SPACES[node[1].kind],
    to = writer:name(node[1]),
    from_space = "",
    from = "&" .. writer:name(node[2]),
  })
end

function statements.extract(writer, node)
  local element, type = node.detail, TYPES[node.detail.name]
  local code = ("*(const %s *)(%s.byte + %s)"):format(
    type or writer.unit:type_of(node.kind),
    writer:name(node[1]),
    writer:name(node[2])
  )
  return type and decoded(element, code) or code
end

function statements.load_vector(writer, node)
  return ("lua_load_%s(%s)"):format(
    writer.unit:type_of(node.kind),
    address(writer, node, TYPES[node.detail.element.name])
  )
end

function statements.store_vector(writer, node)
  local element, vector, parts = node.detail.element, writer.unit:type_of(node.detail.kind), {}
  for n = 3, #node do
    parts[n - 2] = ("v.%s = %s;"):format(COMPONENTS[n - 2], encoded(element, writer:name(node[n])))
  end
  return ("{ %s v; %s lua_store_%s(%s, v); }"):format(
    vector,
    table.concat(parts, " "),
    vector,
    address(writer, node, TYPES[element.name])
  )
end

function statements.component(writer, node)
  local number = node.detail.number
  return ("%s.%s"):format(writer:name(node[1]), COMPONENTS[number] or ("s%x"):format(number - 1))
end

-- PoCL's vload is a call, which takes the elements one by one.
function statements.load_lanes(writer, node)
  local element, count = node.detail.element, node.detail.count
  local vector = TYPES[element.name] .. count
  writer.unit:declare(
    ("typedef %s __attribute__((aligned(%d))) MAY_ALIAS loose_%s;"):format(
      vector,
      element.size,
      vector
    )
  )
  local loaded = ("*(__global loose_%s *)(%s)"):format(
    vector,
    address(writer, node, TYPES[element.name])
  )
  local wanted = writer.unit:type_of(node.kind)
  return wanted == vector and loaded or ("convert_%s(%s)"):format(wanted, loaded)
end

function statements.pack(writer, node)
  local parts = {}
  for n, part in ipairs(node) do
    parts[n] = writer:name(part)
  end
  return ("(%s)(%s)"):format(writer.unit:type_of(node.kind), table.concat(parts, ", "))
end

local LANEWISE = {
  float_mul = "$1 * $2",
  float_div = "$1 / $2",
  fabs = "fabs($1)",
  sqrt = "sqrt($1)",
  rsqrt = "(real)1 / sqrt($1)",
}

function statements.lanewise(writer, node)
  local op = node.detail.name
  return writer:filled(LANEWISE[op] or expressions.GENERAL[op], node)
end

function statements.text_byte(writer, node)
  return ("(uchar)texts[%d + %s]"):format(writer.unit:text(node.detail), writer:name(node[1]))
end

-- Private arrays and bins -------------------------------------------------------------------------

local function of_list(template)
  return function(writer, node)
    local list = writer:list(node.detail)
    local names =
      { list = list.name, length = list.length, result = node.kind and writer:name(node) }
    return writer:filled(template, node, names)
  end
end

statements.list_load = of_list "$list[$1]"
statements.list_store = of_list "$list[$1] = $2;"
statements.list_clear = of_list "for (int n = $1; n < $2; n++) $list[n] = 0;"
statements.list_last = of_list "$2; while ($result > 0 && $list[$1 + $result] == 0) $result--"
statements.list_holds = of_list "0; for (int n = 0; n < $length; n++) $result |= $list[n] == $1"

function statements.bin_load(writer, node)
  return ("%s[%s]"):format(node.detail.name, writer:name(node[1]))
end

function statements.bin_add(writer, node)
  local bins = node.detail
  local template = writer.is_on_core and "$bins[$1] += $2;"
    or "lua_atomic_add_shared_$element($bins + $1, $2);"
  return writer:filled(template, node, { bins = bins.name, element = bins.element.name })
end

-- Reports -----------------------------------------------------------------------------------------

local function as_word(writer, node)
  return node.kind == "float" and ("lua_bits(%s)"):format(writer:name(node)) or writer:name(node)
end

function statements.check(writer, node)
  local message, parts = node.detail, {}
  local text = writer.unit:text(message.template, true)
  if text then
    for n = 2, #node do
      parts[n - 1] = ("detail%d = %s; "):format(n - 1, as_word(writer, node[n]))
    end
  else
    text, parts =
      writer.unit:text "line %!i of the kernel failed; run it with check = true for more",
      { ("detail1 = %d; "):format(node.line or 0) }
  end
  writer.details = math.max(writer.details or 0, #parts)
  local failure = ("message = %d; %sgoto %s;"):format(
    text * 4 + CODES[message.code],
    table.concat(parts),
    writer:way_out(node)
  )
  return ("if (!%s) { %s }"):format(writer:name(node[1]), failure)
end

function statements.poll(writer, node)
  if writer.is_on_core then return "*(volatile __global uint *)report == 0" end
  writer.counts_work = true
  return ("lua_poll(report, &spent, %d)"):format(node.detail.cost)
end

function statements.print(writer, node)
  local template, parts = node.detail.template, {}
  local size = LINE_HEAD + WORD * (#node + #template // WORD + 1)
  for n, value in ipairs(node) do
    parts[n] = ("line[%d] = %s; "):format(n - 1, as_word(writer, value))
  end
  local start = ("lua_print(report, %d, %d, %d)"):format(writer.unit:text(template), size, #node)
  return ("{ __global long *line = %s; if (line) { %s} }"):format(start, table.concat(parts))
end

-- Teams -------------------------------------------------------------------------------------------

function statements.team_enter() return nil end
function statements.team_sync() return "lua_team_sync();" end

-- A thread that fails in an inner loop waits here for the others, and all leave together. It
-- reports first, since on the way out of a loop with barriers PoCL has all act as the first does.
function statements.team_leave(writer, node)
  local label = writer.region_ends[node.detail]
  return label
    and ("%s: %s if (lua_team_has_failed(exchange, message != 0)) goto failed;"):format(
      label,
      writer:report()
    )
end

function statements.team_share(writer, node)
  return writer:filled("lua_team_share_$kind(exchange, rank, $1)", node, node)
end

function statements.team_reduce(writer, node)
  return ("lua_team_%s_%s(exchange, rank, %s)"):format(node.detail, node.kind, writer:name(node[1]))
end

return statements
