"""What the Python sides share: the input, and the requests that harness/process.py describes.

A piece of work is a function of the size and a parameter. It returns `run(count)`, which waits for
the device, and `answer()`.
"""

import os
import sys

import numpy as np

SAXPY_FACTOR = np.float32(0.5)
BLOCK = 256

_noise = np.fromfile(os.environ["BENCH_NOISE"], np.float32)
X, Y = _noise[:-1], _noise[1:]  # one period of each input


def probes(values):
    return [float(values[k * (len(values) - 1) // 15]) for k in range(16)]


def kernel_source(*names):
    return "".join(open(f"kernels/{name}").read() for name in names)


def valued(compute):
    """The work of fetching one number to the host."""
    value = None

    def run(count):
        nonlocal value
        for _ in range(count):
            value = compute()

    return run, lambda: [float(value)]


def serve(description, *pieces):
    work, slots = {piece.__name__.rstrip("_"): piece for piece in pieces}, {}
    print("=", description, flush=True)
    for line in sys.stdin:
        reply = []
        match line.split():
            case ["prepare", slot, name, size, parameter]:
                slots[slot] = work[name](int(size), int(parameter))
            case ["run", slot, count]:
                slots[slot][0](int(count))
            case ["answer", slot]:
                reply = slots[slot][1]()
            case ["clear"]:
                slots.clear()
        print("= " + " ".join(map(str, reply)), flush=True)
