-- What a GPU's layout chooses, on devices with other limits than this machine's.
local check = require "spec.support.check"
local compiler = require "hpxcl.compiler"
local hpxcl = require "hpxcl"
local launcher = require "hpxcl.parallel.launcher"
local layouts = require "hpxcl.compiler.layouts"
local read_space = require "hpxcl.parallel.space"

local dev = hpxcl.device()

local LIKE_A_GPU = { __index = layouts.gpu }
local function with_limits(limits) layouts.of[dev] = setmetatable(limits, LIKE_A_GPU) end

local EIGHT_SUMS = check.sequence(8, function() return "sum" end)

-- The shape of a reduction with eight results, which is not launched.
local function shape_of(range, fn)
  local function bundle() return fn end
  local plan = compiler.plan(bundle, { dimensions = 1, precision = "f64", reduction = EIGHT_SUMS })
  local space = read_space(range, "reduce")
  space.inspects = true
  return launcher.new(plan)(bundle, space).variant.choices.shape
end

describe("a GPU's layout", function()
  after_each(function() layouts.of[dev] = nil end)

  it("leaves room for a reduction's totals beside the teams' arrays", function()
    with_limits { shared_memory = 48 * 1024 }
    local shape = shape_of({ 1000, team = 32 }, function(i)
      local own = hpxcl.zeros("i32", 1200)
      return own[i], i, i, i, i, i, i, i
    end)
    assert.same({ 32, 128 }, { shape.team, shape.group })
  end)

  it("gives a block to a team that goes its own way, whatever size was wished for", function()
    with_limits {}
    local shape = shape_of({ 100, team = 1 }, function(i)
      local own = hpxcl.zeros("i32", 1000)
      for _ = 1, i do
        hpxcl.parallel_for(#own, function(k) own[k] = own[k] + 1 end)
      end
      return own[i], i, i, i, i, i, i, i
    end)
    assert.same({ 32, 32 }, { shape.team, shape.group })
  end)

  it("declares at most 48 KiB of bins and totals, however much a launch could add", function()
    with_limits { shared_memory = 227 * 1024 }
    for size, gathers in pairs { [2048] = true, [4096] = false } do
      local sums = dev:buffer("f64", size)
      local shape = shape_of({ 1 << 20 }, function(i)
        hpxcl.atomic_add(sums, i % size + 1, 0.5)
        return i, i, i, i, i, i, i, i
      end)
      assert.equal(gathers, shape.gathers)
    end
  end)

  it("asks no more memory for an empty range than for one index", function()
    with_limits {}
    check.finishes(hpxcl.parallel_for(0, function(i) hpxcl.zeros("f32", 4000)[i] = 1 end))
  end)

  it("needs no 64-bit floats for an empty reduction in f32", function()
    with_limits { lacks = { fp64 = true } }
    local least = hpxcl.reduce({ 0, precision = "f32" }, "min", function(i) return i / 2 end)
    assert.equal(math.huge, least:await())
  end)
end)
