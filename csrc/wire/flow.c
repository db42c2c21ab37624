#include "wire/flow.h"

#include <stdlib.h>
#include <string.h>

#include "core/issue.h"
#include "wire/dial.h"

// Enough to keep a connection busy, and few enough to stay in the processor's caches.
enum { CHUNKS_PER_CHANNEL = 4, SPARE_CHUNKS = 2 };
// A link that moves a lap of chunks this fast may be held back by one core, and gets a new channel.
enum { LAP_CHUNKS = 4, FAST_LAP = 100 * 1000 * 1000 };

// A chunk that the device is copying.
typedef struct piece {
  hx_watcher watcher;
  hx_flow *flow;
  hx_link *link;
  hx_block *staging; // of an outflow
  uint64_t id;
  size_t at, size;
} piece;

static void note_failure(hx_flow *flow, hx_error *error) {
  if (flow->error)
    hx_error_release(error);
  else
    flow->error = error;
  if (flow->link) hx_list_remove(&flow->waiting);
}

static void settle(hx_flow *flow) {
  bool complete = flow->moved == flow->size && flow->unacknowledged == 0;
  if (flow->finished || flow->copying > 0 || !(complete || flow->error)) return;
  hx_link *link = flow->link;
  flow->finished = true;
  flow->link = NULL;
  if (link) hx_tree_remove(&link->outflows, &flow->key);
  flow->done(flow);
  if (link) hx_link_release(link);
}

void hx_flow_stop(hx_flow *flow, hx_error *error) {
  if (flow->finished) {
    hx_error_release(error);
    return;
  }
  note_failure(flow, error);
  settle(flow);
}

static void count_chunk(hx_link *link) {
  if (++link->chunks_seen % LAP_CHUNKS != 0 || !link->dialer) return;
  uint64_t now = hx_now();
  if (now - link->lap_started < FAST_LAP) hx_dialer_widen(link->dialer);
  link->lap_started = now;
}

// Takes `copy`, the future of the piece's copy.
static void watch_piece(piece *part, hx_future *copy, void (*notify)(hx_watcher *, hx_future *)) {
  hx_link_retain(part->link);
  part->flow->copying++;
  hx_future_watch(copy, &part->watcher, notify);
}

static void end_copy(piece *part, hx_future *copy) {
  part->flow->copying--;
  hx_error_observe(copy->error);
  if (copy->error) note_failure(part->flow, hx_error_retain(copy->error));
  hx_future_release(copy);
}

static void free_piece(piece *part) {
  hx_block_release(part->staging);
  hx_link_release(part->link);
  free(part);
}

static void send_chunk(hx_flow *flow, size_t at, size_t size, hx_block *block, size_t offset) {
  hx_link *link = flow->link;
  hx_write_uint(hx_link_begin(link, HX_M_DATA, flow->key.begin), flow->position + at);
  flow->unacknowledged++;
  link->chunks_unanswered++;
  if (link->channel_count == 0) return;
  hx_channel *channel = link->channels[link->chunks_sent++ % link->channel_count];
  hx_channel_send_chunk(channel, &link->message, block, offset, size);
}

static void pump(hx_link *link);

static void on_fetched(hx_watcher *watcher, hx_future *copy) {
  piece *part = HX_CONTAINER(watcher, piece, watcher);
  hx_flow *flow = part->flow;
  end_copy(part, copy);
  if (flow->error)
    part->link->chunks_out--;
  else
    send_chunk(flow, part->at, part->size, part->staging, 0);
  settle(flow);
  pump(part->link);
  free_piece(part);
}

static hx_error *fetch_chunk(hx_flow *flow, size_t at, size_t size) {
  piece *part = malloc(sizeof *part);
  if (!part) return hx_out_of_memory();
  *part = (piece){.flow = flow, .link = flow->link, .at = at, .size = size};
  hx_future *copy;
  hx_error *error = hx_block_new(flow->link->runtime->host, size, &part->staging);
  if (!error) error = hx_copy_part(part->staging, 0, flow->block, flow->offset + at, size, &copy);
  if (error) {
    hx_block_release(part->staging);
    free(part);
    return error;
  }
  watch_piece(part, copy, on_fetched);
  return NULL;
}

