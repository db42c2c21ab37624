// What the two ends' targets share: links without sockets, fed from the input.
//
// The input is frames, divided by the one byte that MessagePack never uses. Each begins with a
// byte of the flags below. wire_seeds.py writes the seeds.
#pragma once

#include "fuzz.h"
#include "wire/link.h"

enum {
  DIVIDER = 0xc1,
  LINK_BITS = 3,  // which link it comes by
  FULL_CHUNK = 4, // a chunk of HX_CHUNK_SIZE follows it
  LAST_CHUNK = 8, // a chunk of LAST_CHUNK_SIZE does
  OWN_FLAGS = 16, // the first of those that a target defines
  LAST_CHUNK_SIZE = 5
};

typedef struct frame {
  unsigned flags;
  hx_bytes text;
} frame;

static inline bool next_frame(hx_bytes *input, frame *next) {
  if (input->size == 0) return false;
  const char *text = input->data + 1, *end = input->data + input->size;
  const char *divider = memchr(text, DIVIDER, end - text), *rest = divider ? divider + 1 : end;
  *next = (frame){(unsigned char)input->data[0], {text, (divider ? divider : end) - text}};
  *input = (hx_bytes){rest, end - rest};
  return true;
}

// Both parts end where their memory does, so that reading past either is caught.
static inline void deliver(hx_link *link, frame it) {
  static char payload[HX_CHUNK_SIZE];
  size_t size = it.flags & FULL_CHUNK ? HX_CHUNK_SIZE : it.flags & LAST_CHUNK ? LAST_CHUNK_SIZE : 0;
  hx_block *chunk = NULL;
  if (size > 0)
    REQUIRE(!hx_block_borrow(link->runtime->host, payload + sizeof payload - size, size,
                             (hx_anchor){0}, &chunk));
  char *text = memcpy(malloc(it.text.size), it.text.data, it.text.size);
  hx_link_deliver(link, (hx_bytes){text, it.text.size}, chunk);
  free(text);
  hx_block_release(chunk);
}

static inline void close_nothing(hx_channel *channel) {
  (void)channel;
}

static inline void add_channel(hx_link *link) {
  static hx_channel channel = {.close = close_nothing};
  hx_link_add_channel(link, &channel);
}

static inline void hang_up(hx_link *link) {
  hx_link_end(link, hx_error_new(HX_E_DISCONNECTED, "the input has ended"));
}

static inline void check_sent(const hx_writer *message) {
  hx_reader reader = {.next = message->data, .left = message->size};
  hx_read_message(&reader);
  REQUIRE(!reader.failed && message->size <= HX_MAX_FRAME);
}

void __wrap_hx_channel_send(hx_channel *channel, const hx_writer *message, hx_urgency urgency) {
  (void)channel, (void)urgency;
  check_sent(message);
}

void __wrap_hx_channel_send_chunk(hx_channel *channel, const hx_writer *message, hx_block *block,
                                  size_t offset, size_t size) {
  (void)channel;
  check_sent(message);
  REQUIRE(size > 0 && size <= HX_CHUNK_SIZE && hx_fits(offset, size, block->capacity));
}
