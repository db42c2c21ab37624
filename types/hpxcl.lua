---@meta hpxcl
-- Made by scripts/reference from lua/hpxcl/reference/: edit those files.

---@class hpxcl
--- The release, such as `"0.1.0"`.
---@field version string
local hpxcl = {}

--- An element type: a struct, or one of these names in any of its spellings.
---
--- hpxcl | NumPy | C |
--- ---|---|---|
--- `i8`, `u8` | `int8`, `uint8` | `char`, `uchar` |
--- `i16`, `u16` | `int16`, `uint16` | `short`, `ushort` |
--- `i32`, `u32` | `int32`, `uint32` | `int`, `uint` |
--- `i64`, `u64` | `int64`, `uint64` | `long`, `ulong` |
--- `f32`, `f64` | `float32`, `float64` | `float`, `double` |
--- `f16`, `bf16` | `float16`, `bfloat16` | `half` |
--- `bool` | `bool` | `bool` |
--- `complex64`, `complex128` | The same | |
---
--- An integer type refuses a value that it cannot hold; nothing is rounded or wrapped. `u64` values
--- from 2^63 read as negative integers, as in `string.unpack`, and are printed unsigned. A float type
--- rounds to nearest even. `bool` holds `true` and `false`, in one byte each.
---@alias hpxcl.Type string|hpxcl.Struct

--- Elements to copy, in row-major order: a list of values, nested lists of equal lengths, a string of
--- their bytes, or memory of the same element type.
---@alias hpxcl.Data table|string|hpxcl.Object

--- The lengths of 1 to 8 axes, slowest first, as in NumPy. A number `n` stands for `{ n }`.
---@alias hpxcl.Shape integer|integer[]

--- Over an empty range the first four give 0, 1, `math.huge` and `-math.huge`. A list of those gives a
--- result for each of `fn`'s.
---
--- `"argmin"` and `"argmax"` give the value, then the indices of the first place that has it, the last
--- index varying fastest. They pass over NaNs. A function `(a, b)` must be associative and commutative,
--- and combines numbers, or tables of one form. With nothing to combine, these give nil.
---@alias hpxcl.Reduction "sum"|"product"|"min"|"max"|"argmin"|"argmax"|string[]|function

--- A function `(a, b)` must be associative.
---@alias hpxcl.ScanOperation "sum"|"product"|"min"|"max"|function

--- The last argument of every operation; for a launch, these go in its range.
---@class hpxcl.Options
---@field after? hpxcl.Future|hpxcl.Future[] # Do not start before these have finished, and fail if one fails.
---@field queue? hpxcl.Queue # Run after whatever was given to this queue before.
---@field timed? boolean # Measure the operation, for `future:duration`.

---@class hpxcl.DeviceFilter
---@field backend? "cuda"|"opencl" # Only this back end's.
---@field type? "gpu"|"cpu"|"accelerator" # Only this type.
---@field min_version? string # The least compute capability or OpenCL version, such as `"8.0"`.

---@class hpxcl.GroupOptions
---@field weights? number[] # Each device's share of the work, relative to the others'. They are equal by default, and some may be 0.

---@class hpxcl.DeviceInfo
---@field id string # As `device.id`.
---@field name string # As `device.name`.
---@field vendor string # Who made it.
---@field backend string # As `device.backend`.
---@field type string # As `device.type`.
---@field version string # The compute capability or the OpenCL version, such as `"9.0"`.
---@field driver string # The driver's version.
---@field memory integer # Bytes in all.
---@field max_allocation integer # Most bytes in one buffer.
---@field shared_memory integer # Most bytes of shared (local) memory for one block.
---@field compute_units integer # Multiprocessors or cores.
---@field clock_mhz integer # Their top speed.
---@field max_block integer # Most work-items in one block.
---@field max_block_x integer # Most of them along x.
---@field max_block_y integer # Most of them along y.
---@field max_block_z integer # Most of them along z.
---@field fp64 boolean # Whether it has 64-bit floats.
---@field atomics64 boolean # Whether it has atomic operations on 64-bit elements.

---@class hpxcl.MemoryUse
---@field used integer # Bytes in buffers and in copies of arrays.
---@field pooled integer # Bytes that were freed and are kept for reuse. They give way when needed.
---@field total integer # Bytes that the device has.

---@class hpxcl.Stats
---@field launches integer # Kernels launched.
---@field compiles integer # Programs compiled.
---@field pending integer # Operations that have yet to end.
---@field pooled integer # Bytes of the host's memory that were freed and are kept for reuse, for a second.
---@field uploaded integer # Bytes copied from the host to devices.
---@field downloaded integer # Bytes copied from devices to the host.
---@field sent integer # Bytes sent to nodes.
---@field received integer # Bytes received from nodes.

---@class hpxcl.BufferOptions: hpxcl.Options
---@field zero? boolean # False skips the zeroing, for memory that you are about to overwrite.

---@class hpxcl.WriteOptions: hpxcl.Options
---@field offset? integer # How many elements of the buffer to skip.

---@class hpxcl.ReadOptions: hpxcl.Options
---@field offset? integer # How many elements to skip.
---@field count? integer # How many to read. By default `into.count`, or else all that remain.
---@field into? hpxcl.Buffer # An array to fill, in place of a new one.

---@class hpxcl.SendOptions: hpxcl.Options
---@field src_offset? integer # How many elements of the source to skip.
---@field dst_offset? integer # How many of the destination.
---@field count? integer # How many to copy. By default all that remain of the source.

--- A box of up to three dimensions, as it lies in the source and in the destination. On each side the
--- element at (x, y, z) has the offset `x + y * row + z * slice`. A pitch that is absent or 0 is that
--- of the box alone, tightly packed. If the box has several rows and starts anywhere but the origin,
--- that side's pitch must be given.
---@class hpxcl.Rect: hpxcl.Options
---@field size integer[] # Elements along x, y and z; 1 where left out.
---@field src? integer[] # Where it starts in the source, as offsets along x, y and z.
---@field dst? integer[] # The same for the destination.
---@field src_pitch? integer[] # The source's `{ row, slice }`, in elements.
---@field dst_pitch? integer[] # The same for the destination.
---@field into? hpxcl.Buffer # For `read_rect`: an array to fill.

---@class hpxcl.FileOptions
---@field names? string[] # Reads only these arrays. One that the file lacks raises `not_found`.
---@field type? hpxcl.Type # Reads the file as raw elements of this type, whatever it holds.
---@field shape? hpxcl.Shape # Of raw elements. By default, one axis that reaches the end of the file.
---@field offset? integer # The bytes before the raw elements.

---@class hpxcl.SaveOptions
---@field shape? integer[] # The length of each axis, slowest first; the data's by default. A picture is `{ rows, columns }` for grey, or `{ rows, columns, channels }` with 2 channels for grey and alpha, 3 for RGB and 4 for RGBA.
---@field colormap? "viridis"|"gray" # Makes a picture of `{ rows, columns }` numbers of any real type.
---@field range? number[] # `{ low, high }`, the numbers at the colormap's two ends. By default they are the least and the greatest finite ones.

