-- Work with many things alive at once. The timed pieces answer with how many of them did their job.

local hpxcl = require "hpxcl"
local setup = require "setup"

local device = setup.device

local work = {}

local function resident_kib() return setup.status_kib "VmRSS" end

local function answering(compute)
  local result
  return setup.pipelined(function() result = compute() end), function() return { result } end
end

function work.pending(n)
  local saxpy = setup.kernel "saxpy"
  local one, counter = device:buffer("f32", { 1 }), device:buffer("f32", 1)
  return answering(function()
    local gate, open = hpxcl.promise()
    counter:fill(0, { after = gate })
    for _ = 1, n do
      saxpy(1, 1, one, counter)
    end
    open()
    return counter[1]
  end)
end

-- Starts `n` tasks that wait. The result lets them finish, and counts those that did.
local function waiting_tasks(n)
  local gate, open = hpxcl.promise()
  local finished = 0
  local function task()
    gate:await()
    finished = finished + 1
  end
  for _ = 1, n do
    hpxcl.async(task)
  end
  return function()
    open()
    hpxcl.wait()
    return finished
  end
end

function work.tasks(n)
  return answering(function() return waiting_tasks(n)() end)
end

-- Makes `n` objects, fills each with its number while all are alive, and closes them.
local function fill_each(n, make)
  local objects = {}
  for i = 1, n do
    objects[i] = make(i)
  end
  for i = 1, n do
    objects[i]:fill(i)
  end
  local last = objects[n][1]
  for i = 1, n do
    objects[i]:close()
  end
  return last
end

function work.buffers(n)
  local function make() return device:buffer("f32", 16, { zero = false }) end
  return answering(function() return fill_each(n, make) end)
end

function work.views(n)
  local whole = device:buffer("f32", 16 * n)
  local function make(i) return whole:sub(16 * i - 15, 16 * i) end
  return answering(function() return fill_each(n, make) end)
end

-- KiB that the process gains for each waiting task.
function work.task_memory(n)
  return answering(function()
    local before = resident_kib()
    local finish = waiting_tasks(n)
    local gained = resident_kib() - before
    assert(finish() == n)
    return gained / n
  end)
end

-- MiB that the process gains in a second round of launches, issued with no wait after the first.
function work.flood(n, launches)
  local saxpy, x, y = setup.kernel "saxpy", setup.buffer(setup.X, n), setup.buffer(setup.Y, n)
  local function flood()
    for _ = 1, launches do
      saxpy(n, 0, x, y)
    end
    return resident_kib()
  end
  return answering(function()
    local before = flood()
    return math.max(0, flood() - before) / 1024
  end)
end

-- Holds a buffer on each node, and waits.
function work.idle(seconds)
  local held = { device:buffer("f32", 1), setup.second_device:buffer("f32", 1) }
  hpxcl.wait()
  return answering(function()
    hpxcl.timer(seconds):await()
    return #held
  end)
end

return work
