-- Random functions must give what they give in Lua, failures included: many of them on the
-- interpreter of the IR, after each pass, and a few on devices.
--
-- HPXCL_FUNCTIONS says how many of each grammar run on devices, HPXCL_SIMULATED how many without,
-- HPXCL_SEED the first one's seed, HPXCL_TEST_DEVICES where.
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local list = require("spec.support.check").sequence
local simulator = require "spec.compiler.simulator"
local trial = require "spec.compiler.random.trial"

local ON_DEVICES = math.tointeger(os.getenv "HPXCL_FUNCTIONS" or 10)
local SIMULATED = math.tointeger(os.getenv "HPXCL_SIMULATED" or 40)
local FIRST_SEED = require "spec.support.seed"
local INPUTS = trial.INPUTS

local function simulate(case)
  local kernel, data, out = trial.kernel { case }
  local all = list(INPUTS, function() return true end)
  trial.prepare(hpxcl.array, data, out, all)
  local plan, launches = simulator.plan(kernel), {}
  for n = 1, 3 do
    local launch = simulator.launch(plan, { INPUTS })
    local graph = n == 1 and plan.translated or n == 2 and plan.item or launch:specialised()
    for i = 1, INPUTS do
      local problem = launch:run(graph, i)
      if case.failures[i] then
        trial.check_failure(case, i, problem, problem and problem.template)
      elseif problem then
        error(("%s, index %d of %s"):format(problem.template, i, case.context))
      end
    end
    launches[n] = launch
  end
  for _, launch in ipairs(launches) do
    launch:finish()
    trial.check_outcomes(case, data, out)
  end
end

local function run_on(dev, cases)
  local kernel, data, out = trial.kernel(cases)
  local function launch(wanted)
    trial.prepare(function(...) return dev:buffer(...) end, data, out, wanted)
    return hpxcl.parallel_for(INPUTS, kernel)
  end
  for n, case in ipairs(cases) do
    out.which = n
    launch(case.outcomes):await()
    trial.check_outcomes(case, data, out)
    for failing in pairs(case.failures) do
      local future = launch { [failing] = true }
      local ok, problem = pcall(future.await, future)
      trial.check_failure(case, failing, not ok and problem, not ok and problem.message)
    end
  end
end

-- A kernel holds a batch of functions, since a build takes far longer than a run.
for _, kind in ipairs { { name = "numbers", batch = 10 }, { name = "tables", batch = 4 } } do
  local grammar = require("spec.compiler.random." .. kind.name)

  describe("random functions on " .. kind.name, function()
    for seed = FIRST_SEED, FIRST_SEED + SIMULATED - 1 do
      it(
        "agree with Lua after each pass, seed " .. seed,
        function() simulate(trial.new(grammar, seed)) end
      )
    end

    devices.each(function(dev)
      for first = FIRST_SEED, FIRST_SEED + ON_DEVICES - 1, kind.batch do
        local count = math.min(kind.batch, FIRST_SEED + ON_DEVICES - first)
        it(("agree with Lua, seeds %d to %d"):format(first, first + count - 1), function()
          run_on(dev, list(count, function(n) return trial.new(grammar, first + n - 1) end))
        end)
      end
    end)
  end)
end
