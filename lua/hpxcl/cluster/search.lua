-- Dials a source's endpoints, all at once and again and again, until enough nodes have answered.
local core = require "hpxcl.core"
local hpxcl = require "hpxcl"

local search = {}

local FIRST_PAUSE, LONGEST_PAUSE = 0.005, 0.25
-- Once there are enough nodes, a first call that is still under way gets this many seconds more.
local GRACE = 2
-- Asking again would get the same answer.
local REFUSALS = { denied = true, protocol = true }
local PROBLEMS_SHOWN = 8

---@class hpxcl.cluster.Call
---@field endpoint string
---@field future any while it is under way
---@field node any
---@field failure any the latest

---@param call hpxcl.cluster.Call
local function advance(call, connection)
  if call.future and call.future:ready() then
    local answered, result = pcall(call.future.await, call.future)
    if not answered and type(result) == "string" then error(result, 0) end
    call.future = nil
    call.node, call.failure = answered and result or nil, not answered and result or nil
  elseif not (call.future or call.node or call.failure and REFUSALS[call.failure.code]) then
    call.future = core.dial(call.endpoint, connection)
  end
end

--- Advances the call to each endpoint, and sorts them by how they stand.
local function poll(calls, endpoints, connection)
  local round = { nodes = {}, missing = {}, refused = 0, untried = 0 }
  for _, endpoint in ipairs(endpoints) do
    local call = calls[endpoint] or { endpoint = endpoint }
    calls[endpoint] = call
    advance(call, connection)
    table.insert(call.node and round.nodes or round.missing, call.node or call)
    if call.failure and REFUSALS[call.failure.code] then
      round.refused, round.refusal = round.refused + 1, call.failure.code
    elseif not call.node and not call.failure then
      round.untried = round.untried + 1
    end
  end
  return round
end

local function shortage(round, wanted)
  local lines = { ("found %d of %d nodes"):format(#round.nodes, wanted) }
  for i, call in ipairs(round.missing) do
    if i > PROBLEMS_SHOWN then
      lines[#lines + 1] = ("and %d more"):format(#round.missing - PROBLEMS_SHOWN)
      break
    end
    local reason = call.failure and call.failure.message:gsub("^[^\n]-:%d+: ", "") or "no answer"
    lines[#lines + 1] = call.endpoint .. ": " .. reason
  end
  return core.error(round.refusal or "timeout", table.concat(lines, "\n  "))
end

local function close_nodes(calls)
  for _, call in pairs(calls) do
    if call.node then call.node:close() end
  end
end

--- At least `wanted` connected nodes, in the source's order. Raises if there are fewer in time.
---@param source hpxcl.cluster.Source
---@param wanted integer
---@param timeout number
---@param connection table options for each connection
---@return table[]
function search.run(source, wanted, timeout, connection)
  local calls, pause, deadline = {}, FIRST_PAUSE, core.now() + timeout
  while true do
    local endpoints = source.endpoints()
    local round = poll(calls, endpoints, connection)
    local now = core.now()
    if #round.nodes >= wanted then
      deadline = math.min(deadline, now + GRACE)
      if round.untried == 0 or now >= deadline then return round.nodes end
    elseif now >= deadline or not source.is_open and #endpoints - round.refused < wanted then
      close_nodes(calls)
      error(shortage(round, wanted))
    end
    hpxcl.timer(math.min(pause, deadline - now)):await()
    pause = math.min(pause * 1.25, LONGEST_PAUSE)
  end
end

return search
