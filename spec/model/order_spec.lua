-- Random operations over several devices and nodes, against the same run one by one in Lua.
local World = require "spec.model.world"
local check = require "spec.support.check"
local conformance = require "spec.support.conformance"
local devices = require "spec.support.devices"
local dice = require "spec.model.dice"
local hpxcl = require "hpxcl"
local kernels = require "spec.support.kernels"
local shadow = require "spec.model.shadow"

--- The device whose queues an operation on both stores may use.
local function common_device(one, other) return one.device == other.device and one.device or nil end

local function write(world, step)
  local target = world:stretch()
  local values, options = World.random_values(target.count), {}
  local outcome = world:constrain(options, target.store.device)
  shadow.store(target.store.cells, target.indices, values, outcome)
  world:expect(step, target.data:write(world:encode(values), options), outcome)
end

local function fill(world, step)
  local target, value, options = world:stretch(), math.random(0, 0xffffffff), {}
  local outcome = world:constrain(options, target.store.device)
  shadow.store(target.store.cells, target.indices, shadow.repeated(value, target.count), outcome)
  world:expect(step, target.data:fill(value, options), outcome)
end

local function read(world, step)
  local source, options = world:stretch(), {}
  local cells = source.store.cells
  local outcome = shadow.worst(world:constrain(options, source.store.device), cells, source.indices)
  world:expect(step, source.data:read(options), outcome, shadow.load(cells, source.indices))
end

--- Applies a copy to the shadows, and returns its outcome.
local function copy_cells(world, options, from, from_indices, to, to_indices)
  local outcome =
    shadow.worst(world:constrain(options, common_device(from, to)), from.cells, from_indices)
  shadow.store(to.cells, to_indices, shadow.load(from.cells, from_indices), outcome)
  return outcome
end

