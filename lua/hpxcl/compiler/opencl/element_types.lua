-- The OpenCL C type that holds each type of element.

return {
  i8 = "char",
  u8 = "uchar",
  i16 = "short",
  u16 = "ushort",
  i32 = "int",
  u32 = "uint",
  i64 = "long",
  u64 = "ulong",
  f16 = "ushort",
  bf16 = "ushort",
  f32 = "float",
  f64 = "double",
  bool = "uchar",
}
