local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

describe("a deadlock", function()
  local function assert_deadlock(source)
    local script = ("print(select(2, pcall(function() %s end)).code)"):format(source)
    assert.equal("deadlock\n", check.script(script).stdout)
  end

  it("is raised by a wait that nothing can end", function()
    assert_deadlock "hpxcl.promise():await()"
    assert_deadlock "hpxcl.timer(0.005); hpxcl.promise():await()"
    assert_deadlock [[
      local data = hpxcl.device():buffer("i32", 1)
      data:fill(1, { after = hpxcl.promise() })
      return data[1] ]]
  end)

  it("is raised by tasks that wait for each other", function()
    assert_deadlock [[
      local a, b
      a = hpxcl.async(function() coroutine.yield(); b:await() end)
      b = hpxcl.async(function() a:await() end)
      a:await()]]
    assert_deadlock "hpxcl.async(function() hpxcl.promise():await() end); hpxcl.wait()"
  end)

  it(
    "is not put off by the time limit of a wait that has ended",
    function() assert_deadlock "hpxcl.timer(0):await(1000); hpxcl.promise():await()" end
  )

  it("leaves everything usable", function()
    local gate, open = hpxcl.promise()
    local data = hpxcl.device():buffer("i32", 1)
    data:fill(3, { after = gate })
    check.code("deadlock", function() return data[1] end)
    open()
    assert.equal(3, data[1])
  end)

  devices.each(function(dev)
    it("is found although a device is open", function()
      local script = [[
        local data = hpxcl.device():buffer("i32", { 1 })
        data:fill(2, { after = hpxcl.promise() })
        print(select(2, pcall(data.totable, data)).code)]]
      assert.equal("deadlock\n", check.script(script, { device = dev }).stdout)
    end)
  end)
end)

describe("step", function()
  it("tells whether work remains, and waits no longer than it is asked to", function()
    local result = check.script [[
      print(hpxcl.step(), hpxcl.polltimeout())
      local task = hpxcl.async(function() hpxcl.timer(0.01):await() end)
      while hpxcl.step(1000) do end
      print(task:ready())
      local timer = hpxcl.timer(1000)
      local timeout = hpxcl.polltimeout()
      print(hpxcl.step(), hpxcl.step(0.01), timer:ready(), timeout > 800 and timeout <= 1000.01)]]
    assert.equal("false\tnil\ntrue\ntrue\ttrue\tfalse\ttrue\n", result.stdout)
  end)

  it("runs no other task from inside a task", function()
    local ran = false
    local other = hpxcl.async(function()
      coroutine.yield()
      ran = true
    end)
    local stepper = hpxcl.async(function()
      coroutine.wrap(pcall)(hpxcl.step)
      return ran
    end)
    assert.is_false(stepper:await())
    other:await()
  end)
end)

describe("pollfd", function()
  -- Drives hpxcl as a foreign loop does: it sleeps on the descriptor and on nothing else.
  local DRIVER = [[
    local cqueues = require "cqueues"
    local source = { pollfd = hpxcl.pollfd(), events = "r" }
    local function readable(seconds) return cqueues.poll(source, seconds) == source end
    local function drive(future)
      while not future:ready() do
        local timeout = hpxcl.polltimeout()
        assert(readable(timeout or 60) or timeout, "the descriptor never became readable")
        hpxcl.step()
      end
    end
    local function in_loop(main) assert(cqueues.new():wrap(main):loop()) end
  ]]

  it("is constant", function()
    assert.equal("integer", math.type(hpxcl.pollfd()))
    assert.equal(hpxcl.pollfd(), hpxcl.pollfd())
  end)

  devices.each(function(dev)
    it("is readable while step has work, and not otherwise", function()
      if not package.searchpath("cqueues", package.path) then pending "cqueues is not installed" end
      check.script(DRIVER .. [[
        local kernels, dev = require "spec.support.kernels", hpxcl.device()
        local source, target = dev:buffer("i32", { 5 }), dev:buffer("i32", 1)
        kernels.slow_copy(1, 1, source, target):await()
        in_loop(function()
          local gate, open = hpxcl.promise()
          local task = hpxcl.async(function()
            gate:await()
            coroutine.yield()
            hpxcl.timer(0.002):await()
            kernels.slow_copy(1, 1, source, target)
            return target[1]
          end)
          open()
          assert(readable(60))
          drive(task)
          assert(task:await() == 5)
          local steps = 0
          repeat steps = steps + 1; hpxcl.step() until not readable(0.01) or steps == 100
          assert(steps < 100, "the descriptor stays readable")
        end)]], { device = dev })
    end)
  end)
end)

