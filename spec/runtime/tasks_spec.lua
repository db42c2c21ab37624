local check = require "spec.support.check"
local hpxcl = require "hpxcl"

--- A list of events, and the function that adds to it.
local function new_log()
  local events = {}
  return events, function(event) events[#events + 1] = event end
end

describe("a task", function()
  it("starts at once, with its arguments, and runs until it waits", function()
    local events, log = new_log()
    local task = hpxcl.async(function(...)
      log(select("#", ...))
      hpxcl.timer(0.001):await()
      log "resumed"
      return ...
    end, 1, nil, 3, nil)
    log "returned"
    assert.same({ 1, nil, 3, n = 4 }, table.pack(task:await()))
    assert.same({ 4, "returned", "resumed" }, events)
  end)

  it("fails with its error, which is not raised at async", function()
    local reason = {}
    assert.equal(reason, check.fails(hpxcl.async(error, reason)))
    check.fails(hpxcl.async(function() error "early" end), "tasks_spec.lua", "early")
  end)

  it("closes its to-be-closed variables when it fails", function()
    local buffer = hpxcl.array("i32", 1)
    check.fails(hpxcl.async(function()
      local _ <close> = buffer
      hpxcl.timer(0):await()
      error "no luck"
    end))
    check.raises(function() buffer:read() end, "closed")
  end)

  it("awaits a lone future that it returns, and no other", function()
    local inner = hpxcl.timer(0.001):next(function() return 1, 2 end)
    assert.same({ 1, 2 }, { hpxcl.async(function() return inner end):await() })
    assert.equal(inner, (hpxcl.async(function() return inner, true end):await()))
    check.fails(hpxcl.async(check.rejected, "no luck"), "no luck")
  end)

  it("catches a failure with pcall across a wait", function()
    local task = hpxcl.async(function()
      local doomed = hpxcl.timer(0.001):next(function() error("no luck", 0) end)
      return pcall(doomed.await, doomed)
    end)
    assert.same({ false, "no luck" }, { task:await() })
  end)

  it("gives the others a turn with a plain yield", function()
    local events, log = new_log()
    local function chatter(name)
      for turn = 1, 2 do
        log(name .. turn)
        coroutine.yield()
      end
    end
    hpxcl.all({ hpxcl.async(chatter, "a"), hpxcl.async(chatter, "b") }):await()
    assert.same({ "a1", "b1", "a2", "b2" }, events)
  end)

  it("does not starve timers or the main chunk by yielding in a loop", function()
    local stop = false
    local spinner = hpxcl.async(function()
      while not stop do
        coroutine.yield()
      end
    end)
    hpxcl.timer(0.005):await()
    check.is_held(spinner)
    assert.is_true(hpxcl.step())
    stop = true
    check.finishes(spinner)
  end)

  it(
    "fails if it yields values",
    function() check.fails(hpxcl.async(coroutine.yield, 1), "yield") end
  )

  it("is not collected while it waits", function()
    local gate, open = hpxcl.promise()
    local events, log = new_log()
    hpxcl.async(function() log(gate:await()) end)
    collectgarbage()
    open "woken"
    hpxcl.wait()
    assert.same({ "woken" }, events)
  end)

  it("wakes in the order in which the waits began, by the thousand", function()
    local gate, open = hpxcl.promise()
    local events, log = new_log()
    for i = 1, 10000 do
      hpxcl.async(function() log(i + gate:await()) end)
    end
    open(0)
    hpxcl.wait()
    assert.same(check.sequence(10000), events)
  end)

  it("is woken once when its wait has a time limit", function()
    local gate, open = hpxcl.promise()
    local second, finish = hpxcl.promise()
    local task = hpxcl.async(function()
      check.code("timeout", function() gate:await(0.001) end)
      open "stale"
      return second:await()
    end)
    gate:await()
    check.is_held(task)
    finish "fresh"
    assert.equal("fresh", task:await())
  end)

  it("fails, and no more, when tasks nest without end", function()
    local function recurse() return hpxcl.async(recurse) end
    check.fails(recurse(), "overflow")
  end)

  it("cannot be derailed by resuming or closing its coroutine", function()
    for _, meddle in ipairs { "coroutine.resume", "coroutine.close" } do
      check.script(([[
        local gate, open = hpxcl.promise()
        local thread
        local task = hpxcl.async(function() thread = coroutine.running(); return gate:await() end)
        pcall(%s, thread, "forged")
        open "real"
        local succeeded, value = pcall(task.await, task, 5)
        assert(not succeeded or value == "real", value)]]):format(meddle))
    end
  end)
end)

describe("a call that waits", function()
  local dev = hpxcl.device()

  local WAITS = {
    await = function(data) return data:read():await()[1] end,
    index = function(data) return data[1] end,
    totable = function(data) return data:totable()[1] end,
    bytes = function(data) return (string.unpack("i4", data:bytes())) end,
    value = function(data) return dev:variable("i32", hpxcl.variable("i32", data[1])).value end,
    assignment = function(data)
      data[1] = 7
      return 7
    end,
  }

  for name, wait in pairs(WAITS) do
    it("yields in a task: " .. name, function()
      local gate, open = hpxcl.promise()
      local data = dev:buffer("i32", 1)
      data:fill(7, { after = gate })
      local task = hpxcl.async(wait, data)
      assert.is_false(task:ready())
      open()
      assert.equal(7, task:await())
    end)

    it("keeps the tasks running outside one: " .. name, function()
      local data = dev:buffer("i32", 1)
      data:fill(7, { after = hpxcl.async(coroutine.yield) })
      assert.equal(7, wait(data))
      data:fill(7, { after = hpxcl.async(coroutine.yield) })
      assert.equal(7, coroutine.wrap(wait)(data))
    end)
  end

  it("notices a task that was run to its end from outside, and collected", function()
    local threads = {}
    local task = hpxcl.async(function()
      threads[1] = coroutine.running()
      coroutine.yield()
    end)
    assert.is_true(coroutine.resume(table.remove(threads)))
    collectgarbage()
    check.fails(task, "from outside")
  end)

  local UNYIELDABLE = {
    ["the user's own coroutine"] = function(action) coroutine.wrap(action)() end,
    ["a sort comparator"] = function(action) table.sort({ 1, 2 }, action) end,
    ["a gsub callback"] = function(action) return (("x"):gsub(".", action)) end,
  }

  for name, inside in pairs(UNYIELDABLE) do
    it("advances operations but runs no other task in " .. name, function()
      local events, log = new_log()
      local other = hpxcl.async(function()
        coroutine.yield()
        log "other"
      end)
      local data = dev:buffer("i32", 1)
      data:fill(7, { after = hpxcl.timer(0.002) })
      hpxcl.async(inside, function() log(data[1]) end):await()
      other:await()
      assert.same({ 7, "other" }, events)
    end)

    it("is a deadlock when it needs another task in " .. name, function()
      local other = hpxcl.async(coroutine.yield)
      local stuck = hpxcl.async(inside, function() other:await() end)
      assert.equal("deadlock", check.fails(stuck).code)
      other:await()
    end)
  end
end)

describe("hpxcl.wait", function()
  it("waits for tasks, those that they start, and operations", function()
    local buffer, filled = hpxcl.device():buffer("i32", 1), nil
    hpxcl.async(function()
      coroutine.yield()
      hpxcl.async(function()
        hpxcl.timer(0.002):await()
        filled = buffer:fill(1, { after = hpxcl.timer(0.002) })
      end)
    end)
    hpxcl.wait()
    assert.is_true(filled:ready())
    assert.equal(0, hpxcl.stats().pending)
  end)

  it("raises inside a task", function() check.fails(hpxcl.async(hpxcl.wait), "task") end)
end)
