-- Writes a graph as the body of an OpenCL C function: its variables, its statements and its jumps.

local Unit = require "hpxcl.compiler.opencl.unit"
local expressions = require "hpxcl.compiler.opencl.expressions"
local pools = require "hpxcl.compiler.passes.pools"
local statements = require "hpxcl.compiler.opencl.statements"
local teams = require "hpxcl.compiler.passes.teams"

---@class hpxcl.opencl.Setting
---@field unit hpxcl.opencl.Unit
---@field names table<hpxcl.ir.Node, string> of the parameters and inputs
---@field widths hpxcl.passes.Widths
---@field room hpxcl.passes.Room
---@field is_on_core boolean? of a CPU, as its group's only thread
---@field has_teams boolean?
---@field has_lanes boolean?
---@field deliver fun(results: string[]): string[] the statements that hand over the results

---@class hpxcl.opencl.Writer: hpxcl.opencl.Setting
---@field graph hpxcl.ir.Graph
---@field lines string[]
---@field variables table a list of nodes, and by each of them its name
---@field lists { name: string, length: integer, list: hpxcl.ir.List }[] also by list
---@field is_target table<hpxcl.ir.Block, true>
---@field regions table<hpxcl.ir.Node, hpxcl.ir.Region>
---@field region_ends table<hpxcl.ir.Region, string> labels
---@field details integer? the most values in a failure's message, if it can fail
---@field counts_work boolean? it counts its work between polls
---@field indent string
local Writer = {}
Writer.__index = Writer

function Writer:add(code) table.insert(self.lines, self.indent .. code) end

function Writer:width_of(node)
  local value = node.kind == "integer" and node.value
  if not value then return self.widths[node] end
  return value > -(1 << 31) and value < 1 << 31 and (value >= 0 and "natural" or "narrow") or nil
end

function Writer:type_of(node) return self.widths[node] and "int" or self.unit:type_of(node.kind) end

function Writer:name(node)
  if node.op == "constant" then return self.unit:literal(node) end
  if node.op == "parameter" and self.widths[node] then return "(int)" .. self.names[node] end
  if not node.block then return self.names[node] end
  if not self.variables[node] then
    table.insert(self.variables, node)
    self.variables[node] = "v" .. #self.variables
  end
  return self.variables[node]
end

---A template with a node's arguments as $1, $2 and $3.
function Writer:filled(template, node, names)
  local arguments = {}
  for n, argument in ipairs(node) do
    arguments[tostring(n)] = argument.kind and self:name(argument)
  end
  return Unit.fill(template, arguments, names)
end

