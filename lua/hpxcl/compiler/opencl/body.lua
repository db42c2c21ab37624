-- Writes the body of a kernel: the driver for its shape, with its teams, bins and totals around it.

local ELEMENT_TYPES = require "hpxcl.compiler.opencl.element_types"
local drivers = require "hpxcl.compiler.opencl.drivers"
local fill = require("hpxcl.compiler.opencl.unit").fill
local scan = require "hpxcl.compiler.opencl.scan"

local INDEX_NAMES = drivers.INDEX_NAMES
local TEAM_ARGUMENTS = { "rank", "is_live", "exchange" }
local CPU_WIDTH = 8
-- PoCL 5.0 vectorises only when asked, and a loop that it has unrolled not even then.
local VECTORISE = "#pragma clang loop vectorize_width(8) interleave_count(1) unroll(disable)"

-- Declares the indices of the dimensions from one on, from their joint position `at`.
local function other_indices(kernel, from, indent, type)
  local order, lines, position = kernel.shape.order, {}, "at"
  for n = from, #order do
    local name = INDEX_NAMES[order[n]]
    local count = ("(%s)count_%s"):format(type, name)
    local own = n < #order and position .. " % " .. count or position
    lines[#lines + 1], position =
      ("%sconst long %s = first_%s + %s;\n"):format(indent, name, name, own),
      position .. " / " .. count
  end
  return table.concat(lines)
end

-- How many positions the dimensions from one on have together.
local function count_from(kernel, first)
  local order, counts = kernel.shape.order, {}
  for n = first, #order do
    table.insert(counts, "count_" .. INDEX_NAMES[order[n]])
  end
  return counts[1] and table.concat(counts, " * ") or "1"
end

-- A call of `item` or `tile`, with these expressions for the indices of the fastest dimensions.
local function work_call(kernel, name, leading, total)
  local indices = table.move(INDEX_NAMES, 1, #kernel.shape.order, 1, {})
  for n, code in ipairs(leading) do
    indices[kernel.shape.order[n]] = code
  end
  if name == "tile" and not kernel.variant.tile then name = "item" end
  return kernel:call(
    name,
    indices,
    kernel.shape.team > 1 and TEAM_ARGUMENTS or {},
    { kernel.variant.plan.combine and (total or "&total") }
  )
end

local function finish_call(kernel)
  local plan = kernel.variant.plan
  if plan.delivery then return kernel:call("deliver", { "total" }) end
  if plan.identity[1].kind == "integer" then return "((__global long *)report)[1] = total.t1" end
  return ("((__global %s *)report)[%d] = total.t1"):format(
    kernel.unit:type_of "float",
    kernel.unit.precision == "f32" and 2 or 1
  )
end

local styles = {}

-- With more streams than this, twice as many would get in each other's way in the cache.
local MOST_STREAMS_TO_HALVE = 2

local function count_streams(variant)
  local count = 0
  for _, parameter in ipairs(variant.parameters) do
    local capture = parameter.kind == "global" and parameter.detail.capture
    if capture and not capture.value.is_variable then
      count = count + (variant.uses.written[parameter] and 2 or 1)
    end
  end
  return count
end

function styles.rows(kernel, names)
  local variant, x = kernel.variant, names.x
  local is_light = kernel.shape.grain > kernel.shape.across
  names.index = kernel.widths[1][variant.item.inputs[kernel.shape.order[1]]] and "int" or "long"
  names.item, names.tile, names.others =
    work_call(kernel, "item", {}),
    work_call(kernel, "tile", {}),
    other_indices(kernel, 2, "    ", "long")
  names.vectorise = is_light
      and not (variant.uses.can_fail or variant.uses.prints or variant.flushes[1])
      and VECTORISE
    or ""
  names.width, names.near = CPU_WIDTH, work_call(kernel, "item", { x .. " + n" }, "&sums[n]")
  names.far =
    work_call(kernel, "item", { x .. " + apart + n" }, ("&sums[%d + n]"):format(CPU_WIDTH))
  names.halves = count_streams(variant) <= MOST_STREAMS_TO_HALVE and 2 or 1
  local each = variant.tile and drivers.TILES_IN_ROW or drivers.EACH_IN_ROW
  names.loop = fill(
    variant.plan.combine and (is_light and drivers.SUMS_IN_ROW or drivers.SLOW_SUMS_IN_ROW) or each,
    names,
    kernel.shape
  )
  return fill(drivers.ROWS, names, kernel.shape)
end

function styles.threads(kernel, names)
  local order = kernel.shape.order
  local leading = { fill("first_$x + x", names), order[2] and fill("first_$y + y", names) }
  names.item, names.tile = work_call(kernel, "item", leading), work_call(kernel, "tile", leading)
  names.rest, names.others = count_from(kernel, 3), other_indices(kernel, 3, "  ", names.position)
  return fill(order[2] and drivers.TILES or drivers.THREADS, names, kernel.shape)
end

local function has_arrays(variant)
  for _, parameter in ipairs(variant.parameters) do
    if parameter.kind == "shared" then return true end
  end
  return false
end

function styles.strided(kernel, names)
  local shape, leading, is_reduction =
    kernel.shape, { fill("first_$x + x", names) }, kernel.variant.plan.combine
  names.item, names.others =
    work_call(kernel, "item", leading), other_indices(kernel, 2, "      ", names.position)
  if shape.team > 1 or has_arrays(kernel.variant) then
    names.teams, names.guard = shape.group // shape.team, shape.team > 1 and "" or "if (is_live) "
    names.again = shape.team > 1 and has_arrays(kernel.variant) and "    lua_team_sync();\n" or ""
    return fill(drivers.TEAMS, names)
  end
  -- Short sums, added up afterwards, lose fewer digits than one long one.
  names.before = is_reduction and "    total_t part = identity();\n" or ""
  names.after = is_reduction and "    total = COMBINE(total, part);\n" or ""
  names.tile, names.rest = work_call(kernel, "tile", leading, "&part"), count_from(kernel, 2)
  return fill(shape.order[2] and drivers.STRIDED_ROWS or drivers.STRIDED, names, shape)
end

function styles.scan(kernel, names)
  local shape = kernel.shape
  names.item, names.finish = work_call(kernel, "item", { "start + at" }), finish_call(kernel)
  names.each = kernel:call("each", { "before", "total", "start + at" })
  names.is_light, names.unroll = shape.is_light and 1 or 0, shape.group > 1 and scan.UNROLL or ""
  return fill(scan.MACROS .. "\n" .. scan.BODY, names, shape)
end

local TEAM_SETUP = [[
  __local long exchange[$group + 1];
  const int rank = get_local_id(0) / TEAM_PITCH % TEAM_SIZE;
#ifndef __CUDACC__
  if (get_local_id(0) == 0) exchange[$group] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
]]

local function team_setup(kernel)
  local shape = kernel.shape
  if shape.team == 1 then
    return has_arrays(kernel.variant) and "  const int team = get_local_id(0);\n" or ""
  end
  local teams = shape.group // shape.team
  kernel.unit:declare(
    ("#define TEAM_SIZE %d\n#define TEAM_PITCH %d"):format(
      shape.team,
      shape.is_by_columns and teams or 1
    )
  )
  local team = shape.is_by_columns and "% " .. teams or "/ TEAM_SIZE"
  return ("  const int team = get_local_id(0) %s;\n"):format(team) .. fill(TEAM_SETUP, shape)
end

local EACH_BIN = "  for (int n = get_local_id(0); n < $size; n += $group) $action;\n"

local function with_bins(kernel, work)
  local shape, before, after = kernel.shape, {}, {}
  local barrier = shape.style == "rows" and "" or "  barrier(CLK_LOCAL_MEM_FENCE);\n"
  for n, flush in ipairs(kernel.variant.flushes) do
    local bins = flush.bins
    local declaration = ("  %s%s %s[%d];\n"):format(
      shape.style == "rows" and "" or "__local ",
      ELEMENT_TYPES[bins.element.name],
      bins.name,
      bins.size
    )
    before[n] = declaration .. fill(EACH_BIN, { action = bins.name .. "[n] = 0" }, bins, shape)
    after[n] = fill(EACH_BIN, { action = kernel:call("flush" .. n, { "n" }) }, bins, shape)
  end
  return before[1] and table.concat(before) .. barrier .. work .. barrier .. table.concat(after)
    or work
end

---@param kernel hpxcl.opencl.Kernel
---@return string
return function(kernel)
  local shape, order = kernel.shape, kernel.shape.order
  local x, type = INDEX_NAMES[order[1]], kernel.variant.choices.is_small and "uint" or "long"
  local names = { x = x, y = INDEX_NAMES[order[2]], position = type }
  local width = ("(%s)count_%s"):format(shape.style == "rows" and "long" or type, x)
  names.column, names.row =
    order[2] and "position % " .. width or "position", order[2] and "position / " .. width or "0"
  local work = with_bins(kernel, styles[shape.style](kernel, names))
  if kernel.variant.plan.combine and shape.style ~= "scan" then
    work = fill(
      shape.style == "rows" and drivers.ROWS_REDUCTION or drivers.GROUPS_REDUCTION,
      { work = work, finish = finish_call(kernel) },
      shape
    )
  end
  return ("  const long count = %s;\n"):format(count_from(kernel, 1)) .. team_setup(kernel) .. work
end
