-- Programs that cover the OpenCL C which runs on CUDA too.
local subset = { sheets = {} }

subset.groups = require("spec.support.process").root .. "/spec/programs/subset/groups.cl"

for _, name in ipairs { "reals", "integers", "vectors", "language" } do
  local sheet = require("spec.programs.subset." .. name)
  sheet.name = name
  table.insert(subset.sheets, sheet)
end

return subset