---@class hpxcl.ProgramOptions
---@field source? string # The text.
---@field file? string # A path to read the text from.
---@field binary? string # What `program:binary` returned.
---@field language? "opencl"|"cuda" # Needed only if the guess from the text or the file's name is wrong.
---@field defines? table<string, string|number|boolean> # Macros.
---@field include? string|string[] # Folders to search for `#include` files.
---@field flags? string|string[] # Passed to the compiler.
---@field names? string|string[] # The C++ template instances to compile, such as `"scale<float>"`.
---@field name? string # For `kernel`: the one that you want.

--- How many work-items to run: `{ nx }`, `{ nx, ny }` or `{ nx, ny, nz }`, with any of these keys. A
--- number `n` stands for `{ n }`. OpenCL C gets exactly this many. CUDA C++ gets whole blocks, so the
--- last may reach past the range, and the kernel must check.
---@class hpxcl.Range: hpxcl.Options
---@field [integer] integer
---@field block? integer|integer[] # Work-items in a block. For OpenCL C it must divide the range.
---@field grid? integer|integer[] # CUDA C++ only: a number of blocks, in place of the work-items.
---@field offset? integer|integer[] # Added to the indices. Not for CUDA C++.
---@field shared? integer # CUDA C++ only: bytes of dynamic shared memory.
---@field device? hpxcl.Device # Where to run.

--- A `Range` without `grid` and `shared`, and for `reduce` without `block`. It has up to 8 counts, or a
--- shape in their place: `{ a.shape, fast = true }`.
---@class hpxcl.LuaRange: hpxcl.Range
---@field precision? "f32"|"f64" # `"f32"` computes with 32-bit floats, which many GPUs do much faster.
---@field fast? boolean # Allows fused multiply-add, reordered sums and approximate division and functions.
---@field seed? integer # For `math.random`. By default it is drawn from the script's generator.
---@field team? integer # A wish for how many threads share each index's inner loops.
---@field into? hpxcl.Variable|hpxcl.Variable[] # For `reduce`: stores the result there, without bringing it to the script. Several results take a list.
---@field check? boolean # Runs `fn` in the interpreter, before the call returns, and looks for races. `HPXCL_CHECK=1` does that for every kernel outside a recording.

--- Where a call returns data at once, `timed` makes the future of the work a second result.
---@class hpxcl.DeviceOptions: hpxcl.Options
---@field device? hpxcl.Device # Where to work on arrays. Otherwise it is the queue's device, that of a buffer among the arguments, or the default one.

---@class hpxcl.ScanOptions: hpxcl.DeviceOptions
---@field exclusive? boolean # Leaves `fn(i)` out of `out[i]`. Not with a function as the operation.
---@field into? hpxcl.Variable # Takes the total. A recording needs it.
---@field precision? "f32"|"f64" # As in a `LuaRange`.
---@field fast? boolean # Likewise.
---@field seed? integer # Likewise.
---@field check? boolean # Likewise.

---@class hpxcl.SortOptions: hpxcl.ArgsortOptions
---@field values? hpxcl.Buffer # Data of the same length, whose elements or rows move with the numbers.

---@class hpxcl.ArgsortOptions: hpxcl.DeviceOptions
---@field descending? boolean # The greatest comes first. NaNs are still last.

---@class hpxcl.AlgorithmOptions: hpxcl.DeviceOptions
---@field into? hpxcl.Buffer # Takes the result, and is returned. It has the result's type and shape, and may be strided or overlap an operand.

---@class hpxcl.MatmulOptions: hpxcl.AlgorithmOptions
---@field alpha? number # Multiplies the product. Default 1.
---@field beta? number # Adds this multiple of what `into` holds. With 0, the default, that is not read.
---@field fast? boolean # Lets an NVIDIA GPU round `f32` factors to the 11 bits of TF32.

---@class hpxcl.FftOptions: hpxcl.AlgorithmOptions
---@field axes? integer|integer[] # The axes to transform; -1 is the last. Default: all.
---@field inverse? boolean # The inverse transform.

---@class hpxcl.ConnectOptions
---@field key? string # The key file's path. By default `HPXCL_KEY`, or else `~/.config/hpxcl/key`.
---@field encrypt? boolean # False, like `HPXCL_ENCRYPT=0`, is for a node that has encryption off.
---@field timeout? number # Seconds without contact after which the node counts as gone; 10 by default.

---@class hpxcl.ClusterOptions: hpxcl.ConnectOptions
---@field nodes? string|string[] # Endpoints, or the path of a host file or of a `--register` folder. By default `HPXCL_NODES`.
---@field count? integer # How many must answer within `timeout`: by default all that are listed, or one from a folder.
---@field timeout? number # Seconds to wait for them; 10 by default. The connections' own stays at 10.

---@class hpxcl.ServeOptions
---@field bind? string # Where to listen; `tcp://127.0.0.1:7070` by default. Port `*` takes a free one.
---@field advertise? string # The host or endpoint that others should use, if it is another.
---@field key? string # The key file's path, as for `connect`. The file is made if there is none.
---@field encrypt? boolean # False sends data in the clear. The key is still checked.
---@field memory? integer|string # The most to use of each device: bytes, or a size such as `"8G"`.
---@field timeout? number # A silent client is dropped after its own `timeout`, or at most this; 300 seconds by default.
---@field grace? number # The seconds that work may go on before it is cancelled: after a signal to `run`, and for writes to published data by a client that has gone. 10 by default.
---@field log? boolean # Report connections and refusals on standard error.

--- A failure at run time. Use it like its message: print it, concatenate it, or call string methods on
--- it. The message starts with the script line that issued the operation.
---@class hpxcl.Error
---@operator concat(any): string
--- Code | Cause |
--- ---|---|
--- `compile` | A kernel did not build |
--- `not_found` | No device, kernel or published object has that name |
--- `unavailable` | A driver, NVRTC or libzip is missing, or a node takes no more work |
--- `unsupported` | hpxcl or this device cannot do that, or lacks the library for `matmul` or `fft` |
--- `out_of_memory` | A device, a node or the host is full |
--- `out_of_range` | A Lua kernel met a bad index, an impossible store or a division by zero |
--- `failed` | A Lua kernel called `error`, or an `assert` in it failed |
--- `cancelled` | A script cancelled the work; or a node did, to stop or because its client had gone |
--- `race` | With `check`, two indices touched one element and one of them wrote it |
--- `device_lost` | The device has failed, and stays so until the process ends |
--- `timeout` | The time limit passed |
--- `deadlock` | Nothing is left that could end the wait |
--- `disconnected` | The connection to a node has ended |
--- `denied` | The key or the encryption setting is not the node's |
--- `limit` | Something is past one of hpxcl's stated limits |
--- `protocol` | The peer runs another version, or sent nonsense |
--- `io` | A file could not be read or written |
---@field code string
--- What happened, in words.
---@field message string
local Error = {}

