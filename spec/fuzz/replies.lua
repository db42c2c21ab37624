-- The scripts of replies.c. Each may raise anything. wire_seeds.py holds what a node would answer,
-- so a change to a script's requests belongs there too. HPXCL_FUZZ_SHOW=1 prints how each ends.
local hpxcl = require "hpxcl"

local BULK = (1 << 20) + 5

local function connect() return hpxcl.connect "ipc://nowhere" end

local function bulk_buffer(node) return node:device():buffer("u8", BULK, { zero = false }) end

-- Launches with whatever the node says that the kernel takes.
local function launch(kernel, dev)
  local arguments = {}
  for i, parameter in ipairs(kernel:signature()) do
    arguments[i] = parameter.pointer and dev:buffer("f32", 4, { zero = false }) or 1
  end
  return tostring(kernel), kernel({ 4, timed = true }, table.unpack(arguments)):await()
end

local scripts = {
  function(node)
    return node:status(), node:published(), node:device():memory(), node:device "gpu":info()
  end,
  function(node)
    local b = node:device():buffer("i32", { 1, 2 })
    return b:read { queue = node:device():queue() }:await()[2], b:publish "b", node:close()
  end,
  function(node) bulk_buffer(node):write(hpxcl.array("u8", BULK)):await() end,
  function(node) return bulk_buffer(node):read():await()[BULK] end,
  function(node) bulk_buffer(node):send(bulk_buffer(connect())):await() end,
  function(node)
    local program = node:device():program ""
    return launch(program:kernel(), node:device()), program:binary(node:device())
  end,
  function(node)
    local first, second = node:open "b", node:open "b"
    return tostring(first), second:sub(1, 1):totable(), first[1]
  end,
  function(node)
    local v = node:open "v"
    return v:changed(0):await()
  end,
  function(node) return launch(node:open "k", node:device()) end,
}

local script = scripts[... % #scripts + 1]
local finished, err = pcall(function() script(connect()) end)
if os.getenv "HPXCL_FUZZ_SHOW" then print(finished, err) end
