-- A member that is lost, or whose part fails, spoils what needed it and no more.
local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local support = require "spec.network.support"

local COUNT = 300

--- A group of three nodes, two arrays of 1 to COUNT on it, and the process of the middle node.
--- Only a node that is to freeze gets a short timeout, which a busy machine might let pass.
local function start(cause)
  local list, middle = {}, nil
  for n = 1, 3 do
    local is_to_freeze = n == 2 and cause == "freeze"
    local dev, server = support.device { timeout = is_to_freeze and support.TIMEOUT or nil }
    list[n], middle = dev, n == 2 and server or middle
  end
  local group = hpxcl.group(list)
  local a, b = group:zeros("i32", COUNT), group:zeros("i32", COUNT)
  local function count(i)
    a[i], b[i] = i, i
  end
  hpxcl.parallel_for(COUNT, count):await()
  return a, b, middle, count
end

local function smooth(to, from)
  local range = { COUNT - 2, offset = 1 }
  return hpxcl.parallel_for(range, function(i) to[i] = (from[i - 1] + from[i + 1]) // 2 end)
end

describe("on a group", function()
  support.tidy_after_each()

  for fault, cause in pairs { dies = "kill", freezes = "freeze" } do
    it("a member that " .. fault .. " is named, and the others go on", function()
      local a, b, middle, count = start(cause)
      smooth(b, a):await()
      middle[cause](middle)
      local smoothed = hpxcl.async(function() smooth(a, b):await() end)
      support.raises("disconnected", function() return b[150] end)
      -- These may build kernels on the other members, so they get no deadline.
      assert.equal("disconnected", check.fails(smoothed, middle.endpoint).code)
      check.code("disconnected", function() return b:sum() end)
      support.raises("disconnected", function() return b:totable() end)
      assert.same({ 50, 250 }, { b[50], b[250] })

      hpxcl.parallel_for(COUNT, count):await()
      smooth(b, a)
      check.holds(check.sequence(COUNT), b)
    end)

    it("replays fail if a member " .. fault, function()
      local a, b, middle = start(cause)
      local replay = hpxcl.record(function()
        smooth(b, a)
        smooth(a, b)
      end)
      replay():await()
      middle[cause](middle)
      support.raises("disconnected", function()
        local futures = check.sequence(20, function() return replay() end)
        for _, future in ipairs(futures) do
          pcall(future.await, future)
        end
        futures[20]:await()
      end)
      support.raises("disconnected", function() return a:totable() end)
    end)
  end

  it("members without weight take over from the last that had some", function()
    local dev, server = support.device()
    local x = hpxcl.group({ dev, hpxcl.device() }, { weights = { 1, 0 } }):zeros("i32", COUNT)
    x:fill(1):await()
    server:kill()
    support.raises("disconnected", function() return x[1] end)
    x:fill(2)
    assert.equal(2 * COUNT, x:sum())
  end)

  it("a part that fails spoils its own range, and whatever reads that", function()
    local a, b = start()
    local future = hpxcl.parallel_for(COUNT, function(i)
      if i == 150 then error "no 150" end
      a[i] = -i
    end)
    check.fails(future, "no 150")
    check.raises(function() return a:totable() end, "no 150")
    check.raises(function() return a[101] end, "no 150")
    assert.same({ -100, -201 }, { a[100], a[201] })
    check.fails(smooth(b, a), "no 150")
  end)

  it("a failure inside a replay ends it on every node", function()
    local a, b, _, count = start()
    local replay = hpxcl.record(function()
      hpxcl.parallel_for(COUNT, function(i) a[i] = a[i] > 0 and a[i] or error "not positive" end)
      smooth(b, a)
      smooth(a, b)
    end)
    replay():await()
    a[150] = 0
    check.fails(replay(), "not positive")
    hpxcl.parallel_for(COUNT, count)
    check.finishes(replay())
    check.holds(check.sequence(COUNT), a)
  end)

  it("cancelling stops every part of an endless kernel, also in a replay", function()
    local a, b, _, count = start()
    local function spin()
      return hpxcl.parallel_for(COUNT, function(i)
        local value = a[i]
        while value ~= 0 do
          value = value | 1
        end
        b[i] = value
      end)
    end
    local replay = hpxcl.record(function()
      spin()
      smooth(a, b)
    end)
    for _, launch in ipairs { spin, replay } do
      local future = launch()
      check.is_held(future)
      assert.is_true(future:cancel())
      assert.equal("cancelled", check.fails(future).code)
      check.finishes(hpxcl.parallel_for(COUNT, count))
    end
    check.holds(check.sequence(COUNT), b)
  end)
end)
