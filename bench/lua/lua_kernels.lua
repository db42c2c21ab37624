-- Work whose kernels are Lua functions.

local hpxcl = require "hpxcl"
local setup = require "setup"

local device, buffer, X, Y = setup.device, setup.buffer, setup.X, setup.Y

local work = {}

function work.library_saxpy(n)
  local a, x, y = setup.SAXPY_FACTOR, buffer(X, n), buffer(Y, n)
  local function saxpy()
    hpxcl.parallel_for(n, function(i) y[i] = a * x[i] + y[i] end)
  end
  return setup.pipelined(saxpy), setup.probing(y)
end

function work.sum(n)
  local x, total = buffer(X, n), nil
  local function sum()
    total = hpxcl.reduce(n, "sum", function(i) return x[i] end):await()
  end
  return setup.pipelined(sum), function() return { total } end
end

function work.dot(n)
  local x, y, total = buffer(X, n), buffer(Y, n), nil
  local function dot()
    total = hpxcl.reduce(n, "sum", function(i) return x[i] * y[i] end):await()
  end
  return setup.pipelined(dot), function() return { total } end
end

-- A function that issues conjugate gradient steps from x = 0, and the buffer of x.
local function solver(side, iterations)
  local n, starts, columns, values = side * side, setup.poisson(side)
  local function vector() return device:buffer("f64", n) end
  local b, x, r, p, q = buffer(X, n), vector(), vector(), vector(), vector()
  local rr, next_rr, pq = device:variable "f64", device:variable "f64", device:variable "f64"

  local function start(i)
    local value = b[i]
    x[i], r[i], p[i] = 0, value, value
    return value * value
  end
  local function multiply(i)
    local sum = 0.0
    for k = starts[i] + 1, starts[i + 1] do
      sum = sum + values[k] * p[columns[k] + 1]
    end
    q[i] = sum
    return p[i] * sum
  end
  local function descend(i)
    local alpha = rr.value / pq.value
    local residual = r[i] - alpha * q[i]
    x[i], r[i] = x[i] + alpha * p[i], residual
    return residual * residual
  end
  local function turn(i) p[i] = r[i] + next_rr.value / rr.value * p[i] end

  local function solve()
    hpxcl.reduce({ n, into = rr }, "sum", start)
    for _ = 1, iterations do
      hpxcl.reduce({ n, into = pq }, "sum", multiply)
      hpxcl.reduce({ n, into = next_rr }, "sum", descend)
      hpxcl.parallel_for(n, turn)
      rr, next_rr = next_rr, rr
    end
  end
  return solve, x
end

function work.cg(side, iterations)
  local solve, x = solver(side, iterations)
  return setup.pipelined(solve), setup.probing(x)
end

function work.recorded_cg(side, iterations)
  local solve, x = solver(side, iterations)
  return setup.pipelined(hpxcl.record(solve)), setup.probing(x)
end

return work
