// The userdata behind buffers, arrays, views and variables, and data as arguments.
#include "bind/data/view.h"

#include <string.h>

#include "base/sizes.h"
#include "bind/data/element.h"
#include "bind/group.h"

static void take_whole_buffer(hxl_view *view) {
  const hx_buffer *buffer = view->object.pointer;
  view->count = view->extent = view->layout.length[0] = buffer->size / view->type->size;
  view->layout.rank = view->layout.stride[0] = 1;
  view->generation = buffer->generation;
}

void hxl_view_init(hxl_view *view, hx_buffer *buffer, hx_type *type) {
  view->object.pointer = buffer;
  view->type = hx_type_retain(type);
  take_whole_buffer(view);
}

void hxl_view_set_layout(hxl_view *view, const hx_layout *layout) {
  view->layout = *layout;
  view->count = hx_layout_count(layout);
  view->extent = hx_layout_extent(layout);
  view->is_strided = !hx_layout_is_packed(layout);
  if (!view->is_strided) hx_layout_pack(&view->layout);
}

hxl_view *hxl_check_strided(lua_State *L, int index) {
  hxl_view *view = (hxl_view *)hxl_to_object(L, index);
  bool is_variable = view && view->object.class_id == HXL_VARIABLE;
  if (!view || !view->object.pointer || (!is_variable && view->object.class_id != HXL_BUFFER))
    view = hxl_check(L, index, is_variable ? HXL_VARIABLE : HXL_BUFFER);
  const hx_buffer *buffer = view->object.pointer;
  if (view->generation == buffer->generation) return view;
  if (view->is_view) hxl_refuse(L, "attempt to use a view of a buffer that has been resized");
  take_whole_buffer(view);
  return view;
}

hxl_view *hxl_check_view(lua_State *L, int index) {
  hxl_view *view = hxl_check_strided(L, index);
  if (view->is_strided) hxl_refuse(L, HXL_NOT_CONTIGUOUS);
  return view;
}

hx_span hxl_check_part(lua_State *L, int index, size_t offset, size_t count, int argument) {
  const hxl_view *view = hxl_check_view(L, index);
  if (!hx_fits(offset, count, view->count))
    luaL_argerror(L, argument,
                  lua_pushfstring(L, "out of range: %I elements at offset %I do not fit in %I",
                                  (lua_Integer)count, (lua_Integer)offset,
                                  (lua_Integer)view->count));
  size_t size = view->type->size;
  return (hx_span){view->object.pointer, view->offset + offset * size, count * size};
}

hxl_view *hxl_push_view(lua_State *L, hxl_class_id id, hx_device *device, hx_type *type,
                        size_t count, bool zero) {
  size_t size = 0;
  if (!hx_add_product(&size, count, type->size)) size = SIZE_MAX;
  hxl_state *state = hxl_live_state(L);
  hxl_view *view = hxl_new_in(L, state, id);
  hx_buffer *buffer;
  hxl_attempt attempt = {0};
  while (hxl_retry(L, &attempt, hx_buffer_new(state->runtime, device, size, zero, &buffer)))
    continue;
  hxl_view_init(view, buffer, type);
  buffer->row_size = type->size;
  return view;
}

hxl_view *hxl_push_shaped(lua_State *L, hx_device *device, hx_type *type, hx_layout shape,
                          bool zero) {
  hxl_view *view = hxl_push_view(L, HXL_BUFFER, device, type, hx_layout_count(&shape), zero);
  if (shape.rank == 1) return view;
  hx_layout_pack(&shape);
  hxl_view_set_layout(view, &shape);
  hxl_span(view).buffer->row_size *= shape.stride[0];
  return view;
}

hxl_view *hxl_push_array(lua_State *L, hx_type *type, hx_layout shape, bool zero) {
  size_t size = 0;
  if (!hx_add_product(&size, hx_layout_count(&shape), type->size)) size = SIZE_MAX;
  hx_device *group = hxl_default_group(L, size);
  if (group) hxl_push_device(L, group);
  hxl_view *view = hxl_push_shaped(L, group, type, shape, zero);
  if (group) lua_remove(L, -2);
  hxl_span(view).buffer->is_buffer = false;
  return view;
}

hxl_view *hxl_push_like(lua_State *L, int index, hx_type *type, hx_layout shape) {
  const hx_buffer *model = hxl_span(hxl_check_strided(L, index)).buffer;
  bool is_buffer = model->is_buffer;
  hxl_view *view =
      hxl_push_shaped(L, model->group ? model->group : model->device, type, shape, false);
  hxl_span(view).buffer->is_buffer = is_buffer;
  return view;
}

