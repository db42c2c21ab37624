// The integer built-ins, and those that take integers and reals alike.
namespace __hx {

#define HX_COMMON1(name, ...) HX_BUILTIN1(map<__hx::common>, name, T(__VA_ARGS__))
#define HX_COMMON2(name, ...) HX_BUILTIN2(map<__hx::common>, name, T(__VA_ARGS__))
#define HX_COMMON3(name, ...) HX_BUILTIN3(map<__hx::common>, name, T(__VA_ARGS__))

template <class T> T smaller(T x, T y) {
  if constexpr (is_real<T>) return ::fmin(x, y);
  return y < x ? y : x;
}
template <class T> T larger(T x, T y) {
  if constexpr (is_real<T>) return ::fmax(x, y);
  return x < y ? y : x;
}

// Without signed overflow.
template <class T> unsigned_of<T> difference(T x, T y) {
  static_assert(!is_real<T>, "abs takes integers: use fabs");
  return unsigned_of<T>(larger(x, y)) - unsigned_of<T>(smaller(x, y));
}

template <class T> T add_saturating(T x, T y) {
  if (y > 0) return x > greatest<T> - y ? greatest<T> : x + y;
  return x < least<T> - y ? least<T> : x + y;
}
template <class T> T subtract_saturating(T x, T y) {
  if (y > 0) return x < least<T> + y ? least<T> : x - y;
  return x > greatest<T> + y ? greatest<T> : x - y;
}

template <class T> T high_half(T x, T y) {
  if constexpr (sizeof(T) == 8)
    return is_signed<T> ? __mul64hi(x, y) : __umul64hi(x, y);
  else
    return either<is_signed<T>, long, ulong>(x) * y >> bits<T>;
}

template <class T> T multiply_add_saturating(T x, T y, T z) {
  using U = unsigned_of<T>;
  U low = ulong(x) * ulong(y) + ulong(z);
  T high = U(high_half(x, y)) + U(low < U(z)) - U(z < 0);
  if (high == (T(low) < 0 ? T(-1) : T(0))) return low;
  return high < 0 ? least<T> : greatest<T>;
}

template <class T> T rotated(unsigned_of<T> x, int count) {
  return x << (count & (bits<T> - 1)) | x >> (-count & (bits<T> - 1));
}

template <class T> int leading_zeros(T x) {
  return sizeof(T) == 8 ? __clzll(x) : __clz(unsigned_of<T>(x)) - (32 - bits<T>);
}

template <class To, class From> To as(From from) {
  if constexpr (same<From, bool>) {
    return as<To>(int(from));
  } else {
    static_assert(sizeof(To) == sizeof(From), "as_type needs types of the same size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
  }
}

template <class T, class U = unsigned_of<T>> T blend(T x, T y, T mask) {
  return as<T>(U((as<U>(x) & ~as<U>(mask)) | (as<U>(y) & as<U>(mask))));
}

template <class T> bool top_bit(T x) {
  return signed_of<common<T>>(x) < 0;
}

} // namespace __hx

namespace opencl {

// clang-format off
HX_COMMON2(min, __hx::smaller(x, y))
HX_COMMON2(max, __hx::larger(x, y))
HX_COMMON3(clamp, __hx::smaller(__hx::larger(x, y), z))
HX_COMMON3(bitselect, __hx::blend(x, y, z))
HX_BUILTIN1(map<__hx::common>, abs, __hx::difference(x, T(0)))
HX_BUILTIN2(map<__hx::common>, abs_diff, __hx::difference(x, y))
HX_COMMON2(add_sat, __hx::add_saturating(x, y))
HX_COMMON2(sub_sat, __hx::subtract_saturating(x, y))
HX_COMMON2(hadd, (x >> 1) + (y >> 1) + (x & y & 1))
HX_COMMON2(rhadd, (x >> 1) + (y >> 1) + ((x | y) & 1))
HX_COMMON1(clz, __hx::leading_zeros(x))
HX_COMMON1(popcount, sizeof(T) == 8 ? __popcll(x) : __popc(__hx::unsigned_of<T>(x)))
HX_COMMON2(mul_hi, __hx::high_half(x, y))
HX_COMMON3(mad_hi, ulong(__hx::high_half(x, y)) + z)
HX_COMMON3(mad_sat, __hx::multiply_add_saturating(x, y, z))
HX_BUILTIN2(map<__hx::common>, mul24, decltype(+x)(uint(x) * uint(y)))
HX_BUILTIN3(map<__hx::common>, mad24, decltype(+x)(uint(x) * uint(y) + uint(z)))
// clang-format on

// The count may be of any type, as in a shift.
template <class V, class C> V rotate(V v, C count) {
  return __hx::generate<__hx::lanes<V>>([&](int i) {
    auto x = __hx::lane(v, i);
    return __hx::rotated<decltype(x)>(x, int(__hx::lane(count, i) & 63));
  });
}

template <class H, class L> auto upsample(H high, L low) {
  return __hx::generate<__hx::lanes<H>>([&](int i) {
    using T = decltype(__hx::lane(high, i));
    using Wide = __hx::either<__hx::is_signed<T>, __hx::by_size<T, short, int, long, void>,
                              __hx::by_size<T, ushort, uint, ulong, void>>;
    return Wide(ulong(__hx::lane(high, i)) << __hx::bits<T> |
                __hx::unsigned_of<T>(__hx::lane(low, i)));
  });
}

template <class A, class B, class C> auto select(A a, B b, C c) {
  if constexpr (__hx::lanes<C> == 1)
    return c ? b : a;
  else
    return __hx::generate<__hx::lanes<C>>(
        [&](int i) { return __hx::top_bit(c[i]) ? __hx::lane(b, i) : __hx::lane(a, i); });
}

template <class V> int any(V v) {
  int found = 0;
#pragma unroll
  for (int i = 0; i < __hx::lanes<V>; i++) found |= __hx::top_bit(__hx::lane(v, i));
  return found;
}

template <class V> int all(V v) {
  return !any(~v);
}

} // namespace opencl
