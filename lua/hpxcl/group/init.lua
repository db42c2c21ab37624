-- hpxcl.group, and the groups that have names. launch.lua spreads Lua kernels over them.

local core = require "hpxcl.core"
local mistakes = require "hpxcl.mistakes"

local MAX_MEMBERS = 4096 -- as in csrc/core/group.h

local function refuse(position, format, ...)
  mistakes.bad_argument(position, "group", format:format(...))
end

local function read_weights(given, count)
  if given ~= nil and (type(given) ~= "table" or #given ~= count) then
    refuse(2, "weights: a list of %d numbers expected, one for each device", count)
  end
  local weights, largest = {}, 0
  for n = 1, count do
    local weight = given == nil and 1 or given[n]
    if type(weight) ~= "number" or not (weight >= 0 and weight < math.huge) then
      refuse(2, "weights: item %d must be a finite number, and not negative", n)
    end
    weights[n], largest = weight, math.max(largest, weight)
  end
  if largest == 0 then refuse(2, "weights: some must be positive") end
  for n = 1, count do
    weights[n] = weights[n] / largest
  end
  return weights
end

-- A group among the devices stands for its members, which share its weight.
local function new_group(devices, given_weights, id)
  local members, weights = {}, {}
  for n, weight in ipairs(read_weights(given_weights, #devices)) do
    local device = devices[n]
    local shares, sum = core.weights(device), 0
    for _, share in ipairs(shares) do
      sum = sum + share
    end
    for m, member in ipairs(device.members or { device }) do
      table.insert(members, member)
      table.insert(weights, weight * shares[m] / sum)
    end
    if #members > MAX_MEMBERS then
      error(core.error("limit", ("a group has at most %d members"):format(MAX_MEMBERS)))
    end
  end
  return core.new_group(members, weights, id)
end

local group = {}

---One device out of several.
---@param devices any[]
---@param options? { weights: number[]? }
---@return any
function group.group(devices, options)
  if type(devices) ~= "table" then
    refuse(1, "%s", mistakes.expected("list of devices", devices))
  end
  local list = {}
  for n = 1, math.min(#devices, MAX_MEMBERS + 1) do
    list[n] = devices[n]
    if core.kind(list[n]) ~= "device" then
      refuse(1, "item %d: %s", n, mistakes.expected("device", list[n]))
    end
  end
  if not list[1] then refuse(1, "at least one device expected") end
  return new_group(list, mistakes.options(2, "group", options, "weights").weights)
end

-- A card that two drivers offer counts once, since only one back end is taken.
local function add_best(list, devices)
  local best = devices[1]
  for _, device in ipairs(devices) do
    local is_alike = device.backend == best.backend and device.type == best.type
    if device == best or is_alike and device.type ~= "cpu" then table.insert(list, device) end
  end
  return list
end

local finders = {}

function finders.all()
  local devices = core.devices()
  return devices[1] and add_best({}, devices) or { core.device "opencl" } -- which raises the reason
end

function finders.cluster()
  if not core.system.setting "HPXCL_NODES" then
    error(core.error("not_found", "the device 'cluster' needs HPXCL_NODES to name its nodes"))
  end
  local list = {}
  for _, node in ipairs(require("hpxcl.cluster").cluster()) do
    add_best(list, node:devices())
  end
  return list[1] and list or error(core.error("not_found", "no node of the cluster has a device"))
end

local named = {}

---@param name "all"|"cluster"
---@return any
function group.named(name)
  local known = named[name]
  if not known or core.survey(known) == #known.members then
    named[name] = new_group(finders[name](), nil, name)
  end
  return named[name]
end

---What `memory` gives for a group: the sums over its members, those that are lost left out.
---@param device any
---@return table
function group.memory(device)
  local sums, seen = setmetatable({ used = 0, pooled = 0, total = 0 }, core.listing_metatable), {}
  for _, member in ipairs(device.members) do
    if not (seen[member] or core.is_lost(member)) then
      seen[member] = true
      for key, bytes in pairs(member:memory()) do
        sums[key] = sums[key] + bytes
      end
    end
  end
  return sums
end

return group
