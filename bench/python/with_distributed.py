"""Dask's side: an actor in one worker process on loopback."""

import signal
import sys

import distributed
from side import X, serve, valued


class Holder:
    def __init__(self, number):
        self.number = number

    def get(self):
        return self.number


def value(_size, _parameter):
    actor = client.submit(Holder, float(X[0]), actor=True, pure=False).result()
    return valued(lambda: actor.get().result())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # takes the worker along
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(host="127.0.0.1", **options) as client:
        serve(f"Dask {distributed.__version__}", value)
