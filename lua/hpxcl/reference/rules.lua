return [=[
# Rules for every call

## topic order
A script gets the results that it would get if its operations ran one after another, as written.
That holds across queues, devices and machines. hpxcl looks at the ranges that an operation reads
and writes, and makes it wait only for earlier ones that conflict; views that do not overlap never
conflict. `after` and `queue` add order where the data implies none.

An operation starts as soon as it is issued if its inputs are on its device. Others move on whenever
the script calls hpxcl. A script that gets far ahead of its devices is held up in the call that
issues, so a long loop needs no waits to stay within memory.

## topic waits
What a call does when it has to wait depends on where it is made:

| Where | What happens |
|---|---|
| In a task | The task is suspended, and others run |
| In the main chunk or the REPL | The call blocks; tasks run meanwhile |
| In a task, but unable to yield | The call blocks; operations go on, other tasks do not |
| In another event loop's coroutine | See `hpxcl.set_waiter` |

A task cannot yield from a coroutine of your own, a sort comparator or a `gsub` callback. A wait
that nothing can end any more raises `deadlock`. Ctrl-C ends a wait, and the work goes on until
it is cancelled; it also stops a task that never waits. A script that ends on Ctrl-C cancels its
work, and waits at most a second for what cannot be stopped.

## topic indices
Everything is counted in elements, unless its name says bytes. An *index* is a position, from 1,
and both ends of a range belong to it. An *offset* is a distance, from 0. A length of zero is
allowed everywhere.

## topic errors
A wrong argument, an unknown option or a closed object raises a string at once, as Lua's own
functions do, and nothing has changed. Anything that goes wrong later is an `Error`, which the
operation's future raises when it is awaited.

A failure spreads to the operations that list the failed one in `after`, or that read what it was to
write. Reading that range keeps raising until it is written again or discarded. A kernel that
inherits a failure in this way says so. A failure that no one ever sees is printed on standard
error; of many, a few are, and then their number.

## topic processes
Signals stay the script's, or its host program's. hpxcl's threads and those of the drivers take
none, and handlers are put back after a driver starts. There are three exceptions: PoCL keeps
SIGFPE, so that a C kernel may divide by zero; `server:run` takes SIGINT and SIGTERM and ignores
SIGPIPE while it lasts; and the stand-alone interpreter's handler for Ctrl-C is followed by one of
hpxcl's. A signal that arrives while a driver starts is delivered afterwards.

A process that forks before its first device or connection can use hpxcl in both halves. After that,
or while a file is being read or written, hpxcl belongs to the parent. In the child every use raises
at once, `close` does nothing, and exiting or running another program is safe. `os.execute` and
`io.popen` are always safe.

## class Error
A failure at run time. Use it like its message: print it, concatenate it, or call string methods on
it. The message starts with the script line that issued the operation.
@operator concat(any): string

## error.code: string
| Code | Cause |
|---|---|
| `compile` | A kernel did not build |
| `not_found` | No device, kernel or published object has that name |
| `unavailable` | A driver, NVRTC or libzip is missing, or a node takes no more work |
| `unsupported` | hpxcl or this device cannot do that, or lacks the library for `matmul` or `fft` |
| `out_of_memory` | A device, a node or the host is full |
| `out_of_range` | A Lua kernel met a bad index, an impossible store or a division by zero |
| `failed` | A Lua kernel called `error`, or an `assert` in it failed |
| `cancelled` | A script cancelled the work; or a node did, to stop or because its client had gone |
| `race` | With `check`, two indices touched one element and one of them wrote it |
| `device_lost` | The device has failed, and stays so until the process ends |
| `timeout` | The time limit passed |
| `deadlock` | Nothing is left that could end the wait |
| `disconnected` | The connection to a node has ended |
| `denied` | The key or the encryption setting is not the node's |
| `limit` | Something is past one of hpxcl's stated limits |
| `protocol` | The peer runs another version, or sent nonsense |
| `io` | A file could not be read or written |

## error.message: string
What happened, in words.

## class Object
Whatever hpxcl makes is freed by the garbage collector, which knows about device memory, or sooner
by `close` or `<close>`. Printing an object never waits. When the Lua state closes, the operations
that can still finish do, and tasks that have not ended are dropped with a warning. `os.exit`
skips all that, unless its second argument is true.

## object:close()
Lets go of the object now. This is safe at any time, because operations and views hold on to what
they use. Any later use raises, apart from another `close`. Devices ignore it.

## record Options
The last argument of every operation; for a launch, these go in its range.

- `after?: Future|Future[]` Do not start before these have finished, and fail if one fails.
- `queue?: Queue` Run after whatever was given to this queue before.
- `timed?: boolean` Measure the operation, for `future:duration`.

## hpxcl.help(subject?: any)
Prints the reference entry for an object, a function, or a name such as `"send"` or `"buffer:read"`.
Without an argument it lists the entries.

## hpxcl.version: string
The release, such as `"0.1.0"`.
]=]
