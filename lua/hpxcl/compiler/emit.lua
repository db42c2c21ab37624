-- Writes a graph as the body of an OpenCL C function, for one work-item or for several lanes.
--
-- Lanes run the entry and exit blocks in step, so that a stream is one access at its own place in
-- the program, and the blocks between one lane after another. The body expects `checked`, which
-- says whether to make the hoisted checks, `report`, and for a result `total` and `combine`.

local operations = require "hpxcl.compiler.operations"
local streams = require "hpxcl.compiler.streams"

local COMPONENTS = { "x", "y", "z", "w" }

---@class hpxcl.compiler.Writer
---@field unit hpxcl.compiler.Unit
---@field lanes integer
---@field lines string[]
---@field numbers table<table, integer> of nodes and blocks
---@field nodes table[] those with a variable
---@field targets table<string, true> the labels that are jumped to
---@field line integer? the Lua line of the last statement
---@field can_fail boolean?
local Writer = {}
Writer.__index = Writer

function Writer:add(format, ...) table.insert(self.lines, "  " .. format:format(...)) end

function Writer:suffix(lane) return self.lanes > 1 and "_" .. lane or "" end

function Writer:name(node, lane)
  if node.op == "constant" then return self.unit:literal(node.value) end
  if node.op == "parameter" then return node.c_name end
  if node.op == "input" then
    return lane > 1 and ("(%s + %d)"):format(node.name, lane - 1) or node.name
  end
  if not self.numbers[node] then
    table.insert(self.nodes, node)
    self.numbers[node] = #self.nodes
  end
  return "v" .. self.numbers[node] .. self:suffix(lane)
end

function Writer:label(block, lane) return "block" .. self.numbers[block] .. self:suffix(lane) end

function Writer:code(node, lane)
  local operation = operations[node.op]
  if operation.declares then self.unit:declare((operation.declares:gsub("%$(%a+)", node))) end
  local code = operation.code:gsub("%$(%a+)", node)
  return (code:gsub("%$(%d)", function(n) return self:name(node[tonumber(n)], lane) end))
end

function Writer:check(node, lane)
  local condition = (node.is_hoisted and "checked && (%s)" or "%s"):format(self:code(node, lane))
  local detail = node[1].kind == "integer" and self:name(node[1], lane) or 0
  local message = self.unit:message(node)
  self:add("if (%s) { message = %d; detail = %s; goto failed; }", condition, message, detail)
  self.can_fail = true
end

function Writer:statement(node, lane)
  if operations[node.op].fails then return self:check(node, lane) end
  if not node.kind then return self:add("%s;", self:code(node, lane)) end
  self:add("%s = %s;", self:name(node, lane), self:code(node, lane))
end

function Writer:stream(node)
  local width = math.min(streams.ACCESS_BYTES // node.size, self.lanes)
  local vector = node.type .. width
  for first = 1, self.lanes, width do
    local address = ("(__global %s *)%s + (%s - 1)"):format(
      node.type,
      self:name(node[1], 1),
      self:name(node[2], first)
    )
    local copies = {}
    for n = 1, width do
      copies[n] = node.op == "load"
          and ("%s = v.%s;"):format(self:name(node, first + n - 1), COMPONENTS[n])
        or ("v.%s = (%s)%s;"):format(COMPONENTS[n], node.type, self:name(node[3], first + n - 1))
    end
    if node.op == "load" then
      self:add("{ %s v = lua_load_%s(%s); %s }", vector, vector, address, table.concat(copies, " "))
    else
      self:add(
        "{ %s v; %s lua_store_%s(%s, v); }",
        vector,
        table.concat(copies, " "),
        vector,
        address
      )
    end
  end
end

function Writer:statements(block, first_lane, last_lane)
  for _, node in ipairs(block.nodes) do
    if node.line and node.line ~= self.line then self:add("// line %d", node.line) end
    self.line = node.line
    if node.is_stream and self.lanes > 1 then
      self:stream(node)
    else
      for lane = first_lane, last_lane do
        self:statement(node, lane)
      end
    end
  end
end

-- An edge's moves happen at once, so a phi that one sets and another reads is saved first.
function Writer:edge(edge, lane, following)
  local is_set, saves, moves = {}, {}, {}
  for _, move in ipairs(edge.moves) do
    local value = self:name(move.value, lane)
    if is_set[move.value] then
      saves[#saves + 1] = ("%s old%d = %s;"):format(
        self.unit:type_of(move.value),
        #saves + 1,
        value
      )
      value = "old" .. #saves
    end
    moves[#moves + 1], is_set[move.phi] =
      ("%s = %s;"):format(self:name(move.phi, lane), value), true
  end
  if edge.block ~= following then
    self.targets[self:label(edge.block, lane)] = true
    moves[#moves + 1] = ("goto %s;"):format(self:label(edge.block, lane))
  end
  local code = table.concat(table.move(moves, 1, #moves, #saves + 1, saves), " ")
  return #saves > 1 and "{ " .. code .. " }" or code
end

function Writer:jumps(block, lane, following)
  local taken, rest, test = block.edges[1], block.edges[2], "if (%s) %s"
  if not block.condition then
    rest = taken
  elseif taken.block == following then
    taken, rest, test = rest, taken, "if (!%s) %s"
  end
  if block.condition then
    self:add(test, self:name(block.condition, lane), self:edge(taken, lane))
  end
  local code = self:edge(rest, lane, following)
  if code ~= "" then self:add("%s", code) end
end

function Writer:blocks(blocks)
  self:statements(blocks[1], 1, self.lanes)
  if #blocks == 1 then return end
  for lane = 1, self.lanes do
    for n = 2, #blocks do
      self:jumps(blocks[n - 1], lane, blocks[n])
      table.insert(self.lines, self:label(blocks[n], lane) .. ":;")
      if n < #blocks then self:statements(blocks[n], lane, lane) end
    end
  end
  self:statements(blocks[#blocks], 1, self.lanes)
end

-- All variables come first: C++ lets no jump pass an initialisation.
function Writer:declarations()
  local lines, types, names = {}, {}, {}
  for _, node in ipairs(self.nodes) do
    local type = self.unit:type_of(node)
    if not names[type] then
      types[#types + 1], names[type] = type, {}
    end
    for lane = 1, self.lanes do
      table.insert(names[type], self:name(node, lane))
    end
  end
  for n, type in ipairs(types) do
    lines[n] = ("  %s %s;"):format(type, table.concat(names[type], ", "))
  end
  if self.can_fail then lines[#lines + 1] = "  int message;\n  long detail;" end
  return lines
end

local emit = {}

---@param unit hpxcl.compiler.Unit
---@param graph hpxcl.compiler.Graph
---@param lanes integer
---@return string
function emit.body(unit, graph, lanes)
  local writer = { unit = unit, lanes = lanes, lines = {}, numbers = {}, nodes = {}, targets = {} }
  setmetatable(writer, Writer)
  for n, block in ipairs(graph.blocks) do
    writer.numbers[block] = n
  end
  writer:blocks(graph.blocks)
  for lane = 1, graph.result and lanes or 0 do
    writer:add("*total = combine(*total, %s);", writer:name(graph.result, lane))
  end
  if writer.can_fail then writer:add "return;\nfailed:\n  lua_fail(report, message, detail);" end
  local lines = writer:declarations()
  for _, line in ipairs(writer.lines) do
    local label = line:match "^(block[%d_]+):;$"
    if not label or writer.targets[label] then lines[#lines + 1] = line end
  end
  return table.concat(lines, "\n")
end

return emit
