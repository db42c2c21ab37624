return [=[
# Futures and tasks

## class Future: Object
Stands for work that ends once, with results or with a failure. Dropping a future does not cancel
the work.

## future:await(seconds?: number): any ...
Waits, and returns the results or raises the failure, as often as it is called. If `seconds` pass
first it raises `timeout`, and you can wait again.

## future:ready(): boolean
Tells, without waiting, whether the work has ended, well or badly.

## future:cancel(): boolean
Returns false if the work has ended. Otherwise it asks the work to stop, and returns true.

| Work | What happens |
|---|---|
| An operation that the driver does not have yet | It never starts |
| A Lua kernel in a loop of unknown length | On CUDA and on a CPU it stops, also in a replay |
| Other started work, such as a C kernel or a build | It runs on, and may succeed |
| A task | It is closed where it waits, as by `coroutine.close` |
| A call of several steps, such as a sort | Each step is cancelled |
| `all`, `any` | Their members are cancelled too |
| A timer, a promise, `changed` | It ends |

What has stopped fails with `cancelled`. That spreads like any failure, so what the work was to
write raises until it is written again; but it is never printed as unseen. What a cancelled task
was waiting for goes on, unless the task has returned that future.

```lua
local task = hpxcl.async(function() hpxcl.timer(3600):await() end)
print(task:cancel(), select(2, pcall(task.await, task)).code) --> true cancelled
```

## future:next(on_result: function, on_error?: function): Future
When this future ends, starts a task that calls `on_result` with the results or `on_error` with the
failure, and returns that task's future. With no `on_error` a failure passes on.

## future:duration(): number
The seconds that the device spent on an operation, or on the steps of a call such as a sort. It must
have been issued with `timed = true`.

## future.source_read: Future
On the future of a `send` or `send_rect`: ends when the data has left the source, which can be well
before it arrives.

## hpxcl.async(fn: function, ...: any): Future
Calls `fn(...)` at once in a new *task*, a coroutine that hpxcl resumes whenever what it waits for
is there. The future gets what `fn` returns or raises; if that is one future alone, it gets that
future's results. In a task, `coroutine.yield()` lets the others have a turn; it takes no values.

```lua
local task = hpxcl.async(function(n)
  hpxcl.timer(0.01):await()
  return n + 1
end, 41)
print(task:await()) --> 42
```

## hpxcl.all(futures: Future[]): Future
A future of a list that holds each future's first result. The first failure fails it.

## hpxcl.any(futures: Future[]): Future
A future of the index of whichever ends first, followed by that one's results. If that one failed,
so does this.

## hpxcl.timer(seconds: number): Future
A future that ends when the time has passed.

## hpxcl.promise(): Future, function, function
A future that you end yourself, and two functions: `resolve(...)` gives it results, and
`reject(failure)` fails it. Only the first of those calls counts, and returns true. Pass the future
as `after` to hold an operation back.

```lua
local go, resolve = hpxcl.promise()
local a = hpxcl.array("i32", 2)
local filled = a:fill(7, { after = go })
print(filled:ready()) --> false
resolve()
print(a[1]) --> 7
```

## hpxcl.wait()
Returns when no task or operation is left. A task cannot call it, since it would wait for itself.

## hpxcl.step(seconds?: number): boolean
Advances operations and runs the tasks that can run. If there is nothing to do it sleeps for up to
`seconds`, 0 by default. Returns true while there is more work. For programs with their own loop.

## hpxcl.pollfd(): integer
A file descriptor for another event loop to watch: call `hpxcl.step` when it is readable. It is the
same for the life of the Lua state. Do not read or close it.

## hpxcl.polltimeout(): number?
How many seconds that loop may sleep before a timer needs `hpxcl.step`; nil if there is no timer.

## hpxcl.set_waiter(waiter: function?)
From now on, a wait in a coroutine that is not hpxcl's calls `waiter(future)`, over and over until
the future is ready. The waiter should suspend the coroutine in its own loop's way, or return false
to have hpxcl block as usual. nil removes it. `require "hpxcl.luv"` and `require "hpxcl.cqueues"`
set one for you.
]=]
