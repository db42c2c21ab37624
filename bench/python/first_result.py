"""From a new process to a first number computed on the GPU, with CuPy."""

import cupy as cp

print("=", cp.ones(256, cp.float32).sum().item(), flush=True)
