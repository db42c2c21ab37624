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
    local list = {}
    for key = 1, 64 do
      list[key] = key
    end
    for key = 1, 65 do
      list["spare" .. key] = true
    end
    list[0] = 0
    for key = 65, 110 do
      list[key] = key
    end
    for key = 1, 65 do
      list["spare" .. key] = nil
    end
    assert.same({ 0, 110 }, { lists.span(list) })
  end)
end)
