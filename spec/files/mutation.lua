-- Random damage to files. HPXCL_FUZZ_SECONDS lengthens a run, and HPXCL_SEED changes its choices.
local assert = require "luassert"
local process = require "spec.support.process"
local seed = require "spec.support.seed"

local mutation = {}

local REFUSALS = { io = true, unsupported = true, limit = true }

--- A function `(text [, keeps_length])` that overwrites up to three places in a text, each with one
--- of these words or characters.
function mutation.mutator(words, characters)
  local pieces = { table.unpack(words) }
  for character in characters:gmatch "." do
    pieces[#pieces + 1] = character
  end
  return function(text, keeps_length)
    for _ = 1, math.random(3) do
      local at, piece = math.random(#text), pieces[math.random(#pieces)]
      text = text:sub(1, at - 1)
        .. piece
        .. text:sub(at + (keeps_length and #piece or math.random(0, 5)))
    end
    return text
  end
end

--- Calls `read(damaged(round))` at least `least` times. Asserts that some calls return, and that
--- the others raise an error object that refuses the file.
function mutation.run(least, damaged, read)
  local deadline = process.now() + (tonumber(os.getenv "HPXCL_FUZZ_SECONDS") or 0)
  local rounds, accepted = 0, 0
  math.randomseed(seed)
  while rounds < least or process.now() < deadline do
    rounds = rounds + 1
    local bytes = damaged(rounds)
    local ok, result = pcall(read, bytes)
    if not ok and not REFUSALS[result.code] then
      error(("seed %d: %q gave %s"):format(seed, bytes, result))
    end
    if ok then accepted = accepted + 1 end
  end
  assert.is_true(accepted > 0 and accepted < rounds)
end

return mutation
