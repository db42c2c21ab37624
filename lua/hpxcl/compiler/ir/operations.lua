-- Every operation that a node can be: what it takes and gives, and what else it does.

---Pointers are "global" or "shared", after their address space. "bytes_24_8" is a struct's
---contents, with their size and alignment, and "f32x4" is a vector.
---@alias hpxcl.ir.Kind "integer"|"float"|"boolean"|"global"|"shared"|string

---@class hpxcl.ir.Operation
---@field takes string[] kinds; also "pointer", "any", "same" (as the one before) and "..."
---@field gives hpxcl.ir.Kind|(fun(detail: any, ...: hpxcl.ir.Node): hpxcl.ir.Kind)|nil
---@field reads boolean? memory, so its value holds only until something `writes`
---@field writes boolean?
---@field is_kept boolean? it stays, in its place, even if nothing uses it
---@field is_guarded boolean? it is safe only behind the checks and branches that precede it
---@field commutes boolean?

---@type table<string, hpxcl.ir.Operation>
local operations = {}

local function define(names, takes, gives, properties)
  for name in names:gmatch "%S+" do
    local operation = { takes = {}, gives = gives }
    for kind in takes:gmatch "%S+" do
      table.insert(operation.takes, kind)
    end
    for property in (properties or ""):gmatch "%S+" do
      operation[property] = true
    end
    operations[name] = operation
  end
end

local function as_first(_, first) return first.kind end
local function as_second(_, _, second) return second.kind end
local function as_detail(detail) return detail.kind end

-- Leaves, which are in no block's list. A constant has a `value`. A parameter of the kernel says in
-- its detail where it comes from. An input is one of the work-item's indices, with its dimension as
-- the detail. A phi is set by the moves on the edges into its block.
define("constant parameter input phi", "")

-- Integers have 64 bits and wrap. `idiv` and `mod` round down; `remainder` is C's.
define("add mul band bor bxor", "integer integer", "integer", "commutes")
define("sub shl shr", "integer integer", "integer")
define("idiv mod remainder", "integer integer", "integer", "is_guarded")
define("unm bnot abs", "integer", "integer")
-- A second argument is the check that the float is whole, which runs only if this is used.
define("to_integer", "float ...", "integer")
define("saturate exponent", "float", "integer")

define("float_add float_mul", "float float", "float", "commutes")
define("float_sub float_div float_mod float_pow atan2 fmod", "float float", "float")
define("float_unm fabs floor ceil trunc sqrt rsqrt mantissa", "float", "float")
define("acos asin cos cosh exp log log10 log2 sin sinh tan tanh", "float", "float")
define("to_float", "integer", "float")
define("ldexp", "float integer", "float")
define("difference", "integer float", "float") -- has the sign of the exact one

define("eq", "any same", "boolean", "commutes")
define("lt le", "any same", "boolean")
define("ult", "integer integer", "boolean")
define("both either", "boolean boolean", "boolean", "commutes")
define("negate", "boolean", "boolean")
define("is_integer", "float", "boolean")
define("is_index", "integer integer", "boolean") -- from 1 to a length
define("is_between", "integer integer integer", "boolean")
define("has_room", "integer integer integer", "boolean") -- a counter, before its limit, for a step

define("min max", "any same", as_first)
define("select", "boolean any same", as_second)

-- The work-item fails unless the condition holds. The detail is an hpxcl.ir.Message, and the other
-- arguments are the values in it.
define("check", "boolean ...", nil, "is_kept")
-- False once the launch has failed or been cancelled. The detail is { cost }, of a turn.
define("poll", "", "boolean", "reads")
define("print", "...", nil, "is_kept")
define("text_byte", "integer", "integer", "is_guarded") -- of the detail, a string, from 0

-- Memory. Offsets count elements from 0, and the detail is an hpxcl.ir.Element.
define("advance", "pointer integer", as_first) -- by bytes
define("load", "pointer integer", as_detail, "reads is_guarded")
define("store", "pointer integer any", nil, "writes is_kept")
local ATOMIC = "reads writes is_kept"
define("atomic_add atomic_min atomic_max atomic_exchange", "pointer integer any", as_detail, ATOMIC)
define("atomic_cas", "pointer integer any same", as_detail, ATOMIC)

-- Whole structs and vectors: the detail is { kind, size, alignment } or { kind, element, count }.
define("load_bytes", "pointer boolean", as_detail, "reads is_guarded") -- only if that holds
define("store_bytes", "pointer any", nil, "writes is_kept")
define("extract", "any integer", as_detail, "is_guarded") -- from such bytes, at a byte's offset
define("load_vector", "pointer integer", as_detail, "reads is_guarded")
define("store_vector", "pointer integer ...", nil, "writes is_kept")
define("component", "any", as_detail) -- the detail is { kind, number }

-- The floats of all lanes, of a kind such as "floats16". `pack` takes one for each lane, or one for
-- all. The detail of `lanewise` has the `name` of the operation on floats that it is.
define("load_lanes", "pointer integer", as_detail, "reads is_guarded")
define("pack lanewise", "any ...", as_detail)

-- A work-item's private arrays: the detail is an hpxcl.ir.List. One that nothing reads is dropped.
define("list_load", "integer", as_detail, "reads is_guarded")
define("list_store", "integer any", nil, "writes")
define("list_clear", "integer integer", nil, "writes") -- from, up to
define("list_last", "integer integer", "integer", "reads is_guarded") -- from a base: last not 0
define("list_holds", "integer", "boolean", "reads")
-- How many tables of a pool there is room for, and how many elements in each. A launch decides.
define("pool_tables pool_elements", "", "integer")

-- Teams. An inner loop lies between `team_enter`, which takes its count, and `team_leave`. Both
-- have its hpxcl.ir.Region as their detail. Until passes/teams.lua, a team is one thread.
define("team_enter", "integer", nil, "writes is_kept")
define("team_leave", "", nil, "writes is_kept")
define("team_start", "integer", "integer") -- this thread's first turn in a loop of that count
define("team_size team_rank", "", "integer") -- the rank's detail is the size
define("team_is_live", "", "boolean") -- false in the teams that only fill up a block
define("team_reduce", "any", as_first, "is_kept") -- the detail names the reduction
define("team_share", "any", as_first, "is_kept") -- the leader's value
define("team_sync", "", nil, "writes is_kept")

define("bin_add", "integer any", nil, "is_kept") -- the detail is an hpxcl.ir.Bins
define("bin_load", "integer", as_detail, "reads is_guarded")
define("replay_count", "global", "integer") -- 0, unless the launch is recorded

return operations
