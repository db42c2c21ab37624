local hpxcl = require "hpxcl"
local lfs = require "lfs"
local process = require "spec.support.process"
local support = require "spec.network.support"

local function new_key()
  local key = process.temp_dir() .. "/key"
  support.start({ args = { "--key", key } }):stop()
  return key
end

-- Far beyond the deadline of support.raises: a refusal must not be a timeout in disguise.
local PATIENT = 60

describe("access to a node", function()
  support.tidy_after_each()

  for mode, encrypt in pairs { encrypted = true, unencrypted = false } do
    describe("that is " .. mode, function()
      local server
      before_each(
        function() server = support.start { args = { not encrypt and "--no-encrypt" or nil } } end
      )

      local function check_still_serves()
        support.check_serves(support.connect(server, { encrypt = encrypt }):device())
      end

      it("is denied at once to another key, and logged", function()
        local options = { key = new_key(), encrypt = encrypt, timeout = PATIENT }
        assert.matches("key", support.raises("denied", support.connect, server, options).message)
        server:wait_for("refused: ", support.DEADLINE)
        assert.not_matches("connected: ", server:log())
        check_still_serves()
        server:wait_for("connected: [^\n]*127%.0%.0%.1", support.DEADLINE)
      end)

      it("is denied to the other setting, with a message that says so", function()
        local options = { encrypt = not encrypt, timeout = PATIENT }
        assert.matches(
          "encrypt",
          support.raises("denied", support.connect, server, options).message
        )
        server:wait_for("refused: ", support.DEADLINE)
        check_still_serves()
      end)
    end)
  end

  it("follows HPXCL_ENCRYPT=0 on both sides", function()
    local env = { HPXCL_ENCRYPT = 0 }
    local server = support.start { env = env }
    local source = "print(hpxcl.device(arg[1]):buffer('i32', { 5 })[1])"
    assert.equal("5\n", support.finish(support.script(source, { server.endpoint }, { env = env })))
    support.raises("denied", support.connect, server)
  end)

  it("is denied without a key file, which a client never makes", function()
    local key = process.temp_dir() .. "/key"
    local err = support.raises("denied", support.connect, support.start(), { key = key })
    assert.matches(key, err.message, 1, true)
    assert.is_nil(lfs.attributes(key))
  end)

  it("raises, and does not abort, in a script that runs out of descriptors", function()
    local source = [[
      hpxcl.timer(0):await()
      local files = {}
      for file in function() return io.open "/dev/null" end do files[#files + 1] = file end
      repeat
        table.remove(files):close()
        local connected, err = pcall(hpxcl.connect, arg[1], { timeout = 1 })
        assert(connected or err.code == "io" or err.code == "timeout", err)
      until connected]]
    local options = { prefix = { "prlimit", "--nofile=100" } }
    support.finish(support.script(source, { support.start().endpoint }, options))
  end)

  describe("by a key file", function()
    it("that the first node makes in the configuration folder, for its owner alone", function()
      local home = process.temp_dir()
      for path, env in pairs {
        [home .. "/.config/hpxcl/key"] = { HOME = home, XDG_CONFIG_HOME = false },
        [home .. "/xdg/hpxcl/key"] = { XDG_CONFIG_HOME = home .. "/xdg" },
      } do
        env.HPXCL_KEY = false
        local server = support.start { env = env }
        assert.equal("rw-------", lfs.attributes(path, "permissions"))
        support.check_serves(support.connect(server, { key = path }):device())
      end
    end)

    it("that was copied through an editor", function()
      local key = new_key()
      local server = support.start { args = { "--key", key } }
      local text = process.read_file(key)
      for _, copy in ipairs {
        text:gsub("\n", "\r\n") .. "\r\n",
        "\xEF\xBB\xBF" .. text,
        (text:gsub("\n$", "")),
      } do
        process.write_file(key, copy)
        support.check_serves(support.connect(server, { key = key }):device())
      end
    end)

    it("that is damaged stops the node, and stays as it is", function()
      local key = new_key()
      for _, text in ipairs { process.read_file(key):sub(1, -9), "" } do
        process.write_file(key, text)
        local command = { process.hpxcl, "serve", "--bind", "tcp://127.0.0.1:*", "--key", key }
        local result = process.run(command, { timeout = 20 })
        assert.same({ 1, "", text }, { result.status, result.stdout, process.read_file(key) })
        assert.matches(key, result.stderr, 1, true)
      end
    end)
  end)
end)

describe("a node is reached", function()
  support.tidy_after_each()

  --- By that name, by the address of what it publishes, and by another node.
  local function check_reached(endpoint)
    local dev = support.connect({ endpoint = endpoint }):device()
    assert.equal(dev, hpxcl.device(dev.id))
    local data = support.pattern(support.MiB)
    local source, b = support.device():buffer("u8", data), dev:buffer("u8", #data)
    source.device:wait()
    local before = hpxcl.stats().sent
    source:send(b):await()
    assert.is_true(hpxcl.stats().sent - before < #data // 8)
    assert.is_true(hpxcl.open(b:publish()):bytes() == data)
  end

  it("by host name", function() check_reached("tcp://localhost:" .. support.start().port) end)

  it(
    "when it binds a host name",
    function() check_reached(support.start({ bind = "tcp://localhost:*" }).endpoint) end
  )

  local has_ipv6 = (process.read_file "/proc/net/if_inet6" or ""):find(("0"):rep(31) .. "1")
  support.it_if(has_ipv6, "loopback has no IPv6 address")("by IPv6", function()
    local server = support.start { bind = "tcp://[::1]:*" }
    assert.equal("tcp://[::1]:" .. server.port, server.endpoint)
    check_reached(server.endpoint)
  end)

  it("by a local socket", function()
    local endpoint = "ipc://" .. process.temp_dir() .. "/node"
    assert.equal(endpoint, support.start({ bind = endpoint }).endpoint)
    check_reached(endpoint)
  end)

  it("at the host that it advertises and registers", function()
    local folder = process.temp_dir()
    local server = support.start { args = { "--advertise", "localhost", "--register", folder } }
    assert.equal("tcp://localhost:" .. server.port, server.endpoint)
    local cluster = support.own(hpxcl.cluster { nodes = folder })
    assert.equal(server.endpoint, cluster[1].endpoint)
    cluster:close()
    check_reached(server.endpoint)
  end)
end)
