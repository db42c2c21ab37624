// Writing and reading MessagePack. Failure is sticky on both sides: check once, at the end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Starts zeroed. The owner frees `data`.
typedef struct hx_writer {
  char *data;
  size_t size, capacity;
  bool failed; // out of memory, or a string of 4 GiB
} hx_writer;

// Appends bytes as they are, so a writer also serves to build text. `data` stays NUL-terminated.
void hx_write_raw(hx_writer *writer, const void *bytes, size_t size);
void hx_write_format(hx_writer *writer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void hx_write_nil(hx_writer *writer);
void hx_write_bool(hx_writer *writer, bool value);
void hx_write_uint(hx_writer *writer, uint64_t value);
void hx_write_double(hx_writer *writer, double value);
// Writes nil for NULL.
void hx_write_string(hx_writer *writer, const char *text);
void hx_write_bytes(hx_writer *writer, const void *bytes, size_t size);
void hx_write_array(hx_writer *writer, size_t count);
void hx_write_map(hx_writer *writer, size_t pairs);

// After a failure every read gives zero.
typedef struct hx_reader {
  const char *next;
  size_t left;
  enum { HX_READ_MALFORMED = 1, HX_READ_STARVED } failed; // zero, or the first cause
} hx_reader;

// Each fails the reader unless the condition holds, or the memory is there, and returns that.
bool hx_read_expect(hx_reader *reader, bool condition);
void *hx_read_memory(hx_reader *reader, void *memory);

// Points into the reader's input, and is not NUL-terminated.
typedef struct hx_bytes {
  const char *data;
  size_t size;
} hx_bytes;

// Consumes a nil, if that is next.
bool hx_read_nil(hx_reader *reader);
bool hx_read_bool(hx_reader *reader);
uint64_t hx_read_uint(hx_reader *reader);
double hx_read_double(hx_reader *reader);
// A str or a bin.
hx_bytes hx_read_bytes(hx_reader *reader);
// A copy that the caller frees, or NULL for nil. Fails on an embedded NUL and without memory.
char *hx_read_string(hx_reader *reader);
// The count is at most `limit`, and at most the bytes that are left.
size_t hx_read_array(hx_reader *reader, size_t limit);
size_t hx_read_map(hx_reader *reader, size_t limit);
