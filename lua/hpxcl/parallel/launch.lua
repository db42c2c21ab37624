-- Launches a setup: builds its variant's kernel, and passes it what it takes.

local Script = require "hpxcl.parallel.script"
local core = require "hpxcl.core"
local hpxcl = require "hpxcl"
local kernels = require "hpxcl.compiler.opencl.kernels"
local results = require "hpxcl.parallel.results"

local launch = {}

-- Variants with the same code share it, as do those for two equal struct types.
local programs = setmetatable({}, { __mode = "v" })

local LACKING = {
  {
    feature = "fp64",
    problem = '%s has no 64-bit floats: give the range precision = "f32", and use no f64 data',
  },
  {
    feature = "atomics64",
    problem = "%s has no atomic operations on 64-bit elements: use i32, u32 or f32",
  },
}

local function program_for(setup, device)
  local widths = setup.widths
  if not widths.program then
    local source, needs = kernels.source(setup)
    widths.needs = needs
    widths.program, widths.kernels =
      programs[source] or hpxcl.program(source, { language = "opencl" }),
      setmetatable({}, { __mode = "k" })
    programs[source] = widths.program
  end
  for _, lack in ipairs(LACKING) do
    if widths.needs[lack.feature] and setup.layout.lacks[lack.feature] then
      error(core.error("unsupported", lack.problem:format(device.id)))
    end
  end
  return widths.program
end

