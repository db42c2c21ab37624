-- Puts a variant's functions and its kernel together, as an OpenCL C program.
--
-- A kernel takes: a reduction's `partials`; the variant's parameters, a shared array as its memory
-- and its size for one team, and a window as its memory and the bytes before it; the first index
-- and the count of each dimension; and a report.

local Unit = require "hpxcl.compiler.opencl.unit"
local drivers = require "hpxcl.compiler.opencl.drivers"
local emit = require "hpxcl.compiler.opencl.emit"
local scan = require "hpxcl.compiler.opencl.scan"

local fill = Unit.fill

local INDEX_NAMES = { "i", "j", "k", "l", "m", "p", "q", "r" }
local CPU_WIDTH = 8
-- PoCL 5.0 vectorises only when asked, and a loop that it has unrolled not even then.
local VECTORISE = "#pragma clang loop vectorize_width(8) interleave_count(1) unroll(disable)"

---@class hpxcl.opencl.Kernel
---@field unit hpxcl.opencl.Unit
---@field variant hpxcl.compiler.Variant
---@field shape hpxcl.layouts.Shape
---@field name string
---@field widths hpxcl.passes.Widths[] of `item`, then of `tile`
---@field names table<hpxcl.ir.Node, string>
---@field declared string[] the parameters that all its functions have
---@field passed string[] and their arguments
local Kernel = {}
Kernel.__index = Kernel

local function map(list, fn)
  local results = {}
  for n, item in ipairs(list) do
    results[n] = fn(item, n)
  end
  return results
end

local function join(...)
  local all = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #all + 1, all)
  end
  return table.concat(all, ", ")
end

-- The number keeps a name apart from the others, and from every word of C.
local function name_of(parameter, number)
  local source = parameter.detail
  local name = source.name:gsub("[^A-Za-z0-9]+", "_"):match "[A-Za-z].*" or "captured"
  local part = source.part and source.part ~= "pointer" and "_" .. source.part or ""
  return ("%s%s_p%d"):format(name:gsub("^lua_", "my_"):sub(1, 32), part, number)
end

function Kernel:share(declaration, argument)
  table.insert(self.declared, declaration)
  table.insert(self.passed, argument)
end

function Kernel:has_report()
  local plan, uses = self.variant.plan, self.variant.uses
  return uses.can_fail or uses.prints or plan.combine ~= nil and not plan.delivery
end

function Kernel:share_context()
  local variant = self.variant
  for _, parameter in ipairs(variant.parameters) do
    local name, type = self.names[parameter], self.unit:type_of(parameter.kind)
    local argument = parameter.kind == "global" and "(pointer)" .. name or name
    if parameter.kind == "global" and variant.plan.has_windows then
      argument = ("(%s - %s_skipped)"):format(argument, name)
    end
    self:share(
      type .. " " .. name,
      parameter.kind == "shared"
          and fill("$name + team * $name_size", { name = name, name_size = name .. "_size" })
        or argument
    )
  end
  if self:has_report() then self:share("__global uint *report", "report") end
  for _, flush in ipairs(variant.flushes) do
    local space = self.shape.style == "rows" and "" or "__local "
    self:share(
      ("%s%s *%s"):format(space, Unit.ELEMENT_TYPES[flush.bins.element.name], flush.bins.name),
      flush.bins.name
    )
  end
end

-- Functions ---------------------------------------------------------------------------------------

function Kernel:call(name, ...)
  local arguments = join(self.passed, ...)
  return ("%s_%s(%s)"):format(self.name, name, arguments)
end

function Kernel:write_function(name, graph, setting)
  setting.unit, setting.room, setting.is_on_core =
    self.unit, self.variant.choices.room, self.shape.is_on_core
  setting.widths, setting.deliver =
    setting.widths or {}, setting.deliver or function() return {} end
  setting.names = setmetatable({}, { __index = self.names })
  for n, input in ipairs(graph.inputs) do
    setting.names[input] = setting.input_name(n)
  end
  local signature = ("%s void %s_%s(%s)"):format(
    setting.linkage or "INLINE",
    self.name,
    name,
    join(self.declared, setting.takes)
  )
  return ("%s {\n%s\n}\n"):format(signature, emit.body(graph, setting))
end

local TEAM_PARAMETERS = { "int rank", "int is_live", "__local long *exchange" }
local TEAM_ARGUMENTS = { "rank", "is_live", "exchange" }

