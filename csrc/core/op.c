#include "core/op.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "base/sizes.h"
#include "core/access.h"
#include "core/group.h"
#include "core/invariants.h"
#include "core/trace.h"

static hx_future **source_read_of(hx_op *op) {
  return op->kind == HX_OP_COPY    ? &op->copy.source_read
         : op->kind == HX_OP_OWNED ? &op->owned.source_read
                                   : NULL;
}

// Only one failure among the parts is the batch's, and it speaks for the others.
static void release_parts(hx_op *op) {
  for (size_t i = 0; i < op->owned.part_count; i++) {
    hx_future *part = op->owned.parts[i];
    if (part->error != op->future.error) hx_error_observe(part->error);
    hx_future_release(part);
  }
}

// A script may keep the future for long; it then holds nothing but its result.
static void release_resources(hx_op *op) {
  for (size_t i = 0; i < op->access_count; i++) hx_block_release(op->accesses[i].block);
  if (op->edges != op->inline_edges) free(op->edges);
  if (op->kind == HX_OP_LAUNCH && op->launch.kernel)
    hx_future_release(&op->launch.kernel->build->future);
  if (op->kind == HX_OP_REPLAY) hx_recording_release(op->recording);
  if (op->kind == HX_OP_OWNED) release_parts(op);
  hx_future_release(op->model);
  if (source_read_of(op)) hx_future_release(*source_read_of(op));
  hx_share_release(op->share);
  hx_queue_release(op->queue);
  hx_device_release(op->device);
}

static void destroy(hx_future *future) {
  hx_op *op = (hx_op *)future;
  if (!future->finished) release_resources(op);
  free(op->output.data);
  hx_error_release(op->cancelled);
  if (op->has_tail_apart) free(op->accesses);
  free(op);
}

static void cancel(hx_future *future, hx_error *reason);

hx_op *hx_op_new(hx_runtime *runtime, hx_op_kind kind, hx_device *device, size_t access_count,
                 size_t extra) {
  enum { QUICK = 1000 }; // glibc's malloc takes several times as long for more bytes
  size_t accesses_size = access_count * sizeof(hx_access), tail_size = accesses_size + extra;
  bool is_one_piece = sizeof(hx_op) + tail_size <= QUICK;
  hx_op *op = malloc(sizeof *op + (is_one_piece ? tail_size : 0));
  if (!op) return NULL;
  void *tail = is_one_piece ? op + 1 : malloc(tail_size);
  if (!tail) {
    free(op);
    return NULL;
  }
  memset(op, 0, sizeof *op);
  hx_future_init(&op->future, runtime, destroy);
  op->future.is_op = true;
  op->future.cancel = cancel;
  op->kind = kind;
  op->device = device ? hx_device_retain(device) : NULL;
  op->site = runtime->site;
  op->access_count = access_count;
  op->accesses = memset(tail, 0, accesses_size);
  op->has_tail_apart = !is_one_piece;
  op->edges = op->inline_edges;
  op->edge_capacity = HX_INLINE_EDGES;
  hx_list_init(&op->native.link);
  hx_list_init(&op->due);
  return op;
}

void hx_op_set_access(hx_op *op, size_t index, hx_block *block, size_t offset, size_t size,
                      hx_mode mode) {
  hx_access *access = &op->accesses[index];
  access->block = block ? hx_block_retain(block) : NULL;
  access->offset = offset;
  access->size = size;
  access->mode = mode;
  access->op = op;
}

// The failure of a predecessor is the cause of whatever else went wrong, so it takes precedence.
static void inherit(hx_op *op, hx_error *error) {
  if (!error || op->inherited) return;
  hx_error_release(op->failure);
  op->failure = hx_error_retain(error);
  op->inherited = true;
}

static bool device_can_wait(const hx_op *op, const hx_future *future, hx_edge_kind kind,
                            const hx_block *through) {
  const hx_op *from = (const hx_op *)future;
  if (!future->is_op || from->kind == HX_OP_OWNED || op->kind == HX_OP_OWNED) return false;
  // Other scripts queue behind it there, and theirs may be what that other node waits for.
  if (op->is_public && (op->crosses || from->crosses)) return false;
  if (through && through->device->backend->is_remote) return true;
  if (from->device != op->device || hx_group_of(op->device)) return false;
  // The next kernel would keep the processors from the threads that have to do that transfer.
  if (from->holds_up_peer && op->device->shares_host) return false;
  // A node hears only of its own queues.
  if (kind == HX_EDGE_ORDER && op->device->backend->is_remote)
    return op->queue && op->queue == from->queue && op->queue->device->backend->is_remote;
  // A back end may stage a host block at any time, so that has to be ready beforehand.
  return !through || through->device == op->device ||
         (op->device->shares_host && through->device == future->runtime->host);
}

