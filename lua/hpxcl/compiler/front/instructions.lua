-- Turns Lua 5.4's 83 opcodes into a linked list of fewer, more regular instructions.

---Its list items are its operands: { register = n }, { upvalue = n } or { constant = value }.
---@class hpxcl.front.Instruction
---@field name string of its handler in semantics.lua
---@field a integer the register that it writes, or the first of those that it works on
---@field pc integer
---@field order number where it comes among the others: only loops jump to an earlier one
---@field line integer?
---@field next hpxcl.front.Instruction?
---@field target hpxcl.front.Instruction? if it can jump
---@field rank integer? its place among the `starts`, if a block starts with it
---@field last_rank integer? of the last block of the loop that starts with it
---@field [string] any

---@class hpxcl.front.Code
---@field list hpxcl.front.Instruction[] in order
---@field starts hpxcl.front.Instruction[] the first instructions of the blocks, in order

local OPCODES = {}
for name in
  ([[
  MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL GETTABUP
  GETTABLE GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF ADDI ADDK SUBK MULK MODK
  POWK DIVK IDIVK BANDK BORK BXORK SHRI SHLI ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR
  MMBIN MMBINI MMBINK UNM BNOT NOT LEN CONCAT CLOSE TBC JMP EQ LT LE EQK EQI LTI LEI GTI GEI TEST
  TESTSET CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL TFORLOOP SETLIST
  CLOSURE VARARG VARARGPREP EXTRAARG]]):gmatch "%S+"
