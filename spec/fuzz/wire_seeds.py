"""Writes the seeds of requests.c and replies.c, in the format of frames.h. From the root:

    /usr/bin/python3 -m spec.fuzz.wire_seeds
"""
import pathlib
import struct

from msgpack import packb

from spec.network.raw import ACK, ALLOCATE, BUILD, CANCEL, COPY, DATA, DISCARD, DONE, END, FAILED
from spec.network.raw import FILL, FREE, GET, LAUNCH, MEMORY, NODE, OPEN, PROOF, PUBLISH, PUSH, PUT
from spec.network.raw import QUEUE, READ, READY, REPLAY, SEAL, STATUS, UNPUBLISH, WATCH, WRITE, MiB
from spec.network.raw import RUN, SCHEDULE, VARIABLE

SECOND, FEEDER, ROUTE, FULL, LAST, FINISH, FAIL, HANG_UP = 1, 2, 3, 4, 8, 16, 48, 64
BULK = MiB + 5


def frame(flags, *messages):
    return bytes([flags]) + b"".join(map(packb, messages))


def image(*parameters):
    return [0, [["k", "k", parameters, 0, 0, 0, False]], b"code"]


def done(request, data=b"", value=0, link=0):
    data = data if isinstance(data, bytes) else packb(data)
    return frame(link, [DONE, request, 1000, value, data])


NUMBER = ["n", "float", 0, 8, 1, 4, 4, False]
POINTER = ["x", "float", 1, 8, 1, 4, 4, False]
SCRATCH = [None, "float", 2, 8, 1, 4, 4, False]
SMALL, LARGE = [ALLOCATE, 1, 0, 64], [ALLOCATE, 1, 0, BULK]
SPAN, ALL = [1, 4, 16], [1, 0, BULK]
KERNEL = [BUILD, 2, 0, [0, None, ["-w"], [], packb(image(NUMBER, POINTER, SCRATCH, POINTER))]]
ARGUMENTS = [0, b"1234", 1, SPAN, 2, 16, 3, 0]
PRINTING = [0, b"1234", 4, SPAN, 2, 16, 3, 1]
MISALIGNED = [0, b"1234", 1, [1, 1, 16], 2, 16, 1, SPAN]
MATRICES = [1, [1, 0, 16], 1, [1, 16, 16], 1, [1, 32, 16]]
PRODUCT = struct.pack("<33QddQ", 2, 2, 2, *[1] * 6, *([0, 2] + [0] * 6) * 3, 1, 0, 0)
STEPS = [
    [FILL, 1, None, SPAN, b"a"],
    [LAUNCH, 2, None, 2, 0, [4], ARGUMENTS],
    [COPY, 3, None, SPAN, [1, 8, 16], None],
    [PUSH, 4, None, SPAN, "tcp://node", 8, 1],
    [WRITE, 6, None, SPAN, 7],
]

