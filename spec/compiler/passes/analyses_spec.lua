-- The passes that decide a layout, on the graphs of small kernels.
local hpxcl = require "hpxcl"
local lanes = require "hpxcl.compiler.passes.lanes"
local narrow = require "hpxcl.compiler.passes.narrow"
local simulator = require "spec.compiler.simulator"
local teams = require "hpxcl.compiler.passes.teams"
local variation = require "hpxcl.compiler.passes.variation"
local verify = require "hpxcl.compiler.ir.verify"

local a, b, grid =
  hpxcl.array("i32", { 1, 2, 3, 4, 5, 6, 7, 8 }),
  hpxcl.array("i32", 8),
  hpxcl.zeros("i64", { 8, 8 })
local c, plan = hpxcl.array("i32", 8), simulator.plan

local function all(graph, op)
  local found = {}
  for node in graph:nodes() do
    if node.op == op then table.insert(found, node) end
  end
  return found
end

local function unchecked(fn) return simulator.launch(plan(fn), { 8 }):specialised() end

describe("the pass", function()
  it("`uses` tells reading from writing, also through a chosen array", function()
    local uses, conduct = plan(function(i) (i > 2 and b or c)[i] = a[i] end).uses, {}
    for pointer in pairs(uses.accesses) do
      conduct[pointer.detail.name] = (uses.read[pointer] and "r" or "")
        .. (uses.written[pointer] and "w" or "")
    end
    assert.same({ a = "r", b = "w", c = "w" }, conduct)
  end)

  it("`strides` puts first the index that walks memory fastest", function()
    assert.same({ 2, 1 }, plan(function(y, x) grid[y][x] = 1 end, 2).order)
    assert.same({ 1, 2 }, plan(function(x, y) grid[y][x] = 1 end, 2).order)
  end)

  it("`variation` follows values and the branches that choose them", function()
    local graph = plan(function(y, x)
      grid[y][x] = a[x]
      grid[y][x] = y > 2 and a[1] or a[2]
      grid[y][x] = a[3]
    end, 2).item
    local masks, stores = variation.of(graph).masks, all(graph, "store")
    assert.same({ 2, 1, 0 }, { masks[stores[1][3]], masks[stores[2][3]], masks[stores[3][3]] })
  end)

  it("`narrow` gives up a width when the range outgrows it", function()
    local own = plan(function(i) grid[1][1] = i * 65536 end)
    local candidates, widths = narrow.candidates(own.item, own.ranges), {}
    local small, large = simulator.launch(own, { 1000 }), simulator.launch(own, { 32768 })
    narrow.choose(widths, candidates, small.low, small.high)
    assert.equal("narrow", widths[all(own.item, "store")[1][3]])
    assert.is_true(narrow.holds(widths, candidates, small.low, small.high))
    assert.is_false(narrow.holds(widths, candidates, large.low, large.high))
  end)

  it("`lanes` runs branches lane by lane", function()
    local launch =
      simulator.launch(plan(function(i) b[i] = a[i] % 2 == 0 and a[9 - i] or 0 end), { 8 })
    local graph = launch:specialised()
    local joined = verify(lanes.join(graph, { { 0 }, { 1 }, { 2 }, { 3 } }, false))
    assert.equal(4, #all(joined, "store"))
    launch:run(joined, 1)
    launch:run(joined, 5)
    launch:finish()
    assert.same({ 0, 7, 0, 5, 0, 3, 0, 1 }, b:totable())
  end)

  it("`teams` has the leader store, behind a barrier", function()
    local graph = unchecked(function(y)
      hpxcl.parallel_for(8, function(x) grid[y][x] = x end)
      grid[y][1] = 0
    end)
    local spread = verify(teams.spread(graph, 4, function() return true end))
    local inner, outer = table.unpack(all(spread, "store"))
    assert.same({ [2] = true }, { inner.is_solo, outer.is_solo })
    assert.equal(1, #all(spread, "team_sync"))
    assert.is_true(teams.can_share_block(spread))
  end)

  it("`teams` keeps apart those that reach different barriers", function()
    local graph = unchecked(function(y)
      if y > 3 then grid[y][1] = hpxcl.reduce(8, "sum", function(x) return a[x] end):await() end
    end)
    assert.is_false(teams.can_share_block(teams.spread(graph, 4, function() end)))
  end)

  it("`bins` takes only the sums whose results are unused", function()
    assert.equal(1, #plan(function(i) hpxcl.atomic_add(b, a[i], 1) end).sums)
    assert.equal(0, #plan(function(i) grid[1][i] = hpxcl.atomic_add(b, a[i], 1) end).sums)
  end)

  it("`coverage` needs an assignment on every path", function()
    assert.same({ dimension = 1, shift = 1 }, plan(function(i) b[i + 1] = 0 end).covers[1][1])
    assert.equal(0, #plan(function(i)
      if a[i] > 0 then b[i] = 0 end
    end).covers)
  end)

  it("`coverage` sees one element updated by all", function()
    assert.equal("'b'", plan(function(i) b[1] = b[1] + i end).race.name)
    assert.is_nil(plan(function(i) b[i] = b[i] + 1 end).race)
  end)

  it("`pools` makes room for the largest key of a launch", function()
    local own = plan(function(i)
      local list = {}
      for k = 1, i do
        list[k] = k
      end
      b[1] = list[a[1]]
    end)
    for count, elements in pairs { [3] = 4, [512] = 512, [513] = 1024 } do
      assert.equal(elements, simulator.launch(own, { count }).room[own.demand.pools[1]].elements)
    end
  end)
end)
