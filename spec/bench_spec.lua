-- The benchmarks must keep running and computing the right results. Their times are not judged.
local json = require "dkjson"
local process = require "spec.support.process"

local function bench(options, ...)
  local path = process.temp_dir() .. "/results.json"
  local brief = { "--device", "cpu", "--batches", "1", "--seconds", "0.001", "--json", path, ... }
  local result = process.run({ "bench/run", table.unpack(brief) }, options)
  return result, json.decode(process.read_file(path) or "{}").rows, path
end

describe("bench/run #slow #nosanitize", function()
  if not process.has "python3" then
    pending "needs python3"
    return
  end

  it("gets right answers in every row, and bench/report publishes them", function()
    local result, rows, path = bench({ timeout = 600 }, "*")
    assert.equal(0, result.status, result.stdout .. result.stderr)
    assert.equal(select(2, process.run({ "bench/run", "--list" }).stdout:gsub("\n", "")), #rows)

    local folder = process.temp_dir()
    local page = process.write_file(folder .. "/page.md", process.read_file "docs/performance.md")
    assert.equal(0, process.run({ "bench/report", "--page", page, path }).status)
    local line = "| Lua sum, 2%^25 floats | [%d.]+ GB/s | C [%d.]+ GB/s |"
    assert.matches(line, process.read_file(page))
    assert.matches("Lua sum, 2^25 floats / C", process.read_file(folder .. "/page.svg"), 1, true)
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
