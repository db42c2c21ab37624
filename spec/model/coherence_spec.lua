-- Random work on views of one array, against a Lua table of each block's value and whereabouts.
local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local devices = require "spec.support.devices"
local dice = require "spec.model.dice"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local traffic = require "spec.support.traffic"

local BLOCK, BLOCKS = traffic.BLOCK, 8

local function place_of(dev) return traffic.shares_host_memory(dev) and "host" or dev end

local function is_remote(place) return place ~= "host" and not place.is_local end

local function bytes_of(value) return string.pack("I4", value):rep(BLOCK) end

--- A block is `{ value = number, at = set of places }`, or `{}` once it is discarded.
--- A block computed from a discarded one has places but no value.
local function new_model()
  return check.sequence(BLOCKS, function() return { value = 0, at = { host = true } } end)
end

--- The most that may cross the script's memory to make `blocks` current at `place`.
local function allowance(blocks, place)
  local count = 0
  for _, block in ipairs(blocks) do
    if block.at and not block.at[place] then
      local direct = is_remote(place)
      for holder in pairs(block.at) do
        direct = direct and is_remote(holder)
      end
      count = count + (direct and 0 or 1)
    end
  end
  return count
end

local function assert_contents(blocks, bytes)
  for i, block in ipairs(blocks) do
    local actual = bytes:sub((i - 1) * 4 * BLOCK + 1, i * 4 * BLOCK)
    assert(not block.value or actual == bytes_of(block.value), "a block holds wrong data")
  end
end

local function actions_on(array, targets)
  local model = new_model()

  local function random_view()
    local first = math.random(BLOCKS)
    local last = math.random(first, BLOCKS)
    return array:sub((first - 1) * BLOCK + 1, last * BLOCK), { table.unpack(model, first, last) }
  end

  --- Runs `action`, which needs `blocks` at `place`, and checks that nothing current moved.
  local function use(blocks, place, action)
    local allowed, moved = allowance(blocks, place), traffic.measure(action)
    local complaint = ("%d blocks out and %d back, for %d stale"):format(
      moved.out,
      moved.back,
      allowed
    )
    assert(moved.out <= allowed and moved.back <= allowed, complaint)
    for _, block in ipairs(blocks) do
      if block.at then block.at[place] = true end
    end
  end

  local function read_on_host()
    local view, blocks = random_view()
    use(blocks, "host", function() assert_contents(blocks, view:bytes()) end)
  end

  local function write_on_host()
    local view, blocks = random_view()
    local parts = {}
    for i, block in ipairs(blocks) do
      block.value, block.at = math.random(0, 0xffffffff), { host = true }
      parts[i] = bytes_of(block.value)
    end
    use(blocks, "host", function() view:write(table.concat(parts)) end)
  end

  local function read_in_kernel()
    local dev, view, blocks = dice.pick(targets), random_view()
    local copy <close> = dev:buffer("u32", #view)
    use(blocks, place_of(dev), function() kernels.blend(#view, view, copy) end)
    assert_contents(blocks, copy:bytes())
  end

  local function write_in_kernel()
    local dev, view, blocks = dice.pick(targets), random_view()
    local salt = math.random(0, 0xffffffff)
    use(blocks, place_of(dev), function() kernels.stir({ #view, device = dev }, salt, view) end)
    for _, block in ipairs(blocks) do
      block.value, block.at =
        block.value and (block.value * 31 + salt) & 0xffffffff, { [place_of(dev)] = true }
    end
  end

  local function prefetch()
    local dev, view, blocks = dice.pick(targets), random_view()
    use(blocks, place_of(dev), function() view:prefetch(dev) end)
  end

  local function discard()
    local view, blocks = random_view()
    view:discard()
    for _, block in ipairs(blocks) do
      block.value, block.at = nil, nil
    end
  end

  local function locate()
    local view, blocks = random_view()
    local listed = {}
    for _, place in ipairs(view:locations()) do
      listed[place] = true
    end
    for place in pairs(blocks[1].at or {}) do
      local holds_all = true
      for _, block in ipairs(blocks) do
        holds_all = holds_all and block.at and block.at[place]
      end
      assert(listed[place] or not holds_all, "locations omits " .. tostring(place))
    end
  end

  return {
    { "read on the host", 3, read_on_host },
    { "write on the host", 3, write_on_host },
    { "read in a kernel", 4, read_in_kernel },
    { "write in a kernel", 5, write_in_kernel },
    { "prefetch", 2, prefetch },
    { "discard", 1, discard },
    { "locations", 2, locate },
  }
end

describe("an array under random use", function()
  for _, dev in ipairs(devices.present()) do
    describe("on " .. dev.id, function()
      local targets = { dev }
      if devices.wants "remote" then
        targets = { dev, devices.remote(dev, 1), devices.remote(dev, 2) }
      end
      conformance.watch_leaks(table.unpack(targets))

      it("matches a Lua table, and never has a current range copied again", function()
        -- The program's source must not be mistaken for data.
        for _, target in ipairs(targets) do
          kernels.stir(1, 0, target:buffer("u32", 1)):await()
        end
        math.randomseed(dice.seed)
        local array <close> = hpxcl.array("u32", BLOCKS * BLOCK)
        dice.play(dice.operations(500), actions_on(array, targets))
      end)
    end)
  end
end)
