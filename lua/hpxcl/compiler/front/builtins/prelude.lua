-- The builtins that are easiest to say in Lua. These are compiled into kernels, never run.

local prelude = {}

function prelude.next_in_data(data, index)
  if index < #data then return index + 1, data[index + 1] end
end

function prelude.next_in_list(list, index)
  local value = list[index + 1]
  if value ~= nil then return index + 1, value end
end

function prelude.next_element(list, index)
  for key = index + 1, rawlen(list) do
    local value = rawget(list, key)
    if value ~= nil then return key, value end
  end
end

function prelude.append(list, value) list[#list + 1] = value end

function prelude.insert(list, position, value)
  local length = #list
  if position < 1 or position > length + 1 then
    error "bad argument #2 to 'insert' (position out of bounds)"
  end
  for key = length, position, -1 do
    list[key + 1] = list[key]
  end
  list[position] = value
end

function prelude.remove_last(list)
  local length = #list
  local value = list[length]
  list[length] = nil
  return value
end

function prelude.remove(list, position)
  local length = #list
  if position == nil then position = length end
  if position ~= length and (position < 1 or position > length + 1) then
    error "bad argument #2 to 'remove' (position out of bounds)"
  end
  local value = list[position]
  for key = position, length - 1 do
    list[key] = list[key + 1]
  end
  list[math.max(position, length)] = nil
  return value
end

function prelude.move(from, first, last, position, to)
  if to == nil then to = from end
  if position > first and position <= last and from == to then
    for offset = last - first, 0, -1 do
      to[position + offset] = from[first + offset]
    end
  else
    for offset = 0, last - first do
      to[position + offset] = from[first + offset]
    end
  end
  return to
end

local INVALID_ORDER <const> = "invalid order function for sorting"

local function is_less(a, b) return a < b end

local function swap(list, a, b)
  list[a], list[b] = list[b], list[a]
end

local function swap_if_needed(list, a, b, is_before)
  if not is_before(list[b], list[a]) then return false end
  swap(list, a, b)
  return true
end

-- Splits a range at the median of three, and gives its place; nil if that has sorted the range.
local function partition(list, low, high, is_before)
  swap_if_needed(list, low, high, is_before)
  if high - low == 1 then return nil end
  local middle = (low + high) // 2
  if not swap_if_needed(list, low, middle, is_before) then
    swap_if_needed(list, middle, high, is_before)
  end
  if high - low == 2 then return nil end
  local pivot, left, right = list[middle], low, high - 1
  swap(list, middle, right)
  while true do
    left, right = left + 1, right - 1
    while is_before(list[left], pivot) do
      if left == high - 1 then error(INVALID_ORDER) end
      left = left + 1
    end
    while is_before(pivot, list[right]) do
      if right < left then error(INVALID_ORDER) end
      right = right - 1
    end
    if right < left then break end
    swap(list, left, right)
  end
  swap(list, left, high - 1)
  return left
end

-- The same quicksort as Lua's, so that equal elements end in the same order.
function prelude.sort(list, is_before)
  local waiting, count, low, high = {}, 0, 1, #list
  while low < high or count > 0 do
    if low >= high then
      low, high, count = waiting[count - 1], waiting[count], count - 2
    end
    local split = low < high and partition(list, low, high, is_before or is_less)
    if not split then
      low = high
    elseif split - low < high - split then
      waiting[count + 1], waiting[count + 2], count, high = split + 1, high, count + 2, split - 1
    else
      waiting[count + 1], waiting[count + 2], count, low = low, split - 1, count + 2, split + 1
    end
  end
end

return prelude
