// GNU C's spellings, which nvcc and OpenCL's compilers take and NVRTC does not. Both languages use
// this file, and hpxcl's own preprocessor reads it too.
#define __const const
#define __const__ const
#define __volatile volatile
#define __signed signed
#define __signed__ signed
#define __extension__
#define __attribute __attribute__
#define __alignof __alignof__
#define __typeof __typeof__
#define __asm asm
#define __asm__ asm

#ifdef __CUDACC_VER_MAJOR__ // only in NVRTC
template <class T> struct __hx_typeof { using type = T; };
template <class T> struct __hx_typeof<T &> { using type = T; };
template <class T> struct __hx_typeof<const T> { using type = T; }; // a value, such as v.xy
template <class T> using __hx_typeof_t = typename __hx_typeof<T>::type;
#define __typeof__(...) __hx_typeof_t<decltype((__VA_ARGS__))>
#endif