static bool grow_edges(hx_op *op) {
  hx_edge *edges = malloc(2 * op->edge_capacity * sizeof *edges);
  if (!edges) return false;
  memcpy(edges, op->edges, op->edge_count * sizeof *edges);
  if (op->edges != op->inline_edges) free(op->edges);
  op->edges = edges;
  op->edge_capacity *= 2;
  return true;
}

static bool lingers(const hx_future *future) {
  return future->finished && future->is_op && !hx_list_empty(&((const hx_op *)future)->link);
}

// The edges from an operation that lingers. No back end has that one, so its link is free.
static hx_list *successors_of(hx_op *op) {
  return &op->native.link;
}

void hx_op_add_edge(hx_op *op, hx_future *from, hx_edge_kind kind, const hx_block *through) {
  assert(op->holds == 0 && !op->started && from != &op->future);
  if (from->finished && !lingers(from)) {
    if (kind == HX_EDGE_AFTER) inherit(op, from->error);
    return;
  }
  bool native = device_can_wait(op, from, kind, through);
  if (native) op->crosses |= ((hx_op *)from)->crosses;
  if (from->is_op && op->share && op->kind == HX_OP_OWNED) ((hx_op *)from)->holds_up_peer = true;
  size_t seen = from->is_op ? ((hx_op *)from)->seen_edge : SIZE_MAX;
  if (seen < op->edge_count && op->edges[seen].from == from) {
    op->edges[seen].native &= native;
    if (kind > op->edges[seen].kind) op->edges[seen].kind = kind;
    return;
  }
  if (op->edge_count == op->edge_capacity && !grow_edges(op)) {
    inherit(op, hx_out_of_memory());
    op->unordered = true;
    return;
  }
  if (from->is_op) ((hx_op *)from)->seen_edge = op->edge_count;
  op->edges[op->edge_count++] =
      (hx_edge){.from = hx_future_retain(from), .to = op, .kind = kind, .native = native};
}

void hx_op_make_due(hx_op *op) {
  if (hx_list_empty(&op->due)) hx_list_append(&op->future.runtime->due_ops, &op->due);
}

static void stop_holding(hx_edge *edge) {
  if (!edge->holding) return;
  edge->holding = false;
  if (--edge->to->holds == 0) hx_op_make_due(edge->to);
}

static void drop_edge(hx_edge *edge) {
  hx_op *op = edge->to;
  hx_list_remove(&edge->watcher.link);
  hx_future_release(edge->from);
  edge->from = NULL;
  stop_holding(edge);
  if (--op->unfinished == 0 && op->done) hx_op_make_due(op);
}

// A kernel that was given to the device in good faith might loop for ever on spoilt data.
static void stop_if_in_vain(hx_op *op) {
  if (!op->started || op->done || op->unfinished > 0) return;
  hx_error *cause = op->failure ? op->failure : hx_accesses_failure(op);
  if (cause) op->device->backend->cancel(op, cause);
}

static void predecessor_finished(hx_watcher *watcher, hx_future *from) {
  hx_edge *edge = (hx_edge *)watcher;
  if (lingers(from)) {
    hx_list_append(successors_of((hx_op *)from), &watcher->link);
    return;
  }
  if (edge->kind == HX_EDGE_AFTER) inherit(edge->to, from->error);
  if (from->is_op && edge->to->timed && edge->to->kind != HX_OP_OWNED)
    edge->to->clock = hx_max(edge->to->clock, ((hx_op *)from)->clock);
  if (from->error && edge->to->is_parked) hx_device_unpark(edge->to->device);
  drop_edge(edge);
  if (edge->to->polls) stop_if_in_vain(edge->to);
}

// Whether a device that can do the waiting may have its successors now.
static bool has_started_well(const hx_op *op) {
  return op->started && !op->failure && !op->carries_failures;
}

