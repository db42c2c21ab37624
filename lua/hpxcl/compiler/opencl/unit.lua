-- What the functions of one program share: types, constants, texts and helper functions.
--
-- This folder is the only place that knows the target's language, OpenCL C. All its text goes
-- through `fill`, which replaces each $name.

local ELEMENT_TYPES = require "hpxcl.compiler.opencl.element_types"
local library = require "hpxcl.compiler.opencl.library"

local MAX_TEXT_BYTES = 48 * 1024 -- any device has 64 KiB of constant memory

---@class hpxcl.opencl.Unit
---@field precision "f32"|"f64"
---@field is_fast boolean?
---@field private texts string[]
---@field private offsets table<string, integer> where each starts
---@field private text_bytes integer
---@field private declarations table a list of texts, with each as a key too
local Unit = {}
Unit.__index = Unit

---@param template string
---@param ... table<string, any> searched in order
---@return string
function Unit.fill(template, ...)
  local scopes = { ... }
  local function value_of(name)
    for _, scope in ipairs(scopes) do
      if scope[name] then return scope[name] end
    end
    error("nothing for $" .. name)
  end
  return (template:gsub("%$([a-z0-9_]+)", value_of))
end

---@param mode { precision: "f32"|"f64", is_fast: boolean? }
---@return hpxcl.opencl.Unit
function Unit.new(mode)
  return setmetatable({
    precision = mode.precision,
    is_fast = mode.is_fast,
    texts = {},
    offsets = {},
    text_bytes = 0,
    declarations = {},
  }, Unit)
end

---Adds text, once, before the program's functions.
function Unit:declare(text)
  if not self.declarations[text] then table.insert(self.declarations, text) end
  self.declarations[text] = true
end

Unit.SPACES = { global = "__global", shared = "__local" }

local TYPES = { integer = "long", boolean = "int", global = "pointer", shared = "shared_pointer" }

---The type for a kind of node. A float's is no typedef, as that costs a kernel's signature a build.
---@param kind hpxcl.ir.Kind
---@return string
function Unit:type_of(kind)
  if kind == "float" then return self.precision == "f32" and "float" or "double" end
  local size, alignment = kind:match "^bytes_(%d+)_(%d+)$"
  if size then
    self:declare(
      ("typedef struct __attribute__((aligned(%s))) { uchar byte[%s]; } %s;"):format(
        alignment,
        size,
        kind
      )
    )
  end
  if kind:find "^floats" then return self:type_of "float" .. kind:match "%d+" end
  local element, count = kind:match "^(.+)x(%d)$"
  return TYPES[kind] or element and ELEMENT_TYPES[element] .. count or kind
end

function Unit:float_literal(value)
  local is_single = self.precision == "f32"
  if is_single then value = string.unpack("f", string.pack("f", value)) end
  if value ~= value then return "(real)NAN" end
  if math.abs(value) == math.huge then
    return value > 0 and "(real)INFINITY" or "(real)-INFINITY"
  end
  -- The locale may spell the decimal point otherwise.
  local digits = (is_single and "%.9g" or "%.17g"):format(value):gsub("[^0-9e+-]+", ".")
  return digits .. (digits:find "[.e]" and "" or ".0") .. (is_single and "f" or "")
end

---@param constant hpxcl.ir.Node
---@return string
function Unit:literal(constant)
  local value, kind = constant.value, constant.kind --[[@as string]]
  if kind == "boolean" then return value and "1" or "0" end
  if value == nil then
    return Unit.SPACES[kind] and "0" or ("(%s){{0}}"):format(self:type_of(kind))
  end
  if value == math.mininteger and kind == "integer" then return "MIN_INTEGER" end
  local text = kind == "float" and self:float_literal(value)
    or math.abs(value) < 1 << 31 and tostring(value)
    or value .. "L"
  return text:find "^%-" and "(" .. text .. ")" or text
end

---Where a text starts among the program's; nil if there is no room for it.
---@param text string
---@param is_optional boolean?
---@return integer?
function Unit:text(text, is_optional)
  if not self.offsets[text] then
    if is_optional and self.text_bytes > MAX_TEXT_BYTES then return nil end
    self.offsets[text], self.text_bytes = self.text_bytes, self.text_bytes + #text + 1
    table.insert(self.texts, text)
  end
  return self.offsets[text]
end

local function string_literal(text)
  local function octal(character) return ("\\%03o"):format(character:byte()) end
  return '"' .. text:gsub("[^A-Za-z0-9 .,:'%%!()/_-]", octal) .. '\\0"'
end

local PROLOGUE = [[
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__)) && !defined(__CUDACC__)
#define ON_CPU
#endif
// Elsewhere only atomics are sure to see what another group has written.
#if defined(ON_CPU) || defined(__CUDACC__) || defined(__NV_CL_C_VERSION)
#define VOLATILE_IS_SHARED
#endif
$arithmetic
#ifdef __clang__
#pragma clang diagnostic ignored "-Weverything"
#define MAY_ALIAS __attribute__((may_alias))
#else
#define MAY_ALIAS
#endif
#define INLINE static inline __attribute__((always_inline))
#define MAX_INTEGER 9223372036854775807L
#define MIN_INTEGER (-MAX_INTEGER - 1)
#define TWO_TO_63 ((real)9223372036854775808.0f)
typedef $real real;
typedef __global char *pointer;
typedef __local char *shared_pointer;]]

local EXACT = "#pragma OPENCL FP_CONTRACT OFF"
local FAST = [[
#if defined(ON_CPU) && __clang_major__ >= 11
#pragma clang fp contract(fast) reassociate(on)
#endif]]

local LONG_ATOMICS = [[
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable]]

---What OpenCL devices may lack, under the names in `dev:info()`.
---@alias hpxcl.opencl.Features { fp64: boolean?, atomics64: boolean? }

local function has_word(text, word)
  return text:find("%f[A-Za-z0-9_]" .. word .. "%f[^A-Za-z0-9_]") ~= nil
end

---The whole program, given its own functions.
---@param code string
---@return string source
---@return hpxcl.opencl.Features needs
function Unit:finish(code)
  local helpers = library.needed_by(code, self, Unit.fill)
  local all = table.concat(self.declarations, "\n") .. helpers .. code
  local needs = {
    fp64 = has_word(all, "double[0-9]*") or self.precision == "f64" and has_word(all, "real"),
    atomics64 = has_word(helpers, "atom_[a-z]+"),
  }
  if needs.atomics64 then self:declare(LONG_ATOMICS) end
  if #self.texts > 0 then
    local lines = { "__constant char texts[] =" }
    for n, text in ipairs(self.texts) do
      lines[n + 1] = "  " .. string_literal(text)
    end
    self:declare(table.concat(lines, "\n") .. ";")
  end
  local prologue = Unit.fill(PROLOGUE, {
    real = needs.fp64 and self:type_of "float" or "float",
    arithmetic = self.is_fast and FAST or EXACT,
  })
  return table.concat({ prologue, table.concat(self.declarations, "\n"), "", helpers, code }, "\n"),
    needs
end

return Unit