REQUESTS = {
    "greeting": [packb(["hpxcl", 2, bytes(32)])],
    "proof": [packb([PROOF, bytes(32), 0, 0, 1.5])],
    "small": [
        frame(0, SMALL, [QUEUE, 2, 0], [FILL, 3, [[], 2, True], SPAN, b"ab"]),
        frame(FAIL, [PUT, 4, [[3], None, False], [1, 0, 2], b"xy"], [GET, 5, None, SPAN]),
        frame(FINISH, [DISCARD, 6, [[3, 4], 2, False], SPAN], [MEMORY, 7, 0], [STATUS, 8]),
        frame(0, [FREE, 1]),
    ],
    "cancelled": [
        frame(0, SMALL, [CANCEL, 3, "cancelled", b"early"], [DISCARD, 2, None, SPAN]),
        frame(FINISH, [DISCARD, 3, None, SPAN], [CANCEL, 2, "cancelled", b"late"]),
    ],
    "copies": [
        frame(0, SMALL, [ALLOCATE, 2, 1, 64], [COPY, 3, None, SPAN, [1, 8, 16], None]),
        frame(FINISH, [COPY, 4, None, [2, 0, 64], [1, 0, 64], [2, 3, 2, 4, 16, 3, 12]]),
    ],
    "launch": [
        frame(FINISH, SMALL, KERNEL, [BUILD, 3, 1, [0, "text", [], ["name"], None]]),
        frame(0, [LAUNCH, 4, None, 2, 0, [4], ARGUMENTS], [LAUNCH, 5, None, 2, 0, [4], MISALIGNED]),
        frame(FINISH, [LAUNCH, 6, None, 2, 0, [2, 8, 4, 1, 1, 1, 0, 4, 2, 1, 0], PRINTING]),
    ],
    "routines": [
        frame(0, SMALL, [BUILD, 2, 0, [2, "matmul f32", [], [], None]]),
        frame(FINISH, [BUILD, 3, 0, [2, "fft complex64 forward apart 1 2*", [], [], None]]),
        frame(0, [LAUNCH, 4, None, 2, 0, [1], [*MATRICES, 0, PRODUCT]]),
        frame(FINISH, [LAUNCH, 5, None, 3, 0, [1], [*MATRICES[:4], 1, [1, 0, 0]]]),
    ],
    "variable": [frame(FINISH, SMALL, KERNEL), frame(0, [VARIABLE, 3, 2, 0], [FREE, 3])],
    "recording": [
        frame(FINISH, SMALL, KERNEL),
        frame(0, [FILL, 0, None, SPAN, b"a"], [LAUNCH, 0, None, 2, 0, [4], ARGUMENTS]),
        frame(0, [COPY, 0, None, SPAN, [1, 8, 16], None], [SEAL, 3]),
        frame(0, [REPLAY, 4, None, 3], [FREE, 3]),
    ],
    "schedule": [
        frame(FINISH, SMALL, KERNEL),
        frame(0, [SCHEDULE, 3, 6, b"".join(map(packb, STEPS))], [RUN, 10, 3]),
        frame(FINISH, [RUN, 17, 3], [CANCEL, 10, "cancelled", b"why"]),
        frame(FAIL, [RUN, 24, 3], [FREE, 3], [FREE, 1]),
    ],
    "realigned": [
        frame(FINISH, SMALL, KERNEL),
        frame(0, [LAUNCH, 3, None, 2, 0, [4], [0, b"1234", 1, [1, 1, 16], 2, 16, 3, 0]]),
    ],
    "published": [
        frame(0, SMALL, [PUBLISH, 2, "b", 0, 0, SPAN, b"t"]),
        frame(0, [PUBLISH, 3, "k", 3, None, None, b"s"]),
        frame(SECOND, [OPEN, 1, "b"], [OPEN, 2, "k"], [WATCH, 3, 1], [FILL, 0, None, SPAN, b"a"]),
        frame(FINISH | HANG_UP, [FILL, 4, None, SPAN, b"a"], [UNPUBLISH, 5, "b"]),
        frame(SECOND | FINISH, [SEAL, 4], [REPLAY, 5, None, 4], [GET, 6, None, SPAN]),
    ],
    "write": [
        frame(0, LARGE, [WRITE, 2, None, ALL, 0]),
        frame(LAST, [DATA, 2, MiB]),
        frame(FULL | FINISH, [DATA, 2, 0]),
    ],
    "read": [frame(FINISH, LARGE, [READ, 2, None, ALL]), frame(0, [ACK, 2], [ACK, 2])],
    "push": [
        frame(0, LARGE, [READY, 2], [CANCEL, 3, "io", b"why"]),
        frame(FINISH, [PUSH, 2, None, ALL, "tcp://[::1]:1", 9, 1.5]),
        frame(0, [ACK, 2], [ACK, 2], [PUSH, 3, None, ALL, "ipc://node", 8, 1]),
    ],
    "direct": [
        frame(0, LARGE, [PUSH, 2, None, ALL, "tcp://node", 8, 1]),
        frame(ROUTE | FINISH, [READY, 2]),
        frame(ROUTE | HANG_UP, [ACK, 2]),
    ],
    "fed": [
        frame(0, LARGE, [WRITE, 2, None, ALL, 7]),
        frame(FEEDER | FULL | FINISH | HANG_UP, [DATA, 2, 0]),
        frame(0, [CANCEL, 2, "disconnected", b"why"], [END, "io", b"why"]),
    ],
    "too-many-chunks": [
        frame(0, LARGE, *([WRITE, 2 + i, None, [1, 5 * i, 5], 0] for i in range(33))),
        *(frame(LAST, [DATA, 2 + i, 0]) for i in range(33)),
    ],
}

TEXTS = ["cuda:0", "n", "v", "cuda", "gpu", "9.0", "d"]
DEVICE = [*TEXTS, 64 * MiB, 16 * MiB, 4096, 2, 1, 256, 256, 16, 4, True, True]
HELLO = [NODE, "tcp://node:1", [DEVICE]]
STATE = ["1", "h", 2, 3, [["cuda:0", "n", 1, 2, 3]], [["a", 1, 2, 3, 1, 0.5, True]], [["b", 0, 4]]]
BUILT = [image(NUMBER, POINTER), [64]]
STRUCT = [0, 0, 24, 0, 24, packb([["a", "f32", 0], ["b", [["c", "i16", 2]], 2]])]
SCALAR = [1, None, 8, 4, 4, packb("f32")]
CODE = [3, 0, 0, 0, 0, packb([[0, "text", ["-w"], [], None], "k"])]

# In the order of the scripts in replies.lua.
REPLIES = {
    "status": [done(1, STATE), done(2, STATE), done(3, [1, 2, 3])],
    "small": [done(1), done(2), done(3), done(4, bytes(8)), done(5, value=1)],
    "write": [done(1), frame(0, [READY, 2]), frame(0, [ACK, 2], [ACK, 2]), done(2)],
    "read": [done(1), frame(LAST, [DATA, 2, MiB]), frame(FULL, [DATA, 2, 0]), done(2)],
    "relay": [
        frame(SECOND, HELLO),
        done(1),
        done(2, link=SECOND),
        frame(SECOND, [READY, 3]),
        frame(FULL, [DATA, 3, 0]),
        frame(LAST, [DATA, 3, MiB]),
        frame(SECOND, [ACK, 3], [ACK, 3]),
        done(3),
        frame(SECOND, [FAILED, 3, "out_of_memory", b"why"], [END, "device_lost", b"why"]),
    ],
    "launch": [done(1, BUILT), done(2), done(3)],
    "open": [done(1, STRUCT, 1), done(2, STRUCT, 1), done(3, bytes(12)), done(4, bytes(12))],
    "changed": [done(1, SCALAR, 1), done(3, bytes(4)), done(2), done(5, b"1234")],
    "open-kernel": [done(1, CODE), done(2, BUILT), done(3), done(4)],
}


def write(target, name, data):
    folder = pathlib.Path(__file__).parent / "seeds" / target
    folder.mkdir(exist_ok=True)
    (folder / name).write_bytes(data)


for name, frames in REQUESTS.items():
    write("requests", name, b"\xc1".join(frames))
for script, (name, frames) in enumerate(REPLIES.items()):
    write("replies", name, bytes([script]) + b"\xc1".join([frame(0, HELLO), *frames]))
