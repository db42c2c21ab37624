-- Puts a variant's functions and its kernel together, as an OpenCL C program.
--
-- A kernel takes: a reduction's `partials`; the variant's parameters, a shared array as its memory
-- and its size for one team, and a window as its memory and the bytes before it; the first index
-- and the count of each dimension; and a report.

local ELEMENT_TYPES = require "hpxcl.compiler.opencl.element_types"
local Unit = require "hpxcl.compiler.opencl.unit"
local declare_totals = require "hpxcl.compiler.opencl.totals"
local drivers = require "hpxcl.compiler.opencl.drivers"
local emit = require "hpxcl.compiler.opencl.emit"
local write_body = require "hpxcl.compiler.opencl.body"

local fill, INDEX_NAMES = Unit.fill, drivers.INDEX_NAMES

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
      parameter.kind == "shared" and ("%s + team * %s_size"):format(name, name) or argument
    )
  end
  if self:has_report() then self:share("__global uint *report", "report") end
  for _, flush in ipairs(variant.flushes) do
    local space = self.shape.style == "rows" and "" or "__local "
    self:share(
      ("%s%s *%s"):format(space, ELEMENT_TYPES[flush.bins.element.name], flush.bins.name),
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
  declare_totals(self.unit, plan.identity, self.shape.style)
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

function Kernel:parameter(parameter)
  local variant, name, kind = self.variant, self.names[parameter], parameter.kind
  if kind == "shared" then return ("__local long *%s_words, int %s_size"):format(name, name) end
  if kind ~= "global" then return self.unit:type_of(kind) .. " " .. name end
  -- With its own type, a view that is not aligned for it is given a copy that is.
  local capture = parameter.detail.capture
  local element = capture and capture.value.element
  if type(element) == "table" then element = element.fields[1].type end -- a complex number's parts
  local pointee = ELEMENT_TYPES[element] or "void"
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
  parts[#parts + 1] = ("%s {\n%s%s}\n"):format(
    self:signature(),
    table.concat(arrays),
    write_body(self)
  )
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
