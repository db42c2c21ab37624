-- The launchers of what has been compiled, by the fingerprints of the functions.

local compiler = require "hpxcl.compiler"
local launcher = require "hpxcl.parallel.launcher"

local MAX_LAUNCHERS = 2048 -- then the cache starts afresh: scripts may `load` without end
local MAX_SPECIALISED = 4 -- launchers of one function; later ones suit lists of any length

local by_key, count = {}, 0

local cache = {}

---@param space hpxcl.parallel.Space
---@param reduction string?
---@return hpxcl.compiler.Mode
function cache.mode_of(space, reduction)
  return {
    dimensions = space.dimensions,
    precision = space.precision,
    is_fast = space.is_fast,
    reduction = reduction,
  }
end

local function compile(key, fn, space, reduction)
  local mode = cache.mode_of(space, reduction)
  mode.keeps_changing = #(by_key[key] or {}) >= MAX_SPECIALISED
  local plan = compiler.plan(fn, mode, space.into)
  local entry = { reduction = reduction, form = space.form, launch = launcher.new(plan) }
  if count == MAX_LAUNCHERS then
    by_key, count = {}, 0
  end
  by_key[key], count = by_key[key] or {}, count + 1
  table.insert(by_key[key], 1, entry)
  return entry.launch(fn, space) or launcher.refuse()
end

---Launches a function, and compiles it first if no launcher fits what it captures.
---@param key integer
---@param fn function
---@param space hpxcl.parallel.Space
---@param reduction string?
---@return any future
function cache.run(key, fn, space, reduction)
  local entries = by_key[key]
  for n = 1, entries and #entries or 0 do
    local entry = entries[n]
    if entry.reduction == reduction and entry.form == space.form then
      local future = entry.launch(fn, space)
      if future then return future end
    end
  end
  return compile(key, fn, space, reduction)
end

return cache
