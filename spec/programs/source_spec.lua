-- Options, files and headers.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"

local function folder_with(files)
  local folder = process.temp_dir()
  assert.equal(0, process.run({ "mkdir", folder .. "/lib" }).status)
  for name, contents in pairs(files) do
    process.write_file(folder .. "/" .. name, contents)
  end
  return folder
end

describe("hpxcl.program", function()
  it("refuses a caller's mistakes at the caller's line", function()
    for message, arguments in pairs {
      ["#1 to 'program' (string or table expected, got nil)"] = {},
      ["#2 to 'program' (table expected, got string)"] = { "", "-w" },
      ["unknown option 'define'; did you mean 'defines'?"] = { "", { define = {} } },
      ["unknown option 'name'"] = { "", { name = "k" } },
      ["a source, 'file' or 'binary' expected"] = { {} },
      ["only one of"] = { "", { file = "k.cl" } },
      ["'flags' does not apply to a binary"] = { { binary = "", flags = "-w" } },
      ["'language' is \"opencl\" or \"cuda\", not 'c'"] = { "", { language = "c" } },
      ["'include': string expected, got number"] = { "", { include = { 1 } } },
      ["'flags': list expected, got key 'fast'"] = { "", { flags = { fast = true } } },
      ["-I needs a value"] = { "", { flags = "-I" } },
      ["'a b' is not a macro's name"] = { "", { defines = { ["a b"] = 1 } } },
      ["'defines.N': string expected, got table"] = { "", { defines = { N = {} } } },
      ["'defines.N' contains a NUL or a line end"] = { "", { defines = { N = "1\nint x;" } } },
      ["'defines.N' does not end with its line"] = { "", { defines = { N = "1 /*" } } },
      ["only CUDA C++"] = { "", { names = { "k<int>" } } },
    } do
      check.raises(function() hpxcl.program(arguments[1], arguments[2]) end, message, "source_spec")
    end
  end)

  it("infers the language from the code or the file's name", function()
    local function language(...) return hpxcl.program(...).language end
    assert.equal("opencl", language "kernel void k(global int *x) {} // not __global__")
    assert.equal("cuda", language '__global__ void k() { printf("__kernel"); } /* __kernel */')
    assert.equal("cuda", language("KERNEL k() {}", { language = "cuda" }))
    local folder = folder_with { ["K.CU"] = "KERNEL k() {}", ["k.h"] = "__global__ void k() {}" }
    assert.equal("cuda", language { file = folder .. "/K.CU" })
    assert.equal("cuda", language('#include "k.h"', { include = folder }))
  end)

  it("names the cause when a file cannot be a source", function()
    local folder = folder_with { ["wide.cl"] = "\255\254k\0" }
    for file, expected in pairs {
      [folder .. "/absent.cl"] = { "io", "absent.cl: No such file" },
      [folder] = { "io", "directory" },
      [folder .. "/wide.cl"] = { "compile", "UTF-16" },
      ["/dev/zero"] = { "limit", "16 MiB" },
    } do
      check.mentions(
        check.code(expected[1], function() hpxcl.program { file = file } end),
        expected[2]
      )
    end
  end)

  it("stops at headers that multiply", function()
    local files = {}
    for level = 1, 30 do
      files[level .. ".h"] = ('#include "%d.h"\n'):format(level + 1):rep(2)
    end
    local path = folder_with(files) .. "/1.h"
    check.mentions(
      check.code("limit", function() hpxcl.program { file = path } end),
      "10000 in all"
    )
  end)
end)

