-- A sheet is a list of OpenCL C expressions with their right values, all computed by one kernel.
local Sheet = {}
Sheet.__index = Sheet

local TOLERANCE = 2e-6

--- In expressions, `IN(type, value)` is a value that the compiler cannot know.
function Sheet.new(declarations)
  return setmetatable({ declarations = declarations or "", cases = {} }, Sheet)
end

--- `code` is an expression, which statements may precede. `expected` is an integer, a float, or a
--- list of those for a vector's lanes. `tolerance` is relative.
function Sheet:add(code, expected, tolerance)
  local setup, expression = code:match "^(.-)([^;]*)$"
  local is_vector = type(expected) == "table"
  for lane, value in ipairs(is_vector and expected or { expected }) do
    table.insert(self.cases, {
      setup = setup,
      expression = is_vector and ("(%s).s%x"):format(expression, lane - 1) or expression,
      expected = value,
      tolerance = tolerance or TOLERANCE,
    })
  end
end

function Sheet:source()
  local lines = {
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable",
    "#define IN(type, value) ((type)((type)(value) * (type)one))",
    self.declarations,
    "__kernel void sheet(int one, __global long *integers, __global double *reals) {",
  }
  for index, case in ipairs(self.cases) do
    local results = math.type(case.expected) == "integer" and "integers" or "reals"
    lines[#lines + 1] = ("{ %s %s[%d] = (%s); }"):format(
      case.setup,
      results,
      index - 1,
      case.expression
    )
  end
  return table.concat(lines, "\n") .. "\n}\n"
end

local function agrees(case, value)
  local expected = case.expected
  if expected ~= expected then return value ~= value end
  if math.type(expected) == "integer" or math.abs(expected) == math.huge then
    return value == expected
  end
  return math.abs(value - expected) <= case.tolerance * math.abs(expected)
end

--- A line for each case whose result, in one of the two lists, is wrong.
function Sheet:mistakes(integers, reals)
  local mistakes = {}
  for index, case in ipairs(self.cases) do
    local value = (math.type(case.expected) == "integer" and integers or reals)[index]
    if not agrees(case, value) then
      mistakes[#mistakes + 1] = ("%s %s is %s, not %s"):format(
        case.setup,
        case.expression,
        value,
        case.expected
      )
    end
  end
  return mistakes
end

return Sheet
