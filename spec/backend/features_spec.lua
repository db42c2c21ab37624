-- What differs from driver to driver. `scripts/drivers DRIVER quick` runs this on each.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local features = require "spec.backend.features"
local hpxcl = require "hpxcl"

local program = hpxcl.program [[
#define SUM(x, sum) { \
    __local int parts[4]; \
    parts[get_local_id(0)] = x[get_global_id(0)]; \
    barrier(CLK_LOCAL_MEM_FENCE); \
    if (get_local_id(0) == 0) atomic_add(sum, parts[0] + parts[1] + parts[2] + parts[3]); \
  }
#define DEFINE(name) __kernel void name(__global const int *x, __global int *sum) SUM(x, sum)

DEFINE(hidden)

__kernel void shown(__global const int *const restrict x, __constant int *more, __global int *sum);

// void shown(x) {
__kernel void shown(__global const int *const restrict x, /* ) */ __constant int *more,
                    __global int *sum) __attribute__((reqd_work_group_size(4, 1, 1))) {
  __local int parts[4];
  parts[get_local_id(0)] = x[get_global_id(0)] + more[0];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) atomic_add(sum, parts[0] + parts[1] + parts[2] + parts[3]);
}

__kernel void add_constant(__constant int *amounts, __global int *x) {
  x[get_global_id(0)] += amounts[get_global_id(0)];
}
]]

local function specify_lacks(dev)
  local info = dev:info()

  -- Runs if the device has the feature, and otherwise says what to do.
  local function needs(feature, advice, run)
    if info[feature] then return run() end
    check.mentions(check.code("unsupported", run), dev.id, advice)
  end

  it("has 64-bit floats, or names the precision", function()
    local single, double = dev:buffer("f32", { 3 }), dev:buffer("f64", { 3 })
    needs("fp64", 'precision = "f32"', function()
      hpxcl.parallel_for(1, function(i) single[i] = (single[i] + 2 ^ 40) - 2 ^ 40 + 1 end)
      assert.equal(4, single[1])
    end)
    needs("fp64", "f64 data", function()
      hpxcl.parallel_for({ 1, precision = "f32" }, function(i) double[i] = double[i] / 2 end)
      assert.equal(1.5, double[1])
    end)
  end)

  it("takes no name or text for a use of doubles", function()
    local double = dev:buffer("i32", 1)
    local future = hpxcl.parallel_for(1, function(real)
      if double[real] == 0 then error "real double" end
    end)
    check.fails(future, "real double")
  end)

  it("has 64-bit atomics, or says so", function()
    local sum = dev:buffer("i64", 1)
    needs("atomics64", "64-bit", function()
      hpxcl.parallel_for(100, function(i) hpxcl.atomic_add(sum, 1, i << 32) end)
      assert.equal(5050 << 32, sum[1])
    end)
  end)
end

local function specify_c_kernels(dev)
  local function numbers() return dev:buffer("i32", { 7, table.unpack(check.sequence(100)) }) end

  it("gives views to a kernel that declares __local variables", function()
    local sums, more = dev:buffer("i32", 2), dev:buffer("i32", { 9, 1 })
    program:kernel "shown"(100, numbers():sub(2), more:sub(2), sums:sub(2))
    check.holds({ 0, 5150 }, sums)
  end)

  it("does so, or refuses, if a macro defines that kernel", function()
    local sum = dev:buffer("i32", 1)
    local future = program:kernel "hidden"({ 100, block = 4 }, numbers():sub(2), sum)
    local is_pocl = dev.name:find "^pthread" or dev.name:find "^cpu%-"
    local is_pocl_apart = os.getenv "HPXCL_SHARE_HOST" == "0" and is_pocl
    if dev.name:find "Oclgrind" or is_pocl_apart then
      assert.equal("unsupported", check.fails(future, "a macro defines it").code)
    else
      check.holds({ 5050 }, sum)
    end
  end)

  it("takes a small view of a large buffer as __constant", function()
    local large <close> = dev:buffer("i32", 3 << 20, { zero = false })
    local x = dev:buffer("i32", 4)
    for _, first in ipairs { 1, 2000001 } do
      local amounts = large:sub(first, first + 3)
      amounts:write { 1, 2, 3, first }
      program:kernel "add_constant"(4, amounts, x)
    end
    check.holds({ 2, 4, 6, 2000002 }, x)
  end)

  it("takes large parameters, or names its limit", function()
    local Big = hpxcl.struct { { "values", "i32", 500 } }
    local last = dev:kernel [[
      typedef struct { int values[500]; } big;
      __kernel void last(big all, __global int *out) { *out = all.values[499]; }]]
    local out = dev:buffer("i32", 1)
    local future = last(1, Big { values = check.sequence(500) }, out)
    local succeeded, err = pcall(check.finishes, future)
    local limit = dev.name:find "Oclgrind" and "1024" or dev.name:find "^llvmpipe" and "room for"
    assert.equal(not limit, succeeded, tostring(err))
    if succeeded then return check.holds({ 500 }, out) end
    assert.equal("limit", err.code)
    check.mentions(err, "2008 bytes", limit)
  end)
end

describe("a driver", function()
  devices.each(function(dev)
    for _, feature in ipairs(features) do
      it("runs " .. feature.name, function() feature.run(dev) end)
    end
    specify_lacks(dev)
    specify_c_kernels(dev)

    it("prints from a kernel", function()
      local source = [[
        hpxcl.parallel_for({ 300, precision = "f32" }, function(i)
          if i == 299 then print(i, i / 2) end
        end):await()]]
      assert.equal("299\t149.5\n", check.script(source, { device = dev }).stdout)
    end)
  end)
end)

describe("a buffer just under max_allocation", function()
  local dev = devices.present()[1]
  -- Oclgrind's largest buffer is its whole memory, whose size can be set.
  if not (dev and dev.name:find "Oclgrind") then return pending "is allocated: needs Oclgrind" end

  it("is allocated, although the pool would round it up", function()
    local source = [[
      local dev = hpxcl.device()
      assert(dev:info().max_allocation == 1000000)
      for _, size in ipairs { 999999, 1000000, 983040 } do
        local large <close> = dev:buffer("u8", size)
        large[size] = 7
        assert(large[size] == 7)
        dev:wait()
      end]]
    check.script(source, { device = dev, env = { OCLGRIND_GLOBAL_MEM_SIZE = 1000000 } })
  end)
end)
