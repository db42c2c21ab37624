local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local function resolved(...)
  local future, resolve = hpxcl.promise()
  resolve(...)
  return future
end

describe("a promise", function()
  it("gives all its results, nils included, as often as it is asked", function()
    local future, resolve = hpxcl.promise()
    assert.is_false(future:ready())
    resolve(1, nil, "three", nil)
    assert.is_true(future:ready())
    for _ = 1, 2 do
      assert.same({ 1, nil, "three", n = 4 }, table.pack(future:await()))
    end
    assert.equal(0, select("#", resolved():await()))
  end)

  it("carries a great many results", function()
    local values = check.sequence(5000)
    assert.same(values, { resolved(table.unpack(values)):await() })
  end)

  it("raises the very value that it was rejected with", function()
    for _, reason in ipairs { "text", { code = "mine" }, 42, false } do
      local future, _, reject = hpxcl.promise()
      reject(reason)
      assert.is_true(future:ready())
      assert.equal(reason, check.fails(future))
      assert.equal(reason, check.fails(future))
    end
  end)

  it("keeps its first outcome", function()
    local future, resolve, reject = hpxcl.promise()
    resolve(1)
    pcall(resolve, 2)
    pcall(reject, "late")
    assert.equal(1, future:await())
  end)

  it("is still usable after a timeout", function()
    local future, resolve = hpxcl.promise()
    check.code("timeout", function() future:await(0) end)
    check.code("timeout", function() future:await(0.005) end)
    hpxcl.async(check.code, "timeout", function() future:await(0.005) end):await()
    resolve(7)
    assert.equal(7, future:await(0))
  end)

  it("is collected together with results that refer to it", function()
    local alive = setmetatable({}, { __mode = "k" })
    do
      local future, resolve = hpxcl.promise()
      local result = { future }
      alive[result] = true
      resolve(result)
    end
    for _ = 1, 3 do
      hpxcl.step()
      collectgarbage()
    end
    assert.is_nil(next(alive))
  end)
end)

