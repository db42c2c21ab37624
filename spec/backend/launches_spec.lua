local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local process = require "spec.support.process"

-- Nothing in this program can tell how its range is divided, so a back end may split the range.
local program = hpxcl.program [[
  typedef float real;
  typedef struct { char tag; double weight; } item;

  __kernel void visit(long width, __global int *visits) {
    visits[get_global_id(1) * width + get_global_id(0)] += 1;
  }

  __kernel void weigh(item by, real scale, __constant int *counts, __global real *out) {
    out[get_global_id(0)] = by.weight * scale * counts[get_global_id(0)];
  }]]

local rotate = hpxcl.kernel [[
  __kernel __attribute__((reqd_work_group_size(4, 1, 1)))
  void rotate_four(__global int *x, __local int *lent) {
    __local int own[4];
    size_t i = get_local_id(0);
    own[i] = x[get_global_id(0)];
    lent[i] = 100 * own[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = own[(i + 1) % 4] + lent[(i + 2) % 4];
  }]]

-- Counts how often a group finds another's number in its variable.
local guard = hpxcl.kernel [[
  __kernel void guard(__global int *x, int turns) {
    volatile __local int own;
    if (get_local_id(0) == 0) own = get_group_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    int strangers = 0;
    for (int turn = 0; turn < turns; turn++) strangers += own != get_group_id(0);
    x[get_global_id(0)] = strangers;
  }]]

describe("a launch", function()
  conformance.each_device(function(dev)
    it("visits each item once when no good block divides its range", function()
      local one, zero = string.pack("i4", 1), string.pack("i4", 0)
      local sizes = { { 1009, 1 }, { 20011, 1 }, { 100003, 1 }, { 211, 97 }, { 7, 5003 } }
      for _, size in ipairs(sizes) do
        local width, height = size[1], size[2]
        local visits <close> = dev:buffer("i32", (width + 4) * height)
        program:kernel "visit"({ width, height, offset = { 3, 0 } }, width + 4, visits)
        check.holds_bytes((zero:rep(3) .. one:rep(width) .. zero):rep(height), visits)
      end
    end)

    it("takes views at odd offsets beside structs and constant memory", function()
      local Item = hpxcl.struct { { "tag", "i8" }, { "weight", "f64" } }
      local counts, out = dev:buffer("i32", { 9, 1, 2 }), dev:buffer("f32", 3)
      program:kernel "weigh"(2, Item { tag = 1, weight = 1.5 }, 2, counts:sub(2), out:sub(2))
      check.holds({ 0, 3, 6 }, out)
    end)

    it("takes a view at an odd offset beside local memory", function()
      local x = dev:buffer("i32", { 9, 1, 2, 3, 4, 1, 2, 3, 4 })
      rotate(8, x:sub(2), hpxcl.scratch(16))
      check.holds({ 9, 302, 403, 104, 201, 302, 403, 104, 201 }, x)
    end)

    it("aligns local memory for its type, also with a view", function()
      local reverse = dev:kernel [[
        __kernel void reverse(__global int4 *x, __local int4 *lent) {
          lent[get_local_id(0)] = x[get_local_id(0)];
          barrier(CLK_LOCAL_MEM_FENCE);
          x[get_local_id(0)] = lent[1 - get_local_id(0)];
        }]]
      local x = dev:buffer("i32", check.sequence(12))
      reverse({ 2, block = 2 }, x:sub(5), hpxcl.scratch(32))
      check.holds({ 1, 2, 3, 4, 9, 10, 11, 12, 5, 6, 7, 8 }, x)
    end)

    it("keeps the __local variables of groups apart, also with a view", function()
      local x = dev:buffer("i32", 1 + 256)
      guard({ 256, block = 4 }, x:sub(2), dev.name:find "Oclgrind" and 1 or 200000)
      check.holds_bytes(("\0"):rep(x.nbytes), x)
    end)

    it("runs beside one of the same kernel on another queue, of any width and offset", function()
      local count = dev:kernel [[
        __kernel void count(__global int *x, int turns) {
          volatile int sum = 0;
          for (int turn = 0; turn < turns; turn++) sum++;
          x[get_global_id(0)] = sum;
        }]]
      local turns = os.getenv "HPXCL_TEST_TURNS" and 100 or 1000000
      local queues, buffers = { dev:queue(), dev:queue() }, {}
      for n = 1, 12 do
        local width, offset = 4 * n, n % 3 // 2 * 4
        buffers[n] = dev:buffer("i32", offset + width)
        count({ width, block = 4, offset = offset, queue = queues[n % 2 + 1] }, buffers[n], turns)
      end
      for n, buffer in ipairs(buffers) do
        local function expected(i) return i > #buffer - 4 * n and turns or 0 end
        check.holds(check.sequence(#buffer, expected), buffer)
      end
    end)

    it("runs beside two long ones of the same kernel, with another offset", function()
      local source = [=[
        local dev = hpxcl.device()
        local count = dev:kernel [[
          __kernel void count(__global int *x, int turns) {
            volatile int sum = 0;
            for (int turn = 0; turn < turns; turn++) sum++;
            x[get_global_id(0)] = sum > 0;
          }]]
        local turns = (os.getenv "HPXCL_TEST_TURNS" or dev.type ~= "cpu") and 100 or 100000000
        local x = dev:buffer("i32", 8)
        for _ = 1, 2 do
          count({ 4, block = 4, queue = dev:queue() }, dev:buffer("i32", 4), turns)
        end
        hpxcl.timer(0.02):await()
        count({ 4, block = 4, offset = 4, queue = dev:queue() }, x, 1)
        dev:wait()
        print(table.concat(x:totable()))]=]
      local env = { POCL_MAX_PTHREAD_COUNT = 4, POCL_PTHREAD_MIN_THREADS = 4 }
      assert.equal("00001111\n", check.script(source, { device = dev, env = env }).stdout)
    end)

    it("takes more views of one buffer than a back end keeps", function()
      local rows, width = 300, 256
      local x <close> = dev:buffer("i32", rows * width)
      local expected = {}
      for round = 1, 2 do
        for row = 1, rows do
          kernels.add(width, row, x:sub((row - 1) * width + 1, row * width))
          expected[row] = string.pack("i4", round * row):rep(width)
        end
      end
      check.holds_bytes(table.concat(expected), x)
    end)

    it("finishes at any place in a long run of like launches", function()
      local x, other = dev:buffer("i32", 64), dev:buffer("i32", 64)
      local queue, total = dev:queue(), 0
      for _, length in ipairs { 7, 9, 31, 33, 100 } do
        local launches = {}
        for i = 1, length do
          launches[i] = kernels.add(64, 1, x)
        end
        check.finishes(launches[length // 2])
        kernels.add(64, 1, x)
        assert.is_true(process.wait_until(function() return launches[length]:ready() end))
        kernels.add(64, 1, x)
        kernels.copy({ 64, queue = queue }, x, other)
        total = total + length + 2
        assert.equal(total, other[64])
      end
    end)
  end)
end)

-- With four processors or more, a thread hands such launches to CUDA.
describe("a burst of launches", function()
  conformance.each_device(function(dev)
    it("keeps its order among copies, queues and waits", function()
      local x, y, queue = dev:buffer("i32", 64), dev:buffer("i32", 64), dev:queue()
      local reads, expected, total = {}, {}, 0
      for round, length in ipairs { 33, 1500, 64, 65, 700 } do
        local middle
        for i = 1, length do
          local launch = kernels.add(64, i, x)
          if i == length - 1 then middle = launch end
          if round % 2 == 0 then kernels.copy(64, x, y) end
          total = total + i
        end
        if round == 2 then check.finishes(middle) end
        if round == 3 then kernels.copy({ 64, queue = queue }, x, y) end
        reads[round], expected[round] = (round < 5 and round > 1 and y or x):read(), total
      end
      for round, read in ipairs(reads) do
        assert.equal(expected[round], read:await()[64])
      end
    end)

    it("fails the one launch that fails", function()
      local outputs, futures = {}, {}
      for n = 1, 200 do
        outputs[n] = dev:buffer("i32", 2)
      end
      for n, output in ipairs(outputs) do
        local divisor = n - 150
        futures[n] = hpxcl.parallel_for(2, function(i) output[i] = 1000 // divisor end)
      end
      assert.equal("out_of_range", check.fails(table.remove(futures, 150)).code)
      check.finishes(hpxcl.all(futures))
      check.holds({ 20, 20 }, outputs[200])
    end)

    it("lets the script exit in its midst", function()
      local script = [[
        local kernels, x = require "spec.support.kernels", hpxcl.device():buffer("i32", 64)
        for _ = 1, 3000 do kernels.add(64, 1, x) end
        os.exit(0)]]
      assert.equal(0, check.script(script, { env = { HPXCL_DEVICE = dev.id } }).status)
    end)
  end)
end)
