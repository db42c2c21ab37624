-- Puts a plan's functions and kernels together as one OpenCL C program.

local Unit = require "hpxcl.compiler.unit"
local emit = require "hpxcl.compiler.emit"
local memory = require "hpxcl.compiler.memory"

local CPU_SUMS = 16
-- PoCL 5.0 vectorises only when asked, and a loop that it has unrolled not even then.
local VECTORISE = "#pragma clang loop vectorize_width(8) interleave_count(1) unroll(disable)"
local GROUP_SIZE = "__attribute__((reqd_work_group_size(%d, 1, 1)))"

-- A NaN is never less or greater, so "min" and "max" pass over it in whatever order they run.
local REDUCTIONS = {
  sum = { float = "a + b", integer = "(long)((ulong)a + (ulong)b)", start = { 0.0, 0 } },
  product = { float = "a * b", integer = "(long)((ulong)a * (ulong)b)", start = { 1.0, 1 } },
  min = {
    float = "b < a ? b : a",
    integer = "b < a ? b : a",
    start = { math.huge, math.maxinteger },
  },
  max = {
    float = "a < b ? b : a",
    integer = "a < b ? b : a",
    start = { -math.huge, math.mininteger },
  },
}

-- From a position in the range, counted from 0 with i fastest, by the number of dimensions.
local COORDINATES = {
  "#define COLUMN(at) (at)\n#define J(at) 1\n#define K(at) 1",
  "#define COLUMN(at) (at % count_i)\n#define J(at) (first_j + at / count_i)\n#define K(at) 1",
  "#define COLUMN(at) (at % count_i)\n#define J(at) (first_j + at / count_i % count_j)\n"
    .. "#define K(at) (first_k + at / count_i / count_j)",
}

local function join(...)
  local all = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #all + 1, all)
  end
  return table.concat(all, ", ")
end

local function map(list, fn)
  local results = {}
  for n, item in ipairs(list) do
    results[n] = fn(item)
  end
  return results
end

local function declare_reduction(unit, reduction, kind)
  local rule = REDUCTIONS[reduction]
  unit:declare(("typedef %s total_t;"):format(unit:scalar_type(kind)))
  unit:declare("#define IDENTITY " .. unit:literal(rule.start[kind == "float" and 1 or 2]))
  unit:declare(("INLINE total_t combine(total_t a, total_t b) { return %s; }"):format(rule[kind]))
end

local function write_function(unit, name, routine, lanes, inputs)
  local parameters = map(
    routine.parameters,
    function(node) return unit:type_of(node) .. " " .. node.c_name end
  )
  local signature = join({ "const int checked", "__global uint *report" }, parameters, { inputs })
  return ("void %s(%s) {\n%s\n}\n"):format(name, signature, emit.body(unit, routine.graph, lanes))
end

-- A macro for calling one of those from a kernel, which has only the parameters that it needs.
local function write_call(macro, name, routine, entry, inputs)
  local arguments = map(routine.parameters, function(node)
    if not entry.needs[node] then return "0" end
    return node.kind == "pointer" and "(pointer)" .. node.c_name or node.c_name
  end)
  local leading = { entry.is_checked and "1" or "0", entry.report and "report" or "0" }
  return ("#undef %s\n#define %s(%s) %s(%s)"):format(
    macro,
    macro,
    inputs,
    name,
    join(leading, arguments, { inputs })
  )
end

local function kernel_parameter(unit, plan, node)
  if node.kind ~= "pointer" then return unit:scalar_type(node.kind) .. " " .. node.c_name end
  local type = memory.TYPES[node.capture.value.element]
  local qualifier = plan.written[node] and "" or "const "
  return ("__global %s%s *%s"):format(qualifier, type and type.c_name or "void", node.c_name)
end

-- No two launches use one `partials` at the same time. As `const` it orders nothing and passes no
-- failure on, so it can be used again, and launches of one group can share an empty one.
local function kernel_signature(unit, plan, entry)
  local first = plan.mode.reduction and { "__global const void *partials" } or {}
  local captured = map(
    entry.parameters,
    function(node) return kernel_parameter(unit, plan, node) end
  )
  local range = map(
    plan.item.graph.inputs,
    function(index) return (("long first_@, long count_@"):gsub("@", index.name)) end
  )
  return join(first, captured, range, { entry.report and "__global uint *report" or nil })
end

local function kernel_constants(dimensions)
  local count = table.concat({ "count_i", "count_j", "count_k" }, " * ", 1, dimensions)
  return join(
    { "  const long count = " .. count },
    table.move({ "first_j = 1", "first_k = 1" }, dimensions, 2, 1, {})
  ) .. ";"
end

local function write_finish(plan, entry)
  if plan.delivery then return write_call("finish", "deliver", plan.delivery, entry, "total") end
  local type = plan.item.graph.result.kind == "float" and "double" or "long"
  local store = ("((__global %s *)report)[1] = (total)"):format(type)
  -- A failure's message needs that place for its own number.
  if entry.can_fail then store = "(*(volatile __global uint *)report ? 0 : (" .. store .. "))" end
  return "#undef finish\n#define finish(total) " .. store
end

local function write_kernel(unit, plan, entry, layout)
  local lanes, inputs = layout.has_threads and entry.lanes or 1, "i, j, k, total"
  local body = (plan.mode.reduction and layout.reduce or layout.each):gsub("%$(%a+)", {
    lanes = lanes,
    grain = layout.grain(plan),
    group = layout.group_size,
    vectorise = plan.is_light and not entry.can_fail and VECTORISE or "",
    sums = plan.is_light and CPU_SUMS or 1,
  })
  local has_groups = plan.mode.reduction or not layout.has_threads
  return table.concat({
    write_call("item", "one_lane", plan.item, entry, inputs),
    write_call("items", lanes > 1 and "all_lanes" or "one_lane", plan.item, entry, inputs),
    plan.mode.reduction and write_finish(plan, entry) or "",
    has_groups and GROUP_SIZE:format(layout.group_size) or "",
    ("__kernel void %s(%s) {"):format(entry.name, kernel_signature(unit, plan, entry)),
    kernel_constants(plan.mode.dimensions),
    body .. "}\n",
  }, "\n")
end

local kernels = {}

---@param plan hpxcl.compiler.Plan
---@param layout hpxcl.compiler.Layout
---@return string
function kernels.source(plan, layout)
  local mode, unit, parts = plan.mode, Unit.new(plan.mode.precision), {}
  local inputs = "long i, long j, long k, " .. (mode.reduction and "total_t" or "void") .. " *total"
  unit:declare(COORDINATES[mode.dimensions])
  if mode.reduction then declare_reduction(unit, mode.reduction, plan.item.graph.result.kind) end

  parts[1] = (plan.is_long and layout.long_function or "INLINE")
    .. " "
    .. write_function(unit, "one_lane", plan.item, 1, inputs)
  local lanes = layout.has_threads and plan.unchecked and plan.unchecked.lanes or 1
  if lanes > 1 then
    parts[2] = "INLINE " .. write_function(unit, "all_lanes", plan.item, lanes, inputs)
  end
  if plan.delivery then
    parts[#parts + 1] = "INLINE "
      .. write_function(unit, "deliver", plan.delivery, 1, "total_t total")
  end
  for _, entry in ipairs { plan.checked, plan.unchecked } do
    parts[#parts + 1] = write_kernel(unit, plan, entry, layout)
  end
  return unit:finish(table.concat(parts, "\n"))
end

return kernels
