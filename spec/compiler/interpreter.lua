-- Runs a graph of the IR as one thread would, in plain Lua and with 64-bit floats. It shares no
-- code with the compiler, so specs can hold each pass to what operations.lua says.
--
-- A pointer is { memory, at }, and a memory is a list of bytes.

local interpreter = {}

local FORMATS = {
  i8 = "i1",
  u8 = "I1",
  i16 = "i2",
  u16 = "I2",
  i32 = "i4",
  u32 = "I4",
  i64 = "i8",
  u64 = "i8",
  f32 = "f",
  f64 = "d",
}
local MAX_BLOCKS = 1e6

local PURE = {
  abs = math.abs,
  fabs = math.abs,
  min = math.min,
  max = math.max,
  sqrt = math.sqrt,
  fmod = math.fmod,
  remainder = math.fmod,
  ult = math.ult,
  exp = math.exp,
  log = math.log,
}
for names, expression in pairs {
  ["add float_add"] = "a + b",
  ["sub float_sub"] = "a - b",
  ["mul float_mul"] = "a * b",
  ["mod float_mod"] = "a % b",
  ["unm float_unm"] = "-a",
  idiv = "a // b",
  float_div = "a / b",
  float_pow = "a ^ b",
  band = "a & b",
  bor = "a | b",
  bxor = "a ~ b",
  bnot = "~a",
  shl = "a << b",
  shr = "a >> b",
  eq = "a == b",
  lt = "a < b",
  le = "a <= b",
  both = "a and b",
  either = "a or b",
  negate = "not a",
  floor = "a // 1",
  ceil = "-(-a // 1)",
  to_float = "a + 0.0",
  trunc = "a < 0 and -(-a // 1) or a // 1",
  to_integer = "math.tointeger(a) or 0",
  saturate = "math.tointeger(a) or a > 0 and math.maxinteger or math.mininteger",
  is_integer = "math.tointeger(a) ~= nil",
  is_index = "1 <= a and a <= b",
  is_between = "b <= a and a <= c",
  select = "select(a and 1 or 2, b, c)",
  difference = "a < b and -1.0 or a > b and 1.0 or a == b and 0.0 or b",
  has_room = "c > 0 and not math.ult(b - a, c) or c < 0 and not math.ult(a - b, -c)",
  advance = "{ memory = a.memory, at = a.at + b }",
  ["team_start replay_count"] = "0",
  team_size = "1",
  team_reduce = "a",
  ["team_enter team_leave print"] = "nil",
} do
  for name in names:gmatch "%S+" do
    PURE[name] = load(("local a, b, c = ... return (%s)"):format(expression))
  end
end

function PURE.eq(a, b)
  if type(a) ~= "table" then return a == b end
  return a.memory == b.memory and a.at == b.at
end

--- A pointer to a new memory with these contents.
function interpreter.pointer(bytes)
  local memory = {}
  for n = 1, #bytes do
    memory[n] = bytes:byte(n)
  end
  return { memory = memory, at = 0 }
end