describe("a timer", function()
  it("never fires early", function()
    local start = process.now()
    hpxcl.timer(0.03):await()
    assert.is_true(process.now() - start >= 0.03)
  end)

  it("fires in the order of the deadlines", function()
    local order, futures = {}, {}
    for i, seconds in ipairs { 0, 0.002, 0.004 } do
      futures[i] = hpxcl.timer(seconds):next(function() order[#order + 1] = i end)
    end
    hpxcl.all(futures):await()
    assert.same({ 1, 2, 3 }, order)
  end)

  it("is noticed by ready", function()
    local timer = hpxcl.timer(0.002)
    assert.is_true(process.wait_until(function() return timer:ready() end))
  end)

  it(
    "may be very long",
    function()
      check.script [[
      for _, seconds in ipairs { 1e9, 1e18, math.huge } do
        local timer = hpxcl.timer(seconds)
        assert(select(2, pcall(timer.await, timer, 0.005)).code == "timeout")
        hpxcl.timer(0.005):await(seconds)
      end]]
    end
  )
end)

describe("next", function()
  it("passes the results on, and gives those of its function", function()
    assert.same({ 2, 1 }, { resolved(1, 2):next(function(a, b) return b, a end):await() })
  end)

  it("runs its function as a task, which may wait", function()
    local future = resolved(1):next(function(value)
      assert.is_true(coroutine.isyieldable())
      hpxcl.timer(0.001):await()
      return resolved(value + 1)
    end)
    assert.equal(2, future:await())
  end)

  it("does not run its function inside resolve", function()
    local future, resolve = hpxcl.promise()
    local ran = false
    local followed = future:next(function() ran = true end)
    resolve()
    assert.is_false(ran)
    followed:await()
    assert.is_true(ran)
  end)

  it("passes a failure on, to the first handler", function()
    local failed = check.rejected("no luck"):next(function() return "not this" end)
    assert.equal("no luck", check.fails(failed))
    assert.equal("saw no luck", failed:next(error, function(err) return "saw " .. err end):await())
  end)

  it("does not hand its own function's error to its own handler", function()
    check.fails(
      resolved():next(function() error "mine" end, function() return "handled" end),
      "mine"
    )
  end)

  it("runs even if its future is dropped", function()
    local ran = false
    hpxcl.timer(0.002):next(function() ran = true end)
    collectgarbage()
    hpxcl.wait()
    assert.is_true(ran)
  end)

  it("makes long chains", function()
    local future, resolve = hpxcl.promise()
    for _ = 1, 20000 do
      future = future:next(function(count) return count + 1 end)
    end
    resolve(0)
    assert.equal(20000, future:await())
  end)
end)

describe("all", function()
  it("lists the first results, in the order given", function()
    local late = hpxcl.timer(0.002):next(function() return "a", "extra" end)
    assert.same({ "a", nil, "c", "a" }, hpxcl.all({ late, resolved(), resolved "c", late }):await())
    assert.same({}, hpxcl.all({}):await())
  end)

  it("lists what device operations give", function()
    local dev = hpxcl.device()
    local results =
      hpxcl.all({ dev:variable("i32", 4):get(), dev:buffer("i32", { 5 }):read() }):await()
    assert.same({ 4, 5 }, { results[1], results[2][1] })
  end)

  it("fails at the first failure, without waiting for the rest", function()
    local never, _, reject = hpxcl.promise()
    check.fails(hpxcl.all { never, check.rejected "no luck" }, "no luck")
    local all = hpxcl.all { resolved(1), never }
    reject "later"
    check.fails(all, "later")
  end)

  it("takes the list as it was at the call", function()
    local list = { hpxcl.timer(0.001):next(function() return 1 end) }
    local all = hpxcl.all(list)
    list[1], list[2] = resolved(2), resolved(3)
    assert.same({ 1 }, all:await())
  end)

  it("nests deeply", function()
    local future, resolve = hpxcl.promise()
    for _ = 1, 50000 do
      future = hpxcl.all { future }
    end
    resolve()
    assert.equal(1, #future:await())
  end)
end)

describe("any", function()
  it("gives the index and all the results of the first to finish", function()
    local first, finish_first = hpxcl.promise()
    local second, finish_second = hpxcl.promise()
    local any = hpxcl.any { first, second }
    finish_second("x", "y")
    finish_first "z"
    assert.same({ 2, "x", "y" }, { any:await() })
  end)

  it("fails if a failure comes first, and only then", function()
    local future, _, reject = hpxcl.promise()
    check.fails(hpxcl.any { future, check.rejected "no luck" }, "no luck")
    local any = hpxcl.any { future, resolved "in time" }
    reject "too late"
    assert.same({ 2, "in time" }, { any:await() })
    check.fails(future)
  end)

  it("needs futures, and at least one", function()
    check.raises(function() hpxcl.any {} end, "bad argument #1 to 'any'")
    check.raises(function() hpxcl.any { resolved(), 2 } end, "bad argument #1 to 'any'")
    check.raises(function() hpxcl.all { resolved(), 2 } end, "bad argument #1 to 'all'")
  end)
end)

describe("a failure that nobody observes", function()
  local function reports(source)
    local stderr = check.script(source).stderr
    return select(2, stderr:gsub("no luck", ""))
  end

  it("is reported once, whatever failed", function()
    assert.equal(1, reports [[hpxcl.async(error, "no luck")]])
    assert.equal(1, reports [[local _, _, reject = hpxcl.promise(); reject "no luck"]])
    assert.equal(1, reports [[hpxcl.async(error, "no luck"):next(print):next(print); hpxcl.step()]])
    assert.equal(1, reports [[KEPT = hpxcl.all { hpxcl.async(error, "no luck") }]])
  end)

  it("is reported when its future is collected, not only at the end", function()
    local result = check.script [[
      hpxcl.async(error, "no luck")
      for _ = 1, 3 do hpxcl.step() collectgarbage() end
      io.stderr:write "the end"]]
    assert.matches("no luck.*the end$", result.stderr)
  end)

  it(
    "is reported when it loses a race",
    function()
      assert.equal(
        1,
        reports [[
      local loser, _, reject = hpxcl.promise()
      hpxcl.any({ loser, hpxcl.timer(0) }):await()
      reject "no luck"]]
      )
    end
  )

  it("does not include one that was awaited or handled", function()
    assert.equal(0, reports [[local f = hpxcl.async(error, "no luck"); pcall(f.await, f)]])
    assert.equal(0, reports [[hpxcl.async(error, "no luck"):next(print, function() end):await()]])
    assert.equal(0, reports [[F = hpxcl.all { hpxcl.async(error, "no luck") }; pcall(F.await, F)]])
  end)
end)
