-- Kernels that were written for other libraries and compilers.
local check = require "spec.support.check"
local devices = require "spec.support.devices"
local nvrtc = require "spec.support.nvrtc"

-- Each source stores the line of a claim that does not hold. The claims are about constants, so
-- without a GPU the absence of a store in the PTX shows that they all hold.
local CLAIM = "#define CLAIM(...) if (!(__VA_ARGS__)) *wrong = __LINE__\n"

local OPENCL_CLAIMS = {
  ["GNU C's spellings"] = [[
    #define SWAP(a, b) do { __typeof__(a) t = a; a = b; b = t; } while (0)
    static __inline__ int twice(__const int x) { return __extension__ 2 * x; }
    static __inline int first(__const__ int *__restrict p) { __typeof(*p) *q = p; return *q; }
    void unused(global __volatile int *p, global __volatile__ int *q) { *p = *q; }
    kernel __attribute((vec_type_hint(int))) void k(global int *wrong) {
      int a[2] = {1, 2};
      __signed__ char c = -1;
      __signed short s = -2;
      SWAP(a[0], a[1]);
      CLAIM(first(a) == 2 && a[1] == 1 && twice(c) == s && __alignof__(int) == 4);
      int4 v = (int4)(1, 2, 3, 4);
      CLAIM(__alignof(int4) == 16);
      typedef __typeof__(v) four;
      __typeof__(v.xy) low = v.xy;
      low += 1;
      CLAIM(low.y == 3 && ((__typeof__(v))(5, 6, 7, 8)).y == 6 && ((four)(5, 6, 7, 8)).z == 7);
    }]],
  ["a vector as the condition of ?:"] = [[
    #define SAME(a, b) CLAIM(all((a) == (b)))
    constant int LIMIT = 2 > 1 ? 3 : 4;
    float4 unused(float4 v) { return v > 0 ? v : -v; }
    int2 sign_of(int2 v) { return v < 0 ? -1 : v > 0 ? 1 : 0; }
    kernel void k(global int *wrong) {
      float4 v = (float4)(1, -2, 3, -4), w = v > 0 ? v : -v, z = v < 0 ? 0 : v;
      SAME(w, (float4)(1, 2, 3, 4));
      SAME(z, (float4)(1, 0, 3, 0));
      SAME(v > 2 || v < -3 ? 0.5f : 2.0f, (float4)(2, 2, 0.5f, 0.5f));
      SAME(v > 0 ? v > 2 ? w * 2 : w : v, (float4)(1, -2, 6, -4));
      SAME((uint2)(1, 0x80000000) ? (int2)(7, 8) : (int2)(9, 10), (int2)(9, 8));
      SAME(sign_of((int2)(-5, 0)), (int2)(-1, 0));
      w.xy = v.zw > 0 ? v.xx : v.yy;
      SAME(w, (float4)(1, -2, 3, 4));
      int n = 0, row[2 > 1 ? 2 : 1] = {n ? 1 : 2, LIMIT};
      int *none = n ? &n : 0, *some = n ? 0 : row;
      CLAIM(!none && some[n ? 0 : 1] == 3 && (n ? n++ : 1.5f) == 1.5f && n == 0);
      SAME(n ? v : w, w);
      switch (n) { case 1 > 2 ? 1 : 0: n = 5; }
      CLAIM(n == 5);
    }]],
  ["names that are not ASCII"] = [[
    typedef struct { int größe; } maß;
    int 二倍(int α) { return 2 * α + get_global_id(0) * 0; }
    kernel void prüfe(global int *wrong) {
      maß é = {.größe = 3}, è = {4};
      CLAIM(二倍(é.größe) == 6 && è.größe == 4 && sizeof("é") == 3);
    }]],
}

