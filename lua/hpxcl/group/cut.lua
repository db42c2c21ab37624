-- Cuts a range among a group's members, and finds what each part touches. It needs no device.

local reach = require "hpxcl.compiler.passes.reach"
local stretches = require "hpxcl.compiler.passes.stretches"

-- A part is worth three launches if its interior takes longer than a halo's journey.
local LEAST_TO_SPLIT = 1 << 16 -- indices
local MAX_HALO_SHARE, MAX_EDGE_SHARE = 1 / 4, 1 / 8
local MAX_DEALS, MOST_BYTES_TO_DEAL = 8, 256 << 20

---Where a pointer's view lies.
---@class hpxcl.group.View
---@field memory any the same for views of the same array
---@field offset integer in bytes, as is the next
---@field size integer
---@field is_strided boolean?
---@field number integer? of its parameter

---@class hpxcl.group.Request
---@field reach hpxcl.passes.Reach
---@field space hpxcl.parallel.Space
---@field values table<hpxcl.ir.Node, any> of the parameters
---@field views table<hpxcl.ir.Node, hpxcl.group.View>
---@field pointers hpxcl.ir.Node[] those that have views
---@field share fun(count: integer): integer[] for each member, where its share ends
---@field lead integer? the member that runs what cannot be cut, if not the first
---@field is_reduction boolean?
---@field least_to_deal integer? for a kernel whose indices differ in cost: how many fill a member

---Some indices of the dimension that is cut, with all of the others.
---@class hpxcl.group.Part
---@field member integer
---@field first integer
---@field last integer
---@field footprints table<hpxcl.ir.Node, hpxcl.passes.Footprint>
---@field launches hpxcl.group.Part[]? its interior, then the edges that wait for halos

---@class hpxcl.group.Cut
---@field dimension integer
---@field parts hpxcl.group.Part[] none of them empty
---@field combined table<hpxcl.ir.Node, true> pointers of which each part updates its own copy
---@field obstacle hpxcl.ir.Node? the pointer whose writes keep it in one part

local function measurer(request, dimension)
  local space, accesses = request.space, request.reach.accesses
  local sets_for = stretches.along(request.reach.ranges, function(node)
    if node.op == "parameter" then return request.values[node] end
    local first = space[2 * node.detail - 1]
    return first, first + space[2 * node.detail] - 1
  end, dimension)
  return function(member, first, last)
    local sets, footprints = sets_for(first, last), {}
    for _, pointer in ipairs(request.pointers) do
      footprints[pointer] = reach.footprint(accesses[pointer], sets, request.views[pointer].size)
    end
    return { member = member, first = first, last = last, footprints = footprints }
  end
end