// Flows take turns, a chunk each, so a small one does not wait for a large one to end.
static void pump(hx_link *link) {
  size_t window = hx_min(link->channel_count * CHUNKS_PER_CHANNEL + SPARE_CHUNKS, HX_MAX_CHUNKS);
  while (link->chunks_out < window && !link->ended && !hx_list_empty(&link->waiting)) {
    hx_flow *flow = HX_CONTAINER(hx_list_shift(&link->waiting), hx_flow, waiting);
    size_t at = flow->moved, size = hx_min(flow->size - at, HX_CHUNK_SIZE);
    flow->moved += size;
    if (flow->moved < flow->size) hx_list_append(&link->waiting, &flow->waiting);
    hx_error *error = NULL;
    if (hx_block_address(flow->block))
      send_chunk(flow, at, size, flow->block, flow->offset + at);
    else
      error = fetch_chunk(flow, at, size);
    if (error)
      hx_flow_stop(flow, error);
    else
      link->chunks_out++;
  }
}

void hx_outflow_start(hx_flow *flow, hx_link *link, uint64_t id) {
  if (link->ended) note_failure(flow, hx_error_retain(link->ended));
  if (flow->error || flow->size == 0) {
    settle(flow);
    return;
  }
  flow->link = hx_link_retain(link);
  hx_ids_add(&link->outflows, &flow->key, id);
  hx_list_append(&link->waiting, &flow->waiting);
  pump(link);
}

bool hx_outflows_acknowledge(hx_link *link, uint64_t id) {
  if (link->chunks_unanswered == 0) return false;
  link->chunks_unanswered--;
  link->chunks_out--;
  count_chunk(link);
  // The flow may have been stopped since. A relay has several with one id, the oldest first.
  hx_interval *key = hx_ids_find(&link->outflows, id);
  hx_flow *flow = key ? HX_CONTAINER(key, hx_flow, key) : NULL;
  if (flow && flow->unacknowledged > 0) {
    flow->unacknowledged--;
    settle(flow);
  }
  pump(link);
  return true;
}

void hx_outflows_stop(hx_link *link, hx_error *reason) {
  for (hx_interval *key; (key = hx_tree_first(&link->outflows, 0, UINT64_MAX));) {
    hx_tree_remove(&link->outflows, key);
    hx_flow_stop(HX_CONTAINER(key, hx_flow, key), hx_error_retain(reason));
  }
}

bool hx_inflows_admit(hx_link *link) {
  count_chunk(link);
  return ++link->chunks_in <= HX_MAX_CHUNKS;
}

void hx_inflow_acknowledge(hx_link *link, uint64_t id) {
  link->chunks_in--;
  hx_link_begin(link, HX_M_ACK, id);
  hx_link_send(link, HX_AT_ONCE);
}

static void on_stored(hx_watcher *watcher, hx_future *copy) {
  piece *part = HX_CONTAINER(watcher, piece, watcher);
  end_copy(part, copy);
  hx_inflow_acknowledge(part->link, part->id);
  settle(part->flow);
  free_piece(part);
}

static hx_error *store_chunk(hx_flow *flow, hx_link *link, uint64_t id, size_t at,
                             hx_block *chunk) {
  piece *part = malloc(sizeof *part);
  if (!part) return hx_out_of_memory();
  *part = (piece){.flow = flow, .link = link, .id = id};
  hx_future *copy;
  hx_error *error = hx_copy_part(flow->block, flow->offset + at, chunk, 0, chunk->capacity, &copy);
  if (error)
    free(part);
  else
    watch_piece(part, copy, on_stored);
  return error;
}

bool hx_inflow_take(hx_flow *flow, hx_link *link, uint64_t id, size_t position, hx_block *chunk) {
  if (!flow || flow->finished || flow->error) {
    hx_inflow_acknowledge(link, id);
    return true;
  }
  size_t size = chunk->capacity;
  if (position >= flow->size || position % HX_CHUNK_SIZE != 0 ||
      size != hx_min(flow->size - position, HX_CHUNK_SIZE) || size > flow->size - flow->moved)
    return false;
  flow->moved += size;
  char *address = hx_block_address(flow->block);
  if (address) {
    // The acknowledgement goes first, so that the next chunk travels during the copy.
    hx_inflow_acknowledge(link, id);
    memcpy(address + flow->offset + position, chunk->memory, size);
  } else {
    hx_error *error = store_chunk(flow, link, id, position, chunk);
    if (!error) return true;
    hx_inflow_acknowledge(link, id);
    note_failure(flow, error);
  }
  settle(flow);
  return true;
}
