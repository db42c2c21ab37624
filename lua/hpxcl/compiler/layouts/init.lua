-- How a range is laid over a device. A layout only chooses: opencl/body.lua writes the code.

---What a layout is told of one launch.
---@class hpxcl.layouts.Request
---@field plan hpxcl.compiler.Plan
---@field traits hpxcl.layouts.Traits
---@field counts integer[] of the range, in `order`
---@field order integer[]
---@field count integer
---@field block integer[]? that the script asked for
---@field team integer? that the script wished for
---@field inner number? the most turns of an inner loop; infinite if unknown
---@field shared_bytes integer of one work-item's arrays
---@field bins integer how many a group would gather
---@field bin_bytes integer
---@field keeps_checks boolean some that other launches need not make
---@field can_share_block fun(): boolean

---What decides a kernel's code, besides the plan and the checks.
---@class hpxcl.layouts.Shape
---A loop for each core, a thread for each tile, or threads that stride through the range.
---@field style "rows"|"threads"|"strided"|"scan"
---@field order integer[]
---@field is_on_core boolean? a core of a CPU runs each group, which has one thread
---@field group integer? the kernel's work-group size, if it has one
---@field across integer lanes along the fastest dimension
---@field down integer lanes along the next
---@field spacing integer between the former
---@field team integer threads
---@field is_by_columns boolean? a team's threads are a block's width apart
---@field grain integer? a core's share is a multiple of this
---@field gathers boolean? atomic sums go to bins
---@field run integer? in a scan, the neighbours that one thread combines
---@field band integer? and the tiles in a band
---@field is_light boolean?

---@class hpxcl.layouts.Layout
---@field is_group boolean? and then it has nothing else
---@field max_block integer a power of two
---@field shared_memory integer bytes for one block
---@field reserved_memory integer of those, what kernels may need for themselves
---@field scan_group integer
---@field runs_groups_fairly boolean? a group that has started gets on while others wait for it
---@field lacks hpxcl.opencl.Features
---@field arrange function from the layout and a request, a shape and the launch's range

local layouts =
  { cpu = require "hpxcl.compiler.layouts.cpu", gpu = require "hpxcl.compiler.layouts.gpu" }

---The layout of each device, with its limits.
---@type table<userdata, hpxcl.layouts.Layout>
layouts.of = setmetatable({}, {
  __mode = "k",
  __index = function(known, device)
    if device.members then
      known[device] = { is_group = true }
      return known[device]
    end
    -- Mesa's llvmpipe is a GPU in software. Version 22 counts a kernel's shared memory twice.
    local info, is_llvmpipe = device:info(), device.name:find "^llvmpipe"
    local is_cpu = device.type == "cpu" and not is_llvmpipe
    known[device] = setmetatable({
      max_block = 1 << math.floor(math.log(math.max(info.max_block, 1), 2)),
      shared_memory = info.shared_memory // (is_llvmpipe and 2 or 1),
      runs_groups_fairly = device.backend == "cuda" or is_cpu,
      lacks = { fp64 = not info.fp64, atomics64 = not info.atomics64 },
    }, { __index = is_cpu and layouts.cpu or layouts.gpu })
    return known[device]
  end,
})

return layouts
