-- Goes just past each limit of docs/limits.md that needs no node, in a child that has only so much
-- time and memory. Where that is cheap, the limit itself is tried too.
local check = require "spec.support.check"
local core = require "hpxcl.core"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local SECONDS, MEBIBYTES = 120, 1536

local PRELUDE = [[
  local dev, folder = hpxcl.device(), arg[1]
  local kernels = require "spec.support.kernels"
  local function list(count, item)
    local items = {}
    for i = 1, count do items[i] = type(item) == "string" and item:gsub("@", i) or item(i) end
    return items
  end
  local function joined(count, item, between) return table.concat(list(count, item), between) end
  local function write(name, ...)
    local file <close> = assert(io.open(folder .. "/" .. name, "wb"))
    return file:write(...) and folder .. "/" .. name
  end
  local function npy(header) return write("a.npy", "\x93NUMPY\2\0", ("<s4"):pack(header), "x") end
  local function for_cuda(source)
    return require("hpxcl.core").compile_for_cuda(hpxcl.program(source), 9)
  end
  local function try(n) %s end
  if %s then try(%d) end
  print(select(2, pcall(try, %d + 1)))
  print(io.open("/proc/self/status"):read("a"):match "VmHWM:%%s*(%%d+) kB" // 1024, "MiB")]]

--- Takes, in a second call, code that goes as far as `n`. Past `limit`, that must raise `wording`.
local function holds(name, limit, wording, options)
  options = options or {}
  return function(body)
    it("holds for " .. name, function()
      local script = PRELUDE:format(body, not options.only_past, limit, limit)
      local settings = { args = { process.temp_dir() }, timeout = SECONDS, device = options.device }
      local output = check.script(script, settings).stdout
      check.mentions(output, wording)
      assert.is_true(tonumber(output:match "(%d+)\tMiB\n$") < MEBIBYTES, output)
    end)
  end
end

local ONLY_PAST = { only_past = true }

describe("the limit #slow #nosanitize", function()
  holds("a list of futures", 1 << 24, "16777216 futures", ONLY_PAST) [[
    hpxcl.all(setmetatable({}, { __len = function() return n end }))]]
  holds("totable", (1 << 31) - 1, "2147483647 elements", ONLY_PAST) [[
    hpxcl.array("u8", n):totable()]]
  holds("a struct's fields", 256, "256 fields") [[
    hpxcl.struct(list(n, function(i) return { "x" .. i, "u8" } end))]]
  holds("a struct's levels", 16, "16 levels") [[
    local inner = "u8"
    for _ = 1, n do inner = hpxcl.struct { { "x", inner } } end]]
  holds("a struct's size", 64 << 10, "65536 bytes") [[
    hpxcl.struct { { "x", "u8", n } }]]
  holds("steps in a recording", 1 << 20, "1048576 steps") [[
    local data = hpxcl.array("u8", 1)
    hpxcl.record(function() for _ = 1, n do data:fill(1) end end):close()]]

  holds("a source", 16 << 20, "16 MiB") [[
    hpxcl.program((" "):rep(n))]]
  holds("a source with its headers", 15, "16 MiB") [[
    write("a.h", (" "):rep(1 << 20))
    hpxcl.program(('#include "a.h"\n'):rep(n), { include = { folder } })]]
  holds("levels of #include", 64, "64 deep") [[
    for i = 1, n do write(i .. ".h", i < n and ('#include "%d.h"'):format(i + 1) or "") end
    hpxcl.program('#include "1.h"', { include = { folder } })]]
  holds("uses of #include", 10000, "10000 in all") [[
    write("a.h", "")
    hpxcl.program(('#include "a.h"\n'):rep(n), { include = { folder } })]]
  holds("flags and names", 4096, "4096 flags or names") [[
    hpxcl.program("", { flags = list(n, "-w") })]]

  holds("a Lua kernel's captured values", 112, "112 arguments") [[
    local kernel = "local t = ...; return function() return " .. joined(n, "t.x@", "+") .. " end"
    local values = {}
    for i = 1, n do values["x" .. i] = i end
    hpxcl.source(load(kernel)(values))]]
  holds("a Lua kernel's calls", 50, "50 deep") [[
    local function innermost(i) return i end
    local fn = innermost
    for _ = 2, n do
      local inner = fn
      fn = function(i) return inner(i) + 1 end
    end
    hpxcl.source(fn)]]
  holds("a Lua kernel's instructions", 200000, "200000", ONLY_PAST) [[
    hpxcl.source(load("return function(i) local j " .. ("j = i "):rep(n) .. "end")())]]

  holds("a .npy file's axes", 64, "64 axes") [[
    hpxcl.load(npy(("{'descr':'u1','fortran_order':False,'shape':(%s)}"):format(("1,"):rep(n))))]]
  holds("a .npy file's header", 1 << 20, "1 MiB") [[
    local header = "{'descr':'u1','fortran_order':False,'shape':(1,)}"
    hpxcl.load(npy(header .. (" "):rep(n - #header)))]]
  holds("a picture's side", 1000000, "1,000,000") [[
    hpxcl.save(folder .. "/a.png", hpxcl.array("u8", n), { shape = { n, 1 } })]]
  holds("a picture's size", (1 << 32) - 1, "4 GiB", ONLY_PAST) [[
    hpxcl.save(folder .. "/a.png", hpxcl.array("u8", n), { shape = { 1 << 16, 1 << 16 } })]]

  devices.each(function(dev)
    local here, only_past = { device = dev }, { device = dev, only_past = true }
    holds("work-items", 1 << 48, "2^48", only_past) [[
      kernels.ignore(n, 0, dev:buffer("i32", 1)):await()]]
    if dev.type == "cpu" then
      holds("blocks", (1 << 32) - 1, "2^32 blocks", only_past) [[
        kernels.ignore({ n, block = { 1 } }, 0, dev:buffer("i32", 1)):await()]]
    end
    holds("queues", 1024, "1024 queues", here) [[
      for _, queue in ipairs(list(n, function() return dev:queue() end)) do queue:close() end]]
    holds("a program's kernels", 4096, "4096 kernels", only_past) [[
      dev:program(joined(n, "__kernel void k@(int x) {}", "\n"))]]
    holds("a kernel's parameters", 256, "limits are 256", here) [[
      dev:kernel("__kernel void k(" .. joined(n, "char p@", ",") .. ") {}")]]
    holds("the size of a kernel's parameters", 4096, "and 4096", only_past) [[
      dev:kernel(("typedef struct { char x[%d]; } s; __kernel void k(s p) {}"):format(n))]]
  end)

  describe("of OpenCL C on CUDA", function()
    local _, problem = pcall(core.compile_for_cuda, hpxcl.program "", 9)
    if not core.compile_for_cuda or problem.code == "unavailable" then
      return pending "NVRTC: this machine or this build has none"
    end
    holds("levels of macros", 200, "200 deep") [[
      for_cuda("#define F(x) x\n" .. ("F("):rep(n) .. ";" .. (")"):rep(n))]]
    holds("a kernel's parameters", 256, "limits are 256") [[
      for_cuda("__kernel void k(" .. joined(n, "char p@", ",") .. ") {}")]]
    holds("levels of #if", 256, "256 deep") [[
      for_cuda(("#if 1\n"):rep(n) .. ("#endif\n"):rep(n))]]
    holds("levels of brackets", 256, "256 deep") [[
      for_cuda("__constant int x = " .. ("("):rep(n) .. "1" .. (")"):rep(n) .. ";")]]
    holds("tokens", 1 << 24, "too large", ONLY_PAST) [[
      for_cuda("#define M " .. (";"):rep(1 << 12) .. "\n" .. ("M "):rep((n >> 12) + 1))]]
    holds("a program's kernels", 4096, "4096 kernels", ONLY_PAST) [[
      for_cuda(joined(n, "__kernel void k@(void) {}", "\n"))]]
  end)
end)
