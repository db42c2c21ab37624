#include "base/pack.h"

#include <mpack.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

// Room for `size` more bytes and a NUL, or NULL.
static char *reserve(hx_writer *writer, size_t size) {
  if (writer->failed) return NULL;
  if (size >= writer->capacity - writer->size) {
    size_t capacity = hx_max(writer->size + size + 1, hx_max(2 * writer->capacity, 256));
    char *data = size < SIZE_MAX / 2 ? realloc(writer->data, capacity) : NULL;
    writer->failed = !data;
    if (!data) return NULL;
    writer->data = data;
    writer->capacity = capacity;
  }
  return writer->data + writer->size;
}

void hx_write_raw(hx_writer *writer, const void *bytes, size_t size) {
  char *end = reserve(writer, size);
  if (!end) return;
  if (size > 0) memcpy(end, bytes, size);
  end[size] = '\0';
  writer->size += size;
}

void hx_write_format(hx_writer *writer, const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) {
    writer->failed = true;
    return;
  }
  hx_write_raw(writer, text, (size_t)length);
  free(text);
}

static void write_token(hx_writer *writer, mpack_token_t token) {
  size_t room = (size_t)2 * MPACK_MAX_TOKEN_LEN;
  char *end = reserve(writer, room);
  if (!end) return;
  mpack_tokbuf_t state;
  mpack_tokbuf_init(&state);
  mpack_write(&state, &end, &room, &token);
  *end = '\0';
  writer->size = (size_t)(end - writer->data);
}

static mpack_uint32_t length_of(hx_writer *writer, size_t size) {
  if (size > UINT32_MAX) writer->failed = true;
  return (mpack_uint32_t)size;
}

void hx_write_nil(hx_writer *writer) {
  write_token(writer, mpack_pack_nil());
}

void hx_write_bool(hx_writer *writer, bool value) {
  write_token(writer, mpack_pack_boolean(value));
}

void hx_write_uint(hx_writer *writer, uint64_t value) {
  write_token(writer, mpack_pack_uint(value));
}

void hx_write_double(hx_writer *writer, double value) {
  write_token(writer, mpack_pack_float_fast(value));
}

void hx_write_string(hx_writer *writer, const char *text) {
  if (!text) {
    hx_write_nil(writer);
    return;
  }
  size_t size = strlen(text);
  write_token(writer, mpack_pack_str(length_of(writer, size)));
  hx_write_raw(writer, text, size);
}

void hx_write_bytes(hx_writer *writer, const void *bytes, size_t size) {
  write_token(writer, mpack_pack_bin(length_of(writer, size)));
  hx_write_raw(writer, bytes, size);
}

void hx_write_array(hx_writer *writer, size_t count) {
  write_token(writer, mpack_pack_array(length_of(writer, count)));
}

void hx_write_map(hx_writer *writer, size_t pairs) {
  write_token(writer, mpack_pack_map(length_of(writer, pairs)));
}

bool hx_read_expect(hx_reader *reader, bool condition) {
  if (!condition && !reader->failed) reader->failed = HX_READ_MALFORMED;
  return condition;
}

void *hx_read_memory(hx_reader *reader, void *memory) {
  if (!memory && !reader->failed) reader->failed = HX_READ_STARVED;
  return memory;
}

// Gives a nil after a failure.
static mpack_token_t read_token(hx_reader *reader) {
  mpack_tokbuf_t state;
  mpack_tokbuf_init(&state);
  mpack_token_t token;
  if (!reader->failed && reader->left > 0 &&
      mpack_read(&state, &reader->next, &reader->left, &token) == MPACK_OK)
    return token;
  hx_read_expect(reader, false);
  return mpack_pack_nil();
}

bool hx_read_nil(hx_reader *reader) {
  hx_reader ahead = *reader;
  if (read_token(&ahead).type != MPACK_TOKEN_NIL || ahead.failed) return false;
  *reader = ahead;
  return true;
}

bool hx_read_bool(hx_reader *reader) {
  mpack_token_t token = read_token(reader);
  return hx_read_expect(reader, token.type == MPACK_TOKEN_BOOLEAN) && mpack_unpack_boolean(token);
}

uint64_t hx_read_uint(hx_reader *reader) {
  mpack_token_t token = read_token(reader);
  return hx_read_expect(reader, token.type == MPACK_TOKEN_UINT) ? mpack_unpack_uint(token) : 0;
}

double hx_read_double(hx_reader *reader) {
  mpack_token_t token = read_token(reader);
  if (token.type == MPACK_TOKEN_UINT) return (double)mpack_unpack_uint(token);
  return hx_read_expect(reader, token.type == MPACK_TOKEN_FLOAT) ? mpack_unpack_float_fast(token)
                                                                 : 0;
}

hx_bytes hx_read_bytes(hx_reader *reader) {
  mpack_token_t token = read_token(reader);
  bool is_text = token.type == MPACK_TOKEN_STR || token.type == MPACK_TOKEN_BIN;
  if (!hx_read_expect(reader, is_text && token.length <= reader->left)) return (hx_bytes){"", 0};
  hx_bytes bytes = {reader->next, token.length};
  reader->next += bytes.size;
  reader->left -= bytes.size;
  return bytes;
}

char *hx_read_string(hx_reader *reader) {
  if (hx_read_nil(reader)) return NULL;
  hx_bytes bytes = hx_read_bytes(reader);
  if (reader->failed || !hx_read_expect(reader, !memchr(bytes.data, '\0', bytes.size))) return NULL;
  return hx_read_memory(reader, strndup(bytes.data, bytes.size));
}

static size_t read_count(hx_reader *reader, mpack_token_type_t type, size_t limit) {
  mpack_token_t token = read_token(reader);
  bool valid = token.type == type && token.length <= hx_min(limit, reader->left);
  return hx_read_expect(reader, valid) ? token.length : 0;
}

size_t hx_read_array(hx_reader *reader, size_t limit) {
  return read_count(reader, MPACK_TOKEN_ARRAY, limit);
}

size_t hx_read_map(hx_reader *reader, size_t limit) {
  return read_count(reader, MPACK_TOKEN_MAP, limit);
}