--- Stretches of the same length, one of each store.
local function matching_stretches(world, one, other)
  local count = math.random(0, math.min(#one.cells, #other.cells))
  return world:stretch(one, count), world:stretch(other, count)
end

local function send(world, step)
  local from, to, options = dice.pick(world.stores), dice.pick(world.stores), {}
  local source, target = matching_stretches(world, from, to)
  local outcome = copy_cells(world, options, from, source.indices, to, target.indices)
  world:expect(step, source.data:send(target.data, options), outcome)
end

--- Places a box of `size` in a store: its origin, pitch and indices, or nil if it does not fit.
local function place_box(store, size)
  local row = size[1] + math.random(0, 3)
  local pitch = { row, row * size[2] + math.random(0, 5) }
  local extent = size[1] + (size[2] - 1) * pitch[1] + (size[3] - 1) * pitch[2]
  if extent > #store.cells then return nil end
  local offset = math.random(0, #store.cells - extent)
  local within = offset % pitch[2]
  return { within % row, within // row, offset // pitch[2] }, pitch, shadow.box(offset, size, pitch)
end

local function send_box(world, step)
  local from, to = dice.pick(world.stores), dice.pick(world.stores)
  local rect = { size = { math.random(4), math.random(3), math.random(2) } }
  local from_indices, to_indices
  rect.src, rect.src_pitch, from_indices = place_box(from, rect.size)
  rect.dst, rect.dst_pitch, to_indices = place_box(to, rect.size)
  if not (rect.src and rect.dst) then return end
  for _, along_x in ipairs { rect.size, rect.src, rect.dst } do
    along_x[1] = along_x[1] * world.width
  end
  for _, pitch in ipairs { rect.src_pitch, rect.dst_pitch } do
    pitch[1], pitch[2] = pitch[1] * world.width, pitch[2] * world.width
  end
  local outcome = copy_cells(world, rect, from, from_indices, to, to_indices)
  if not to.device then shadow.spoil_gaps(to.cells, to_indices, outcome) end
  world:expect(step, from.data:send_rect(to.data, rect), outcome)
end

local function stirred(stretch, salt)
  local values = shadow.load(stretch.store.cells, stretch.indices)
  for i, value in ipairs(values) do
    values[i] = shadow.multiply_add(value, 31, salt)
  end
  return values
end

local function stir(world, step)
  local target, salt = world:stretch(), math.random(0, 0xffffffff)
  local cells = target.store.cells
  local range = { #target.data, device = target.store.device or dice.pick(world.devices) }
  local outcome = shadow.worst(world:constrain(range, range.device), cells, target.indices)
  shadow.store(cells, target.indices, stirred(target, salt), outcome)
  world:expect(step, kernels.stir(range, salt, target.data), outcome)
end

--- Matching stretches of two stores and a device that can use both; sometimes nothing.
local function pick_operands(world)
  local from, to = dice.pick(world.stores), dice.pick(world.stores)
  if from == to or (from.device and to.device and from.device ~= to.device) then return nil end
  return from.device or to.device or dice.pick(world.devices), matching_stretches(world, from, to)
end

local function blend(world, step)
  local dev, source, target = pick_operands(world)
  if not dev then return end
  local from, to, range = source.store, target.store, { #source.data, device = dev }
  local outcome = shadow.worst(world:constrain(range, range.device), from.cells, source.indices)
  outcome = shadow.worst(outcome, to.cells, target.indices)
  local values = shadow.load(to.cells, target.indices)
  for i, value in ipairs(values) do
    values[i] = shadow.multiply_add(value, 3, from.cells[source.indices[i]])
  end
  shadow.store(to.cells, target.indices, values, outcome)
  world:expect(step, kernels.blend(range, source.data, target.data), outcome)
end

local function record(world)
  local dev, source, target = pick_operands(world)
  if not dev then return end
  local salt, from, to = math.random(0, 0xffffffff), source.store.cells, target.store.cells
  local recording = hpxcl.record(function()
    kernels.stir({ #source.data, device = dev }, salt, source.data)
    source.data:send(target.data)
  end)
  function world.replay(step)
    local resized = from ~= source.store.cells or to ~= target.store.cells
    if resized then return end
    local options, values = {}, stirred(source, salt)
    local outcome = shadow.worst(world:constrain(options, dev), from, source.indices)
    shadow.store(from, source.indices, values, outcome)
    shadow.store(to, target.indices, values, outcome)
    world:expect(step, recording(options), outcome)
  end
end

local function replay(world, step) return world.replay and world.replay(step) end

local function resize(world, step)
  local store, length, options = dice.pick(world.stores), World.random_length(), {}
  local kept = shadow.run(0, math.min(length, #store.cells))
  local outcome = shadow.worst(world:constrain(options, store.device), store.cells, kept)
  store.cells = check.sequence(
    length,
    function(i) return outcome <= shadow.UNSURE and shadow.UNSURE or store.cells[i] or 0 end
  )
  world:expect(step, store.data:resize(length * world.width, options), outcome)
end

local function discard(world)
  local target = world:stretch()
  target.data:discard()
  for _, index in ipairs(target.indices) do
    target.store.cells[index] = shadow.DISCARDED
  end
end

local function prefetch(world, step)
  local source = world:stretch()
  if source.store.device then return end
  local outcome = shadow.worst(0, source.store.cells, source.indices)
  world:expect(
    step,
    source.data:prefetch(dice.pick(world.devices)),
    math.max(outcome, shadow.UNSURE)
  )
end

local function inspect(world)
  local source = world:stretch()
  local cells = source.store.cells
  world:open_gates()
  local outcome, values = shadow.worst(0, cells, source.indices), shadow.load(cells, source.indices)
  assert.is_nil(world:judge(outcome, values, pcall(world.decode, world, source.data)))
end

local function assign(world)
  local store, value = dice.pick(world.stores), math.random(0, 0xffffffff)
  if #store.cells == 0 or world.width > 1 then return end
  local index = math.random(#store.cells)
  world:open_gates()
  store.data[index], store.cells[index] = value, value
end

local function renew_queue(world)
  local dev, slot = dice.pick(world.devices), math.random(2)
  world.queues[dev][slot]:close()
  world.queues[dev][slot] = dev:queue()
end

local ACTIONS = {
  { "write", 30, write },
  { "fill", 15, fill },
  { "read", 30, read },
  { "send", 25, send },
  { "send_rect", 20, send_box },
  { "stir", 25, stir },
  { "blend", 25, blend },
  { "record", 2, record },
  { "replay", 8, replay },
  { "resize", 4, resize },
  { "discard", 2, discard },
  { "prefetch", 6, prefetch },
  { "totable", 2, inspect },
  { "assignment", 1, assign },
  { "replace", 5, function(world) world:replace() end },
  { "a new queue", 1, renew_queue },
  { "open a gate", 10, World.open_a_gate },
  { "step", 4, function() hpxcl.step() end },
  { "collect", 2, function() collectgarbage "step" end },
  { "settle", 1, World.settle },
}

describe("random operations", function()
  local targets = {}
  for _, target in ipairs(devices.targets()) do
    targets[#targets + 1] = target.open()
  end
  if devices.wants "remote" then targets[#targets + 1] = devices.remote(devices.present()[1], 2) end
  conformance.watch_leaks(table.unpack(targets))

  local function play(width, operations)
    local world, actions = World.new(targets, width), {}
    for i, action in ipairs(ACTIONS) do
      actions[i] = { action[1], action[2], function(step) action[3](world, step) end }
    end
    dice.play(operations, actions)
    world:settle()
  end

  local OPERATIONS = dice.operations(10000)

  for number, mode in ipairs { "incremental", "generational" } do
    it("give what Lua gives in sequence, under " .. mode .. " collection", function()
      local previous = collectgarbage(mode)
      finally(function() collectgarbage(previous) end)
      math.randomseed(dice.seed, number)
      play(1, OPERATIONS // 2)
    end)
  end

  it("do so with megabytes, which move in chunks", function()
    math.randomseed(dice.seed)
    play(20011, math.min(OPERATIONS // 25, 4000))
  end)
end)
