local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local support = require "spec.network.support"

local SIZE, STEPS = 50, 30

--- The temperature at the centre, by plain Lua.
local function expected_centre()
  local plate = {}
  for y = 0, SIZE + 1 do
    plate[y] = { [0] = 0, [SIZE + 1] = 0 }
    for x = 1, SIZE do
      plate[y][x] = y >= 1 and y <= SIZE and (x + y) * 4 // SIZE % 2 == 1 and 100 or 1
    end
  end
  for _ = 1, STEPS do
    local later = { [0] = plate[0], [SIZE + 1] = plate[SIZE + 1] }
    for y = 1, SIZE do
      local row = plate[y]
      later[y] = { [0] = 0, [SIZE + 1] = 0 }
      for x = 1, SIZE do
        later[y][x] = row[x] / 2 + (row[x - 1] + row[x + 1] + plate[y - 1][x] + plate[y + 1][x]) / 8
      end
    end
    plate = later
  end
  return plate[SIZE // 2 + 1][SIZE // 2 + 1]
end

local function run_heat(nodes, size, steps)
  local command = { process.lua, "examples/heat.lua", size or SIZE, steps or STEPS }
  local output = support.finish(process.start(command, { env = { HPXCL_NODES = nodes } }))
  assert.matches("equal to the result of one device\n$", output)
  if not size then assert.near(expected_centre(), tonumber(output:match "(%S+) degrees"), 1e-3) end
  return output
end

--- Starts a node with each environment, and returns their register folder.
local function start_nodes(environments)
  local folder = process.temp_dir()
  for _, env in ipairs(environments) do
    support.start { args = { "--register", folder }, env = env }
  end
  return folder
end

describe("examples/heat.lua", function()
  support.tidy_after_each()

  it("runs without a cluster", function() assert.matches("strip 3: ", run_heat(false)) end)

  it("runs on three nodes, also with strips of one or two rows", function()
    local nodes = start_nodes { {}, {}, {} }
    assert.matches("strip 3: tcp://", run_heat(nodes))
    run_heat(nodes, 4, 10)
    run_heat(nodes, 600, 100)
  end)

  local has_both = hpxcl.devices({ backend = "cuda" })[1] and hpxcl.devices({ type = "cpu" })[1]
  support.it_if(has_both, "it needs CUDA and a CPU device")(
    "runs on CUDA and OpenCL nodes #gpu",
    function()
      local output = run_heat(start_nodes { {}, { CUDA_VISIBLE_DEVICES = -1 }, {} })
      assert.matches("/cuda:0", output)
      assert.matches("/opencl:%d", output)
    end
  )
end)