--- Whatever hpxcl makes is freed by the garbage collector, which knows about device memory, or sooner
--- by `close` or `<close>`. Printing an object never waits. When the Lua state closes, the operations
--- that can still finish do, and tasks that have not ended are dropped with a warning. `os.exit`
--- skips all that, unless its second argument is true.
---@class hpxcl.Object
local Object = {}

--- Stands for work that ends once, with results or with a failure. Dropping a future does not cancel
--- the work.
---@class hpxcl.Future: hpxcl.Object
--- On the future of a `send` or `send_rect`: ends when the data has left the source, which can be well
--- before it arrives.
---@field source_read hpxcl.Future
local Future = {}

--- A GPU or processor, here or on a node, or a group of them. There is one object for each, so `==`
--- compares devices.
---@class hpxcl.Device: hpxcl.Object
--- What `hpxcl.device` takes to find it again, such as `"cuda:0"` or `"tcp://host:7070/cuda:0"`. A
--- group that `hpxcl.group` made has an id such as `"group:0"`, which finds it while it lasts.
---@field id string
--- The model, as its driver calls it.
---@field name string
--- The driver that runs it, on whichever machine it is. A group gives its first member's.
---@field backend "cuda"|"opencl"
--- The kind of hardware; for a group, its first member's.
---@field type "gpu"|"cpu"|"accelerator"
--- False if it, or any member, is reached through a node.
---@field is_local boolean
--- A group's devices, in order; nil for any other device.
---@field members hpxcl.Device[]?
local Device = {}

--- Operations with the same `queue` option run in the order of issue, even if they share no data. On
--- CUDA it is a stream. Transfers overlap with kernels without queues. But a script's kernels on one
--- device run one after another, so give a slow one a queue of its own to let others pass it.
---@class hpxcl.Queue: hpxcl.Object
--- The device that it belongs to.
---@field device hpxcl.Device
local Queue = {}

--- An element of `complex64` or `complex128`, which has `+ - * /` and `==`. Like a struct's, it is a
--- copy. A number, or any table with `re` and `im`, can be stored.
---@class hpxcl.Complex
---@field re number
---@field im number
---@operator add(hpxcl.Complex|number): hpxcl.Complex
---@operator sub(hpxcl.Complex|number): hpxcl.Complex
---@operator mul(hpxcl.Complex|number): hpxcl.Complex
---@operator div(hpxcl.Complex|number): hpxcl.Complex
---@operator unm: hpxcl.Complex
local Complex = {}

--- A struct type. Its elements are read and written as tables, and fields that are left out are zero.
--- Outside a kernel such a table is a copy: `bodies[1].mass = 3` changes nothing, so store the table
--- back. To pass a struct to a C kernel by value, call the type: `Body { mass = 2 }`. If the type has a
--- metatable, that value is a table like its elements.
---@class hpxcl.Struct: hpxcl.Object
---@overload fun(fields: table): any
--- Bytes in one element, with padding.
---@field size integer
--- The alignment in bytes.
---@field alignment integer
--- The fields in order. `offset` is in bytes; `count` is nil for a single value.
---@field fields { name: string, type: hpxcl.Type, count: integer?, offset: integer }[]
local Struct = {}

--- A buffer, an array, or a view of either: elements of one type, along 1 to 8 axes. `#b` is the length
--- of the first. With several axes `b[i]` is the view of a row, so `b[y][x]` is an element. With one,
--- `b[i]` and `b[i] = value` wait for the operations before them, so use them for a few elements, and
--- `read`, `write` or a kernel for many. Outside `1..#b`, reading gives nil and writing raises.
---@class hpxcl.Buffer: hpxcl.Object
---@field [integer] any
---@operator len: integer
--- The element type; a name is in hpxcl's own spelling.
---@field type hpxcl.Type
--- Its size in bytes.
---@field nbytes integer
--- Where a buffer lives. nil for an array.
---@field device hpxcl.Device?
--- A new list of the lengths of its axes. `#b` is the first.
---@field shape integer[]
--- The number of its elements.
---@field count integer
local Buffer = {}

--- A single element, accepted wherever memory of length one is. It lets a result pass from one kernel
--- to the next without a wait, and lets a value change between replays of a recording.
---@class hpxcl.Variable: hpxcl.Object
--- As `buffer.type`.
---@field type hpxcl.Type
--- As `buffer.nbytes`.
---@field nbytes integer
--- Where it lives. nil for one from `hpxcl.variable`.
---@field device hpxcl.Device?
--- Reading or assigning it waits. In a Lua kernel this is the element itself.
---@field value any
local Variable = {}

--- Source or a binary, and what has been built from it for each device.
---@class hpxcl.Program: hpxcl.Object
--- The device that it was made for, if it came from `device:program`.
---@field device hpxcl.Device?
--- What it is written in.
---@field language "opencl"|"cuda"
local Program = {}

--- Call it, as `kernel(range, ...)`, to launch it: see `kernel:launch`.
---@class hpxcl.Kernel: hpxcl.Object
---@overload fun(range: integer|hpxcl.Range, ...: any): hpxcl.Future
--- Its function's name.
---@field name string
--- As `program.device`.
---@field device hpxcl.Device?
local Kernel = {}

--- Call it to run what was recorded, as one operation with one future. That costs much less than
--- issuing the steps: on CUDA it is a graph, and on a node one message.
---@class hpxcl.Recording: hpxcl.Object
---@overload fun(options?: hpxcl.Options): hpxcl.Future
local Recording = {}

--- A connection to a node.
---@class hpxcl.Node: hpxcl.Object
--- Where it is.
---@field endpoint string
local Node = {}

--- A list of nodes.
---@class hpxcl.Cluster
---@field [integer] hpxcl.Node
local Cluster = {}

--- A node inside this script. It serves until it is closed.
---@class hpxcl.Server: hpxcl.Object
--- What clients should connect to.
---@field endpoint string
--- What it listens on, with the real port.
---@field bound string
local Server = {}

--- Lets go of the object now. This is safe at any time, because operations and views hold on to what
--- they use. Any later use raises, apart from another `close`. Devices ignore it.
function Object:close() end

--- Prints the reference entry for an object, a function, or a name such as `"send"` or `"buffer:read"`.
--- Without an argument it lists the entries.
---@param subject? any
function hpxcl.help(subject) end

--- Waits, and returns the results or raises the failure, as often as it is called. If `seconds` pass
--- first it raises `timeout`, and you can wait again.
---@param seconds? number
---@return any ...
function Future:await(seconds) end

--- Tells, without waiting, whether the work has ended, well or badly.
---@return boolean
function Future:ready() end

