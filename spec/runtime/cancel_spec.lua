local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local is_cancelled = check.is_cancelled

local function on_close(fn) return setmetatable({}, { __close = fn }) end

describe("cancelling", function()
  it("closes a task where it waits, past any pcall", function()
    local gate, open = hpxcl.promise()
    local log = {}
    local task = hpxcl.async(function()
      local _ <close> = on_close(function() log[#log + 1] = "closed" end)
      pcall(gate.await, gate)
      log[#log + 1] = "went on"
    end)
    assert.is_true(task:cancel())
    assert.same({ "closed" }, log)
    is_cancelled(task)
    assert.is_true(open())
    hpxcl.wait()
    assert.same({ "closed" }, log)
  end)

  it("closes a task that cancels itself at its next wait", function()
    local task, reached
    task = hpxcl.async(function()
      coroutine.yield()
      task:cancel()
      reached = 1
      hpxcl.timer(1000):await()
      reached = 2
    end)
    is_cancelled(task)
    assert.equal(1, reached)
  end)

  it("gives the error of a variable that fails to close", function()
    local task = hpxcl.async(function()
      local _ <close> = on_close(function() error "stuck door" end)
      hpxcl.promise():await()
    end)
    task:cancel()
    check.fails(task, "stuck door")
  end)

  it("never starts a continuation, and leaves its source alone", function()
    local gate, open = hpxcl.promise()
    local task = gate:next(function() error "started" end)
    task:cancel()
    assert.is_true(open())
    is_cancelled(task)
  end)

  it("passes to the future that a task has returned", function()
    local timer = hpxcl.timer(1000)
    hpxcl.async(function() return timer end):cancel()
    is_cancelled(timer)
  end)

  it("fails a promise and a timer", function()
    local gate, open = hpxcl.promise()
    local timer = hpxcl.timer(1000)
    assert.is_true(gate:cancel() and timer:cancel())
    assert.is_false(open())
    is_cancelled(gate)
    is_cancelled(timer)
  end)

  it("passes to the members of all and any, at any depth", function()
    local task = hpxcl.async(function() hpxcl.promise():await() end)
    local joined = task
    for depth = 1, 50000 do
      joined = (depth % 2 == 0 and hpxcl.all or hpxcl.any) { joined }
    end
    joined:cancel()
    assert.is_true(task:ready())
    is_cancelled(task)
    is_cancelled(joined)
  end)

  it("is never reported as unseen", function()
    local result = check.script [[
      local a = hpxcl.array("i32", 4)
      local filled = a:fill(1, { after = hpxcl.promise() })
      a:send(hpxcl.array("i32", 4))
      hpxcl.async(function() filled:await() end)
      filled:cancel()
      hpxcl.wait()]]
    assert.equal("", result.stderr)
  end)
end)

local function start(source, dev)
  local prelude = 'local endless = require "spec.support.endless"; io.stdout:setvbuf "no"; '
  local options = { env = { HPXCL_DEVICE = dev and dev.id } }
  return process.start_script(check.with_hpxcl(prelude .. source), options)
end

--- The result of a script that gets Ctrl-C once it has printed "ready".
local function interrupt(source, dev)
  local job <close> = start(source, dev)
  job:wait_for "ready"
  process.sleep(0.1)
  job:signal "INT"
  local result = job:wait(check.PATIENCE)
  assert.is_false(result.timed_out)
  check.mentions(result.stdout .. result.stderr, "interrupted")
  return result
end

describe("Ctrl-C", function()
  for name, source in pairs {
    ["at its start"] = 'hpxcl.async(function() print "ready"; while true do end end)',
    ["after a wait"] = [[
      hpxcl.async(function() coroutine.yield(); print "ready"; while true do end end):await()]],
    ["inside another"] = [[hpxcl.async(function()
      hpxcl.async(function() print "ready"; while true do end end)
      while true do end
    end)]],
  } do
    it(
      "stops a task that never waits " .. name,
      function() assert.equal(1, interrupt(source).status) end
    )
  end

  devices.each(function(dev)
    if dev.backend ~= "cuda" and dev.type ~= "cpu" then return end

    it("says how to stop a kernel, which then works", function()
      local result = interrupt(
        [[local spinning = endless.polling(hpxcl.device():buffer("i32", 1))
        hpxcl.timer(0):next(function() print "ready" end) -- from inside the wait
        print(pcall(spinning.await, spinning))
        io.write(("%s\t%s\t"):format(spinning:ready(), hpxcl.device():cancel()))
        print(select(2, pcall(spinning.await, spinning)).code)]],
        dev
      )
      check.mentions(result.stderr, ('hpxcl.device("%s"):cancel()'):format(dev.id))
      check.mentions(result.stdout, "false\ttrue\tcancelled")
    end)

    it("reaches a script that needs its first log while every processor spins", function()
      local source = [[local dev, core = hpxcl.device(), require "hpxcl.core"
        local silent = hpxcl.kernel "__kernel void f(__global int *x, __global uint *report) {}"
        local x, y = dev:buffer("i32", 1), dev:buffer("i32", 1)
        silent(1, y, core.report.none):await()
        local spinning = endless.polling(x, { 4 * dev:info().compute_units, block = 1 })
        pcall(spinning.await, spinning, 0.5)
        silent(1, y, core.printing_report.none)
        print "ready"; spinning:await()]]
      assert.equal(1, interrupt(source, dev).status)
    end)

    it("ends a script that is busy in Lua, and its kernel", function()
      local source =
        'endless.polling(hpxcl.device():buffer("i32", 1)); print "ready"; while true do end'
      assert.equal(1, interrupt(source, dev).status)
      assert.same({ 2 }, dev:buffer("i32", { 2 }):totable())
    end)

    if not dev.is_local then
      it("does not wait for a node that a variable closes", function()
        local source = ([[local node <close> = hpxcl.connect %q
          local spinning = endless.polling(node:device(%q):buffer("i32", 1))
          print "ready"; spinning:await()]]):format(dev.id:match "^(.*)/(.*)$")
        assert.equal(1, interrupt(source).status)
      end)
      return
    end

    it("ends a script whose C kernel never does", function()
      local source = 'local deaf = endless.deaf(hpxcl.device()); print "ready"; deaf:await()'
      assert.equal(1, interrupt(source, dev).status)
    end)

    it("is offered by a wait at exit, which says what it is for", function()
      local job <close> = start("endless.deaf(hpxcl.device())", dev)
      check.mentions(job:wait_for "waiting for[^\n]*\n", "kernel", ".lua:", dev.id, "Ctrl-C")
    end)
  end)
end)
