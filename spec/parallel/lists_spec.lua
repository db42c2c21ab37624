local check = require "spec.support.check"
require "hpxcl"
local lists = require "hpxcl.parallel.lists"

describe("a long captured list", function()
  it("shows its other keys, wherever Lua has put them", function()
    for n = 1, 200 do
      local list = { [0] = 0, ["a" .. n] = 0, ["b" .. n] = 0 }
      for key = 1, 65 do
        list[key] = key
      end
      assert.same({ 0, 65, false }, { (lists.span(list)), #list, lists.is_sequence(list) })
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
    end
  end)
end)
