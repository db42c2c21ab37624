-- What a buffer would hold if its operations ran one by one, in plain Lua.
--
-- A cell is a 32-bit value, or one of three marks. They are negative, and the lower the worse,
-- so the least cell that an operation reads decides its outcome.
local shadow = {}

shadow.DISCARDED = -1 -- any value will do
shadow.UNSURE = -2 -- the interface leaves open whether reading it fails
shadow.FAILED = -3

function shadow.repeated(value, count)
  local cells = {}
  for i = 1, count do
    cells[i] = value
  end
  return cells
end

--- The worst among `mark` and the cells at these indices.
function shadow.worst(mark, cells, indices)
  for _, index in ipairs(indices) do
    mark = math.min(mark, cells[index])
  end
  return mark
end

--- Stores `values` at these indices, unless the operation's `outcome` spoils them all.
function shadow.store(cells, indices, values, outcome)
  for i, index in ipairs(indices) do
    cells[index] = outcome <= shadow.UNSURE and outcome or values[i]
  end
end

--- A box that fails in an array may take the cells between its rows with it.
function shadow.spoil_gaps(cells, indices, outcome)
  if outcome > shadow.UNSURE then return end
  for index = indices[1], indices[#indices] do
    cells[index] = math.min(cells[index], shadow.UNSURE)
  end
end

function shadow.load(cells, indices)
  local values = {}
  for i, index in ipairs(indices) do
    values[i] = cells[index]
  end
  return values
end

--- `a * factor + b` as the kernels compute it.
function shadow.multiply_add(a, factor, b)
  if a < 0 or b < 0 then return math.min(a, b) end
  return (a * factor + b) & 0xffffffff
end

--- The indices of a box of `size` that starts `offset` cells in.
function shadow.box(offset, size, pitch)
  local indices = {}
  for z = 0, size[3] - 1 do
    for y = 0, size[2] - 1 do
      for x = 1, size[1] do
        indices[#indices + 1] = offset + x + y * pitch[1] + z * pitch[2]
      end
    end
  end
  return indices
end

--- The indices of `count` cells that start `offset` cells in.
function shadow.run(offset, count) return shadow.box(offset, { count, 1, 1 }, { 0, 0 }) end

--- A complaint if the list `actual` is not what the cells `expected` allow.
function shadow.mismatch(expected, actual)
  if #actual ~= #expected then return ("%d elements, not %d"):format(#actual, #expected) end
  for i, cell in ipairs(expected) do
    if cell >= 0 and actual[i] ~= cell then
      return ("element %d of %d is %d, not %d"):format(i, #expected, actual[i], cell)
    end
  end
end

return shadow
