// convert_T, vloadN and their like. The translation turns the parts of their names into template
// arguments.
namespace __hx {

enum rounding { usual, rte, rtz, rtp, rtn };

#define HX_DIRECTED(intrinsic)                                                                     \
  (Mode == rtz ? intrinsic##_rz(x) : Mode == rtp ? intrinsic##_ru(x) : intrinsic##_rd(x))

template <class To, rounding Mode, class From> To to_real(From x) {
  if constexpr (Mode == usual || Mode == rte || (is_real<From> && sizeof(From) <= sizeof(To)))
    return To(x);
  else if constexpr (is_real<From>)
    return HX_DIRECTED(__double2float);
  else if constexpr (same<To, float>)
    return is_signed<From> ? HX_DIRECTED(__ll2float) : HX_DIRECTED(__ull2float);
  else
    return is_signed<From> ? HX_DIRECTED(__ll2double) : HX_DIRECTED(__ull2double);
}

template <class To, bool Saturate, rounding Mode, class From> To to_integer(From x) {
  if constexpr (is_real<From>) {
    x = Mode == rte ? ::rint(x) : Mode == rtp ? ::ceil(x) : Mode == rtn ? ::floor(x) : x;
    if (Saturate && x != x) return 0;
    if (Saturate && x <= From(least<To>)) return least<To>;
    if (Saturate && x >= From(greatest<To>)) return greatest<To>;
  } else if (Saturate) {
    if (x < 0 && long(x) < long(least<To>)) return least<To>;
    if (x > 0 && ulong(x) > ulong(greatest<To>)) return greatest<To>;
  }
  return To(x);
}

template <class To, bool Saturate, rounding Mode, class From> To convert(From from) {
  static_assert(lanes<To> == lanes<From>, "convert_type needs types of the same length");
  using T = decltype(lane(To(), 0));
  return generate<lanes<To>>([&](int i) {
    if constexpr (is_real<T>)
      return to_real<T, Mode>(+lane(from, i));
    else
      return to_integer<T, Saturate, Mode>(+lane(from, i));
  });
}

template <int N, class T> auto vload(size_t offset, const T *p) {
  return generate<N>([&](int i) { return p[offset * N + i]; });
}

template <int N, class T> void vstore(decltype(vector<T, N>()) v, size_t offset, T *p) {
#pragma unroll
  for (int i = 0; i < N; i++) p[offset * N + i] = v[i];
}

} // namespace __hx

namespace opencl {

inline float vload_half(size_t offset, const half *p) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(p[offset].bits));
  return x;
}

template <class T> void vstore_half(T x, size_t offset, half *p) {
  ushort bits;
  if constexpr (__hx::same<T, float>)
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  else
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(double(x)));
  p[offset].bits = bits;
}

} // namespace opencl
