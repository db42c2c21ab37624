local check = require "spec.support.check"
local endless = require "spec.support.endless"
local hpxcl = require "hpxcl"
local process = require "spec.support.process"
local support = require "spec.network.support"

local MiB = support.MiB

local function traffic()
  local stats = hpxcl.stats()
  return stats.sent + stats.received
end

describe("a send between nodes", function()
  support.tidy_after_each()

  for mode, encrypt in pairs { encrypted = true, unencrypted = false } do
    it("goes directly when " .. mode, function()
      local options = { args = { not encrypt and "--no-encrypt" or nil } }
      local a = support.device({ encrypt = encrypt }, options)
      local b = support.device({ encrypt = encrypt }, options)
      local data = support.pattern(24 * MiB + 3)
      local source, target = a:buffer("u8", #data), b:buffer("u8", #data)
      source:write(data):await()
      local before = traffic()
      source:send(target):await()
      assert.is_true(traffic() - before < MiB // 16)
      assert.is_true(target:bytes() == data)
    end)
  end

  local function check_relayed(a, b)
    local data = support.pattern(8 * MiB)
    local source, target = a:buffer("u8", #data), b:buffer("u8", #data)
    source:write(data):await()
    local before = traffic()
    source:send(target):await()
    assert.is_true(traffic() - before >= 2 * #data)
    assert.is_true(target:bytes() == data)
  end

  it("goes through the script when the nodes have different keys", function()
    local key = process.temp_dir() .. "/key"
    check_relayed(support.device(), (support.device({ key = key }, { args = { "--key", key } })))
  end)

  it("goes through the script when only one node encrypts", function()
    local plain = support.device({ encrypt = false }, { args = { "--no-encrypt" } })
    check_relayed(plain, (support.device()))
  end)

  describe("of one cluster", function()
    local a, b
    before_each(function()
      a, b = support.device(), support.device()
    end)

    it("takes a box directly", function()
      local side, values = 512, {}
      for i = 1, side * side do
        values[i] = i
      end
      local source, target = a:buffer("i32", values), b:buffer("i32", 400 * 300)
      a:wait()
      local before = traffic()
      local box = { size = { 400, 300 }, src = { 5, 7 }, src_pitch = { side } }
      source:send_rect(target, box):await()
      assert.is_true(traffic() - before < target.nbytes // 8)
      for i, value in ipairs(target:totable()) do
        local x, y = (i - 1) % 400, (i - 1) // 400
        if value ~= (y + 7) * side + x + 5 + 1 then error("wrong element " .. i) end
      end
    end)

    it("reads its source before a later write, and after an earlier one", function()
      local source, target = a:buffer("i32", 4 * MiB), b:buffer("i32", 4 * MiB)
      source:fill(1)
      local sent = source:send(target)
      source:fill(2)
      sent.source_read:await()
      assert.is_true(target:bytes() == string.pack("i4", 1):rep(#target))
      assert.equal(2, source[#source])
    end)

    it("waits for its `after`, and holds back nothing unrelated", function()
      local gate, open = hpxcl.promise()
      local held, free = b:buffer("i32", 1), b:buffer("i32", 1)
      local late = a:buffer("i32", { 1 }):send(held, { after = gate })
      a:buffer("i32", { 2 }):send(free):await(10)
      assert.is_false(late:ready())
      open()
      assert.same({ 1, 2 }, { held[1], free[1] })
    end)

    it("is cancelled at once, as other bulk copies are, behind a kernel that runs on", function()
      local x, other = a:buffer("i32", MiB), b:buffer("i32", MiB)
      local spinning = endless.polling(x)
      for _, future in ipairs { x:send(other), x:read(), x:write(hpxcl.array("i32", MiB)) } do
        assert.is_true(future:cancel())
        check.is_cancelled(future)
      end
      assert.is_true(spinning:cancel())
      check.code("cancelled", function() return other[1] end)
      x:fill(3)
      x:send(other)
      assert.equal(3, other[#other])
    end)

    it("passes on the failure of its source", function()
      local gate, _, reject = hpxcl.promise()
      local source, target = a:buffer("i32", 4), b:buffer("i32", 4)
      source:fill(1, { after = gate })
      local sent = source:send(target)
      reject "no input"
      assert.error_matches(function() sent:await(10) end, "no input")
      assert.error_matches(function() return target[1] end, "no input")
    end)

    for name, count in pairs { small = 8, large = 6 * MiB } do
      it(("cannot deadlock with a %s one in the opposite direction"):format(name), function()
        local left = { a:buffer("i32", count), a:buffer("i32", count) }
        local right = { b:buffer("i32", count), b:buffer("i32", count) }
        left[1]:fill(1)
        right[1]:fill(2)
        for round = 1, count > 8 and 5 or 501 do
          local from, to = 2 - round % 2, 1 + round % 2
          left[from]:send(right[to])
          right[from]:send(left[to])
        end
        local ends = hpxcl.all({ left[2]:read(), right[2]:read() }):await(120)
        assert.is_true(ends[1]:bytes() == string.pack("i4", 2):rep(count))
        assert.is_true(ends[2]:bytes() == string.pack("i4", 1):rep(count))
      end)
    end

    it("keeps program order round a ring", function()
      local data, devices = support.pattern(3 * MiB), { a, b, (support.device()) }
      local ring = {}
      for i, dev in ipairs(devices) do
        ring[i] = dev:buffer("u8", #data)
      end
      ring[1]:write(data)
      for hop = 0, 11 do
        local from, to = ring[hop % 3 + 1], ring[(hop + 1) % 3 + 1]
        from:send(to)
        from:fill(0)
      end
      assert.is_true(ring[1]:bytes() == data)
    end)
  end)

  describe("that other scripts' sends cross", function()
    local servers
    before_each(function()
      servers = { support.start(), support.start() }
      for i, server in ipairs(servers) do
        local shared = support.connect(server):device():buffer("i32", 1 << 16)
        shared:fill(i)
        shared:publish "shared"
      end
    end)

    -- To the nodes, each connection is a script of its own.
    local function open(i) return support.connect(servers[i]):open "shared" end

    local function via_copies(from, to)
      local outgoing, incoming = from.device:buffer("i32", from), to.device:buffer("i32", #to)
      outgoing:send(incoming)
      return incoming:send(to)
    end

    local function directly(from, to) return from:send(to) end

    for way, send in pairs { directly = directly, ["through private copies"] = via_copies } do
      it("cannot deadlock on published buffers, " .. way, function()
        local a1, b1, a2, b2 = open(1), open(2), open(1), open(2)
        for _ = 1, 20 do
          -- Each node then takes the two scripts' requests in an order of its own.
          servers[1]:freeze()
          servers[2]:freeze()
          local sends = { send(a1, b1), send(b2, a2) }
          hpxcl.timer(0.005):await()
          servers[1]:thaw()
          servers[2]:thaw()
          hpxcl.all(sends):await(20)
        end
        for _, value in ipairs { a1[1], b2[#b2] } do
          assert.is_true(value == 1 or value == 2)
        end
      end)
    end

    it("cannot deadlock between two handles of one buffer", function()
      local first, second = open(1), open(1)
      first:sub(1, 1):fill(9):await()
      first:sub(1, -2):send(second:sub(2)):await(20)
      assert.same({ 9, 9, 1 }, second:sub(1, 3):totable())
    end)
  end)

  it("works between two connections to one node", function()
    local one, server = support.device()
    local target = support.connect(server):device():buffer("u8", 2 * MiB)
    local data = support.pattern(#target)
    one:buffer("u8", data):send(target)
    assert.is_true(target:bytes() == data)
  end)
end)
