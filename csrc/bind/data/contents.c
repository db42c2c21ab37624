// The calls that bring contents to Lua, and so wait.
//
// Where the host holds an array's values they are used in place. Otherwise a private copy is
// taken, because other tasks may write to the original before this one resumes.
#include <limits.h>
#include <string.h>

#include "backend/backend.h"
#include "base/sizes.h"
#include "bind/data/element.h"
#include "bind/data/view.h"
#include "core/coherence.h"

// A loop over the elements of a stale array would otherwise cost a transfer for each.
#define FETCH_WINDOW (256 * HX_KIB)

static void *address_for(hx_span span, hx_mode mode) {
  hx_runtime *runtime = span.buffer->runtime;
  if (runtime->held > 0) hx_runtime_tick(runtime);
  return hx_is_recording(runtime) ? NULL : hx_span_address(span, mode);
}

static const hxl_view *push_downloaded(lua_State *L, int future, const void **memory) {
  lua_getiuservalue(L, future, 1);
  const hxl_view *array = hxl_check_view(L, -1);
  *memory = hxl_span(array).buffer->block->memory;
  return array;
}

int hxl_push_first_element(lua_State *L, int index) {
  const void *memory;
  const hxl_view *array = push_downloaded(L, index, &memory);
  hxl_push_element(L, array->type, memory);
  lua_remove(L, -2);
  return 1;
}

static int push_table(lua_State *L, int index) {
  const void *memory;
  const hxl_view *array = push_downloaded(L, index, &memory);
  hxl_push_rows(L, array->type, &array->layout, memory);
  return 1;
}

static int push_string(lua_State *L, int index) {
  const void *memory;
  size_t size = hxl_span(push_downloaded(L, index, &memory)).size;
  lua_pushlstring(L, memory, size);
  return 1;
}

static int give_and_free(lua_State *L, int status, lua_KContext index) {
  (void)status;
  hxl_push_results(L, (int)index);
  lua_getiuservalue(L, (int)index, 1);
  hxl_release(lua_touserdata(L, -1));
  lua_pop(L, 1);
  return 1;
}

static int download_and_wait(lua_State *L, size_t offset, size_t count,
                             int (*push_results)(lua_State *, int)) {
  hxl_push_download(L, (hxl_part){1, offset}, count, 0, push_results);
  return hxl_await(L, -1, give_and_free);
}

static void fetch_window(lua_State *L, size_t offset) {
  hxl_prepare(L);
  const hxl_view *view = hxl_check_view(L, 1);
  size_t count = FETCH_WINDOW / view->type->size, first = offset - offset % count;
  hx_span window = hxl_check_part(L, 1, first, hx_min(count, view->count - first), 2);
  if (view->reads_ahead) {
    size_t start = view->offset + offset * view->type->size;
    window.offset = start - start % FETCH_WINDOW;
    window.size = hx_min(FETCH_WINDOW, window.buffer->size - window.offset);
  }
  hxl_must(L, hx_span_bring_home(window));
}

int hxl_get_element(lua_State *L, size_t offset) {
  hx_span span = hxl_check_part(L, 1, offset, 1, 2);
  const hx_type *type = ((hxl_view *)lua_touserdata(L, 1))->type;
  const void *memory = address_for(span, HX_READ);
  if (memory && type->kind != HX_STRUCT) {
    hxl_push_element(L, type, memory);
    return 1;
  }
  if (!memory && !span.buffer->device && !hx_is_recording(span.buffer->runtime))
    fetch_window(L, offset);
  return download_and_wait(L, offset, 1, hxl_push_first_element);
}

int hxl_set_element(lua_State *L, size_t offset, int value) {
  hx_span span = hxl_check_part(L, 1, offset, 1, 2);
  const hx_type *type = ((hxl_view *)lua_touserdata(L, 1))->type;
  hxl_check_can_wait(L, span.buffer->runtime);
  if (type->kind != HX_STRUCT) {
    hx_scalar scalar;
    const char *problem = hxl_to_element(L, value, type, &scalar);
    if (problem) return hxl_refuse(L, "bad value to store (%s)", problem);
    if (hx_is_complex(type->kind)) span = hxl_check_part(L, 1, offset, 1, 2); // Lua may have run
    void *memory = address_for(span, HX_WRITE);
    if (memory) memcpy(memory, &scalar, type->size);
    if (memory) return 0;
  }
  hxl_push_fill(L, (hxl_part){1, offset}, 1, value, 0);
  return hxl_await_results(L, -1);
}

int hxl_totable(lua_State *L) {
  const hxl_view *view = hxl_check_strided(L, 1);
  size_t count = view->count, places = 1; // empty rows take places too
  for (unsigned axis = 0; axis < view->layout.rank && view->layout.length[axis] > 0; axis++)
    places *= view->layout.length[axis];
  if (places > INT_MAX)
    hxl_raise(L, hx_error_new(HX_E_LIMIT, "a table holds at most %d elements", INT_MAX));
  return download_and_wait(L, 0, count, push_table);
}

int hxl_bytes(lua_State *L) {
  const hxl_view *view = hxl_check_strided(L, 1);
  const void *memory = view->is_strided ? NULL : address_for(hxl_span(view), HX_READ);
  if (!memory) return download_and_wait(L, 0, view->count, push_string);
  lua_pushlstring(L, memory, hxl_span(view).size);
  return 1;
}

static int push_pointer(lua_State *L, int status, lua_KContext unused) {
  (void)status;
  (void)unused;
  hx_span span = hxl_span(hxl_check_strided(L, 1));
  lua_pushlightuserdata(L, span.buffer->block->memory);
  lua_pushinteger(L, (lua_Integer)span.offset);
  return 2;
}

// The other library may write, so this counts as a write: an array's copies become stale.
int hxl_pointer_to_first(lua_State *L) {
  lua_settop(L, 1);
  hxl_future *future = hxl_begin(L, NULL);
  hx_span span = hxl_span(hxl_check_strided(L, 1));
  const hx_device *device = hx_buffer_home(span.buffer);
  if (span.buffer->is_buffer || (device && device->backend->is_remote))
    hxl_raise(L, hx_error_new(HX_E_UNSUPPORTED, "memory on %s has no local address", device->id));
  hxl_must(L, hx_hold(span, HX_READ_WRITE, NULL, NULL, NULL, hxl_slot(future)));
  return hxl_await(L, 2, push_pointer);
}

int hxl_pointer(lua_State *L) {
  hxl_check_view(L, 1);
  return hxl_pointer_to_first(L);
}

int hxl_peek(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; i < hxl_check_strided(L, 1)->layout.length[0]; i++) {
    const hxl_view *view = lua_touserdata(L, 1);
    size_t size = view->type->size, offset = view->offset + i * view->layout.stride[0] * size;
    bool is_number = view->count > 0 && view->type->kind != HX_STRUCT;
    const void *memory =
        is_number ? hx_span_address((hx_span){view->object.pointer, offset, size}, HX_READ) : NULL;
    if (!memory) {
      lua_pushboolean(L, false);
      break;
    }
    hxl_push_element(L, view->type, memory);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

int hxl_add_preview(lua_State *L) {
  hxl_push_from_module(L, "hpxcl.show", "preview");
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  lua_concat(L, 2);
  return 1;
}
