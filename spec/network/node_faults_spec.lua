local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local support = require "spec.network.support"

local MiB, SHORT = support.MiB, { timeout = support.TIMEOUT }

describe("a node", function()
  support.tidy_after_each()

  for fault, method in pairs { killed = "kill", frozen = "freeze" } do
    describe("that is " .. fault, function()
      local function strike(server) server[method](server) end

      it("fails its futures, their dependents and its objects", function()
        local dev, server = support.device(SHORT)
        local b, here = dev:buffer("i32", { 1, 2, 3 }), hpxcl.device():buffer("i32", 3)
        assert.equal(2, b[2])
        server:freeze()
        local read = b:read()
        local futures = { read, b:fill(5), b:send(here), here:fill(1, { after = read }) }
        strike(server)
        support.all_fail("disconnected", futures)
        support.raises("disconnected", b.totable, b)
        support.raises("disconnected", function() return dev:buffer("i32", 1)[1] end)
        server:thaw()
      end)

      it("in mid-upload fails the write", function()
        local dev, server = support.device(SHORT)
        local write = dev:buffer("u8", 256 * MiB):write(hpxcl.array("u8", 256 * MiB))
        support.step_until("sent", MiB)
        strike(server)
        support.all_fail("disconnected", { write })
      end)

      it("in mid-download leaves no half of the data readable", function()
        local dev, server = support.device(SHORT)
        local b, into = dev:buffer("u8", 256 * MiB), hpxcl.array("u8", 256 * MiB)
        b:fill(9):await()
        local read = b:read { into = into }
        support.step_until("received", MiB)
        strike(server)
        support.all_fail("disconnected", { read })
        support.raises("disconnected", function() return into[1] end)
        support.raises("disconnected", function() return into[#into] end)
      end)

      for _, side in ipairs { "source", "target" } do
        it(("as the %s of a send leaves the other node as it was"):format(side), function()
          local doomed, server = support.device(SHORT)
          local other, _, connection = support.device(SHORT)
          local before = support.used(connection)
          local lost, kept = doomed:buffer("u8", 256 * MiB), other:buffer("u8", 256 * MiB)
          hpxcl.all({ lost:fill(1), kept:fill(2) }):await()
          local sent = side == "source" and support.keep_sending(lost, kept)
            or support.keep_sending(kept, lost)
          strike(server)
          support.all_fail("disconnected", { sent })
          if side == "source" then
            support.raises("disconnected", function() return kept[#kept] end)
            kept:fill(2)
          end
          assert.equal(2, kept[#kept])
          kept:close()
          support.await_use(connection, before)
        end)
      end
    end)
  end

  it("that thaws too late does not revive the connection, and frees what it held", function()
    local dev, server = support.device(SHORT)
    local b = dev:buffer("u8", MiB)
    b:fill(1):await()
    server:freeze()
    support.all_fail("disconnected", { b:read() })
    server:thaw()
    support.raises("disconnected", b.bytes, b)
    local again = support.connect(server)
    support.check_serves(again:device())
    support.await_use(again, 0)
  end)

  it("that pauses for less than the timeout loses nothing", function()
    local dev, server = support.device { timeout = 5 }
    local b = dev:buffer("i32", { 4, 5 })
    server:freeze()
    local read = b:read()
    support.raises("timeout", read.await, read, 0.5)
    server:thaw()
    assert.same({ 4, 5 }, read:await():totable())
  end)

  it("restarted on the same port never answers for the old objects", function()
    local first = support.start()
    local old_device = hpxcl.device(first.endpoint)
    local old = old_device:buffer("i32", { 1, 2, 3 })
    assert.equal(1, old[1])
    first:kill()
    local second = support.start { bind = first.endpoint }
    local new = support.connect(second):device():buffer("i32", { 7, 8, 9 })
    support.raises("disconnected", function() old:fill(0):await() end)
    support.raises("disconnected", old.totable, old)
    assert.same({ 7, 8, 9 }, new:totable())
    local new_device = hpxcl.device(second.endpoint)
    assert.not_equal(old_device, new_device)
    support.check_serves(new_device)
  end)

  it("restarted while the script is busy is not mistaken for the old one", function()
    local dev, first = support.device { timeout = 2 }
    local b = dev:buffer("i32", { 1 })
    assert.equal(1, b[1])
    first:kill()
    -- ZeroMQ reconnects meanwhile, and brings the new node a sign of life.
    support.start({ bind = first.endpoint }):wait_for "refused: [^\n]*restarted"
    support.raises("disconnected", b.totable, b)
  end)

  it("that has gone cannot be connected to", function()
    local server = support.start()
    server:stop()
    local err = support.raises("timeout", hpxcl.connect, server.endpoint, SHORT)
    assert.truthy(err:find(server.endpoint, 1, true))
  end)

  it("that timed out does not keep a script from exiting", function()
    local server = support.start()
    local script = support.script(
      [[local dev = hpxcl.connect(arg[1], { timeout = 1 }):device()
        local b = dev:buffer("u8", 64 << 20)
        b:fill(0):await()
        os.execute("kill -STOP " .. arg[2])
        local write = b:write(("x"):rep(#b))
        print(select(2, pcall(write.await, write)).code)]],
      { server.endpoint, server.pid }
    )
    assert.equal("disconnected", script:wait_for "(%a+)\n")
    local result = script:wait(2)
    assert.same({ 0, false }, { result.status, result.timed_out })
  end)

  it("is not given up during a kernel that outlasts the timeout", function()
    local future, result, expected = support.slow_kernel((support.device(SHORT)))(2.5)
    future:await()
    assert.equal(expected, result[1])
  end)

  for _, signal in ipairs { "TERM", "INT" } do
    it("finishes started work after SIG" .. signal .. ", and exits with status 0", function()
      local dev, server = support.device(nil, { args = { "--grace", 300 } })
      local future, result, expected = support.slow_kernel(dev)(0.5)
      local read = result:read()
      support.check_serves(dev) -- so the requests before it have arrived
      server:signal(signal)
      future:await()
      assert.equal(expected, read:await()[1])
      assert.equal(0, server:wait(10).status)
      support.raises("disconnected", result.totable, result)
    end)
  end

  it("exits after SIGTERM although a client waits for something that never comes", function()
    local dev, server = support.device()
    local flag = dev:variable("i32", 0)
    flag:publish "flag"
    local change = flag:changed(0)
    support.check_serves(dev)
    server:signal "TERM"
    support.all_fail("disconnected", { change })
    assert.equal(0, server:wait(10).status)
  end)

  it("takes next to no processor time while its client is idle", function()
    local dev, server = support.device()
    support.check_serves(dev)
    local function wakings()
      local status = process.read_file(("/proc/%d/status"):format(server.pid))
      return tonumber(status:match "\nvoluntary_ctxt_switches:%s*(%d+)"),
        status:match "State:%s*(%a)"
    end
    local function ticks()
      local stat = process.read_file(("/proc/%d/task/%d/stat"):format(server.pid, server.pid))
      local user, system = stat:match(".*%)" .. (" %S+"):rep(11) .. " (%d+) (%d+)")
      return user + system
    end
    process.sleep(0.2)
    local before, spent = wakings(), ticks()
    process.sleep(1)
    local after = wakings()
    assert.is_true(process.wait_until(function() return select(2, wakings()) == "S" end))
    assert.is_true(ticks() - spent < 10, "it spent a tenth of the second")
    assert.is_true(after - before < 50, ("woke %d times"):format(after - before))
  end)
end)
