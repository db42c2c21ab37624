// The preprocessor, the translation of OpenCL C, and the signatures in CUDA's lowered names.
//
// Form feeds divide the input: the source, then what a stand-in for NVRTC answers, which is the PTX
// and one symbol after another.
#include "backend/cuda/compiler/compiler.h"
#include "backend/cuda/compiler/nvrtc.h"
#include "fuzz.h"

static const char *ptx;
static char *symbols;

hx_error *__wrap_hx_nvrtc_run(int capability, hx_compilation *job) {
  (void)capability;
  for (const char *name = NULL; (name = hx_strings_next(&job->expressions, name));)
    hx_strings_add(&job->symbols, next_part(&symbols, "\f"));
  hx_write_format(&job->ptx, "%s", ptx);
  return NULL;
}

// They are the same for every input, and reading them would take most of the time.
const char *__wrap_hx_prelude(const char *name) {
  (void)name;
  return "";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (hx_language language = HX_OPENCL_C; language <= HX_CUDA_CPP; language++) {
    char *input = symbols = strndup((const char *)data, size);
    hx_source source = {.language = language, .text = next_part(&symbols, "\f")};
    ptx = next_part(&symbols, "\f");
    hx_image image = {0};
    finish_image(&image, hx_cuda_compile(90, &source, &image, NULL));
    free(input);
  }
  return 0;
}
