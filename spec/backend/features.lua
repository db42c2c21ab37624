-- One small case of each kind of kernel that hpxcl writes, sized for a simulator. None needs 64-bit
-- floats or atomics. Each takes a device, and checks its results against plain Lua.
local assert = require "luassert"
local check = require "spec.support.check"
local hpxcl = require "hpxcl"

local list, total = check.sequence, check.total

local function cell(y, x) return (y * 31 + (x or 0) * 17) % 101 - 50 end

-- Never at the start of its buffer, which takes another path through the back end.
local function view(dev, type, values)
  local data = dev:buffer(type, #values + 1):sub(2)
  data:write(values)
  return data
end

local function matrix(dev, type, rows, columns)
  local function at(n) return cell((n - 1) // columns + 1, (n - 1) % columns + 1) end
  return view(dev, type, list(rows * columns, at)):reshape { rows, columns }
end

local features = {}

local function feature(name, run) features[#features + 1] = { name = name, run = run } end

feature("integers, with no precision given", function(dev)
  local x, out = view(dev, "i64", list(301, cell)), dev:buffer("i32", 301)
  local function of(n) return math.abs(n) * 7 // 3 + n % 5 + (n << 40 >> 58) end
  hpxcl.parallel_for(#x, function(i) out[i] = of(x[i]) end)
  check.holds(list(#x, function(i) return of(cell(i)) end), out)
end)

feature("the magnitudes of widened integers", function(dev)
  local x, out = view(dev, "i32", { -19, 19, -(1 << 31) }), dev:buffer("i64", 3)
  hpxcl.parallel_for(#x, function(i) out[i] = math.abs(x[i]) end)
  check.holds({ 19, 19, 1 << 31 }, out)
end)

feature("copies of structs", function(dev)
  local Point = hpxcl.struct { { "x", "i32" }, { "y", "i16" } }
  local function point(i) return { x = cell(i), y = i } end
  local a, b = dev:buffer(Point, list(9, point)), dev:zeros(Point, 9)
  hpxcl.parallel_for(#a, function(i)
    a[i], b[i] = b[i], a[i]
  end)
  check.holds(list(9, point), b)
  check.holds(list(9, function() return { x = 0, y = 0 } end), a)
end)

feature("a stencil in single precision", function(dev)
  local a, out = matrix(dev, "f32", 19, 37), dev:zeros("f16", { 17, 35 })
  local function blur(at, y, x) return (at(y, x + 1) + at(y + 2, x + 1) + at(y + 1, x)) / 4 end
  local function element(y, x) return a[y][x] end
  local range = { 17, 35, precision = "f32" }
  hpxcl.parallel_for(range, function(y, x) out[y][x] = blur(element, y, x) end)
  local function row(y)
    return list(35, function(x) return blur(cell, y, x) end)
  end
  check.holds(list(17, row), out)
end)

feature("tables, and maths that may be infinite", function(dev)
  local weights, out = { 0.5, 2.0, 4.0 }, dev:buffer("f32", 40)
  local function of(i)
    local seen = {}
    for k = 1, i % 3 + 1 do
      seen[#seen + 1] = weights[k] * i
    end
    return i == 7 and math.huge or math.floor(seen[#seen]) + #seen
  end
  hpxcl.parallel_for({ #out, precision = "f32" }, function(i) out[i] = of(i) end)
  check.holds(list(#out, of), out)
end)

feature("a reduction over several groups, again and again", function(dev)
  local x, sum = view(dev, "i32", list(9005, cell)), dev:variable "i64"
  for _ = 1, 2 do
    sum.value = 0
    hpxcl.reduce({ #x, into = sum }, "sum", function(i) return x[i] end)
    assert.equal(total(#x, cell), sum.value)
  end
end)

feature("a reduction with as many parts as there may be", function(dev)
  local x, terms = view(dev, "i32", list(150, cell)), list(20, function(n) return "v + " .. n end)
  local source = "local x = ... return function(i) local v = x[i] return %s end"
  local fn = load(source:format(table.concat(terms, ", ")))(x)
  assert.same(
    list(20, function(n) return total(#x, cell) + n * #x end),
    { hpxcl.reduce(#x, list(20, function() return "sum" end), fn):await() }
  )
end)

feature("teams along rows and columns", function(dev)
  local a, by_row, by_column =
    matrix(dev, "i32", 5, 150), dev:buffer("i32", 5), dev:buffer("i32", 150)
  hpxcl.parallel_for(5, function(y)
    by_row[y] = hpxcl.reduce(150, "sum", function(x) return a[y][x] end):await()
  end)
  hpxcl.parallel_for(150, function(x)
    by_column[x] = hpxcl.reduce(5, "sum", function(y) return a[y][x] end):await()
  end)
  for y = 1, 5 do
    assert.equal(total(150, function(x) return cell(y, x) end), by_row[y])
  end
  local function column_sum(x)
    return total(5, function(y) return cell(y, x) end)
  end
  check.holds(list(150, column_sum), by_column)
end)

feature("a team's own array, and its failure", function(dev)
  local a = matrix(dev, "i32", 3, 70)
  local function reverse(bad)
    return hpxcl.parallel_for(3, function(y)
      local kept = hpxcl.zeros("i32", 70)
      hpxcl.parallel_for(70, function(x)
        if x == bad then error "bad column" end
        kept[x] = a[y][x]
      end)
      hpxcl.parallel_for(70, function(x) a[y][x] = kept[71 - x] end)
    end)
  end
  reverse(0)
  check.holds(list(70, function(x) return cell(3, 71 - x) end), a[3])
  check.fails(reverse(9), "bad column")
end)

feature("a histogram, whose counts have no known bound", function(dev)
  local count, bins, expected = 33000, dev:zeros("i32", 4), { 0, 0, 0, 0 }
  local amounts = dev:buffer("i32", { 1, 2, 3, 4 })
  hpxcl.parallel_for(
    count,
    function(i) hpxcl.atomic_add(bins, (i & 3) + 1, amounts[(i >> 2 & 3) + 1]) end
  )
  for i = 1, count do
    expected[(i & 3) + 1] = expected[(i & 3) + 1] + (i >> 2 & 3) + 1
  end
  check.holds(expected, bins)
end)

feature("atomics on floats", function(dev)
  local sums = dev:zeros("f32", 2)
  hpxcl.parallel_for({ 300, precision = "f32" }, function(i)
    hpxcl.atomic_add(sums, 1, i / 2)
    hpxcl.atomic_max(sums, 2, i % 97 + 0.5)
  end)
  check.holds({ 300 * 301 / 4, 96.5 }, sums)
end)

feature("a scan of several tiles", function(dev)
  local x = view(dev, "i32", list(4100, cell))
  local out, running = view(dev, "i32", list(#x)), 0
  hpxcl.scan(out, "sum", function(i) return x[i] end)
  local function add(i)
    running = running + cell(i)
    return running
  end
  check.holds(list(#x, add), out)
end)

feature("collect", function(dev)
  local range = { 1100, precision = "f32", device = dev }
  local kept = hpxcl.collect("f32", range, function(i)
    if i % 100 == 0 then return i / 8 end
  end)
  check.holds(list(11, function(n) return n * 12.5 end), kept:await())
end)

feature("a sort with values", function(dev)
  local keys, values, order =
    view(dev, "i16", list(4200, cell)), view(dev, "i32", list(4200)), list(4200)
  keys:sort { values = values }
  table.sort(order, function(a, b) return cell(a) < cell(b) or cell(a) == cell(b) and a < b end)
  check.holds(order, values)
end)

feature("statistics", function(dev)
  local a = matrix(dev, "i16", 3, 64)
  local function mean(y)
    return total(64, function(x) return cell(y, x) end) / 64
  end
  assert.equal("f64", a:mean(2).type)
  check.holds(list(3, mean), a:mean(2))
  local x = view(dev, "f32", { 3, -8, 8.5, 8.5 })
  assert.equal(3, x:argmax())
end)

feature("strided copies that convert, or fail to", function(dev)
  local turned = matrix(dev, "i32", 21, 34):transpose()
  local function column(x)
    return list(21, function(y) return cell(y, x) end)
  end
  check.holds(list(34, column), turned:copy "f64")
  check.code("out_of_range", function() return turned:copy("u8"):totable() end)
end)

feature("random numbers that do not depend on the device", function(dev)
  local function draws(options)
    local out = dev:buffer("i32", 100)
    hpxcl.parallel_for(options, function(i) out[i] = math.random(1000) end):await()
    return out:totable()
  end
  assert.same(draws { 100, seed = 5, check = true }, draws { 100, seed = 5 })
end)

feature("a failure in many groups at once", function(dev)
  local x = dev:buffer("i32", 3)
  local future = hpxcl.parallel_for(1000, function(i) x[i] = i end)
  assert.equal("out_of_range", check.fails(future).code)
end)

return features
