#include "core/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "core/commit.h"
#include "core/record.h"

static hx_op **waiting(const hx_batch *batch, size_t *count) {
  *count = batch->waiting.size / sizeof(hx_op *);
  return (hx_op **)batch->waiting.data;
}

static hx_future **issued(const hx_batch *batch, size_t *count) {
  *count = batch->issued.size / sizeof(hx_future *);
  return (hx_future **)batch->issued.data;
}

hx_error *hx_batch_add(hx_batch *batch, hx_op *op) {
  hx_write_raw(&batch->waiting, &op, sizeof(hx_op *));
  if (batch->waiting.failed) {
    hx_future_release(&op->future);
    return hx_out_of_memory();
  }
  HX_EACH_ACCESS (access, op) hx_buffer_retain(access->buffer);
  return NULL;
}

static void forget_waiting(hx_batch *batch) {
  size_t count;
  hx_op **ops = waiting(batch, &count);
  for (size_t i = 0; i < count; i++) {
    HX_EACH_ACCESS (access, ops[i]) hx_buffer_release(access->buffer);
    hx_future_release(&ops[i]->future);
  }
  batch->waiting.size = 0;
}

hx_error *hx_batch_include(hx_batch *batch, hx_future *future) {
  hx_write_raw(&batch->issued, &future, sizeof(hx_future *));
  if (batch->issued.failed) return hx_out_of_memory();
  hx_future_retain(future);
  return NULL;
}

// Each part follows the queue, but only the end of the batch takes a place in it.
static void issue_part(hx_op *op, const hx_options *options) {
  hx_options own = options ? *options : (hx_options){0};
  if (own.queue && own.queue->last)
    hx_op_add_edge(op, &own.queue->last->future, HX_EDGE_ORDER, NULL);
  own.queue = NULL;
  hx_op_issue(op, &own);
}

hx_error *hx_batch_start(hx_batch *batch, hx_op *op, const hx_options *options) {
  if (!op) return hx_out_of_memory();
  hx_error *error = hx_batch_include(batch, &op->future);
  if (!error) issue_part(op, options);
  hx_future_release(&op->future);
  return error;
}

static hx_error *record(hx_batch *batch, hx_op **ops, size_t count, const hx_options *options) {
  hx_error *error = hx_record_group(batch->group->runtime->recording, batch->group);
  for (size_t i = 0; i < count && !error; i++) {
    ops[i]->is_with_previous = i > 0;
    hx_future_retain(&ops[i]->future);
    error = hx_record(ops[i], options, NULL);
  }
  return error;
}

// The script's finalizers may have run since the parts were checked.
static hx_error *check_spans(const hx_op *op) {
  hx_error *error = NULL;
  HX_EACH_ACCESS (access, op)
    if (!error && !access->block)
      error = hx_span_check((hx_span){access->buffer, access->offset, access->size});
  return error;
}

static hx_error *issue(hx_batch *batch, hx_op **ops, size_t count, const hx_options *options) {
  hx_error *error = NULL;
  for (size_t i = 0; i < count && !error; i++) error = check_spans(ops[i]);
  if (!error) error = hx_ops_place(ops, count);
  for (size_t i = 0; i < count && !error; i++) error = hx_op_fetch(ops[i]);
  for (size_t i = 0; i < count && !error; i++) error = hx_batch_include(batch, &ops[i]->future);
  if (error) {
    for (size_t i = 0; i < count; i++) hx_op_unplace(ops[i]);
    return error;
  }
  for (size_t i = 0; i < count; i++) {
    issue_part(ops[i], options);
    hx_op_note_writes(ops[i]);
  }
  return NULL;
}

hx_error *hx_batch_issue(hx_batch *batch, const hx_options *options) {
  size_t count;
  hx_op **ops = waiting(batch, &count);
  if (count == 0) return NULL;
  hx_error *error =
      (hx_is_recording(batch->group->runtime) ? record : issue)(batch, ops, count, options);
  if (!error) forget_waiting(batch);
  return error;
}

// Parts on one device run one after another, and so do rounds; but that is near enough.
static double time_parts(hx_future *const *parts, size_t count) {
  double longest = 0, on_device = 0;
  const hx_device *device = NULL;
  for (size_t i = 0; i < count; i++) {
    if (!parts[i]->is_op) continue;
    const hx_op *part = (const hx_op *)parts[i];
    if (part->device != device) on_device = 0;
    hx_add_duration(parts[i], &on_device);
    device = part->device;
    if (on_device > longest) longest = on_device;
  }
  return longest;
}

static void sum_up(hx_op *op) {
  hx_future *const *parts = op->owned.parts, *last = parts[op->owned.part_count - 1];
  hx_error *error = NULL;
  for (size_t i = 0; i < op->owned.part_count && !error; i++) error = parts[i]->error;
  hx_op_done(op, hx_error_retain(error));
  op->duration = time_parts(parts, op->owned.part_count);
  if (!last->is_op) return;
  op->reports = ((const hx_op *)last)->reports;
  op->value = ((const hx_op *)last)->value;
}

hx_error *hx_batch_end(hx_batch *batch, const hx_options *options, hx_future **future) {
  hx_runtime *runtime = batch->group->runtime;
  hx_error *error = hx_batch_issue(batch, options);
  if (error) return error;
  size_t count;
  hx_future **parts = issued(batch, &count);
  if (count == 0 || hx_is_recording(runtime)) return hx_commit_nothing(runtime, options, future);
  if (count == 1 && !(options && options->queue)) {
    if (future) *future = hx_future_retain(parts[0]);
    return NULL;
  }
  hx_op *op = hx_op_new(runtime, HX_OP_OWNED, batch->group, 0, batch->issued.size);
  if (!op) return hx_out_of_memory();
  op->owned.start = sum_up;
  op->owned.parts = memcpy(hx_op_extra(op), parts, batch->issued.size);
  op->owned.part_count = count;
  batch->issued.size = 0;
  for (size_t i = 0; i < count; i++) hx_op_add_edge(op, parts[i], HX_EDGE_ORDER, NULL);
  hx_op_issue(op, options);
  if (future)
    *future = &op->future;
  else
    hx_future_release(&op->future);
  return NULL;
}

void hx_batch_clear(hx_batch *batch) {
  forget_waiting(batch);
  size_t count;
  hx_future **parts = issued(batch, &count);
  for (size_t i = 0; i < count; i++) hx_future_release(parts[i]);
  free(batch->waiting.data);
  free(batch->issued.data);
  *batch = (hx_batch){.group = batch->group};
}
