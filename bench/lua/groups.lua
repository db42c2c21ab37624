-- Work on groups: of this side's nodes, and of its own device.

local example = require "example"
local hpxcl = require "hpxcl"
local setup = require "setup"

local work = {}

local function group_of_nodes(count)
  local members = {}
  for n = 1, count or #arg do
    members[n] = hpxcl.device(arg[n] .. "/cpu")
  end
  return members[2] and hpxcl.group(members) or members[1]
end

function work.spread_pathtracer(width, nodes)
  local dev = group_of_nodes(nodes)
  local draw, range = example.launch("pathtracer.lua", 1, "unused.png", width, 8)
  local image = dev:zeros("u8", { width // 2, width, 3 })
  example.rebind(draw, "image", image)
  local function issue() hpxcl.parallel_for(range, draw) end
  return setup.pipelined(issue, dev),
    function()
      math.randomseed(1)
      issue()
      return setup.sampling(image)()
    end
end

function work.spread_nbody(count, nodes)
  local dev = group_of_nodes(nodes)
  local kick, _, half_drift = example.launch("nbody.lua", 2, count, 1)
  local start = example.rebind(kick, "bodies")
  local bodies = dev:buffer(start.type, start)
  example.rebind(kick, "bodies", bodies)
  local function step()
    hpxcl.parallel_for(count, half_drift)
    hpxcl.parallel_for(count, kick)
    hpxcl.parallel_for(count, half_drift)
  end
  return setup.pipelined(step, dev),
    function()
      bodies:write(start)
      step()
      return { bodies[1].velocity[1], bodies[count // 2].velocity[2], bodies[count].position[3] }
    end
end

-- Heat and conjugate gradient, as kernels/cpu.cl has them for the C side: square grids in a border
-- of zeros.

local function new_grid(dev, type, side) return dev:zeros(type, { side + 2, side + 2 }) end

local function inside(side, into) return { side, side, offset = { 1, 1 }, into = into } end

local function pattern(y, x) return (7 * y + 13 * x) % 17 end

local function moments(grid, side)
  local function weighted(y, x) return grid[y][x] * 1.0, grid[y][x] * y end
  return { hpxcl.reduce(inside(side), { "sum", "sum" }, weighted):await() }
end

local problems = {}

function problems.heat(dev, side, steps)
  local old, new, plate = new_grid(dev, "f32", side), new_grid(dev, "f32", side), inside(side)
  plate.precision = "f32"
  local function diffuse(y, x)
    new[y][x] = old[y][x] / 2 + (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 8
  end
  local function solve()
    hpxcl.parallel_for(plate, function(y, x) old[y][x] = pattern(y, x) end)
    for _ = 1, steps do
      hpxcl.parallel_for(plate, diffuse)
      old, new = new, old
    end
  end
  return solve, old
end

function problems.cg(dev, side, iterations)
  local function vector() return new_grid(dev, "f64", side) end
  local u, r, p, q = vector(), vector(), vector(), vector()
  local rr, next_rr, pq = dev:variable "f64", dev:variable "f64", dev:variable "f64"
  local function start(y, x)
    local value = pattern(y, x) * 1.0
    u[y][x], r[y][x], p[y][x] = 0, value, value
    return value * value
  end
  local function multiply(y, x)
    local product = 4 * p[y][x] - (p[y - 1][x] + p[y + 1][x] + p[y][x - 1] + p[y][x + 1])
    q[y][x] = product
    return p[y][x] * product
  end
  local function descend(y, x)
    local alpha = rr.value / pq.value
    local residual = r[y][x] - alpha * q[y][x]
    u[y][x], r[y][x] = u[y][x] + alpha * p[y][x], residual
    return residual * residual
  end
  local function turn(y, x) p[y][x] = r[y][x] + next_rr.value / rr.value * p[y][x] end
  local function solve()
    hpxcl.reduce(inside(side, rr), "sum", start)
    for _ = 1, iterations do
      hpxcl.reduce(inside(side, pq), "sum", multiply)
      hpxcl.reduce(inside(side, next_rr), "sum", descend)
      hpxcl.parallel_for(inside(side), turn)
      rr, next_rr = next_rr, rr
    end
  end
  return solve, u
end

for name, problem in pairs(problems) do
  for _, how in ipairs { "spread", "replayed" } do
    work[how .. "_" .. name] = function(side, count)
      local dev = group_of_nodes()
      local solve, result = problem(dev, side, count)
      if how == "replayed" then solve = hpxcl.record(solve) end
      return setup.pipelined(solve, dev), function() return moments(result, side) end
    end
  end
end

local function loopback_bytes()
  local counters <close> = assert(io.open "/proc/net/dev")
  return tonumber(counters:read("a"):match "%f[%w]lo:%s*(%d+)")
end

-- The system's count, so it includes the commands and every header.
function work.halo_traffic(width)
  local dev, steps, ratio = group_of_nodes(), 20, nil
  local rows = 8 * #dev.members
  local old, new = dev:zeros("f32", { rows, width }), dev:zeros("f32", { rows, width })
  local function smooth(y, x) new[y][x] = old[y - 1][x] + old[y + 1][x] end
  local run = setup.pipelined(function()
    hpxcl.parallel_for({ rows - 2, width, offset = { 1, 0 } }, smooth)
    old, new = new, old
  end, dev)
  return function()
    run(steps)
    local before = loopback_bytes()
    run(steps)
    ratio = (loopback_bytes() - before) / (steps * 2 * (#dev.members - 1) * 4 * width)
  end, function() return { ratio } end
end

-- The script's processor time to issue a step of a small stencil, for each member: what
-- limits how many it can keep busy. With `steps`, so many are one replay.
function work.issuing(rounds, steps)
  local dev, seconds = group_of_nodes(), nil
  local n = 64 * #dev.members
  local old, new = dev:zeros("f32", n), dev:zeros("f32", n)
  local function smooth(i) new[i] = old[i - 1] + old[i + 1] end
  local function step()
    hpxcl.parallel_for({ n - 2, offset = 1 }, smooth)
    old, new = new, old
  end
  local issue = steps > 0
      and hpxcl.record(function()
        for _ = 1, steps do
          step()
        end
      end)
    or step
  return function()
    setup.pipelined(issue, dev)(rounds)
    local began = os.clock()
    for _ = 1, rounds do
      issue()
    end
    seconds = (os.clock() - began) / rounds / #dev.members
    dev:wait()
  end, function() return { seconds } end
end

function work.saxpy_on_group(n)
  local group, a = hpxcl.group { setup.device }, setup.SAXPY_FACTOR
  local x = group:buffer("f32", setup.buffer(setup.X, n))
  local y = group:buffer("f32", setup.buffer(setup.Y, n))
  local function issue()
    hpxcl.parallel_for(n, function(i) y[i] = a * x[i] + y[i] end)
  end
  return setup.pipelined(issue, group), setup.probing(y)
end

-- The range goes round more sizes than hpxcl remembers, so each launch is planned anew.
function work.planning(count)
  local members, n, shift = {}, 64 * count, 0
  for member = 1, count do
    members[member] = setup.device
  end
  local group = hpxcl.group(members)
  local old, new = group:zeros("f32", n), group:zeros("f32", n)
  local function smooth(i) new[i] = old[i - 1] + old[i + 1] end
  local function issue()
    shift = (shift + 1) % 100
    hpxcl.parallel_for({ n - 2 - shift, offset = 1 }, smooth)
  end
  return setup.pipelined(issue, group), function() return { #group.members } end
end

return work
