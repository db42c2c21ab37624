local json = require "hpxcl.cli.json"
local remote = require "hpxcl.cli.remote"
local text = require "hpxcl.cli.text"

local function device_row(dev)
  return { dev.id, text.size(dev.used), text.size(dev.pooled), text.size(dev.total), dev.name }
end

local function client_row(client)
  return { client.address, client.objects, client.pending, text.size(client.bytes) }
end

local function section(headings, items, to_row)
  if #items == 0 then return end
  text.say ""
  text.listing(headings, items, to_row)
end

local function run(options, endpoint)
  local node <close> = remote.connect(endpoint, options)
  local status = node:status()
  if options.json then return text.say(json.encode(status)) end
  text.columns {
    { "node", status.endpoint },
    { "version", status.version },
    { "encrypted", status.encrypted and "yes" or "no" },
  }
  section({ "DEVICE", "USED", "POOLED", "TOTAL", "NAME" }, status.devices, device_row)
  section({ "CLIENT", "OBJECTS", "PENDING", "MEMORY" }, status.clients, client_row)
  section({ "PUBLISHED" }, status.published, function(name) return { name } end)
end

---@type hpxcl.cli.Command
return {
  summary = "Show a node's devices, memory, clients and published names",
  operand = "ENDPOINT",
  details = "ENDPOINT is tcp://HOST:PORT, ipc://PATH, HOST:PORT or HOST.",
  options = remote.OPTIONS,
  run = run,
}