--- Returns false if the work has ended. Otherwise it asks the work to stop, and returns true.
---
--- Work | What happens |
--- ---|---|
--- An operation that the driver does not have yet | It never starts |
--- A Lua kernel in a loop of unknown length | On CUDA and on a CPU it stops, also in a replay |
--- Other started work, such as a C kernel or a build | It runs on, and may succeed |
--- A task | It is closed where it waits, as by `coroutine.close` |
--- A call of several steps, such as a sort | Each step is cancelled |
--- `all`, `any` | Their members are cancelled too |
--- A timer, a promise, `changed` | It ends |
---
--- What has stopped fails with `cancelled`. That spreads like any failure, so what the work was to
--- write raises until it is written again; but it is never printed as unseen. What a cancelled task
--- was waiting for goes on, unless the task has returned that future.
---
--- ```lua
--- local task = hpxcl.async(function() hpxcl.timer(3600):await() end)
--- print(task:cancel(), select(2, pcall(task.await, task)).code) --> true cancelled
--- ```
---@return boolean
function Future:cancel() end

--- When this future ends, starts a task that calls `on_result` with the results or `on_error` with the
--- failure, and returns that task's future. With no `on_error` a failure passes on.
---@param on_result function
---@param on_error? function
---@return hpxcl.Future
function Future:next(on_result, on_error) end

--- The seconds that the device spent on an operation, or on the steps of a call such as a sort. It must
--- have been issued with `timed = true`.
---@return number
function Future:duration() end

--- Calls `fn(...)` at once in a new *task*, a coroutine that hpxcl resumes whenever what it waits for
--- is there. The future gets what `fn` returns or raises; if that is one future alone, it gets that
--- future's results. In a task, `coroutine.yield()` lets the others have a turn; it takes no values.
---
--- ```lua
--- local task = hpxcl.async(function(n)
---  hpxcl.timer(0.01):await()
---  return n + 1
--- end, 41)
--- print(task:await()) --> 42
--- ```
---@param fn function
---@param ... any
---@return hpxcl.Future
function hpxcl.async(fn, ...) end

--- A future of a list that holds each future's first result. The first failure fails it.
---@param futures hpxcl.Future[]
---@return hpxcl.Future
function hpxcl.all(futures) end

--- A future of the index of whichever ends first, followed by that one's results. If that one failed,
--- so does this.
---@param futures hpxcl.Future[]
---@return hpxcl.Future
function hpxcl.any(futures) end

--- A future that ends when the time has passed.
---@param seconds number
---@return hpxcl.Future
function hpxcl.timer(seconds) end

--- A future that you end yourself, and two functions: `resolve(...)` gives it results, and
--- `reject(failure)` fails it. Only the first of those calls counts, and returns true. Pass the future
--- as `after` to hold an operation back.
---
--- ```lua
--- local go, resolve = hpxcl.promise()
--- local a = hpxcl.array("i32", 2)
--- local filled = a:fill(7, { after = go })
--- print(filled:ready()) --> false
--- resolve()
--- print(a[1]) --> 7
--- ```
---@return hpxcl.Future
---@return function
---@return function
function hpxcl.promise() end

--- Returns when no task or operation is left. A task cannot call it, since it would wait for itself.
function hpxcl.wait() end

--- Advances operations and runs the tasks that can run. If there is nothing to do it sleeps for up to
--- `seconds`, 0 by default. Returns true while there is more work. For programs with their own loop.
---@param seconds? number
---@return boolean
function hpxcl.step(seconds) end

--- A file descriptor for another event loop to watch: call `hpxcl.step` when it is readable. It is the
--- same for the life of the Lua state. Do not read or close it.
---@return integer
function hpxcl.pollfd() end

--- How many seconds that loop may sleep before a timer needs `hpxcl.step`; nil if there is no timer.
---@return number?
function hpxcl.polltimeout() end

--- From now on, a wait in a coroutine that is not hpxcl's calls `waiter(future)`, over and over until
--- the future is ready. The waiter should suspend the coroutine in its own loop's way, or return false
--- to have hpxcl block as usual. nil removes it. `require "hpxcl.luv"` and `require "hpxcl.cqueues"`
--- set one for you.
---@param waiter function?
function hpxcl.set_waiter(waiter) end

--- Finds a device, or raises `not_found` or `unavailable`. With no name it takes the one in the
--- environment variable `HPXCL_DEVICE`, or else this machine's best.
---
--- Name | Device |
--- ---|---|
--- `"cuda"`, `"opencl"` | The best of that back end |
--- `"cuda:1"`, `"opencl:0"` | By its number, from 0 |
--- `"gpu"`, `"cpu"` | The best of that type |
--- `"tcp://host:7070"`, `"host:7070"`, `"ipc://path"` | The best of the node there |
--- `"tcp://host:7070/cuda:0"` | One of that node's, by any name above |
--- `"all"` | The group of this machine's devices of the best kind |
--- `"cluster"` | The group of those of every node in `HPXCL_NODES` |
---@param name? string
---@return hpxcl.Device
function hpxcl.device(name) end

--- Lists the devices of this machine, with the best one first.
---@param filter? hpxcl.DeviceFilter
---@return hpxcl.Device[]
function hpxcl.devices(filter) end

--- Makes one device out of up to 4,096, local or remote; a group among them stands for its members. Its
--- kernels are cut into parts for those members, and each holds only the data that its parts touch. Its
--- buffers refuse `pointer` and `publish`. See [Groups](groups.md).
---@param devices hpxcl.Device[]
---@param options? hpxcl.GroupOptions
---@return hpxcl.Device
function hpxcl.group(devices, options) end

--- Its properties and limits.
---@return hpxcl.DeviceInfo
function Device:info() end

--- How much of its memory hpxcl holds.
---@return hpxcl.MemoryUse
function Device:memory() end

--- Makes a queue on this device.
---@return hpxcl.Queue
function Device:queue() end

--- Waits until the operations issued so far on this device have ended.
function Device:wait() end

--- Cancels the unfinished operations that this script has issued on the device, as `future:cancel`
--- does, and tells whether there were any.
---@return boolean
function Device:cancel() end

--- Waits until the operations given to it so far have ended.
function Queue:wait() end

--- What this Lua state has done so far. Subtract two readings to see what some code costs.
---@return hpxcl.Stats
function hpxcl.stats() end

--- Makes a type with C's layout from a list of `{ name, type }` or `{ name, type, count }`. Its
--- elements have the metatable, in the script and in kernels, and any table with their fields can be
--- stored into one.
---
--- ```lua
--- local Body = hpxcl.struct { { "mass", "f32" }, { "position", "f32", 3 } }
--- local bodies = hpxcl.array(Body, { { mass = 2, position = { 0, 1, 0 } } })
--- print(Body.size, bodies[1].position[2]) --> 16 1.0
---
--- local Vector = {}
--- function Vector.__add(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end
--- local p = hpxcl.array(hpxcl.struct({ { "x", "f32" }, { "y", "f32" } }, Vector), { { x = 1 } })
--- p[1] = p[1] + p[1]
--- print(p[1].x) --> 2.0
--- ```
---@param fields table[]
---@param metatable? table
---@return hpxcl.Struct
function hpxcl.struct(fields, metatable) end

--- Makes a *buffer*, which lives on this device: that many zeros, or a copy of the data, in its shape.
--- On a node, the news that there was no room may come only with the next wait.
---@param type hpxcl.Type
---@param contents integer|hpxcl.Data
---@param options? hpxcl.BufferOptions
---@return hpxcl.Buffer
function Device:buffer(type, contents, options) end

