#include "core/realign.h"

#include <string.h>

#include "base/sizes.h"

// Arguments that share one copy, because the kernel may write where they overlap.
typedef struct group {
  size_t members[HX_MAX_PARAMS], count;
  hx_span whole;
  size_t strictest; // the member with the largest alignment
} group;

static bool are_entangled(const hx_kernel *kernel, const hx_argument *arguments, size_t i,
                          size_t j) {
  return arguments[j].kind == HX_ARG_MEMORY && arguments[j].span.size > 0 &&
         hx_spans_overlap(arguments[i].span, arguments[j].span) &&
         !(kernel->params[i].is_const && kernel->params[j].is_const);
}

static void gather(const hx_kernel *kernel, const hx_argument *arguments, size_t first,
                   group *found) {
  bool joined[HX_MAX_PARAMS] = {0};
  joined[first] = true;
  *found = (group){{first}, 1, arguments[first].span, first};
  size_t end = 0;
  for (size_t next = 0; next < found->count; next++) {
    size_t member = found->members[next];
    hx_span span = arguments[member].span;
    found->whole.offset = hx_min(found->whole.offset, span.offset);
    end = hx_max(end, span.offset + span.size);
    if (kernel->params[member].alignment > kernel->params[found->strictest].alignment)
      found->strictest = member;
    for (size_t other = 0; other < kernel->param_count; other++) {
      if (joined[other] || !are_entangled(kernel, arguments, member, other)) continue;
      joined[other] = true;
      found->members[found->count++] = other;
    }
  }
  found->whole.size = end - found->whole.offset;
}

// Points the members at a new copy, to which each holds a reference.
static hx_error *move_group(const hx_kernel *kernel, hx_argument *arguments, const group *moving,
                            const hx_options *options, hx_future **steps) {
  hx_device *device = kernel->build->device;
  hx_span whole = moving->whole;
  size_t anchor = arguments[moving->strictest].span.offset - whole.offset;
  size_t lead = hx_round_up(anchor, kernel->params[moving->strictest].alignment) - anchor;
  hx_buffer *copy;
  hx_error *error = hx_buffer_new(device->runtime, device, lead + whole.size, false, &copy);
  if (error) return error;
  for (size_t i = 0; i < moving->count; i++) {
    size_t member = moving->members[i];
    hx_span *span = &arguments[member].span;
    *span = (hx_span){hx_buffer_retain(copy), lead + span->offset - whole.offset, span->size};
    arguments[member].runs = NULL;
    if (!error && hx_is_misaligned(&kernel->params[member], &arguments[member]))
      error = hx_error_new(HX_E_UNSUPPORTED,
                           "parameters %zu and %zu of kernel '%s' share memory that it may write, "
                           "at a distance that their types' alignment does not allow",
                           hx_min(member, moving->strictest) + 1,
                           hx_max(member, moving->strictest) + 1, kernel->name);
  }
  hx_future *step = NULL;
  if (!error) error = hx_copy((hx_span){copy, lead, whole.size}, whole, options, &step, NULL);
  hx_steps_add(steps, step);
  hx_buffer_release(copy);
  return error;
}

hx_error *hx_launch_realigned(hx_kernel *kernel, const hx_grid *grid, const hx_argument *arguments,
                              const hx_options *options, hx_future **future) {
  size_t count = kernel->param_count;
  hx_argument aligned[HX_MAX_PARAMS];
  memcpy(aligned, arguments, count * sizeof *aligned);
  hx_future *steps = NULL, *launch = NULL;
  hx_error *error = NULL;
  for (size_t i = 0; i < count && !error; i++) {
    if (!hx_is_misaligned(&kernel->params[i], &aligned[i])) continue;
    group moving;
    gather(kernel, aligned, i, &moving);
    error = move_group(kernel, aligned, &moving, options, &steps);
  }
  if (!error) error = hx_launch(kernel, grid, aligned, count, options, &launch);
  hx_steps_add(&steps, launch);
  // What is copied back shares the launch's fate through its data, and needs no `after`.
  hx_options back = options ? *options : (hx_options){0};
  back.after_count = 0;
  for (size_t i = 0; i < count; i++) {
    if (aligned[i].kind != HX_ARG_MEMORY || aligned[i].span.buffer == arguments[i].span.buffer)
      continue;
    if (!error && !kernel->params[i].is_const)
      error = hx_copy(arguments[i].span, aligned[i].span, &back, NULL, NULL);
    hx_buffer_release(aligned[i].span.buffer);
  }
  return hx_steps_end(steps, error, future);
}