do
  OPCODES[#OPCODES + 1] = name
end

local function fields(word)
  local b, c, bx = word >> 16 & 0xff, word >> 24, word >> 15
  return {
    opcode = OPCODES[(word & 0x7f) + 1],
    a = word >> 7 & 0xff,
    k = word >> 15 & 1 == 1,
    b = b,
    c = c,
    sb = b - 0x7f,
    sc = c - 0x7f,
    bx = bx,
    sbx = bx - 0xffff,
    sj = (word >> 7) - 0xffffff,
  }
end

local function register(n) return { register = n } end
local function upvalue(n) return { upvalue = n + 1 } end
local function constant(value) return { constant = value } end
local function immediate(i) return constant(i.c == 1 and i.sb + 0.0 or i.sb) end
local function either(i, constants) return i.k and constant(constants[i.c]) or register(i.c) end

-- Counts are stored plus one; zero, here nil, means "as many as there are".
local function count(field) return field > 0 and field - 1 or nil end

local function move(from) return { name = "move", from } end
local function index(object, key) return { name = "index", object, key } end
local function assign(object, key, value) return { name = "assign", object, key, value } end
local function binary(operator, x, y) return { name = "binary", operator = operator, x, y } end

-- A test is followed by a jump, which it takes when its outcome is `when`, and otherwise skips.
local function conditional(i, instruction)
  instruction.when, instruction.jump, instruction.skip = i.k, 0, 1
  return instruction
end

local function compare(i, operator, x, y)
  return conditional(i, { name = "compare", operator = operator, x, y })
end

local decode = {}

function decode.MOVE(i) return move(register(i.b)) end
function decode.LOADI(i) return move(constant(i.sbx)) end
function decode.LOADF(i) return move(constant(i.sbx + 0.0)) end
function decode.LOADK(i, k) return move(constant(k[i.bx])) end
function decode.LOADKX(_, k, next_word) return move(constant(k[next_word >> 7])) end
function decode.LOADFALSE() return move(constant(false)) end
function decode.LFALSESKIP() return { name = "move", skip = 1, constant(false) } end
function decode.LOADTRUE() return move(constant(true)) end
function decode.LOADNIL(i) return { name = "clear", count = i.b + 1 } end
function decode.GETUPVAL(i) return move(upvalue(i.b)) end
function decode.SETUPVAL(i) return { name = "set_upvalue", upvalue = i.b + 1, register(i.a) } end

function decode.GETTABUP(i, k) return index(upvalue(i.b), constant(k[i.c])) end
function decode.GETTABLE(i) return index(register(i.b), register(i.c)) end
function decode.GETI(i) return index(register(i.b), constant(i.c)) end
function decode.GETFIELD(i, k) return index(register(i.b), constant(k[i.c])) end
function decode.SETTABUP(i, k) return assign(upvalue(i.a), constant(k[i.b]), either(i, k)) end
function decode.SETTABLE(i, k) return assign(register(i.a), register(i.b), either(i, k)) end
function decode.SETI(i, k) return assign(register(i.a), constant(i.b), either(i, k)) end
function decode.SETFIELD(i, k) return assign(register(i.a), constant(k[i.b]), either(i, k)) end
function decode.SELF(i, k) return { name = "method", register(i.b), either(i, k) } end

-- Lua may swap an operator's operands, or turn `x - 1` into `x + -1`. The instruction after it,
-- which calls the metamethod, has them as they were written.
local FIRST_EVENT = 6
local EVENTS =
  { "add", "sub", "mul", "mod", "pow", "div", "idiv", "band", "bor", "bxor", "shl", "shr" }

local function decode_operator(_, constants, next_word)
  local i = fields(next_word)
  local x, y = register(i.a), register(i.b)
  if i.opcode ~= "MMBIN" then y = constant(i.opcode == "MMBINI" and i.sb or constants[i.b]) end
  local operator = EVENTS[i.c - FIRST_EVENT + 1]
  local instruction = i.k and binary(operator, y, x) or binary(operator, x, y)
  -- Lua subtracts a small literal from a number by adding its negative, so -0.0 - 0 is 0.0.
  instruction.adds_zero = i.opcode == "MMBINI" and operator == "sub" and i.sb == 0
  return instruction
end

for opcode in ("ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR"):gmatch "%S+" do
  decode[opcode], decode[opcode .. "K"] = decode_operator, decode_operator
end
for opcode in ("ADDI SHRI SHLI SHL SHR"):gmatch "%S+" do
  decode[opcode] = decode_operator
end

for opcode, operator in pairs { UNM = "unm", BNOT = "bnot", NOT = "not", LEN = "len" } do
  decode[opcode] = function(i) return { name = "unary", operator = operator, register(i.b) } end
end

function decode.JMP(i) return { name = "nothing", skip = i.sj } end
function decode.EQ(i) return compare(i, "eq", register(i.a), register(i.b)) end
function decode.LT(i) return compare(i, "lt", register(i.a), register(i.b)) end
function decode.LE(i) return compare(i, "le", register(i.a), register(i.b)) end
function decode.EQK(i, k) return compare(i, "eq", register(i.a), constant(k[i.b])) end
function decode.EQI(i) return compare(i, "eq", register(i.a), constant(i.sb)) end
function decode.LTI(i) return compare(i, "lt", register(i.a), immediate(i)) end
function decode.LEI(i) return compare(i, "le", register(i.a), immediate(i)) end
function decode.GTI(i) return compare(i, "lt", immediate(i), register(i.a)) end
function decode.GEI(i) return compare(i, "le", immediate(i), register(i.a)) end
function decode.TEST(i) return conditional(i, { name = "test", register(i.a) }) end
function decode.TESTSET(i) return conditional(i, { name = "test", register(i.b) }) end

function decode.CALL(i) return { name = "call", count = count(i.b), results = count(i.c) } end
function decode.TAILCALL(i) return { name = "call", count = count(i.b), is_tail = true } end
function decode.RETURN(i) return { name = "leave", count = count(i.b) } end
function decode.RETURN0() return { name = "leave", count = 0 } end
function decode.RETURN1() return { name = "leave", count = 1 } end
function decode.VARARG(i) return { name = "vararg", results = count(i.c) } end
function decode.CLOSURE(i) return { name = "closure", child = i.bx + 1 } end
function decode.CLOSE() return { name = "close" } end

function decode.FORPREP(i) return { name = "for_start", jump = i.bx + 1 } end
function decode.FORLOOP(i) return { name = "for_step", jump = -i.bx } end

function decode.TFORPREP(i) return { name = "nothing", skip = i.bx } end
function decode.TFORCALL(i) return { name = "iterate", results = i.c } end
function decode.TFORLOOP(i) return { name = "nothing", skip = -i.bx } end

function decode.CONCAT(i) return { name = "concatenate", count = i.b } end
function decode.TBC() return { name = "to_be_closed" } end
function decode.NEWTABLE() return { name = "new_table" } end

function decode.SETLIST(i, _, next_word)
  local before = i.c + (i.k and (next_word >> 7) * 256 or 0)
  return { name = "set_list", count = i.b > 0 and i.b or nil, before = before }
end

for opcode in ("MMBIN MMBINI MMBINK VARARGPREP EXTRAARG"):gmatch "%S+" do
  decode[opcode] = function() return { name = "nothing" } end
end

-- Both ways into a numeric loop's body pass through one instruction that sets its variable. It
-- cannot be the body's first, to which the body itself may jump.
local function insert_loop_variable(list, start, step)
  local variable = { name = "for_variable", a = start.a, pc = start.pc, next = start.next }
  variable.order, variable.line = start.pc + 0.5, start.line
  start.next, step.target, list[#list + 1] = variable, variable, variable
end

-- A generic loop calls its iterator after the body. Here that comes first, as the loop's header.
local function move_iteration(list, iterate)
  local body = list[iterate.pc + 1].next
  iterate.order, iterate.line = body.pc - 0.5, list[body.pc - 1].line
  iterate.next, iterate.target = body, list[iterate.pc + 2]
end

local function link(list)
  for pc, instruction in ipairs(list) do
    if instruction.name ~= "leave" then
      instruction.next = list[pc + 1 + (instruction.skip or 0)]
    end
    if instruction.jump then instruction.target = list[pc + 1 + instruction.jump] end
  end
  for pc = 1, #list do
    local instruction = list[pc]
    if instruction.name == "for_step" then
      insert_loop_variable(list, list[pc + instruction.jump], instruction)
    end
    if instruction.name == "iterate" then move_iteration(list, instruction) end
    if instruction.when ~= nil then instruction.target = instruction.target.next end
  end
  table.sort(list, function(a, b) return a.order < b.order end)
end

local function find_starts(list)
  local is_start, starts = { [list[1]] = true }, {}
  for n, instruction in ipairs(list) do
    local following = instruction.next
    if instruction.target then is_start[instruction.target] = true end
    if following and (instruction.target or following ~= list[n + 1]) then
      is_start[following] = true
    end
  end
  for _, instruction in ipairs(list) do
    if is_start[instruction] then
      table.insert(starts, instruction)
      instruction.rank = #starts
    end
  end
  return starts
end

-- Loops made with `goto` may overlap. The earlier is then stretched to hold the later.
local function find_loops(list, starts)
  local rank
  for _, instruction in ipairs(list) do
    rank = instruction.rank or rank
    for _, successor in ipairs { instruction.next, instruction.target } do
      if successor.order <= instruction.order then successor.last_rank = rank end
    end
  end
  for first = #starts, 1, -1 do
    local header, inner = starts[first], first + 1
    while header.last_rank and inner <= header.last_rank do
      local last = starts[inner].last_rank or inner
      header.last_rank, inner = math.max(header.last_rank, last), last + 1
    end
  end
end

local decoded = setmetatable({}, { __mode = "k" })

local instructions = {}

---A prototype's code: the same object every time.
---@param prototype hpxcl.front.Prototype
---@return hpxcl.front.Code
function instructions.of(prototype)
  if decoded[prototype] then return decoded[prototype] end
  local list, words = {}, prototype.code
  for pc, word in ipairs(words) do
    local i = fields(word)
    if not i.opcode then
      error(("the function has the unknown opcode %d"):format(word & 0x7f), 0)
    end
    local instruction = decode[i.opcode](i, prototype.constants, words[pc + 1])
    instruction.a, instruction.pc, instruction.order = i.a, pc, pc
    instruction.line = prototype.lines[pc]
    list[pc] = instruction
  end
  link(list)
  local starts = find_starts(list)
  find_loops(list, starts)
  decoded[prototype] = { list = list, starts = starts }
  return decoded[prototype]
end

return instructions
