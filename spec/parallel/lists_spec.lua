local check = require "spec.support.check"
local core = require "hpxcl.core"
local hpxcl = require "hpxcl"
local lists = require "hpxcl.parallel.lists"

describe("a long captured list", function()
  it("seems plain until it gets another key, however it was built", function()
    for length = 65, 300 do
      for _, list in ipairs { check.sequence(length), { table.unpack(check.sequence(length)) } } do
        assert.is_true(core.seems_plain(list))
        list[0] = 0
        assert.is_false(core.seems_plain(list))
      end
    end
  end)

  it("shows its other keys, wherever Lua has put them", function()
    for n = 1, 200 do
      local list = { [0] = 0, ["a" .. n] = 0, ["b" .. n] = 0 }
      for key = 1, 65 do
        list[key] = key
      end
      assert.same({ 0, 65, false }, { (lists.span(list)), #list, lists.is_sequence(list) })
      assert.is_false(core.seems_plain(list))
    end
  end)

  it("shows a key that lies between its front and a long tail", function()
    for _, front in ipairs { 1, 16, 128 } do
      local list = check.sequence(front)
      -- Cleared keys leave room behind the front. Integers lie alike in every run.
      for key = 1, 129 do
        list[-key] = true
      end
      for key = 1, 129 do
        list[-key] = nil
      end
      for key = 0, 200 do
        list[key] = key
      end
      assert.same({ 0, 200 }, { lists.span(list) })
      assert.is_false(core.seems_plain(list))
    end
  end)

  it("is a sequence only while its keys lie from 1 to its length", function()
    local spans =
      { [0] = { 0, 70 }, [-3] = { -3, 70 }, [999] = { 1, 999 }, a = { 1, 70 }, [1.5] = {} }
    for key, span in pairs(spans) do
      local list = check.sequence(70)
      assert.is_true(lists.is_sequence(list))
      list[key] = 0
      assert.same(span, { lists.span(list) })
      assert.is_false(lists.is_sequence(list))
    end
  end)

  it("is copied whole when its constructor mixes items with keys in brackets", function()
    local function total(list)
      return hpxcl.reduce(200, "sum", function(i) return list[i - 1] or 0 end):await()
    end
    assert.equal(70 * 71 // 2, total(check.sequence(70)))
    for _, other_key in ipairs { 0, 130 } do
      local items = check.sequence(70, function(n) return n <= 3 and 1 or "[" .. n .. "] = 1" end)
      local source = ("return { %s, [%d] = 1000 }"):format(table.concat(items, ", "), other_key)
      assert.equal(1070, total(load(source)()))
    end
  end)
end)
