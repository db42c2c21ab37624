return [=[
# Kernels in Lua

## hpxcl.parallel_for(range: integer|LuaRange, fn: function): Future
Compiles `fn` for a device, and calls it there once for each index of the range, counting from 1.
The calls run at the same time and in no set order.

Whatever `fn` uses from outside is passed at each launch: numbers and booleans as they are then;
buffers, arrays and variables by reference; also strings, tables, and other Lua functions. It is
compiled again only when the types of those change. The device is picked as in `kernel:launch`.

Arithmetic is Lua's own, on 64-bit integers and floats, and every index is checked: a fault fails
the future with `out_of_range` and the line, and `error` or `assert` with `failed`. Lua that a
device cannot run, such as building strings, raises `compile` and says why.

Inside a kernel, `parallel_for` and `reduce` share their range among a team of threads. There the
range takes only counts and `offset`.

```lua
local x, a = hpxcl.array("f32", { 1, 2, 3 }), 10
hpxcl.parallel_for(#x, function(i) x[i] = a * x[i] end)
print(x[2]) --> 20.0
```

## hpxcl.reduce(range: integer|LuaRange, operation: Reduction, fn: function): Future
Calls `fn` as `parallel_for` does, and combines the numbers that it returns. The order of combining
is fixed for a device, so a sum of floats comes out the same each time.

```lua
print(hpxcl.reduce(100, "sum", function(i) return i end):await()) --> 5050
```

## alias Reduction = "sum"|"product"|"min"|"max"|"argmin"|"argmax"|string[]|function
Over an empty range the first four give 0, 1, `math.huge` and `-math.huge`. A list of those gives a
result for each of `fn`'s.

`"argmin"` and `"argmax"` give the value, then the indices of the first place that has it, the last
index varying fastest. They pass over NaNs. A function `(a, b)` must be associative and commutative,
and combines numbers, or tables of one form. With nothing to combine, these give nil.

## record LuaRange: Range
A `Range` without `grid` and `shared`, and for `reduce` without `block`. It has up to 8 counts, or a
shape in their place: `{ a.shape, fast = true }`.

- `precision?: "f32"|"f64"` `"f32"` computes with 32-bit floats, which many GPUs do much faster.
- `fast?: boolean` Allows fused multiply-add, reordered sums and approximate division and functions.
- `seed?: integer` For `math.random`. By default it is drawn from the script's generator.
- `team?: integer` A wish for how many threads share each index's inner loops.
- `into?: Variable|Variable[]` For `reduce`: stores the result there, without bringing it to the
  script. Several results take a list.
- `check?: boolean` Runs `fn` in the interpreter, before the call returns, and looks for races.
  `HPXCL_CHECK=1` does that for every kernel outside a recording.

## hpxcl.atomic_add(buffer: Buffer|Variable, index: integer, value: number): number
Adds to `buffer[index]` and returns what was there before. In a kernel, no other call can come
between the two. `buffer` may be a row, such as `a[y]`.

## hpxcl.atomic_min(buffer: Buffer|Variable, index: integer, value: number): number
The same, keeping the lesser of the element and `value`. In `u64` data both count as unsigned.

## hpxcl.atomic_max(buffer: Buffer|Variable, index: integer, value: number): number
The same, keeping the greater.

## hpxcl.atomic_exchange(buffer: Buffer|Variable, index: integer, value: number): number
The same, storing `value`.

## hpxcl.atomic_cas(buffer: Buffer|Variable, index: integer, wanted: number, value: number): number
The same, storing `value` only if the element is `wanted`. Floats are compared as they are
stored, bit for bit.

## hpxcl.tabulate(type: Type, range: integer|LuaRange, fn: function): Buffer, Future?
A new array, shaped like the range, that holds what the kernel `fn` returns for each index. It comes
at once; with `timed`, the launch's future is a second result.

```lua
local squares = hpxcl.tabulate("i32", { 2, 3 }, function(y, x) return y * x * x end)
print(squares[2][3]) --> 18
```

## hpxcl.explain(range: integer|LuaRange, fn: function): string
Says how `fn` would run over the range, without running it: how indices are laid over threads, which
checks remain on the device and on which lines, and what may make it faster.

## hpxcl.source(fn: function, range?: integer|LuaRange): string
The OpenCL C that `fn` is turned into. The range supplies the dimensions, precision and device.
]=]
