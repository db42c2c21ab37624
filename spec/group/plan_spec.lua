-- How a range is cut, and which elements must then travel. No device is involved.
local hpxcl = require "hpxcl"

local cut_range = require "hpxcl.group.cut"
local reach = require "hpxcl.compiler.passes.reach"
local read_space = require "hpxcl.parallel.space"
local simulator = require "spec.compiler.simulator"
local stretches = require "hpxcl.compiler.passes.stretches"

local SIZE = 4 -- bytes, of every element here

--- The cut among members whose shares end at these fractions, and the data's pointers by name.
local function cut(range, fn, ends, least_to_deal)
  local space = assert(read_space(range, "parallel_for"))
  local plan, pointers = simulator.plan(fn, space.dimensions), {}
  local request = { reach = reach.find(plan), space = space, views = {}, pointers = {} }
  request.least_to_deal = least_to_deal
  request.values = simulator.launch(plan, range).leaves
  for pointer in pairs(request.reach.accesses) do
    local data = pointer.detail.capture.actual
    request.views[pointer] = { memory = data, offset = 0, size = data.nbytes }
    table.insert(request.pointers, pointer)
    pointers[pointer.detail.name] = pointer
  end
  function request.share(count)
    local shares = {}
    for member, fraction in ipairs(ends or { 1 / 4, 2 / 4, 3 / 4, 1 }) do
      shares[member] = math.floor(fraction * count)
    end
    return shares
  end
  return cut_range(request), pointers
end

local function elements(set)
  local texts = {}
  for n, each in ipairs(set) do
    local first, last = each[1] // SIZE + 1, each[2] // SIZE + 1
    texts[n] = first == last and ("%d"):format(first) or ("%d-%d"):format(first, last)
  end
  return table.concat(texts, " ")
end

local function indices(parts)
  local texts = {}
  for n, part in ipairs(parts) do
    texts[n] = ("%d: %d-%d"):format(part.member, part.first, part.last)
  end
  return texts
end

--- What travels between two steps that swap `old` and `new`, by "source>destination".
local function transfers(range, fn)
  local made, pointers = cut(range, fn)
  local moved = {}
  for _, from in ipairs(made.parts) do
    for _, to in ipairs(made.parts) do
      local common =
        stretches.common(from.footprints[pointers.new].writes, to.footprints[pointers.old].reads)
      if from ~= to and common[1] then moved[from.member .. ">" .. to.member] = elements(common) end
    end
  end
  return moved
end

