-- Members and the host allocate only what they touch.
local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local members = require "spec.group.members"
local process = require "spec.support.process"
local support = require "spec.network.support"

local MiB = support.MiB

-- 192 MiB. The script prints its own peak, in MiB, before and after.
local LARGE = [[
local function peak()
  return io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)" // 1024
end
local function value(y, x) return (y * 31 + x) % 1000 end
hpxcl.tabulate("i32", { 8, 8 }, value):sum()
local before = peak()
local made <close> = hpxcl.tabulate("i32", { 6144, 8192 }, value)
hpxcl.save(arg[1], made)
local total = made:sum()
made:close()
local read = hpxcl.read(arg[1])
local function differs(y, x) return read[y][x] ~= value(y, x) and 1 or 0 end
print(total, hpxcl.reduce(read.shape, "sum", differs):await(), read[6000][77], peak() - before)
]]

describe("memory", function()
  support.tidy_after_each()

  it("on a node holds only the part of an array that is used there", function()
    local dev, _, connection = support.device(nil, { args = { "--memory", "16M" } })
    local whole = hpxcl.zeros("i32", 64 * MiB)
    local part = whole:sub(40 * MiB + 1, 40 * MiB + 1000)
    hpxcl.parallel_for({ 1000, device = dev }, function(i) part[i] = i end):await()
    assert.is_true(support.used(connection) < 2 * MiB)
    assert.same({ 0, 1, 1000 }, { whole[40 * MiB], whole[40 * MiB + 1], whole[40 * MiB + 1000] })
  end)

  it("of four nodes holds an array that none could, nor the script #slow #nosanitize", function()
    local folder = process.temp_dir()
    for _ = 1, 4 do
      support.start { args = { "--register", folder, "--memory", "80M" } }
    end
    local path = process.temp_dir() .. "/large.npy"
    local env = { HPXCL_NODES = folder, HPXCL_DEVICE = "cluster", CUDA_VISIBLE_DEVICES = -1 }
    local printed = check.script(LARGE, { env = env, args = { path } }).stdout
    local total, wrong, element, growth = printed:match "(%d+)\t(%d+)\t(%d+)\t(%d+)"
    local expected = 0
    for y = 1, 6144 do
      expected = expected + 8 * 499500
      for x = 1, 192 do
        expected = expected + (y * 31 + x) % 1000
      end
    end
    assert.same({ expected, 0, (6000 * 31 + 77) % 1000 }, { total + 0, wrong + 0, element + 0 })
    assert.is_true(growth + 0 < 96, growth .. " MiB")
    assert.equal((5000 * 31 + 8192) % 1000, hpxcl.read(path)[5000][8192])
  end)

  it("at the ends of a wrap-around holds the far halo, and not what lies between", function()
    local small, rows, columns = { args = { "--memory", "20M" } }, 3072, 2048
    local group = hpxcl.group(check.sequence(3, function() return (support.device(nil, small)) end))
    local old, new = group:zeros("i32", { rows, columns }), group:zeros("i32", { rows, columns })
    local function step()
      hpxcl.parallel_for(
        old.shape,
        function(y, x) new[y][x] = old[y % rows + 1][x] + old[(y - 2) % rows + 1][x] end
      )
      old, new = new, old
    end
    hpxcl.parallel_for(old.shape, function(y, x) old[y][x] = y + x end)
    step()
    hpxcl.record(function()
      step()
      step()
    end)()
    local function differs(y, x)
      local function at(k) return (y + k - 1) % rows + 1 + x end
      return old[y % rows + 1][x] ~= at(-2) + 3 * at(0) + 3 * at(2) + at(4) and 1 or 0
    end
    assert.equal(0, hpxcl.reduce(old.shape, "sum", differs):await())
    assert.equal((rows - 2) + 3 * rows + 3 * 2 + 4 + 8, old[1][1])
  end)

  it("for the copies that atomics update is only what each part reaches", function()
    local small = { args = { "--memory", "20M" } }
    local group = hpxcl.group(check.sequence(4, function() return (support.device(nil, small)) end))
    local x = group:zeros("i32", 4 * MiB)
    local function deposit()
      hpxcl.parallel_for(#x - 1, function(i)
        hpxcl.atomic_add(x, i, 1)
        hpxcl.atomic_add(x, i + 1, 2)
      end)
    end
    x:fill(5)
    deposit()
    hpxcl.record(deposit)()
    assert.same({ 7, 11, 9, 11 * #x - 6 }, { x[1], x[MiB + 1], x[#x], x:sum() })
  end)

  it("for a sum along the first axis is each member's own rows", function()
    local small = { args = { "--memory", "12M" } }
    local group = hpxcl.group { (support.device(nil, small)), (support.device(nil, small)) }
    local x = group:zeros("i32", { 4096, 1024 })
    x:fill(3)
    assert.equal(3 * 4096, x:sum(1)[1024])
  end)

  it("that the first member lacks fails what must run there, and loses nothing", function()
    local small = { args = { "--memory", "24M" } }
    local group = hpxcl.group { (support.device(nil, small)), (support.device(nil, small)) }
    local x = group:zeros("i32", 8 * MiB)
    x:fill(3)
    local ignore = hpxcl.kernel "__kernel void ignore(__global const int *x) {}"
    check.code("out_of_memory", function() ignore(1, x):await() end)
    assert.equal(3 * #x, x:sum())
  end)

  it("that another client has taken fails what needed more, and loses nothing", function()
    local dev, server = support.device(nil, { args = { "--memory", "32M" } })
    local other <close> = hpxcl.connect((server.endpoint:gsub("127.0.0.1", "localhost")))
    local taken <close> = other:device():zeros("u8", 16 * MiB)
    taken:fill(1):await()
    local x = hpxcl.group({ dev, members.nodes(1)[1] }):zeros("u8", 16 * MiB)
    x:fill(3)
    local ignore = hpxcl.kernel "__kernel void ignore(__global const uchar *x) {}"
    for _ = 1, 2 do
      check.code("out_of_memory", function() ignore(1, x):await() end)
    end
    assert.same({ 3, 3, 3 * #x }, { x[1], x[#x], x:sum() })
  end)

  it("for a member's share is taken early, if that is written bit by bit", function()
    local dev = support.device(nil, { args = { "--memory", "16M" } })
    local x = hpxcl.group({ dev, members.nodes(1)[1] }):zeros("u8", 24 * MiB)
    local ones = hpxcl.zeros("u8", MiB // 2)
    ones:fill(1)
    local growth = check.counted(function()
      for offset = 0, #x - 1, #ones do
        x:write(ones, { offset = offset })
      end
      assert.equal(#x, x:sum())
    end)
    assert.is_true(growth.received < MiB)
  end)

  it("is made for a recording, as for a launch, by sending other arrays home", function()
    local dev = support.device(nil, { args = { "--memory", "9M" } })
    local function set(x)
      hpxcl.parallel_for({ #x, device = dev }, function(i) x[i] = 1 end)
    end
    local first, second = hpxcl.zeros("u8", 6 * MiB), hpxcl.zeros("u8", 6 * MiB)
    set(first)
    hpxcl.record(function() set(second) end)()
    assert.same({ 1, 1 }, { first[#first], second[#second] })
  end)

  it("on a node is counted as the node rounds it, so arrays leave in time", function()
    local dev, arrays = support.device(nil, { args = { "--memory", "12M" } }), {}
    for n = 1, 12 do
      local x = hpxcl.zeros("u8", MiB + 1)
      hpxcl.parallel_for({ #x, device = dev }, function(i) x[i] = n end)
      arrays[n] = x
    end
    for n, x in ipairs(arrays) do
      assert.equal(n, x[#x])
    end
  end)
end)
