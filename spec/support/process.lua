-- Child processes and temporary files for specs.
--
-- A command is a list of words, or a string for the shell. Options: `env` (false unsets a
-- variable), `cwd`, `stdin` (text) and `timeout` (seconds, after which the child is killed).
-- A result is `{ status, stdout, stderr, timed_out }`; death by signal N gives status 128 + N.
local lfs = require "lfs"
local system = require "system"

local process = {}

local RUN_LIMIT, BACKGROUND_LIMIT, WAIT_LIMIT = 120, 3600, 60

local function absolute(path) return path:find "^/" and path or lfs.currentdir() .. "/" .. path end

process.root = lfs.currentdir()
process.build = absolute(os.getenv "HPXCL_BUILD" or "build")
process.hpxcl = process.build .. "/hpxcl"
process.lua = lfs.symlinkattributes("/proc/self/exe", "target")
process.now = system.monotime
process.sleep = system.sleep

function process.quote(word) return "'" .. tostring(word):gsub("'", [['\'']]) .. "'" end

--- The file's contents, or nil if it cannot be opened.
function process.read_file(path)
  local file <close> = io.open(path, "rb")
  return file and file:read "a"
end

--- Returns `path`.
function process.write_file(path, text)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  return path
end

--- Whether a program of this name is on the PATH.
function process.has(tool)
  return os.execute("command -v " .. process.quote(tool) .. " >/dev/null") == true
end

--- Polls until `condition` returns a true value, and returns that; nil if the time runs out.
function process.wait_until(condition, seconds)
  local deadline, pause = process.now() + (seconds or WAIT_LIMIT), 0.001
  repeat
    local value = condition()
    if value then return value end
    process.sleep(pause)
    pause = math.min(pause * 2, 0.05)
  until process.now() > deadline
end

local scratch, folders = nil, 0

--- A new, empty folder, removed when the run ends.
function process.temp_dir()
  if not scratch then
    local pipe <close> = assert(io.popen "mktemp -d -t hpxcl-spec.XXXXXX")
    scratch = assert(pipe:read "l")
  end
  folders = folders + 1
  local path = scratch .. "/" .. folders
  assert(lfs.mkdir(path))
  return path
end

local function search_path(templates) return (templates:gsub("[^;]+", absolute)) end

--- The shell's spelling of `command`, run with `env` added to this process's environment.
function process.command_line(command, env)
  local settings = { LUA_PATH = search_path(package.path), LUA_CPATH = search_path(package.cpath) }
  for name, value in pairs(env or {}) do
    settings[name] = value
  end
  local words = { "env" }
  for name, value in pairs(settings) do
    if value then
      words[#words + 1] = process.quote(name .. "=" .. value)
    else
      table.insert(words, 2, "-u " .. process.quote(name))
    end
  end
  for _, word in ipairs(type(command) == "string" and { "sh", "-c", command } or command) do
    words[#words + 1] = process.quote(word)
  end
  return table.concat(words, " ")
end

local Job = {}
Job.__index = Job

local unfinished = {}

-- An id may pass to another process once its first has ended; the two together do not.
local function start_time(pid)
  local stat = process.read_file(("/proc/%d/stat"):format(pid))
  return stat and stat:match(".*%)" .. (" %S+"):rep(19) .. " (%d+)")
end

--- Starts `command` in the background. The job's `pid` is the command's own.
function process.start(command, options)
  options = options or {}
  local folder, limit = process.temp_dir(), options.timeout or BACKGROUND_LIMIT
  local script = ("echo $$; cd %s && exec %s <%s >%s 2>%s"):format(
    process.quote(options.cwd or "."),
    process.command_line(command, options.env),
    process.quote(process.write_file(folder .. "/stdin", options.stdin or "")),
    process.quote(folder .. "/stdout"),
    process.quote(folder .. "/stderr")
  )
  local job = setmetatable({ folder = folder, deadline = process.now() + limit }, Job)
  job.pipe =
    assert(io.popen(("exec timeout -s KILL %s sh -c %s"):format(limit, process.quote(script))))
  job.pid = assert(math.tointeger(tonumber(job.pipe:read "l")))
  job.started = start_time(job.pid)
  unfinished[job] = true
  return job
end

--- What the job has written so far: standard output, then standard error.
function Job:output()
  return process.read_file(self.folder .. "/stdout") or "",
    process.read_file(self.folder .. "/stderr") or ""
end

function Job:running()
  return not self.result and self.started ~= nil and start_time(self.pid) == self.started
end

--- Sends a signal, named as in "INT" or "KILL".
function Job:signal(name)
  if self:running() then os.execute(("kill -%s %d 2>/dev/null"):format(name, self.pid)) end
end

--- Waits for `pattern` to show in either output, and returns its captures.
function Job:wait_for(pattern, seconds)
  local function text() return table.concat { self:output() } end
  process.wait_until(function() return text():find(pattern) or not self:running() end, seconds)
  local seen = text()
  if not seen:find(pattern) then error(("no %q in the output:\n%s"):format(pattern, seen), 2) end
  return seen:match(pattern)
end

--- Waits for the job to end, killing it after `seconds` if that is given. Returns its result.
function Job:wait(seconds)
  if self.result then return self.result end
  local late = seconds and not process.wait_until(function() return not self:running() end, seconds)
  if late then self:signal "KILL" end
  local _, how, code = self.pipe:close()
  local stdout, stderr = self:output()
  unfinished[self] = nil
  self.result = {
    status = how == "signal" and 128 + code or code,
    stdout = stdout,
    stderr = stderr,
    timed_out = late or (code ~= 0 and process.now() >= self.deadline),
  }
  return self.result
end

--- Asks the job to end, even a frozen one, and returns its result.
function Job:stop()
  self:signal "TERM"
  self:signal "CONT"
  return self:wait(10)
end

Job.__close = Job.stop

--- Runs `command` to its end and returns its result.
function process.run(command, options)
  local limited = setmetatable(
    { timeout = options and options.timeout or RUN_LIMIT },
    { __index = options }
  )
  return process.start(command, limited):wait()
end

local function script_command(source, options)
  local path = process.write_file(process.temp_dir() .. "/script.lua", source)
  return { process.lua, path, table.unpack(options and options.args or {}) }
end

--- Runs Lua source, saved as script.lua, in a new interpreter. The option `args` fills its `arg`.
function process.script(source, options)
  return process.run(script_command(source, options), options)
end

--- The same in the background.
function process.start_script(source, options)
  return process.start(script_command(source, options), options)
end

--- Ends the jobs that are still running and removes the temporary folders.
function process.clean_up()
  for job in pairs(unfinished) do
    job:stop()
  end
  if scratch then
    os.execute(
      ("chmod -R u+rwX %s; rm -rf %s"):format(process.quote(scratch), process.quote(scratch))
    )
    scratch = nil
  end
end

return process
