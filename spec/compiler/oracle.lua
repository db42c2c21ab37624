-- Runs one function on a device and in the interpreter, and asserts that the two agree.
local assert = require "luassert"
local busted = require "busted"
local check = require "spec.support.check"
local hpxcl = require "hpxcl"
local layouts = require "hpxcl.compiler.layouts"

-- Every graph that these specs lead to is verified.
require("hpxcl.compiler").observe = function(_, graph) require "hpxcl.compiler.ir.verify"(graph) end

local oracle = {}

--- A value as text that tells apart what `==` does not: 1 and 1.0, 0.0 and -0.0. All NaNs are one.
function oracle.show(value) return value ~= value and "nan" or ("%q"):format(value) end

--- Asserts that two lists of numbers are the same to the bit.
function oracle.identical(expected, actual)
  assert.equal(#expected, #actual)
  for n = 1, #expected do
    if expected[n] ~= actual[n] or expected[n] == 0 then
      assert.equal(oracle.show(expected[n]), oracle.show(actual[n]), "element " .. n)
    end
  end
end

--- `kernel_of(data)` returns the function. `contents` maps each name in `data` to `{type, list}`,
--- which it gets as a buffer and then as a table. Floats must be f64, as a table does not round.
function oracle.agrees(dev, count, contents, kernel_of)
  local buffers, tables = {}, {}
  for name, content in pairs(contents) do
    buffers[name] = dev:buffer(content[1], content[2])
    tables[name] = table.move(content[2], 1, #content[2], 1, {})
  end
  check.finishes(hpxcl.parallel_for(count, kernel_of(buffers)))
  local fn = kernel_of(tables)
  for i = 1, count do
    fn(i)
  end
  for name, buffer in pairs(buffers) do
    oracle.identical(tables[name], buffer:totable())
  end
end

--- Asserts that each of some functions of an index returns the same number in both places. They
--- share one kernel, since a build takes far longer than a run.
function oracle.agrees_on(dev, count, functions)
  local names, cases = {}, {}
  for name in pairs(functions) do
    names[#names + 1] = name
  end
  table.sort(names)
  for n, name in ipairs(names) do
    cases[n] = ("out[%d][i] = functions[%q](i)"):format(n, name)
  end
  local out = dev:zeros("f64", { #names, count })
  local source = "local out, functions = ... return function(i) "
    .. table.concat(cases, " ")
    .. " end"
  check.finishes(hpxcl.parallel_for(count, load(source)(out, functions)))
  for n, row in ipairs(out:totable()) do
    assert.same(check.sequence(count, functions[names[n]]), row, names[n])
  end
end

--- Runs `specify` for a device, and for a local CPU again in a GPU's layout, which is otherwise
--- tested only where there is a GPU. That time its second argument is true.
function oracle.in_each_layout(dev, specify)
  specify(dev)
  if layouts.of[dev].arrange == layouts.gpu.arrange or not dev.is_local then return end
  busted.describe("in a GPU's layout", function()
    busted.setup(function() layouts.of[dev] = layouts.gpu end)
    busted.teardown(function() layouts.of[dev] = nil end)
    specify(dev, true)
  end)
end

--- Lua's own `assert`, which a kernel can call, unlike the one that busted puts in its place.
oracle.raw_assert = load "return assert"()

--- A condition as one bit of an integer, so that a function can return many.
function oracle.bit(condition, position) return condition and 1 << position or 0 end

function oracle.zeros(count, zero)
  return check.sequence(count, function() return zero or 0 end)
end

--- The place that errors give for the line that calls this, or one that many lines further on.
function oracle.here(further)
  local info = debug.getinfo(2, "Sl")
  return ("%s:%d:"):format(info.short_src, info.currentline + (further or 0))
end

return oracle