--- So many bytes from a pointer; by default, all.
function interpreter.bytes(pointer, size)
  local last = size and pointer.at + size or #pointer.memory
  assert(pointer.at >= 0 and last <= #pointer.memory, "a load is out of bounds")
  return string.char(table.unpack(pointer.memory, pointer.at + 1, last))
end

local function write(pointer, bytes)
  assert(pointer.at >= 0 and pointer.at + #bytes <= #pointer.memory, "a store is out of bounds")
  table.move({ bytes:byte(1, -1) }, 1, #bytes, pointer.at + 1, pointer.memory)
end

-- These get the run and the node's detail before the arguments.
local STATEFUL = {}

function STATEFUL.load(_, element, pointer, offset)
  local bytes = interpreter.bytes(PURE.advance(pointer, offset * element.size), element.size)
  return (FORMATS[element.name]:unpack(bytes))
end

function STATEFUL.store(_, element, pointer, offset, value)
  local bytes = (element.kind == "integer" and "i8" or FORMATS[element.name]):pack(value)
  write(PURE.advance(pointer, offset * element.size), bytes:sub(1, element.size))
end

function STATEFUL.atomic_add(run, element, pointer, offset, value)
  local previous = STATEFUL.load(run, element, pointer, offset)
  STATEFUL.store(run, element, pointer, offset, previous + value)
  return previous
end

function STATEFUL.load_vector(run, vector, pointer, offset)
  local parts = {}
  for n = 1, vector.count do
    parts[n] = STATEFUL.load(run, vector.element, pointer, offset + n - 1)
  end
  return parts
end

function STATEFUL.store_vector(run, vector, pointer, offset, ...)
  for n, value in ipairs { ... } do
    STATEFUL.store(run, vector.element, pointer, offset + n - 1, value)
  end
end

function STATEFUL.component(_, detail, vector) return vector[detail.number] end
function STATEFUL.load_bytes(_, detail, pointer, is_there)
  return is_there and interpreter.bytes(pointer, detail.size) or {}
end
function STATEFUL.store_bytes(_, _, pointer, bytes) write(pointer, bytes) end
function STATEFUL.text_byte(_, text, at) return assert(text:byte(at + 1)) end
function STATEFUL.pool_tables(run, pool) return run.room[pool].tables end
function STATEFUL.pool_elements(run, pool) return run.room[pool].elements end

function STATEFUL.extract(_, detail, bytes, at)
  local format = FORMATS[detail.name] or "c" .. detail.size
  return (format:unpack(bytes, at + 1))
end

-- What has not been stored is a value that shows if it is used.
local GARBAGE = { integer = 0x5a5a, float = -12345.5, boolean = true }

local function entries(run, list, position)
  if not run.lists[list] then
    local room, own = run.room[list.pool], {}
    local length = list.is_single and 1
      or room.tables * (list.holds_elements and room.elements + 1 or 1)
    for n = 1, length do
      own[n] = list.is_searched and 0 or GARBAGE[list.kind] or {}
    end
    run.lists[list] = own
  end
  assert(position >= 0 and position < #run.lists[list], "a private array is too short")
  return run.lists[list]
end

function STATEFUL.list_load(run, list, at) return entries(run, list, at)[at + 1] end
function STATEFUL.list_store(run, list, at, value) entries(run, list, at)[at + 1] = value end

function STATEFUL.list_clear(run, list, from, up_to)
  for at = from, up_to - 1 do
    STATEFUL.list_store(run, list, at, 0)
  end
end

function STATEFUL.list_last(run, list, base, count)
  while count > 0 and STATEFUL.list_load(run, list, base + count) == 0 do
    count = count - 1
  end
  return count
end

function STATEFUL.list_holds(run, list, value)
  for _, entry in ipairs(entries(run, list, 0)) do
    if entry == value then return true end
  end
  return false
end

--- Gives the list of a graph's results, or nil and the check that failed.
---
--- `setting.leaves` has the values of the parameters and inputs, and `setting.room` that of the
--- pools. `setting.watch`, if there is one, is called with each node or phi and its value. In a
--- graph marked `is_unsimplified`, the checks that matter only if they are used never fail.
function interpreter.run(graph, setting)
  local run, watch = { room = setting.room, lists = {} }, setting.watch or function() end
  local values = setmetatable({}, {
    __index = function(_, leaf)
      if leaf.op ~= "constant" then return setting.leaves[leaf] end
      return leaf.value == nil and {} or leaf.value
    end,
  })
  local function values_of(nodes, moves)
    local list = {}
    for n, node in ipairs(nodes) do
      list[n] = values[moves and moves[node] or node]
    end
    return list
  end

  local block = graph.blocks[1]
  for _ = 1, MAX_BLOCKS do
    for _, node in ipairs(block.nodes) do
      if node.op == "check" then
        local is_void = node.detail.only_if_used and graph.is_unsimplified
        if not (values[node[1]] or is_void) then return nil, node end
      elseif PURE[node.op] then
        values[node] = PURE[node.op](table.unpack(values_of(node), 1, #node))
      else
        local operation = assert(STATEFUL[node.op], node.op)
        values[node] = operation(run, node.detail, table.unpack(values_of(node), 1, #node))
      end
      watch(node, values[node])
    end
    if block == graph.exit then return values_of(graph.results) end
    local edge = block.edges[block.condition and not values[block.condition] and 2 or 1]
    block = edge.to
    for n, value in ipairs(values_of(block.phis, edge.moves)) do
      values[block.phis[n]] = value
      watch(block.phis[n], value)
    end
  end
  error "the graph does not end"
end

return interpreter
