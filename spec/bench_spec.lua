-- The benchmarks must keep running and computing the right results. Their times are not judged.
local json = require "dkjson"
local process = require "spec.support.process"

local function bench(options, ...)
  local path = process.temp_dir() .. "/results.json"
  local brief = { "--device", "cpu", "--batches", "1", "--seconds", "0.001", "--json", path, ... }
  local result = process.run({ "bench/run", table.unpack(brief) }, options)
  return result, json.decode(process.read_file(path) or "{}").rows, path
end

local COMPILER_GROUPS =
  { "everyday", "first-launch", "everyday-pocl", "examples", "language", "groups" }

local function listed(...)
  local names = {}
  for name in process.run({ "bench/run", "--list", ... }).stdout:gmatch "(%S+)[^\n]*" do
    names[#names + 1] = name
  end
  return names
end

local function published(path)
  local folder = process.temp_dir()
  local page = process.write_file(folder .. "/page.md", process.read_file "docs/performance.md")
  local result = process.run { "bench/report", "--page", page, path }
  assert.equal(0, result.status, result.stderr)
  return process.read_file(page), process.read_file(folder .. "/page.svg")
end

describe("bench/run #slow #nosanitize", function()
  if not process.has "python3" then
    pending "needs python3"
    return
  end

  it("gets right answers in the runtime's rows, and bench/report publishes them", function()
    local names, of_compiler = {}, {}
    for _, name in ipairs(listed(table.unpack(COMPILER_GROUPS))) do
      of_compiler[name] = true
    end
    for _, name in ipairs(listed()) do
      if not of_compiler[name] then names[#names + 1] = name end
    end
    local result, rows, path = bench({ timeout = 600 }, "--patience=120", table.unpack(names))
    assert.equal(0, result.status, result.stdout .. result.stderr)
    assert.equal(#names, #rows)

    local page, chart = published(path)
    assert.matches("| Lua sum, 2%^25 floats | [%d.]+ GB/s | C [%d.]+ GB/s |", page)
    assert.matches("Lua sum, 2^25 floats / C", chart, 1, true)
    assert.matches("| Stopping an endless kernel |", page, 1, true)
    assert.not_matches("[Tt]arget", page:match "writes from here.*to here" .. chart)
  end)

  it("gets right answers in the compiler's rows, and bench/report publishes them", function()
    local small = { "--shrink=8", "--peers=none", "--patience=120", table.unpack(COMPILER_GROUPS) }
    local result, rows, path = bench({ timeout = 600 }, table.unpack(small))
    assert.equal(0, result.status, result.stdout .. result.stderr)
    assert.equal(#listed(table.unpack(COMPILER_GROUPS)), #rows)
    assert.matches("| Transpose, 256%^2 | [%d.]+ |", (published(path)))

    local alone = process.run { process.lua, "bench/lua/everyday.lua", 32, "gelu" }
    assert.matches("\ngelu +256 +[%d.]+ +%d+\n$", alone.stdout)
  end)

  it("takes each geometric mean over the rows that both sides have", function()
    local rows = {}
    for n, times in ipairs { { 1, 2, 4 }, { 1, 8, 2 }, { 1, nil, 32 } } do
      local figures = { hpxcl = { median = times[1] }, CUDA = { median = times[3] } }
      figures.Taichi = times[2] and { median = times[2] } or { failed = "crashed" }
      rows[n] = { name = "everyday/" .. n, title = "Row", figures = figures, targets = {} }
    end
    local run = { version = 1, date = "", command = "", machine = "", sides = {}, rows = rows }
    local page = published(process.write_file(process.temp_dir() .. "/run.json", json.encode(run)))
    assert.matches("0.25x the time of Taichi, over 2 kernels", page, 1, true)
    assert.matches("0.20x the time of best peer, over 3 kernels", page, 1, true)
    assert.matches("| Row | 1 | 8 |  |  |  | 2 | 0.50x |", page, 1, true)
  end)

  it("compares with another build, and leaves out the peers that are not named", function()
    local result, rows = bench({}, "--baseline", process.build, "--peers=none", "pocl/launch")
    assert.equal(0, result.status, result.stdout .. result.stderr)
    assert.is_nil(rows[1].figures.C)
    assert.same({ "baseline", 1.05 }, { rows[1].targets[1].peer, rows[1].targets[1].bound })
  end)

  for fault, case in pairs {
    ["a wrong answer"] = { "return function() end, function() return { 7 } end", "wrong answer" },
    ["a crash"] = { "error 'broken'", "broken" },
    ["a hang"] = { "while true do end", "no reply" },
  } do
    it("reports " .. fault .. " and goes on to the next row", function()
      local sabotage = [[
        local real = require
        function require(name)
          local module = real(name)
          if name == "growth" then module.views = function() %s end end
          return module
        end]]
      local options = { env = { LUA_INIT_5_4 = sabotage:format(case[1]) } }
      -- No stall fills such a batch, so work that takes no time must end the calibration itself.
      local result, rows =
        bench(options, "--patience=15", "--seconds=0.2", "growth/views", "growth/tasks")
      assert.same({ 1, "" }, { result.status, result.stderr })
      assert.matches(case[2], rows[1].figures.hpxcl.failed)
      assert.same({}, rows[1].targets)
      assert.is_number(rows[2].targets[1].ratio)
    end)
  end
end)
