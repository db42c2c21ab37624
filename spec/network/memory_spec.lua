local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local support = require "spec.network.support"

local MiB, GiB = support.MiB, 1 << 30

local function allocate(dev, bytes)
  local b = dev:buffer("u8", bytes)
  b:fill(1):await()
  return b
end

describe("a node's memory", function()
  support.tidy_after_each()

  it("runs out for a request that is too large, and the node serves on", function()
    local dev, _, connection = support.device()
    for _, bytes in ipairs { 2 * dev:memory().total, 1 << 60 } do
      support.raises("out_of_memory", allocate, dev, bytes)
    end
    support.check_serves(dev)
    support.await_use(connection, 0)
  end)

  it("is capped for all its clients together", function()
    local dev, server, connection = support.device(nil, { args = { "--memory", "64M" } })
    local other = support.connect(server):device()
    assert.equal(64 * MiB, connection:status().devices[1].total)
    support.raises("out_of_memory", allocate, dev, 64 * MiB + 1)
    local held = allocate(dev, 40 * MiB)
    local failure = support.raises("out_of_memory", allocate, other, 40 * MiB)
    assert.matches(server.endpoint .. ": ", tostring(failure), 1, true)
    held:close()
    support.await_use(connection, 0)
    assert.equal(1, allocate(other, 64 * MiB)[64 * MiB])
  end)

  it("that runs out is one failure, reported only if the script never meets it", function()
    local dev, server = support.device(nil, { args = { "--memory", "64M" } })
    local _ <close> = allocate(dev, 40 * MiB)
    local source = [[
      local b = hpxcl.device(arg[1]):buffer("u8", 40 << 20)
      local fill = b:fill(1)
      if arg[2] then print(select(2, pcall(fill.await, fill)).code) end]]
    local observing = support.script(source, { server.endpoint, "await" })
    assert.equal("out_of_memory\n", support.finish(observing))
    assert.matches(
      "^hpxcl: unobserved failure %(out_of_memory%): [^\n]*script.lua:%d: [^\n]*\n$",
      support.script(source, { server.endpoint }):wait().stderr
    )
  end)

  it("under a cap outlasts a script that drops buffers without closing them", function()
    local dev = support.device(nil, { args = { "--memory", "256M" } })
    for _ = 1, 100 do
      assert.equal(1, allocate(dev, 16 * MiB)[1])
    end
  end)

  it("stays bounded while a script issues work faster than it runs #nosanitize", function()
    local dev, server = support.device()
    local b = dev:buffer("i32", 64)
    local slow, result = support.slow_kernel(dev)(1.5)
    local before = server:usage().resident
    for i = 1, 200000 do
      b:fill(i, { after = slow })
    end
    assert.equal(200000, b[1])
    assert.not_equal(0, result[1])
    assert.is_true(server:usage().peak - before < 192 * MiB)
  end)

  local free = tonumber(process.read_file("/proc/meminfo"):match "MemAvailable:%s*(%d+)") * 1024
  local roomy = support.it_if(free > 12 * GiB, "it needs 12 GiB of free memory")
  roomy("takes 5 GiB in one call, with little more on either side #slow #nosanitize", function()
    -- PoCL offers a quarter of its memory as one buffer, so it is told that it has more.
    local env = { POCL_MEMORY_LIMIT = 32 }
    local dev, server = support.device(
      { encrypt = false },
      { args = { "--no-encrypt" }, env = env }
    )
    if dev:info().max_allocation < 5 * GiB then
      return pending "no device holds 5 GiB in one buffer"
    end
    local script = support.script(
      [[local dev, GiB = hpxcl.connect(arg[1], { encrypt = false }):device(), 1 << 30
        local data, b = hpxcl.array("i64", 5 * GiB // 8), dev:buffer("i64", 5 * GiB // 8)
        local stride = 100003
        data:fill(-1)
        for i = #data, 1, -stride do data[i] = i end
        b:write(data):await()
        for i = #data, 2, -stride do assert(b[i] == i and b[i - 1] == -1) end
        print(io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)" * 1024)]],
      { server.endpoint }
    )
    local limit = 5 * GiB + 768 * MiB
    assert.is_true(tonumber(support.finish(script)) < limit)
    assert.is_true(server:usage().peak < limit)
  end)

  it("is not needed on the script's side to relay a large send #nosanitize", function()
    local a, b = support.start { args = { "--no-encrypt" } }, support.start()
    local script = support.script(
      [[local source = hpxcl.connect(arg[1], { encrypt = false }):device():buffer("u8", 512 << 20)
        local target = hpxcl.device(arg[2]):buffer("u8", #source)
        source:fill(6)
        source:send(target)
        assert(target[1] == 6 and target[#target] == 6)
        print(io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)" * 1024)]],
      { a.endpoint, b.endpoint }
    )
    assert.is_true(tonumber(support.finish(script)) < 256 * MiB)
  end)

  it("held by an array's copy is freed with the array", function()
    local dev, _, connection = support.device()
    local a = hpxcl.array("u8", 8 * MiB)
    a:prefetch(dev):await()
    assert.is_true(support.used(connection) >= #a)
    a:close()
    support.await_use(connection, 0)
  end)
end)
