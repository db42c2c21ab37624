local hpxcl = require "hpxcl"
local json = require "dkjson"
local lfs = require "lfs"
local process = require "spec.support.process"
local support = require "spec.network.support"

local function run(words, options)
  return process.run({ process.hpxcl, table.unpack(words) }, options)
end

local function output(words, options)
  return support.finish(process.start({ process.hpxcl, table.unpack(words) }, options))
end

local function decoded(words, options)
  local text = output(words, options)
  assert.truthy(utf8.len(text))
  return assert(json.decode(text))
end

local function check_fails(status, message, words, options)
  local result = run(words, options)
  assert.same({ status, "" }, { result.status, result.stdout })
  assert.matches("^hpxcl: ", result.stderr)
  assert.matches(message, result.stderr, 1, true)
  assert.not_matches("%.lua:%d", result.stderr)
end

local function without_drivers()
  return {
    env = {
      OCL_ICD_VENDORS = process.temp_dir(),
      OCL_ICD_FILENAMES = false,
      CUDA_VISIBLE_DEVICES = -1,
    },
  }
end

local ANY_PORT = "--bind=tcp://127.0.0.1:*"

describe("the hpxcl command", function()
  support.tidy_after_each()

  it("finds its module from any folder, and shows its version", function()
    local options = { cwd = process.temp_dir(), env = { LUA_PATH = false, LUA_CPATH = false } }
    assert.equal("hpxcl " .. hpxcl.version .. "\n", output({ "--version" }, options))
  end)

  it("has help for each command, all of it in the manual", function()
    local manual, commands = process.read_file "docs/command-line.md", 0
    for name in output({ "--help" }):gmatch "\n  (%l+) " do
      local help = output { name, "--help" }
      assert.matches("^Usage: hpxcl " .. name, help)
      assert.equal(help, output { "help", name })
      assert.matches("hpxcl " .. name, manual, 1, true)
      for flag in help:gmatch "%-%-[%l-]+" do
        assert.matches(flag, manual, 1, true)
      end
      commands = commands + 1
    end
    assert.equal(5, commands)
  end)

  it("shows the help as an error when there is no command", function()
    local result = run {}
    assert.same({ 2, "", output { "-h" } }, { result.status, result.stdout, result.stderr })
  end)

  for message, words in pairs {
    ["unknown command 'devcies' (did you mean 'devices'?)"] = { "devcies" },
    ["unknown option '--verison' (did you mean '--version'?)"] = { "--verison" },
    ["unknown option '--regster' (did you mean '--register'?)"] = {
      "serve",
      ANY_PORT,
      "--regster=x",
    },
    ["unknown action 'claer' (did you mean 'clear'?)"] = { "cache", "claer" },
    ["option '--key' needs a value: FILE"] = { "serve", ANY_PORT, "--key", "--no-encrypt" },
    ["option '--json' takes no value"] = { "devices", "--json=yes" },
    ["needs a size such as 512M or 8G, not 'lots'"] = { "serve", ANY_PORT, "--memory", "lots" },
    ["needs a size such as 512M or 8G, not '0'"] = { "serve", ANY_PORT, "--memory", "0" },
    ["needs a positive number of seconds, not '-1'"] = { "devices", "--timeout", "-1" },
    ["unexpected argument '--json'"] = { "doctor", "--", "--json" },
    ["missing ENDPOINT"] = { "status" },
    ["'http://localhost' is not an endpoint"] = { "status", "http://localhost" },
    ["invalid endpoint 'udp://127.0.0.1'"] = { "serve", "--bind", "udp://127.0.0.1" },
    ["invalid endpoint 'ipc://*'"] = { "serve", "--bind", "ipc://*" },
  } do
    it("exits with status 2 for: " .. message, function() check_fails(2, message, words) end)
  end

  it("fails when its output cannot be written", function()
    local result = process.run(process.quote(process.hpxcl) .. " --version >/dev/full")
    assert.same({ 1, "hpxcl: No space left on device\n" }, { result.status, result.stderr })
  end)

  describe("devices", function()
    it("lists this machine's, as text and as JSON", function()
      local text, list = output { "devices" }, decoded { "devices", "--json" }
      assert.equal(#hpxcl.devices(), #list)
      for i, dev in ipairs(hpxcl.devices()) do
        assert.same({ dev.id, dev.name, dev.type }, { list[i].id, list[i].name, list[i].type })
        assert.matches("\n" .. dev.id .. " +" .. dev.type, text)
      end
    end)

    it("lists a node's, under names that a script can use", function()
      local server = support.start()
      local list = decoded { "devices", "--json", "127.0.0.1:" .. server.port }
      assert.equal(server.endpoint .. "/" .. hpxcl.devices()[1].id, list[1].id)
    end)

    it("points to the doctor when there are none", function()
      assert.matches("hpxcl doctor", output({ "devices" }, without_drivers()))
      assert.equal("[]\n", output({ "devices", "--json" }, without_drivers()))
    end)
  end)

  describe("doctor", function()
    it("runs a kernel on each device", function()
      local text = output { "doctor" }
      assert.matches("ok +ZeroMQ +4%.", text)
      for _, dev in ipairs(hpxcl.devices()) do
        assert.matches("ok +" .. dev.id .. " +ran a kernel", text)
      end
      assert.is_true(decoded({ "doctor", "--json" }).ok)
    end)

    it("says what to install, and fails, when there is no driver", function()
      local result = run({ "doctor" }, without_drivers())
      assert.equal(1, result.status)
      assert.matches("absent +OpenCL +[^\n]*install", result.stdout:gsub("Install", "install"), nil)
      assert.matches("absent +CUDA ", result.stdout)
    end)
  end)

  describe("cache", function()
    it("shows and clears the programs, and nothing else", function()
      local options = { env = { XDG_CACHE_HOME = process.temp_dir() .. '/a "b"\\\n' } }
      assert.equal(0, decoded({ "cache", "--json" }, options).programs)
      output({ "doctor" }, options)
      local report = decoded({ "cache", "show", "--json" }, options)
      assert.matches(options.env.XDG_CACHE_HOME, report.folder, 1, true)
      assert.is_true(report.programs > 0 and report.bytes > 0 and report.limit > report.bytes)
      local foreign = process.write_file(report.folder .. "/saxpy.bin", "mine")
      assert.matches("removed +" .. report.programs, output({ "cache", "clear" }, options))
      assert.matches("programs +0\nsize +0 B", output({ "cache" }, options))
      assert.truthy(lfs.attributes(foreign))
    end)

    it("fails when its folder cannot be read", function()
      local file = process.write_file(process.temp_dir() .. "/file", "")
      local result = process.run({ process.hpxcl, "cache" }, { env = { HPXCL_CACHE = file } })
      assert.equal(1, result.status)
      assert.matches("cannot read " .. file .. ": Not a directory", result.stderr, 1, true)
    end)
  end)

  describe("status", function()
    it("shows memory, clients and published names", function()
      local dev, server = support.device()
      dev:buffer("u8", 4 << 20):publish 'the "field"\27[2J\xFF'
      local status = decoded { "status", server.endpoint, "--json" }
      assert.same(
        { 'the "field"\27[2J\u{FFFD}', server.pid },
        { status.published[1].name, status.pid }
      )
      assert.same({ 4 << 20, 2 }, { status.devices[1].used, #status.clients })
      local text = output { "status", server.endpoint }
      assert.matches("\nDEVICE[^\n]*\n[^\n]* 4%.0 MiB", text)
      assert.matches("\nCLIENT[^\n]*\n[^\n]*127%.0%.0%.1", text)
      assert.matches('\nthe "field"?[2J', text, 1, true)
    end)

    it("takes the key and the encryption setting, and fails without them", function()
      local key = process.temp_dir() .. "/key"
      local endpoint = support.start({ args = { "--key", key, "--no-encrypt" } }).endpoint
      assert.matches("\nuptime +0:00:", output { "status", endpoint, "--key", key, "--no-encrypt" })
      check_fails(1, "[denied]", { "status", endpoint, "--key", key })
    end)

    it("gives up on a frozen node, or at Ctrl-C", function()
      local server = support.start()
      server:freeze()
      check_fails(1, "[timeout]", { "status", server.endpoint, "--timeout", "0.2" })
      local job =
        support.own(process.start { process.hpxcl, "status", server.endpoint, "--timeout=60" })
      assert.is_true(process.wait_until(function() return support.io_threads(job.pid) > 0 end))
      job:signal "INT"
      local result = job:wait(10)
      assert.same({ 130, "" }, { result.status, result.stderr })
    end)
  end)

  describe("serve", function()
    it("prints one line, and logs who comes and goes", function()
      local server = support.start()
      support.connect(server):close()
      server:wait_for "left: "
      local result = server:stop()
      assert.same(
        { 0, "listening on " .. server.endpoint .. "\n" },
        { result.status, result.stdout }
      )
      assert.matches("connected: [^\n]*127%.0%.0%.1", result.stderr)
    end)

    it("reads sizes as people write them", function()
      for word, bytes in pairs { ["1.5g"] = 3 << 29, ["64 MiB"] = 64 << 20, ["4096"] = 4096 } do
        local _, _, connection = support.device(nil, { args = { "--memory", word } })
        assert.equal(bytes, connection:status().devices[1].total)
      end
    end)

    for kind, bind in pairs { port = "tcp://127.0.0.1:*", socket = "ipc://%s/node" } do
      it(("fails if its %s is taken, and leaves the other node alone"):format(kind), function()
        local server = support.start { bind = bind:format(process.temp_dir()) }
        check_fails(1, "in use", { "serve", "--bind", server.endpoint }, { timeout = 10 })
        support.check_serves(support.connect(server):device())
      end)
    end

    it("fails if it cannot register", function()
      local file = process.write_file(process.temp_dir() .. "/file", "")
      check_fails(
        1,
        "cannot register the node: " .. file,
        { "serve", ANY_PORT, "--register", file }
      )
    end)

    it("fails if there is no device to serve", function()
      local options = without_drivers()
      options.timeout = 10
      check_fails(1, "device", { "serve", ANY_PORT }, options)
    end)
  end)
end)
