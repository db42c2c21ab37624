-- Reading and saving files, which lie beside the runner's input and so in the system's cache.

local hpxcl = require "hpxcl"
local setup = require "setup"

local work = {}

local function path_for(format) return ("%s.%s"):format(os.getenv "BENCH_NOISE", format) end

-- The bytes by which `action` raises the process's peak.
local function peak_of(action)
  assert(assert(io.open("/proc/self/clear_refs", "w")):write("5"):close())
  local before = setup.status_kib "VmRSS"
  action()
  return 1024 * (setup.status_kib "VmHWM" - before)
end

local function save(format, data)
  hpxcl.save(path_for(format), format == "npy" and data or { x = data })
end

local function read(format)
  local found = hpxcl.read(path_for(format))
  return format == "npy" and found or found.x
end

for _, format in ipairs { "npy", "npz", "safetensors" } do
  work["read_" .. format] = function(n)
    local array = setup.array(setup.X, n)
    save(format, array)
    local function run(count)
      for _ = 1, count do
        array:close()
        array = read(format)
      end
    end
    return run, function() return setup.probes(array) end
  end
end

-- The peaks are in multiples of the data. The array that was saved stays, so none is reused.
function work.read_peak(n)
  local array, peak = setup.array(setup.X, n), nil
  save("npy", array)
  return function()
    peak = peak_of(function() read "npy" end)
  end, function() return { peak / array.nbytes } end
end

function work.save_peak(n)
  local buffer, peak = setup.buffer(setup.X, n), nil
  return function()
    peak = peak_of(function() save("npy", buffer) end)
  end, function() return { 1 + peak / buffer.nbytes } end
end

return work
