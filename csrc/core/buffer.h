// Buffers and arrays, as bytes. A buffer is one block on one device. An array is a block on the
// host, and pieces on devices; core/coherence.h keeps those consistent. A group's buffer is an
// array.
#pragma once

#include "core/op.h"

typedef struct hx_buffer {
  int refs;
  hx_runtime *runtime;
  hx_device *device; // NULL for an array
  size_t size;
  hx_block *block;     // an array's host block
  unsigned generation; // rises at each resize
  bool fixed;          // published or lent out, so it cannot be resized
  hx_future *next_write;
  int recordings;      // that use it
  size_t recorded_use; // where the recording that is being made keeps it, if it does

  // Arrays only.
  hx_ranges stale; // in the host block
  hx_ranges zeros; // what has never been written, and so need not travel
  hx_tree pieces;
  bool has_lost_track; // of where its contents are, for want of memory
  hx_device *sharer;   // the device that last used the host block in place
  hx_device *group;    // over which what is filled or copied into it is spread
  bool is_buffer;      // of that group, to the script
  size_t row_size;     // no member's share splits a row
} hx_buffer;

// Bytes of a buffer or array. It holds no reference.
typedef struct hx_span {
  hx_buffer *buffer;
  size_t offset, size;
} hx_span;

// The device that the script made it on, or NULL for an array.
static inline hx_device *hx_buffer_home(const hx_buffer *buffer) {
  return buffer->is_buffer ? buffer->group : buffer->device;
}

// `device` is NULL for an array. Never waits.
hx_error *hx_buffer_new(hx_runtime *runtime, hx_device *device, size_t size, bool zero,
                        hx_buffer **buffer);
// Takes `block`, also on failure. A host block makes an array.
hx_error *hx_buffer_adopt(hx_block *block, size_t size, hx_buffer **buffer);

static inline hx_buffer *hx_buffer_retain(hx_buffer *buffer) {
  buffer->refs++;
  return buffer;
}
// Accepts NULL.
void hx_buffer_release(hx_buffer *buffer);

static inline hx_span hx_buffer_span(hx_buffer *buffer) {
  return (hx_span){buffer, 0, buffer->size};
}
static inline bool hx_spans_overlap(hx_span a, hx_span b) {
  return a.buffer == b.buffer && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}
// An HX_E_ARGUMENT unless the span lies within its buffer.
hx_error *hx_span_check(hx_span span);

hx_error *hx_buffer_resize(hx_buffer *buffer, size_t size, const hx_options *options,
                           hx_future **future);

// A future that finishes when the next write is issued, so that a read issued then sees it.
// NULL without memory.
hx_future *hx_buffer_next_write(hx_buffer *buffer);

// Starts to give up the device's pieces of arrays, writing back what it alone holds, until `bytes`
// are on their way out. Returns how many are. Only SIZE_MAX takes those of recordings too.
size_t hx_device_evict(hx_device *device, size_t bytes);
