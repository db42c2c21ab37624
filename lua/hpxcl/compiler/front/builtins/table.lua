-- Lua's `table` library.

local calls = require "hpxcl.compiler.front.calls"
local constant = require("hpxcl.compiler.ir.node").constant
local indexing = require "hpxcl.compiler.front.indexing"
local messages = require "hpxcl.compiler.front.messages"
local numbers = require "hpxcl.compiler.front.numbers"
local operators = require "hpxcl.compiler.front.operators"
local prelude = require "hpxcl.compiler.front.builtins.prelude"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local NIL = values.NIL

local MAX_UNPACKED = 256
local MAX_UNKNOWN_COUNT = 16 -- of the values unpacked, where only the device knows how many

local library = {}

function library.insert(m, arguments)
  return calls.call(
    m,
    m.captures:internal(#arguments > 2 and prelude.insert or prelude.append),
    arguments
  )
end

function library.remove(m, arguments)
  return calls.call(
    m,
    m.captures:internal(#arguments > 1 and prelude.remove or prelude.remove_last),
    arguments
  )
end

for _, name in ipairs { "move", "sort" } do
  library[name] = function(m, arguments)
    return calls.call(m, m.captures:internal(prelude[name]), arguments)
  end
end

function library.pack(m, arguments)
  local list = tables.list(m, arguments)
  tables.set(m, list, values.string "n", constant(#arguments))
  return { list }
end

local function integer_or(m, value, default)
  if not value or value.kind == "nil" then value = default() end
  return numbers.to_integer(m, numbers.check(m, value, "unpack up to"))
end

-- Reading a value may merge paths, which those read before must survive: so they wait on the stack.
local function read_all(m, count, read)
  local floor = #m.state.stack
  for n = 1, count do
    local value = read(n)
    if m:is_dead() then return {} end
    m.state.stack[floor + n] = value
  end
  local results = {}
  for n = count, 1, -1 do
    results[n] = table.remove(m.state.stack)
  end
  return results
end

function library.unpack(m, arguments)
  local graph, list = m.graph, arguments[1] or NIL
  local first = integer_or(m, arguments[2], function() return constant(1) end)
  local last = integer_or(m, arguments[3], function() return operators.unary(m, "len", list) end)
  local count = graph:compute(
    "max",
    graph:compute("sub", last, graph:compute("sub", first, constant(1))),
    constant(0)
  )
  local function item(n)
    local key = graph:compute("add", first, constant(n - 1))
    return indexing.get(m, list, key)
  end
  if m:is_dead() then return {} end
  if count.value and count.value <= MAX_UNPACKED then return read_all(m, count.value, item) end
  if list.kind == "captured" then
    table.insert(m.deciders, count)
    m:refuse(
      "unpack needs a count that is known when compiling, up to %d; index the list",
      MAX_UNPACKED
    )
  end
  local message = {
    code = "limit",
    reason = "too many results to unpack: %!i, where a kernel takes " .. MAX_UNKNOWN_COUNT,
  }
  m:check(graph:compute("le", count, constant(MAX_UNKNOWN_COUNT)), message, count)
  local results = read_all(m, MAX_UNKNOWN_COUNT, function(n)
    return m:choose(
      graph:compute("le", constant(n), count),
      function() return item(n) end,
      function() end
    )
  end)
  results.count = count
  return results
end

function library.concat(m, arguments)
  local items, pieces = library.unpack(m, { arguments[1], arguments[3], arguments[4] }), {}
  if items.count then messages.refuse_use(m) end
  for n, item in ipairs(items) do
    if not messages.is_text(item) then
      return { m:mistake(item, "invalid value (at index %d) in table for 'concat'", n) }
    end
    if n > 1 and arguments[2] and arguments[2].kind ~= "nil" then
      table.insert(pieces, arguments[2])
    end
    table.insert(pieces, item)
  end
  return { messages.join(m, pieces) }
end

return library
