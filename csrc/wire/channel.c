#include "wire/channel.h"

#include <stdlib.h>
#include <string.h>

#include "core/loan.h"

#define BATCH_SIZE (32 * HX_KIB)
#define MAX_QUEUED (256 * HX_MIB) // for a client that asks and does not listen
#define FRAME_OVERHEAD 256
#define MAX_DOUBTS 10

// A batch while ZeroMQ has it.
typedef struct envelope {
  hx_backlog *backlog;
  size_t weight;
  char text[];
} envelope;

static void unqueue(hx_backlog *backlog, size_t weight) {
  backlog->moved_at = hx_now();
  if (atomic_fetch_sub(&backlog->weight, weight) == weight) free(backlog);
}

// ZeroMQ calls these two on any thread.
static void free_envelope(void *text, void *hint) {
  (void)text;
  envelope *sent = hint;
  unqueue(sent->backlog, sent->weight);
  free(sent);
}

static void return_loan(void *memory, void *loan) {
  (void)memory;
  hx_loan_return(loan);
}

void hx_channels_request_review(hx_transport *transport) {
  atomic_store(&transport->needs_review, true);
  hx_runtime_wake(transport->runtime);
}

// The lock is held from here to hx_channel_open.
void hx_channel_break(hx_channel *channel, int fault) {
  if (channel->fault) return;
  hx_transport *transport = channel->socket->transport;
  channel->fault = fault;
  hx_list_remove(&channel->unsent);
  hx_list_remove(&channel->tended);
  hx_list_append(&transport->broken, &channel->tended);
  hx_channels_request_review(transport);
}

static bool seal(hx_channel *channel, size_t extra_weight, uint64_t now, zmq_msg_t *frame) {
  size_t size = channel->batch.size;
  envelope *sealed = channel->batch.failed ? NULL : malloc(sizeof *sealed + size);
  if (!sealed || zmq_msg_init_data(frame, sealed->text, size, free_envelope, sealed) != 0) {
    free(sealed);
    return false;
  }
  if (size) memcpy(sealed->text, channel->batch.data, size);
  hx_backlog *backlog = sealed->backlog = channel->backlog;
  sealed->weight = size + extra_weight + FRAME_OVERHEAD;
  if (atomic_fetch_add(&backlog->weight, sealed->weight) == 1) backlog->moved_at = now;
  return true;
}

// Returns whether the batch went. If so, and `chunk_size` is not zero, a chunk must follow.
static bool send_batch(hx_channel *channel, size_t chunk_size, uint64_t now) {
  hx_socket *socket = channel->socket;
  hx_list_remove(&channel->unsent);
  channel->sent_at = now;
  zmq_msg_t frame;
  if (channel->routed && !channel->parting && channel->backlog->weight > MAX_QUEUED) {
    hx_channel_break(channel, HX_CLOGGED);
  } else if (!seal(channel, chunk_size, now, &frame)) {
    hx_channel_break(channel, HX_STARVED);
  } else if (channel->routed &&
             !hx_socket_send_copy(socket, channel->peer, HX_PEER_ID_SIZE, true)) {
    zmq_msg_close(&frame);
    hx_channel_break(channel, HX_UNREACHABLE);
  } else if (!hx_socket_send(socket, &frame, chunk_size > 0)) {
    hx_channel_break(channel, HX_UNREACHABLE);
  }
  hx_writer_recycle(&channel->batch);
  return !channel->fault;
}

void hx_channel_dispatch(hx_channel *channel, uint64_t now) {
  send_batch(channel, 0, now);
  hx_socket_check(channel->socket);
}

static void leave_batch(hx_channel *channel, hx_urgency urgency) {
  hx_transport *transport = channel->socket->transport;
  if (hx_list_empty(&channel->unsent)) {
    hx_list_append(&transport->unsent, &channel->unsent);
    channel->patient = true;
  }
  if (urgency == HX_SOON) channel->patient = false;
  if (!transport->courier.hurrying) {
    transport->courier.hurrying = true;
    uv_cond_signal(&transport->courier.summons);
  }
}

static void add_to_batch(hx_channel *channel, const hx_writer *message) {
  if (message->failed) hx_channel_break(channel, HX_STARVED);
  if (!channel->fault) hx_write_raw(&channel->batch, message->data, message->size);
  channel->socket->transport->runtime->stats.sent += message->size;
}

hx_error *hx_channel_open(hx_channel *channel, hx_socket *socket) {
  *channel = (hx_channel){.socket = socket, .backlog = calloc(1, sizeof *channel->backlog)};
  if (!channel->backlog) return hx_out_of_memory();
  channel->backlog->weight = 1;
  hx_list_init(&channel->unsent);
  hx_list_init(&channel->tended);
  return NULL;
}

void hx_channel_close(hx_channel *channel) {
  hx_transport *transport = channel->socket->transport;
  uv_mutex_lock(&transport->lock);
  if (!hx_list_empty(&channel->unsent)) send_batch(channel, 0, 0);
  hx_list_remove(&channel->tended);
  uv_mutex_unlock(&transport->lock);
  unqueue(channel->backlog, 1);
  free(channel->batch.data);
}

