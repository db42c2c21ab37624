-- Turns Lua 5.4's 83 opcodes into a linked list of fewer, more regular instructions.
--
-- An instruction has a `name`, its `pc`, the `next` one and, if it can jump, a `target`. It writes
-- register `a`. Its operands are { register = n }, { upvalue = n } or { constant = value }.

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

local NO_STRINGS = "strings are not supported; use numbers or booleans"
local LAST_SHORT_CONSTANT, LONGEST_SHORT_STRING = 255, 40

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
local function either(i, constants) return i.k and constant(constants[i.c]) or register(i.c) end

-- Counts are stored plus one; zero, here nil, means "as many as there are".
local function count(field) return field > 0 and field - 1 or nil end

local function move(from) return { name = "move", from } end
local function index(object, key) return { name = "index", object, key } end
local function assign(object, key, value) return { name = "assign", object, key, value } end
local function binary(operator, x, y) return { name = "binary", operator = operator, x, y } end
local function refuse(reason) return { name = "refuse", reason = reason } end

-- A test is followed by a jump, which it takes when its outcome is `when`, and otherwise skips.
local function conditional(i, instruction)
  instruction.when, instruction.jump, instruction.skip = i.k, 0, 1
  return instruction
end

local function compare(i, operator, x, y)
  return conditional(i, { name = "compare", operator = operator, x, y })
end

-- A field's name is loaded like any other string when it does not fit in an operand.
local function load_constant(number, constants)
  local value = constants[number]
  local fits = type(value) == "string" and #value <= LONGEST_SHORT_STRING
  return fits and number <= LAST_SHORT_CONSTANT and refuse(NO_STRINGS) or move(constant(value))
end

local decode = {}

function decode.MOVE(i) return move(register(i.b)) end
function decode.LOADI(i) return move(constant(i.sbx)) end
function decode.LOADF(i) return move(constant(i.sbx + 0.0)) end
function decode.LOADK(i, k) return load_constant(i.bx, k) end
function decode.LOADKX(_, k, next_word) return load_constant(next_word >> 7, k) end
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

for name in ("add sub mul mod pow div idiv band bor bxor shl shr"):gmatch "%S+" do
  decode[name:upper()] = function(i) return binary(name, register(i.b), register(i.c)) end
  decode[name:upper() .. "K"] = function(i, constants)
    return binary(name, register(i.b), constant(constants[i.c]))
  end
end
function decode.ADDI(i) return binary("add", register(i.b), constant(i.sc)) end
function decode.SHRI(i) return binary("shr", register(i.b), constant(i.sc)) end
function decode.SHLI(i) return binary("shl", constant(i.sc), register(i.b)) end

for name in ("unm bnot not len"):gmatch "%S+" do
  decode[name:upper()] = function(i) return { name = "unary", operator = name, register(i.b) } end
end

function decode.JMP(i) return { name = "nothing", skip = i.sj } end
function decode.EQ(i) return compare(i, "eq", register(i.a), register(i.b)) end
function decode.LT(i) return compare(i, "lt", register(i.a), register(i.b)) end
function decode.LE(i) return compare(i, "le", register(i.a), register(i.b)) end
function decode.EQK(i, k) return compare(i, "eq", register(i.a), constant(k[i.b])) end
function decode.EQI(i) return compare(i, "eq", register(i.a), constant(i.sb)) end
function decode.LTI(i) return compare(i, "lt", register(i.a), constant(i.sb)) end
function decode.LEI(i) return compare(i, "le", register(i.a), constant(i.sb)) end
function decode.GTI(i) return compare(i, "lt", constant(i.sb), register(i.a)) end
function decode.GEI(i) return compare(i, "le", constant(i.sb), register(i.a)) end
function decode.TEST(i) return conditional(i, { name = "test", register(i.a) }) end
function decode.TESTSET(i) return conditional(i, { name = "test", register(i.b) }) end

function decode.CALL(i) return { name = "call", count = count(i.b), results = count(i.c) } end
function decode.TAILCALL(i) return { name = "call", count = count(i.b) } end -- a RETURN follows
function decode.RETURN(i) return { name = "leave", count = count(i.b) } end
function decode.RETURN0() return { name = "leave", count = 0 } end
function decode.RETURN1() return { name = "leave", count = 1 } end
function decode.VARARG(i) return { name = "vararg", results = count(i.c) } end
function decode.CLOSURE(i) return { name = "closure", child = i.bx + 1 } end
function decode.CLOSE() return { name = "close" } end

function decode.FORPREP(i) return { name = "for_start", jump = i.bx + 1 } end
function decode.FORLOOP(i) return { name = "for_step", jump = -i.bx } end

function decode.CONCAT() return refuse(NO_STRINGS) end
function decode.TBC() return refuse "<close> variables are not supported; remove the attribute" end
function decode.TFORPREP() return refuse "generic 'for' is not supported; use a numeric 'for'" end
function decode.NEWTABLE()
  return refuse "new tables are not supported; use locals, or a buffer made outside the kernel"
end

-- Only metamethods, refused instructions and the virtual machine's bookkeeping need other opcodes.
local function decode_word(i, constants, next_word)
  return decode[i.opcode] and decode[i.opcode](i, constants, next_word) or { name = "nothing" }
end

-- Both ways into a loop's body pass through one instruction that sets its variable. It cannot be
-- the body's first, to which the body itself may jump.
local function insert_loop_variable(start, step)
  local variable = { name = "for_variable", a = start.a, pc = start.pc, next = start.next }
  variable.order, variable.line, variable.is_target = start.pc + 0.5, start.line, true
  variable.start, step.start = start, start
  start.next, step.target = variable, variable
end

local function link(list)
  for pc, instruction in ipairs(list) do
    instruction.next = list[pc + 1 + (instruction.skip or 0)]
    if instruction.skip then instruction.next.is_target = true end
    if instruction.jump then
      instruction.target = list[pc + 1 + instruction.jump]
      instruction.target.is_target = true
    end
  end
  for pc, instruction in ipairs(list) do
    if instruction.name == "for_step" then
      insert_loop_variable(list[pc + instruction.jump], instruction)
    end
  end
end

local first_of = setmetatable({}, { __mode = "k" })

local instructions = { NO_STRINGS = NO_STRINGS }

---The first instruction of a prototype: the same object every time.
---@param prototype hpxcl.compiler.Prototype
---@return table
function instructions.first(prototype)
  if first_of[prototype] then return first_of[prototype] end
  local list, code = {}, prototype.code
  for pc, word in ipairs(code) do
    local i = fields(word)
    local instruction = decode_word(i, prototype.constants, code[pc + 1])
    instruction.a, instruction.pc, instruction.order = i.a, pc, pc
    instruction.line = prototype.lines[pc]
    list[pc] = instruction
  end
  link(list)
  first_of[prototype] = list[1]
  return list[1]
end

return instructions
