-- Finds the data that a launch assigns whole and does not read, so that its old contents are not
-- needed.

local LENGTH = require("hpxcl.compiler.front.values").LENGTH

local function is_whole(cover, space, given)
  for axis = 1, #cover do
    local index, length = cover[axis], cover.data[LENGTH[axis]]
    local dimension = index.dimension
    local first, count =
      dimension and space[2 * dimension - 1] or 0, dimension and space[2 * dimension] or 1
    if first + index.shift ~= 1 or count ~= (length.value or given[length]) then return false end
  end
  return true
end

local function pointers_of(plan, whole_covers)
  local pointers = {}
  local function add(pointer) pointers[pointer] = not plan.uses.read[pointer] or nil end
  for _, pointer in ipairs(plan.filled or {}) do
    add(pointer)
  end
  if plan.out then add(plan.out) end
  for n, cover in ipairs(plan.covers) do
    if whole_covers >> n & 1 == 1 then add(cover.data.pointer) end
  end
  return pointers
end

---Launches that overwrite the same pointers get the same table.
---@alias hpxcl.parallel.Overwrites fun(space: table, given: table): table<hpxcl.ir.Node, true>

---@param plan hpxcl.compiler.Plan
---@return hpxcl.parallel.Overwrites
return function(plan)
  local covers, known = plan.covers, {}
  return function(space, given)
    local whole_covers = 0 -- a bit for each; a plan has at most 32
    for n = 1, #covers do
      if is_whole(covers[n], space, given) then whole_covers = whole_covers | 1 << n end
    end
    known[whole_covers] = known[whole_covers] or pointers_of(plan, whole_covers)
    return known[whole_covers]
  end
end
