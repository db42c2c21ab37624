-- Loops. A short one of known length is unrolled, so that its keys and calls are constants. Any
-- other is translated as if nothing changed in it, and again with what the way back has taught,
-- until its header holds every turn's values.

local inside = require("hpxcl.compiler.front.forms").inside
local merge = require "hpxcl.compiler.front.merge"
local values = require "hpxcl.compiler.front.values"

local MAX_TURNS, MAX_NODES = 32, 1200 -- of a loop that is unrolled for speed
local MAX_FORCED_TURNS = 1024 -- of one that cannot be compiled otherwise

---@class hpxcl.front.LoopHints
---@field turns integer? at most so many, if that is known
---@field is_forced boolean? unrolling is better whatever it costs
---Its turns may come to an end when compiling, though their number is unknown.
---@field may_end boolean?
---@field counter integer? the slot of a value that changes in every turn

local loops = {}

-- Returns the function that goes back to this moment, and gives the path that enters the loop.
local function checkpoint(machine, results)
  local graph = machine.graph
  local entry = machine:leave(results) --[[@as hpxcl.front.Path]]
  local blocks, instructions, loop_count = #graph.blocks, machine.instructions, machine.loop_count
  return function()
    graph:truncate(blocks)
    machine.instructions, machine.loop_count = instructions, loop_count
    graph:start_block { entry.edge }
    machine.state = entry.state:fork()
    return machine:leave(results)
  end
end

local function run_turn(frame, site, body, results)
  local outer = frame.site
  frame.site = site
  local paths = body(results)
  frame.site = outer
  return paths
end

local function unroll(frame, site, path, body, turns, max_nodes)
  local machine, paths = frame.machine, { path }
  local size, loop_count = machine.graph.size, machine.loop_count
  machine.tolerance = machine.tolerance + 1
  for turn = 1, turns do
    local own = inside(site, turn)
    paths = run_turn(frame, own, body, (machine:join(paths, own)))
    local expected = (machine.graph.size - size) / turn * turns
    local is_wasteful = max_nodes and (expected > max_nodes or machine.loop_count ~= loop_count)
    if not paths[1] or is_wasteful then break end
  end
  machine.tolerance = machine.tolerance - 1
  return not paths[1]
end

local function roll(frame, site, start_again, body, counter)
  local machine = frame.machine
  local lessons = machine.lessons[site] or merge.new_lessons()
  machine.lessons[site] = lessons
  repeat
    local entry = start_again()
    if counter then merge.expect_change(lessons, counter, entry.state.stack[counter]) end
    local results, junction = machine:join({ entry }, site, lessons)
    machine.loops_around = machine.loops_around + 1
    local paths = run_turn(frame, site, body, results)
    machine.loops_around = machine.loops_around - 1
    if not paths[1] then
      junction.block.loop = nil
      return
    end
    machine.loop_count = machine.loop_count + 1
    local handed_on = machine:join(paths, inside(site, "latch"))
    local back = machine:leave(handed_on) --[[@as hpxcl.front.Path]]
    machine.push_results { back }
  until merge.reenter(junction, back)
end

---Translates a loop that these paths enter. `body` translates one turn, and gives the paths that
---go round again.
---@param frame hpxcl.front.Frame
---@param site hpxcl.front.Site
---@param paths hpxcl.front.Path[]
---@param body fun(results: hpxcl.front.Results?): hpxcl.front.Path[]
---@param hints hpxcl.front.LoopHints|fun(): hpxcl.front.LoopHints asked once the paths have met
function loops.translate(frame, site, paths, body, hints)
  local machine = frame.machine
  if not paths[1] then return end
  local results = machine:join(paths, inside(site, "entry"))
  if type(hints) == "function" then hints = hints() end
  local start_again, turns = checkpoint(machine, results), hints.turns
  local is_forced = machine.decisions.must_unroll or hints.is_forced
  local must_try = is_forced and turns and turns <= MAX_FORCED_TURNS
  local is_worth_trying = is_forced and hints.may_end or turns and turns <= MAX_TURNS
  if must_try or is_worth_trying and not machine.lessons[site] then
    local max_nodes = not is_forced and MAX_NODES or nil
    if unroll(frame, site, start_again(), body, turns or MAX_TURNS, max_nodes) then return end
  end
  roll(frame, inside(site, "rolled"), start_again, body, hints.counter)
  machine.lessons[site] = machine.lessons[site] or merge.new_lessons() -- no use in trying again
end

local function count_turns(first, limit, step)
  if not (first and limit and step) or step == 0 then return nil end
  local turns = (limit + 0.0 - first) // step + 1
  return turns <= MAX_FORCED_TURNS and math.tointeger(math.max(turns, 1)) or nil
end

local function hints_for(frame, header)
  local a = header.a
  if header.name == "for_variable" then
    local turns = count_turns(frame:get(a).value, frame:get(a + 1).value, frame:get(a + 2).value)
    return { turns = turns, counter = frame:slot(a) }
  end
  if header.name ~= "iterate" then return { may_end = true } end
  local iterator, subject = frame:get(a), frame:get(a + 1)
  local turns = iterator.count_turns and iterator.count_turns(frame.machine, subject)
  local is_counted = values.is_number(frame:get(a + 2))
  return {
    turns = turns,
    is_forced = turns and not is_counted,
    may_end = true,
    counter = frame:slot(a + 2),
  }
end

local function has_paths_inside(frame, header)
  for rank = header.rank + 1, header.last_rank do
    if frame:surviving(frame.waiting[frame.starts[rank]])[1] then return true end
  end
  return false
end

---Translates the loop that starts with an instruction.
---@param frame hpxcl.front.Frame
---@param header hpxcl.front.Instruction
function loops.run(frame, header)
  local site, paths = inside(inside(frame.site, header), "loop"), frame:take_waiting(header)
  local function rest_of_turn()
    frame:run_blocks(header.rank + 1, header.last_rank)
    return frame:take_waiting(header)
  end
  -- A `goto` into the middle gets a copy of the rest, so that every loop has one way in.
  if has_paths_inside(frame, header) then
    local others = run_turn(frame, inside(site, "middle"), rest_of_turn)
    table.move(others, 1, #others, #paths + 1, paths)
  end
  loops.translate(frame, site, paths, function()
    frame:run_block(header)
    return rest_of_turn()
  end, function() return hints_for(frame, header) end)
end

return loops
