-- A form is what the values that meet in one place have in common. It learns from each, and only
-- ever widens. Merging makes a phi for each of its leaves; a stored table, a private array.

local node = require "hpxcl.compiler.ir.node"
local values = require "hpxcl.compiler.front.values"

local MAX_NESTING = 6 -- tables deeper than this are linked in a loop or a cycle

---Its list items are its variants, one for each category.
---@class hpxcl.front.Form
---@field [integer] hpxcl.front.Variant
---@field by_category table<any, hpxcl.front.Variant>

---@class hpxcl.front.Variant
---@field category any
---@field only hpxcl.front.Value? the one value that it has met, if that needs no merging
---@field model hpxcl.front.Value? otherwise a value like all that it has met
---@field keys any[]? of the parts, or of a table's fields
---@field parts table<any, hpxcl.front.Form>?
---@field sites table<hpxcl.front.Site, true>? of tables

---@class hpxcl.front.Learner
---@field heap table<hpxcl.front.Value, hpxcl.front.Record> of the path that the values come from
---Whether it needs no merging if it is the only one.
---@field is_lasting fun(value: hpxcl.front.Value): boolean?
---@field reject fun(record: hpxcl.front.Record) called for a table that is nested too deeply
---@field max_nesting integer?
---@field has_widened boolean?

local forms = {}

---@return hpxcl.front.Form
function forms.new() return { by_category = {} } end

local function learn_parts(learner, variant, keys, parts, depth)
  for _, key in ipairs(keys) do
    if not variant.parts[key] then
      variant.parts[key], learner.has_widened = forms.new(), true
      table.insert(variant.keys, key)
    end
  end
  for _, key in ipairs(variant.keys) do
    forms.learn(learner, variant.parts[key], parts[key] or values.NIL, depth)
  end
end

local function learn_table(learner, variant, object, depth)
  local record = learner.heap[object]
  if not variant.model then
    variant.model, variant.keys, variant.parts, variant.sites = object, {}, {}, {}
  end
  for site in pairs(record.sites) do
    if not variant.sites[site] then
      variant.sites[site], learner.has_widened = true, true
    end
  end
  learn_parts(learner, variant, record.keys, record.fields, depth + 1)
end

local function learn_mixed(learner, variant, number, depth)
  local blank = node.blank
  local parts = number
  if number.kind ~= "mixed" then
    -- Its own parts are not made yet, so these stand in for anything of their kinds.
    parts = {
      float = node.new("phi", "float"),
      integer = blank "integer",
      is_integer = node.constant(number.kind == "integer"),
    }
    parts.float.block = {} --[[@as any]]
    if number.kind == "integer" then parts.integer = number end
  end
  learn_parts(learner, variant, values.kinds.mixed.parts(number), parts, depth)
end

local function widen(learner, variant, value, depth)
  if value.kind == "table" then return learn_table(learner, variant, value, depth) end
  local kind = values.kind_of(value)
  local model = variant.model or value
  if kind.join then model = kind.join(model, value) end
  if model ~= variant.model then
    local has_other_parts = not variant.model
      or model.kind ~= variant.model.kind
      or (model.copy ~= nil) ~= (variant.model.copy ~= nil)
    if has_other_parts then
      variant.keys, variant.parts = {}, {}
    end
    variant.model, learner.has_widened = model, true
  end
  local parts = values.kind_of(model).parts
  if model.kind == "mixed" then return learn_mixed(learner, variant, value, depth) end
  if model.copy and not value.copy then return end
  if parts then learn_parts(learner, variant, parts(model), value, depth) end
  if model.is_there then forms.learn(learner, variant.parts.is_there, node.blank "boolean") end
end