describe("the plan for a group", function()
  local old, new = hpxcl.zeros("f32", 400), hpxcl.zeros("f32", 400)
  local places, bins = hpxcl.zeros("i32", 400), hpxcl.zeros("i32", 16)
  local NEIGHBOURS = {
    ["1>2"] = "100",
    ["2>1"] = "101",
    ["2>3"] = "200",
    ["3>2"] = "201",
    ["3>4"] = "300",
    ["4>3"] = "301",
  }

  it("moves nothing for a map", function()
    assert.same({}, transfers({ 400 }, function(i) new[i] = 2 * old[i] end))
  end)

  it("moves the halos of a stencil, however it minds the ends", function()
    local function inner(i) new[i] = old[i - 1] + old[i + 1] end
    local function clamped(i) new[i] = old[math.max(i - 1, 1)] + old[math.min(i + 1, #old)] end
    local function tests(i) new[i] = (i > 1 and old[i - 1] or 0) + (i < 400 and old[i + 1] or 0) end
    assert.same(NEIGHBOURS, transfers({ 398, offset = 1 }, inner))
    assert.same(NEIGHBOURS, transfers({ 400 }, clamped))
    assert.same(NEIGHBOURS, transfers({ 400 }, tests))
  end)

  it("joins the ends of a ring, and takes a width from a loop", function()
    local radius = 2
    local moved = transfers({ 400 }, function(i)
      local sum = 0
      for offset = 0, radius do
        sum = sum + old[(i + offset - 1) % #old + 1]
      end
      new[i] = sum
    end)
    assert.same(
      { ["2>1"] = "101-102", ["3>2"] = "201-202", ["4>3"] = "301-302", ["1>4"] = "1-2" },
      moved
    )
  end)

  it("cuts by rows, whichever index walks them", function()
    local from, to = old:reshape { 16, 25 }, new:reshape { 16, 25 }
    local made, pointers = cut({ 25, 15 }, function(x, y) to[y][x] = from[y + 1][x] end)
    assert.equal(2, made.dimension)
    assert.equal("101-200", elements(made.parts[2].footprints[pointers.to].writes))
    assert.equal("126-225", elements(made.parts[2].footprints[pointers.from].reads))
  end)

  it("follows the reads of a kernel that writes nothing", function()
    local grid = old:reshape { 8, 50 }
    assert.equal(1, cut({ 8, 50 }, function(y, x) print(grid[y][x]) end).dimension)
    assert.equal(2, cut({ 50, 8 }, function(x, y) print(grid[y][x]) end).dimension)
  end)

  it("follows the weights, and leaves out members with empty parts", function()
    local made = cut({ 400 }, function(i) new[i] = 1 end, { 0, 0.1, 0.1, 1 })
    assert.same({ "2: 1-40", "4: 41-400" }, indices(made.parts))
    assert.same({ "2: 1-1", "4: 2-2" }, indices(cut({ 2 }, function(i) new[i] = 1 end).parts))
  end)

  it("deals out bands of uneven work, unless each reads data of its own", function()
    local halves = { 1 / 2, 1 }
    local made = cut({ 400 }, function(i) new[i] = i * old[1] end, halves, 100)
    assert.same({ "1: 1-100", "2: 101-200", "2: 201-300", "1: 301-400" }, indices(made.parts))
    assert.equal(2, #cut({ 400 }, function(i) new[i] = old[i] end, halves, 100).parts)
  end)

  it("deals each index once, and each member its share though no round divides", function()
    for _, ends in ipairs { { 1 / 3, 2 / 3, 1 }, { 0.01, 0.02, 0.5, 0.5, 0.51, 1 } } do
      local parts = cut({ 400 }, function(i) new[i] = i * old[1] end, ends, 1).parts
      local next_index, counts = 1, {}
      for _, part in ipairs(parts) do
        assert.equal(next_index, part.first)
        next_index = part.last + 1
        counts[part.member] = (counts[part.member] or 0) + next_index - part.first
      end
      assert.is_true(#parts > #ends and next_index == 401)
      for member, fraction in ipairs(ends) do
        assert.near(400 * (fraction - (ends[member - 1] or 0)), counts[member] or 0, 1)
      end
    end
  end)

  it("gives every member the whole of what it gathers from", function()
    local made, pointers = cut({ 400 }, function(i) new[i] = old[places[i]] end)
    assert.equal(4, #made.parts)
    assert.equal("1-400", elements(made.parts[3].footprints[pointers.old].reads))
    assert.equal("201-300", elements(made.parts[3].footprints[pointers.places].reads))
  end)

  it("combines atomics, unless their results are used", function()
    local made, pointers = cut({ 400 }, function(i) hpxcl.atomic_add(bins, places[i], 1) end)
    assert.same({ 4, true }, { #made.parts, made.combined[pointers.bins] })
    made, pointers = cut({ 400 }, function(i) new[i] = hpxcl.atomic_add(bins, places[i], 1) end)
    assert.same({ "1: 1-400" }, indices(made.parts))
    assert.equal(pointers.bins, made.obstacle)
  end)

  it("keeps a scatter in one part", function()
    local made, pointers = cut({ 400 }, function(i) new[places[i]] = old[i] end)
    assert.same({ "1: 1-400" }, indices(made.parts))
    assert.equal(pointers.new, made.obstacle)
  end)

  it("puts a large part's interior before the edges that wait for halos", function()
    local from, to = hpxcl.zeros("f32", { 1024, 512 }), hpxcl.zeros("f32", { 1024, 512 })
    local range = { 1022, 512, offset = { 1, 0 } }
    local made = cut(range, function(y, x) to[y][x] = from[y - 1][x] + from[y + 1][x] end)
    assert.same({ "2: 259-510", "2: 257-258", "2: 511-512" }, indices(made.parts[2].launches))
  end)
end)
