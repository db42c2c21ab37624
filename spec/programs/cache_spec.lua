-- The disk cache, seen from separate processes.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local json = require "dkjson"
local process = require "spec.support.process"

-- Prints the kernel's result and the number of compilations.
local SCRIPT = check.with_hpxcl [[
  local out = hpxcl.device():variable "i32"
  local source = "#include <value.h>\nkernel void k(global int *out) { *out = VALUE + A + B; }"
  hpxcl.kernel(source, { include = arg[1], defines = { A = arg[2], B = 0 } })(1, out)
  io.write(out.value, " ", hpxcl.stats().compiles)
]]

local function output(result)
  assert(result.status == 0, result.stderr)
  return result.stdout
end

local function entries(folder)
  local paths = {}
  for path in process.run({ "find", folder, "-type", "f" }).stdout:gmatch "[^\n]+" do
    paths[#paths + 1] = path
  end
  return paths
end

describe("the cache's folder", function()
  local function located(env)
    local result = process.run({ process.hpxcl, "cache", "--json" }, { env = env })
    local report = json.decode(output(result))
    return { report.folder, report.limit }
  end

  it("follows HPXCL_CACHE, then XDG_CACHE_HOME, then HOME", function()
    local env = { HPXCL_CACHE = "/a", XDG_CACHE_HOME = "/b", HOME = "/c", HPXCL_CACHE_LIMIT = "2M" }
    assert.same({ "/a", 2097152 }, located(env))
    env.HPXCL_CACHE, env.HPXCL_CACHE_LIMIT = "", "12345"
    assert.same({ "/b/hpxcl", 12345 }, located(env))
    env.XDG_CACHE_HOME, env.HPXCL_CACHE_LIMIT = "", "plenty"
    assert.same({ "/c/.cache/hpxcl", 268435456 }, located(env))
  end)
end)

for _, dev in ipairs(devices.wants "local" and devices.present() or {}) do
  describe("the cache on " .. dev.id, function()
    local headers, env
    before_each(function()
      headers = process.temp_dir()
      env = { HPXCL_CACHE = process.temp_dir() .. "/new/folder", HPXCL_DEVICE = dev.id }
      process.write_file(headers .. "/value.h", "#define VALUE 40")
    end)

    local function start(a)
      return process.start_script(SCRIPT, { env = env, args = { headers, a } })
    end
    local function run(a) return output(start(a or "0"):wait()) end

    it("spares the next process the compiler, until a header or a define changes #slow", function()
      assert.equal("40 1", run())
      assert.equal("40 0", run())
      assert.equal("41 1", run "1")
      process.write_file(headers .. "/value.h", "#define VALUE 50")
      assert.equal("50 1", run())
    end)

    it("serves eight processes that find it empty at once #slow", function()
      for _, job in ipairs(check.sequence(8, function() return start "0" end)) do
        assert.matches("^40 [01]$", output(job:wait()))
      end
      assert.equal(1, #entries(env.HPXCL_CACHE))
      assert.equal("40 0", run())
    end)

    it("replaces an entry that is damaged, or is another program's #slow", function()
      run "1"
      local other = entries(env.HPXCL_CACHE)[1]
      local foreign = process.read_file(other)
      os.remove(other)
      run()
      local path = entries(env.HPXCL_CACHE)[1]
      local good = process.read_file(path)
      for _, damaged in ipairs { "", good:sub(1, -9) .. "damaged!", foreign } do
        process.write_file(path, damaged)
        assert.equal("40 1", run())
      end
      assert.equal("40 0", run())
    end)

    -- Permissions would not stop root.
    it("only costs time where it cannot be written", function()
      for _, folder in ipairs { headers .. "/value.h/cache", "/proc/self" } do
        env.HPXCL_CACHE = folder
        assert.equal("40 1", run())
      end
    end)

    it("stays under its limit, giving up what was used longest ago #slow", function()
      run()
      local size = #process.read_file(entries(env.HPXCL_CACHE)[1])
      local own_file = env.HPXCL_CACHE .. "/notes.bin"
      process.write_file(own_file, "not the cache's")
      env.HPXCL_CACHE_LIMIT = tostring(size * 5 // 2)
      assert.same({ "41 1", "40 0", "42 1" }, { run "1", run "0", run "2" })
      assert.equal(3, #entries(env.HPXCL_CACHE))
      assert.same({ "40 0", "41 1" }, { run "0", run "1" })
      assert.equal("not the cache's", process.read_file(own_file))
    end)

    for _, ending in ipairs { "", "os.exit(0)", "os.exit(0, true)" } do
      it(("lets a script end during its builds with '%s' #slow"):format(ending), function()
        local script = [[
          for i = 1, 6 do
            local source = "kernel void k(global float *x) { *x = sin(*x) + N; }"
            hpxcl.program(source, { defines = { N = math.random(1 << 30) } }):build(hpxcl.device())
          end
          hpxcl.timer(0.05):await()
        ]]
        assert.equal("", check.script(script .. ending, { env = env }).stderr)
      end)
    end
  end)
end
