-- The preprocessor, and C that is not C++.
local sheet = require("spec.programs.subset.sheet").new [[
  #define TEXT(...) #__VA_ARGS__
  #define EXPANDED_TEXT(x) TEXT(x)
  #define JOIN(a, b) a##b
  #define JOIN3(a, b, c) a##b##c
  #define ADD(a, b) ((a) + (b))
  #define APPLY(f, x) f x
  #define LATER ADD
  #define NOTHING()
  #define NEGATIVE -1
  #define COUNT 4
  #define SUM_TO(n) \
    ((n) * ((n) + 1) \
      / 2)
  #define FUNCTION(name, value) int name(void) { return value; }
  FUNCTION(seven, 7)
  int itself(int x) { return x; }
  #define itself(x) (1 + itself(x))

  #if defined COUNT && !defined(MISSING) && COUNT * 2 == 8 && (MISSING || -1 < 0) && -1 > 0u
  #  define CHOSEN 1
  #else
  #  error the first branch holds, and this isn't read
  #endif
  #if 0
  #  if 1 / 0
  #  endif
  #elif (1 ? 2 : 1 / 0) << 3 != 16 || (0 && 1 / 0) || 'a' != 97
  #  define ALSO_CHOSEN 2
  #elif __OPENCL_VERSION__ >= 110 && 7 % 4 - (6 ^ 5) == 0
  #  define ALSO_CHOSEN 3
  #else
  #  define ALSO_CHOSEN 4
  #endif

  typedef struct { int a; float b; } pair;
  typedef struct { char a; int b; } __attribute__((packed)) tight;
  typedef struct __attribute__((aligned(32))) { char a; } roomy;
  struct late { char a; } __attribute__((aligned(16), unused));
  struct spaced { char a; int b __attribute__((aligned(16))); };
  struct squeezed { char a; int b __attribute__((packed)); };
  typedef struct { char a; int b; } too_late __attribute__((packed));
  __attribute__((packed)) struct too_early { char a; int b; };
  #pragma pack(push, 2)
  struct by_pragma { char a; int b; };
  #pragma pack(pop)
  struct bounds { int lo, hi; };
  typedef union { float real; uint bits; } pun;
  enum colour { RED, GREEN = 5, BLUE };

  constant float weights[] = {0.25f, 0.5f, -INFINITY};
  __constant int const SIDE = 3;
  __constant char word[] = "kernel // local";
  __constant pair pairs[2] = {{1, 2}, {3, 4}};
  float second(__constant float *list) { return list[1]; }

  int first_id(void);
  static inline __attribute__((always_inline)) int next_id(int step) { return first_id() + step; }
  int first_id(void) { return get_global_id(0); }
  int norm(int new, int class) { return new * class; }
  int scaled(int *restrict p, const __private int *q) { return *p * *q; }
]]

-- stylua: ignore
for _, case in ipairs {
  { "JOIN(1, 2) + JOIN(, 3) + JOIN(4, ) + JOIN3(5, , 6)", 12 + 3 + 4 + 56 },
  { "JOIN(CO, UNT)", 4 }, { "ADD(ADD(1, 2), norm(3, 4))", 15 }, { "APPLY(ADD, (1, 2))", 3 },
  { "LATER(1,\n 2) NOTHING()", 3 }, { "-NEGATIVE", 1 }, { "SUM_TO(COUNT)", 10 },
  { "seven()", 7 }, { "itself(itself(1))", 3 }, { "CHOSEN + 10 * ALSO_CHOSEN", 31 },
  { 'sizeof TEXT(a  +  "b")', #'a + "b"' + 1 }, { "sizeof EXPANDED_TEXT(COUNT)", 2 },
  { "int ADD = 2; ADD /* , */ + 1", 3 }, { "\n#line 700\n __LINE__", 700 },
  { "int n = 0;\n#pragma unroll COUNT\nfor (int i = 0; i < 8; i++) n += i * one; n", 28 },

  { "sizeof(tight)", 5 }, { "sizeof(roomy)", 32 }, { "sizeof(struct late)", 16 },
  { "sizeof(struct spaced)", 32 }, { "sizeof(struct squeezed)", 5 },
  { "sizeof(too_late)", 8 }, { "sizeof(struct too_early)", 8 }, { "sizeof(struct by_pragma)", 6 },
  { "tight t[2] = {{1, 2}, {3, 4}}; t[one].b", 4 },
  { "struct bounds b = {one, 5}; b.hi - b.lo", 4 }, { "pun p; p.real = one; p.bits", 0x3f800000 },
  { "pair p = {.a = 2, .b = one}; p.a + p.b", 3.0 }, { "pair p; p = (pair){one, 2.5}; p.b", 2.5 },
  { "float list[] = {one, 2.5}; list[0] + list[1]", 3.5 }, { "enum colour c = BLUE; c + one", 7 },
  { "int n = 1; if (one) goto end; int skipped = 5; n = skipped; end:; n", 1 },
  { "weights[one] + second(weights)", 1.0 }, { "weights[2 * one]", -math.huge },
  { "SIDE * pairs[one].a", 9 }, { "word[7 * one] + sizeof word", ("/"):byte() + 16 },
  { "__constant float *p = weights + one; *p", 0.5 },
  { "next_id(4)", 4 },
  { "int this = 2, not = 3, template = 4; scaled(&this, &not) + template", 10 },
  { "bool b = 5 * one; b + true", 2 }, { "(one, 2)", 2 }, { "get_work_dim()", 1 },
  { "get_global_size(one) + get_global_id(2) + get_global_offset(one)", 1 },
} do
  sheet:add(case[1], case[2])
end

return sheet
