// The prelude without the functions that a program does not use, which NVRTC would have to parse.
#include <stdlib.h>

#include "backend/cuda/compiler/nvrtc.h"
#include "backend/cuda/compiler/opencl/translate.h"
#include "syntax/preprocess.h"

// The only trait of a word here.
enum { MENTIONED = 1 };

static hx_token *read_prelude(hx_unit *unit, int capability, bool with_vectors) {
  static const char *const files[] = {"signature.cuh", "types.cuh",    "work_items.cuh",
                                      "math.cuh",      "integers.cuh", "conversions.cuh",
                                      "geometry.cuh",  "vectors.cuh"};
  hx_writer text = {0};
  hx_write_format(&text, "#define __OPENCL_VERSION__\n");
  for (size_t i = 0; i < HX_COUNT(files) - !with_vectors; i++)
    hx_write_format(&text, "#line 1 \"<hpxcl>/%s\"\n%s", files[i], hx_prelude(files[i]));
  hx_predefine_cuda(unit, capability);
  return hx_preprocess(unit, hx_intern_written(unit, &text)->text);
}

static void mention(const hx_token *token, const hx_token *end) {
  for (; token < end; token++) token->word->traits = MENTIONED;
}

// Lists the functions of a namespace. All else stays, operators included, so it mentions its words.
static void find_functions(hx_token *token, hx_writer *found) {
  for (hx_token *first = token; token->kind != HX_TOKEN_END && token->partner >= 0;
       token = hx_skip(token)) {
    bool is_body = hx_is(token, "{") && hx_is(token - 1, ")");
    hx_token *name = is_body ? token + token[-1].partner - 2 : NULL;
    if (hx_is(token, "{") && hx_is(first, "namespace"))
      find_functions(token + 1, found);
    else if (is_body && name->kind == HX_TOKEN_NAME)
      hx_write_raw(found, &(hx_function){first, name, token}, sizeof(hx_function));
    else if (is_body || hx_is(token, ";"))
      mention(first, hx_skip(token));
    else
      continue;
    first = hx_skip(token);
  }
}

// Callers mostly follow what they call, so going backwards takes few passes.
static void drop_unmentioned(hx_function *functions, size_t count) {
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = count; i-- > 0;) {
      hx_function *function = &functions[i];
      if (!function->name || !function->name->word->traits) continue;
      mention(function->first, hx_skip(function->end));
      function->name = NULL;
      changed = true;
    }
  }
  for (size_t i = 0; i < count; i++)
    if (functions[i].name) hx_drop(functions[i].first, hx_skip(functions[i].end));
}

hx_error *hx_write_prelude(int capability, bool with_vectors, const char *program, hx_writer *out) {
  hx_unit unit = {0};
  hx_tokens words = {0};
  hx_writer functions = {0};
  hx_token *code = read_prelude(&unit, capability, with_vectors);
  hx_tokenize(&unit, program, &words);
  if (!unit.error) {
    mention(words.items, words.items + words.count);
    find_functions(code, &functions);
    if (!functions.failed)
      drop_unmentioned((hx_function *)functions.data, functions.size / sizeof(hx_function));
    hx_write_format(out, "%s", hx_prelude("gnu.cuh"));
    hx_write_code(code, out);
  }
  free(functions.data);
  free(words.items);
  hx_unit_clear(&unit);
  return unit.error;
}