local CUDA_CLAIMS = {
  ["GNU C's spellings"] = [[
    template <class T> T twice(__const T *p) { __typeof__(*p + 1) x = *p; return x += *p; }
    __global__ void k(int *__restrict wrong) {
      __signed__ char c = -3;
      __typeof__(c) d = c;
      d++;
      __asm__ __volatile__("" ::: "memory");
      __asm __volatile("");
      CLAIM(twice(&c) == -6 && d == -2 && __alignof(float4) == 16 && __alignof__(*wrong) == 4);
    }]],
  ["C's headers under their C++ names"] = [[
    #include <cassert>
    #include <cfloat>
    #include <cinttypes>
    #include <climits>
    #include <cmath>
    #include <cstddef>
    #include <cstdint>
    #include <cstdio>
    # include"cstdlib" // as some write it
    #include <cstring>
    #include <math.h>
    #include <stdbool.h>
    void unused(std::uint8_t *p, std::size_t n) { assert(n); std::printf("%d", *p); }
    __global__ void k(std::int32_t *wrong) {
      uint64_t large = UINT64_MAX, copy;
      std::memcpy(&copy, &large, sizeof copy);
      CLAIM(copy + 1 == 0 && INT_MAX == INT32_MAX && FLT_MAX < DBL_MAX);
      CLAIM(sizeof(std::sqrt(2.0f)) == 4 && sizeof(std::sqrt(2)) == 8 && std::floor(M_PI) == 3);
      CLAIM(std::abs(-1.5f) == 1.5f && std::abs(-2) == 2 && std::fmax(1.0f, 2.5) == 2.5);
      using namespace std;
      CLAIM(sizeof(sqrt(2.0f)) == 4 && sizeof(pow(2, 3)) == 8 && fabs(-2.0) == 2 && !isnan(1.0f));
      CLAIM(sizeof(size_t) == 8 && sizeof(int16_t) == 2 && sizeof(expf(1)) == 4);
    }]],
  ["the parts of C++'s library that need no host"] = [[
    #include <algorithm>
    #include <array>
    #include <cmath>
    #include <limits>
    #include <tuple>
    #include <type_traits>
    #include <utility>
    __global__ void k(int *wrong) {
      std::array<int, 2> a = {1, 2};
      std::swap(a[0], a[1]);
      auto [low, high] = std::make_pair(std::min(a[0], a[1]), std::max(a[0], a[1]));
      CLAIM(a[0] == 2 && low == 1 && high == 2 && std::clamp(7, low, high) == 2);
      CLAIM(std::numeric_limits<short>::max() == 32767 && std::is_same<int, signed>::value);
      CLAIM(std::get<1>(std::make_tuple(1, std::move(high))) == 2 && std::fabs(-1.0f) == 1);
      using namespace std;
      CLAIM(max(low, high) == 2 && floor(1.5f) == 1);
    }]],
}

local GRID = [[
  #include <cooperative_groups.h>
  namespace cg = cooperative_groups;
  __noinline__ void meet(cg::grid_group grid) { grid.sync(); }
  __global__ void syncs(int *x) { cg::this_grid().sync(); }
  __global__ void calls(int *x) { meet(cg::this_grid()); }
  __global__ void counts(int *x) {
    if (!x) __trap();
    x[cg::this_grid().thread_rank()] = 1;
    cg::this_thread_block().sync();
  }
  __global__ void asks(int *x) {
    cg::grid_group grid = cg::this_grid();
    if (grid.is_valid()) grid.sync();
    *x = 2;
  }]]

local HALVES = [[
  #include <cuda_bf16.h>
  #include <cuda_fp16.h>
  __global__ void k(half a, half2 b, __nv_bfloat16 c, __nv_bfloat162 d, float3 e, float *out) {
    float all[] = {a, b.x, b.y, c, d.x, d.y, e.x, e.y, e.z};
    for (int i = 0; i < 9; i++) out[i] = all[i];
  }]]

local TEXTURE =
  "__global__ void k(cudaTextureObject_t picture, float *x) { *x = tex2D<float>(picture, 0, 0); }"

describe("NVRTC", function()
  if not nvrtc.is_present() then
    pending "this machine or this build has none"
    return
  end

  for language, claims in pairs { ["OpenCL C"] = OPENCL_CLAIMS, ["CUDA C++"] = CUDA_CLAIMS } do
    for name, source in pairs(claims) do
      it(("takes %s in %s"):format(name, language), function()
        local function stores(text) return select(2, nvrtc.compile(text)):find "st%.global" end
        assert.is_nil(stores(CLAIM .. source))
        assert.truthy(stores(CLAIM .. source:gsub("}$", "CLAIM(0); }")))
      end)
    end
  end

  it("has the standard headers beside the toolkit's #slow", function()
    local signature = nvrtc.compile [[
      #include <cmath>
      #include <cstdint>
      #include <limits>
      #include <type_traits>
      #include <cooperative_groups.h>
      #include <cuda/std/complex>
      #include <cuda_fp16.h>
      __global__ void k(std::uint16_t *n, half *h) { *n = std::exp(1.0f * *n); *h = hsqrt(*h); }]]
    assert.equal("k(unsigned short[2] * n, half[2] * h)\n", signature)
  end)

  it("keeps names that are not ASCII in signatures and messages", function()
    assert.equal("größe(int[4] ä)\n", (nvrtc.compile "kernel void größe(int ä) {}"))
    nvrtc.refuses("compile", "kernel void k() {\n größe = 1; }", "source:2", '"größe"')
    nvrtc.refuses("unsupported", "\n__global__ void größe() {}", "only ASCII", "source:2")
    nvrtc.refuses("compile", "__global__ void k() {} // größe\n@", "source:2")
  end)

  it("finds the kernels that would fault without a cooperative launch", function()
    for _, flags in ipairs { "", "-G" } do
      check.mentions(
        nvrtc.compile(GRID, { flags = flags }),
        "syncs(int[4] * x) syncs its grid\n",
        "calls(int[4] * x) syncs its grid\n",
        "counts(int[4] * x)\n",
        flags == "" and "asks(int[4] * x)\n" or nil
      )
    end
  end)

  it(
    "knows short floats and their vectors by value",
    function()
      check.mentions(
        nvrtc.compile(HALVES),
        "half[2] a, half2[4] b, __nv_bfloat16[2] c, __nv_bfloat162[4] d, float3[12] e"
      )
    end
  )

  it("says that images and textures are not supported", function()
    for _, source in ipairs {
      "\nkernel void k(write_only image3d_t volume) {}",
      "\nconstant sampler_t nearest = CLK_FILTER_NEAREST; kernel void k() {}",
      "\ntexture<float, 2> picture; __global__ void k() {}",
    } do
      nvrtc.refuses("unsupported", source, "textures are not supported", "source:2")
    end
    check.mentions(nvrtc.compile(TEXTURE), "cudaTextureObject_t[8] picture")
  end)
end)

