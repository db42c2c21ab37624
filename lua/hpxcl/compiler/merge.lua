-- Joins the paths that reach one instruction into a block.
--
-- A path is { block, edge, stack }: an edge out of a block, and the values that it carries. A
-- header is { block, stack, merged }, where `merged` marks the slots whose values are new phis.
-- `shapes` holds, by slot, what earlier attempts learnt from paths that come back to the header.

local values = require "hpxcl.compiler.values"

local merge = {}

local function value_at(path, slot) return path.stack[slot] or values.CONFLICT end

local function connect(graph, path, header)
  local current = graph.block
  graph.block, path.edge.block = path.block, header.block
  for slot, value in ipairs(header.stack) do
    if header.merged[slot] then values.move(graph, path.edge, value, value_at(path, slot)) end
  end
  graph.block = current
end

local function differ(paths, slot)
  for i = 2, #paths do
    if value_at(paths[i], slot) ~= value_at(paths[1], slot) then return true end
  end
  return false
end

local function common_shape(paths, slot, shape)
  for _, path in ipairs(paths) do
    local own = values.shape(value_at(path, slot))
    shape = shape and values.join(shape, own) or own
  end
  return shape
end

---Starts a block that all the paths enter, and returns its header.
function merge.enter(graph, paths, shapes)
  local header = { block = graph:start_block(), stack = {}, merged = {} }
  for slot, value in ipairs(paths[1].stack) do
    header.merged[slot] = shapes[slot] ~= nil or differ(paths, slot)
    header.stack[slot] = header.merged[slot]
        and values.merged(common_shape(paths, slot, shapes[slot]))
      or value
  end
  for _, path in ipairs(paths) do
    connect(graph, path, header)
  end
  return header
end

---Leads a path back to a block that is translated already. If the header cannot hold its values,
---this widens `shapes` instead and returns false: the translation must start again.
function merge.reenter(graph, path, header, shapes)
  local fits = true
  for slot, value in ipairs(header.stack) do
    if value ~= value_at(path, slot) and value ~= values.CONFLICT then
      local shape = values.shape(value)
      local wider = common_shape({ path }, slot, shape)
      if not (header.merged[slot] and values.same_shape(shape, wider)) then
        shapes[slot] = values.join(shapes[slot] or wider, wider)
        fits = false
      end
    end
  end
  if fits then connect(graph, path, header) end
  return fits
end

return merge