function Writer:list(list)
  if not self.lists[list] then
    self.lists[list] =
      { name = "list" .. #self.lists + 1, length = pools.length(list, self.room), list = list }
    table.insert(self.lists, self.lists[list])
  end
  return self.lists[list]
end

---The label that a check jumps to when it fails.
function Writer:way_out(check)
  local region = self.regions[check]
  if not region then return "failed" end
  self.region_ends[region] = self.region_ends[region] or ("left" .. check.block.number)
  return self.region_ends[region]
end

function Writer:statement(node)
  local code
  if statements[node.op] then
    code = statements[node.op](self, node)
  else
    code = self:filled(
      expressions.of(node, function(argument) return self:width_of(argument) end, self.unit),
      node
    )
  end
  if not code then return end
  if node.kind then code = ("%s = %s;"):format(self:name(node), code) end
  self:add(node.is_solo and "if (rank == 0 && is_live) " .. code or code)
end

-- An edge's moves happen at once, so a phi that one sets and another reads is saved first.
function Writer:edge(edge, following)
  local target, is_set, saves, moves = edge.to, {}, {}, {}
  for _, phi in ipairs(target.phis) do
    local source = edge.moves[phi]
    local value = self:name(source)
    if is_set[source] then
      saves[#saves + 1] = ("%s old%d = %s;"):format(self:type_of(source), #saves + 1, value)
      value = "old" .. #saves
    end
    if source ~= phi then
      moves[#moves + 1], is_set[phi] = ("%s = %s;"):format(self:name(phi), value), true
    end
  end
  if target.number <= edge.from.number then
    moves[#moves + 1] = "continue;"
  elseif target ~= following then
    self.is_target[target], moves[#moves + 1] = true, ("goto block%d;"):format(target.number)
  end
  local code = table.concat(table.move(moves, 1, #moves, #saves + 1, saves), " ")
  return #saves > 1 and "{ " .. code .. " }" or code
end

function Writer:jumps(block, following)
  local taken, rest, test = block.edges[1], block.edges[2], "if (%s) %s"
  if not block.condition then
    rest = taken
  elseif taken.to == following then
    taken, rest, test = rest, taken, "if (!%s) %s"
  end
  if block.condition then self:add(test:format(self:name(block.condition), self:edge(taken))) end
  local code = self:edge(rest, following)
  if code ~= "" then self:add(code) end
end

function Writer:leave()
  local results = {}
  for n, result in ipairs(self.graph.results) do
    results[n] = self:name(result)
  end
  for _, code in ipairs(self.deliver(results)) do
    self:add(code)
  end
  self:add "return;"
end

-- A CPU's compiler reorders a sum of floats only when told that it may.
local IN_ANY_ORDER = "#pragma clang loop vectorize(enable) interleave_count(4)"

-- Vectors run across the lanes, so none may run along the loop.
local AS_IT_IS = "#pragma clang loop vectorize(disable) unroll(disable)"

local function is_plain_sum(block)
  local reduction = block.loop.region and block.loop.region.reduction
  if reduction ~= "sum" or block.loop.latch ~= block or #block.phis > 2 then return false end
  for _, node in ipairs(block.nodes) do
    if not (node.kind and (node.op == "load" or not statements[node.op])) then return false end
  end
  return true
end

-- A GPU's compiler unrolls less by itself, which leaves too few loads in flight.
local UNROLLED, MAX_UNROLLED = "#pragma unroll 16", 32 -- nodes

local function is_short_count(block)
  local latch, condition = block.loop.latch, block.condition
  local is_counted = condition
    and condition.op == "lt"
    and condition[1].op == "phi"
    and condition[1].kind == "integer"
  return is_counted
    and latch.number == block.number + 1
    and #block.nodes + #latch.nodes <= MAX_UNROLLED
end

function Writer:block(block, following)
  local line, is_latch = nil, false
  table.insert(self.lines, block)
  if block.loop then
    local hint = self.has_lanes and AS_IT_IS or is_plain_sum(block) and IN_ANY_ORDER
    if not self.is_on_core then hint = not self.has_lanes and is_short_count(block) and UNROLLED end
    if hint then self:add(hint) end
    self:add "for (;;) {"
    self.indent = self.indent .. "  "
  end
  for _, node in ipairs(block.nodes) do
    if node.line and node.line ~= line then self:add("// line " .. node.line) end
    line = node.line
    self:statement(node)
  end
  for _, edge in ipairs(block.edges) do
    is_latch = is_latch or edge.to.number <= block.number
  end
  if block.edges[1] then self:jumps(block, not is_latch and following or nil) end
  if block == self.graph.exit then self:leave() end
  if is_latch then
    self.indent = self.indent:sub(3)
    self:add "}"
  end
end

---The statement that reports a failure of any of the checks so far.
---@return string
function Writer:report()
  local stores = {}
  for n = 1, self.details do
    stores[n] = ("\n    ((__global long *)report)[%d] = detail%d;"):format(2 + n, n)
  end
  local condition = self.has_teams and "message != 0 && is_live && " or ""
  return ("if (%slua_fail(report, message)) {%s\n  }"):format(condition, table.concat(stores))
end

function Writer:failure() table.insert(self.lines, "failed:\n  " .. self:report()) end

-- All variables come first: C++ lets no jump pass an initialisation.
function Writer:declarations()
  local lines, types, names = {}, {}, {}
  for _, node in ipairs(self.variables) do
    local type = self:type_of(node)
    if not names[type] then
      types[#types + 1], names[type] = type, {}
    end
    table.insert(names[type], self:name(node) .. (node.is_solo and " = 0" or ""))
  end
  for n, type in ipairs(types) do
    lines[n] = ("  %s %s;"):format(type, table.concat(names[type], ", "))
  end
  for _, own in ipairs(self.lists) do
    local type = own.list.is_tags and "ushort" or self.unit:type_of(own.list.kind)
    lines[#lines + 1] = ("  %s %s[%d]%s;"):format(
      type,
      own.name,
      own.length,
      own.list.is_searched and " = {0}" or ""
    )
  end
  if self.counts_work then lines[#lines + 1] = "  int spent = 0;" end
  if self.details then lines[#lines + 1] = "  int message = 0;" end
  for n = 1, self.details or 0 do
    lines[#lines + 1] = ("  long detail%d = 0;"):format(n)
  end
  return lines
end

local emit = {}

---@param graph hpxcl.ir.Graph
---@param setting hpxcl.opencl.Setting
---@return string
function emit.body(graph, setting)
  local writer = {
    graph = graph,
    lines = {},
    variables = {},
    lists = {},
    is_target = {},
    region_ends = {},
    indent = "  ",
  }
  for key, value in pairs(setting) do
    writer[key] = value
  end
  writer.regions = setting.has_teams and teams.regions_of(graph) or {}
  setmetatable(writer, Writer)
  for n, block in ipairs(graph.blocks) do
    writer:block(block, graph.blocks[n + 1])
  end
  if writer.details then writer:failure() end
  local lines = writer:declarations()
  for _, line in ipairs(writer.lines) do
    lines[#lines + 1] = type(line) == "string" and line
      or writer.is_target[line] and ("block%d:;"):format(line.number)
      or nil
  end
  return table.concat(lines, "\n")
end

return emit
