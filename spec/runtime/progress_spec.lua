local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

describe("hpxcl.clock", function()
  it("counts seconds", function()
    local before = hpxcl.clock()
    hpxcl.timer(0.02):await()
    local passed = hpxcl.clock() - before
    assert.is_true(passed >= 0.02 and passed < check.PATIENCE)
  end)
end)

describe("hpxcl.progress", function()
  it("counts from 1, and writes nothing where there is no terminal", function()
    local result = check.script [[
      for _, count in ipairs { 3.0, 0, -1 } do
        for i in hpxcl.progress(count, "label") do io.write(i, " ") end
      end]]
    assert.same({ "1 2 3 ", "" }, { result.stdout, result.stderr })
  end)

  if not process.has "script" then return pending "in a terminal: install bsdutils" end

  --- All that the source writes to a terminal of that width.
  local function in_terminal(source, columns)
    local path = process.write_file(process.temp_dir() .. "/script.lua", check.with_hpxcl(source))
    local command = ("stty cols %d; exec %s %s"):format(
      columns or 80,
      process.lua,
      process.quote(path)
    )
    local result = process.run { "script", "-qec", command, "/dev/null" }
    assert.equal(0, result.status, result.stdout)
    return (result.stdout:gsub("\r\n", "\n"))
  end

  it("counts a turn once its operations have ended, whatever came before the loop", function()
    local shown = in_terminal [[
      local before, inside = hpxcl.array("u8", 1), hpxcl.array("u8", 1)
      local gate, open = hpxcl.promise()
      before:fill(1, { after = gate })
      for i in hpxcl.progress(4, "steps") do
        inside:fill(i, { after = i == 3 and gate or nil })
        if i == 4 then hpxcl.timer(0.15):await() end
      end
      open()]]
    assert.matches("^\r\27%[Ksteps   0%% %[%-+%] 0/4, 0.0/s, %? left", shown)
    assert.matches("steps  50%% %[#+%-+%] 2/4, [^,]+, %d+:%d%d left", shown)
    assert.matches(" 2/4, [^,]+, in %d+:%d%d\n$", shown)
  end)

  it("follows the device to the end", function()
    local shown = in_terminal [[
      local x = hpxcl.array("f64", 1 << 16)
      for _ in hpxcl.progress(20) do
        hpxcl.parallel_for(#x, function(i) x[i] = math.sin(x[i] + i) end)
      end]]
    assert.matches("100%% %[#+%] 20/20, [^,]+, in %d+:%d%d\n$", shown)
  end)

  it("ends its line after a break or an error, and leaves none for an inner loop", function()
    local shown = in_terminal [[
      for i in hpxcl.progress(5, "outer") do
        for _ in hpxcl.progress(2, "inner") do end
        if i == 2 then break end
      end
      pcall(function() for _ in hpxcl.progress(3, "failing") do error() end end)]]
    assert.matches("^[^\n]*outer  20%%[^\r\n]*\n[^\n]*failing   0%%[^\r\n]*\n$", shown)
  end)

  it("keeps to one line, whatever the label holds", function()
    local shown = in_terminal([[for _ in hpxcl.progress(1, ("é\n\27"):rep(20)) do end]], 30)
    local drawn = "\r\27[K" .. ("é  "):rep(9) .. "é "
    local is_slow = #shown > 2 * #drawn + 1 -- so that its one turn is drawn too
    assert.equal(drawn:rep(is_slow and 3 or 2) .. "\n", shown)
  end)
end)
