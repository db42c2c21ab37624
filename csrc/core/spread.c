#include "core/spread.h"

#include "base/sizes.h"
#include "core/batch.h"
#include "core/coherence.h"
#include "core/commit.h"
#include "core/group.h"

// Where the start of the span belongs, which it shortens to what belongs there.
static hx_device *first_home(hx_span *span, const hx_device *group) {
  if (!group) return span->buffer->block->device;
  hx_interval share;
  hx_device *home = hx_group_home(group, span->buffer, span->offset, &share);
  span->size = hx_min(span->size, share.end - span->offset);
  return home->shares_host ? home->runtime->host : home;
}

static hx_span rest_of(hx_span span, size_t done) {
  return (hx_span){span.buffer, span.offset + done, span.size - done};
}

static hx_batch begin(hx_device *group) {
  hx_group_survey(hx_group_of(group));
  return (hx_batch){.group = group};
}

static hx_error *end(hx_batch *batch, hx_error *error, const hx_options *options,
                     hx_future **future) {
  if (!error) error = hx_batch_end(batch, options, future);
  hx_batch_clear(batch);
  return error;
}

hx_error *hx_spread_fill(hx_span span, const void *pattern, size_t pattern_size,
                         const hx_options *options, hx_future **future) {
  hx_batch batch = begin(span.buffer->group);
  hx_error *error = NULL;
  for (size_t done = 0; done < span.size && !error;) {
    hx_span part = rest_of(span, done);
    hx_device *home = first_home(&part, batch.group);
    part.size = hx_round_up(part.size, pattern_size);
    error = hx_op_commit(hx_fill_new(part, home, pattern, pattern_size),
                         &(hx_options){.batch = &batch}, NULL);
    done += part.size;
  }
  return end(&batch, error, options, future);
}

static hx_error *add_copies(hx_batch *batch, hx_span to, hx_span from) {
  bool is_recorded = hx_is_recording(batch->group->runtime);
  hx_error *error = NULL;
  for (size_t done = 0; done < to.size && !error;) {
    hx_span target = rest_of(to, done), source = rest_of(from, done);
    hx_device *to_place = first_home(&target, to.buffer->group);
    source.size = target.size;
    // Where the data will be at a replay is for the recording to find out.
    hx_device *from_place =
        is_recorded && !from.buffer->device ? to_place : hx_span_first_source(&source, to_place);
    target.size = source.size;
    hx_op *op =
        from_place ? hx_copy_new(to_place, from_place) : hx_fill_new(target, to_place, "", 1);
    if (!op) return hx_out_of_memory();
    if (from_place) {
      hx_op_use(op, 0, target, to_place, HX_WRITE);
      hx_op_use(op, 1, source, from_place, HX_READ);
    }
    error = hx_batch_add(batch, op);
    done += target.size;
  }
  return error;
}

hx_error *hx_spread_copy(hx_span to, hx_span from, const hx_options *options, hx_future **future) {
  hx_batch batch = begin(to.buffer->group ? to.buffer->group : from.buffer->group);
  hx_buffer *stop = NULL;
  hx_future *steps = NULL, *last = NULL;
  hx_error *error = NULL;
  if (hx_spans_overlap(to, from) &&
      !(error = hx_buffer_new(batch.group->runtime, batch.group, from.size, false, &stop))) {
    error = hx_spread_copy(hx_buffer_span(stop), from, options, &steps);
    from = hx_buffer_span(stop);
  }
  error = end(&batch, error ? error : add_copies(&batch, to, from), options, &last);
  hx_buffer_release(stop);
  hx_steps_add(&steps, last);
  return hx_steps_end(steps, error, future);
}

hx_error *hx_spread_prefetch(hx_span span, hx_device *group, const hx_options *options,
                             hx_future **future) {
  hx_batch batch = begin(group);
  hx_error *error = NULL;
  for (size_t done = 0; done < span.size && !error;) {
    hx_span part = rest_of(span, done);
    hx_device *home = first_home(&part, group);
    error = hx_prefetch(part, home, &(hx_options){.batch = &batch}, NULL);
    done += part.size;
  }
  return end(&batch, error, options, future);
}
