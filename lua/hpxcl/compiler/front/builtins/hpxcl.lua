-- What a kernel may call of hpxcl itself.

local indexing = require "hpxcl.compiler.front.indexing"
local memory = require "hpxcl.compiler.front.memory"
local references = require "hpxcl.compiler.front.references"
local teams = require "hpxcl.compiler.front.teams"
local values = require "hpxcl.compiler.front.values"
local views = require "hpxcl.compiler.front.views"
local zeros = require "hpxcl.compiler.front.zeros"

local NIL = values.NIL

local library = { parallel_for = teams.parallel_for, reduce = teams.reduce, zeros = zeros }

for _, action in ipairs { "add", "min", "max", "exchange", "cas" } do
  library["atomic_" .. action] = function(m, arguments)
    local operands = { arguments[3] or NIL, action == "cas" and (arguments[4] or NIL) or nil }
    local function update(data)
      if data.space then references.check_change(m, data) end
      return memory.atomic(m, action, data, arguments[2] or NIL, table.unpack(operands))
    end
    return { m:dispatch(arguments[1] or NIL, update) }
  end
end

local function method(compile)
  local builtin = { kind = "builtin" }
  function builtin.compile(m, arguments)
    return m:dispatch_all(
      arguments[1] or NIL,
      function(object) return { compile(m, object, table.unpack(arguments, 2)) } end
    )
  end
  return function() return builtin end
end

for name, compile in pairs(views.methods) do
  indexing.members.data[name] = method(function(m, data, ...)
    if data.kind == "data" then return compile(m, data, ...) end
    return m:mistake(
      data,
      "calling '%s' on bad self (buffer expected, got %s)",
      name,
      values.kind_of(data).type
    )
  end)
end
for name, get in pairs(views.fields) do
  indexing.members.data[name] = get
end

indexing.members.future.await = method(function(m, future)
  if future.kind == "future" then return table.unpack(future) end
  return m:mistake(
    future,
    "calling 'await' on bad self (future expected, got %s)",
    values.kind_of(future).type
  )
end)

return library