--- Makes an *array*, which lives wherever it is needed. It begins on the host. hpxcl remembers which
--- parts are up to date on which device, and copies just the missing parts when a kernel or the script
--- uses them. A CPU device uses the host's memory as it is.
---@param type hpxcl.Type
---@param contents integer|hpxcl.Data
---@param options? hpxcl.BufferOptions
---@return hpxcl.Buffer
function hpxcl.array(type, contents, options) end

--- Copies all of `data` in. What you do to `data` after the call makes no difference.
---@param data hpxcl.Data
---@param options? hpxcl.WriteOptions
---@return hpxcl.Future
function Buffer:write(data, options) end

--- Copies elements to the host. The future's result is the array that holds them. If that is all of
--- them, it has the same shape. For files there is `hpxcl.read`.
---
--- ```lua
--- local b = hpxcl.device():buffer("i32", { 10, 20, 30, 40 })
--- local middle = b:read({ offset = 1, count = 2 }):await()
--- print(middle[1], #middle) --> 20 2
--- ```
---@param options? hpxcl.ReadOptions
---@return hpxcl.Future
function Buffer:read(options) end

--- Sets every element to `value`.
---@param value number|boolean|table
---@param options? hpxcl.Options
---@return hpxcl.Future
function Buffer:fill(value, options) end

--- Copies elements to other memory of the same type, on any device or machine. The two ranges may
--- overlap. The future ends when the data has arrived; see also `future.source_read`.
---@param destination hpxcl.Buffer|hpxcl.Variable
---@param options? hpxcl.SendOptions
---@return hpxcl.Future
function Buffer:send(destination, options) end

--- Copies a box out of `data` into this buffer.
---@param data hpxcl.Data
---@param rect hpxcl.Rect
---@return hpxcl.Future
function Buffer:write_rect(data, rect) end

--- Copies a box to the host. The future's result is a new array, or `rect.into`.
---
--- ```lua
--- local grid = hpxcl.device():buffer("u8", { 1, 2, 3, 4, 5, 6, 7, 8, 9 })
--- local corner = grid:read_rect({ size = { 2, 2 }, src = { 1, 1 }, src_pitch = { 3 } }):await()
--- print(table.concat(corner:totable(), " ")) --> 5 6 8 9
--- ```
---@param rect hpxcl.Rect
---@return hpxcl.Future
function Buffer:read_rect(rect) end

--- Like `send`, for a box.
---@param destination hpxcl.Buffer
---@param rect hpxcl.Rect
---@return hpxcl.Future
function Buffer:send_rect(destination, rect) end

--- Waits, and returns the elements as a list, or with several axes as nested lists.
---@return table
function Buffer:totable() end

--- Waits, and returns the memory as a string.
---@return string
function Buffer:bytes() end

--- A *view* of the elements or rows from `first` to `last`, by default to the end. It shares the
--- memory, and works wherever the whole would. -1 is the last. An index outside the buffer raises.
---@param first integer
---@param last? integer
---@return hpxcl.Buffer
function Buffer:sub(first, last) end

--- A view with one axis that takes the same bytes as elements of another type.
---@param type hpxcl.Type
---@return hpxcl.Buffer
function Buffer:as(type) end

--- Changes the length of data with one axis: the first elements stay, and new ones are zero. `#b` has
--- the new value straight away. Views and recordings made before can no longer be used. A view cannot
--- be resized, nor can memory that is published or shared with an embedding program.
---@param count integer
---@param options? hpxcl.Options
---@return hpxcl.Future
function Buffer:resize(count, options) end

--- Declares that the contents do not matter, which saves copying an array to a kernel that overwrites
--- it, and clears the mark of a failed write.
---@param options? hpxcl.Options
---@return hpxcl.Future
function Buffer:discard(options) end

--- Waits, and returns what a C library needs to reach local memory: a `CUdeviceptr`, a `cl_mem` or a
--- host address, and the offset in bytes from there. Finish that library's work before hpxcl uses the
--- memory again.
---@return lightuserdata
---@return integer
function Buffer:pointer() end

--- Starts to bring an array to a device, so that it is there when a kernel wants it.
---@param place hpxcl.Device|"host"
---@param options? hpxcl.Options
---@return hpxcl.Future
function Buffer:prefetch(place, options) end

--- The places that have an up-to-date copy of the whole array.
---@return (hpxcl.Device|"host")[]
function Buffer:locations() end

--- Makes a variable on this device: zero, or `value`, or a copy of another variable.
---@param type hpxcl.Type
---@param value? number|boolean|table|hpxcl.Object
---@return hpxcl.Variable
function Device:variable(type, value) end

--- Makes a variable on the host, which follows kernels as an array does.
---@param type hpxcl.Type
---@param value? number|boolean|table|hpxcl.Object
---@return hpxcl.Variable
function hpxcl.variable(type, value) end

--- A future of the value.
---@param options? hpxcl.Options
---@return hpxcl.Future
function Variable:get(options) end

--- Stores a value.
---@param value number|boolean|table
---@param options? hpxcl.Options
---@return hpxcl.Future
function Variable:set(value, options) end

--- Copies the value of another variable, wherever the two are.
---@param other hpxcl.Variable
---@param options? hpxcl.Options
---@return hpxcl.Future
function Variable:assign(other, options) end

--- As `buffer:send`.
---@param destination hpxcl.Buffer|hpxcl.Variable
---@param options? hpxcl.SendOptions
---@return hpxcl.Future
function Variable:send(destination, options) end

--- As `buffer:pointer`.
---@return lightuserdata
---@return integer
function Variable:pointer() end

--- An array of zeros. In a recording it is made once, and each replay zeroes it again. In a kernel
--- it makes an array in shared memory, for that index and its inner loops alone.
---
--- ```lua
--- local grid = hpxcl.zeros("i32", { 2, 3 })
--- grid[2][3] = 7
--- print(#grid, #grid[1], grid:flat()[6]) --> 2 3 7
--- ```
---@param type hpxcl.Type
---@param shape hpxcl.Shape
---@return hpxcl.Buffer
function hpxcl.zeros(type, shape) end

--- The same, as a buffer on this device.
---@param type hpxcl.Type
---@param shape hpxcl.Shape
---@return hpxcl.Buffer
function Device:zeros(type, shape) end

--- A view of the same elements in another shape. One length may be -1, and is then worked out. The data
--- must be contiguous.
---@param shape hpxcl.Shape
---@return hpxcl.Buffer
function Buffer:reshape(shape) end

--- A view with one axis. The data must be contiguous. Offsets, counts and boxes address this view.
---@return hpxcl.Buffer
function Buffer:flat() end

