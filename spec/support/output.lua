-- What a child process printed, for specs that expect it to end well.
local assert = require "luassert"

--- Returns the standard output of a result, which must have status 0 and no standard error.
return function(result)
  assert.same({ status = 0, stderr = "" }, { status = result.status, stderr = result.stderr })
  return result.stdout
end
