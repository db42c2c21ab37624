-- Lua's basic functions, but for those that iterate.

local calls = require "hpxcl.compiler.front.calls"
local constant = require("hpxcl.compiler.ir.node").constant
local messages = require "hpxcl.compiler.front.messages"
local numbers = require "hpxcl.compiler.front.numbers"
local operators = require "hpxcl.compiler.front.operators"
local structs = require "hpxcl.compiler.front.structs"
local tables = require "hpxcl.compiler.front.tables"
local values = require "hpxcl.compiler.front.values"

local NIL = values.NIL

local base = {}

-- Runs `run` for each table that the first argument may be.
local function with_table(m, name, object, run)
  return {
    m:dispatch(object or NIL, function(item)
      if tables.is_table(item) then return run(item) end
      return tables.expected(m, name, item)
    end),
  }
end

function base.type(m, arguments)
  local value, union, seen = arguments[1] or NIL, { kind = "union" }, {}
  for _, item in ipairs(values.alternatives(value)) do
    local name = values.string(values.kind_of(item).type)
    union.tag = union.tag
        and m.graph:compute("select", m:is_like(value, item), m:tag_of(name), union.tag)
      or m:tag_of(name)
    if not seen[name] then
      seen[name], union[#union + 1] = true, name
    end
  end
  return { union[2] and union or union[1] }
end

function base.select(m, arguments)
  local count = #arguments - 1
  if (arguments[1] or NIL).text == "#" then return { constant(count) } end
  local position = numbers.to_integer(m, numbers.check(m, arguments[1] or NIL, "select with"))
  local graph, from_end = m.graph, m.graph:compute("add", position, constant(count + 1))
  position = graph:compute("select", graph:compute("lt", position, constant(0)), from_end, position)
  m:check(
    graph:compute("lt", constant(0), position),
    "bad argument #1 to 'select' (index out of range)"
  )
  local function is_at(n) return graph:compute("eq", position, constant(n)) end
  return m:switch(
    count + 1,
    is_at,
    function(n) return table.move(arguments, n + 1, count + 1, 1, {}) end
  )
end

function base.rawequal(m, arguments)
  return { operators.are_same(m, arguments[1] or NIL, arguments[2] or NIL) }
end

function base.rawlen(m, arguments)
  return with_table(m, "rawlen", arguments[1], function(object) return tables.length(m, object) end)
end

function base.rawget(m, arguments)
  return with_table(m, "rawget", arguments[1], function(object)
    return m:dispatch(arguments[2] or NIL, function(key)
      if object.kind == "struct" then return structs.get(m, object, key) end
      return tables.get(m, object, key)
    end)
  end)
end

function base.rawset(m, arguments)
  with_table(m, "rawset", arguments[1], function(object)
    m:dispatch(
      arguments[2] or NIL,
      function(key) tables.set(m, object, key, arguments[3] or NIL) end
    )
  end)
  return { arguments[1] }
end

function base.setmetatable(m, arguments)
  with_table(m, "setmetatable", arguments[1], function(object)
    local protection = tables.metamethod(m, object, "__metatable")
    m:check(m:is_like(protection, NIL), "cannot change a protected metatable")
    tables.set_metatable(m, object, arguments[2] or NIL)
  end)
  return { arguments[1] }
end

function base.getmetatable(m, arguments)
  return {
    m:dispatch(arguments[1] or NIL, function(object)
      if object.kind ~= "data" and values.kind_of(object).type ~= "string" then
        local protection = tables.metamethod(m, object, "__metatable")
        return m:dispatch(
          protection,
          function(item) return item.kind == "nil" and tables.metatable(m, object) or item end
        )
      end
      m:refuse(
        "the metatable of %s is not available in a kernel; test it with `type`",
        values.describe(object)
      )
    end),
  }
end

-- A module is loaded when compiling, and is then a captured value like any other.
function base.require(m, arguments)
  local loaded = m.captures:root("constant", package.loaded, "package.loaded").capture
  return {
    m:dispatch(arguments[1] or NIL, function(name)
      if not (name.text and pcall(require, name.text)) then
        m:refuse("cannot require '%s' in a kernel; require it outside", name.text or "?")
      end
      return m.captures:field(loaded, name.text)
    end),
  }
end

function base.tonumber(m, arguments)
  local radix = arguments[2] or NIL
  if values.is_present(radix) and not radix.value then
    m:refuse "tonumber needs a constant base in a kernel; work on numbers, as `byte` gives them"
  end
  return {
    m:dispatch(arguments[1] or NIL, function(value)
      if value.kind == "message" then messages.refuse_use(m) end
      if not (value.text or radix.value) then return values.is_number(value) and value or NIL end
      local ok, number = pcall(tonumber, value.text or 0, radix.value)
      return ok and values.from_literal(number) or m:mistake(value, "%s", number)
    end),
  }
end

local function has_objects(value)
  for _, item in ipairs(values.alternatives(value)) do
    local type = values.kind_of(item).type
    if type == "table" or type == "function" or type == "userdata" then return true end
  end
  return false
end

-- `plain(item)` stands for what has no `__tostring`.
local function to_text(m, value, plain)
  if not has_objects(value) then return messages.join(m, { value }) end
  return m:dispatch(value, function(item)
    return m:dispatch(tables.metamethod(m, item, "__tostring"), function(handler)
      local text = handler.kind == "nil" and plain(item) or calls.first(m, handler, item)
      return messages.join(m, { text })
    end)
  end)
end

local function itself(value) return value end

-- Libraries put any wrong argument into their errors, but a kernel's objects have no addresses.
local function without_address(value)
  if not has_objects(value) then return value end
  return { kind = "message", template = values.kind_of(value).type .. ": ?" }
end

function base.tostring(m, arguments) return { to_text(m, arguments[1] or NIL, without_address) } end

function base.print(m, arguments)
  local pieces = {}
  for n, argument in ipairs(arguments) do
    if n > 1 then table.insert(pieces, values.string "\t") end
    table.insert(pieces, tables.may_be_table(argument) and to_text(m, argument, itself) or argument)
  end
  local line = messages.of(m, pieces)
  m.graph:add("print", { template = line.template }, table.unpack(line))
  return {}
end

local function as_reason(value)
  return tables.is_table(value) and values.string "(error object is a table value)" or value
end

local function fail_unless(m, condition, reason)
  if condition.value == true then return end
  local message =
    messages.of(m, { tables.may_be_table(reason) and to_text(m, reason, as_reason) or reason })
  m.has_raised = true
  m:check(condition, { code = "failed", reason = message.template }, table.unpack(message))
end

function base.error(m, arguments)
  fail_unless(m, constant(false), arguments[1] or NIL)
  return {}
end

function base.assert(m, arguments)
  local value = arguments[1] or NIL
  fail_unless(m, m:truth(value), arguments[2] or values.string "assertion failed!")
  arguments[1] = m.narrowed(value, values.may_be_true)
  return arguments
end

return base