describe("a waiter", function()
  local seen
  before_each(function()
    seen = {}
    hpxcl.set_waiter(function(future)
      seen[#seen + 1] = future
      coroutine.yield "parked"
    end)
  end)
  after_each(function() hpxcl.set_waiter(nil) end)

  it("is called in place of blocking another loop's coroutine", function()
    local gate, open = hpxcl.promise()
    local data = hpxcl.device():buffer("i32", 1)
    data:fill(4, { after = gate })
    local handler = coroutine.wrap(function() return data[1] end)
    assert.equal("parked", handler())
    open()
    seen[1]:await()
    assert.equal(4, handler())
  end)

  it("is called again if it returns too soon", function()
    local gate, open = hpxcl.promise()
    local handler = coroutine.wrap(function() return gate:await() end)
    assert.same({ "parked", "parked" }, { handler(), handler() })
    open "done"
    assert.equal("done", handler())
  end)

  it("gets a future that finishes at the wait's time limit", function()
    local never = hpxcl.promise()
    local handler = coroutine.wrap(function() return select(2, pcall(never.await, never, 0.2)) end)
    local outcome = handler()
    while outcome == "parked" do
      hpxcl.any({ seen[#seen]:next(function() end) }):await(check.PATIENCE)
      outcome = handler()
    end
    assert.equal("timeout", outcome.code)
  end)

  it("is not called for the main chunk, a task or a finished future", function()
    local timer = hpxcl.timer(0.002)
    hpxcl.async(function() timer:await() end):await()
    coroutine.wrap(timer.await)(timer)
    assert.same({}, seen)
  end)
end)

describe("Ctrl-C", function()
  local function interrupt(wait)
    local job <close> = process.start_script(check.with_hpxcl(([[
      io.stdout:setvbuf "no"
      local gate, open = hpxcl.promise()
      local data, timer = hpxcl.device():buffer("i32", 1), hpxcl.timer(1000)
      data:fill(6, { after = gate })
      print(select(2, pcall(function() print "waiting"; %s end)))
      open()
      print(data[1])]]):format(wait)))
    job:wait_for "waiting"
    process.sleep(0.05)
    job:signal "INT"
    local result = job:wait(check.PATIENCE)
    assert.matches("interrupted.*\n6\n$", result.stdout)
    assert.equal(0, result.status)
  end

  for name, wait in pairs {
    await = "timer:await()",
    ["a read"] = "return data[1]",
    ["hpxcl.wait"] = "hpxcl.wait()",
    step = "while true do hpxcl.step(1000) end",
    ["a wait in a coroutine"] = "coroutine.wrap(function() timer:await() end)()",
    ["a wait among busy tasks"] = [[
      hpxcl.async(function() while not gate:ready() do coroutine.yield() end end):await()]],
  } do
    it("interrupts " .. name .. ", and the script can go on", function() interrupt(wait) end)
  end
end)

describe("closing the Lua state", function()
  it("abandons unfinished tasks, with a warning", function()
    local result = check.script [[
      hpxcl.async(function() hpxcl.timer(1000):await(); print "resumed" end)]]
    assert.equal("", result.stdout)
    check.mentions(result.stderr, "task")
  end)

  it("says nothing, and waits for no timer, when all is well", function()
    local result = check.script [[
      hpxcl.device():buffer("i32", 4):read()
      hpxcl.async(function() end)
      TIMER = hpxcl.timer(1000)]]
    assert.equal("", result.stdout .. result.stderr)
  end)

  it("survives finalizers that use hpxcl before and after its own", function()
    local result = process.script [[
      local hpxcl, data, future, late_timer
      local function meddle()
        pcall(function() return late_timer:ready(), late_timer:close() end)
        pcall(function() late_timer = hpxcl.timer(1000) end)
        pcall(function() return data[1] end)
        pcall(function() data:fill(1):await() end)
        pcall(function() return future:await(), future:ready() end)
        pcall(function() return tostring(data), tostring(future) end)
        pcall(function() return hpxcl.device():buffer("i32", 4):read() end)
        pcall(function() return hpxcl.async(coroutine.yield), hpxcl.timer(0), hpxcl.step() end)
        pcall(function() return hpxcl.array("i32", 4), hpxcl.stats(), data:close() end)
        print "survived"
      end
      LAST = setmetatable({}, { __gc = meddle })
      hpxcl = require "hpxcl"
      MIDDLE = setmetatable({}, { __gc = meddle })
      data = hpxcl.device():buffer("i32", 4)
      future = data:read()
      FIRST = setmetatable({}, { __gc = meddle })]]
    assert.same({ 0, ("survived\n"):rep(3) }, { result.status, result.stdout })
  end)

  it(
    "may happen inside a task",
    function()
      check.script [[
      local data = hpxcl.device():buffer("i32", 1 << 20)
      hpxcl.async(function() coroutine.yield(); data:fill(1); os.exit(0, true) end):await()
      os.exit(1)]]
    end
  )

  devices.each(function(dev)
    if dev.is_local then return end

    it("finishes the operations that can still run", function()
      local shared = dev:buffer("i32", 2)
      local address = shared:publish "at-exit"
      finally(function() hpxcl.connect(devices.node().endpoint):unpublish "at-exit" end)
      local script = [[
        local shared, here = hpxcl.open(arg[1]), hpxcl.devices()[1]:buffer("i32", 2)
        require("spec.support.kernels").slow_copy(1, 2, hpxcl.array("i32", { 4, 5 }), here)
        here:send(shared)]]
      check.script(script, { args = { address } })
      check.holds({ 4, 5 }, shared)
    end)
  end)
end)
