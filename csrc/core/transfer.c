#include "core/transfer.h"

#include <stdlib.h>

#include "backend/backend.h"
#include "base/sizes.h"
#include "core/issue.h"

// A relay has a few slots of host memory. Each downloads a chunk, uploads it, and takes the next,
// so the two directions overlap and the extra memory is bounded.
enum { SLOTS = 4 };
#define CHUNK (4 * HX_MIB)

typedef struct slot {
  hx_watcher watcher;
  struct relay *relay;
  hx_block *staging;
  size_t offset, size;
} slot;

typedef struct relay {
  hx_op *op;
  size_t taken, downloaded, busy;
  hx_error *error;
  slot slots[SLOTS];
} relay;

static void leave(relay *relay, hx_error *error) {
  if (relay->error)
    hx_error_release(error);
  else
    relay->error = error;
  if (--relay->busy > 0) return;
  for (size_t i = 0; i < SLOTS; i++) hx_block_release(relay->slots[i].staging);
  hx_op_done(relay->op, relay->error);
  free(relay);
}

static void move(slot *slot, hx_block *to, size_t to_offset, hx_block *from, size_t from_offset,
                 void (*then)(hx_watcher *, hx_future *)) {
  hx_future *part;
  hx_error *error = hx_copy_part(to, to_offset, from, from_offset, slot->size, &part);
  if (error) {
    leave(slot->relay, error);
    return;
  }
  ((hx_op *)part)->site = slot->relay->op->site;
  hx_future_watch(part, &slot->watcher, then);
  hx_future_release(part);
}

static void upload_chunk(hx_watcher *watcher, hx_future *download);

static void download_chunk(hx_watcher *watcher, hx_future *upload) {
  slot *slot = (struct slot *)watcher;
  relay *relay = slot->relay;
  const hx_access *from = &relay->op->accesses[1];
  hx_error *error = upload ? hx_error_retain(upload->error) : NULL;
  slot->offset = relay->taken;
  slot->size = relay->error ? 0 : hx_min(CHUNK, from->size - relay->taken);
  if (!error && slot->size > 0 && !slot->staging)
    error = hx_block_new(relay->op->future.runtime->host, slot->size, &slot->staging);
  if (error || slot->size == 0) {
    leave(relay, error);
    return;
  }
  relay->taken += slot->size;
  move(slot, slot->staging, 0, from->block, from->offset + slot->offset, upload_chunk);
}

static void upload_chunk(hx_watcher *watcher, hx_future *download) {
  slot *slot = (struct slot *)watcher;
  relay *relay = slot->relay;
  if (download->error) {
    leave(relay, hx_error_retain(download->error));
    return;
  }
  const hx_access *to = &relay->op->accesses[0];
  relay->downloaded += slot->size;
  if (relay->downloaded == to->size && relay->op->owned.source_read)
    hx_future_finish(relay->op->owned.source_read, NULL);
  move(slot, to->block, to->offset + slot->offset, slot->staging, 0, download_chunk);
}

static void start_relay(hx_op *op) {
  relay *relay = calloc(1, sizeof *relay);
  if (!relay) {
    hx_op_done(op, hx_out_of_memory());
    return;
  }
  relay->op = op;
  relay->busy = SLOTS + 1; // one more, so that it outlives this loop
  for (size_t i = 0; i < SLOTS; i++) {
    relay->slots[i].relay = relay;
    download_chunk(&relay->slots[i].watcher, NULL);
  }
  leave(relay, NULL);
}

bool hx_can_copy(hx_device *to, hx_device *from) {
  return to->backend == from->backend && to->backend->can_copy && to->backend->can_copy(to, from);
}

hx_op *hx_transfer_new(hx_runtime *runtime, hx_device *to, hx_device *from) {
  if (to == runtime->host) return hx_op_new(runtime, HX_OP_COPY, from, 2, 0);
  if (to == from || from == runtime->host || hx_can_copy(to, from))
    return hx_op_new(runtime, HX_OP_COPY, to, 2, 0);
  hx_op *op = hx_op_new(runtime, HX_OP_OWNED, NULL, 2, 0);
  if (op) op->owned.start = start_relay;
  return op;
}

hx_error *hx_copy_part(hx_block *to, size_t to_offset, hx_block *from, size_t from_offset,
                       size_t size, hx_future **future) {
  hx_op *op = hx_transfer_new(to->device->runtime, to->device, from->device);
  if (!op) return hx_out_of_memory();
  hx_op_set_access(op, 0, to, to_offset, size, HX_WRITE);
  hx_op_set_access(op, 1, from, from_offset, size, HX_READ);
  hx_op_issue_part(op);
  *future = &op->future;
  return NULL;
}
