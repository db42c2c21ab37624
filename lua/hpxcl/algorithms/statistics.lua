-- Sums, means and extremes of all the elements, or along an axis. They are Lua kernels.

local core = require "hpxcl.core"
local elements = require "hpxcl.compiler.ir.elements"
local hpxcl = require "hpxcl"
local mistakes = require "hpxcl.mistakes"

local bad_argument, on_behalf = mistakes.bad_argument, mistakes.on_behalf

local KEYS = "after queue timed device"
local LEAST_SHARE = 4 -- of an axis, on average, for which a member has totals of its own
local COMPLEX = { complex64 = true, complex128 = true }

-- What an element `x` counts as -------------------------------------------------------------------

local function is_float(type) return elements[type] and elements[type].kind == "float" end

local function as_number(type) return type == "bool" and "x and 1 or 0" or "x" end

local function as_float(type)
  if type == "u64" then return "(x >> 1) * 2.0 + (x & 1)" end
  return is_float(type) and "x" or ("(%s) + 0.0"):format(as_number(type))
end

-- An extreme is taken of keys, in which NaNs tie with the furthest number.
local function as_key(type, extreme)
  if type == "u64" then return "x ~ (1 << 63)" end
  if not is_float(type) then return as_number(type) end
  return extreme == "min" and "x == x and x or -1 / 0" or "x == x and x or 1 / 0"
end

local IS_NAN = "x ~= x and 1 or 0"

-- Kernels -----------------------------------------------------------------------------------------

local makers = {}

local function maker_of(source)
  makers[source] = makers[source]
    or assert(load(source, "=lua/hpxcl/algorithms/statistics.lua", "t", {}))
  return makers[source]
end

local function indices_of(rank)
  local names = {}
  for n = 1, rank do
    names[n] = "i" .. n
  end
  return table.concat(names, ", "), ("[%s]"):format(table.concat(names, "]["))
end

local function range_of(shape, call, device)
  local range = { shape, precision = call.precision }
  for key, value in pairs(call.options) do
    range[key] = value
  end
  range.device = device or range.device
  return range
end

local WHOLE = "local a = ... return function(%s) local x = a%s return %s end"

