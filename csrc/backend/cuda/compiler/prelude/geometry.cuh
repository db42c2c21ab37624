// The geometric built-ins.
namespace opencl {

template <class V> auto dot(V a, V b) {
  auto sum = __hx::lane(a, 0) * __hx::lane(b, 0);
#pragma unroll
  for (int i = 1; i < __hx::lanes<V>; i++) sum += __hx::lane(a, i) * __hx::lane(b, i);
  return sum;
}

template <class T, int N> vector<T, N> cross(vector<T, N> a, vector<T, N> b) {
  vector<T, N> result{};
  result.x = a.y * b.z - a.z * b.y;
  result.y = a.z * b.x - a.x * b.z;
  result.z = a.x * b.y - a.y * b.x;
  return result;
}

template <class V> auto fast_length(V v) {
  return sqrt(dot(v, v));
}

template <class V> auto length(V v) {
  auto square = dot(v, v);
  if (isnormal(square)) return sqrt(square);
  decltype(square) size = 0;
#pragma unroll
  for (int i = 0; i < __hx::lanes<V>; i++) size = hypot(size, __hx::lane(v, i));
  return size;
}

template <class V> auto distance(V a, V b) {
  return length(a - b);
}

template <class V> auto fast_distance(V a, V b) {
  return fast_length(a - b);
}

template <class V> V fast_normalize(V v) {
  auto square = dot(v, v);
  return square == 0 ? v : v * rsqrt(square);
}

template <class V> V normalize(V v) {
  using T = decltype(dot(v, v));
  if (isnormal(dot(v, v))) return fast_normalize(v);
  // The square is out of range, so scale first. An infinite lane counts as 1.
  T largest = 0;
#pragma unroll
  for (int i = 0; i < __hx::lanes<V>; i++) largest = fmax(largest, fabs(__hx::lane(v, i)));
  auto scale = [&](T x) { return isinf(x) ? copysign(T(1), x) : largest == 0 ? x : x / largest; };
  return fast_normalize(__hx::map<__hx::real>(scale, v));
}

} // namespace opencl
