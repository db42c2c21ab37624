-- Complex numbers: the tables { re =, im = } that elements of complex64 and complex128 are read as.
-- Kernels compile these very functions, so they keep to what a kernel may do.

---@class (private) hpxcl.ComplexParts
---@field re number
---@field im number

local metatable = {}

local function new(re, im) return setmetatable({ re = re, im = im }, metatable) end

---@param z number|hpxcl.ComplexParts
---@return number re, number im
local function parts(z)
  if type(z) == "number" then return z, 0.0 end
  return z.re, z.im
end

function metatable.__add(z, w)
  local a, b = parts(z)
  local c, d = parts(w)
  return new(a + c, b + d)
end

function metatable.__sub(z, w)
  local a, b = parts(z)
  local c, d = parts(w)
  return new(a - c, b - d)
end

function metatable.__mul(z, w)
  if type(z) == "number" then return new(z * w.re, z * w.im) end
  if type(w) == "number" then return new(z.re * w, z.im * w) end
  return new(z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re)
end

-- Smith's method: it squares nothing, so it overflows only where the quotient nearly does.
function metatable.__div(z, w)
  if type(w) == "number" then return new(z.re / w, z.im / w) end
  local a, b = parts(z)
  local c, d = w.re, w.im
  local re, im, scale
  if math.abs(c) >= math.abs(d) then
    local ratio = d == 0 and 0.0 or d / c
    re, im, scale = a + b * ratio, b - a * ratio, c + d * ratio
  else
    local ratio = c / d
    re, im, scale = a * ratio + b, b * ratio - a, c * ratio + d
  end
  return new(re / scale, im / scale)
end

function metatable.__unm(z) return new(-z.re, -z.im) end

function metatable.__eq(z, w) return z.re == w.re and z.im == w.im end

function metatable.__tostring(z)
  local is_negative = z.im < 0 or 1 / z.im < 0
  return z.re .. (is_negative and "-" or "+") .. math.abs(z.im) .. "i"
end

return { metatable = metatable, PART_OF = { complex64 = "f32", complex128 = "f64" } }
