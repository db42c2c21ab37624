// The floating-point built-ins, for scalars and vectors.
namespace __hx {

#define HX_PI 3.141592653589793
#define HX_REAL1(name, ...) HX_BUILTIN1(map<__hx::real>, name, T(__VA_ARGS__))
#define HX_REAL2(name, ...) HX_BUILTIN2(map<__hx::real>, name, T(__VA_ARGS__))
#define HX_REAL3(name, ...) HX_BUILTIN3(map<__hx::real>, name, T(__VA_ARGS__))
#define HX_CUDA1(name) HX_REAL1(name, ::name(x))
#define HX_CUDA2(name) HX_REAL2(name, ::name(x, y))
#define HX_TEST1(name, ...) HX_BUILTIN1(test<__hx::real>, name, bool(__VA_ARGS__))
#define HX_TEST2(name, ...) HX_BUILTIN2(test<__hx::real>, name, bool(__VA_ARGS__))
// A function of a real x and an int n.
#define HX_WITH_INT(name, ...)                                                                     \
  template <class X, class N> auto name(X a, N b) {                                                \
    return __hx::generate<__hx::lanes<X>>([&](int i) {                                             \
      using T = __hx::real<decltype(__hx::lane(a, i))>;                                            \
      T x = __hx::lane(a, i);                                                                      \
      int n = __hx::lane(b, i);                                                                    \
      return T(__VA_ARGS__);                                                                       \
    });                                                                                            \
  }
// `fast` is CUDA's low-precision form for floats.
#define HX_NATIVE1(name, fast)                                                                     \
  HX_REAL1(native_##name, sizeof(T) == 4 ? T(fast) : name(x)) HX_REAL1(half_##name, name(x))
#define HX_NATIVE2(name, fast, ...)                                                                \
  HX_REAL2(native_##name, sizeof(T) == 4 ? T(fast) : __VA_ARGS__) HX_REAL2(half_##name, __VA_ARGS__)

template <class T> constexpr T least_normal = sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022;
template <class T> constexpr T below_one = sizeof(T) == 4 ? 1 - 0x1p-24 : 1 - 0x1p-53;
template <class T> constexpr T not_a_number = HX_NAN;

template <class T> T powr(T x, T y) {
  bool undefined =
      x < 0 || x != x || y != y || (y == 0 && (x == 0 || ::isinf(x))) || (x == 1 && ::isinf(y));
  return undefined ? not_a_number<T> : ::pow(::fabs(x), y);
}

// The error of 1.0 / n grows with log(x), so one step of Newton's method follows.
inline double root(double x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return not_a_number<double>;
  double size = ::fabs(x), guess = ::pow(size, 1.0 / n);
  double correction = (size / ::pow(guess, double(n)) - 1) / n;
  if (::isfinite(correction)) guess += guess * correction;
  return n % 2 ? ::copysign(guess, x) : guess;
}

template <class T> T smoothstep(T t) {
  t = ::fmin(::fmax(t, T(0)), T(1));
  return t * t * (3 - 2 * t);
}

template <class T> T split(T x, int *exponent) {
  T mantissa = ::frexp(x, exponent);
  if (!::isfinite(x)) *exponent = 0;
  return mantissa;
}

// CUDA's remquo keeps three bits of the quotient, and OpenCL C's seven.
template <class T> int quotient(T x, T y) {
  T size = ::fabs(x), unit = ::fabs(y), rest = ::remainder(size, unit);
  int low = rest == rest ? int(::rint(::fmod(size, 128 * unit) / unit - rest / unit)) & 127 : 0;
  return (x < 0) != (y < 0) ? -low : low;
}

// clang-format off
HX_BUILTIN2(map<real>, quotients, quotient(x, y))
HX_BUILTIN1(map<real>, gamma_sign, x > 0 ? 1 : x == ::floor(x) ? 0 : ::fmod(::floor(x), T(2)) ? -1 : 1)
HX_REAL1(above_floor, x != x || x == 0 ? x : ::isinf(x) ? ::copysign(T(0), x)
                                           : ::fmin(x - ::floor(x), below_one<T>))
HX_REAL1(fraction, ::copysign(::isinf(x) ? T(0) : x - ::trunc(x), x))

} // namespace __hx

namespace opencl {

HX_CUDA1(acos) HX_CUDA1(acosh) HX_CUDA1(asin) HX_CUDA1(asinh) HX_CUDA1(atan) HX_CUDA1(atanh)
HX_CUDA1(cbrt) HX_CUDA1(ceil) HX_CUDA1(cos) HX_CUDA1(cosh) HX_CUDA1(cospi) HX_CUDA1(erf)
HX_CUDA1(erfc) HX_CUDA1(exp) HX_CUDA1(exp2) HX_CUDA1(exp10) HX_CUDA1(expm1) HX_CUDA1(fabs)
HX_CUDA1(floor) HX_CUDA1(lgamma) HX_CUDA1(log) HX_CUDA1(log2) HX_CUDA1(log10) HX_CUDA1(log1p)
HX_CUDA1(logb) HX_CUDA1(rint) HX_CUDA1(round) HX_CUDA1(rsqrt) HX_CUDA1(sin) HX_CUDA1(sinh)
HX_CUDA1(sinpi) HX_CUDA1(sqrt) HX_CUDA1(tan) HX_CUDA1(tanh) HX_CUDA1(tgamma) HX_CUDA1(trunc)
HX_CUDA2(atan2) HX_CUDA2(copysign) HX_CUDA2(fdim) HX_CUDA2(fmax) HX_CUDA2(fmin) HX_CUDA2(fmod)
HX_CUDA2(hypot) HX_CUDA2(nextafter) HX_CUDA2(pow) HX_CUDA2(remainder)

HX_REAL1(acospi, ::acos(x) / T(HX_PI))
HX_REAL1(asinpi, ::asin(x) / T(HX_PI))
HX_REAL1(atanpi, ::atan(x) / T(HX_PI))
HX_REAL2(atan2pi, ::atan2(x, y) / T(HX_PI))
HX_REAL1(tanpi, ::sinpi(x) / ::cospi(x))
HX_REAL2(maxmag, ::fabs(x) > ::fabs(y) ? x : ::fabs(y) > ::fabs(x) ? y : ::fmax(x, y))
HX_REAL2(minmag, ::fabs(x) < ::fabs(y) ? x : ::fabs(y) < ::fabs(x) ? y : ::fmin(x, y))
HX_REAL2(powr, __hx::powr(x, y))
HX_REAL3(fma, ::fma(x, y, z))
HX_REAL3(mad, ::fma(x, y, z))
HX_WITH_INT(ldexp, ::ldexp(x, n))
HX_WITH_INT(pown, T(n) == double(n) ? ::pow(x, T(n)) : T(::pow(double(x), double(n))))
HX_WITH_INT(rootn, __hx::root(x, n))
HX_BUILTIN1(map<__hx::real>, ilogb, x != x ? __hx::greatest<int> : ::ilogb(x))

HX_BUILTIN1(map<__hx::common>, nan, __hx::not_a_number<__hx::by_size<T, float, float, float, double>>)

HX_NATIVE1(cos, __cosf(x))
HX_NATIVE1(exp, __expf(x))
HX_NATIVE1(exp2, ::exp2f(x))
HX_NATIVE1(exp10, __exp10f(x))
HX_NATIVE1(log, __logf(x))
HX_NATIVE1(log2, __log2f(x))
HX_NATIVE1(log10, __log10f(x))
HX_NATIVE1(rsqrt, ::rsqrtf(x))
HX_NATIVE1(sin, __sinf(x))
HX_NATIVE1(sqrt, ::sqrtf(x))
HX_NATIVE1(tan, __tanf(x))
HX_NATIVE2(divide, __fdividef(x, y), x / y)
HX_NATIVE2(powr, __powf(x, y), __hx::powr(x, y))
HX_REAL1(native_recip, native_divide(T(1), x))
HX_REAL1(half_recip, 1 / x)

HX_REAL1(degrees, x * T(180 / HX_PI))
HX_REAL1(radians, x * T(HX_PI / 180))
HX_REAL1(sign, x > 0 ? T(1) : x < 0 ? T(-1) : x == 0 ? x : T(0))
HX_REAL2(step, y < x ? 0 : 1)
HX_REAL3(mix, x + (y - x) * z)
HX_REAL3(smoothstep, __hx::smoothstep((z - x) / (y - x)))

HX_TEST1(isfinite, ::isfinite(x))
HX_TEST1(isinf, ::isinf(x))
HX_TEST1(isnan, ::isnan(x))
HX_TEST1(isnormal, ::isfinite(x) && ::fabs(x) >= __hx::least_normal<T>)
HX_TEST1(signbit, ::signbit(x))
HX_TEST2(isequal, x == y)
HX_TEST2(isnotequal, x != y)
HX_TEST2(isgreater, x > y)
HX_TEST2(isgreaterequal, x >= y)
HX_TEST2(isless, x < y)
HX_TEST2(islessequal, x <= y)
HX_TEST2(islessgreater, x < y || x > y)
HX_TEST2(isordered, x == x && y == y)
HX_TEST2(isunordered, x != x || y != y)

template <class V> V sincos(decltype(V()) x, V *cosine) {
  *cosine = cos(x);
  return sin(x);
}
// clang-format on
template <class V> V fract(decltype(V()) x, V *whole) {
  *whole = floor(x);
  return __hx::above_floor(x);
}
template <class V> V modf(decltype(V()) x, V *whole) {
  *whole = trunc(x);
  return __hx::fraction(x);
}
template <class V, class Q> V remquo(V x, decltype(V()) y, Q *quotient) {
  *quotient = __hx::quotients(x, y);
  return remainder(x, y);
}
template <class V, class S> V lgamma_r(V x, S *sign) {
  *sign = __hx::gamma_sign(x);
  return lgamma(x);
}
template <class V, class E> V frexp(V x, E *exponent) {
  return __hx::generate<__hx::lanes<V>>(
      [&](int i) { return __hx::split(__hx::lane(x, i), (int *)exponent + i); });
}

} // namespace opencl
