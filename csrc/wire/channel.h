// A channel is the sending side of one connection.
//
// A message leaves at once, unless it is one of a fast stream. Those are batched, because waking an
// I/O thread costs more than a launch. A batch leaves when it is large or old, or when the runtime
// next polls; if the script stays busy instead, the courier sends it within a millisecond.
#pragma once

#include "wire/transport.h"

enum { HX_PEER_ID_SIZE = 5, HX_BATCH_AGE = 250000 /* nanoseconds */ };

typedef enum {
  HX_AT_ONCE,
  HX_SOON,      // may wait for the next poll
  HX_EVENTUALLY // polls pass it by, since many more will follow
} hx_urgency;

// What ZeroMQ holds for a channel. It lives until both have let go.
typedef struct hx_backlog {
  atomic_size_t weight;      // in bytes, and 1 while the channel is open
  _Atomic uint64_t moved_at; // when it began, or last shrank
} hx_backlog;

typedef struct hx_channel {
  // Set by the maker, after hx_channel_open.
  void (*close)(struct hx_channel *channel);                 // closes and frees it
  void (*fail)(struct hx_channel *channel, hx_error *error); // takes `error`; ends in `close`
  bool routed;                                               // its socket is a ZMQ_ROUTER
  unsigned char peer[HX_PEER_ID_SIZE];

  hx_socket *socket;
  hx_writer batch;
  bool patient; // the batch holds only HX_EVENTUALLY
  uint64_t sent_at;
  _Atomic uint64_t heard_at;
  unsigned doubts; // reviews that have found it overdue, but its socket not read to the end
  uint64_t pulse, patience; // nanoseconds; see hx_channel_tend
  hx_backlog *backlog;
  enum { HX_SOUND, HX_UNREACHABLE, HX_SILENT, HX_STUCK, HX_CLOGGED, HX_STARVED } fault;
  bool parting;           // inside `fail`, which may send last words whatever the fault was
  hx_list unsent, tended; // `tended` also links it in the transport's `broken`
} hx_channel;

hx_error *hx_channel_open(hx_channel *channel, hx_socket *socket);
// Sends what is left, if it can.
void hx_channel_close(hx_channel *channel);

// From now on the courier sends an empty frame after `pulse` seconds without another, and breaks
// the channel when its backlog has not moved for `patience` seconds: ZeroMQ's heartbeats stop while
// the socket is full. With no pulse, it breaks it after that long without hx_channel_heard.
void hx_channel_tend(hx_channel *channel, double pulse, double patience);
void hx_channel_heard(hx_channel *channel, size_t bytes);

// These cannot fail here: a channel that breaks says so through `fail`, at the next poll.
void hx_channel_send(hx_channel *channel, const hx_writer *message, hx_urgency urgency);
// Sends part of a block in host memory after the message, with no copy, keeping it while it must.
void hx_channel_send_chunk(hx_channel *channel, const hx_writer *message, hx_block *block,
                           size_t offset, size_t size);

// For the transport.
void hx_channels_flush(hx_transport *transport);
void hx_channels_review(hx_transport *transport);
hx_error *hx_courier_start(hx_transport *transport);
void hx_courier_stop(hx_transport *transport);

// For the courier, which holds the lock. The first sends the batch, even an empty one.
void hx_channel_dispatch(hx_channel *channel, uint64_t now);
void hx_channel_break(hx_channel *channel, int fault);
void hx_channels_request_review(hx_transport *transport);