function Kernel:write_work(name, graph, widths)
  local parts, has_teams = #(self.variant.plan.identity or {}), self.shape.team > 1
  local takes = map(
    graph.inputs,
    function(input, n) return (widths[input] and "int " or "long ") .. INDEX_NAMES[n] end
  )
  local function deliver(results)
    local lines = {}
    for first = 0, #results - 1, math.max(parts, 1) do
      local own = ("{ total_t own = {%s}; *total = COMBINE_HERE(*total, own); }"):format(
        table.concat(results, ", ", first + 1, first + parts)
      )
      table.insert(lines, (has_teams and "if (rank == 0 && is_live) " or "") .. own)
    end
    return lines
  end
  return self:write_function(name, graph, {
    takes = {
      join(takes, has_teams and TEAM_PARAMETERS or {}, { parts > 0 and "total_t *total" or nil }),
    },
    input_name = function(n) return INDEX_NAMES[n] end,
    widths = widths,
    has_teams = has_teams,
    has_lanes = name == "tile",
    deliver = deliver,
    -- PoCL would compile several copies.
    linkage = self.shape.style == "rows"
        and self.variant.uses.size > 300
        and "static __attribute__((noinline))"
      or nil,
  })
end

local TOTALS = [[
typedef struct { $fields$padding } total_t;
INLINE total_t identity(void) { total_t total = {$identity}; return total; }
// After the counter, each group has a word for each part of its total.
INLINE void put_total(volatile __global long *words, total_t total) { $stores }
INLINE total_t total_at(volatile __global long *words) {
  total_t total = {$loads};
  return total;
}
#define DEPOSIT_OF(group) ((__global long *)partials + 1 + (group) * $count)
#ifdef VOLATILE_IS_SHARED
INLINE void deposit(__global const void *partials, total_t total) {
  put_total(DEPOSIT_OF(get_group_id(0)), total);
}
INLINE total_t deposited(__global const void *partials, uint group) {
  return total_at(DEPOSIT_OF(group));
}
#else
typedef union { total_t total; uint words[sizeof(total_t) / 4]; } total_words;
// Its result is known only once every word has arrived.
INLINE uint deposit(__global const void *partials, total_t total) {
  total_words own = {total};
  uint replaced = 0;
  for (int n = 0; n < sizeof own / 4; n++)
    replaced |= atomic_xchg((__global uint *)DEPOSIT_OF(get_group_id(0)) + n, own.words[n]);
  return replaced;
}
INLINE total_t deposited(__global const void *partials, uint group) {
  total_words other;
  for (int n = 0; n < sizeof other / 4; n++)
    other.words[n] = atomic_or((__global uint *)DEPOSIT_OF(group) + n, 0u);
  return other.total;
}
#endif]]

-- Mesa 22 mislays the elements of an array of structs that end in padding.
local PADDING = "\n#ifndef VOLATILE_IS_SHARED\n  int padding;\n#endif\n"

local function is_wide(part, unit)
  return part.kind == "integer" or unit:type_of(part.kind) == "double"
end

local function ends_in_padding(identity, unit)
  local size, has_wide = 0, false
  for _, part in ipairs(identity) do
    local own = is_wide(part, unit) and 8 or 4
    size, has_wide = size + size % own + own, has_wide or own == 8
  end
  return has_wide and size % 8 ~= 0
end

function Kernel:declare_totals(identity)
  local unit = self.unit
  local function each(template, separator)
    return table.concat(
      map(identity, function(part, n)
        local type = unit:type_of(part.kind)
        local names = { type = type, n = n, at = n - 1, value = unit:literal(part) }
        return fill(template, names, { bits = is_wide(part, unit) and "ulong" or "uint" })
      end),
      separator
    )
  end
  unit:declare(fill(TOTALS, {
    count = #identity,
    padding = ends_in_padding(identity, unit) and PADDING or "",
    fields = each("$type t$n;", " "),
    identity = each("$value", ", "),
    stores = each("*(volatile __global $type *)(words + $at) = total.t$n;", " "),
    loads = each("*(volatile __global $type *)(words + $at)", ", "),
  }))
  if self.shape.style == "rows" then unit:declare(drivers.CASCADE) end
  if self.shape.style ~= "scan" then return end
  unit:declare(fill(scan.FUNCTIONS, {
    count = #identity,
    publishes = each("publish_part(slot + 2 * $at, as_$bits(total.t$n));", " "),
    halves = each("low$n, high$n", ", "),
    reads = each("low$n = slot[2 * $at], high$n = slot[2 * $at + 1];", " "),
    all_halves = each("low$n & high$n", " & "),
    parts = each("as_$type(($bits)(high$n << 32 | (uint)low$n))", ", "),
  }))
end

local COMBINE = [[
INLINE total_t $name_combined($declared) {
  total_t total = a;
  $name_combine($here);
  return total;
}
#undef COMBINE
#undef COMBINE_HERE
#define COMBINE(a, b) $name_combined($passed)
#define COMBINE_HERE(a, b) $name_combined($inside)
]]

function Kernel:write_reduction()
  local plan = self.variant.plan
  local count = #plan.identity
  self:declare_totals(plan.identity)
  local own_names = map(
    self.declared,
    function(declaration) return declaration:match "[A-Za-z0-9_]+$" end
  )
  local function part_of_two(n) return n <= count and "a.t" .. n or "b.t" .. n - count end
  local parts = {
    self:write_function("combine", plan.combine, {
      takes = { "total_t a", "total_t b", "total_t *total" },
      input_name = part_of_two,
      deliver = function(results)
        return map(results, function(result, n) return ("total->t%d = %s;"):format(n, result) end)
      end,
    }),
    fill(COMBINE, {
      name_combine = self.name .. "_combine",
      name_combined = self.name .. "_combined",
      declared = join(self.declared, { "total_t a", "total_t b" }),
      here = join(own_names, { "a", "b", "&total" }),
      passed = join(self.passed, { "a", "b" }),
      inside = join(own_names, { "a", "b" }),
    }),
  }
  parts[3] = plan.delivery
    and self:write_function("deliver", plan.delivery, {
      takes = { "total_t total" },
      input_name = function(n) return "total.t" .. n end,
    })
  parts[#parts + 1] = plan.each
    and self:write_function("each", plan.each, {
      takes = { "total_t a", "total_t b", "long i" },
      input_name = function(n) return n > 2 * count and "i" or part_of_two(n) end,
    })
  return table.concat(parts, "\n")
end

-- The kernel --------------------------------------------------------------------------------------

-- Declares the indices of the dimensions from one on, from their joint position `at`.
function Kernel:other_indices(from, indent, type)
  local order, lines, position = self.shape.order, {}, "at"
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
function Kernel:count_from(first)
  local counts = map(
    { table.unpack(self.shape.order, first) },
    function(dimension) return "count_" .. INDEX_NAMES[dimension] end
  )
  return counts[1] and table.concat(counts, " * ") or "1"
end

-- A call of `item` or `tile`, with these expressions for the indices of the fastest dimensions.
function Kernel:work_call(name, leading, total)
  local indices = table.move(INDEX_NAMES, 1, #self.shape.order, 1, {})
  for n, code in ipairs(leading) do
    indices[self.shape.order[n]] = code
  end
  if name == "tile" and not self.variant.tile then name = "item" end
  return self:call(
    name,
    indices,
    self.shape.team > 1 and TEAM_ARGUMENTS or {},
    { self.variant.plan.combine and (total or "&total") }
  )
end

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

function Kernel:rows(names)
  local variant, x = self.variant, names.x
  local is_light = self.shape.grain > self.shape.across
  names.index = self.widths[1][variant.item.inputs[self.shape.order[1]]] and "int" or "long"
  names.item, names.tile, names.others =
    self:work_call("item", {}), self:work_call("tile", {}), self:other_indices(2, "    ", "long")
  names.vectorise = is_light
      and not (variant.uses.can_fail or variant.uses.prints or variant.flushes[1])
      and VECTORISE
    or ""
  names.width, names.near = CPU_WIDTH, self:work_call("item", { x .. " + n" }, "&sums[n]")
  names.far = self:work_call("item", { x .. " + apart + n" }, ("&sums[%d + n]"):format(CPU_WIDTH))
  names.halves = count_streams(variant) <= MOST_STREAMS_TO_HALVE and 2 or 1
  local each = variant.tile and drivers.TILES_IN_ROW or drivers.EACH_IN_ROW
  names.loop = fill(
    variant.plan.combine and (is_light and drivers.SUMS_IN_ROW or drivers.SLOW_SUMS_IN_ROW) or each,
    names,
    self.shape
  )
  return fill(drivers.ROWS, names, self.shape)
end

function Kernel:threads(names)
  local order = self.shape.order
  local leading = { fill("first_$x + x", names), order[2] and fill("first_$y + y", names) }
  names.item, names.tile = self:work_call("item", leading), self:work_call("tile", leading)
  names.rest, names.others = self:count_from(3), self:other_indices(3, "  ", names.position)
  return fill(order[2] and drivers.TILES or drivers.THREADS, names, self.shape)
end

local function has_arrays(variant)
  for _, parameter in ipairs(variant.parameters) do
    if parameter.kind == "shared" then return true end
  end
  return false
end

function Kernel:strided(names)
  local shape, leading, is_reduction =
    self.shape, { fill("first_$x + x", names) }, self.variant.plan.combine
  names.item, names.others =
    self:work_call("item", leading), self:other_indices(2, "      ", names.position)
  if shape.team > 1 or has_arrays(self.variant) then
    names.teams, names.guard = shape.group // shape.team, shape.team > 1 and "" or "if (is_live) "
    names.again = shape.team > 1 and has_arrays(self.variant) and "    lua_team_sync();\n" or ""
    return fill(drivers.TEAMS, names)
  end
  -- Short sums, added up afterwards, lose fewer digits than one long one.
  names.before = is_reduction and "    total_t part = identity();\n" or ""
  names.after = is_reduction and "    total = COMBINE(total, part);\n" or ""
  names.tile, names.rest = self:work_call("tile", leading, "&part"), self:count_from(2)
  return fill(shape.order[2] and drivers.STRIDED_ROWS or drivers.STRIDED, names, shape)
end

function Kernel:scan(names)
  local shape = self.shape
  names.item, names.finish = self:work_call("item", { "start + at" }), self:finish_call()
  names.each = self:call("each", { "before", "total", "start + at" })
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

function Kernel:team_setup()
  local shape = self.shape
  if shape.team == 1 then
    return has_arrays(self.variant) and "  const int team = get_local_id(0);\n" or ""
  end
  local teams = shape.group // shape.team
  self.unit:declare(
    ("#define TEAM_SIZE %d\n#define TEAM_PITCH %d"):format(
      shape.team,
      shape.is_by_columns and teams or 1
    )
  )
  local team = shape.is_by_columns and "% " .. teams or "/ TEAM_SIZE"
  return ("  const int team = get_local_id(0) %s;\n"):format(team) .. fill(TEAM_SETUP, shape)
end

local EACH_BIN = "  for (int n = get_local_id(0); n < $size; n += $group) $action;\n"

function Kernel:with_bins(work)
  local shape, before, after = self.shape, {}, {}
  local barrier = shape.style == "rows" and "" or "  barrier(CLK_LOCAL_MEM_FENCE);\n"
  for n, flush in ipairs(self.variant.flushes) do
    local bins = flush.bins
    local declaration = ("  %s%s %s[%d];\n"):format(
      shape.style == "rows" and "" or "__local ",
      Unit.ELEMENT_TYPES[bins.element.name],
      bins.name,
      bins.size
    )
    before[n] = declaration .. fill(EACH_BIN, { action = bins.name .. "[n] = 0" }, bins, shape)
    after[n] = fill(EACH_BIN, { action = self:call("flush" .. n, { "n" }) }, bins, shape)
  end
  return before[1] and table.concat(before) .. barrier .. work .. barrier .. table.concat(after)
    or work
end

function Kernel:finish_call()
  local plan = self.variant.plan
  if plan.delivery then return self:call("deliver", { "total" }) end
  if plan.identity[1].kind == "integer" then return "((__global long *)report)[1] = total.t1" end
  return ("((__global %s *)report)[%d] = total.t1"):format(
    self.unit:type_of "float",
    self.unit.precision == "f32" and 2 or 1
  )
end

function Kernel:body()
  local shape, order = self.shape, self.shape.order
  local x, type = INDEX_NAMES[order[1]], self.variant.choices.is_small and "uint" or "long"
  local names = { x = x, y = INDEX_NAMES[order[2]], position = type }
  local width = ("(%s)count_%s"):format(shape.style == "rows" and "long" or type, x)
  names.column, names.row =
    order[2] and "position % " .. width or "position", order[2] and "position / " .. width or "0"
  local work = self:with_bins(self[shape.style](self, names))
  if self.variant.plan.combine and shape.style ~= "scan" then
    work = fill(
      shape.style == "rows" and drivers.ROWS_REDUCTION or drivers.GROUPS_REDUCTION,
      { work = work, finish = self:finish_call() },
      shape
    )
  end
  return ("  const long count = %s;\n"):format(self:count_from(1)) .. self:team_setup() .. work
end

function Kernel:parameter(parameter)
  local variant, name, kind = self.variant, self.names[parameter], parameter.kind
  if kind == "shared" then return ("__local long *%s_words, int %s_size"):format(name, name) end
  if kind ~= "global" then return self.unit:type_of(kind) .. " " .. name end
  -- With its own type, a view that is not aligned for it is given a copy that is.
  local capture = parameter.detail.capture
  local element = capture and capture.value.element
  if type(element) == "table" then element = element.fields[1].type end -- a complex number's parts
  local pointee = Unit.ELEMENT_TYPES[element] or "void"
  if variant.plan.has_windows then name = ("%s, long %s_skipped"):format(name, name) end
  local choices, is_written = variant.choices, variant.uses.written[parameter]
  -- Across a barrier, `restrict` would hide what a team's other threads have written.
  local is_alone = choices.is_aliased == false and (not is_written or choices.shape.style == "rows")
  return ("__global %s%s *%s%s"):format(
    is_written and "" or "const ",
    pointee,
    is_alone and "restrict " or "",
    name
  )
end

-- No two launches use one `partials` at the same time. As `const` it orders nothing and passes no
-- failure on, so it can be used again, and launches of one group can share an empty one.
function Kernel:signature()
  local variant = self.variant
  local captured = map(variant.parameters, function(parameter) return self:parameter(parameter) end)
  local range = map(
    variant.item.inputs,
    function(_, n) return fill("long first_$x, long count_$x", { x = INDEX_NAMES[n] }) end
  )
  local all = join(
    { variant.plan.combine and "__global const void *partials" },
    captured,
    range,
    { self:has_report() and "__global uint *report" or nil }
  )
  local attribute = self.shape.group
      and ("__attribute__((reqd_work_group_size(%d, 1, 1)))\n"):format(self.shape.group)
    or ""
  return ("%s__kernel void %s(%s)"):format(attribute, self.name, all)
end

function Kernel:write()
  local variant, parts, arrays = self.variant, {}, {}
  for n, parameter in ipairs(variant.plan.parameters) do
    self.names[parameter] = name_of(parameter, n)
    if parameter.kind == "shared" and variant.uses.parameters[parameter] then
      table.insert(
        arrays,
        ("  const shared_pointer %s = (shared_pointer)%s_words;\n"):format(
          self.names[parameter],
          self.names[parameter]
        )
      )
    end
  end
  self:share_context()
  parts[1] = variant.plan.combine and self:write_reduction()
  parts[#parts + 1] = self:write_work("item", variant.item, self.widths[1])
  parts[#parts + 1] = variant.tile and self:write_work("tile", variant.tile, self.widths[2])
  for n, flush in ipairs(variant.flushes) do
    parts[#parts + 1] = self:write_function(
      "flush" .. n,
      flush.graph,
      { takes = { "long n" }, input_name = function() return "n" end }
    )
  end
  parts[#parts + 1] = ("%s {\n%s%s}\n"):format(self:signature(), table.concat(arrays), self:body())
  return table.concat(parts, "\n")
end

local kernels = {}

---The name of a variant's kernel, which is what a trace shows.
---@param variant hpxcl.compiler.Variant
---@return string
function kernels.name(variant)
  return variant.choices.keeps_checks and "lua_kernel_checked" or "lua_kernel"
end

---A program with one kernel for each of some variants of one plan, whose names differ.
---@param ... { variant: hpxcl.compiler.Variant, widths: hpxcl.passes.Widths[] }
---@return string source
---@return hpxcl.opencl.Features needs
function kernels.source(...)
  local unit, parts = Unit.new((...).variant.plan.mode), {}
  for n, wanted in ipairs { ... } do
    local variant = wanted.variant
    local kernel = {
      unit = unit,
      variant = variant,
      shape = variant.choices.shape,
      name = kernels.name(variant),
      names = {},
      declared = {},
      passed = {},
    }
    kernel.widths = { wanted.widths[1] or {}, wanted.widths[2] or {} }
    parts[n] = setmetatable(kernel, Kernel):write()
  end
  return unit:finish(table.concat(parts, "\n"))
end

return kernels
