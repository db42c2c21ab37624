local arguments = require "hpxcl.cli.arguments"
local core = require "hpxcl.core"
local json = require "hpxcl.cli.json"
local text = require "hpxcl.cli.text"

-- A hash in hexadecimal. The folder may hold the user's own files too.
local ENTRY = "^" .. ("[0-9a-f]"):rep(64) .. "%.bin$"

--- The cache's files, as a map from path to size.
local function entries(folder)
  local names, message, reason = core.system.list(folder)
  if not names and reason ~= "ENOENT" then error(core.error("io", message)) end
  local sizes = {}
  for _, name in ipairs(names or {}) do
    local path = folder .. "/" .. name
    local facts = name:find(ENTRY) and core.system.stat(path)
    if facts and facts.type == "file" then sizes[path] = facts.size end
  end
  return sizes
end

local function remove(path)
  local removed, message = os.remove(path)
  -- Another process may have evicted it first.
  if not removed and core.system.stat(path) then error(core.error("io", message)) end
end

local function run(options, action)
  action = action or "show"
  if action ~= "show" and action ~= "clear" then
    arguments.unknown("action", action, { "show", "clear" })
  end
  local folder, limit = core.cache_directory()
  if not folder then error(core.error("not_found", "no cache: set HOME or XDG_CACHE_HOME")) end
  local report = { folder = folder, limit = limit, programs = 0, bytes = 0 }
  for path, size in pairs(entries(folder)) do
    if action == "clear" then remove(path) end
    report.programs, report.bytes = report.programs + 1, report.bytes + size
  end
  if options.json then return text.say(json.encode(report)) end
  text.columns {
    { "folder", folder },
    { action == "clear" and "removed" or "programs", report.programs },
    { "size", text.size(report.bytes) },
    { "limit", text.size(limit) },
  }
end

---@type hpxcl.cli.Command
return {
  summary = "Show or clear the cache of compiled programs",
  operand = "[show | clear]",
  options = { json.OPTION },
  run = run,
}