local function reduce(call, data, operation, term)
  if core.is_recording() then
    bad_argument(1, call.name, "cannot be recorded, as it waits; use hpxcl.reduce with 'into'")
  end
  local indices, subscripts = indices_of(#data.shape)
  local fn = maker_of(WHOLE:format(indices, subscripts, term))(data)
  return on_behalf(
    call.position,
    call.name,
    hpxcl.reduce,
    range_of(data.shape, call),
    operation,
    fn
  )
end

local ALONG = [[
local a, out, reduce, length = ...
return function(%s)
  local row = a%s
  %s
end]]

-- In `formula`, `total('name', {term})` is a reduction over one row, and RESULT is its place.
local function along(call, rows, out, formula, length, device)
  local indices, subscripts = indices_of(#out.shape)
  local body = formula
    :gsub("RESULT", "out" .. subscripts)
    :gsub("total%((%b''), (%b{})%)", function(name, term)
      local format = "reduce(#row, %s, function(k) local x = row[k] return %s end):await()"
      return format:format(name, term:sub(2, -2))
    end)
  if #rows.shape == 1 then subscripts = "" end
  local fn = maker_of(ALONG:format(indices, subscripts, body))(rows, out, hpxcl.reduce, length)
  local range = range_of(out.shape, call, device)
  return on_behalf(call.position, call.name, hpxcl.parallel_for, range, fn)
end

-- Calls -------------------------------------------------------------------------------------------

local has_doubles = setmetatable({}, { __mode = "k" })

local function read_call(name, data, options, position)
  mistakes.check_data(1, name, data)
  local call = { name = name, position = position, type = data.type }
  if not (elements[call.type] or COMPLEX[call.type] and (name == "sum" or name == "mean")) then
    bad_argument(1, name, ("cannot take the %s of %s"):format(name, call.type))
  end
  call.options = mistakes.options(position, name, options, KEYS)
  local device = on_behalf(position, name, core.choose_device, call.options, data)
  if has_doubles[device] == nil then has_doubles[device] = device:info().fp64 end
  call.device, call.precision = device, has_doubles[device] and "f64" or "f32"
  return call
end

local function refuse_empty(name) bad_argument(1, name, "there are no elements to take it of") end

-- One axis is cheaper to walk than several, and needs one kernel for every shape.
local function flat_if_possible(data)
  local is_contiguous, flat = pcall(data.flat, data)
  return is_contiguous and flat or nil
end

-- The extreme key, and if `wants_place` the indices of the first element with it.
local function find_extreme(call, data, extreme, wants_place)
  if data.count == 0 then refuse_empty(call.name) end
  local operation = wants_place and "arg" .. extreme or extreme
  local found = { reduce(call, data, operation, as_key(call.type, extreme)):await() }
  if math.abs(found[1]) == math.huge then
    local nan = { reduce(call, data, "argmax", IS_NAN):await() }
    if nan[1] == 1 then return 0 / 0, table.unpack(nan, 2) end
  end
  return table.unpack(found)
end

local function of_all(call, given)
  local flat <close> = flat_if_possible(given)
  local name, type, data = call.name, call.type, flat or given
  if name == "min" or name == "max" then
    local key = find_extreme(call, data, name)
    if type == "bool" then return key == 1 end
    return type == "u64" and key ~ math.mininteger or key
  end
  local count = name == "mean" and data.count
  if COMPLEX[type] then
    local re, im = reduce(call, data, { "sum", "sum" }, "x.re, x.im"):await()
    local sum = setmetatable({ re = re + 0.0, im = im + 0.0 }, require("hpxcl.complex").metatable)
    return count and sum / count or sum
  end
  local sum = reduce(call, data, "sum", (count and as_float or as_number)(type)):await()
  return count and sum / count or is_float(type) and sum + 0.0 or sum
end

local function result_type(call)
  local name, type = call.name, call.type
  if name == "min" or name == "max" or COMPLEX[type] then return type end
  if is_float(type) then return type == "f64" and type or "f32" end
  return name == "mean" and "f64" or type == "u64" and type or "i64"
end

local function formula_for(name, type)
  local scale = name == "mean" and " / length" or ""
  if COMPLEX[type] then
    local format = "RESULT = { re = total('sum', {x.re})%s, im = total('sum', {x.im})%s }"
    return format:format(scale, scale)
  elseif name == "sum" or name == "mean" then
    local term = (name == "mean" and as_float or as_number)(type)
    return ("RESULT = total('sum', {%s})%s"):format(term, scale)
  elseif is_float(type) then
    local format = "RESULT = total('%s', {x}) - total('sum', {x == x and 0.0 or x})"
    return format:format(name)
  end
  local decode = type == "bool" and " == 1" or type == "u64" and " ~ (1 << 63)" or ""
  return ("RESULT = total('%s', {%s})%s"):format(name, as_key(type, name), decode)
end

-- A group holds data by its slowest axis, so a total along that would bring it all to each member.
local function crosses_members(call, rows)
  local members, axes = call.device.members, { core.axes(rows) }
  local rank = #axes // 2
  if not members or axes[rank] < LEAST_SHARE * #members then return false end
  for axis = 1, rank - 1 do
    if axes[axis] > 1 and axes[rank + axis] > axes[2 * rank] then return false end
  end
  return true
end

-- Of a member's totals, which are not rounded yet.
local function partial_type(call)
  local type = result_type(call)
  if call.name == "min" or call.name == "max" then return type end
  if COMPLEX[type] then return call.precision == "f64" and "complex128" or type end
  return is_float(type) and call.precision or type
end

-- Each member takes the totals of its share of every row, and then those are combined.
local function along_shares(call, rows, out, length)
  local group, name, type, rank = call.device, call.name, partial_type(call), #rows.shape
  local shares, order, cuts, first, future = {}, { [rank] = 1 }, {}, 1, nil
  core.survey(group)
  for member, last in ipairs(core.cut(group, length)) do
    if last >= first then
      shares[#shares + 1], first = { member = group.members[member], first, last }, last + 1
    end
  end
  for axis = 1, rank - 1 do
    order[axis], cuts[axis] = axis + 1, {}
  end
  local totals <close> = group:zeros(type, { #shares, table.unpack(out.shape) })
  for n, share in ipairs(shares) do
    cuts[rank] = { share[1], share[2] }
    local part <close> = rows:slice(table.unpack(cuts))
    local own <close> = totals[n]
    local step = along(call, part, own, formula_for(name, call.type), 1, share.member)
    future = core.add_step(step, future)
  end
  local columns <close> = rank > 1 and totals:transpose(order) or totals:flat()
  return core.add_step(along(call, columns, out, formula_for(name, type), length), future)
end

local function of_axis(call, data, given)
  local shape, name = data.shape, call.name
  if type(given) ~= "number" then bad_argument(2, name, mistakes.expected("number", given)) end
  local axis = math.tointeger(given)
  axis = axis and axis < 0 and axis + #shape + 1 or axis
  if not shape[axis] then
    local format = "the shape [%s] has no axis %s"
    bad_argument(2, name, format:format(table.concat(shape, ", "), tostring(given)))
  end
  local length, order = table.remove(shape, axis), {}
  if length == 0 and (name == "min" or name == "max") then refuse_empty(name) end
  for n = 1, #shape do
    order[n] = n < axis and n or n + 1
  end
  table.insert(order, axis)
  local rows <close> = data:transpose(order)
  local type, device = result_type(call), data.device
  shape[1] = shape[1] or 1
  -- A device without doubles can still convert to them.
  local computed = type == "f64" and call.precision == "f32" and "f32" or type
  local out = device and device:zeros(computed, shape) or core.zeros(computed, shape)
  local future = crosses_members(call, rows) and along_shares(call, rows, out, length)
    or along(call, rows, out, formula_for(name, call.type), length)
  if computed ~= type then
    local narrow <close> = out
    out = narrow:copy(type)
  end
  if call.options.timed then return out, future end
  return out
end

local statistics = {}

for _, name in ipairs { "sum", "mean", "min", "max" } do
  statistics[name] = function(data, axis, options)
    if type(axis) == "table" and options == nil then
      return of_all(read_call(name, data, axis, 2), data)
    end
    local call = read_call(name, data, options, 3)
    if axis == nil then return of_all(call, data) end
    return of_axis(call, data, axis)
  end
end

for name, extreme in pairs { argmin = "min", argmax = "max" } do
  statistics[name] = function(data, options)
    local call, shape = read_call(name, data, options, 2), data.shape
    local flat <close> = flat_if_possible(data)
    local indices = { select(2, find_extreme(call, flat or data, extreme, true)) }
    if #indices == #shape then return table.unpack(indices) end
    local offset = indices[1] - 1
    for axis = #shape, 1, -1 do
      indices[axis], offset = offset % shape[axis] + 1, offset // shape[axis]
    end
    return table.unpack(indices)
  end
end

return statistics
