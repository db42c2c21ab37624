"""PyOpenCL's side, on the first CPU device."""

import numpy as np
import pyopencl as cl
import pyopencl.array
from pyopencl.elementwise import ElementwiseKernel
from side import BLOCK, SAXPY_FACTOR, X, Y, kernel_source, probes, serve, valued

devices = (device for platform in cl.get_platforms() for device in platform.get_devices())
cpu = next(device for device in devices if device.type & cl.device_type.CPU)
context = cl.Context([cpu])
queue = cl.CommandQueue(context)


def noise(period, n):
    return cl.array.to_device(queue, np.resize(period, n))


def launching(kernel, arguments, result):
    def run(count):
        for _ in range(count):
            kernel(*arguments)
        queue.finish()

    return run, lambda: probes(result.get())


def saxpy(n, _):
    kernel = cl.Program(context, kernel_source("kernels.cl")).build().saxpy
    kernel.set_scalar_arg_dtypes([np.float32, None, None])
    x, y = noise(X, n), noise(Y, n)
    return launching(kernel, (queue, (n,), (BLOCK,), SAXPY_FACTOR, x.data, y.data), y)


def library_saxpy(n, _):
    kernel = ElementwiseKernel(context, "float a, float *x, float *y", "y[i] = a * x[i] + y[i]")
    y = noise(Y, n)
    return launching(kernel, (SAXPY_FACTOR, noise(X, n), y), y)


def sum_(n, _):
    x = noise(X, n)
    return valued(lambda: cl.array.sum(x).get())


serve(f"PyOpenCL {cl.VERSION_TEXT} on {cpu.name}", saxpy, library_saxpy, sum_)
