-- `check = true`: runs a kernel's function in the interpreter, as a device would, and finds races.
--
--   schedule   runs the indices in turn; knows which are concurrent, and their random streams
--   views      takes over indexing; `elements` and `layouts` give structs as references
--   mirror     holds the data on the host meanwhile
--   races      remembers who has touched what
--   reach      finds the data's names, and where the function keeps math.random and hpxcl.zeros
--   operations makes plain loops of reductions and scans
--   faults     turns what is raised into a kernel's failure
--
-- It all happens within the call, with no task running, so it takes one place in program order.

local Schedule = require "hpxcl.parallel.check.schedule"
local Views = require "hpxcl.parallel.check.views"
local core = require "hpxcl.core"
local faults = require "hpxcl.parallel.check.faults"
local job_for = require "hpxcl.parallel.check.operations"
local mistakes = require "hpxcl.mistakes"
local random = require "hpxcl.parallel.random"
local reach = require "hpxcl.parallel.check.reach"

local script_random = math.random

local STUCK = "deadlock: 'check' runs the function at once, and nothing can finish what it follows"

---One call of a public function.
---@class hpxcl.check.Job
---@field caller string that function's name
---@field functions function[] the script's
---@field turn fun(...: integer) does the work of one index
---@field results? fun(into: any[]?): any[] once all have had their turn
---@field out any? data that it is known to fill

---@class hpxcl.check.Run
---@field schedule hpxcl.check.Schedule
---@field views hpxcl.check.Views
---@field changes hpxcl.check.Change[] that are in force while it is the active one
---@field failure any the first

---@type hpxcl.check.Run?
local active

local function apply(changes, side)
  for _, change in ipairs(changes) do
    local assign = type(change.holder) == "table" and rawset or debug.setupvalue
    assign(change.holder, change.key, change[side])
  end
end

-- Makes `run` the active one, or none, until the result is closed.
local function activate(run)
  local function switch(to)
    if active then apply(active.changes, "old") end
    if to then apply(to.changes, "new") end
    active = to
  end
  local before = active
  switch(run)
  return setmetatable({}, { __close = function() switch(before) end })
end

-- Gives what pcall would of the future. Tasks run only if it cannot end without them.
local function wait(future)
  local succeeded, problem = pcall(core.check.block, future)
  if not future:ready() and problem.code == "deadlock" then
    local _ <close> = activate(nil)
    succeeded, problem = pcall(future.await, future)
  end
  if future:ready() then return succeeded, problem end
  error(problem.code == "deadlock" and core.error("deadlock", STUCK) or problem, 0)
end

local function variables_of(into) return type(into) == "table" and into or { into } end

local function new_run(job, into)
  local schedule = Schedule.new()
  local views = Views.new(schedule, wait)
  local run = { schedule = schedule, views = views, changes = views:changes() }
  views.names = reach(job.functions, {
    [script_random] = function(...)
      if active ~= run then return script_random(...) end
      return random.shape(schedule:draw()(), ...)
    end,
    [core.zeros] = function(...)
      if active ~= run then return core.zeros(...) end
      return views:zeros(...)
    end,
  }, run.changes)
  for _, variable in ipairs(variables_of(into)) do
    views:expect_writes(variable)
  end
  if job.out then views:expect_writes(job.out) end
  return run
end

local function draw_seed() return script_random(0) end

-- This follows every index, so it races with none.
local function deliver(views, variables, job)
  local results = job.results(variables)
  for n, variable in ipairs(variables) do
    if results[n] ~= nil then views:deliver(variable, results[n]) end
  end
end

-- As on a device, a failure stops only its index. So the others show what was to be written.
local function run_outer(run, space, job)
  local schedule, views, launch = run.schedule, run.views, core.where()
  local function note(problem)
    if run.failure ~= nil then return problem end
    local index = schedule.loop and schedule:describe(schedule.loop.tick)
    run.failure = faults.explain(problem, debug.getinfo(2, "f").func, index, launch)
    return problem
  end

  local _ <close> = activate(run)
  schedule:each(space, space.seed or draw_seed, function(...)
    local succeeded, problem = xpcall(job.turn, note, ...)
    views:end_index()
    if succeeded then return false end
    if faults.is_interrupt(problem) then error(problem, 0) end
    if run.failure == nil then run.failure = problem end -- there was no memory for the handler
    return faults.is_final(problem)
  end)
  if space.into and run.failure == nil then
    xpcall(deliver, note, views, variables_of(space.into), job)
  end
end

-- A reduction of nothing gives one nil.
local function results_of(job)
  if not job.results then return end
  local results = job.results()
  return table.unpack(results, 1, math.max(#results, 1))
end

local function run_inner(run, space, job)
  if job.out then faults.raise("compile", "'hpxcl.%s' is not available in a kernel", job.caller) end
  run.schedule:each(space, run.schedule:draw(), function(...) job.turn(...) end)
  return core.check.finished(nil, results_of(job))
end

local function failed(failure)
  local future, _, reject = core.promise()
  reject(failure)
  return future
end

-- An operation on nothing, which waits for what the options name.
local function follow(options, caller)
  local order = { after = options.after, queue = options.queue, timed = options.timed }
  return mistakes.on_behalf(1, caller, core.methods.buffer.discard, core.array("u8", 0), order)
end

local function perform(space, job)
  local options, into = space.options or {}, space.into
  if core.is_recording() then
    local problem = "cannot record with 'check', which runs the function at once"
    mistakes.bad_argument(1, job.caller, problem)
  end
  local gate = follow(options, job.caller)
  local is_open = wait(gate)
  local run, began = new_run(job, into), core.now()
  local views <close> = run.views
  if is_open then core.check.call_without_yielding(run_outer, run, space, job) end
  if not is_open or run.failure ~= nil then
    local future = is_open and failed(run.failure) or gate
    views:spoil(future)
    return future
  end
  local written = core.all(views:write_back())
  if not wait(written) then return written end
  local seconds = options.timed and core.now() - began
  if into then return core.check.finished(seconds) end
  return core.check.finished(seconds, results_of(job))
end

local check = {}

---Whether the caller is inside a checked function.
---@return boolean
function check.is_running() return active ~= nil end

---Gives each index of the space its turn before it returns, also inside a checked function.
---@param space table
---@param fn function
---@param operation hpxcl.compiler.Operation? unless it is a parallel_for
---@param operate any the script's operation, if that is a function
---@param out any a scan's
---@return any future
function check.run(space, fn, operation, operate, out)
  local job = operation and job_for(operation, fn, operate, out)
    or { caller = "parallel_for", functions = { fn }, turn = fn }
  if active then return run_inner(active, space, job) end
  return perform(space, job)
end

return check
