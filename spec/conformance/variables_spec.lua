local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"

local function behaves_as_a_variable(make)
  it("starts at zero, or at a given value", function()
    assert.equal(0, make("i32").value)
    assert.equal(2.5, make("f64", 2.5).value)
    assert.equal(7, make("i32", hpxcl.variable("i32", 7)).value)
  end)

  it("is set and read in program order", function()
    local gate, open = hpxcl.promise()
    local variable = make("i32", 1)
    local first = variable:get { after = gate }
    variable:set(2)
    local second = variable:get()
    variable:set(3)
    open()
    assert.same({ 1, 2, 3 }, { first:await(), second:await(), variable.value })
    variable.value = 4
    assert.equal(4, variable:get():await())
  end)

  it("is assigned to and from the host", function()
    local variable, host = make("i32", 1), hpxcl.variable("i32", 2)
    variable:assign(host):await()
    assert.equal(2, variable.value)
    variable:set(3)
    host:assign(variable)
    variable:assign(variable)
    assert.same({ 3, 3 }, { host.value, variable.value })
  end)

  it("holds a struct", function()
    local value = { tag = 1, mass = 2.5, pos = { 3, 4, 5 }, charge = -6 }
    assert.same(value, make(kernels.Particle, value).value)
  end)

  it("goes where one element of data goes", function()
    local variable, array = make("i32", 5), hpxcl.array("i32", { 1, 2, 3 })
    array:write(variable, { offset = 1 })
    array:send(variable, { src_offset = 2 })
    check.holds({ 1, 5, 3 }, array)
    assert.equal(3, variable.value)
    array:read({ into = variable }):await()
    assert.equal(1, variable.value)
    variable:assign(array:sub(2, 2))
    assert.equal(5, variable.value)
  end)

  it("refuses a value or a variable of another type", function()
    local variable = make("u8", 1)
    check.raises(function() variable:set(256) end, "bad argument")
    check.raises(function() variable.value = -1 end)
    check.raises(function() variable:assign(hpxcl.variable "f32") end, "u8", "f32")
    check.raises(function() variable:assign(hpxcl.array("u8", 2)) end, "bad argument")
    assert.equal(1, variable.value)
  end)

  it("raises after a failed set, until it is set again", function()
    local variable = make "i32"
    check.fails(variable:set(1, { after = check.rejected "no luck" }))
    check.fails(variable:get(), "no luck")
    check.raises(function() return variable.value end, "no luck")
    variable.value = 2
    assert.equal(2, variable.value)
  end)
end

describe("a host variable", function()
  conformance.watch_leaks()
  behaves_as_a_variable(hpxcl.variable)
end)

describe("a device variable", function()
  conformance.each_device(function(dev)
    behaves_as_a_variable(function(...) return dev:variable(...) end)

    it("is a pointer to a kernel, and chooses its device", function()
      local amount, total = hpxcl.variable("i32", 5), dev:variable("i32", 1)
      kernels.add_first(1, amount, total)
      kernels.add_first(1, total, amount)
      assert.equal(dev, total.device)
      assert.same({ 11, 6 }, { amount.value, total.value })
    end)
  end)
end)
