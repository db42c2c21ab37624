// The compiler's log. NVIDIA's ignores #line, and counts the lines of all that it was given.
#include <stdlib.h>
#include <string.h>

#include "backend/opencl/pocl.h"
#include "backend/opencl/program.h"

#define WHOLE_SOURCE "<kernel>:"
#define DIRECTIVE "#line "
enum { MOST_PLACES = 200 }; // each takes a pass over the text

// Writes the user's "file:line" for a line of the text.
static void write_place(hx_writer *out, const char *text, long line) {
  const char *file = "source\"";
  long number = 1;
  for (const char *end; line > 1 && (end = strchr(text, '\n')); text = end + 1, line--) {
    number++;
    if (strncmp(text, DIRECTIVE, strlen(DIRECTIVE)) != 0) continue;
    char *rest;
    number = (int)strtol(text + strlen(DIRECTIVE), &rest, 10);
    if (rest[0] == ' ' && rest[1] == '"') file = rest + 2;
  }
  hx_write_format(out, "%.*s:%ld", (int)strcspn(file, "\"\n"), file, number);
}

static void write_with_places(hx_writer *out, const char *log, const char *text) {
  char *found;
  for (int i = 0; i < MOST_PLACES && (found = strstr(log, WHOLE_SOURCE)); i++, log = found) {
    hx_write_raw(out, log, (size_t)(found - log));
    write_place(out, text, strtol(found + strlen(WHOLE_SOURCE), &found, 10) - HX_CL_PRELUDE_LINES);
  }
  hx_write_format(out, "%s", log);
}

hx_error *hx_cl_compile_error(const hx_cl_text *text, cl_program program) {
  size_t size = 0;
  clGetProgramBuildInfo(program, text->device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = calloc(1, size + 1);
  if (!log) return hx_out_of_memory();
  clGetProgramBuildInfo(program, text->device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  for (size = strlen(log); size > 0 && log[size - 1] == '\n';) log[--size] = '\0';
  if (hx_is_pocl(text->device->platform)) hx_pocl_restore_names(log, text->text);
  hx_writer placed = {0};
  write_with_places(&placed, log, text->text);
  if (strstr(log, "Parsing error near '}'"))
    hx_write_format(&placed, "\nNVIDIA's OpenCL fails so on a kernel without parameters: add one");
  if (strstr(log, "Symbol name with unsupported") || strstr(log, "Unexpected non-ASCII"))
    hx_write_format(&placed, "\nNVIDIA's OpenCL takes only ASCII in names: use the card as CUDA");
  hx_error *error = hx_error_new(HX_E_COMPILE, "the program does not compile for %s:\n%s",
                                 text->device->native.base.id, placed.failed ? log : placed.data);
  free(placed.data);
  free(log);
  return error;
}