static void enter(hx_op *op) {
  assert(hx_op_is_well_formed(op));
  hx_runtime *runtime = op->future.runtime;
  for (hx_edge *edge = op->edges; edge < op->edges + op->edge_count; edge++) {
    edge->holding = !(edge->native && has_started_well((const hx_op *)edge->from));
    op->holds += edge->holding;
    hx_future_watch(edge->from, &edge->watcher, predecessor_finished);
  }
  op->unfinished = op->edge_count;
  if (runtime->trace) op->timed = true;
  hx_future_retain(&op->future);
  hx_list_append(&runtime->ops, &op->link);
  op->number = runtime->issued++;
  runtime->pending++;
  runtime->held++;
  if (op->holds == 0) hx_op_make_due(op);
}

static void note_remote_blocks(hx_op *op) {
  HX_EACH_ACCESS (access, op) {
    const hx_device *home = access->block->device;
    op->is_public |= access->block->published;
    op->crosses |= home != op->device && home->backend->is_remote;
  }
}

void hx_op_issue(hx_op *op, const hx_options *options) {
  if (op->device && op->device->backend->is_remote) note_remote_blocks(op);
  if (options && (op->share = options->share)) op->share->refs++;
  hx_accesses_enter(op);
  if (options) {
    for (size_t i = 0; i < options->after_count; i++)
      hx_op_add_edge(op, options->after[i], HX_EDGE_AFTER, NULL);
    op->timed = options->timed;
    op->keeps_output = options->keeps_output;
    if ((op->queue = options->queue)) {
      op->queue->refs++;
      if (op->queue->last) hx_op_add_edge(op, &op->queue->last->future, HX_EDGE_ORDER, NULL);
      op->queue->last = op;
    }
  }
  enter(op);
}

void hx_op_issue_part(hx_op *op) {
  op->is_part = true;
  enter(op);
}

static hx_error *loss_among_devices(const hx_op *op) {
  if (op->device && op->device->lost) return op->device->lost;
  for (size_t i = 0; i < op->access_count; i++)
    if (op->accesses[i].block->device->lost) return op->accesses[i].block->device->lost;
  return NULL;
}

// A copy only carries a failure along. A kernel that meets one may seem to be its cause, though it
// has been mended, so its message explains.
static void inherit_from_data(hx_op *op, hx_error *spoilt) {
  if (!spoilt || op->inherited) return;
  bool explains = (op->kind == HX_OP_LAUNCH || op->kind == HX_OP_REPLAY) && !loss_among_devices(op);
  hx_error *error = explains ? hx_error_inherit(spoilt, op->site) : hx_error_retain(spoilt);
  inherit(op, error);
  hx_error_release(error);
}

static void count_work(const hx_op *op) {
  hx_runtime *runtime = op->future.runtime;
  if (op->kind == HX_OP_LAUNCH) runtime->stats.launches++;
  if (op->kind == HX_OP_REPLAY) runtime->stats.launches += op->recording->launch_count;
  if (op->kind != HX_OP_COPY || op->device == runtime->host) return;
  if (op->accesses[1].block->device == runtime->host)
    runtime->stats.uploaded += op->accesses[1].size;
  if (op->accesses[0].block->device == runtime->host)
    runtime->stats.downloaded += op->accesses[0].size;
}

static void release_native_successors(hx_op *op) {
  HX_EACH (link, &op->future.watchers) {
    hx_edge *edge = (hx_edge *)link;
    if (edge->watcher.notify == predecessor_finished && edge->native) stop_holding(edge);
  }
}

// Whether a spoilt input is overwritten first shows only when the predecessors have finished. A
// node may not know of the failure, and would pass the input on as good.
static void hold_until_finished(hx_op *op) {
  for (hx_edge *edge = op->edges; edge < op->edges + op->edge_count; edge++) {
    edge->native = false;
    edge->holding = edge->from != NULL;
  }
  op->holds = op->unfinished;
}

static void start(hx_op *op) {
  assert(hx_op_may_start(op));
  hx_runtime *runtime = op->future.runtime;
  hx_error *spoilt = op->is_part ? NULL : hx_accesses_failure(op);
  if (spoilt && op->unfinished > 0) {
    hold_until_finished(op);
    return;
  }
  op->carries_failures = spoilt && hx_accesses_can_carry(op);
  if (op->carries_failures) spoilt = NULL;
  if (op->share && !spoilt && !op->failure && !hx_share_admit(op)) return;
  runtime->held--;
  inherit_from_data(op, spoilt);
  if (!op->failure) op->failure = hx_error_retain(loss_among_devices(op));
  if (op->failure) {
    op->done = true;
    return;
  }
  op->started = true;
  runtime->running++;
  count_work(op);
  if (op->timed) op->clock = hx_now();
  if (op->kind != HX_OP_OWNED)
    op->device->backend->submit(op);
  else if (op->owned.start)
    op->owned.start(op);
  else
    hx_op_done(op, NULL);
  if (!op->done && has_started_well(op)) release_native_successors(op);
}

