-- ZeroMQ's heartbeats stop while a socket is full. Those of ipc:// are small, so a chunk fills one.
local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local support = require "spec.network.support"

local MiB, SHORT = support.MiB, { timeout = support.TIMEOUT }

describe("with a sender's socket full", function()
  support.tidy_after_each()

  local function device()
    return support.device(SHORT, { bind = "ipc://" .. process.temp_dir() .. "/node" })
  end

  it("an upload to a frozen node ends in time", function()
    local dev, server = device()
    local write = dev:buffer("u8", 256 * MiB):write(hpxcl.array("u8", 256 * MiB))
    support.step_until("sent", MiB)
    process.sleep(0.3) -- the node takes what has come, and asks for more
    server:freeze()
    support.all_fail("disconnected", { write })
  end)

  it("the source of a send to a frozen node can free its buffer", function()
    local source, _, connection = device()
    local target, server = device()
    local from, to = source:buffer("u8", 256 * MiB), target:buffer("u8", 256 * MiB)
    from:send(to):await()
    local sent = support.keep_sending(from, to)
    server:freeze()
    support.all_fail("disconnected", { sent })
    from:close()
    support.await_use(connection, 0)
  end)

  it("a node frees the buffer that a stopped client was reading", function()
    local _, server, connection = device()
    local script = support.script(
      [[local b = hpxcl.connect(arg[1], { timeout = 1 }):device():buffer("u8", 64 << 20)
        b:fill(1):await()
        local into = hpxcl.array("u8", #b)
        print "holding"
        os.execute("kill -STOP " .. arg[2])
        b:read { into = into }
        hpxcl.step(0.01)
        os.execute("kill -STOP $PPID; kill -CONT " .. arg[2])]],
      { server.endpoint, server.pid }
    )
    script:wait_for "holding"
    support.await_use(connection, 0)
    script:signal "KILL"
  end)
end)