--- A view, with an argument for each of the first axes. A list is `{ first, last, step }`: the ends are
--- as for `sub`, the step is positive, and `{}` is the whole axis. A number picks one index and drops
--- the axis. At least one axis must be left.
---
--- ```lua
--- local a = hpxcl.array("i32", { { 1, 2, 3 }, { 4, 5, 6 } })
--- print(a:slice({}, 2)[2], a:slice({}, { 1, -1, 2 })[1][2]) --> 5 3
--- ```
---@param ... integer|integer[]
---@return hpxcl.Buffer
function Buffer:slice(...) end

--- A view with the axes reversed, or in that order: with `{ 3, 1, 2 }` the third axis comes first.
---@param order? integer[]
---@return hpxcl.Buffer
function Buffer:transpose(order) end

--- New, contiguous memory of the same kind and shape, at once; the values follow in program order. With
--- a type, each is converted as a store would convert it. If one does not fit, reading the copy raises
--- `out_of_range`.
---@param type? hpxcl.Type
---@return hpxcl.Buffer
function Buffer:copy(type) end

--- Waits, and prints the type, the shape and the values: all of up to 100, or else the first and last
--- three along each axis. `tostring` gives the same text, but leaves out values that it would have to
--- wait for.
function Buffer:show() end

--- Reads a `.npy` file or a `.png` picture as a shaped array, and a `.npz` or `.safetensors` file as a
--- table of arrays by name. It tells them by their content, and waits, so other tasks run. Elements
--- come in row-major order and this machine's byte order, and a scalar has the shape `{ 1 }`. A file
--- that is missing, damaged or cut short raises `io`; one of a type that hpxcl lacks, `unsupported`.
---
--- ```lua
--- hpxcl.save("layer.npz", { weights = hpxcl.array("f32", { { 1, 2 }, { 3, 4 } }) })
--- print(hpxcl.read("layer.npz").weights[2][1]) --> 3.0
--- ```
---@param path string
---@param options? hpxcl.FileOptions
---@return any
function hpxcl.read(path, options) end

--- Writes the data as a NumPy `.npy` file, or as a picture if the path ends in `.png`, and waits for
--- that. A table of data by name needs a path that ends in `.npz` or `.safetensors`. Readers see the
--- old file or the new one, never a part. A picture is `u8` or `u16`, top row first, or has a
--- `colormap`.
---@param path string
---@param data hpxcl.Buffer|hpxcl.Variable|table
---@param options? hpxcl.SaveOptions
function hpxcl.save(path, data, options) end

--- Reads a `.npy` file of integers, `f32` or `f64`, and returns an array with one axis, and the file's
--- shape. Booleans become `u8`; a scalar has one element and the shape `{}`. Other types raise
--- `unsupported`.
---
--- ```lua
--- hpxcl.save("matrix.npy", hpxcl.array("f32", { 1, 2, 3, 4, 5, 6 }), { shape = { 2, 3 } })
--- local matrix, shape = hpxcl.load("matrix.npy")
--- print(matrix[4], shape[1], shape[2]) --> 4.0 2 3
--- ```
---@param path string
---@return hpxcl.Buffer
---@return integer[]
function hpxcl.load(path) end

--- `for i in hpxcl.progress(count) do ... end` counts from 1 to `count`. If standard error is a
--- terminal, it shows a bar there with the rate and the time left. A turn counts once the operations
--- issued in it have ended, and after the last turn the loop waits for those that are running.
---@param count integer
---@param label? string
---@return fun(): integer
function hpxcl.progress(count, label) end

--- A monotonic clock, in seconds. Operations return at once, so wait for them before reading it.
---@return number
function hpxcl.clock() end

--- Makes a program from source text, or from a table that has `file` or `binary`. Nothing is compiled
--- until a device needs it; that first launch blocks, and the result is kept on disk for later runs.
--- OpenCL C works on all devices, CUDA C++ on CUDA alone. OpenCL C that CUDA cannot run exactly raises
--- `unsupported` there.
---@param source string|hpxcl.ProgramOptions
---@param options? hpxcl.ProgramOptions
---@return hpxcl.Program
function hpxcl.program(source, options) end

--- Makes a program and returns its kernel. If it has several, choose one with `name`.
---@param source string|hpxcl.ProgramOptions
---@param options? hpxcl.ProgramOptions
---@return hpxcl.Kernel
function hpxcl.kernel(source, options) end

--- Like `hpxcl.program`, but compiles now, and its kernels run on this device by default.
---@param source string|hpxcl.ProgramOptions
---@param options? hpxcl.ProgramOptions
---@return hpxcl.Program
function Device:program(source, options) end

--- Like `hpxcl.kernel`, but compiles now, and the kernel runs on this device by default.
---@param source string|hpxcl.ProgramOptions
---@param options? hpxcl.ProgramOptions
---@return hpxcl.Kernel
function Device:kernel(source, options) end

--- Compiles for a device in the background, so that the first launch does not have to. The future's
--- result is the program.
---@param device? hpxcl.Device
---@return hpxcl.Future
function Program:build(device) end

--- The compiled program with its signatures, for `hpxcl.program { binary = ... }` to load.
---@param device? hpxcl.Device
---@return string
function Program:binary(device) end

--- One of its kernels. The name can be left out if there is only one.
---@param name? string
---@return hpxcl.Kernel
function Program:kernel(name) end

--- A `__constant__` or `__device__` variable of CUDA C++, as a buffer with one axis. `type` must suit
--- its elements, as for a pointer parameter. Launches of the program's kernels keep their order with
--- whatever reads and writes the buffer. Each device has its own copy; the default is the program's
--- device, or else `hpxcl.device()`. For OpenCL C it raises `unsupported`.
---@param name string
---@param type hpxcl.Type
---@param device? hpxcl.Device
---@return hpxcl.Buffer
function Program:variable(name, type, device) end

--- Runs the kernel over a range. Each argument is checked against its parameter, and a mismatch raises
--- with the parameter's name.
---
--- Parameter | Argument |
--- ---|---|
--- A number type, `half` or `__nv_bfloat16` | A number that it can hold |
--- `float3`, `half2` and the like | A list of that many numbers |
--- A struct | The struct type called with a table |
--- `T *` | A buffer, array or variable of `T`, which the launch reads and writes |
--- `const T *` | The same, only read, so that readers can run together |
--- `float4 *` and the like | Elements of the vector's scalar type |
--- A pointer to a struct | Elements of a struct type with the same numbers at the same places |
--- `char *`, `bool *` | `i8`, `u8` or `bool` |
--- `half *` | `f16` or `u16` |
--- `uchar *`, `ushort *` | Also `bool`; also `f16` and `bf16` |
--- `float2 *`, `double2 *` | Also `complex64`; also `complex128` |
--- `void *` | Any type |
--- `__local T *` | `hpxcl.scratch(bytes)` |
---
--- A struct's fields may be named and grouped in any way, and may fill the kernel's padding, as they
--- must before a vector: `struct { float a; float2 b; }` takes four `f32`. Unions, enums, pointers and
--- members named like `pad` or `unused` take anything. If a struct has bit-fields, base classes,
--- template arguments or a length that is not a literal or a macro, only its size is checked.
---
--- The device is the first of these that there is: the range's `device` or `queue`, the kernel's own,
--- that of the first buffer or device variable passed, `hpxcl.device()`. Arrays are brought there;
--- buffers must be there already.
---
--- ```lua
--- local add = hpxcl.kernel [[
---  __kernel void add(__global int *x, int amount) { x[get_global_id(0)] += amount; }]]
--- local x = hpxcl.array("i32", { 1, 2, 3 })
--- add(#x, x, 10)
--- print(x[3]) --> 13
--- ```
---@param range integer|hpxcl.Range
---@param ... any
---@return hpxcl.Future
function Kernel:launch(range, ...) end

