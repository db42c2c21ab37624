-- What other machines have: other versions of Lua, libuv and CUDA, in other places, and no root.
local output = require "spec.support.output"
local process = require "spec.support.process"

local function configure(options)
  local folder = process.temp_dir()
  local result = process.run(
    { "cmake", "-S.", "-B" .. folder, table.unpack(options.flags or {}) },
    { env = options.env }
  )
  result.folder, result.commands = folder, process.read_file(folder .. "/compile_commands.json")
  return result
end

describe("the module #nosanitize", function()
  for _, lua in ipairs { "lua5.1", "lua5.3", "lua5.5", "luajit" } do
    local if_installed = process.has(lua) and it or pending
    if_installed("tells " .. lua .. " that it needs Lua 5.4", function()
      for _, name in ipairs { "hpxcl", "hpxcl.luv" } do
        local result = process.run { lua, "-l", name, "-e", "" }
        assert.equal(1, result.status)
        assert.matches("hpxcl needs Lua 5.4", result.stderr, 1, true)
      end
    end)
  end

  local function imports(file, pattern)
    return output(process.run { "nm", "-D", "--undefined-only", process.build .. file }):gmatch(
      pattern
    )
  end

  it("can be loaded by any Lua that has luaL_error", function()
    local required = {}
    for name in imports("/hpxcl.so", "U (lua[%w_]+)") do
      required[#required + 1] = name
    end
    assert.same({ "luaL_error" }, required)
  end)

  it(
    "is linked with Lua 5.4 alone, as a library",
    function() assert.truthy(imports("/libhpxcl.so", "U lua_resetthread")()) end
  )

  it("calls only what libuv 1.43 exports", function()
    local exports, count = process.read_file "spec/packaging/libuv-1.43.txt", 0
    for name in imports("/hpxcl.so", " (uv_[%w_]+)") do
      assert.truthy(exports:find("%s" .. name .. "%s"), name)
      count = count + 1
    end
    assert.truthy(count > 0)
  end)
end)

describe("the build #slow #nosanitize", function()
  local function toolkit(version)
    local folder = process.temp_dir()
    output(process.run { "mkdir", folder .. "/include" })
    process.write_file(folder .. "/include/nvrtc.h", "")
    process.write_file(folder .. "/include/cuda.h", ("#define CUDA_VERSION %d\n"):format(version))
    return folder
  end

  it("leaves out CUDA 11, and keeps the reason for doctor", function()
    local result = configure { env = { CUDA_HOME = toolkit(11080) } }
    assert.matches(
      "without the CUDA back end, as the headers were those of CUDA 11",
      output(result)
    )
    assert.matches("HX_WHY_NO_CUDA=[^\n]*CUDA 11", result.commands)
    assert.not_matches("backend/cuda", result.commands)

    output(process.run({ "cmake", result.folder }, { env = { CUDA_HOME = toolkit(12000) } }))
    assert.matches("backend/cuda", process.read_file(result.folder .. "/compile_commands.json"))
  end)

  it("prefers a library in a prefix that the user names to the system's", function()
    local prefix = process.temp_dir()
    output(process.run { "mkdir", "-p", prefix .. "/lib/pkgconfig", prefix .. "/include" })
    local description = "Name: libuv\nDescription:\nVersion: 1.43.0\nCflags: -I%s/include\n"
    process.write_file(prefix .. "/lib/pkgconfig/libuv.pc", description:format(prefix))
    local flags, env = { "-DCMAKE_PREFIX_PATH=/usr;" .. prefix }, { PKG_CONFIG_PATH = false }
    local result = configure { flags = flags, env = env }
    assert.matches("Found libuv, version 1.43.0", output(result), 1, true)
    assert.matches(prefix .. "/include", result.commands, 1, true)
  end)

  it("takes a Lua that is elsewhere and has no library, and runs the command with it", function()
    local prefix = process.temp_dir()
    local copy = 'mkdir include bin && cp "$0" bin/lua && cp "$1"/l*.h include'
    local headers =
      process.read_file(process.build .. "/CMakeCache.txt"):match "\nLUA_INCLUDE_DIR:%u+=([^\n]*)"
    output(process.run({ "sh", "-c", copy, process.lua, headers }, { cwd = prefix }))
    local result = configure { env = { LUA_DIR = prefix }, flags = { "-DLUA_LIBRARY=" } }
    output(result)
    assert.matches(prefix .. "/include", result.commands, 1, true)
    assert.equal(prefix .. "/bin/lua", process.read_file(result.folder .. "/hpxcl"):match " (%S+)")
    assert.matches("%d+%.%d+", output(process.run { result.folder .. "/hpxcl", "--version" }))
  end)
end)

describe("scripts/demo without root #nosanitize", function()
  -- A copy, as another user may not be able to reach the checkout.
  local function run_as_user(script, env)
    local folder = process.temp_dir()
    output(process.run { "cp", "-r", "scripts", folder })
    local command = { "bash", "-c", script }
    if output(process.run "id -u") == "0\n" then
      output(process.run { "chmod", "a+rx", folder, folder .. "/.." })
      command =
        { "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", table.unpack(command) }
    end
    env.PATH = folder .. ":" .. os.getenv "PATH"
    -- Whoever runs this spec, nothing gets installed.
    output(process.run { "ln", "-s", "/bin/false", folder .. "/sudo" })
    return process.run(command, { cwd = folder, env = env })
  end

  it("says what to install", function()
    local result =
      run_as_user("scripts/demo", { PKG_CONFIG_LIBDIR = "/nonexistent", PKG_CONFIG_PATH = false })
    assert.equal(1, result.status)
    assert.matches("sudo apt%-get install [^\n]*libuv1%-dev libzmq3%-dev", result.stderr)
    assert.matches("README.md", result.stderr, 1, true)
  end)

  it("goes on without what is optional", function()
    local result = run_as_user(
      "scripts/provide build libraries",
      { OCL_ICD_VENDORS = "/nonexistent", CONDA_PREFIX = false }
    )
    assert.equal(0, result.status, result.stderr)
    assert.matches("Optional[^\n]*pocl%-opencl%-icd", result.stderr)
  end)
end)