devices.each(function(dev)
  local function results(kernel, type, count)
    local out = dev:buffer(type, count)
    kernel(1, out)
    return out:totable()
  end

  local function refusal(...)
    local program = hpxcl.program(...)
    return check.code("compile", function() program:build(dev):await() end)
  end

  describe("a source", function()
    it("takes defines of every type, also as flags", function()
      local kernel = hpxcl.kernel(
        [[kernel void k(global double *out) {
          double values[] = {WHOLE / 2, REAL / 2, TINY, 1-MINUS, YES, TWICE(4), GIVEN + BARE, HUGE};
          for (int i = 0; i < 8; i++) out[i] = values[i];
        }]],
        {
          flags = "-D GIVEN=20 -DBARE",
          -- stylua: ignore
          defines = {
            WHOLE = 3, REAL = 3.0, TINY = 0.1e-20, MINUS = -2, YES = true, HUGE = math.huge,
            ["TWICE(x)"] = "(2 * (x))",
          },
        }
      )
      assert.same({ 1, 1.5, 0.1e-20, 3, 1, 8, 21, math.huge }, results(kernel, "f64", 8))
    end)

    it("includes headers as a C compiler does, however they were saved", function()
      local folder = folder_with {
        ["main.cl"] = "\239\187\191" .. ([[
          // Größe — #include "broken.h" \
          #include "broken.h"
          /*
          #include "broken.h" */
          #if 0
          #include "absent.h"
          #include "once.h"
          #include "broken.h"
          #endif
          #include "once.h" /* a comment that
          goes on */
          # include "./once.h"
          #include <guarded.h>
          #include "lib/guarded.h"
          kernel void k(global int *out) {
            int n = 0;
          #include "step.h"
          #include "step.h"
            out[0] = once() + guarded() + n, out[1] = __LINE__, out[2] = AFTER_DEAD;
          }]]):gsub("\n", "\r\n"),
        ["broken.h"] = "#error never\n",
        ["once.h"] = "\239\187\191#pragma once\rint once(void) { return 100; } // no line end",
        ["step.h"] = "n++;",
        ["lib/guarded.h"] = [[
          // A guard, and a cycle.
          #ifndef GUARDED
          #define GUARDED
          #include "other.h"
          int guarded(void) { return OTHER; }
          #endif]],
        ["lib/other.h"] = [[
          #include "guarded.h"
          #define OTHER 20
          #ifdef ABSENT
          #include "../step.h"
          #else
          enum { AFTER_DEAD = __LINE__ };
          #endif]],
      }
      local kernel =
        hpxcl.kernel { file = folder .. "/main.cl", flags = { "-I", folder .. "/lib" } }
      assert.same({ 122, 19, 6 }, results(kernel, "i32", 3))
    end)

    it("has its mistakes reported with the user's files and lines", function()
      local folder = folder_with {
        ["good.h"] = "int one(void);\n\n\n",
        ["bad.h"] = "\r\n/* é */\r\nint two(void) { return missing; }\r\n",
        ["loop.h"] = '#include "loop.h"\n',
      }
      local options = { include = folder, defines = { A = 1, B = 2 } }
      local source = '#include "good.h"\n\nkernel void k(void) { missing = 1; }'
      check.mentions(refusal(source, options), "source:3", "missing")
      check.mentions(refusal('#include "bad.h"', options), folder .. "/bad.h:3")
      check.mentions(refusal('#include "loop.h"', options), "includes itself")
      check.mentions(refusal('\n#include "absent.h"', options), "source:2", "absent.h")
    end)
  end)

  describe("a program", function()
    local SOURCE = [[
      kernel void one(global int *out) { *out = 1; }
      kernel void two(global int *out) { *out = 2; }]]

    it("takes plain data for a pointer to rows", function()
      local corner =
        dev:kernel "__kernel void corner(__global float (*rows)[3]) { rows[1][2] = 7; }"
      local data = dev:buffer("f32", 6)
      corner(1, data)
      check.holds({ 0, 0, 0, 0, 0, 7 }, data)
    end)

    it("builds in the background, once, and says so", function()
      local program = hpxcl.program(SOURCE)
      check.mentions(program, "OpenCL C", "not built")
      local first, second = program:build(dev), program:build(dev)
      assert.equal(program, first:await())
      assert.is_true(second:ready())
      check.mentions(program, "built for " .. dev.id, "one", "two")
    end)

    it("lists its kernels when the one asked for is not clear", function()
      local program = dev:program(SOURCE)
      check.mentions(check.code("not_found", function() program:kernel() end), "several", "two")
      check.mentions(check.code("not_found", function() program:kernel "six" end), "'six'", "one")
      check.mentions(check.code("not_found", function() dev:kernel "int f(void);" end), "no kernel")
    end)

    it("may be closed while it builds, or while its kernels are in use", function()
      local program = hpxcl.program(SOURCE)
      local built, kernel = program:build(dev), program:kernel "two"
      program:close()
      check.finishes(built)
      assert.same({ 2 }, results(kernel, "i32", 1))
      check.raises(function() program:build(dev) end, "closed")
    end)

    it("in CUDA C++ runs on CUDA devices only", function()
      local source = "template <int N> __global__ void put(int *out) { *out = N; }"
      local kernel = hpxcl.kernel(source, { name = "put<7>" })
      if dev.backend == "cuda" then
        assert.same({ 7 }, results(kernel, "i32", 1))
      else
        check.code("unsupported", function() results(kernel, "i32", 1) end)
      end
    end)
  end)
end)
