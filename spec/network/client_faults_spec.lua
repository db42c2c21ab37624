local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local support = require "spec.network.support"

local MiB = support.MiB

describe("a client", function()
  support.tidy_after_each()

  local dev, server, connection
  before_each(function()
    dev, server, connection = support.device()
  end)

  for fault, signal in pairs { killed = "KILL", stopped = "STOP" } do
    it("that is " .. fault .. " loses its buffers, but not what it published", function()
      local script = support.script(
        [[local dev = hpxcl.connect(arg[1], { timeout = 1 }):device()
          dev:buffer("i32", { 1, 2, 3 }):publish "kept"
          local held = dev:buffer("u8", 32 << 20)
          held:fill(1):await()
          print "holding"
          hpxcl.timer(60):await()]],
        { server.endpoint }
      )
      script:wait_for "holding"
      assert.is_true(support.used(connection) >= 32 * MiB)
      script:signal(signal)
      assert.same({ 1, 2, 3 }, connection:open("kept"):totable())
      collectgarbage()
      connection:unpublish "kept"
      support.await_use(connection, 0)
    end)

    it(fault .. " in mid-upload fails that range for everyone, and no other", function()
      local shared = dev:buffer("u8", 256 * MiB + 4)
      shared:fill(7)
      local script = support.script(
        [[local b = hpxcl.connect(arg[1], { timeout = 1 }):open "shared"
          b:write(hpxcl.array("u8", 256 << 20))
          repeat hpxcl.step(0.001) until hpxcl.stats().sent > 32 << 20
          print "partway"
          signal_self(arg[2])]],
        { server.endpoint, signal, shared:publish "shared" }
      )
      script:wait_for "partway"
      support.all_fail("disconnected", { shared:read { count = 1 } })
      assert.same({ 7, 7, 7, 7 }, shared:sub(-4):totable())
      shared:fill(8)
      assert.equal(8, shared[1])
      script:signal "KILL"
    end)
  end

  it("that is stopped is dropped after the node's timeout, if that is shorter", function()
    server = support.start { args = { "--timeout", support.TIMEOUT } }
    local source = "local node = hpxcl.connect(arg[1], { timeout = 200 }) signal_self 'STOP'"
    support.script(source, { server.endpoint })
    server:wait_for "connected: "
    server:wait_for("left: ", support.DEADLINE)
  end)

  it("that was stopped for too long finds its connection ended", function()
    local script = support.script(
      [[local b = hpxcl.connect(arg[1], { timeout = 1 }):device():buffer("i32", { 5 })
        print(b[1])
        signal_self "STOP"
        local _, err = pcall(function() b:read():await(60) end)
        print(err.code, err:match "silent for 1 second")]],
      { server.endpoint }
    )
    script:wait_for "5\n"
    support.await_use(connection, 0)
    script:signal "CONT"
    assert.equal("5\ndisconnected\tsilent for 1 second\n", support.finish(script))
  end)

  it("that is busy for three times the timeout keeps its connection and its transfers", function()
    local busy = support.connect(server, { timeout = support.TIMEOUT }):device()
    local data = support.pattern(48 * MiB)
    local b = busy:buffer("u8", data)
    b:sub(1, 1):read():await()
    local read, write = b:read(), busy:buffer("u8", #data):write(data)
    process.sleep(3 * support.TIMEOUT)
    write:await()
    assert.is_true(read:await():bytes() == data)
  end)

  it("that stops reading delays no other, and costs bounded memory #nosanitize", function()
    local script = support.script(
      [[local b = hpxcl.connect(arg[1], { timeout = 200 }):device():buffer("u8", 64 << 20)
        b:fill(3):await()
        print "filled"
        signal_self "STOP"
        local reads = {}
        for i = 1, 16 do reads[i] = b:read() end
        print "asked"
        signal_self "STOP"
        for _, read in ipairs(reads) do assert(read:await()[#b] == 3) end]],
      { server.endpoint }
    )
    local function resume_when_stopped()
      local stat = ("/proc/%d/stat"):format(script.pid)
      assert(process.wait_until(function() return process.read_file(stat):find "%) T " end))
      script:signal "CONT"
    end
    script:wait_for "filled"
    local before = server:usage().resident
    resume_when_stopped()
    script:wait_for "asked"
    process.sleep(0.5)
    local data = support.pattern(4 * MiB)
    assert.is_true(dev:buffer("u8", data):read():await(5):bytes() == data)
    assert.is_true(server:usage().resident - before < 256 * MiB)
    resume_when_stopped()
    support.finish(script)
  end)

  it("that exits with work under way leaves nothing behind", function()
    support.finish(support.script(
      [[local dev = hpxcl.device(arg[1])
        local b = dev:buffer("u8", ("x"):rep(8 << 20))
        b:read()
        b:fill(1, { after = hpxcl.timer(60) })
        os.exit(0)]],
      { server.endpoint }
    ))
    support.await_use(connection, 0)
  end)

  it("that closes its node first gets the results of its work", function()
    local other = support.connect(server)
    local read = other:device():buffer("i32", { 1, 2 }):read()
    other:close()
    assert.same({ 1, 2 }, read:await():totable())
    assert.has_error(function() other:devices() end)
    support.await_use(connection, 0)
  end)

  it("that closes its node first fetches the arrays that only the node holds", function()
    local other, a = support.connect(server), hpxcl.array("i32", { 1, 2 })
    other:device():kernel "__kernel void twice(__global int *x) { x[get_global_id(0)] *= 2; }"(2, a)
    other:close()
    server:kill()
    assert.same({ 2, 4 }, a:totable())
  end)

  it("is one of 32 that work at the same time #slow", function()
    local gate = dev:variable("i32", 0)
    gate:publish "gate"
    local scripts = {}
    for number = 1, 32 do
      scripts[number] = support.script(
        [[local node, number = hpxcl.connect(arg[1], { timeout = 60 }), tonumber(arg[2])
          local dev = node:device()
          local add = dev:kernel [=[
            __kernel void add(int n, __global int *x) { x[get_global_id(0)] += n; }]=]
          local x = dev:buffer("i32", 1 << 16)
          print "ready"
          node:open("gate"):changed(0):await()
          for _ = 1, 50 do add(#x, number, x) end
          assert(x:bytes() == string.pack("i4", 50 * number):rep(#x))]],
        { server.endpoint, number }
      )
    end
    for _, script in ipairs(scripts) do
      script:wait_for("ready", 200)
    end
    assert.equal(33, #connection:status().clients)
    gate:set(1):await()
    for _, script in ipairs(scripts) do
      support.finish(script)
    end
    gate:close()
    connection:unpublish "gate"
    support.await_use(connection, 0)
  end)
end)
