// A link is a conversation between two ends that have proved the key to each other.
//
// Its first channel carries every message, in order. Further channels only share the chunks of bulk
// data, so that several cores encrypt. When any of them breaks, the link has ended for good.
#pragma once

#include "wire/channel.h"

typedef struct hx_link hx_link;

typedef struct hx_message {
  hx_message_type type;
  hx_reader *fields; // a handler fails it to reject the message, which ends the link
  const char *start;
  hx_block *chunk; // of an HX_M_DATA
} hx_message;

// What the structure that embeds a link does with it.
typedef struct hx_link_class {
  void (*opened)(hx_link *link); // optional
  void (*receive)(hx_link *link, hx_message *message);
  void (*ended)(hx_link *link, hx_error *reason);
  void (*destroy)(hx_link *link);
} hx_link_class;

struct hx_link {
  const hx_link_class *class;
  hx_runtime *runtime;
  int refs;
  uint64_t number; // the node's name for it
  hx_interval key; // for a table of links
  hx_error *ended; // why
  hx_channel *channels[HX_MAX_CHANNELS];
  size_t channel_count;
  struct hx_dialer *dialer; // on the end that connects
  hx_writer message;        // the one being written

  // For wire/flow.c.
  hx_tree outflows;
  hx_list waiting;                 // outflows that have chunks to send
  size_t chunks_out;               // being fetched from a device, or sent and not acknowledged
  size_t chunks_unanswered;        // the latter alone
  size_t chunks_in;                // received and not acknowledged
  size_t chunks_sent, chunks_seen; // ever; the latter in both directions
  uint64_t lap_started;
};

// Starts with one reference, and no channel: until it has one, what is sent goes nowhere.
void hx_link_init(hx_link *link, hx_runtime *runtime, const hx_link_class *class);
static inline hx_link *hx_link_retain(hx_link *link) {
  link->refs++;
  return link;
}
// The last reference ends it.
void hx_link_release(hx_link *link);

// There must be room for it.
void hx_link_add_channel(hx_link *link, hx_channel *channel);
// Takes `reason`. Only the first call counts. A node tells its client the reason.
void hx_link_end(hx_link *link, hx_error *reason);

// Starts link->message, with its first field.
hx_writer *hx_link_begin(hx_link *link, hx_message_type type, uint64_t id);
void hx_link_send(hx_link *link, hx_urgency urgency);
// How urgent a request or a reply is, while that many requests are unanswered.
static inline hx_urgency hx_urgency_among(size_t unanswered) {
  return unanswered < 4 ? HX_AT_ONCE : unanswered < 64 ? HX_SOON : HX_EVENTUALLY;
}

// Handles a frame of messages, and the chunk that came with it or NULL. Needs no socket.
void hx_link_deliver(hx_link *link, hx_bytes text, hx_block *chunk);
// The same for the frames that came on one of its channels.
void hx_link_receive(hx_link *link, hx_channel *channel, hx_parcel parcel);
