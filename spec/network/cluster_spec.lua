local hpxcl = require "hpxcl"
local lfs = require "lfs"
local process = require "spec.support.process"
local support = require "spec.network.support"

local function endpoints_of(nodes)
  local endpoints = {}
  for i, node in ipairs(nodes) do
    endpoints[i] = node.endpoint
  end
  return endpoints
end

local function find(options) return endpoints_of(support.own(hpxcl.cluster(options))) end

local function sorted(list)
  table.sort(list)
  return list
end

local function host_file(text) return process.write_file(process.temp_dir() .. "/hosts", text) end

local function entries(folder)
  local count = 0
  for name in lfs.dir(folder) do
    if not name:find "^%.%.?$" then count = count + 1 end
  end
  return count
end

describe("hpxcl.cluster", function()
  support.tidy_after_each()

  it("keeps a list's order, and gives all its devices", function()
    local endpoints = endpoints_of { support.start(), support.start() }
    local cluster =
      support.own(hpxcl.cluster { nodes = { endpoints[2], endpoints[1], endpoints[2] } })
    assert.same({ endpoints[2], endpoints[1] }, endpoints_of(cluster))
    assert.equal("cluster of 2 nodes", tostring(cluster))
    local devices = cluster:devices()
    assert.equal(2 * #hpxcl.devices(), #devices)
    assert.equal(cluster[1]:device(), devices[1])
    assert.equal(2 * #hpxcl.devices { type = "gpu" }, #cluster:devices { type = "gpu" })
    support.check_serves(devices[#devices])
    cluster:close()
    assert.has_error(function() cluster[2]:devices() end)
  end)

  it("reads a host file", function()
    local a, b = support.start(), support.start()
    local text = "\xEF\xBB\xBF# ours\r\n127.0.0.1:%d slots=2\r\n\r\n127.0.0.[1]:%d\r\n"
    assert.same(endpoints_of { a, b }, find { nodes = host_file(text:format(a.port, b.port)) })
  end)

  it("reads HPXCL_NODES as a list, a file or a folder", function()
    local folder = process.temp_dir()
    local server = support.start { args = { "--register", folder } }
    for _, nodes in ipairs { server.endpoint .. ",", host_file(server.endpoint), folder } do
      local source = "for _, node in ipairs(hpxcl.cluster()) do print(node.endpoint) end"
      local script = support.script(source, {}, { env = { HPXCL_NODES = nodes } })
      assert.equal(server.endpoint .. "\n", support.finish(script))
    end
  end)

  it("waits for a listed node that starts late, while other tasks run", function()
    local endpoint = "ipc://" .. process.temp_dir() .. "/late"
    local task = hpxcl.async(find, { nodes = { endpoint }, timeout = 60 })
    hpxcl.timer(0.1):await()
    assert.is_false(task:ready())
    support.start { bind = endpoint }
    assert.same({ endpoint }, task:await())
  end)

  it("waits for the key that the first node makes", function()
    local folder = process.temp_dir()
    local endpoint, key = "ipc://" .. folder .. "/late", folder .. "/key"
    local task = hpxcl.async(find, { nodes = { endpoint }, key = key, timeout = 60 })
    hpxcl.timer(0.1):await()
    support.start { bind = endpoint, args = { "--key", key } }
    assert.same({ endpoint }, task:await())
  end)

  it("names the nodes that are missing, unless `count` does without them", function()
    local live, gone = support.start(), support.start()
    gone:stop()
    local nodes = endpoints_of { gone, live }
    local err = support.raises("timeout", hpxcl.cluster, { nodes = nodes, timeout = 1 })
    assert.matches("found 1 of 2 nodes\n  " .. gone.endpoint, err.message, 1, true)
    assert.same({ live.endpoint }, find { nodes = nodes, count = 1 })
  end)

  it("is denied at once by a listed node with another key", function()
    local key = process.temp_dir() .. "/key"
    local nodes = endpoints_of { support.start(), support.start { args = { "--key", key } } }
    support.raises("denied", hpxcl.cluster, { nodes = nodes, timeout = 60 })
    assert.same({ nodes[2] }, find { nodes = { nodes[2] }, key = key })
  end)

  it("names the line of a bad host file", function()
    local path = host_file "# none\ngpu[1-\n"
    assert.matches(
      path .. ":2: unbalanced",
      support.raises("io", find, { nodes = path }).message,
      1,
      true
    )
    support.raises("not_found", find, { nodes = host_file "# none\n" })
    support.raises("not_found", find, { nodes = path .. ".missing" })
    support.raises("limit", find, { nodes = host_file(("#"):rep((4 << 20) + 1)) })
  end)

  it("raises for a caller's mistakes", function()
    local nodes = { "ipc://" .. process.temp_dir() .. "/none" }
    for message, options in pairs {
      ["table expected, got string"] = "hosts",
      ["unknown option 'cuont'; did you mean 'count'?"] = { nodes = nodes, cuont = 1 },
      ["option 'count' must be a positive integer"] = { nodes = nodes, count = 1.5 },
      ["option 'timeout' must be a positive number of seconds"] = { nodes = nodes, timeout = 0 },
      ["count is 2, but the list names only 1"] = { nodes = nodes, count = 2 },
      ["nodes: string expected at index 1, got number"] = { nodes = { 7070 } },
      ["nodes: no node is named"] = { nodes = {} },
    } do
      local expected = ("bad argument #1 to 'cluster' (%s)"):format(message)
      assert.has_error(function() hpxcl.cluster(options) end, expected)
    end
    local script = support.script("hpxcl.cluster()", {}, { env = { HPXCL_NODES = false } })
    assert.matches("script.lua:1: bad argument .* set HPXCL_NODES", script:wait().stderr)
  end)

  describe("on a register folder", function()
    local folder
    before_each(function() folder = process.temp_dir() .. "/job 1/nodes" end)

    local function start(...) return support.start { args = { "--register", folder, ... } } end

    it("waits for `count` nodes, even before the folder exists", function()
      local task = hpxcl.async(find, { nodes = folder, count = 2, timeout = 60 })
      local first = start()
      hpxcl.timer(0.2):await()
      assert.is_false(task:ready())
      assert.same(sorted(endpoints_of { first, start() }), sorted(task:await()))
    end)

    it("ignores killed, frozen and foreign nodes, and other files #nomemcheck", function()
      local live = endpoints_of { start(), start() }
      start():kill()
      start():freeze()
      start("--key", process.temp_dir() .. "/key")
      process.write_file(folder .. "/empty.node", "")
      process.write_file(folder .. "/notes.txt", "hello")
      assert(lfs.mkdir(folder .. "/folder.node"))
      local source = "for _, n in ipairs(hpxcl.cluster { nodes = arg[1] }) do print(n.endpoint) end"
      local output = support.finish(support.script(source .. " hpxcl.wait()", { folder }))
      assert.equal(table.concat(sorted(live), "\n") .. "\n", output)
    end)

    it("finds nothing once the nodes have stopped", function()
      local server = start()
      assert.equal(1, entries(folder))
      server:stop()
      assert.equal(0, entries(folder))
      local err = support.raises("timeout", find, { nodes = folder, timeout = 0.1 })
      assert.matches("found 0 of 1 nodes", err.message)
    end)

    local it_with_mpi = support.it_if(process.has "mpirun", "Open MPI is not installed")
    it_with_mpi("finds the nodes of mpirun, which race to make the key #nosanitize", function()
      local key = process.temp_dir() .. "/config/hpxcl/key"
      local env =
        { HPXCL_KEY = key, OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1 }
      local serve = { process.hpxcl, "serve", "--bind", "tcp://127.0.0.1:*", "--register", folder }
      local command = { "mpirun", "--oversubscribe", "-n", 4, table.unpack(serve) }
      local launcher = support.own(process.start(command, { env = env }))
      local cluster =
        support.own(hpxcl.cluster { nodes = folder, count = 4, key = key, timeout = 60 })
      assert.equal(4, #cluster)
      local b = cluster[1]:device():buffer("i32", { 1, 2, 3 })
      for i = 2, 4 do
        b = cluster[i]:device():buffer("i32", b)
      end
      assert.same({ 1, 2, 3 }, b:totable())
      assert.equal(1, entries(key:match "(.*)/"))
      cluster:close()
      launcher:stop()
      support.raises("timeout", find, { nodes = folder, key = key, timeout = 0.5 })
    end)
  end)
end)