---Widens a form, if need be, to hold a value. A form that has widened may have forgotten what it
---learnt before, so its values must be shown to it again.
---@param learner hpxcl.front.Learner
---@param form hpxcl.front.Form
---@param value hpxcl.front.Value
---@param depth integer?
function forms.learn(learner, form, value, depth)
  for _, item in ipairs(values.alternatives(value)) do
    local category = values.category(item)
    local variant = form.by_category[category]
    local is_lasting = values.kind_of(item).is_constant or learner.is_lasting(item)
    local is_too_deep = item.kind == "table"
      and (depth or 0) >= (learner.max_nesting or MAX_NESTING)
    if is_too_deep and not (is_lasting and (not variant or variant.only == item)) then
      learner.reject(learner.heap[item])
    end
    if not variant then
      variant = { category = category, only = is_lasting and item or nil }
      form[#form + 1], form.by_category[category], learner.has_widened = variant, variant, true
    end
    local only = variant.only
    if only and not (is_lasting and (only == item or values.kind_of(item).is_constant)) then
      variant.only, learner.has_widened = nil, true
      if only.kind ~= "table" then widen(learner, variant, only, depth or 0) end
    end
    if not variant.only then widen(learner, variant, item, depth or 0) end
  end
end

---Says how to make the pieces of a value of some form. `place` is where in the value they go.
---@class hpxcl.front.Maker
---@field leaf fun(kind: hpxcl.ir.Kind, place: table, is_tag: boolean?): hpxcl.ir.Node
---@field keep? fun(value: hpxcl.front.Value): boolean false if it no longer exists
---@field table? fun(record: hpxcl.front.Record, place: table): hpxcl.front.Value

local function inside(place, key)
  place[key] = place[key] or {}
  return place[key]
end
forms.inside = inside

local function make_variant(maker, variant, place)
  if variant.only then
    return (not maker.keep or maker.keep(variant.only)) and variant.only or nil
  end
  local model, parts = variant.model, {}
  if not variant.keys[1] and model.kind ~= "table" and not values.kind_of(model).parts then
    return maker.leaf(model.kind, place)
  end
  for _, key in ipairs(variant.keys) do
    parts[key] = forms.make(maker, variant.parts[key], inside(inside(place, "parts"), key))
  end
  if model.kind ~= "table" then return values.changed(model, parts) end
  local keys = table.move(variant.keys, 1, #variant.keys, 1, {})
  return maker.table({ fields = parts, keys = keys, sites = variant.sites }, place)
end

---A value of a form.
---@param maker hpxcl.front.Maker
---@param form hpxcl.front.Form
---@param place table
---@return hpxcl.front.Value
function forms.make(maker, form, place)
  local union = { kind = "union" }
  for _, variant in ipairs(form) do
    union[#union + 1] = make_variant(maker, variant, inside(place, variant.category))
  end
  if #union < 2 then return union[1] or values.NIL end
  union.tag = maker.leaf("integer", place, true)
  return union
end

---Says what to do with the pieces of a value that goes where `make` made another.
---@class hpxcl.front.Mover
---@field machine hpxcl.front.Machine
---@field leaf fun(target: hpxcl.ir.Node, source: hpxcl.ir.Node?) without a source, any will do
---@field table? fun(target: hpxcl.front.Value, source: hpxcl.front.Value?)

local function move_variant(mover, target, source)
  if target.op then return target.block and mover.leaf(target, source) end
  if target.kind == "table" then return mover.table(target, source) end
  local kind = values.kind_of(target)
  if not kind.parts or target.capture then return end
  if source and kind.convert then source = kind.convert(mover.machine.graph, source, target) end
  for _, key in ipairs(kind.parts(target)) do
    forms.move(mover, target[key], source and source[key])
  end
end

---@param mover hpxcl.front.Mover
---@param target hpxcl.front.Value made from a form that has learnt `source`
---@param source hpxcl.front.Value?
function forms.move(mover, target, source)
  if target.kind ~= "union" then return move_variant(mover, target, source) end
  local by_category = {}
  for _, item in ipairs(source and values.alternatives(source) or {}) do
    by_category[values.category(item)] = item
  end
  mover.leaf(target.tag, source and mover.machine:tag_of(source))
  for _, item in ipairs(target) do
    move_variant(mover, item, by_category[values.category(item)])
  end
end

return forms
