// OpenCL C's types, and what the other files need to know of them.
//
// The user's program goes into opencl::source, where the names of `opencl` hide CUDA's. Helpers are
// in __hx, where no lookup of the user's finds them.
namespace opencl {

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef long intptr_t;
typedef ulong uintptr_t;

// Only for storage: see vload_half.
struct half {
  ushort bits;
};

template <class T, int N> struct vector;

} // namespace opencl

namespace __hx {

using opencl::vector, opencl::uchar, opencl::ushort, opencl::uint, opencl::ulong;

template <class T> using type = T;

template <bool, class A, class B> struct choice { using type = A; };
template <class A, class B> struct choice<false, A, B> { using type = B; };
template <bool Condition, class A, class B> using either = typename choice<Condition, A, B>::type;

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <class T> constexpr bool is_real = same<T, float> || same<T, double>;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr int bits = 8 * sizeof(T);

template <class T, class A, class B, class C, class D>
using by_size = either<sizeof(T) == 1, A, either<sizeof(T) == 2, B, either<sizeof(T) == 4, C, D>>>;
template <class T> using signed_of = by_size<T, signed char, short, int, long>;
template <class T> using unsigned_of = by_size<T, uchar, ushort, uint, ulong>;

template <class T> constexpr T greatest = T(unsigned_of<T>(-1) >> is_signed<T>);
template <class T> constexpr T least = T(~greatest<T>);

template <class T> constexpr int lanes = 1;
template <class T, int N> constexpr int lanes<vector<T, N>> = N;

// The first of the types that is a vector.
template <class... A> struct first_vector { static constexpr int lanes = 1; };
template <class A, class... Rest> struct first_vector<A, Rest...> : first_vector<Rest...> {};
template <class T, int N, class... Rest> struct first_vector<vector<T, N>, Rest...> {
  using element = T;
  static constexpr int lanes = N;
};

// A scalar has the same value in every lane.
template <class T> constexpr T lane(T scalar, int) {
  return scalar;
}
template <class T, int N> constexpr T lane(const vector<T, N> &v, int index) {
  return v[index];
}

// The results of f(0), f(1)...
template <int N, class F> constexpr auto generate(F f) {
  if constexpr (N == 1) {
    return f(0);
  } else {
    vector<decltype(f(0)), N> result{};
#pragma unroll
    for (int i = 0; i < N; i++) result[i] = f(i);
    return result;
  }
}

// The type in which a built-in computes, given scalars. To C, a comparison is an int.
template <class A, class... Rest>
using common = either<(same<A, Rest> && ...) && !same<A, bool> && !__is_enum(A), A,
                      decltype((+A() + ... + Rest()))>;
template <class... A> using real = either<same<common<A...>, float>, float, double>;

// Calls `f` lane by lane, with arguments of one type.
template <template <class...> class Scalar, class F, class... A> constexpr auto map(F f, A... a) {
  using V = first_vector<A...>;
  static_assert(((lanes<A> == 1 || lanes<A> == V::lanes) && ...), "the vectors differ in length");
  if constexpr (V::lanes == 1)
    return f(Scalar<A...>(a)...);
  else
    return generate<V::lanes>([&](int i) { return f(typename V::element(lane(a, i))...); });
}

// The same for a test, which gives 1 for a scalar, and all bits in a lane of a vector.
template <template <class...> class Scalar, class F, class... A> constexpr auto test(F f, A... a) {
  if constexpr (first_vector<A...>::lanes == 1)
    return int(map<Scalar>(f, a...));
  else
    return map<Scalar>([&](auto x, auto... y) { return signed_of<decltype(x)>(-f(x, y...)); },
                       a...);
}

// Define a built-in of that many arguments from an expression in x, y and z, whose type is T.
#define HX_BUILTIN1(how, name, ...)                                                                \
  template <class X> auto name(X a) {                                                              \
    return __hx::how([]<class T>(T x) { return __VA_ARGS__; }, a);                                 \
  }
#define HX_BUILTIN2(how, name, ...)                                                                \
  template <class X, class Y> auto name(X a, Y b) {                                                \
    return __hx::how([]<class T>(T x, T y) { return __VA_ARGS__; }, a, b);                         \
  }
#define HX_BUILTIN3(how, name, ...)                                                                \
  template <class X, class Y, class Z> auto name(X a, Y b, Z c) {                                  \
    return __hx::how([]<class T>(T x, T y, T z) { return __VA_ARGS__; }, a, b, c);                 \
  }

// OpenCL C takes a shift's count modulo the width. `a << b` becomes `a << shift() << b`, and
// `a <<= b` becomes `a <<= shift() = b`: these group as the originals do.
template <class T> struct shifted { T value; };
template <class T> struct count { T value; };
struct shift {
  template <class T> constexpr count<T> operator=(T value) const {
    return {value};
  }
};

#define HX_SHIFT(op)                                                                               \
  template <class A> constexpr shifted<A> operator op(A a, shift) {                                \
    return {a};                                                                                    \
  }                                                                                                \
  template <class A, class B> constexpr auto operator op(shifted<A> a, B b) {                      \
    if constexpr (lanes<A> == 1)                                                                   \
      return a.value op(int(b) & (bits<decltype(+a.value)> - 1));                                  \
    else                                                                                           \
      return a.value op b;                                                                         \
  }                                                                                                \
  template <class A, class B> constexpr auto operator op##=(A &&a, count<B> b) {                   \
    return a = read(a) op shift() op b.value;                                                      \
  }

// The value of what is being assigned to.
template <class T> constexpr auto read(T &target) {
  if constexpr (requires { target.__hx_value(); })
    return target.__hx_value();
  else
    return target;
}

HX_SHIFT(<<)
HX_SHIFT(>>)

} // namespace __hx

namespace __hx_signature {
template <class T, int N>
struct element<opencl::vector<T, N>, false> : made_of<element<T>::kind, N> {};
template <> struct element<opencl::half> : made_of<HALF> {};
} // namespace __hx_signature