devices.each(function(dev)
  local function cuda_it(name, body)
    it(name, function()
      if dev.backend ~= "cuda" then pending "this needs a CUDA device" end
      body()
    end)
  end

  local function holds_claims(source)
    local wrong = dev:variable "i32"
    dev:kernel(CLAIM .. source)(1, wrong)
    assert.equal(0, wrong.value)
  end

  describe("a kernel from elsewhere", function()
    for name, source in pairs(OPENCL_CLAIMS) do
      if name:find "ASCII" and dev.backend == "opencl" and dev:info().vendor:find "NVIDIA" then
        it("is told that this driver refuses " .. name, function()
          check.mentions(check.code("compile", function() holds_claims(source) end), "only ASCII")
        end)
      else
        it("may have " .. name, function() holds_claims(source) end)
      end
    end
    for name, source in pairs(CUDA_CLAIMS) do
      cuda_it("in CUDA C++ may have " .. name, function() holds_claims(source) end)
    end

    it("takes vectors of every length as lists", function()
      local out = dev:buffer("f32", 6)
      local kernel = dev:kernel [[
        typedef float3 point;
        kernel void k(char2 a, point b, uchar3 c, short8 d, int16 e, global float *out) {
          out[0] = a.y; out[1] = b.x; out[2] = b.z; out[3] = c.z; out[4] = d.s7; out[5] = e.sf;
        }]]
      local eight, sixteen = check.sequence(8), check.sequence(16)
      kernel(1, { 1, -2 }, { 0.5, 0, 1.5 }, { 0, 0, 200 }, eight, sixteen, out)
      check.holds({ -2, 0.5, 1.5, 200, 8, 16 }, out)
      local err = check.raises(function() kernel:set_arg("b", { 1, 2, 3, 4 }) end)
      check.mentions(err, "3 values expected, got 4")
    end)

    it("takes a half as a number, where the device has them", function()
      local source = [[
        #ifdef cl_khr_fp16
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef half real;
        kernel void k(half a, real b, half3 c, global float *out) {
          out[0] = a; out[1] = b; out[2] = c.z;
        }
        #else
        kernel void absent(int n) {}
        #endif]]
      local kernel, out = dev:kernel(source), dev:buffer("f32", 3)
      if kernel.name == "absent" then pending "this device has no cl_khr_fp16" end
      kernel(1, 0.1, -2, { 1, 2, 65504 }, out)
      check.holds({ 1638 / 16384, -2, 65504 }, out)
    end)

    cuda_it("in CUDA C++ takes short floats as numbers and lists", function()
      local out = dev:buffer("f32", 9)
      dev:kernel(HALVES)(1, 0.1, { 1, 2 }, 257, { 3, 4 }, { 5, 6, 7 }, out)
      check.holds({ 1638 / 16384, 1, 2, 256, 3, 4, 5, 6, 7 }, out)
    end)

    cuda_it("that synchronizes its grid is refused, and the device lives on", function()
      local program, x = dev:program(GRID), dev:buffer("i32", 4)
      for _, name in ipairs { "syncs", "calls" } do
        local err = check.code("unsupported", function() program:kernel(name)(4, x) end)
        check.mentions(err, name, "grid.sync()", "two kernels")
      end
      program:kernel "counts"({ grid = 2, block = 2 }, x)
      program:kernel "asks"(1, x)
      check.holds({ 2, 1, 1, 1 }, x)
    end)

    it("that takes an image or a texture is told that those are not supported", function()
      local x = dev:buffer("f32", 4)
      for _, source in ipairs {
        "kernel void k(read_only image2d_t picture, global float *x) {}",
        "kernel void k(sampler_t how, global float *x) {}",
        dev.backend == "cuda" and TEXTURE or nil,
      } do
        local err = check.code("unsupported", function() dev:kernel(source)(1, x, x) end)
        check.mentions(err, "images, samplers and textures are not supported")
      end
    end)
  end)
end)
