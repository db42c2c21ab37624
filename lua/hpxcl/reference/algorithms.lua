return [=[
# Algorithms

## record DeviceOptions: Options
Where a call returns data at once, `timed` makes the future of the work a second result.

- `device?: Device` Where to work on arrays. Otherwise it is the queue's device, that of a buffer
  among the arguments, or the default one.

## hpxcl.scan(out: Buffer, operation: ScanOperation, fn: function, options?: ScanOptions): Future
Stores `fn(1) op ... op fn(i)` in each `out[i]`, and gives the total. `fn` is a kernel, and may read
`out[i]`.

```lua
local out = hpxcl.zeros("i32", 4)
print(hpxcl.scan(out, "sum", function(i) return i end):await(), out[3]) --> 10 6
```

## alias ScanOperation = "sum"|"product"|"min"|"max"|function
A function `(a, b)` must be associative.

## record ScanOptions: DeviceOptions
- `exclusive?: boolean` Leaves `fn(i)` out of `out[i]`. Not with a function as the operation.
- `into?: Variable` Takes the total. A recording needs it.
- `precision?: "f32"|"f64"` As in a `LuaRange`.
- `fast?: boolean` Likewise.
- `seed?: integer` Likewise.
- `check?: boolean` Likewise.

## hpxcl.collect(type: Type, range: integer|LuaRange, fn: function): Future
A future of the array of what the kernel `fn` returns other than nil, in the order of its one index.
It cannot be recorded.

```lua
local even = hpxcl.collect("i32", 9, function(i) return i % 2 == 0 and i or nil end):await()
print(#even, even[4]) --> 4 8
```

## buffer:sort(options?: SortOptions): Future
Sorts data with one axis, in place. Equal numbers keep their order, and NaNs come last.

## record SortOptions: ArgsortOptions
- `values?: Buffer` Data of the same length, whose elements or rows move with the numbers.

## buffer:argsort(options?: ArgsortOptions): Buffer, Future?
The indices that would sort it, as `i64`, at once and in the same kind of memory.

## record ArgsortOptions: DeviceOptions
- `descending?: boolean` The greatest comes first. NaNs are still last.

## buffer:sum(axis?: integer, options?: DeviceOptions): any, Future?
Waits, and returns the sum of all elements. With an axis, of which -1 is the last, it returns at
once the same kind of memory without that axis, or one element if there is no other. Its type is
`f32` for 16-bit floats, and `i64` for booleans and for integers other than `u64`.

```lua
local a = hpxcl.array("i8", { { 1, 2 }, { 3, 4 } })
print(a:sum(), a:sum(1)[2]) --> 10 6
```

## buffer:mean(axis?: integer, options?: DeviceOptions): any, Future?
The same for the mean, which is `f64` for integers and booleans.

## buffer:min(axis?: integer, options?: DeviceOptions): any, Future?
The same for the least, in the data's own type. It is NaN if any element is. With no elements it
raises.

## buffer:max(axis?: integer, options?: DeviceOptions): any, Future?
The same for the greatest.

## buffer:argmin(options?: DeviceOptions): integer ...
Waits, and returns the indices of the first least element, or of the first NaN if there is one.

## buffer:argmax(options?: DeviceOptions): integer ...
The same for the greatest.

## record AlgorithmOptions: DeviceOptions
- `into?: Buffer` Takes the result, and is returned. It has the result's type and shape, and may be
  strided or overlap an operand.

## hpxcl.matmul(a: Buffer, b: Buffer, options?: MatmulOptions): Buffer, Future?
The matrix product, at once, in the same kind of memory as `a`; the values follow in program order.
Both have one type: `f32`, `f64`, or `f16` or `bf16`, which are summed in `f32`.

Shapes go together as in NumPy: data with one axis is a row on the left and a column on the right,
and axes before the last two are a stack, in which a missing axis or one of length 1 repeats. Two
vectors give one element. It raises `unsupported` if the device's library is not installed.

```lua
local a = hpxcl.array("f32", { { 1, 2 }, { 3, 4 } })
print(hpxcl.matmul(a, a:transpose())[2][1], hpxcl.matmul(a, a[1])[2]) --> 11.0 11.0
```

## record MatmulOptions: AlgorithmOptions
- `alpha?: number` Multiplies the product. Default 1.
- `beta?: number` Adds this multiple of what `into` holds. With 0, the default, that is not read.
- `fast?: boolean` Lets an NVIDIA GPU round `f32` factors to the 11 bits of TF32.

## hpxcl.fft(a: Buffer, options?: FftOptions): Buffer, Future?
The discrete Fourier transform, at once, with the shape of `a` and in the same kind of memory. As in
NumPy's `fftn`, frequency 0 comes first, and only the inverse is divided by the number of points.
The result is `complex64` for that type and for floats of up to 32 bits, and else `complex128`. It
raises `unsupported` if the device's library is not installed.

```lua
local spectrum = hpxcl.fft(hpxcl.array("f64", { 1, 2, 3, 4 }))
print(spectrum[2], hpxcl.fft(spectrum, { inverse = true })[3].re) --> -2.0+2.0i 3.0
```

## record FftOptions: AlgorithmOptions
- `axes?: integer|integer[]` The axes to transform; -1 is the last. Default: all.
- `inverse?: boolean` The inverse transform.
]=]
