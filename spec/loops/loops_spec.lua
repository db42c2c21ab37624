-- The adapters, on the real libraries. Each script has a process of its own, since an adapter
-- takes over the waits of its Lua state.
local devices = require "spec.support.devices"
local output = require "spec.support.output"
local process = require "spec.support.process"

for _, library in ipairs { "luv", "cqueues" } do
  describe("hpxcl." .. library, function()
    if not package.searchpath(library == "luv" and "luv" or "_cqueues", package.cpath) then
      return pending("install lua-" .. library)
    end

    local function run(source, dev)
      local prelude = ('local adapter = require "hpxcl.%s"; '):format(library)
        .. ('local hpxcl, loop = require "hpxcl", require "spec.loops.%s"; '):format(library)
      return output(process.script(prelude .. source, { env = { HPXCL_DEVICE = dev and dev.id } }))
    end

    devices.each(function(dev)
      -- The kernel is lengthened until pings are answered during it, so no speed is assumed.
      it("answers other clients while a handler awaits a long kernel", function()
        local printed = run(
          [=[
          local state, running = hpxcl.device():buffer("i64", 1), false
          local function churn(rounds)
            return hpxcl.parallel_for(1, function(i)
              local x = 1
              for _ = 1, rounds do x = x * 6364136223846793005 + (x >> 33) end
              state[i] = x
            end)
          end
          churn(1):await()

          local port, stop = loop.listen(function(request)
            if request == "ping" then return running and "during" or "outside" end
            running = true
            churn(math.tointeger(request)):await()
            running = false
            return "done"
          end)
          loop.spawn(function()
            local rounds, during = 1 << 20, 0
            while during < 10 and rounds < 1 << 34 do
              local answer
              rounds, during = rounds * 2, 0
              loop.spawn(function() answer = loop.ask(port, tostring(rounds)) end)
              repeat
                if loop.ask(port, "ping") == "during" then during = during + 1 end
                loop.sleep(0.005)
              until answer
            end
            print(during >= 10)
            stop()
          end)
          loop.run()
        ]=],
          dev
        )
        assert.equal("true\n", printed)
      end)

      it("sleeps through a wait, and gets the device's results", function()
        local printed = run(
          [[
          local b = hpxcl.device():buffer("i32", 3)
          loop.spawn(function()
            b:fill(7, { after = hpxcl.timer(0.5) })
            print(b[3])
          end)
          print(loop.run() < 40)
        ]],
          dev
        )
        assert.equal("7\ntrue\n", printed)
      end)
    end)

    it(
      "wakes each of many waiting coroutines, again and again",
      function()
        assert.equal(
          "900\n",
          run [[
        local woken = 0
        for i = 1, 300 do
          loop.spawn(function()
            for _ = 1, 3 do
              hpxcl.timer(i % 7 / 1000):await()
              woken = woken + 1
            end
          end)
        end
        loop.run()
        print(woken)
      ]]
        )
      end
    )

    it(
      "passes on results, failures and time limits",
      function()
        assert.equal(
          "timeout\n42\nrefused\n",
          run [[
        local answer, resolve = hpxcl.promise()
        local failure, _, reject = hpxcl.promise()
        loop.spawn(function()
          print(select(2, pcall(answer.await, answer, 0.01)).code)
          loop.spawn(function()
            loop.sleep(0.01)
            resolve(42)
            loop.sleep(0.01)
            reject "refused"
          end)
          print(answer:await(1000))
          print(select(2, pcall(failure.await, failure)))
        end)
        loop.run()
      ]]
        )
      end
    )

    it(
      "notices a timer that is set while it sleeps on a later one",
      function()
        assert.equal(
          "soon\n",
          run [[
        local late = hpxcl.timer(1000)
        loop.spawn(function() late:await() end)
        loop.spawn(function()
          loop.sleep(0.05)
          hpxcl.timer(0.01):next(function()
            print "soon"
            os.exit(true)
          end)
        end)
        loop.run()
      ]]
        )
      end
    )

    it(
      "runs tasks that nobody awaits, in a second run too",
      function()
        assert.equal(
          "1\n2\n",
          run [[
        for turn = 1, 2 do
          hpxcl.timer(0.01):next(function() print(turn) end)
          adapter.drive(loop.controller)
          loop.run()
        end
      ]]
        )
      end
    )

    it(
      "leaves the main chunk's waits blocking",
      function()
        assert.equal("5\n", run "print(hpxcl.timer(0.01):next(function() return 5 end):await())")
      end
    )

    if library == "cqueues" then
      it(
        "blocks in a coroutine that is not the controller's",
        function()
          assert.equal(
            "item\n",
            run [[
          loop.spawn(function()
            print(coroutine.wrap(function()
              hpxcl.timer(0.01):await()
              coroutine.yield "item"
            end)())
          end)
          loop.run()
        ]]
          )
        end
      )
    else
      it(
        "does not resume a coroutine for a wait that it has left",
        function()
          assert.equal(
            "true\tsuspended\n",
            run [[
          local future, resolve = hpxcl.promise()
          local thread = coroutine.create(function()
            future:await()
            coroutine.yield()
          end)
          coroutine.resume(thread)
          resolve()
          local resumed = coroutine.resume(thread)
          loop.run()
          print(resumed, coroutine.status(thread))
        ]]
          )
        end
      )
    end
  end)
end
