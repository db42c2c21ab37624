-- Parallel loops inside a kernel, arrays for one index, gathered atomics, `fast` and `explain`.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local oracle = require "spec.compiler.oracle"

local total = check.total

local function cell(y, x) return (y * 31 + x * 17) % 101 - 50 end

local function specify_teams(dev, is_foreign_layout)
  local function matrix(type, rows, columns)
    return hpxcl.tabulate(type, { rows, columns, device = dev }, cell)
  end

  it("sum rows and columns, whether few and long or many and short", function()
    for _, shape in ipairs { { 3, 5003 }, { 1031, 37 } } do
      local rows, columns = table.unpack(shape)
      local a, by_row, by_column =
        matrix("f32", rows, columns), dev:buffer("f32", rows), dev:buffer("f32", columns)
      hpxcl.parallel_for(rows, function(y)
        by_row[y] = hpxcl.reduce(columns, "sum", function(x) return a[y][x] end):await()
      end)
      hpxcl.parallel_for(columns, function(x)
        by_column[x] = hpxcl.reduce(rows, "sum", function(y) return a[y][x] end):await()
      end)
      check.holds(
        check.sequence(rows, function(y)
          return total(columns, function(x) return cell(y, x) end)
        end),
        by_row
      )
      check.holds(
        check.sequence(columns, function(x)
          return total(rows, function(y) return cell(y, x) end)
        end),
        by_column
      )
    end
  end)

  it("run the outer statements once, in order with the inner loops", function()
    local function kernel_of(a, b, visits)
      return function(y)
        local row, state = a[y], { scale = y }
        local turn = hpxcl.atomic_add(visits, y, 1)
        for round = 1, y % 3 + turn do
          row[1] = row[1] + round
          local top = hpxcl.reduce(#row, "max", function(x) return row[x] end):await()
          local done = hpxcl.parallel_for(
            { y, offset = 1 },
            function(x) row[x] = top - row[x] * state.scale + row[1] end
          )
          done:await()
          if row[2] > 0 then state.scale = 1 end
        end
        if y == 5 then return end
        b[y] = hpxcl
          .reduce({ 2, 3 }, "sum", function(p, q)
            return row[p * q] + hpxcl.reduce(q, "product", function(r) return r + p end):await()
          end)
          :await()
      end
    end
    local results = {}
    for n, range in ipairs { { 40, check = true }, { 40 }, { 40, team = 8 } } do
      local a, b, visits = matrix("i64", 40, 77), dev:buffer("i64", 40), dev:buffer("i32", 40)
      hpxcl.parallel_for(range, kernel_of(a, b, visits))
      results[n] = { a:totable(), b:totable(), visits:totable() }
      assert.same(results[1], results[n])
    end
  end)

  it("reduce by lists, argmin, argmax and functions, as the script does", function()
    -- PoCL takes minutes to build so many barriers. A nil turns code off when compiling.
    local has_all, large = not is_foreign_layout or nil, (1 << 53) + 1
    local function join(a, b) return { low = math.min(a.low, b.low), count = a.count + b.count } end
    local function summarise(y, reduce, put)
      local range = { y - 1, 23, offset = { 4 } }
      local function holed(p, q) return q % 5 == y and 0 / 0 or cell(p, q) % 7 - 0.5 end
      local function wide(p, q) return y == 4 and 0.5 or large + cell(p, q) end
      local function zero(p, q) return p + q == 7 and 0.0 or p + q > 7 and -0.0 or 1.0 end
      local function both(p, q) return cell(p, q), cell(p, q) / 4 end
      local function single(p, q) return { low = cell(p, q), count = 1 } end
      put(1, reduce(range, { "sum", "min" }, both):await())
      put(2, reduce(range, "argmax", holed):await())
      if not has_all then return end
      put(3, reduce(range, "argmin", cell):await())
      put(4, 1 / (reduce(range, "argmin", zero):await() or 1))
      local top, p, q = reduce(range, "argmax", wide):await()
      put(5, top and top % 1000, p, q)
      put(6, reduce(range, "sum", wide):await() % 1000)
      local all = reduce(range, join, single):await()
      put(7, all and all.low, all and all.count)
    end
    local function writer(rows)
      return function(n, ...)
        local a, b, c = ...
        rows[n][1], rows[n][2], rows[n][3], rows[n][4] = select("#", ...), a or -1, b or -1, c or -1
      end
    end
    local function checked(range, ...)
      return hpxcl.reduce({ range[1], range[2], offset = range.offset, check = true }, ...)
    end
    local expected, out = hpxcl.zeros("f64", { 5, 7, 4 }), dev:zeros("f64", { 5, 7, 4 })
    for y = 1, #expected do
      summarise(y, checked, writer(expected[y]))
    end
    hpxcl.parallel_for(
      { #out, team = 8 },
      function(y) summarise(y, hpxcl.reduce, writer(out[y])) end
    )
    assert.same(expected:totable(), out:totable())
  end)

  it("leave the outer function's element as it was when they overwrite it", function()
    local z = dev:buffer("complex128", { 2, { re = 0, im = 4 }, 8 })
    hpxcl.parallel_for({ 1, team = 2 }, function(i)
      local pivot = z[i]
      hpxcl.parallel_for(#z, function(k) z[k] = z[k] / pivot end)
    end)
    check.holds({ 1, 0, 0, 2, 4, 0 }, z:as "f64")
  end)

  it("share zeroed arrays, with atomics", function()
    if is_foreign_layout then pending "PoCL 3.1 vectorises it wrongly for AVX-512; see Oclgrind" end
    local a, bins = matrix("i32", 21, 300), 7
    local function spread(y)
      local counts, tile = hpxcl.zeros("i32", bins), hpxcl.zeros("f64", { 2, bins })
      hpxcl.parallel_for(300, function(x) hpxcl.atomic_add(counts, a[y][x] % bins + 1, 1) end)
      tile[1][1] = 0.5
      hpxcl.parallel_for(bins, function(k) tile[2][k] = counts[bins + 1 - k] * k + tile[1][k] end)
      return hpxcl.reduce(tile.shape, "sum", function(r, k) return tile[r][k] end):await()
    end
    assert.equal(
      hpxcl.reduce({ 21, check = true }, "sum", spread):await(),
      hpxcl.reduce(21, "sum", spread):await()
    )
    bins = 1 << 30
    check.mentions(
      check.code("limit", function() hpxcl.reduce(21, "sum", spread) end),
      "bytes",
      "has room for"
    )
  end)

  it("end cleanly when an inner loop fails", function()
    local a, out = matrix("i32", 50, 200), dev:buffer("i32", 50)
    local function run(bad)
      return hpxcl.parallel_for(50, function(y)
        local sum = hpxcl
          .reduce(200, "sum", function(x) return 1000 // (y * 1000 + x - bad) + a[y][x] end)
          :await()
        out[y] = hpxcl.reduce(200, "min", function(x) return sum + x end):await()
      end)
    end
    check.fails(run(7150), "integer division by zero, at index (7, 150)")
    check.finishes(run(-5000))
    assert.equal(total(200, function(x) return cell(9, x) end) + 1, out[9])
  end)

  it("report the failure of a team's second thread inside an outer loop", function()
    local out, turns = dev:zeros("i64", { 3, 1100 }), 2
    local future = hpxcl.parallel_for(3, function(y)
      for _ = 1, turns do
        hpxcl.parallel_for(y + 1, function(x) out[y][x] = out[y][x] + 1 end)
        hpxcl.parallel_for(y + 1, function(x)
          if y == 3 and x == 2 then error "bad row" end
          out[y][x] = out[y][x] + 1
        end)
      end
      out[y][2] = 1
    end)
    check.raises(function() future:await() end, "bad row")
  end)

  it("give inner indices random streams of their own", function()
    local function draw(i)
      return hpxcl.reduce(100, "sum", function() return math.random(1000) end):await() * i
        + math.random(9)
    end
    local checked = hpxcl.reduce({ 5, seed = 3, check = true }, "sum", draw)
    assert.equal(checked:await(), hpxcl.reduce({ 5, seed = 3, device = dev }, "sum", draw):await())
  end)

  it("gather atomic sums, and still find one that overflows", function()
    local count = 300007
    local keys = hpxcl.tabulate("u8", { count, device = dev }, function(i) return i * i % 251 end)
    local counts, weights, expected =
      dev:buffer("u32", 256), dev:buffer("f64", 2), oracle.zeros(256)
    local function add(i)
      hpxcl.atomic_add(counts, keys[i] + 1, 1)
      hpxcl.atomic_add(weights, i % 2 + 1, 0.5)
    end
    check.mentions(hpxcl.explain(count, add), "gathered")
    hpxcl.parallel_for(count, add)
    for i = 1, count do
      expected[i * i % 251 + 1] = expected[i * i % 251 + 1] + 1
    end
    check.holds(expected, counts)
    check.holds({ 150003 / 2, 150004 / 2 }, weights)
    counts[2] = 0xffffffff - 100
    check.fails(hpxcl.parallel_for(count, add), "is out of range for 'counts' (u32)")
  end)
end

devices.each(function(dev)
  describe("loops inside a kernel", function()
    oracle.in_each_layout(dev, specify_teams)

    it("fail for a range or a shape that the script could not have", function()
      local function run(which)
        return hpxcl.parallel_for({ 1, device = dev }, function(i)
          if which == 1 then hpxcl.parallel_for({ i << 32, i << 32 }, cell) end
          if which == 2 then hpxcl.zeros("i32", { 1 << 32, 1 << 32 })[i][i] = 1 end
          if which == 3 then hpxcl.parallel_for({ 1, 1, offset = -i }, cell) end
        end)
      end
      check.fails(run(1), "too large")
      check.fails(run(2), "too large")
      check.fails(run(3), "offset -1 is out of range")
    end)

    it("are plain loops in a combining function", function()
      local function add(a, b)
        return hpxcl.reduce(2, "sum", function(k) return k == 1 and a or b end):await()
      end
      assert.equal(55, hpxcl.reduce({ 10, device = dev }, add, function(i) return i end):await())
    end)
  end)

  describe("kernels with `fast`", function()
    it("are close to Lua, and keep their checks", function()
      local is_intel_runtime = dev.type == "cpu" and dev:info().vendor == "Intel(R) Corporation"
      local tolerance = is_intel_runtime and 1e-2 or 3e-5
      local function formula(i)
        local x = (i - 500) / 6
        return math.exp(x)
          + 1 / math.sqrt(x * x + 1)
          + math.log(i) / 3
          + x ^ 4
          + math.exp(-math.huge / i)
      end
      for n, value in
        ipairs(
          hpxcl
            .tabulate("f32", { 1000, precision = "f32", fast = true, device = dev }, formula)
            :totable()
        )
      do
        assert.near(formula(n), value, tolerance * formula(n))
      end
      local x = dev:buffer("f32", 3)
      check.fails(hpxcl.parallel_for({ 4, fast = true }, function(i) x[i] = 1 end), "index 4")
    end)

    it("unroll ipairs over a short captured list, and follow its changes", function()
      local a, b, taps = dev:buffer("i32", { 1, 10, 100, 1000, 10000 }), dev:zeros("i32", 5), {}
      local function filter(i)
        local sum = 0
        for _, tap in ipairs(taps) do
          sum = sum + tap.weight * a[(i + tap.shift - 1) % #a + 1]
        end
        return sum
      end
      local function store(i) b[i] = filter(i) end
      local function compare()
        hpxcl.parallel_for({ #b, fast = true }, store)
        assert.same({ filter(1), filter(2), filter(3), filter(4), filter(5) }, b:totable())
      end
      for _, length in ipairs { 2, 0, 3, 40, 5 } do
        taps = {}
        for n = 1, length do
          taps[n] = { weight = n, shift = n }
        end
        compare()
        if length == 2 then
          taps[2].shift = -7
          compare()
        end
      end
    end)
  end)

  describe("hpxcl.explain", function()
    it("shows that neighbouring threads get neighbouring pixels, in either order", function()
      local image = dev:zeros("u8", { 9, 9, 3 })
      local function paint(y, x) image[y][x][1] = 255 end
      check.mentions(hpxcl.explain({ 9, 9 }, paint), "second index varies fastest")
      check.mentions(hpxcl.explain({ 9, 9 }, function(x, y) paint(y, x) end), "first index varies")
    end)

    it("gives the layout, the checks that remain, and what would help", function()
      local a, index = dev:zeros("f32", { 100, 100 }), dev:buffer("i32", 100)
      local line = oracle.here(1)
      local text = hpxcl.explain(a.shape, function(y, x) a[y][x] = a[y][index[x]] / 3 end)
      check.mentions(text, "100 x 100 indices on " .. dev.id, "second index varies fastest")
      check.mentions(
        text,
        line .. " index ? is out of range for 'a'",
        'precision = "f32"',
        "fast = true"
      )
      check.mentions(hpxcl.explain(100, function(i) index[i] = 1 end), "No checks remain")
    end)
  end)
end)
