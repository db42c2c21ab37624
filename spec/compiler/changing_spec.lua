-- One function launched again and again with other sizes: what was worked out for earlier launches
-- must serve only where it holds.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local launcher = require "hpxcl.parallel.launch"
local oracle = require "spec.compiler.oracle"
local seed = require "spec.support.seed"

local function specify_results(dev)
  it("fails just when a moving window leaves its buffer", function()
    local source, window = dev:buffer("i32", check.sequence(300)), dev:buffer("i32", 100)
    for _ = 1, 2 do
      for shift = -21, 221, 11 do
        local launch = hpxcl.parallel_for(100, function(i) window[i] = source[i + shift] end)
        if shift >= 0 and shift <= 200 then
          check.holds(check.sequence(100, function(i) return i + shift end), window)
        else
          check.fails(launch, "out of range")
          window:fill(0)
        end
      end
    end
  end)

  it("follows integers as they pass zero and 32 bits", function()
    math.randomseed(seed)
    local out, shift, scale = dev:zeros("i64", { 3, 5 }), 100, 1
    local function value(y, x)
      return (x * scale + y + shift) // 7 + (shift - y) % 5 + (x + shift >> 1)
    end
    for turn = 1, 300 do
      local factor = math.random() * (turn % 100 < 50 and 3.5 or 1.5)
      shift = math.max(math.min(math.floor(shift * factor) + math.random(-9, 9), 1 << 40), -1 << 40)
      if turn % 37 == 0 then
        shift, scale = -shift, math.random(0, 1 << math.random(30))
      end
      hpxcl.parallel_for(out.shape, function(y, x) out[y][x] = value(y, x) end)
      local expected = check.sequence(
        15,
        function(at) return value((at + 4) // 5, (at - 1) % 5 + 1) end
      )
      assert.same(expected, out:flat():totable(), ("shift %d, scale %d"):format(shift, scale))
    end
  end)

  it("follows an integer that creeps past 32 bits", function()
    local out = dev:buffer("i64", 3)
    for shift = -(1 << 30), -(5 << 29), -(1 << 27) do
      hpxcl.parallel_for(3, function(i) out[i] = (i + shift) // 3 end)
      check.holds(check.sequence(3, function(i) return (i + shift) // 3 end), out)
    end
  end)

  it("adds up in the same order whatever came before", function()
    local x = dev:buffer("f64", check.sequence(4200, function(i) return 1e4 * math.sin(i) ^ 9 end))
    local function sum(shift)
      return hpxcl.reduce(4096, "sum", function(i) return x[i + shift] end)
    end
    local fresh = hpxcl.reduce(4096, "sum", function(i) return x[i + 5] end):await()
    for _, shift in ipairs { -2, -1 } do
      check.fails(sum(shift), "out of range")
    end
    assert.equal(fresh, sum(5):await())
  end)

  it("keeps the rest of an array that it no longer covers", function()
    for length = 8, 10 do
      local y = hpxcl.array("i32", check.sequence(length))
      hpxcl.parallel_for({ 8, device = dev }, function(i) y[i] = -i end)
      check.holds(check.sequence(length, function(i) return i <= 8 and -i or i end), y)
    end
  end)

  it("copies a list at once, even for a recording that has not run", function()
    local out, list = dev:buffer("f64", 3), { 0.5, -1.5, 2.5 }
    local function copy()
      hpxcl.parallel_for(3, function(i) out[i] = list[i] end)
    end
    local replay = hpxcl.record(copy)
    copy()
    check.holds(list, out)
    list[1] = 9.5
    copy()
    check.holds(list, out)
    replay()
    check.holds({ 0.5, -1.5, 2.5 }, out)
  end)

  it("goes round more sizes than it remembers", function()
    local counts = dev:buffer("i32", 100)
    for _ = 1, 3 do
      for count = 1, #counts do
        hpxcl.parallel_for(count, function(i) counts[i] = counts[i] + 1 end)
      end
    end
    check.holds(check.sequence(100, function(i) return 3 * (101 - i) end), counts)
  end)
end

-- Of 200 launches, after as many that compile and warm up.
local function work_of(launch, size_at)
  local function launch_from(first)
    for turn = first, first + 199 do
      launch(size_at(turn))
    end
  end
  launch_from(1)
  local work = check.work_of(function() launch_from(201) end)
  hpxcl.wait()
  return work
end

local function specify_costs(dev)
  it("goes back to its narrow kernel after a large value", function()
    local out, make_ready, widths = dev:buffer("i64", 3), launcher.make_ready, {}
    finally(function() launcher.make_ready = make_ready end)
    function launcher.make_ready(setup, ...)
      table.insert(widths, setup.widths)
      return make_ready(setup, ...)
    end
    for _, shift in ipairs { 10, 1 << 41, 1 << 40, 1 << 39, 100000 } do
      hpxcl.parallel_for(3, function(i) out[i] = (i + shift) // 7 end)
    end
    check.holds({ 14285, 14286, 14286 }, out)
    assert.is_true(widths[1] ~= widths[2] and widths[1] == widths[3])
  end)

  it("works out little for sizes that come round, and not much for new ones", function()
    local a, b = dev:zeros("f32", { 600, 64 }), dev:zeros("f32", { 600, 64 })
    local function smooth(rows, shift)
      hpxcl.parallel_for(
        { rows, 62, offset = { 1, 1 } },
        function(y, x)
          a[y][x] = b[y + shift - 1][x] + b[y + shift + 1][x] + b[y][x - 1] + b[y][x + 1]
        end
      )
    end
    local steady = work_of(smooth, function() return 100, 0 end)
    local round = work_of(smooth, function(turn) return 8 << turn % 6, 0 end)
    local sliding = work_of(smooth, function(turn) return 100, turn end)
    local growing = work_of(smooth, function(turn) return 100 + turn, 0 end)
    assert.is_true(round < 1.5 * steady)
    assert.is_true(sliding < 5 * steady)
    assert.is_true(growing < 6 * steady)
  end)
end

describe("a Lua kernel whose sizes change", function()
  devices.each(function(dev)
    oracle.in_each_layout(dev, specify_results)
    if dev.type == "cpu" and dev.is_local then oracle.in_each_layout(dev, specify_costs) end
  end)
end)
