-- Corners of the language, each in a small kernel on the interpreter of the IR.
local hpxcl = require "hpxcl"
local simulator = require "spec.compiler.simulator"

--- Runs the indices from 1 to `count` without a device. None may fail.
local function run_indices(count, fn)
  local plan = simulator.plan(fn)
  local launch = simulator.launch(plan, { count })
  for i = 1, count do
    assert.is_nil(launch:run(plan.item, i))
  end
  launch:finish()
end

describe("subtracting a literal zero", function()
  it("adds it, as Lua does", function()
    local cell = hpxcl.array("f64", { -0.0 })
    local before = cell[1]
    run_indices(1, function(i) cell[i] = cell[i] - 0 end)
    assert.equal(1 / (before - 0), 1 / cell[1])
  end)
end)

describe("a = b or a", function()
  it("keeps a where b is nil", function()
    local cells = hpxcl.array("i64", { 5, 6 })
    run_indices(2, function(i)
      local kept, other = cells[i], i == 2 and 9 or nil
      if i > 2 then cells[i] = 0 end
      kept = other or kept
      cells[i] = kept
    end)
    assert.same({ 5, 9 }, cells:totable())
  end)
end)

describe("a table that only a builtin's argument holds", function()
  it("outlives the paths that part inside the builtin", function()
    local cells, Class = hpxcl.array("i64", 2), {}
    local function make(i)
      local made = {}
      if i == 1 then setmetatable(made, Class) end
      return made
    end
    run_indices(2, function(i) cells[i] = getmetatable(make(i)) and 7 or 8 end)
    assert.same({ 7, 8 }, cells:totable())
  end)
end)

describe("a field that is set through one of several names", function()
  it("reaches the table that has just been linked under another", function()
    local cells = hpxcl.array("i64", { 3 })
    run_indices(1, function(i)
      local head = { n = 9 }
      for n = 1, cells[i] do
        (head.link or head).link = { n = n }
      end
      cells[i] = 10 * head.link.n + (head.link.link and head.link.link.n or 0)
    end)
    assert.equal(13, cells[1])
  end)
end)

-- A device may forgive a stray load, but the interpreter of the IR does not.
describe("nothing is loaded through", function()
  it("a struct that is absent when its buffer is overwritten", function()
    local cells = hpxcl.array(hpxcl.struct { { "n", "i64" } }, { { n = 1 }, { n = 2 }, { n = 3 } })
    run_indices(1, function(i)
      local found, box, holed = nil, nil, { [i + 2] = cells[1] }
      local hole = holed[i]
      holed = nil -- luacheck: ignore 311
      if cells[i].n > 5 then
        found, box = cells[i + 1], { item = cells[i + 2] }
      end
      if cells[i].n > 6 then cells[2] = cells[3] end
      cells[3] = { n = 7 }
      cells[1].n = (found or box and box.item or hole or cells[2]).n
    end)
    assert.same({ { n = 2 }, { n = 2 }, { n = 7 } }, cells:totable())
  end)

  it("a captured table that is absent when it is compared", function()
    local cells, rooms = hpxcl.array("i64", 3), { {}, {} }
    run_indices(3, function(i)
      local seen = {}
      if i == 2 then seen[rooms[i]] = 5 end
      cells[i] = (seen[rooms[2]] or 0) + (rawequal(rooms[i], rooms[1]) and 10 or 0)
    end)
    assert.same({ 10, 5, 0 }, cells:totable())
  end)
end)

describe("a table that has a metatable on some paths", function()
  it("has __pairs and __tostring on those alone", function()
    local cells = hpxcl.array("i64", 2)
    local Class = { __pairs = function() return next, { 7 }, nil end }
    function Class.__tostring() return "object" end
    run_indices(2, function(i)
      local object = setmetatable({ 3 }, i == 1 and Class or nil)
      print(tostring(object))
      for _, value in pairs(object) do
        cells[i] = value
      end
    end)
    assert.same({ 7, 3 }, cells:totable())
  end)
end)

describe("a key that is a number or false", function()
  it("can be assigned to", function()
    local cells = hpxcl.array("i64", 2)
    run_indices(2, function(i)
      local marks = {}
      marks[i > 1 and i] = 4
      cells[i] = marks[false] or -marks[2]
    end)
    assert.same({ 4, -4 }, cells:totable())
  end)
end)

describe("an inner reduction", function()
  it("has the offset of a range that is chosen on the device", function()
    local cells, later = hpxcl.array("i64", 3), { 2, offset = 10 }
    local function sum(range) return hpxcl.reduce(range, "sum", math.abs):await() end
    run_indices(3, function(i) cells[i] = sum(i == 1 and { 2, offset = 1 } or later) end)
    assert.same({ 5, 23, 23 }, cells:totable())
  end)

  it("takes a field that is nil for no field", function()
    local cells = hpxcl.array("i64", 1)
    local function add(a, b) return { n = a.n + b.n, label = b.label } end
    run_indices(1, function(i)
      cells[i] = hpxcl.reduce(4, add, function(k) return { n = k } end):await().n
    end)
    assert.equal(10, cells[1])
  end)
end)

describe("an integer literal that no float holds", function()
  it("is compared exactly", function()
    local cell = hpxcl.array("f64", { 2 ^ 53 })
    run_indices(1, function(i) cell[cell[i] < 9007199254740993 and 1 or 2] = 0 end)
    assert.equal(0, cell[1])
  end)
end)