local function new_kernel(setup, program)
  local variant, notes = setup.variant, {}
  if variant.plan.combine then notes[1] = {} end
  for _, parameter in ipairs(variant.parameters) do
    notes[#notes + 1] =
      { capture = parameter.detail.name, overwrites = setup.overwritten[parameter] }
    if parameter.kind == "shared" or parameter.kind == "global" and variant.plan.has_windows then
      notes[#notes + 1] = {}
    end
  end
  return core.annotate(program:kernel(kernels.name(variant)), notes)
end

-- A kernel remembers one device, so each member of a group has its own.
local function kernel_for(setup, device, is_member)
  local program = program_for(setup, device)
  local known, overwritten = setup.widths.kernels, setup.overwritten
  if is_member then
    known[device] = known[device] or {}
    known = known[device]
  end
  known[overwritten] = known[overwritten] or new_kernel(setup, program)
  return known[overwritten]
end

local function with_options(setup, options)
  local range = setup.range
  options[1], options[2], options[3], options.block = range[1], range[2], range[3], range.block
  return options
end

-- Reductions --------------------------------------------------------------------------------------

local empty_buffers = setmetatable({}, { __mode = "k" })
local kept_partials = setmetatable({}, { __mode = "k" })

local function empty_buffer(device)
  empty_buffers[device] = device:buffer("u64", 0)
  return empty_buffers[device]
end

-- Reductions into one variable run one after another, and each leaves the counter at zero.
local function partials_for(into, device, words)
  local variable = type(into) == "table" and into[1] or into -- a script may refill its list
  local kept = kept_partials[variable]
  if not (kept and kept.device == device and kept.words >= words) then
    kept = { device = device, words = words, buffer = device:buffer("u64", words) }
    kept_partials[variable] = kept
  end
  return kept.buffer
end

local function reduce(setup, space, device, range, ...)
  if setup.scan_words then
    local slots <close> = device:zeros("u64", setup.scan_words)
    return setup.kernel(range, slots, ...)
  end
  local words = setup.partial_words
  if not words then
    return setup.kernel(range, empty_buffers[device] or empty_buffer(device), ...)
  end
  if space.into then return setup.kernel(range, partials_for(space.into, device, words), ...) end
  local partials <close> = device:buffer("u64", words)
  return setup.kernel(range, partials, ...)
end

-- A recorded kernel learns from device memory how often it has run, so that its random numbers
-- differ.
---@param counters any[]
function launch.count_replays(counters)
  for _, replays in ipairs(counters) do
    hpxcl.parallel_for(1, function() replays[1] = replays[1] + 1 end)
  end
end

-- The part of a group is not issued yet.
local function count_replay(future, replays, space)
  if space.counters then
    table.insert(space.counters, replays)
  else
    launch.count_replays { replays }
  end
  return future
end

-- Running -----------------------------------------------------------------------------------------

local function report_for(variant)
  local plan, uses = variant.plan, variant.uses
  local reports = uses.prints and core.printing_report or core.report
  if uses.polls then reports = uses.prints and core.polled_printing_report or core.polled_report end
  if plan.combine and not plan.delivery then
    return reports[plan.identity[1].kind == "integer" and "i64" or plan.mode.precision]
  end
  return (uses.can_fail or uses.prints) and reports.none or nil
end

local MAX_NAMED = 64 -- parameters; with their arguments, more would not fit in Lua's registers

-- The function that picks a variant's arguments from the values of all its plan's parameters.
local function new_runner(variant)
  local script, plan, taken, arguments =
    Script.new(), variant.plan, { "setup", "space", "device" }, {}
  local are_named, replays, words = #plan.parameters <= MAX_NAMED, nil, nil
  if not are_named then
    table.insert(taken, "...")
    script:add "local p = { ... }"
  end
  for n, parameter in ipairs(plan.parameters) do
    local value = (are_named and "p%d" or "p[%d]"):format(n)
    if are_named then table.insert(taken, value) end
    if parameter.kind == "shared" and variant.uses.parameters[parameter] then
      local key = script:constant(parameter)
      table.insert(arguments, ("setup.scratch[%s], setup.shared_sizes[%s]"):format(key, key))
    elseif variant.uses.parameters[parameter] then
      table.insert(arguments, value)
      if parameter.kind == "global" and plan.has_windows then
        table.insert(arguments, ("setup.skips[%s]"):format(script:constant(parameter)))
      end
      replays = parameter.detail.role == "replays" and value or replays
      words = parameter.detail.role == "words" and value or words
    end
  end
  for n = 1, 2 * plan.mode.dimensions do
    table.insert(arguments, ("space[%d]"):format(n))
  end
  arguments[#arguments + 1] = report_for(variant) and script:constant(report_for(variant))
  script:add "local range = space.options and with_options(setup, space.options) or setup.alone"
  if replays then script:add("%s = device:buffer('i64', 1)", replays) end
  local call = (
    plan.combine and "reduce(setup, space, device, range, %s)" or "setup.kernel(range, %s)"
  ):format(table.concat(arguments, ", "))
  if words then
    script:add("%s = device:buffer('u64', %d, { zero = false })", words, #plan.identity)
    call = ("read(setup.variant.plan, %s, %s, space.metatables)"):format(call, words)
  end
  script:add(replays and "return count_replay(%s, %s, space)" or "return %s", call, replays)
  return script:load(table.concat(taken, ", "), {
    reduce = reduce,
    read = results.read,
    with_options = with_options,
    count_replay = count_replay,
  })
end

local has_warned = {}

---@param plan hpxcl.compiler.Plan
---@param space hpxcl.parallel.Space
function launch.warn_of_race(plan, space)
  local race = plan.race
  if not race or space.count <= 1 then return end
  local place = ("%s:%s"):format(race.source, race.node.line or "?")
  if has_warned[place] then return end
  has_warned[place] = true
  local format = "hpxcl: %s: every index reads and then assigns the same element of %s, so updates "
    .. "will be lost; use hpxcl.reduce, or hpxcl.atomic_add\n"
  io.stderr:write(format:format(place, race.name))
end

---@param setup hpxcl.parallel.Setup
---@param device any
---@return any future
function launch.start_build(setup, device) return program_for(setup, device):build(device) end

---@param setup hpxcl.parallel.Setup
---@param device any
---@param is_member boolean? it runs a part for a group
function launch.make_ready(setup, device, is_member)
  local variant, range = setup.variant, setup.range
  local plan, shape = variant.plan, variant.choices.shape
  variant.run = variant.run or new_runner(variant)
  setup.kernel, setup.scratch =
    kernel_for(setup, device, is_member), next(setup.shared_sizes) and {}
  setup.alone = (range[2] or range.block) and range or range[1]
  for parameter, bytes in pairs(setup.shared_sizes) do
    setup.scratch[parameter] = hpxcl.scratch(bytes * (shape.group // shape.team))
  end
  local groups = plan.combine and range[1] // shape.group or 1
  setup.partial_words = groups > 1 and 1 + groups * #plan.identity or nil
  setup.run = variant.run
end

---A setup's `run` until its first launch.
---@param setup hpxcl.parallel.Setup
---@param space hpxcl.parallel.Space
---@param device any
---@return any future
function launch.first(setup, space, device, ...)
  launch.warn_of_race(setup.variant.plan, space)
  launch.make_ready(setup, device)
  return setup.run(setup, space, device, ...)
end

return launch
