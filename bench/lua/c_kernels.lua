-- Launches of the hand-written kernels, with the C side's block sizes.

local hpxcl = require "hpxcl"
local setup = require "setup"

local device, X, Y = setup.device, setup.X, setup.Y
local buffer, kernel, pipelined, probing =
  setup.buffer, setup.kernel, setup.pipelined, setup.probing

local work = {}

-- A script would not spell out a single block.
local function blocks(n) return n > setup.BLOCK and { n, block = { setup.BLOCK } } or n end

local function saxpy_launch(n)
  return kernel "saxpy", blocks(n), setup.SAXPY_FACTOR, buffer(X, n), buffer(Y, n)
end

function work.saxpy(n)
  local saxpy, range, a, x, y = saxpy_launch(n)
  return pipelined(function() saxpy(range, a, x, y) end), probing(y)
end

function work.saxpy_wait(n)
  local saxpy, range, a, x, y = saxpy_launch(n)
  return pipelined(function() saxpy(range, a, x, y):await() end), probing(y)
end

function work.replay(n, launches)
  local saxpy, range, a, x, y = saxpy_launch(n)
  local replay = hpxcl.record(function()
    for _ = 1, launches do
      saxpy(range, a, x, y)
    end
  end)
  return pipelined(replay), probing(y)
end

function work.stream(n)
  local copy, scale, add, triad = kernel "copy", kernel "scale", kernel "add", kernel "triad"
  local range, a, b, c = blocks(n), buffer(X, n), device:buffer("f32", n), device:buffer("f32", n)
  local factor = math.sqrt(2) - 1 -- the one with which a round leaves `a` as it was
  local function round()
    copy(range, a, c)
    scale(range, factor, c, b)
    add(range, a, b, c)
    triad(range, factor, b, c, a)
  end
  return pipelined(round), probing(a)
end

function work.stencil(n)
  local stencil, range, x, y = kernel "stencil", blocks(n), buffer(X, n), device:buffer("f32", n)
  return pipelined(function() stencil(range, n, x, y) end), probing(y)
end

function work.spmv(side)
  local n, starts, columns, values = side * side, setup.poisson(side)
  local spmv, range, x, y = kernel "spmv", blocks(n), buffer(X, n), device:buffer("f32", n)
  return pipelined(function() spmv(range, starts, columns, values, x, y) end), probing(y)
end

function work.matmul(n)
  local matmul, range = kernel "matmul", { n, n, block = { 16, 16 } }
  local a, b, c = buffer(X, n * n), buffer(Y, n * n), device:buffer("f32", n * n)
  return pipelined(function() matmul(range, n, a, b, c) end), probing(c)
end

return work