void hx_channel_tend(hx_channel *channel, double pulse, double patience) {
  hx_transport *transport = channel->socket->transport;
  uv_mutex_lock(&transport->lock);
  channel->pulse = (uint64_t)(pulse * 1e9);
  channel->patience = (uint64_t)(patience * 1e9);
  if (!channel->fault) hx_list_append(&transport->tended, &channel->tended);
  transport->courier.next_round = 0;
  uv_cond_signal(&transport->courier.summons);
  uv_mutex_unlock(&transport->lock);
}

void hx_channel_heard(hx_channel *channel, size_t bytes) {
  atomic_store_explicit(&channel->heard_at, hx_now(), memory_order_relaxed);
  channel->doubts = 0;
  channel->socket->transport->runtime->stats.received += bytes;
}

// Another loop does not let the runtime look at its sockets before it sleeps.
static void finish_sending(hx_channel *channel) {
  hx_transport *transport = channel->socket->transport;
  if (transport->runtime->watched) hx_socket_check(channel->socket);
  uv_mutex_unlock(&transport->lock);
}

void hx_channel_send(hx_channel *channel, const hx_writer *message, hx_urgency urgency) {
  uv_mutex_lock(&channel->socket->transport->lock);
  add_to_batch(channel, message);
  if (!channel->fault) {
    uint64_t now = hx_now();
    if (urgency == HX_AT_ONCE || channel->batch.size >= BATCH_SIZE ||
        now - channel->sent_at >= HX_BATCH_AGE)
      send_batch(channel, 0, now);
    else
      leave_batch(channel, urgency);
  }
  finish_sending(channel);
}

static bool lend(hx_block *block, size_t offset, size_t size, zmq_msg_t *frame) {
  hx_loan *loan = hx_block_lend(block);
  if (!loan) return false;
  if (zmq_msg_init_data(frame, hx_block_address(block) + offset, size, return_loan, loan) == 0)
    return true;
  hx_loan_return(loan);
  return false;
}

void hx_channel_send_chunk(hx_channel *channel, const hx_writer *message, hx_block *block,
                           size_t offset, size_t size) {
  hx_transport *transport = channel->socket->transport;
  zmq_msg_t frame;
  bool lent = lend(block, offset, size, &frame);
  uv_mutex_lock(&transport->lock);
  if (!lent) hx_channel_break(channel, HX_STARVED);
  add_to_batch(channel, message);
  if (!channel->fault && send_batch(channel, size, hx_now()))
    hx_socket_send(channel->socket, &frame, false);
  else if (lent)
    zmq_msg_close(&frame);
  transport->runtime->stats.sent += size;
  finish_sending(channel);
}

void hx_channels_flush(hx_transport *transport) {
  uv_mutex_lock(&transport->lock);
  HX_EACH (link, &transport->unsent) {
    hx_channel *channel = HX_CONTAINER(link, hx_channel, unsent);
    if (!channel->patient) send_batch(channel, 0, hx_now());
  }
  uv_mutex_unlock(&transport->lock);
}

static hx_error *explain(const hx_channel *channel) {
  switch (channel->fault) {
  case HX_STARVED: return hx_out_of_memory();
  case HX_CLOGGED: return hx_error_new(HX_E_LIMIT, "the client does not read its replies");
  case HX_SILENT:
    return hx_error_new(HX_E_DISCONNECTED, "the client was silent for %g seconds",
                        (double)channel->patience / 1e9);
  case HX_STUCK:
    return hx_error_new(HX_E_DISCONNECTED, "the node took no data for %g seconds",
                        (double)channel->patience / 1e9);
  default: return hx_error_new(HX_E_DISCONNECTED, "the connection broke");
  }
}

static void break_silent(hx_transport *transport) {
  uint64_t now = hx_now();
  HX_EACH (link, &transport->tended) {
    hx_channel *channel = HX_CONTAINER(link, hx_channel, tended);
    if (channel->pulse || now < channel->heard_at + channel->patience) continue;
    hx_socket_check(channel->socket);
    // Others may keep the socket full. It takes turns, so a word from this one would have come up.
    bool all_read = atomic_load(&channel->socket->heat) == 0;
    if (all_read || ++channel->doubts > MAX_DOUBTS) hx_channel_break(channel, HX_SILENT);
  }
}

void hx_channels_review(hx_transport *transport) {
  uv_mutex_lock(&transport->lock);
  break_silent(transport);
  for (hx_list *link; (link = hx_list_shift(&transport->broken));) {
    hx_channel *channel = HX_CONTAINER(link, hx_channel, tended);
    hx_error *error = explain(channel);
    // A ROUTER cannot hang up, so a client that is not told would wait for ever.
    channel->fault = HX_SOUND;
    channel->parting = true;
    hx_writer_recycle(&channel->batch);
    uv_mutex_unlock(&transport->lock);
    transport->runtime->events++;
    channel->fail(channel, error);
    uv_mutex_lock(&transport->lock);
  }
  atomic_store(&transport->needs_review, false);
  uv_mutex_unlock(&transport->lock);
}