static void *memory_of(const hxl_view *array) {
  return ((hx_buffer *)array->object.pointer)->block->memory;
}

static void push_table_data(lua_State *L, int index, hx_type *type) {
  hxl_view *array = hxl_push_shaped(L, NULL, type, hxl_measure_rows(L, index, type), false);
  const char *problem = hxl_to_rows(L, index, type, &array->layout, memory_of(array));
  if (problem) luaL_argerror(L, index, problem);
}

// A string never changes, so a long one is used where it lies.
static void push_string_data(lua_State *L, int index, hx_type *type) {
  size_t size;
  const char *bytes = lua_tolstring(L, index, &size);
  if (size % type->size != 0)
    luaL_argerror(L, index,
                  lua_pushfstring(L, "string length %I is not a multiple of the element size %I",
                                  (lua_Integer)size, (lua_Integer)type->size));
  if (size < HX_PAGED_SIZE) {
    hxl_view *array = hxl_push_view(L, HXL_BUFFER, NULL, type, size / type->size, false);
    memcpy(memory_of(array), bytes, size);
    return;
  }
  hxl_view *array = hxl_new(L, HXL_BUFFER);
  hx_device *host = hxl_runtime(L)->host;
  hx_block *block;
  hx_buffer *buffer;
  lua_pushvalue(L, index);
  hxl_must(L, hx_block_borrow(host, (void *)bytes, size, hxl_anchor(L), &block));
  hxl_must(L, hx_buffer_adopt(block, size, &buffer));
  hxl_view_init(array, buffer, type);
}

void hxl_check_same_type(lua_State *L, int index, const hx_type *type, int argument) {
  const hx_type *found = hxl_check_strided(L, index)->type;
  if (hx_type_equal(found, type)) return;
  const char *wanted = hxl_push_type_name(L, type), *given = hxl_push_type_name(L, found);
  luaL_argerror(L, argument, lua_pushfstring(L, "%s data expected, got %s", wanted, given));
}

int hxl_push_data(lua_State *L, int index, hx_type *type) {
  if (lua_istable(L, index)) {
    push_table_data(L, index, type);
  } else if (lua_type(L, index) == LUA_TSTRING) {
    push_string_data(L, index, type);
  } else {
    luaL_argexpected(L, hxl_test(L, index, HXL_BUFFER) || hxl_test(L, index, HXL_VARIABLE), index,
                     "table, string, buffer or array");
    hxl_check_same_type(L, index, type, index);
    lua_pushvalue(L, index);
  }
  return lua_gettop(L);
}

void hxl_drop_data(lua_State *L, int index, int data) {
  if (!lua_rawequal(L, index, data)) hxl_release(lua_touserdata(L, data));
}

const char *hxl_push_summary(lua_State *L, const hxl_view *view) {
  const char *name = hxl_push_type_name(L, view->type);
  const hx_buffer *buffer = view->object.pointer;
  if (view->object.class_id == HXL_BUFFER)
    name = lua_pushfstring(L, "%s[%s]", name, hxl_push_lengths(L, &view->layout));
  if (!view->object.pointer || !hx_buffer_home(buffer)) return name;
  return lua_pushfstring(L, "%s on %s", name, hx_buffer_home(buffer)->id);
}

int hxl_view_length(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)hxl_check_strided(L, 1)->layout.length[0]);
  return 1;
}

int hxl_get_type(lua_State *L) {
  hxl_push_type(L, hxl_check_strided(L, 1)->type);
  return 1;
}

int hxl_get_nbytes(lua_State *L) {
  const hxl_view *view = hxl_check_strided(L, 1);
  lua_pushinteger(L, (lua_Integer)view->count * (lua_Integer)view->type->size);
  return 1;
}

int hxl_get_device(lua_State *L) {
  hx_device *device = hx_buffer_home(hxl_span(hxl_check_strided(L, 1)).buffer);
  if (device) hxl_push_device(L, device);
  return device != NULL;
}

// The type stays until collection, because a conversion that is under way may be using it.
void hxl_view_release(hxl_object *object) {
  hx_buffer_release(object->pointer);
}

int hxl_view_collect(lua_State *L) {
  if (hxl_is_parents(L, 1)) return 0;
  hxl_view *view = hxl_test(L, 1, HXL_BUFFER);
  if (!view && !(view = hxl_test(L, 1, HXL_VARIABLE))) return 0;
  hxl_release(&view->object);
  hx_type_release(view->type);
  view->type = NULL;
  return 0;
}