--- Remembers an argument, by position or by name, for launches of this object that give only a range.
--- Returns the kernel.
---@param parameter integer|string
---@param value any
---@return hpxcl.Kernel
function Kernel:set_arg(parameter, value) end

--- The kernel's parameters, as the compiler saw them.
---@return { name: string?, type: string, pointer: boolean, const: boolean }[]
function Kernel:signature() end

--- Asks for that much memory for each block, as the argument of a `__local` pointer.
---@param bytes integer
---@return userdata
function hpxcl.scratch(bytes) end

--- Calls `fn`, and notes the operations that it issues without running them: launches, fills, writes,
--- sends, reductions `into` a variable and the algorithms that do not wait, all on one device or group.
--- Inside `fn` you cannot wait, yield or use `after`. Each replay uses the same numbers and objects, so
--- keep whatever varies in a variable.
---
--- The Lua in `fn` is not replayed: if it swaps two buffers, as in `a, b = b, a`, every replay still
--- reads and writes the same ones. Record two such steps, after which the buffers are back in place.
--- What a finalizer issues meanwhile is not recorded, and runs as usual.
---
--- ```lua
--- local x = hpxcl.device():buffer("f64", { 1 })
--- local double = hpxcl.record(function()
---  hpxcl.parallel_for(#x, function(i) x[i] = 2 * x[i] end)
--- end)
--- for _ = 1, 10 do double() end
--- print(x[1]) --> 1024.0
--- ```
---@param fn function
---@return hpxcl.Recording
function hpxcl.record(fn) end

--- Compiles `fn` for a device, and calls it there once for each index of the range, counting from 1.
--- The calls run at the same time and in no set order.
---
--- Whatever `fn` uses from outside is passed at each launch: numbers and booleans as they are then;
--- buffers, arrays and variables by reference; also strings, tables, and other Lua functions. It is
--- compiled again only when the types of those change. The device is picked as in `kernel:launch`.
---
--- Arithmetic is Lua's own, on 64-bit integers and floats, and every index is checked: a fault fails
--- the future with `out_of_range` and the line, and `error` or `assert` with `failed`. Lua that a
--- device cannot run, such as building strings, raises `compile` and says why.
---
--- Inside a kernel, `parallel_for` and `reduce` share their range among a team of threads. There the
--- range takes only counts and `offset`.
---
--- ```lua
--- local x, a = hpxcl.array("f32", { 1, 2, 3 }), 10
--- hpxcl.parallel_for(#x, function(i) x[i] = a * x[i] end)
--- print(x[2]) --> 20.0
--- ```
---@param range integer|hpxcl.LuaRange
---@param fn function
---@return hpxcl.Future
function hpxcl.parallel_for(range, fn) end

--- Calls `fn` as `parallel_for` does, and combines the numbers that it returns. The order of combining
--- is fixed for a device, so a sum of floats comes out the same each time.
---
--- ```lua
--- print(hpxcl.reduce(100, "sum", function(i) return i end):await()) --> 5050
--- ```
---@param range integer|hpxcl.LuaRange
---@param operation hpxcl.Reduction
---@param fn function
---@return hpxcl.Future
function hpxcl.reduce(range, operation, fn) end

--- Adds to `buffer[index]` and returns what was there before. In a kernel, no other call can come
--- between the two. `buffer` may be a row, such as `a[y]`.
---@param buffer hpxcl.Buffer|hpxcl.Variable
---@param index integer
---@param value number
---@return number
function hpxcl.atomic_add(buffer, index, value) end

--- The same, keeping the lesser of the element and `value`. In `u64` data both count as unsigned.
---@param buffer hpxcl.Buffer|hpxcl.Variable
---@param index integer
---@param value number
---@return number
function hpxcl.atomic_min(buffer, index, value) end

--- The same, keeping the greater.
---@param buffer hpxcl.Buffer|hpxcl.Variable
---@param index integer
---@param value number
---@return number
function hpxcl.atomic_max(buffer, index, value) end

--- The same, storing `value`.
---@param buffer hpxcl.Buffer|hpxcl.Variable
---@param index integer
---@param value number
---@return number
function hpxcl.atomic_exchange(buffer, index, value) end

--- The same, storing `value` only if the element is `wanted`. Floats are compared as they are
--- stored, bit for bit.
---@param buffer hpxcl.Buffer|hpxcl.Variable
---@param index integer
---@param wanted number
---@param value number
---@return number
function hpxcl.atomic_cas(buffer, index, wanted, value) end

--- A new array, shaped like the range, that holds what the kernel `fn` returns for each index. It comes
--- at once; with `timed`, the launch's future is a second result.
---
--- ```lua
--- local squares = hpxcl.tabulate("i32", { 2, 3 }, function(y, x) return y * x * x end)
--- print(squares[2][3]) --> 18
--- ```
---@param type hpxcl.Type
---@param range integer|hpxcl.LuaRange
---@param fn function
---@return hpxcl.Buffer
---@return hpxcl.Future?
function hpxcl.tabulate(type, range, fn) end

--- Says how `fn` would run over the range, without running it: how indices are laid over threads, which
--- checks remain on the device and on which lines, and what may make it faster.
---@param range integer|hpxcl.LuaRange
---@param fn function
---@return string
function hpxcl.explain(range, fn) end

--- The OpenCL C that `fn` is turned into. The range supplies the dimensions, precision and device.
---@param fn function
---@param range? integer|hpxcl.LuaRange
---@return string
function hpxcl.source(fn, range) end

--- Stores `fn(1) op ... op fn(i)` in each `out[i]`, and gives the total. `fn` is a kernel, and may read
--- `out[i]`.
---
--- ```lua
--- local out = hpxcl.zeros("i32", 4)
--- print(hpxcl.scan(out, "sum", function(i) return i end):await(), out[3]) --> 10 6
--- ```
---@param out hpxcl.Buffer
---@param operation hpxcl.ScanOperation
---@param fn function
---@param options? hpxcl.ScanOptions
---@return hpxcl.Future
function hpxcl.scan(out, operation, fn, options) end

--- A future of the array of what the kernel `fn` returns other than nil, in the order of its one index.
--- It cannot be recorded.
---
--- ```lua
--- local even = hpxcl.collect("i32", 9, function(i) return i % 2 == 0 and i or nil end):await()
--- print(#even, even[4]) --> 4 8
--- ```
---@param type hpxcl.Type
---@param range integer|hpxcl.LuaRange
---@param fn function
---@return hpxcl.Future
function hpxcl.collect(type, range, fn) end

