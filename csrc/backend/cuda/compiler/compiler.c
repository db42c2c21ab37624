#include "backend/cuda/compiler/compiler.h"

#include "backend/cuda/compiler/languages.h"

hx_error *hx_cuda_compile(int capability, const hx_source *source, hx_image *image,
                          hx_writer *ptx) {
  hx_compilation compilation = {0};
  image->language = source->language;
  hx_error *error = source->language == HX_OPENCL_C
                        ? hx_compile_opencl_c(capability, source, &compilation, image)
                        : hx_compile_cuda_cpp(capability, source, &compilation, image);
  if (!error) {
    if (ptx) hx_write_format(ptx, "%s", compilation.ptx.data);
    hx_writer *code = compilation.cubin.size ? &compilation.cubin : &compilation.ptx;
    image->code = code->data;
    image->code_size = code->size;
    code->data = NULL;
  }
  hx_compilation_clear(&compilation);
  return error;
}
