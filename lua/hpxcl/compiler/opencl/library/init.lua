-- The OpenCL C functions that generated code calls. A program gets only those that it names.

---@type hpxcl.opencl.Function[]
local functions = {}
for _, name in ipairs { "numbers", "reports", "teams", "memory" } do
  local shelf = require("hpxcl.compiler.opencl.library." .. name)
  table.move(shelf, 1, #shelf, #functions + 1, functions)
end

local library = {}

local SPELLINGS = {
  f32 = { precision = "f32", register = "f", suffix = "f" },
  f64 = { precision = "f64", register = "d", suffix = "" },
}

---The definitions of the functions that some code calls.
---@param code string
---@param unit hpxcl.opencl.Unit
---@param fill fun(template: string, ...: table): string
---@return string
function library.needed_by(code, unit, fill)
  local is_called, is_defined, definitions = {}, {}, {}
  local function note_calls(text)
    for name in text:gmatch "lua_[A-Za-z0-9_]+" do
      is_called[name] = true
    end
  end
  note_calls(code)
  for n = #functions, 1, -1 do
    local own = functions[n]
    if
      is_called[own.name]
      and not is_defined[own.name]
      and (not own.applies or own.applies(unit))
    then
      table.insert(definitions, 1, fill(own.code, own.names, SPELLINGS[unit.precision]))
      note_calls(definitions[1])
      is_defined[own.name] = true
    end
  end
  return table.concat(definitions, "\n")
end

return library
