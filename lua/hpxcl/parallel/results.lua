-- Brings a total of several parts to the script, from the words that its kernel left.

local core = require "hpxcl.core"

local FORMATS = { integer = "i8", boolean = "B", f32 = "f", f64 = "d" }

local results = {}

local function build(outline, parts, metatables)
  if outline.at then return parts[outline.at] end
  local made = {}
  for n, key in ipairs(outline.keys) do
    made[key] = build(outline[n], parts, metatables)
  end
  return setmetatable(made, metatables[outline.metatable.capture])
end

local function decode(plan, bytes, metatables)
  local parts, list, witness = {}, {}, plan.words.witness
  for n, part in ipairs(plan.identity) do
    parts[n] = string.unpack(FORMATS[part.kind] or FORMATS[plan.mode.precision], bytes, 8 * n - 7)
    if part.kind == "boolean" then parts[n] = parts[n] ~= 0 end
  end
  if witness and parts[witness] == plan.identity[witness].value then return nil end
  for n, outline in ipairs(plan.words.results) do
    list[n] = build(outline, parts, metatables)
  end
  return table.unpack(list)
end

---The future of `finish(...)` with the results of a future, which is its earlier step.
---@param future any
---@param finish function
---@return any future
function results.after(future, finish) return core.add_step(future:next(finish), future) end

---@param plan hpxcl.compiler.Plan
---@param launched any the kernel's future
---@param words any the buffer that it writes, which this closes
---@param metatables table<hpxcl.front.Capture, table>
---@return any future
function results.read(plan, launched, words, metatables)
  local both = core.all { launched, words:read() }
  words:close()
  local future = both:next(function(list) return decode(plan, list[2]:bytes(), metatables) end)
  return core.add_step(future, launched)
end

return results
