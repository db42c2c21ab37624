"""PyTorch's side."""

import torch
from side import SAXPY_FACTOR, X, Y, probes, serve, valued


def noise(period, n):
    return torch.tensor(period, device="cuda").repeat(n // len(period) + 1)[:n]


def library_saxpy(n, _):
    a, x, y = float(SAXPY_FACTOR), noise(X, n), noise(Y, n)

    def run(count):
        for _ in range(count):
            y.add_(x, alpha=a)
        torch.cuda.synchronize()

    return run, lambda: probes(y)


def sum_(n, _):
    x = noise(X, n)
    return valued(lambda: x.sum().item())


def dot(n, _):
    x, y = noise(X, n), noise(Y, n)
    return valued(lambda: torch.dot(x, y).item())


name = torch.cuda.get_device_name()
with torch.inference_mode():
    serve(f"PyTorch {torch.__version__} on {name}", library_saxpy, sum_, dot)
