-- What a group adds to a device: its members, what travels between them, and what it says of that.
local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local json = require "dkjson"
local members = require "spec.group.members"
local process = require "spec.support.process"
local support = require "spec.network.support"

local ROWS, COLUMNS = 60, 4096
local ROW_BYTES = 4 * COLUMNS

local function ids(list)
  return check.sequence(#list, function(n) return list[n].id end)
end

--- A step that moves a plate's rows down by one and mixes in the row below; and its plate.
local function new_stencil(dev)
  local old, new = dev:zeros("i32", { ROWS, COLUMNS }), dev:zeros("i32", { ROWS, COLUMNS })
  local inside = { ROWS - 2, COLUMNS, offset = { 1, 0 } }
  local function mix(y, x) new[y][x] = (old[y - 1][x] + 2 * old[y + 1][x]) % 1009 end
  hpxcl.parallel_for(old.shape, function(y, x)
    old[y][x], new[y][x] = y * x % 1009, y
  end)
  return {
    step = function()
      hpxcl.parallel_for(inside, mix)
      old, new = new, old
    end,
    explain = function() return hpxcl.explain(inside, mix) end,
    bytes = function() return old:bytes() end,
  }
end

local function after_steps(count)
  local alone = new_stencil(hpxcl.device "cpu")
  for _ = 1, count do
    alone.step()
  end
  return alone.bytes()
end

local function on_cluster(list, source, env)
  env = env or {}
  env.HPXCL_DEVICE, env.HPXCL_NODES =
    "cluster", table.concat(ids(list), ","):gsub("/opencl:%d+", "")
  return check.script(source, { env = env })
end

describe("a group", function()
  support.tidy_after_each()

  it("lists its members, with those of a group among them", function()
    local a, b, c = table.unpack(members.nodes(3))
    local group = hpxcl.group { a, hpxcl.group { b, c } }
    assert.same(ids { a, b, c }, ids(group.members))
    assert.is_nil(a.members)
    assert.equal(a:info().memory + b:info().memory + c:info().memory, group:info().memory)
  end)

  it("keeps its cut while a counter moves, and changes kernels when that outgrows them", function()
    local group, parts = hpxcl.group(members.nodes(2)), require "hpxcl.group.parts"
    local arrange, plans = parts.arrange, 0
    finally(function() parts.arrange = arrange end)
    function parts.arrange(...)
      plans = plans + 1
      return arrange(...)
    end
    local out = group:zeros("i64", 10)
    for shift = -(1 << 30), -(5 << 29), -(1 << 25) do
      local function value(i) return (i + shift) // 3 end
      local total = hpxcl.reduce(#out, "sum", function(i)
        out[i] = value(i)
        return out[i] % 1000
      end)
      local expected = check.total(#out, function(i) return value(i) % 1000 end)
      check.holds(check.sequence(#out, value), out)
      assert.equal(expected, total:await())
    end
    assert.equal(2, plans)
  end)

  it("goes round the levels of a multigrid", function()
    local group, levels = hpxcl.group(members.nodes(3)), {}
    for level = 1, 4 do
      levels[level] = group:zeros("i32", 5 << level)
    end
    for turn = 1, 3 do
      for level = 1, 3 do
        local coarse, fine = levels[level], levels[level + 1]
        hpxcl.parallel_for(
          #fine,
          function(i) fine[i] = fine[i] + coarse[(i + 1) // 2] + i * turn % 7 end
        )
      end
    end
    local expected = { {}, {}, {}, {} }
    for turn = 1, 3 do
      for level = 1, 3 do
        local coarse, fine = expected[level], expected[level + 1]
        for i = 1, 10 << level do
          fine[i] = (fine[i] or 0) + (coarse[(i + 1) // 2] or 0) + i * turn % 7
        end
      end
    end
    check.holds(expected[4], levels[4])
  end)

  it("keeps the weights of a group among its members, also one that was closed", function()
    local a, b, c = table.unpack(members.nodes(3))
    local inner = hpxcl.group({ a, b }, { weights = { 1, 4 } })
    local x = inner:zeros("i32", 100)
    inner:close()
    local range = { 100, device = hpxcl.group { x.device, c } }
    check.mentions(hpxcl.explain(range, function(i) x[i] = i end), "11 to 50 on " .. b.id)
  end)

  it("runs a scatter on its first member, whatever that weighs", function()
    local list = members.nodes(3)
    local x = hpxcl.group(list, { weights = { 0, 1, 1 } }):zeros("i32", 9)
    check.mentions(hpxcl.explain(9, function(i) x[x[i]] = i end), "1 to 9 on " .. list[1].id)
  end)

  it("refuses what is no list of devices, and weights that share nothing out", function()
    local dev = hpxcl.device()
    check.raises(function() hpxcl.group {} end, "at least one device")
    check.raises(function() hpxcl.group { dev, "cpu" } end, "item 2")
    check.raises(function() hpxcl.group({ dev, dev }, { weights = { 1 } }) end, "2 numbers")
    check.raises(function() hpxcl.group({ dev }, { weights = { 0 } }) end, "positive")
    check.raises(function() hpxcl.group({ dev }, { weights = { 0 / 0 } }) end, "finite")
    check.code("limit", function()
      hpxcl.group(check.sequence(4097, function() return dev end))
    end)
  end)

  it("refuses pointers to its buffers, and publishing them", function()
    local x = hpxcl.group(members.nodes(2)):buffer("i32", 8)
    check.code("unsupported", function() x:pointer() end)
    check.code("unsupported", function() x:publish "x" end)
  end)

  it("has the names 'all' and 'cluster'", function()
    assert.equal(hpxcl.devices()[1], hpxcl.device("all").members[1])
    local printed =
      on_cluster(members.nodes(3), "print(hpxcl.device().id, #hpxcl.device().members)")
    assert.equal("cluster\t3\n", printed.stdout)
    local alone =
      process.script('require("hpxcl").device "cluster"', { env = { HPXCL_NODES = false } })
    check.mentions(alone.stderr, "HPXCL_NODES")
  end)

  it("moves the halos that explain names, and none of them through the script", function()
    local stencil = new_stencil(hpxcl.group(members.nodes(3)))
    stencil.step()
    check.mentions(stencil.explain(), "3 parts", "21 to 40 on", 4 * ROW_BYTES .. " bytes will move")
    stencil.step()
    hpxcl.wait()
    local growth = check.counted(function()
      stencil.step()
      hpxcl.wait()
    end)
    assert.is_true(growth.sent + growth.received < ROW_BYTES)
    assert.is_true(after_steps(3) == stencil.bytes())
  end)

  it("replays a recording with a few bytes for each node, however long it is", function()
    local stencil = new_stencil(hpxcl.group(members.nodes(3)))
    local replay = hpxcl.record(function()
      for _ = 1, 20 do
        stencil.step()
      end
    end)
    replay():await()
    collectgarbage() -- freeing is a message too
    replay():await()
    assert.is_true(check.counted(function() replay():await() end).sent < 3 * 32)
    assert.is_true(after_steps(60) == stencil.bytes())
  end)

  it("says once that a scatter runs on one member, and explains why", function()
    local result = on_cluster(
      members.nodes(2),
      [[local to, places = hpxcl.zeros("i32", 3), hpxcl.array("i32", { 3, 1, 2 })
        local function scatter(i) to[places[i] ] = i end
        hpxcl.parallel_for(3, scatter)
        hpxcl.parallel_for(3, scatter)
        print(table.concat(to:totable(), " "), hpxcl.explain(3, scatter))]]
    )
    assert.matches("^hpxcl: [^\n]*script.lua:3: [^\n]* alone, [^\n]*'to'[^\n]*\n$", result.stderr)
    check.mentions(result.stdout, "2 3 1", "the writes to 'to' on line 2 cannot be kept apart")
  end)

  it("shows every member in the timeline", function()
    local list, path = members.nodes(3), process.temp_dir() .. "/trace.json"
    local source = "hpxcl.tabulate('i32', 300, function(i) return i end):sum()"
    on_cluster(list, source, { HPXCL_TRACE = path })
    local busy, count = {}, 0
    for _, event in ipairs(json.decode(process.read_file(path))) do
      if event.ph == "X" and event.pid and not busy[event.pid] then
        busy[event.pid], count = true, count + 1
      end
    end
    assert.is_true(count >= 3)
    for _, member in ipairs(list) do
      check.mentions(process.read_file(path), member.id:match ":%d+")
    end
  end)

  it("spreads matrix products, sums along axes, fills and copies", function()
    local function compute(dev)
      local a, b = dev:zeros("f32", { 37, 20 }), dev:zeros("f32", { 20, 9 })
      hpxcl.parallel_for(a.shape, function(y, x) a[y][x] = (y * x) % 7 end)
      b:fill(2)
      b:sub(3, 11):fill(5)
      local product = hpxcl.matmul(a, b):copy()
      return { product:totable(), product:sum(1):totable(), product:sum(2):totable() }
    end
    assert.same(compute(hpxcl.device "cpu"), compute(hpxcl.group(members.nodes(3))))
  end)

  it("takes totals along its slowest axis as one device does, also in a replay", function()
    local function compute(dev)
      local values = check.sequence(80, function(i) return i == 50 and 0 / 0 or 2 ^ 24 + 2 * i end)
      local a, sums = dev:buffer("f32", values):reshape { 40, 2 }, nil
      local replay = hpxcl.record(function() sums = a:sum(1) end)
      replay()
      a[40][1] = 1
      replay()
      local tops, column = a:transpose():max(2), a:slice({}, 1)
      return { sums[1], tops[1], tops[2] ~= tops[2], column:mean(1)[1], sums.shape }
    end
    assert.same(compute(hpxcl.device "cpu"), compute(hpxcl.group(members.nodes(3))))
  end)

  it("replays a copy from one member's buffer to a strided view", function()
    local group = hpxcl.group(members.nodes(2))
    local grid, column = group:zeros("i32", { 2, 2 }), group.members[1]:buffer("i32", { 5, 6 })
    check.finishes(hpxcl.record(function() column:send(grid:slice({}, 2)) end)())
    check.holds({ { 0, 5 }, { 0, 6 } }, grid)
  end)

  it("cancels every step of a matrix product", function()
    local a = hpxcl.group(members.nodes(2)):zeros("f16", { 2, 2 })
    local gate = hpxcl.promise()
    local _, future = hpxcl.matmul(a, a, { after = gate, timed = true })
    future:cancel()
    check.is_cancelled(future)
    check.finishes(a:fill(1))
  end)

  it("combines atomics without rounding, and afresh at each replay", function()
    local group = hpxcl.group(members.nodes(2))
    local top, count = group:buffer("f64", { 0.1, 0.1 }), group:zeros("f64", 1)
    local replay = hpxcl.record(function()
      hpxcl.parallel_for({ 10, precision = "f32" }, function(i)
        hpxcl.atomic_max(top, i % 2 + 1, i % 2)
        hpxcl.atomic_add(count, 1, 1)
      end)
    end)
    replay()
    replay()
    assert.same({ 0.1, 1, 20 }, { top[1], top[2], count[1] })
  end)

  it("gives the same float sum each time", function()
    local x = hpxcl.group(members.any()):zeros("f32", 100003)
    hpxcl.parallel_for(#x, function(i) x[i] = math.sin(i) * 1e3 end)
    local first = x:sum()
    for _ = 1, 5 do
      assert.equal(first, x:sum())
    end
  end)

  local has_both = hpxcl.devices({ backend = "cuda" })[1] and hpxcl.devices({ type = "cpu" })[1]
  support.it_if(has_both, "it needs CUDA and a CPU device")("mixes CUDA and OpenCL #gpu", function()
    local cuda, cpu = hpxcl.device "cuda", hpxcl.device "cpu"
    local stencil = new_stencil(hpxcl.group { cuda, cpu, members.nodes(1)[1], cuda })
    for _ = 1, 5 do
      stencil.step()
    end
    assert.is_true(after_steps(5) == stencil.bytes())
  end)
end)
