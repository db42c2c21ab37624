-- Runs one function on a device and in the interpreter, and asserts that the two agree.
local assert = require "luassert"
local check = require "spec.support.check"
local hpxcl = require "hpxcl"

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

function oracle.zeros(count, zero)
  return check.sequence(count, function() return zero or 0 end)
end

--- The place that errors give for the line that calls this, or one that many lines further on.
function oracle.here(further)
  local info = debug.getinfo(2, "Sl")
  return ("%s:%d:"):format(info.short_src, info.currentline + (further or 0))
end

return oracle
