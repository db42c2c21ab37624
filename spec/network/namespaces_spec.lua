local lab = require "spec.network.lab"
local process = require "spec.support.process"
local support = require "spec.network.support"

local it = support.it_if(lab.is_permitted(), "this user cannot make network namespaces")

-- Prints how many times the data passed through the script, in either direction.
local SEND = [[
  local options, data = { timeout = 2 }, ("0123456789"):rep(1 << 20)
  local a, b = hpxcl.connect(arg[1], options):device(), hpxcl.connect(arg[2], options):device()
  local source, target = a:buffer("u8", #data), b:buffer("u8", #data)
  source:write(data):await()
  local before = hpxcl.stats()
  source:send(target):await(20)
  local after = hpxcl.stats()
  assert(target:bytes() == data)
  print((after.sent + after.received - before.sent - before.received) // #data)]]

-- Repeats a transfer, and checks it, until that fails. Then prints the code and waits.
local REPEAT = [[
  local options, size = { timeout = 1 }, 64 << 20
  local a, b = hpxcl.connect(arg[2], options):device(), hpxcl.connect(arg[3], options):device()
  local places = { a = a:buffer("u8", size), b = b:buffer("u8", size) }
  places.here = hpxcl.array("u8", size)
  local from, to = arg[1]:match "(%a+) to (%a+)"
  local _, err = pcall(function()
    for round = 1, math.huge do
      places[from]:fill(round % 256)
      places[from]:send(places[to]):await()
      assert(places[to][size] == round % 256, "wrong data")
      if round == 1 then print "going" end
    end
  end)
  for _, place in pairs(places) do place:close() end
  print("ended: " .. (err.code or err))
  hpxcl.timer(60):await()]]

-- Keeps data on its way from a to b without a pause, in two streams that are out of step.
local STREAM = [[
  local options, sends = { timeout = 1 }, {}
  local a, b = hpxcl.connect(arg[1], options):device(), hpxcl.connect(arg[2], options):device()
  for _, size in ipairs { 23 << 20, 64 << 20 } do
    local source, target = a:buffer("u8", size), b:buffer("u8", size)
    for _ = 1, 1000 do sends[#sends + 1] = source:send(target) end
  end
  sends[1]:await()
  print "going"
  local _, err = pcall(function() hpxcl.all(sends):await() end)
  print("ended: " .. err.code)
  os.exit(0)]]

local AWAIT_EMPTY = [[
  local node = hpxcl.connect(arg[1])
  for _ = 1, 60 do
    local used = 0
    for _, device in ipairs(node:status().devices) do used = used + device.used end
    if used == 0 then return end
    hpxcl.timer(0.05):await()
  end
  error "the node still holds memory"]]

describe("between hosts", function()
  support.tidy_after_each()

  local client, host_a, host_b, a, b
  before_each(function()
    client, host_a, host_b = lab.hosts(3)
    a, b = host_a:serve(), host_b:serve()
  end)

  local function passes() return support.finish(client:script(SEND, { a.endpoint, b.endpoint })) end

  local function start_repeating(transfer)
    local script = client:script(REPEAT, { transfer, a.endpoint, b.endpoint })
    script:wait_for "going"
    return script
  end

  local function check_ends(script)
    assert.equal("disconnected", script:wait_for("ended: ([^\n]*)\n", support.DEADLINE))
  end

  local function check_empty(host, server)
    support.finish(host:script(AWAIT_EMPTY, { server.endpoint }))
  end

  it("a send goes directly", function() assert.equal("0\n", passes()) end)

  it("a send goes through the script when the nodes' packets are lost", function()
    host_a:lose_packets_to(host_b)
    assert.equal("2\n", passes())
  end)

  it("a send goes through the script when the nodes have no route", function()
    host_a:run("ip route add unreachable %s", host_b.address)
    host_b:run("ip route add unreachable %s", host_a.address)
    assert.equal("2\n", passes())
  end)

  for _, transfer in ipairs { "here to a", "a to here", "a to b", "b to a" } do
    it(("cutting node a off during sends from %s ends them in time"):format(transfer), function()
      local script = start_repeating(transfer)
      host_a:cut_off()
      check_ends(script)
      check_empty(host_a, a)
      check_empty(host_b, b)
    end)
  end

  it("nodes free the buffers of a script that is cut off, and serve it again later", function()
    local script = start_repeating "here to a"
    client:cut_off()
    check_ends(script)
    check_empty(host_a, a)
    check_empty(host_b, b)
    client:plug_in()
    assert.equal("0\n", passes())
  end)

  it("a send ends in time when only the link between its nodes breaks", function()
    local script = client:script(STREAM, { a.endpoint, b.endpoint })
    script:wait_for "going"
    host_a:lose_packets_to(host_b)
    check_ends(script)
    check_empty(host_a, a)
    check_empty(host_b, b)
  end)

  it("a cluster leaves out a host that does not answer", function()
    client:lose_packets_to(host_a)
    local script = client:script(
      [[for _, node in ipairs(hpxcl.cluster { nodes = { arg[1], arg[2] }, count = 1 }) do
          print(node.endpoint)
        end]],
      { a.endpoint, b.endpoint }
    )
    assert.equal(b.endpoint .. "\n", support.finish(script))
  end)

  it("a node bound to all interfaces is reached at the address that it advertises", function()
    local args = { "--advertise", "tcp://" .. host_a.address .. ":7070" }
    a = support.start { prefix = host_a.prefix, bind = "tcp://*:7070", args = args }
    assert.equal(args[2], a.endpoint)
    assert.equal("0\n", passes())
  end)

  it("the defaults are port 7070, and loopback only", function()
    local command = { table.unpack(host_a.prefix) }
    table.move({ process.hpxcl, "serve" }, 1, 2, #command + 1, command)
    local server = support.own(process.start(command))
    assert.equal("tcp://127.0.0.1:7070", server:wait_for "listening on (%S+)\n")
    local count = [[print(pcall(hpxcl.cluster, { nodes = arg[1], timeout = tonumber(arg[2]) }))]]
    assert.matches("^true", support.finish(host_a:script(count, { "localhost slots=4", 10 })))
    assert.matches("^false", support.finish(client:script(count, { host_a.address, 0.3 })))
  end)
end)
