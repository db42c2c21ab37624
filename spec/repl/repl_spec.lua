local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local open_terminal = require "spec.repl.terminal"
local process = require "spec.support.process"

if not process.has "tmux" then return pending "the REPL: install tmux" end

describe("the REPL #nomemcheck", function()
  devices.each(function(dev)
    local repl

    lazy_setup(function()
      repl = open_terminal { HPXCL_DEVICE = dev.id }
      assert.equal("", repl:ask "dev = hpxcl.device()")
    end)
    lazy_teardown(function() repl:close() end)

    it("shows what each object is", function()
      check.mentions(repl:ask "dev", dev.id, dev.name)
      check.mentions(repl:ask "dev:buffer('f32', 12)", "buffer", "f32", "12", dev.id)
      check.mentions(repl:ask "hpxcl.array('i16', { 71, 72, 73 })", "array", "i16", "71", "73")
      check.mentions(repl:ask "dev:variable('u8')", "variable", "u8", dev.id)
      check.mentions(repl:ask "dev:queue()", "queue", dev.id)
      check.mentions(repl:ask "hpxcl.struct { { 'mass', 'f32' } }", "struct", "mass", "f32")
      local kernel = "dev:kernel '__kernel void put(__global int *x, int value) { *x = value; }'"
      check.mentions(repl:ask(kernel), "kernel", "put(int *x, int value)", dev.id)
    end)

    it("shows what is in the tables that it gets", function()
      check.mentions(repl:ask "hpxcl.devices()", "{ hpxcl.device " .. hpxcl.devices()[1].id)
      check.mentions(repl:ask "dev:info()", ('id = "%s", max_allocation = '):format(dev.id))
      check.mentions(repl:ask "dev:memory()", "{ pooled = ")
      check.mentions(repl:ask "hpxcl.stats()", "launches = 0")
      check.mentions(repl:ask "hpxcl.array('u8', 1):locations()", '{ "host"')
      local signature = repl:ask "dev:kernel '__kernel void f(int n) {}':signature()"
      assert.equal('{ { const = false, name = "n", pointer = false, type = "i32" } }', signature)
    end)

    it("shows what is held back, without waiting for it", function()
      repl:ask "gate, open = hpxcl.promise(); held = hpxcl.array('i32', 2)"
      check.mentions(repl:ask "held:fill(345, { after = gate })", "future", "pending")
      check.mentions(repl:ask "held", "array", "i32")
      repl:ask "open()"
      assert.equal("345", repl:ask "held[2]")
    end)

    it("compiles a function that was typed in", function()
      repl:ask "x, a = hpxcl.array('f64', { 1, 2, 3 }), 10"
      repl:ask "hpxcl.parallel_for(#x, function(i) x[i] = a * x[i] end)"
      assert.equal("30.0", repl:ask "x[3]")
    end)

    it("suggests what was meant", function()
      check.mentions(repl:ask "dev:bufer('f32', 1)", "did you mean 'buffer'")
      check.mentions(repl:ask "dev:buffer('f32', 1):read { ofset = 0 }", "did you mean 'offset'")
    end)

    it("shows a failure and help", function()
      check.mentions(repl:ask "hpxcl.load 'missing.npy'", "missing.npy: No such file")
      check.mentions(repl:ask "hpxcl.help(dev.queue)", "device:queue(): Queue")
    end)

    it("gets out of a wait with Ctrl-C, and loses nothing", function()
      repl:ask "b, slow, gate, open = dev:buffer('i32', 2), hpxcl.timer(600), hpxcl.promise()"
      repl:ask "task = hpxcl.async(function() b:fill(6, { after = gate }) return b[1] + 1 end)"
      for _, wait in ipairs { "slow:await()", "print(b[1])", "hpxcl.wait()", "hpxcl.step(600)" } do
        repl:type(("print(('a'):rep(5)) while true do %s end"):format(wait))
        repl:wait_for "aaaaa"
        repl:press "C-c"
        check.mentions(repl:answer(), "interrupted")
      end
      assert.equal("7", repl:ask "open() return task:await()")
    end)

    it("says how to stop an endless kernel after Ctrl-C", function()
      if repl:ask "dev.backend == 'cuda' or dev.type == 'cpu'" ~= "true" then
        return pending "cannot stop"
      end
      repl:ask "b = dev:buffer('f32', 2)"
      repl:ask "f = hpxcl.parallel_for(2, function(i) while b[i] < 1 do b[i] = b[i] / 2 end end)"
      -- The task runs only once the wait has begun.
      repl:type "hpxcl.timer(0):next(function() print(('a'):rep(5)) end) f:await()"
      repl:wait_for "aaaaa"
      repl:press "C-c"
      assert.equal("true", repl:ask(repl:answer():match "running; (%S+) stops it"))
      assert.equal("cancelled", repl:ask "select(2, pcall(f.await, f)).code")
    end)

    it("ends cleanly with Ctrl-D", function()
      repl:ask "dev:buffer('u8', 1 << 20):fill(1)"
      repl:press "C-d"
      assert.equal("0", repl:wait_for "status (%d+)")
    end)
  end)
end)
