// Copies of ranges and boxes. A back end copies a box only within one device, and nothing that
// overlaps; the rest goes by way of packed temporary buffers.
#include "base/sizes.h"
#include "core/coherence.h"
#include "core/commit.h"
#include "core/spread.h"
#include "core/transfer.h"

typedef struct {
  size_t box[3], size;
  const hx_options *options;
} job;

static hx_box_side packed(hx_span span) {
  return (hx_box_side){.span = span};
}

static void use_side(hx_op *op, size_t index, hx_box_side side, hx_device *place, hx_mode mode,
                     const size_t *box) {
  hx_op_use(op, index, side.span, place, mode);
  if (!box) return;
  op->accesses[index].row_pitch = side.row_pitch ? side.row_pitch : box[0];
  op->accesses[index].slice_pitch = side.row_pitch ? side.slice_pitch : box[0] * box[1];
  for (size_t i = 0; i < 3; i++) op->copy.box[i] = box[i];
}

hx_op *hx_copy_new(hx_device *to, hx_device *from) {
  hx_runtime *runtime = to->runtime;
  return hx_is_recording(runtime) ? hx_op_new(runtime, HX_OP_COPY, NULL, 2, 0)
                                  : hx_transfer_new(runtime, to, from);
}

// Adds one operation to the steps. A side without a row pitch is packed.
static hx_error *copy_once(const job *job, hx_box_side to, hx_box_side from, hx_device *from_place,
                           hx_future **steps, hx_future *source_read) {
  hx_runtime *runtime = to.span.buffer->runtime;
  hx_device *to_place = to.span.buffer->block->device;
  hx_op *op = hx_copy_new(to_place, from_place);
  if (!op) return hx_out_of_memory();
  const size_t *box = to.row_pitch || from.row_pitch ? job->box : NULL;
  use_side(op, 0, to, to_place, HX_WRITE, box);
  use_side(op, 1, from, from_place, HX_READ, box);
  if (source_read && hx_is_recording(runtime))
    hx_future_finish(source_read, NULL);
  else if (source_read)
    *(op->kind == HX_OP_COPY ? &op->copy.source_read : &op->owned.source_read) =
        hx_future_retain(source_read);
  hx_future *step = NULL;
  hx_error *error = hx_op_commit(op, job->options, &step);
  hx_steps_add(steps, step);
  return error;
}

static hx_error *new_temporary(const job *job, hx_device *place, hx_buffer **buffer) {
  hx_runtime *runtime = place->runtime;
  return hx_buffer_new(runtime, place == runtime->host ? NULL : place, job->size, false, buffer);
}

static hx_error *copy_in_stages(const job *job, hx_box_side to, hx_box_side from,
                                hx_future **future, hx_future *source_read) {
  hx_device *to_place = to.span.buffer->block->device;
  hx_device *from_place = hx_span_source(from.span, to_place);
  bool travels = to_place != from_place && !hx_is_recording(to_place->runtime);
  // To hold one while waiting for the other would deadlock with another script's opposite send.
  bool both_published = to.span.buffer->block->published && from.span.buffer->block->published;
  hx_buffer *outgoing = NULL, *incoming = NULL;
  hx_error *error = NULL;
  if (hx_spans_overlap(to.span, from.span) || (travels && (from.row_pitch || both_published)))
    error = new_temporary(job, from_place, &outgoing);
  if (!error && travels && to.row_pitch) error = new_temporary(job, to_place, &incoming);

  hx_future *steps = NULL;
  hx_buffer *stops[] = {outgoing, incoming};
  for (size_t i = 0; i < HX_COUNT(stops) && !error; i++) {
    if (!stops[i]) continue;
    hx_box_side stop = packed(hx_buffer_span(stops[i]));
    error = copy_once(job, stop, from, from_place, &steps, source_read);
    from = stop;
    from_place = stops[i]->block->device;
    source_read = NULL;
  }
  if (!error) error = copy_once(job, to, from, from_place, &steps, source_read);
  hx_buffer_release(outgoing);
  hx_buffer_release(incoming);
  return hx_steps_end(steps, error, future);
}

static hx_error *copy(const job *job, hx_box_side to, hx_box_side from, hx_future **future,
                      hx_future **source_read) {
  hx_runtime *runtime = to.span.buffer->runtime;
  bool is_spread =
      (to.span.buffer->group || from.span.buffer->group) && !to.row_pitch && !from.row_pitch;
  if (job->size == 0 || is_spread) {
    hx_future **whole = future ? future : source_read;
    hx_error *error = job->size == 0 ? hx_commit_nothing(runtime, job->options, whole)
                                     : hx_spread_copy(to.span, from.span, job->options, whole);
    if (!error && future && source_read) *source_read = hx_future_retain(*future);
    return error;
  }
  hx_future *read = source_read ? hx_promise_new(runtime) : NULL;
  if (source_read && !read) return hx_out_of_memory();
  hx_error *error = copy_in_stages(job, to, from, future, read);
  if (error)
    hx_future_release(read);
  else if (source_read)
    *source_read = read;
  return error;
}

hx_error *hx_copy(hx_span to, hx_span from, const hx_options *options, hx_future **future,
                  hx_future **source_read) {
  hx_error *error = hx_span_check(to);
  if (error || (error = hx_span_check(from))) return error;
  if (to.size != from.size)
    return hx_error_new(HX_E_ARGUMENT, "cannot copy %zu bytes to %zu", from.size, to.size);
  job job = {.size = to.size, .options = options};
  return copy(&job, packed(to), packed(from), future, source_read);
}

// Trims the span to the box. Pitches that nothing uses are made tight, and a packed side loses
// both.
static hx_error *settle_side(const job *job, hx_box_side *side, const char *name) {
  hx_error *error = hx_span_check(side->span);
  if (error || job->size == 0) return error;
  const size_t *box = job->box;
  if (side->row_pitch == 0) side->row_pitch = box[0];
  size_t slice = box[0], extent;
  bool fits = hx_add_product(&slice, box[1] - 1, side->row_pitch);
  size_t whole_rows = 0;
  fits = fits && hx_add_product(&whole_rows, box[1], side->row_pitch);
  if (side->slice_pitch == 0 || box[2] == 1) side->slice_pitch = whole_rows;
  if ((box[1] > 1 && side->row_pitch < box[0]) || (fits && box[2] > 1 && side->slice_pitch < slice))
    return hx_error_new(HX_E_ARGUMENT, "the %s pitch is smaller than the box", name);
  extent = slice;
  if (!fits || !hx_add_product(&extent, box[2] - 1, side->slice_pitch) || extent > side->span.size)
    return hx_error_new(HX_E_ARGUMENT, "the box is out of range of the %s", name);
  side->span.size = extent;
  if (box[1] == 1) side->row_pitch = box[0];
  if (extent == job->size) *side = packed(side->span);
  return NULL;
}

hx_error *hx_copy_box(hx_box_side to, hx_box_side from, const size_t box[3],
                      const hx_options *options, hx_future **future, hx_future **source_read) {
  job job = {.box = {box[0], box[1], box[2]}, .options = options};
  size_t slice = 0;
  if (!hx_add_product(&slice, box[0], box[1]) || !hx_add_product(&job.size, slice, box[2]))
    return hx_error_new(HX_E_ARGUMENT, "the box is out of range");
  hx_error *error = settle_side(&job, &from, "source");
  if (error || (error = settle_side(&job, &to, "destination"))) return error;
  return copy(&job, to, from, future, source_read);
}