local function span_of(set) return set[1] and set[#set][2] - set[1][1] + 1 or 0 end

-- The dimensions that can be cut, from the one whose single index stays in the least memory.
local function candidates(request)
  local space, list = request.space, {}
  for dimension = 1, space.dimensions do
    local grain = space.block and space.block[dimension] or 1
    local each = { dimension = dimension, grain = grain, written = 0, read = 0 }
    each.first, each.count = space[2 * dimension - 1], space[2 * dimension]
    if each.count > grain or not list[1] and dimension == space.dimensions then
      each.measure = measurer(request, dimension)
      local middle = each.first + each.count // 2
      for _, footprint in pairs(each.measure(0, middle, middle).footprints) do
        each.written = each.written + span_of(footprint.writes)
        each.read = each.read + span_of(footprint.reads)
      end
      table.insert(list, each)
    end
  end
  table.sort(list, function(a, b)
    if a.written ~= b.written then return a.written < b.written end
    if a.read ~= b.read then return a.read < b.read end
    return a.count > b.count or a.count == b.count and a.dimension < b.dimension
  end)
  return list
end

-- If the indices write nearly all the rows of some data: how many it has, and how many lie before
-- the first index's. Cut by those, a kernel over the interior keeps each row where others have it.
local function rows_written(request, along)
  if along.grain > 1 or along.count < 2 then return nil end
  local one, two =
    along.measure(0, along.first, along.first), along.measure(0, along.first + 1, along.first + 1)
  for _, pointer in ipairs(request.pointers) do
    local a, b = one.footprints[pointer].writes[1], two.footprints[pointer].writes[1]
    local step = a and b and math.tointeger(b[1] - a[1]) or 0
    local rows = step > 0 and request.views[pointer].size // step or 0
    if rows >= along.count and rows <= along.count * (1 + MAX_EDGE_SHARE) then
      return rows, math.min(math.floor(a[1] // step), rows - along.count)
    end
  end
end

local function parts_along(request, along)
  local parts, first, count = {}, along.first, along.count // along.grain
  local rows, skipped = rows_written(request, along)
  for member, grains in ipairs(request.share(rows or count)) do
    local last = along.first + math.min(grains - (skipped or 0), count) * along.grain - 1
    if last >= first then
      parts[#parts + 1], first = along.measure(member, first, last), last + 1
    end
  end
  return parts
end

-- Whether two parts may write one byte, through any of the pointers.
local function collide(request, parts, pointers)
  local all = {}
  for _, part in ipairs(parts) do
    local own = {}
    for _, pointer in ipairs(pointers) do
      local offset = request.views[pointer].offset
      for _, each in ipairs(part.footprints[pointer].writes) do
        own[#own + 1] = { offset + each[1], offset + each[2] }
      end
    end
    own = stretches.union(own)
    table.move(own, 1, #own, #all + 1, all)
  end
  table.sort(all, function(a, b) return a[1] < b[1] end)
  for n = 2, #all do
    if all[n][1] <= all[n - 1][2] then return true end
  end
  return false
end

local function by_memory(request)
  local lists, list_of = {}, {}
  for _, pointer in ipairs(request.pointers) do
    local memory = request.views[pointer].memory
    if not list_of[memory] then
      list_of[memory] = {}
      table.insert(lists, list_of[memory])
    end
    table.insert(list_of[memory], pointer)
  end
  return lists
end

local function is_written(request, pointer)
  for _, access in ipairs(request.reach.accesses[pointer]) do
    if access.writes then return true end
  end
  return false
end

local function try(request, along)
  local cut = { dimension = along.dimension, parts = parts_along(request, along), combined = {} }
  for _, pointers in ipairs(by_memory(request)) do
    if collide(request, cut.parts, pointers) then
      if not pointers[2] and request.reach.combinable[pointers[1]] then
        cut.combined[pointers[1]] = true
      else
        for _, pointer in ipairs(pointers) do
          cut.obstacle = cut.obstacle or is_written(request, pointer) and pointer or nil
        end
      end
    end
  end
  return cut
end

-- Overlapping the halos with work ---------------------------------------------------------------

-- By pointer, what a part reads in common with its neighbours, unless that is most of it.
local function find_halos(request, part, before, after)
  local halos = {}
  for _, pointer in ipairs(request.pointers) do
    local own, theirs = part.footprints[pointer].reads, {}
    for _, other in ipairs { before, after } do
      local reads = other.footprints[pointer].reads
      table.move(reads, 1, #reads, #theirs + 1, theirs)
    end
    local halo = stretches.common(own, stretches.union(theirs))
    if halo[1] and stretches.count(halo) <= MAX_HALO_SHARE * stretches.count(own) then
      halos[pointer] = halo
    end
  end
  return halos
end

local function needs_any(part, halos)
  for pointer, halo in pairs(halos) do
    if stretches.common(part.footprints[pointer].reads, halo)[1] then return true end
  end
  return false
end

local function split(part, halos, measure)
  local member, first, last = part.member, part.first, part.last
  local middle, most = (first + last) // 2, MAX_EDGE_SHARE * (last - first + 1)
  local low, high = 0, 0
  while low <= most and needs_any(measure(member, first + low, middle), halos) do
    low = math.max(2 * low, 1)
  end
  while high <= most and needs_any(measure(member, middle, last - high), halos) do
    high = math.max(2 * high, 1)
  end
  if low > most or high > most then return nil end
  local launches = { measure(member, first + low, last - high) }
  launches[#launches + 1] = low > 0 and measure(member, first, first + low - 1) or nil
  launches[#launches + 1] = high > 0 and measure(member, last - high + 1, last) or nil
  return launches
end

local function split_edges(request, along, parts)
  for n, part in ipairs(parts) do
    if (part.last - part.first + 1) * (request.space.count // along.count) >= LEAST_TO_SPLIT then
      local halos = find_halos(request, part, parts[(n - 2) % #parts + 1], parts[n % #parts + 1])
      part.launches = next(halos) and split(part, halos, along.measure) or nil
    end
  end
end

-- Evening out the work ----------------------------------------------------------------------------

-- Whether it hardly matters who runs which index: all read the same, and what they write is small.
local function can_deal(request, parts)
  for _, pointer in ipairs(request.pointers) do
    local one, other = parts[1].footprints[pointer], parts[#parts].footprints[pointer]
    local common = stretches.count(stretches.common(one.reads, other.reads))
    if common < math.max(stretches.count(one.reads), stretches.count(other.reads)) then
      return false
    end
    if one.writes[1] and request.views[pointer].size > MOST_BYTES_TO_DEAL then return false end
  end
  return true
end

-- Each member gets several bands, far apart, since in a picture the costly indices lie together.
-- The order turns round each time, so that a steady rise in cost falls on all alike, and each round
-- makes up for the last one's rounding.
local function deal(request, along, parts)
  local most = math.min(request.space.count // request.least_to_deal, along.count) // #parts
  local deals, dealt, first = math.min(most, MAX_DEALS), {}, along.first
  if deals < 2 or not can_deal(request, parts) then return nil end
  local given = {}
  for round = 1, deals do
    local so_far = along.count * round // deals
    local ends, after = request.share(so_far), along.first + so_far
    for turn = 1, #ends do
      local member = round % 2 == 1 and turn or #ends + 1 - turn
      local due = ends[member] - (ends[member - 1] or 0) - (given[member] or 0)
      local count = math.min(due, after - first)
      if count > 0 then
        table.insert(dealt, along.measure(member, first, first + count - 1))
        first, given[member] = first + count, (given[member] or 0) + count
      end
    end
  end
  for _, pointers in ipairs(by_memory(request)) do
    if collide(request, dealt, pointers) then return nil end
  end
  return dealt
end

---@param request hpxcl.group.Request
---@return hpxcl.group.Cut
return function(request)
  local list, refused = candidates(request), nil
  for _, along in ipairs(list) do
    local cut = try(request, along)
    if not cut.obstacle then
      local is_plain = not (request.is_reduction or request.space.block or next(cut.combined))
      if not (is_plain and cut.parts[2]) then return cut end
      local dealt = request.least_to_deal and deal(request, along, cut.parts)
      cut.parts = dealt or cut.parts
      if not dealt then split_edges(request, along, cut.parts) end
      return cut
    end
    refused = refused or cut
  end
  local along, member = list[1], request.lead or 1
  refused.parts = { along.measure(member, along.first, along.first + along.count - 1) }
  refused.combined = {}
  return refused
end
