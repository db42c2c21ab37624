return [=[
# Buffers, arrays and variables

## alias Type = string|Struct
An element type: a struct, or one of these names in any of its spellings.

| hpxcl | NumPy | C |
|---|---|---|
| `i8`, `u8` | `int8`, `uint8` | `char`, `uchar` |
| `i16`, `u16` | `int16`, `uint16` | `short`, `ushort` |
| `i32`, `u32` | `int32`, `uint32` | `int`, `uint` |
| `i64`, `u64` | `int64`, `uint64` | `long`, `ulong` |
| `f32`, `f64` | `float32`, `float64` | `float`, `double` |
| `f16`, `bf16` | `float16`, `bfloat16` | `half` |
| `bool` | `bool` | `bool` |
| `complex64`, `complex128` | The same | |

An integer type refuses a value that it cannot hold; nothing is rounded or wrapped. `u64` values
from 2^63 read as negative integers, as in `string.unpack`, and are printed unsigned. A float type
rounds to nearest even. `bool` holds `true` and `false`, in one byte each.

## class Complex
An element of `complex64` or `complex128`, which has `+ - * /` and `==`. Like a struct's, it is a
copy. A number, or any table with `re` and `im`, can be stored.
@field re number
@field im number
@operator add(Complex|number): Complex
@operator sub(Complex|number): Complex
@operator mul(Complex|number): Complex
@operator div(Complex|number): Complex
@operator unm: Complex

## alias Data = table|string|Buffer|Variable
Elements to copy, in row-major order: a list of values, nested lists of equal lengths, a string of
their bytes, or memory of the same element type.

## hpxcl.struct(fields: table[], metatable?: table): Struct
Makes a type with C's layout from a list of `{ name, type }` or `{ name, type, count }`. Its
elements have the metatable, in the script and in kernels, and any table with their fields can be
stored into one.

```lua
local Body = hpxcl.struct { { "mass", "f32" }, { "position", "f32", 3 } }
local bodies = hpxcl.array(Body, { { mass = 2, position = { 0, 1, 0 } } })
print(Body.size, bodies[1].position[2]) --> 16 1.0

local Vector = {}
function Vector.__add(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end
local p = hpxcl.array(hpxcl.struct({ { "x", "f32" }, { "y", "f32" } }, Vector), { { x = 1 } })
p[1] = p[1] + p[1]
print(p[1].x) --> 2.0
```

## class Struct: Object
A struct type. Its elements are read and written as tables, and fields that are left out are zero.
Outside a kernel such a table is a copy: `bodies[1].mass = 3` changes nothing, so store the table
back. To pass a struct to a C kernel by value, call the type: `Body { mass = 2 }`. If the type has a
metatable, that value is a table like its elements.
@overload fun(fields: table): any

## struct.size: integer
Bytes in one element, with padding.

## struct.alignment: integer
The alignment in bytes.

## struct.fields: { name: string, type: Type, count: integer?, offset: integer }[]
The fields in order. `offset` is in bytes; `count` is nil for a single value.

## device:buffer(type: Type, contents: integer|Data, options?: BufferOptions): Buffer
Makes a *buffer*, which lives on this device: that many zeros, or a copy of the data, in its shape.
On a node, the news that there was no room may come only with the next wait.

## hpxcl.array(type: Type, contents: integer|Data, options?: BufferOptions): Buffer
Makes an *array*, which lives wherever it is needed. It begins on the host. hpxcl remembers which
parts are up to date on which device, and copies just the missing parts when a kernel or the script
uses them. A CPU device uses the host's memory as it is.

## record BufferOptions: Options
- `zero?: boolean` False skips the zeroing, for memory that you are about to overwrite.

## class Buffer: Object
A buffer, an array, or a view of either: elements of one type, along 1 to 8 axes. `#b` is the length
of the first. With several axes `b[i]` is the view of a row, so `b[y][x]` is an element. With one,
`b[i]` and `b[i] = value` wait for the operations before them, so use them for a few elements, and
`read`, `write` or a kernel for many. Outside `1..#b`, reading gives nil and writing raises.
@field [integer] any
@operator len: integer

## buffer.type: Type
The element type; a name is in hpxcl's own spelling.

## buffer.nbytes: integer
Its size in bytes.

## buffer.device: Device?
Where a buffer lives. nil for an array.

## buffer:write(data: Data, options?: WriteOptions): Future
Copies all of `data` in. What you do to `data` after the call makes no difference.

## record WriteOptions: Options
- `offset?: integer` How many elements of the buffer to skip.

## buffer:read(options?: ReadOptions): Future
Copies elements to the host. The future's result is the array that holds them. If that is all of
them, it has the same shape. For files there is `hpxcl.read`.

```lua
local b = hpxcl.device():buffer("i32", { 10, 20, 30, 40 })
local middle = b:read({ offset = 1, count = 2 }):await()
print(middle[1], #middle) --> 20 2
```

## record ReadOptions: Options
- `offset?: integer` How many elements to skip.
- `count?: integer` How many to read. By default `into.count`, or else all that remain.
- `into?: Buffer` An array to fill, in place of a new one.

## buffer:fill(value: number|boolean|table, options?: Options): Future
Sets every element to `value`.

## buffer:send(destination: Buffer|Variable, options?: SendOptions): Future
Copies elements to other memory of the same type, on any device or machine. The two ranges may
overlap. The future ends when the data has arrived; see also `future.source_read`.

## record SendOptions: Options
- `src_offset?: integer` How many elements of the source to skip.
- `dst_offset?: integer` How many of the destination.
- `count?: integer` How many to copy. By default all that remain of the source.

## buffer:write_rect(data: Data, rect: Rect): Future
Copies a box out of `data` into this buffer.

## buffer:read_rect(rect: Rect): Future
Copies a box to the host. The future's result is a new array, or `rect.into`.

```lua
local grid = hpxcl.device():buffer("u8", { 1, 2, 3, 4, 5, 6, 7, 8, 9 })
local corner = grid:read_rect({ size = { 2, 2 }, src = { 1, 1 }, src_pitch = { 3 } }):await()
print(table.concat(corner:totable(), " ")) --> 5 6 8 9
```

## buffer:send_rect(destination: Buffer, rect: Rect): Future
Like `send`, for a box.

## record Rect: Options
A box of up to three dimensions, as it lies in the source and in the destination. On each side the
element at (x, y, z) has the offset `x + y * row + z * slice`. A pitch that is absent or 0 is that
of the box alone, tightly packed. If the box has several rows and starts anywhere but the origin,
that side's pitch must be given.

- `size: integer[]` Elements along x, y and z; 1 where left out.
- `src?: integer[]` Where it starts in the source, as offsets along x, y and z.
- `dst?: integer[]` The same for the destination.
- `src_pitch?: integer[]` The source's `{ row, slice }`, in elements.
- `dst_pitch?: integer[]` The same for the destination.
- `into?: Buffer` For `read_rect`: an array to fill.

## buffer:totable(): table
Waits, and returns the elements as a list, or with several axes as nested lists.

## buffer:bytes(): string
Waits, and returns the memory as a string.

## buffer:sub(first: integer, last?: integer): Buffer
A *view* of the elements or rows from `first` to `last`, by default to the end. It shares the
memory, and works wherever the whole would. -1 is the last. An index outside the buffer raises.

## buffer:as(type: Type): Buffer
A view with one axis that takes the same bytes as elements of another type.

## buffer:resize(count: integer, options?: Options): Future
Changes the length of data with one axis: the first elements stay, and new ones are zero. `#b` has
the new value straight away. Views and recordings made before can no longer be used. A view cannot
be resized, nor can memory that is published or shared with an embedding program.

## buffer:discard(options?: Options): Future
Declares that the contents do not matter, which saves copying an array to a kernel that overwrites
it, and clears the mark of a failed write.

## buffer:pointer(): lightuserdata, integer
Waits, and returns what a C library needs to reach local memory: a `CUdeviceptr`, a `cl_mem` or a
host address, and the offset in bytes from there. Finish that library's work before hpxcl uses the
memory again.

## buffer:prefetch(place: Device|"host", options?: Options): Future
Starts to bring an array to a device, so that it is there when a kernel wants it.

## buffer:locations(): (Device|"host")[]
The places that have an up-to-date copy of the whole array.

## device:variable(type: Type, value?: number|boolean|table|Variable): Variable
Makes a variable on this device: zero, or `value`, or a copy of another variable.

## hpxcl.variable(type: Type, value?: number|boolean|table|Variable): Variable
Makes a variable on the host, which follows kernels as an array does.

## class Variable: Object
A single element, accepted wherever memory of length one is. It lets a result pass from one kernel
to the next without a wait, and lets a value change between replays of a recording.

## variable.type: Type
As `buffer.type`.

## variable.nbytes: integer
As `buffer.nbytes`.

## variable.device: Device?
Where it lives. nil for one from `hpxcl.variable`.

## variable.value: any
Reading or assigning it waits. In a Lua kernel this is the element itself.

## variable:get(options?: Options): Future
A future of the value.

## variable:set(value: number|boolean|table, options?: Options): Future
Stores a value.

## variable:assign(other: Variable, options?: Options): Future
Copies the value of another variable, wherever the two are.

## variable:send(destination: Buffer|Variable, options?: SendOptions): Future
As `buffer:send`.

## variable:pointer(): lightuserdata, integer
As `buffer:pointer`.
]=]
