local check = require "spec.support.check"
local devices = require "spec.support.devices"
local json = require "dkjson"
local output = require "spec.support.output"
local process = require "spec.support.process"

local WORK = [[
local dev = hpxcl.device()
local first, second = dev:queue(), dev:queue()
local x, y = dev:buffer("i32", 1000, { zero = false }), dev:buffer("i32", 1000, { zero = false })
local bump = dev:kernel "__kernel void bump(__global int *x) { x[get_global_id(0)]++; }"
x:write(hpxcl.array("i32", 1000))
bump({ #x, queue = first }, x)
y:fill(1, { queue = second })
bump({ #x, queue = second }, x)
x:read():await()
]]

--- Runs a script of that name, and returns the trace's operations, each with its track's names.
local function trace(name, source, dev)
  local folder = process.temp_dir()
  process.write_file(folder .. "/" .. name, check.with_hpxcl(source))
  local env = { HPXCL_TRACE = "trace.json", HPXCL_DEVICE = dev and dev.id }
  output(process.run({ process.lua, name }, { cwd = folder, env = env }))
  local text = process.read_file(folder .. "/trace.json")
  local events, after, problem = json.decode(text)
  assert(events and utf8.len(text) and not text:find("%S", after), problem or "not JSON")

  local names, operations = { process_name = {}, thread_name = {} }, {}
  for _, event in ipairs(events) do
    if event.ph == "X" then
      event.machine, event.track = names.process_name[event.pid], names.thread_name[event.tid]
      operations[#operations + 1] = event
    elseif names[event.name] then
      names[event.name][event.name == "thread_name" and event.tid or event.pid] = event.args.name
    end
  end
  return operations
end

local function at_line(operations, line, name)
  for _, operation in ipairs(operations) do
    if operation.args.line == line and operation.name == name then return operation end
  end
  error(("no %s at line %d in %s"):format(name, line, json.encode(operations)))
end

local function ends_before(a, b) return a.ts + a.dur <= b.ts + 1e-3 end

describe("HPXCL_TRACE", function()
  devices.each(function(dev)
    it("has each operation with its line, in order, on a track of its queue and machine", function()
      local operations = trace("work.lua", WORK, dev)
      local upload, download = at_line(operations, 5, "upload"), at_line(operations, 9, "download")
      local early, late = at_line(operations, 6, "bump"), at_line(operations, 8, "bump")
      assert.equal(4000, upload.args.bytes)
      assert.is_true(ends_before(upload, early) and ends_before(early, late))
      assert.is_true(ends_before(late, download) and late.dur > 0)

      assert.matches("queue", early.track)
      assert.not_equal(early.track, late.track)
      assert.equal(late.track, at_line(operations, 7, "fill").track)
      assert.equal(dev.id:match "(.*)/" or "this machine", late.machine)
      assert.equal("work.lua", late.args.file)
    end)

    it("gives a Lua kernel the script's line, and marks a failure", function()
      local source = [[local x = hpxcl.device():buffer("u8", 2)
        local launch = hpxcl.parallel_for(2, function(i) x[x[i] + 3] = 1 end)
        pcall(launch.await, launch)]]
      local failed = {}
      for _, operation in ipairs(trace("work.lua", source, dev)) do
        if operation.args.error then failed[#failed + 1] = operation.args end
      end
      assert.same({ { file = "work.lua", line = 2, error = "out_of_range" } }, failed)
    end)
  end)

  it("keeps a script's name as text", function()
    local name = 'a"b\\c\té.lua'
    local operations = trace(name, 'hpxcl.device():buffer("u8", 1):fill(1):await()')
    assert.equal(name, at_line(operations, 1, "fill").args.file)
  end)

  it("is complete when the script ends with os.exit", function()
    local source = 'hpxcl.device():buffer("u8", 1):fill(1):await() os.exit(0)'
    assert.equal(1, at_line(trace("work.lua", source), 1, "fill").args.bytes)
  end)

  it("says so when it cannot be written", function()
    local result = process.script('require "hpxcl"', { env = { HPXCL_TRACE = "/missing/t.json" } })
    check.mentions(result.stderr, "HPXCL_TRACE", "/missing/t.json")
  end)
end)
