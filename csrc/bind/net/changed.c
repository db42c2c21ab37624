// v:changed(old). It reads the variable again after each write, by whichever script, until the
// value differs. No task is involved, so one that never finishes holds nothing up.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/floats.h"
#include "bind/net/network.h"
#include "core/issue.h"

typedef struct change {
  hx_future future;
  hx_watcher watcher;
  hx_span span;
  hx_type *type;
  hx_buffer *value; // as last read
  hx_future *read, *write;
  char old[];
} change;

static double float_at(const hx_type *type, const char *memory) {
  hx_bits bits = 0;
  double value;
  memcpy(&bits, memory, type->size);
  if (type->kind == HX_F32) bits = hx_widen_float(bits, HX_F32_FORMAT);
  if (type->kind == HX_HALF) bits = hx_widen_float(bits, HX_F16_FORMAT);
  if (type->kind == HX_BF16) bits = hx_widen_float(bits, HX_BF16_FORMAT);
  return *(double *)memcpy(&value, &bits, sizeof value);
}

// Padding does not count, and one NaN is as good as another.
static bool differ(const hx_type *type, const char *a, const char *b) {
  if (hx_is_complex(type->kind)) {
    const hx_type *part = hx_part_type(type->kind);
    return differ(part, a, b) || differ(part, a + part->size, b + part->size);
  }
  if (hx_is_float(type->kind)) {
    double x = float_at(type, a), y = float_at(type, b);
    return x != y && !(isnan(x) && isnan(y));
  }
  if (type->kind != HX_STRUCT) return memcmp(a, b, type->size) != 0;
  for (const hx_field *field = type->fields; field < type->fields + type->field_count; field++)
    for (size_t i = 0; i < hx_max(field->count, 1); i++) {
      size_t at = field->offset + i * field->type->size;
      if (differ(field->type, a + at, b + at)) return true;
    }
  return false;
}

static void stop_looking(change *self) {
  hx_list_remove(&self->watcher.link);
  hx_future_release(self->read);
  hx_future_release(self->write);
  self->read = self->write = NULL;
}

static void finish(change *self, hx_error *error) {
  stop_looking(self);
  hx_buffer_release(self->span.buffer);
  self->span.buffer = NULL;
  hx_future_finish(&self->future, error);
}

static void look(hx_watcher *watcher, hx_future *write);

static void compare(hx_watcher *watcher, hx_future *read) {
  change *self = HX_CONTAINER(watcher, change, watcher);
  if (read->error || differ(self->type, self->value->block->memory, self->old))
    finish(self, hx_error_retain(read->error));
  else
    hx_future_watch(self->write, &self->watcher, look);
}

static hx_error *watch_for_write(hx_buffer *buffer, hx_future **write) {
  if (hx_remote_of(buffer->device)) return hx_remote_next_write(buffer, write);
  return (*write = hx_buffer_next_write(buffer)) ? NULL : hx_out_of_memory();
}

// The watch comes before the read, so no write falls between them.
static void look(hx_watcher *watcher, hx_future *write) {
  change *self = HX_CONTAINER(watcher, change, watcher);
  hx_runtime *runtime = self->future.runtime;
  hx_error *error = write ? hx_error_retain(write->error) : NULL;
  stop_looking(self);
  struct hx_recording *recording = runtime->recording;
  runtime->recording = NULL;
  if (!error) error = watch_for_write(self->span.buffer, &self->write);
  if (!error) error = hx_copy(hx_buffer_span(self->value), self->span, NULL, &self->read, NULL);
  runtime->recording = recording;
  if (error)
    finish(self, error);
  else
    hx_future_watch(self->read, &self->watcher, compare);
}

static void destroy(hx_future *future) {
  change *self = (change *)future;
  stop_looking(self);
  hx_buffer_release(self->span.buffer);
  hx_buffer_release(self->value);
  hx_type_release(self->type);
  free(self);
}

static void cancel(hx_future *future, hx_error *reason) {
  finish((change *)future, hx_error_retain(reason));
}

static hx_error *start(const hxl_view *view, const void *old, hx_future **future) {
  hx_span span = hxl_span(view);
  hx_runtime *runtime = span.buffer->runtime;
  change *self = calloc(1, sizeof *self + span.size);
  hx_error *error =
      self ? hx_buffer_new(runtime, NULL, span.size, false, &self->value) : hx_out_of_memory();
  if (error) {
    free(self);
    return error;
  }
  hx_future_init(&self->future, runtime, destroy);
  self->future.cancel = cancel;
  hx_list_init(&self->watcher.link);
  self->span = span;
  hx_buffer_retain(span.buffer);
  self->type = hx_type_retain(view->type);
  memcpy(self->old, old, span.size);
  look(&self->watcher, NULL);
  *future = &self->future;
  return NULL;
}

static int push_value(lua_State *L, int index) {
  const change *self = (const change *)hxl_future_at(L, index);
  hxl_push_element(L, self->type, self->value->block->memory);
  return 1;
}

int hxl_changed(lua_State *L) {
  luaL_checkany(L, 2);
  lua_settop(L, 2);
  hxl_push_type(L, ((hxl_view *)hxl_check(L, 1, HXL_VARIABLE))->type);
  const hx_type *type = hxl_check_type(L, 3);
  void *old = memset(lua_newuserdatauv(L, type->size, 0), 0, type->size);
  const char *problem = hxl_to_element(L, 2, type, old);
  luaL_argcheck(L, !problem, 2, problem);
  hxl_future *future = hxl_new_future(L, push_value);

  const hxl_view *view = hxl_check_view(L, 1);
  hx_runtime *runtime = hxl_runtime(L);
  luaL_argcheck(L, hxl_span(view).buffer->fixed, 1, "the variable is not published");
  if (hx_is_recording(runtime)) return hxl_refuse(L, "cannot watch a variable inside hpxcl.record");
  hx_future *changed;
  hxl_must(L, start(view, old, &changed));
  future->object.pointer = changed;
  hx_runtime_drain(runtime);
  return 1;
}
