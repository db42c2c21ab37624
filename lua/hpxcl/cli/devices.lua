local hpxcl = require "hpxcl"
local json = require "hpxcl.cli.json"
local remote = require "hpxcl.cli.remote"
local text = require "hpxcl.cli.text"

local HEADINGS = { "ID", "TYPE", "VERSION", "UNITS", "MEMORY", "NAME" }

local function to_row(info)
  return { info.id, info.type, info.version, info.compute_units, text.size(info.memory), info.name }
end

local function run(options, endpoint)
  local node <close> = endpoint and remote.connect(endpoint, options)
  local infos = {}
  for i, dev in ipairs(node and node:devices() or hpxcl.devices()) do
    infos[i] = dev:info()
    infos[i].id = dev.id
  end
  if options.json then return text.say(json.encode(infos)) end
  if #infos == 0 then return text.say "No devices. 'hpxcl doctor' says what to install." end
  text.listing(HEADINGS, infos, to_row)
end

---@type hpxcl.cli.Command
return {
  summary = "List the devices of this machine or of a node, best first",
  operand = "[ENDPOINT]",
  options = remote.OPTIONS,
  run = run,
}
