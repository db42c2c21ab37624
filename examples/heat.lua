-- Heat spreading over a plate, computed on all the nodes of a cluster.
--
--   HPXCL_NODES=hosts.txt lua5.4 examples/heat.lua [SIZE [STEPS]]
--
-- Each node's best device holds a strip of rows, with a halo row above and below it. A step
-- computes the strip's two edge rows first, so that they travel to the neighbours while the rest
-- is computed. The loop never waits: hpxcl orders the work by the rows that each part touches.
-- Without HPXCL_NODES, the strips are three buffers on this machine's best device.
local hpxcl = require "hpxcl"

local size = math.tointeger(tonumber(arg[1] or 512))
local steps = math.tointeger(tonumber(arg[2] or 200))
if not size or not steps or size < 1 or steps < 0 then
  io.stderr:write "usage: heat.lua [SIZE [STEPS]]\n"
  os.exit(2)
end

-- `old` has one more row than `next` on either side. Scaling by 1/8 is exact, so every device
-- rounds alike, whether or not it fuses the multiplication with the addition.
local diffuse = hpxcl.kernel [[
  __kernel void diffuse(int width, __global const float *old, __global float *next) {
    size_t x = get_global_id(0), i = get_global_id(1) * width + x;
    float here = old[i + width];
    float left = x > 0 ? old[i + width - 1] : 0.0f;
    float right = x + 1 < width ? old[i + width + 1] : 0.0f;
    float around = (left + right) + (old[i] + old[i + 2 * width]);
    next[i] = 0.125f * (around + 4.0f * here);
  }]]

-- Rows `first` to `last` of a strip's buffer, whose upper halo is row 0.
local function rows(buffer, first, last) return buffer:sub(first * size + 1, (last + 1) * size) end

-- The plate starts with hot diagonal bands, which cross every boundary between strips.
local function initial_rows(first, last)
  local values = {}
  for y = first, last do
    for x = 1, size do
      local is_hot = y >= 1 and y <= size and (x + y) * 4 // size % 2 == 1
      values[#values + 1] = is_hot and 100 or 1
    end
  end
  return values
end

local function make_strips(devices)
  local strips, count = {}, math.min(#devices, size)
  for i = 1, count do
    local first, last = (i - 1) * size // count + 1, i * size // count
    local old = devices[i]:buffer("f32", initial_rows(first - 1, last + 1))
    strips[i] = { height = last - first + 1, old = old, new = devices[i]:buffer("f32", old) }
  end
  return strips
end

local function compute(strip, first, last)
  if first > last then return end
  local old, new = rows(strip.old, first - 1, last + 1), rows(strip.new, first, last)
  diffuse({ size, last - first + 1 }, size, old, new)
end

local function step(strips)
  for _, strip in ipairs(strips) do
    compute(strip, 1, 1)
    compute(strip, math.max(strip.height, 2), strip.height)
  end
  for i = 2, #strips do
    local above, below = strips[i - 1], strips[i]
    rows(above.new, above.height, above.height):send(rows(below.new, 0, 0))
    rows(below.new, 1, 1):send(rows(above.new, above.height + 1, above.height + 1))
  end
  for _, strip in ipairs(strips) do
    compute(strip, 2, strip.height - 1)
    strip.old, strip.new = strip.new, strip.old
  end
end

-- Returns the plate's bytes.
local function solve(devices)
  local strips = make_strips(devices)
  for _ = 1, steps do
    step(strips)
  end
  local parts = {}
  for i, strip in ipairs(strips) do
    parts[i] = rows(strip.old, 1, strip.height):bytes()
  end
  return table.concat(parts)
end

local devices = {}
if os.getenv "HPXCL_NODES" then
  for i, node in ipairs(hpxcl.cluster()) do
    devices[i] = node:device()
  end
else
  devices = { hpxcl.device(), hpxcl.device(), hpxcl.device() }
end
for i, dev in ipairs(devices) do
  print(("strip %d: %s (%s)"):format(i, dev.id, dev.name))
end

local plate = solve(devices)
local centre = string.unpack("f", plate, (size // 2 * size + size // 2) * 4 + 1)
print(("%d x %d after %d steps: %.4f degrees at the centre"):format(size, size, steps, centre))
assert(plate == solve { devices[1] }, "the strips differ from the result of one device")
print "equal to the result of one device"
