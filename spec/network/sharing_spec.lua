-- Nodes that several clients share.
local check = require "spec.support.check"
local endless = require "spec.support.endless"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local support = require "spec.network.support"

local PRELUDE = [[local endless = require "spec.support.endless"; io.stdout:setvbuf "no"
  local dev = hpxcl.connect(arg[1]):device(); ]]

local double = hpxcl.kernel "__kernel void twice(__global int *x) { x[get_global_id(0)] *= 2; }"

--- Starts a client that runs `source` with `dev`, and returns once the node has its requests.
local function start_client(server, source)
  local script = PRELUDE .. source .. '; dev:memory(); print "ready"; hpxcl.timer(300):await()'
  local job = support.script(script, { server.endpoint })
  job:wait_for "ready"
  return job
end

local function busy_clients(connection)
  local list = {}
  for _, client in ipairs(connection:status().clients) do
    if client.pending > 0 then list[#list + 1] = client end
  end
  return list
end

local function await_busy(connection, count)
  assert.is_true(process.wait_until(function() return #busy_clients(connection) == count end, 20))
end

describe("a shared node", function()
  support.tidy_after_each()

  it("shows a client's queue and oldest work, and cancels them when it is killed", function()
    local dev, server, connection = support.device()
    local client = start_client(
      server,
      [[
      local x = dev:buffer("i32", 1)
      for _ = 1, 100 do endless.polling(x) end]]
    )
    assert.is_true(process.wait_until(function()
      local busy = busy_clients(connection)[1]
      return busy.pending == 100 and busy.age >= 0.2
    end))
    local busy = busy_clients(connection)[1]
    assert.same({ 100, true }, { busy.pending, busy.connected })
    assert.is_true(busy.queued >= 50 and busy.queued < 100 and busy.age >= 0.2 and busy.age < 60)
    local shown = process.run({ process.hpxcl, "status", server.endpoint }).stdout
    assert.matches("QUEUED +OLDEST\n.* 100 .* " .. busy.queued .. " +%d+%.%d s\n", shown)
    support.check_serves(dev)
    client:signal "KILL"
    await_busy(connection, 0)
    support.await_use(connection, 0)
  end)

  it("serves, and notices a client's end, while that one's Lua kernel spins", function()
    local dev, server, connection = support.device()
    if dev:info().compute_units == 1 then return pending "needs a second core" end
    local y = dev:buffer("i32", { 1, 2 })
    double(2, y):await()
    local client = start_client(
      server,
      [[local x = dev:buffer("f32", 1)
      hpxcl.parallel_for(1, function() while x[1] < 1 do x[1] = x[1] / 2 end end)]]
    )
    await_busy(connection, 1)
    do
      local passer_by <close> = hpxcl.connect(server.endpoint)
      local data = support.pattern(4 * support.MiB)
      check.holds_bytes(data, passer_by:device():buffer("u8", data))
    end
    check.finishes(double(2, y))
    client:signal "KILL"
    await_busy(connection, 0)
    support.check_serves(dev)
  end)

  it("lets one kernel pass another client's 2,000", function()
    local dev, server, connection = support.device()
    local y, queued = support.connect(server):device():buffer("i32", { 1, 2 }), {}
    double(2, y):await()
    for i = 1, 2000 do
      queued[i] = endless.polling(dev:buffer("i32", 1))
    end
    dev:memory()
    -- A device that runs one kernel at a time gets on only as these are ended.
    local passing, ended = double(2, y), 0
    while not pcall(passing.await, passing, 1) do
      ended = ended + 1
      assert.is_true(ended < 50)
      queued[ended]:cancel()
    end
    check.holds({ 4, 8 }, y)
    assert.is_true(busy_clients(connection)[1].queued > 1900)
    dev:cancel()
    check.code("cancelled", function() queued[2000]:await() end)
    await_busy(connection, 0)
  end)

  --- Starts a node, and a client whose kernels never finish writing what is published there.
  local function start_writer(grace)
    local dev, server, connection = support.device(nil, { args = { "--grace", grace } })
    dev:buffer("i32", 1):publish "shared"
    local source = [[
      endless.polling(hpxcl.open(arg[1] .. "#shared"))
      endless.polling(dev:buffer("i32", 1), { 1, after = dev:buffer("i32", 1):fill(1) })]]
    return start_client(server, source), server, connection
  end

  it("lists a departed client while its writes to published data go on", function()
    local client, server, connection = start_writer(300)
    client:signal "KILL"
    server:wait_for "left: "
    process.sleep(0.1)
    local busy = busy_clients(connection)
    assert.same({ 1, false }, { #busy, busy[1].connected })
    server:kill()
  end)

  it("cancels those writes after the grace period, and no sooner", function()
    local client, _, connection = start_writer(0.5)
    local began = process.now()
    client:signal "KILL"
    check.mentions(check.is_cancelled(connection:open("shared"):read()), "had gone")
    assert.is_true(process.now() - began >= 0.5)
    await_busy(connection, 0)
  end)

  for _, words in ipairs { { "--grace", "0.3" }, { "--grace", "0.3", "--isolate" } } do
    it("ends at SIGTERM whatever a kernel does, with " .. table.concat(words, " "), function()
      local dev, server = support.device(nil, { args = words })
      local x = dev:buffer("i32", 1)
      local spinning = endless.polling(x)
      local deaf, queued = endless.deaf(dev), x:fill(1, { after = spinning })
      dev:memory()
      server:signal "TERM"
      assert.same(0, server:wait(15).status)
      check.fails(spinning)
      check.fails(queued)
      check.code("disconnected", function() deaf:await() end)
    end)
  end
end)

describe("a node with --isolate", function()
  support.tidy_after_each()

  local function start(options)
    options = options or {}
    options.args = { "--isolate", table.unpack(options.args or {}) }
    return support.start(options)
  end

  local function guests(server)
    local list = {}
    for pid in server:log():gmatch "started process (%d+)" do
      if process.read_file(("/proc/%d/status"):format(pid)) then list[#list + 1] = pid end
    end
    return list
  end

  local function await_guests(server, count)
    assert.is_true(process.wait_until(function() return #guests(server) == count end, 20))
  end

  it("keeps one client's fault from another's running job #nosanitize", function()
    local server = start()
    local slow = support.slow_kernel(support.connect(server):device())
    local faulty = support.connect(server):device()
    local _, result, expected = slow(1)
    local code = check.fails(endless.crash(faulty)).code
    assert.is_true(code == "disconnected" or code == "device_lost", code)
    assert.equal(expected, result[1])
    await_guests(server, 1)
    support.check_serves(support.connect(server):device())
  end)

  it("shows every client, and takes a killed one's process and memory", function()
    local server = start()
    local connection = support.connect(server)
    local client = start_client(server, 'KEPT = dev:buffer("u8", 1 << 20); endless.deaf(dev)')
    await_busy(connection, 1)
    local status = connection:status()
    assert.same({ server.pid, 2 }, { status.pid, #status.clients })
    assert.is_true(support.used(connection) >= 1 << 20)
    client:signal "KILL"
    await_guests(server, 1)
    support.await_use(connection, 0)
    server:kill()
    assert.is_true(
      process.wait_until(function() return not pcall(connection.status, connection) end, 20)
    )
  end)

  it("limits each client's memory, and publishes nothing", function()
    local server =
      start { bind = "ipc://" .. process.temp_dir() .. "/node", args = { "--memory", "4M" } }
    local one, other = support.connect(server):device(), support.connect(server):device()
    local kept = one:buffer("u8", 3 << 20)
    kept:fill(1):await()
    other:buffer("u8", 3 << 20):fill(2):await()
    check.code("out_of_memory", function() one:buffer("u8", 3 << 20):fill(3):await() end)
    check.code("unsupported", function() kept:publish "mine" end)
  end)

  it("starts no process without the key or the encryption", function()
    local server = start()
    local key = process.write_file(process.temp_dir() .. "/key", "hpxcl-key 1 " .. ("ab"):rep(32))
    os.execute("chmod 600 " .. process.quote(key))
    check.code("denied", function() hpxcl.connect(server.endpoint, { key = key }) end)
    check.code("denied", function() hpxcl.connect(server.endpoint, { encrypt = false }) end)
    assert.not_matches("started process", server:log())
  end)

  it("sends straight from one guest to another", function()
    local server = start { args = { "--advertise", "localhost" } }
    local data = support.pattern(8 * support.MiB)
    local from = support.connect(server):device():buffer("u8", data)
    local to = support.connect(server):device():buffer("u8", #data)
    from:read():await()
    local cost = check.counted(function() from:send(to):await() end)
    assert.is_true(cost.received < support.MiB)
    check.holds_bytes(data, to)
  end)
end)
