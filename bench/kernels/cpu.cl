/* The sum that suits a CPU: each work-item adds up one contiguous block, in vectors. */
__kernel void sum_blocks(int vectors, __global const float16 *x, __global float *sums) {
  size_t block = get_global_id(0);
  float16 lanes = 0;
  for (int i = 0; i < vectors; i++) lanes += x[block * vectors + i];
  float8 eight = lanes.lo + lanes.hi;
  sums[block] = dot(eight.lo + eight.hi, (float4)(1));
}