--- Sorts data with one axis, in place. Equal numbers keep their order, and NaNs come last.
---@param options? hpxcl.SortOptions
---@return hpxcl.Future
function Buffer:sort(options) end

--- The indices that would sort it, as `i64`, at once and in the same kind of memory.
---@param options? hpxcl.ArgsortOptions
---@return hpxcl.Buffer
---@return hpxcl.Future?
function Buffer:argsort(options) end

--- Waits, and returns the sum of all elements. With an axis, of which -1 is the last, it returns at
--- once the same kind of memory without that axis, or one element if there is no other. Its type is
--- `f32` for 16-bit floats, and `i64` for booleans and for integers other than `u64`.
---
--- ```lua
--- local a = hpxcl.array("i8", { { 1, 2 }, { 3, 4 } })
--- print(a:sum(), a:sum(1)[2]) --> 10 6
--- ```
---@param axis? integer
---@param options? hpxcl.DeviceOptions
---@return any
---@return hpxcl.Future?
function Buffer:sum(axis, options) end

--- The same for the mean, which is `f64` for integers and booleans.
---@param axis? integer
---@param options? hpxcl.DeviceOptions
---@return any
---@return hpxcl.Future?
function Buffer:mean(axis, options) end

--- The same for the least, in the data's own type. It is NaN if any element is. With no elements it
--- raises.
---@param axis? integer
---@param options? hpxcl.DeviceOptions
---@return any
---@return hpxcl.Future?
function Buffer:min(axis, options) end

--- The same for the greatest.
---@param axis? integer
---@param options? hpxcl.DeviceOptions
---@return any
---@return hpxcl.Future?
function Buffer:max(axis, options) end

--- Waits, and returns the indices of the first least element, or of the first NaN if there is one.
---@param options? hpxcl.DeviceOptions
---@return integer ...
function Buffer:argmin(options) end

--- The same for the greatest.
---@param options? hpxcl.DeviceOptions
---@return integer ...
function Buffer:argmax(options) end

--- The matrix product, at once, in the same kind of memory as `a`; the values follow in program order.
--- Both have one type: `f32`, `f64`, or `f16` or `bf16`, which are summed in `f32`.
---
--- Shapes go together as in NumPy: data with one axis is a row on the left and a column on the right,
--- and axes before the last two are a stack, in which a missing axis or one of length 1 repeats. Two
--- vectors give one element. It raises `unsupported` if the device's library is not installed.
---
--- ```lua
--- local a = hpxcl.array("f32", { { 1, 2 }, { 3, 4 } })
--- print(hpxcl.matmul(a, a:transpose())[2][1], hpxcl.matmul(a, a[1])[2]) --> 11.0 11.0
--- ```
---@param a hpxcl.Buffer
---@param b hpxcl.Buffer
---@param options? hpxcl.MatmulOptions
---@return hpxcl.Buffer
---@return hpxcl.Future?
function hpxcl.matmul(a, b, options) end

--- The discrete Fourier transform, at once, with the shape of `a` and in the same kind of memory. As in
--- NumPy's `fftn`, frequency 0 comes first, and only the inverse is divided by the number of points.
--- The result is `complex64` for that type and for floats of up to 32 bits, and else `complex128`. It
--- raises `unsupported` if the device's library is not installed.
---
--- ```lua
--- local spectrum = hpxcl.fft(hpxcl.array("f64", { 1, 2, 3, 4 }))
--- print(spectrum[2], hpxcl.fft(spectrum, { inverse = true })[3].re) --> -2.0+2.0i 3.0
--- ```
---@param a hpxcl.Buffer
---@param options? hpxcl.FftOptions
---@return hpxcl.Buffer
---@return hpxcl.Future?
function hpxcl.fft(a, options) end

--- Opens a connection to the *node* at `tcp://host:port` or `ipc://path`: a process that runs
--- `hpxcl serve`. Both sides must have the same key, or this raises `denied`. Once a connection has
--- ended, all that was made through it raises `disconnected`, even after you connect again.
---@param endpoint string
---@param options? hpxcl.ConnectOptions
---@return hpxcl.Node
function hpxcl.connect(endpoint, options) end

--- Lists the node's devices, with the best one first.
---@param filter? hpxcl.DeviceFilter
---@return hpxcl.Device[]
function Node:devices(filter) end

--- One of them, named as for `hpxcl.device`; by default the best.
---@param name? string
---@return hpxcl.Device
function Node:device(name) end

--- What `hpxcl status` shows: the node's `version`, `host`, `pid` and `uptime`, and lists of its
--- `devices`, its `clients` and what is `published`. A client has `pending` requests, of which `queued`
--- have not started; `age` is the seconds that its oldest running operation has had, or 0. One that is
--- no longer `connected` is listed until its work has ended.
---@return table
function Node:status() end

--- Lets the issued work finish, fetches any part of an array that exists only there, and disconnects.
function Node:close() end

--- Connects to many nodes at once.
---@param options? hpxcl.ClusterOptions
---@return hpxcl.Cluster
function hpxcl.cluster(options) end

--- The devices of all of its nodes.
---@param filter? hpxcl.DeviceFilter
---@return hpxcl.Device[]
function Cluster:devices(filter) end

--- Closes all of its nodes, as `<close>` does.
function Cluster:close() end

--- Makes this script a node as well. Requests are answered whenever the script waits. Anyone who holds
--- the key can run native code in this process.
---@param options? hpxcl.ServeOptions
---@return hpxcl.Server
function hpxcl.serve(options) end

--- Calls `on_ready`, then serves until SIGTERM or SIGINT, gives the accepted work its `grace`, cancels
--- the rest, and closes. It raises `device_lost` if a device fails.
---@param on_ready? function
function Server:run(on_ready) end

--- Leaves a buffer on its node for other scripts, even after this one has ended, and returns its
--- address. It first waits for the operations on it. A name that is in use raises. To publish what is
--- on a local device, call `hpxcl.serve` first.
---
--- Between scripts, operations happen in the order in which they reach the node; so await a write
--- before you tell another script to read.
---@param name? string
---@return string
function Buffer:publish(name) end

--- The same for a variable.
---@param name? string
---@return string
function Variable:publish(name) end

--- The same for a program.
---@param name? string
---@return string
function Program:publish(name) end

--- The same for a kernel.
---@param name? string
---@return string
function Kernel:publish(name) end

--- The buffer, variable, program or kernel that was published under this address.
---@param address string
---@return any
function hpxcl.open(address) end

--- The same, by its name on this node.
---@param name string
---@return any
function Node:open(name) end

--- The names of what is published there, sorted.
---@return string[]
function Node:published() end

--- Frees the name. Scripts that have opened the object can go on using it.
---@param name string
function Node:unpublish(name) end

--- For a published variable: a future of its value, as soon as that is something other than `old`.
---@param old number|table
---@return hpxcl.Future
function Variable:changed(old) end

return hpxcl
