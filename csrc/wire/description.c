#include "wire/description.h"

#include <stdlib.h>

void hx_write_type(hx_writer *writer, const hx_type *type) {
  if (type->kind != HX_STRUCT) {
    hx_write_string(writer, type->name);
    return;
  }
  hx_write_array(writer, type->field_count);
  for (size_t i = 0; i < type->field_count; i++) {
    hx_write_array(writer, 3);
    hx_write_string(writer, type->fields[i].name);
    hx_write_type(writer, type->fields[i].type);
    hx_write_uint(writer, type->fields[i].count);
  }
}

static hx_type *read_type(hx_reader *reader, int depth);

static void read_field(hx_reader *reader, hx_type *parent, int depth) {
  hx_read_tuple(reader, 3);
  char *name = hx_read_string(reader);
  hx_type *type = read_type(reader, depth + 1);
  size_t count = hx_read_at_most(reader, HX_MAX_STRUCT_SIZE);
  hx_error *error = name && !reader->failed ? hx_struct_add(parent, name, type, count) : NULL;
  hx_read_expect(reader, name && !error);
  hx_error_release(error);
  if (type) hx_type_release(type);
  free(name);
}

static hx_type *read_type(hx_reader *reader, int depth) {
  hx_reader ahead = *reader;
  size_t count = hx_read_array(&ahead, HX_MAX_FIELDS);
  hx_type *type = NULL;
  if (ahead.failed) {
    char name[16];
    hx_read_text(reader, name, sizeof name);
    type = hx_type_named(name);
  } else if (count > 0 && depth < HX_MAX_NESTING && (type = hx_struct_new())) {
    *reader = ahead;
    for (size_t i = 0; i < count && !reader->failed; i++) read_field(reader, type, depth);
  }
  if (type && !reader->failed) return type;
  if (type) hx_type_release(type);
  hx_read_expect(reader, false);
  return NULL;
}

hx_type *hx_read_type(hx_reader *reader) {
  return read_type(reader, 0);
}
