#include "core/buffer.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "core/coherence.h"
#include "core/commit.h"
#include "core/group.h"

hx_error *hx_buffer_adopt(hx_block *block, size_t size, hx_buffer **result) {
  hx_buffer *buffer = malloc(sizeof *buffer);
  if (!buffer) {
    hx_block_release(block);
    return hx_out_of_memory();
  }
  hx_runtime *runtime = block->device->runtime;
  *buffer = (hx_buffer){.refs = 1,
                        .runtime = runtime,
                        .device = block->device == runtime->host ? NULL : block->device,
                        .size = size,
                        .block = block};
  hx_block_set_orphan(block, false);
  *result = buffer;
  return NULL;
}

// Not part of a recording, nor cancelled with the script's work: the buffer exists from now on.
static hx_error *zero_now(hx_buffer *buffer) {
  if (buffer->size == 0) return NULL;
  hx_op *fill = hx_fill_new(hx_buffer_span(buffer), buffer->block->device, "", 1);
  if (fill) fill->is_upkeep = true;
  hx_runtime *runtime = buffer->runtime;
  struct hx_recording *recording = runtime->recording;
  runtime->recording = NULL;
  hx_error *error = hx_op_commit(fill, NULL, NULL);
  runtime->recording = recording;
  return error;
}

static hx_error *new_host_block(hx_device *group, size_t size, hx_block **block) {
  hx_device *host = group->runtime->host;
  if (size < HX_MIB) return hx_block_new(host, size, block);
  if (size <= group->info.memory || size <= hx_device_memory(host).total)
    return hx_block_reserve(host, size, block);
  return hx_error_new(HX_E_OUT_OF_MEMORY, "%s has no room for %zu bytes (it has %zu in all)",
                      group->id, size, (size_t)group->info.memory);
}

hx_error *hx_buffer_new(hx_runtime *runtime, hx_device *device, size_t size, bool zero,
                        hx_buffer **result) {
  hx_block *block = NULL;
  hx_buffer *buffer = NULL;
  bool is_spread = hx_group_of(device) != NULL;
  hx_error *error = is_spread ? new_host_block(device, size, &block)
                              : hx_block_new(device ? device : runtime->host, size, &block);
  if (error || !block || (error = hx_buffer_adopt(block, size, &buffer)) || !buffer) return error;
  if ((zero || is_spread) && !block->zeroed && (error = zero_now(buffer))) {
    hx_buffer_release(buffer);
    return error;
  }
  if (is_spread || (zero && !device && size >= HX_MIB))
    hx_ranges_add(&buffer->zeros, 0, size, NULL);
  if (is_spread) buffer->group = hx_device_retain(device);
  buffer->is_buffer = is_spread;
  *result = buffer;
  return NULL;
}

void hx_buffer_release(hx_buffer *buffer) {
  if (!buffer || --buffer->refs > 0) return;
  hx_array_drop_pieces(buffer);
  hx_device_release(buffer->group);
  hx_future_release(buffer->next_write);
  hx_block_set_orphan(buffer->block, true);
  hx_block_release(buffer->block);
  free(buffer);
}

hx_error *hx_span_check(hx_span span) {
  if (hx_fits(span.offset, span.size, span.buffer->size)) return NULL;
  return hx_error_new(HX_E_ARGUMENT, "%zu bytes at offset %zu do not fit in %zu", span.size,
                      span.offset, span.buffer->size);
}

static hx_error *carry_over(hx_buffer *to, hx_buffer *from, const hx_options *options,
                            hx_future **future) {
  size_t kept = hx_min(to->size, from->size);
  hx_span start = {to, 0, kept};
  // The rest is zeros already, and to hold it all would bring it to the host.
  if (to->group) return hx_copy(start, (hx_span){from, 0, kept}, options, future, NULL);
  hx_future *steps = NULL, *filled = NULL, *held = NULL;
  hx_error *error = hx_copy(start, (hx_span){from, 0, kept}, options, &steps, NULL);
  if (!error) error = hx_fill((hx_span){to, kept, to->size - kept}, "", 1, options, &filled);
  if (!error) error = hx_hold(hx_buffer_span(to), HX_READ, NULL, NULL, options, &held);
  hx_steps_add(&steps, filled);
  hx_steps_add(&steps, held);
  return hx_steps_end(steps, error, future);
}

hx_error *hx_buffer_resize(hx_buffer *buffer, size_t size, const hx_options *options,
                           hx_future **future) {
  if (buffer->fixed) return hx_error_new(HX_E_ARGUMENT, "cannot resize a published or lent buffer");
  if (buffer->block->is_global)
    return hx_error_new(HX_E_ARGUMENT, "cannot resize a program's variable");
  hx_buffer *resized = NULL;
  hx_error *error = hx_refuse_recording(buffer->runtime, "a resize");
  hx_device *device = buffer->group ? buffer->group : buffer->device;
  if (error || (error = hx_buffer_new(buffer->runtime, device, size, false, &resized)) || !resized)
    return error;
  resized->row_size = buffer->row_size;
  if (!(error = carry_over(resized, buffer, options, future))) {
    hx_array_swap(buffer, resized);
    buffer->size = size;
    buffer->generation++;
  }
  hx_buffer_release(resized);
  return error;
}

hx_future *hx_buffer_next_write(hx_buffer *buffer) {
  if (!buffer->next_write) buffer->next_write = hx_promise_new(buffer->runtime);
  return buffer->next_write ? hx_future_retain(buffer->next_write) : NULL;
}
