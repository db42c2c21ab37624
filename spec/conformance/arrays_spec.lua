local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local traffic = require "spec.support.traffic"

local BLOCK = traffic.BLOCK

--- An array of whole blocks that the host alone holds; element i of each block is i.
local function new_array(blocks)
  return hpxcl.array("i32", hpxcl.array("i32", check.sequence(BLOCK)):bytes():rep(blocks))
end

local function block(array, number) return array:sub((number - 1) * BLOCK + 1, number * BLOCK) end

local function add(dev, amount, data) return kernels.add({ #data, device = dev }, amount, data) end

local function read_on(dev, data) return kernels.copy(#data, data, dev:buffer("i32", #data)) end

--- Asserts what has been added to each block of a `new_array`.
local function assert_added(amounts, array)
  local parts = {}
  for number, amount in ipairs(amounts) do
    parts[number] =
      hpxcl.array("i32", check.sequence(BLOCK, function(i) return i + amount end)):bytes()
  end
  check.holds_bytes(table.concat(parts), array)
end

local function locations(array)
  local ids = {}
  for _, place in ipairs(array:locations()) do
    ids[place == "host" and place or place.id] = true
  end
  return ids
end

describe("an array", function()
  it("starts on the host, with no device", function()
    local array = hpxcl.array("i32", { 1 })
    assert.same({ "host" }, array:locations())
    assert.is_nil(array.device)
    assert.equal("userdata", type((array:pointer())))
  end)

  conformance.each_device(function(dev)
    local in_place = traffic.shares_host_memory(dev)

    local function assert_moves(out, back, action)
      assert.same(
        in_place and { out = 0, back = 0 } or { out = out, back = back },
        traffic.measure(action)
      )
    end

    -- The program's source must not be mistaken for data.
    setup(function() add(dev, 0, hpxcl.array("i32", 1)):await() end)

    it("follows its kernels, and comes back when it is read", function()
      local array = new_array(2)
      assert_moves(2, 0, function()
        for _ = 1, 3 do
          add(dev, 1, array)
        end
      end)
      assert.same({ [dev.id] = true, host = in_place or nil }, locations(array))
      assert_moves(0, 2, function() array:bytes() end)
      assert_moves(0, 0, function() assert_added({ 3, 3 }, array) end)
      assert.same({ [dev.id] = true, host = true }, locations(array))
    end)

    it("stays current on the host while kernels only read it", function()
      local array = new_array(2)
      assert_moves(2, 0, function()
        read_on(dev, array)
        read_on(dev, array)
        array:bytes()
      end)
    end)

    it("goes stale on the host when the device that read it writes it", function()
      local array = new_array(1)
      read_on(dev, array)
      assert_moves(0, 1, function()
        add(dev, 5, array)
        array:bytes()
      end)
      assert_added({ 5 }, array)
    end)

    it("moves only the ranges that are used and stale", function()
      local array = new_array(4)
      assert_moves(1, 0, function() add(dev, 1, block(array, 2)) end)
      assert_moves(0, 0, function() block(array, 4):bytes() end)
      assert_moves(3, 0, function() read_on(dev, array) end)
      assert_moves(0, 1, function() array:bytes() end)
      block(array, 3):write(block(array, 2):bytes())
      assert_moves(1, 0, function() add(dev, 10, array) end)
      assert_added({ 10, 11, 11, 10 }, array)
    end)

    it("sees one element that the host changed between two kernels", function()
      local array = hpxcl.array("i32", 5)
      add(dev, 1, array)
      array[3] = 10
      add(dev, 1, array)
      check.holds({ 2, 2, 11, 2, 2 }, array)
    end)

    it("is not fetched to be overwritten", function()
      local array, bytes = new_array(2), new_array(2):bytes()
      add(dev, 1, array)
      assert.equal(0, traffic.measure(function() array:write(bytes) end).back)
      assert_added({ 0, 0 }, array)
    end)

    it("is not copied, either way, after discard", function()
      local array, source = new_array(2), dev:buffer("i32", new_array(2))
      assert_moves(1, 0, function()
        block(array, 1):discard()
        kernels.copy(#array, source, array)
      end)
      assert_moves(0, 1, function()
        block(array, 2):discard()
        array:bytes()
      end)
      assert_added({ 0 }, block(array, 1))
    end)

    it("is copied ahead of use by prefetch", function()
      local array = new_array(2)
      assert_moves(1, 0, function() block(array, 2):prefetch(dev):await() end)
      assert.same({ [dev.id] = true, host = true }, locations(block(array, 2)))
      if not in_place then assert.same({ host = true }, locations(array)) end
      assert_moves(1, 0, function() array:prefetch(dev) end)
      assert_moves(0, 0, function() add(dev, 1, array) end)
      assert_added({ 1, 1 }, array)
    end)

    it("is sent to a buffer from the copy on that buffer's device", function()
      local array, buffer = new_array(2), dev:buffer("i32", 2 * BLOCK)
      add(dev, 1, array)
      local moved = traffic.measure(function() array:send(buffer) end)
      assert.same({ out = in_place and 2 or 0, back = 0 }, moved)
      assert_added({ 1, 1 }, buffer)
    end)

    it("is not changed under a kernel that is still reading it", function()
      local array, copy = hpxcl.array("i32", { 1, 2 }), dev:buffer("i32", 2)
      kernels.slow_copy(1, 2, array, copy)
      array[2] = 9
      check.holds({ 1, 2 }, copy)
    end)

    it("does not hold back a reader for another reader's sake", function()
      local gate, open = hpxcl.promise()
      local array, early, late =
        hpxcl.array("i32", { 1, 2 }), dev:buffer("i32", 2), dev:buffer("i32", 2)
      kernels.copy({ 2, after = gate }, array, late)
      check.finishes(kernels.copy(2, array, early))
      open()
      check.holds({ 1, 2 }, early)
      check.holds({ 1, 2 }, late)
    end)

    it("is still whole after a failed reader was to move it", function()
      local array, copy = hpxcl.array("i32", { 1, 2 }), dev:buffer("i32", 2)
      check.fails(
        kernels.copy({ 2, after = check.rejected "no luck" }, array, dev:buffer("i32", 2))
      )
      kernels.copy(2, array, copy)
      check.holds({ 1, 2 }, copy)
    end)
  end)

  conformance.each_pair(function(one, other)
    if one == other then return end

    it("goes back and forth between devices", function()
      local array = hpxcl.array("i32", 3)
      for digit = 1, 6 do
        kernels.append_digit({ 3, device = digit % 2 == 1 and one or other }, digit, array)
      end
      check.holds({ 123456, 123456, 123456 }, array)
    end)

    it("is shared by readers, until one of them writes", function()
      local array = new_array(1)
      add(one, 1, array)
      read_on(other, array):await()
      assert.is_true(locations(array)[one.id] and locations(array)[other.id])
      add(other, 1, array):await()
      if not traffic.shares_host_memory(other) then
        assert.same({ [other.id] = true }, locations(array))
      end
      add(one, 1, array)
      assert_added({ 3 }, array)
    end)

    it("has disjoint views worked on independently, each moving its own range", function()
      local gate, open = hpxcl.promise()
      local array = new_array(3)
      local moved = traffic.measure(function()
        kernels.add({ BLOCK, device = one, after = gate }, 1, block(array, 1))
        check.finishes(add(other, 2, block(array, 2)))
        open()
      end)
      assert.is_true(moved.out <= 2 and moved.back == 0)
      assert_added({ 1, 2, 0 }, array)
    end)

    it("is split between devices at any element", function()
      local array = hpxcl.array("i32", 7)
      for _ = 1, 3 do
        add(one, 1, array:sub(1, 3))
        add(other, 10, array:sub(4))
      end
      add(one, 100, array:sub(3, 5))
      check.holds({ 3, 3, 103, 130, 130, 30, 30 }, array)
    end)

    if not one.is_local and not other.is_local then
      it("goes from one remote device to another without visiting the script", function()
        local array = new_array(4)
        add(one, 1, array)
        assert.same({ out = 0, back = 0 }, traffic.measure(function() add(other, 1, array) end))
        assert_added({ 2, 2, 2, 2 }, array)
      end)
    end
  end)
end)
