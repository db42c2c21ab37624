local arguments = require "hpxcl.cli.arguments"
local core = require "hpxcl.core"
local json = require "hpxcl.cli.json"
local text = require "hpxcl.cli.text"

local function run(options, action)
  action = action or "show"
  if action ~= "show" and action ~= "clear" then
    arguments.unknown("action", action, { "show", "clear" })
  end
  local folder, limit, programs, bytes = core.survey_cache(action == "clear")
  if not folder then error(core.error("not_found", "no cache: set HOME or XDG_CACHE_HOME")) end
  local report = { folder = folder, limit = limit, programs = programs, bytes = bytes }
  if options.json then return text.say(json.encode(report)) end
  text.columns {
    { "folder", folder },
    { action == "clear" and "removed" or "programs", programs },
    { "size", text.size(bytes) },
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
