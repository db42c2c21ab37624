local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

describe("the process around hpxcl", function()
  local library = process.temp_dir() .. "/process.so"
  local prelude = ([[
    local posix = assert(package.loadlib(%q, "luaopen_process"))()
    local add = require("spec.support.kernels").add
    local function status_of(child)
      local pid = posix.fork()
      if pid == 0 then os.exit(child() or 0, true) end
      return posix.wait(pid)
    end
  ]]):format(library)

  lazy_setup(function()
    local compile = "cc -shared -fPIC $(pkg-config --cflags lua5.4) spec/runtime/process.c -o "
    assert.equal("", process.run(compile .. process.quote(library)).stderr)
  end)

  -- The sanitizers cannot follow a child of a process that has threads.
  local fork_it = (os.getenv "TSAN_OPTIONS") and pending or it

  devices.each(function(dev)
    local function run(source, env)
      return check.script(prelude .. source, { device = dev, env = env, timeout = 60 })
    end

    fork_it("lets a forked child exit in every way, with nothing of the parent's said", function()
      local trace = process.temp_dir() .. "/trace.json"
      local result = run(
        [[
        local y <close> = hpxcl.device():buffer("i32", 4)
        add(4, 1, y):await()
        hpxcl.save(os.getenv "HPXCL_TRACE" .. ".npy", y)
        local gate, open = hpxcl.promise()
        local unseen, _, reject = hpxcl.promise()
        reject "the parent's"
        hpxcl.async(function() gate:await() end)
        add({ 4, after = gate }, 1, y)
        local source = "__kernel void k(int a) {} //" .. math.random(1 << 40)
        local building = hpxcl.program(source):build(hpxcl.device())
        -- A child would spin for ever on a lock of that sanitizer's which the compiler had held.
        if os.getenv "ASAN_OPTIONS" then building:await() end
        print(status_of(function() collectgarbage() end), status_of(function() os.exit(3) end))
        local pid = posix.fork()
        if pid == 0 then return end
        open()
        print(posix.wait(pid), y[1])
        hpxcl.wait()
        local _ = unseen, building]],
        { HPXCL_TRACE = trace }
      )
      assert.equal("0\t3\n0\t2\n", result.stdout)
      assert.equal("hpxcl: unobserved failure (script): the parent's\n", result.stderr)
      local text = process.read_file(trace)
      assert.equal(1, select(2, text:gsub('"name":"version"', "")))
      assert.equal(1, select(2, text:gsub("%]\n", "")))
    end)

    fork_it("raises at every use in a forked child", function()
      local result = run [[
        local y, a = hpxcl.device():buffer("i32", 4), hpxcl.array("i32", 4)
        local future = add(4, 1, y)
        future:await()
        print(status_of(function()
          for i, use in ipairs {
            function() return y[1] end, function() a[1] = 1 end, function() return #a end,
            function() future:await() end, function() add(4, 1, y) end, hpxcl.device, hpxcl.devices,
            function() hpxcl.array("f32", 1) end, hpxcl.wait, hpxcl.step, hpxcl.promise,
            function() hpxcl.parallel_for(4, function(k) a[k] = k end) end,
            function() hpxcl.connect "tcp://127.0.0.1:1" end,
          } do
            local worked, err = pcall(use)
            if worked or not err:find "in a forked process" then return i end
          end
          y:close()
        end), y[1])]]
      assert.equal("0\t1\n", result.stdout)
    end)

    fork_it("works in both halves of a process that forks before its first device", function()
      local result = run [[
        local a = hpxcl.array("i32", { 5 })
        local function work(amount)
          add(1, amount, a)
          return a[1]
        end
        print(status_of(function() return work(1) end), work(2))]]
      assert.equal("6\t7\n", result.stdout)
    end)

    it("keeps its signal handlers, and no other thread takes its signals", function()
      local result = run [[
        local SIGFPE, SIGUSR1, SIGTERM = 8, 10, 15
        local before = {}
        for number = 1, 31 do before[number] = posix.handler(number) end
        hpxcl.devices()
        local y = hpxcl.device():buffer("i32", 1 << 22)
        add(#y, 1, y)
        y:read():await()
        for number = 1, 31 do
          assert(number == SIGFPE or posix.handler(number) == before[number], number)
        end
        print(posix.receive(SIGUSR1), posix.receive(SIGTERM))]]
      assert.equal("true\ttrue\n", result.stdout)
    end)

    it("runs what a finalizer issues during a recording once, and at once", function()
      local add = require("spec.support.kernels").add
      local recorded, finalized = dev:buffer("i32", 1), dev:buffer("i32", 1)
      local seen, own
      add(1, 0, finalized):await()
      local replay = hpxcl.record(function()
        add(1, 1, recorded)
        setmetatable({}, {
          __gc = function()
            add(1, 1, finalized)
            seen = finalized[1]
            own = hpxcl.record(function() add(1, 10, finalized) end)
          end,
        })
        collectgarbage()
        add(1, 1, recorded)
      end)
      replay()
      replay()
      assert.same({ 4, 1, 1 }, { recorded[1], finalized[1], seen })
      own()
      assert.equal(11, finalized[1])
    end)
  end)

  fork_it("saves a file whole while children come and go", function()
    local source = [[
      local data = hpxcl.array("u8", 64 << 20)
      data:fill(7)
      local saving = hpxcl.async(hpxcl.save, arg[1], { a = data, b = data:sub(1, 9) })
      repeat
        hpxcl.step(0.001)
        assert(status_of(function() end) == 0)
      until saving:ready()
      saving:await()
      local found = hpxcl.read(arg[1])
      print(found.a:bytes() == data:bytes(), #found.b)]]
    local options = { args = { process.temp_dir() .. "/data.npz" }, timeout = 60 }
    assert.equal("true\t9\n", check.script(prelude .. source, options).stdout)
  end)

  it("delivers a signal that luv watched before the drivers started", function()
    if not pcall(require, "luv") then pending "needs luv" end
    local result = check.script [[
      local uv = require "luv"
      local watch = uv.new_signal()
      watch:start("sigusr1", function(name) print(name) watch:close() end)
      hpxcl.devices()
      uv.kill(uv.os_getpid(), "sigusr1")
      uv.run()]]
    assert.equal("sigusr1\n", result.stdout)
  end)

  local cpu = hpxcl.devices({ type = "cpu" })[1]
  local most_mappings = tonumber(process.read_file "/proc/sys/vm/max_map_count")
  local has_pocl = cpu and cpu.name:find "^pthread" or cpu and cpu.name:find "^cpu"
  local mapping_it = has_pocl and most_mappings < 1 << 21 and it or pending

  mapping_it("refuses a kernel before PoCL runs out of mappings #nosanitize", function()
    local source = ([[
      local source = "__kernel void one(__global int *x) { x[0] = 1; }"
      local first, x = hpxcl.kernel(source), hpxcl.device():buffer("i32", 1)
      first(1, x):await()
      posix.add_mappings(%d)
      local _, refusal = pcall(function()
        for _ = 1, 20 do hpxcl.program(source):build(hpxcl.device()):await() end
      end)
      first(1, x):await()
      print(refusal.code, refusal)]]):format(most_mappings - 3000)
    local result = check.script(prelude .. source, { device = cpu })
    assert.matches("^limit\t.*vm.max_map_count", result.stdout)
  end)

  it("names the limit on open files that its connections reach", function()
    local source = ([[local nodes = {}
      local _, refusal = pcall(function()
        while true do nodes[#nodes + 1] = hpxcl.connect %q end
      end)
      print(refusal.code, refusal, nodes[1]:device():buffer("i32", { 7 })[1])]]):format(
      devices.node().endpoint
    )
    for limit = 80, 83 do
      local command = ('ulimit -n %d; exec %s -e "$SCRIPT"'):format(limit, process.lua)
      local result = process.run(command, { env = { SCRIPT = check.with_hpxcl(source) } })
      assert.matches("^io\t.* " .. limit .. " open files.*ulimit %-n'\t7\n$", result.stdout)
    end
  end)

  it("serves on once nobody reads its log", function()
    local folder = process.temp_dir()
    local serve = ("%s serve --bind ipc://%s/socket"):format(process.quote(process.hpxcl), folder)
    local command = ("{ %s 2>&1 & echo $! >%s/pid; } | head -1"):format(serve, folder)
    local first_line = process.run(command).stdout
    local pid = assert(tonumber(process.read_file(folder .. "/pid")))
    finally(function() os.execute("kill " .. pid) end)
    check.mentions(first_line, folder .. "/socket")
    for _ = 1, 3 do
      local node <close> = hpxcl.connect("ipc://" .. folder .. "/socket")
      assert.equal(0, node:device():buffer("i32", 1)[1])
    end
  end)
end)