// Nobody need wait for what is ahead of a cancelled operation.
static void fail_early(hx_op *op) {
  if (op->failure)
    hx_future_finish(&op->future, hx_error_locate(hx_error_retain(op->failure), op->site));
}

void hx_op_done(hx_op *op, hx_error *error) {
  assert(op->started && !op->done);
  hx_runtime *runtime = op->future.runtime;
  op->done = true;
  if (op->failure)
    hx_error_release(error);
  else
    op->failure = error;
  if (op->timed && op->kind == HX_OP_OWNED) op->duration = (double)(hx_now() - op->clock) * 1e-9;
  runtime->running--;
  runtime->events++;
  if (op->unfinished == 0)
    hx_op_make_due(op);
  else if (op->cancelled)
    fail_early(op);
}

bool hx_add_duration(const hx_future *future, double *seconds) {
  bool is_timed = false;
  for (; future; future = future->earlier) {
    if (!future->is_op || !((const hx_op *)future)->timed) continue;
    is_timed = true;
    *seconds += ((const hx_op *)future)->duration;
  }
  return is_timed;
}

// Flushed, as Lua's own print is.
static void print_output(hx_op *op) {
  fwrite(op->output.data, 1, op->output.size, stdout);
  fflush(stdout);
  free(op->output.data);
  op->output = (hx_writer){0};
}

static void finish(hx_op *op) {
  assert(hx_op_may_finish(op));
  hx_runtime *runtime = op->future.runtime;
  if (!op->is_part) {
    hx_accesses_leave(op);
    inherit_from_data(op, hx_accesses_failure(op));
    if (op->failure) op->failure = hx_error_locate(op->failure, op->site);
    hx_accesses_record(op);
  }
  if (op->output.data && !op->keeps_output) print_output(op);
  if (runtime->trace && op->started) hx_trace_op(op);
  if (op->queue && op->queue->last == op) op->queue->last = NULL;
  hx_list_remove(&op->link);
  hx_list_remove(&op->due);
  runtime->pending--;
  if (op->window) hx_share_leave(op);

  hx_future **source_read = source_read_of(op);
  if (source_read && *source_read) hx_future_finish(*source_read, hx_error_retain(op->failure));
  hx_future_finish(&op->future, op->failure);
  for (hx_list *edge; (edge = hx_list_shift(successors_of(op)));)
    hx_future_watch(&op->future, (hx_watcher *)edge, predecessor_finished);
  release_resources(op);
  hx_future_release(&op->future);
}

void hx_op_run_due(hx_op *op) {
  if (!op->started && !op->done) start(op);
  if (op->done && op->unfinished == 0) finish(op);
}

void hx_op_doom(hx_op *op, hx_error *error) {
  if (op->started || op->done) return;
  if (!op->failure) op->failure = hx_error_retain(error);
  // Edges from operations and from bundles of them stay, because those decide the order of
  // finishing.
  for (hx_edge *edge = op->edges; edge < op->edges + op->edge_count; edge++)
    if (edge->from && !edge->from->is_op && edge->kind == HX_EDGE_AFTER) drop_edge(edge);
  hx_list_remove(&op->due); // it may be waiting for a place in a window
  if (op->holds == 0) hx_op_make_due(op);
}

static void cancel(hx_future *future, hx_error *reason) {
  hx_op *op = (hx_op *)future;
  if (op->cancelled) return;
  op->cancelled = hx_error_retain(reason);
  for (size_t i = op->kind == HX_OP_OWNED ? op->owned.part_count : 0; i > 0; i--)
    hx_future_cancel(op->owned.parts[i - 1], reason);
  hx_op_doom(op, reason);
  if (!op->started || op->done)
    fail_early(op);
  else if (op->kind != HX_OP_OWNED && op->device->backend->cancel)
    op->device->backend->cancel(op, reason);
}

void hx_op_abandon_held(hx_runtime *runtime) {
  if (runtime->held == 0) return;
  hx_error *error =
      hx_error_new(HX_E_DEADLOCK, "operation abandoned: what it waited for never finished");
  HX_EACH (link, &runtime->ops) hx_op_doom(HX_CONTAINER(link, hx_op, link), error);
  hx_error_release(error);
}
