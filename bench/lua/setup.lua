-- The device, the input and the hand-written kernels that hpxcl's work shares.

local hpxcl = require "hpxcl"

local setup = { SAXPY_FACTOR = 0.5, BLOCK = 256 }

local function node_device(endpoint)
  return hpxcl.device(endpoint .. "/" .. os.getenv "HPXCL_DEVICE")
end

local device = arg[1] and node_device(arg[1]) or hpxcl.device()
setup.device = device
setup.second_device = arg[2] and node_device(arg[2])

local file <close> = assert(io.open(os.getenv "BENCH_NOISE", "rb"))
local noise = file:read "a"
setup.X, setup.Y = noise:sub(1, -5), noise:sub(5) -- one period of each input

-- Fills `data` with repeats of `period`, doubling the part that is done.
local function repeated(period, data)
  data:write(period:sub(1, data.nbytes))
  local done = #period // 4
  while done < #data do
    data:send(data, { dst_offset = done, count = math.min(done, #data - done) })
    done = 2 * done
  end
  return data
end

function setup.buffer(period, n) return repeated(period, device:buffer("f32", n)) end

function setup.array(period, n) return repeated(period, hpxcl.array("f32", n)) end

function setup.probes(data)
  local values = {}
  for k = 0, 15 do
    values[k + 1] = data[k * (#data - 1) // 15 + 1]
  end
  return values
end

-- The `answer` of work whose result is `data`.
function setup.probing(data)
  return function() return setup.probes(data) end
end

-- The `answer` that harness/everyday_answers.py expects.
function setup.sampling(result)
  return function()
    local flat, values = result:flat(), {}
    for k = 1, 32 do
      values[k] = flat[(k * k * 2654435761 // 128) % #flat + 1]
    end
    return values
  end
end

local program
function setup.kernel(name)
  program = program or device:program { file = "kernels/kernels.cl" }
  return program:kernel(name)
end

-- The starts, columns and values of the 5-point Laplacian on a square grid.
function setup.poisson(side)
  local n, entries = side * side, 5 * side * side - 4 * side
  local starts, columns = device:buffer("i32", n + 1), device:buffer("i32", entries)
  local values = device:buffer("f64", entries)
  setup.kernel "poisson"(n, side, starts, columns, values)
  return starts, columns, values
end

-- The `run` of work that only issues operations, where one more Lua call does not show.
function setup.pipelined(issue, dev)
  dev = dev or device
  return function(count)
    for _ = 1, count do
      issue()
    end
    dev:wait()
  end
end

-- A line of the process's status, such as VmRSS.
function setup.status_kib(key)
  local status <close> = assert(io.open "/proc/self/status")
  return tonumber(status:read("a"):match(key .. ":%s*(%d+)"))
end

-- Work in which each call makes its result, as in Python. The last one is kept.
function setup.making(make, answer)
  local result = make()
  local run = setup.pipelined(function()
    result:close()
    result = make()
  end)
  return run,
    function()
      local values = setup.probes(result:flat())
      return answer and answer(values) or values
    end
end

return setup
