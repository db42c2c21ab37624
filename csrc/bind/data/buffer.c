// Buffers and arrays: making them, views of them, indexing, and where their contents are.
#include "base/sizes.h"
#include "bind/data/view.h"
#include "core/coherence.h"

static hxl_view *push_new(lua_State *L, hx_device *device, hx_type *type, hx_layout shape,
                          bool zero) {
  return device ? hxl_push_shaped(L, device, type, shape, zero)
                : hxl_push_array(L, type, shape, zero);
}

// The arguments are (type, count or data, options) from `first`.
static int new_buffer(lua_State *L, hx_device *device, int first) {
  static const char *const keys[] = {HXL_COMMON_KEYS, "zero", NULL};
  int contents = first + 1;
  hx_type *type = hxl_check_type(L, first);
  lua_settop(L, first + 2);
  hxl_prepare(L);
  hxl_options options = hxl_read_options(L, first + 2, keys, NULL);
  bool zero = hxl_boolean_option(L, &options, "zero", true);
  if (lua_type(L, contents) == LUA_TNUMBER) {
    size_t count = hxl_to_size(L, contents, contents, "count");
    if (device)
      hxl_push_view(L, HXL_BUFFER, device, type, count, zero);
    else
      hxl_push_array(L, type, hx_layout_flat(count), zero);
    return 1;
  }
  luaL_argexpected(L, !lua_isnil(L, contents), contents, "count or data");
  int data = hxl_push_data(L, contents, type);
  if (!device && lua_istable(L, contents)) return 1;
  size_t count = push_new(L, device, type, hxl_check_strided(L, data)->layout, false)->count;
  hxl_copy(L, (hxl_part){data + 1, 0}, (hxl_part){data, 0}, count, &options, NULL, NULL);
  hxl_drop_data(L, contents, data);
  return 1;
}

int hxl_device_buffer(lua_State *L) {
  return new_buffer(L, hxl_check_pointer(L, 1, HXL_DEVICE), 2);
}

static int new_array(lua_State *L) {
  return new_buffer(L, NULL, 1);
}

// The arguments are (type, shape) from `first`.
static int new_zeros(lua_State *L, hx_device *device, int first) {
  hx_type *type = hxl_check_type(L, first);
  hx_layout shape = hxl_check_shape(L, first + 1);
  const hx_runtime *runtime = hxl_prepare(L)->runtime;
  const hxl_view *view = push_new(L, device, type, shape, true);
  if (hx_is_recording(runtime)) hxl_must(L, hx_fill(hxl_span(view), "", 1, NULL, NULL));
  return 1;
}

int hxl_device_zeros(lua_State *L) {
  return new_zeros(L, hxl_check_pointer(L, 1, HXL_DEVICE), 2);
}

static int new_array_of_zeros(lua_State *L) {
  return new_zeros(L, NULL, 1);
}

static int resize(lua_State *L) {
  const hxl_view *view = hxl_check(L, 1, HXL_BUFFER);
  luaL_argcheck(L, !view->is_view, 1, "cannot resize a view");
  luaL_argcheck(L, view->layout.rank == 1, 1, "only data with one axis can be resized");
  size_t size = 0;
  if (!hx_add_product(&size, hxl_to_size(L, 2, 2, "count"), view->type->size)) size = SIZE_MAX;
  lua_settop(L, 3);
  hxl_future *future = hxl_begin(L, NULL);
  hxl_options options = hxl_read_options(L, 3, hxl_common_keys, NULL);
  hxl_attempt attempt = {0};
  while (hxl_retry(L, &attempt,
                   hx_buffer_resize(hxl_check_pointer(L, 1, HXL_BUFFER), size,
                                    hxl_resolve(L, &options), hxl_slot(future))))
    continue;
  lua_settop(L, 4);
  return 1;
}

static int discard(lua_State *L) {
  hxl_check_view(L, 1);
  lua_settop(L, 2);
  hxl_future *future = hxl_begin(L, NULL);
  hxl_options options = hxl_read_options(L, 2, hxl_common_keys, NULL);
  hxl_attempt attempt = {0};
  while (hxl_retry(
      L, &attempt,
      hx_discard(hxl_span(hxl_check_view(L, 1)), hxl_resolve(L, &options), hxl_slot(future))))
    continue;
  lua_settop(L, 3);
  return 1;
}

static hx_span check_array(lua_State *L) {
  hx_span span = hxl_span(hxl_check_view(L, 1));
  luaL_argcheck(L, !hx_buffer_home(span.buffer), 1, "array expected, got buffer");
  return span;
}

static int prefetch(lua_State *L) {
  hx_device *place = check_array(L).buffer->runtime->host;
  lua_settop(L, 3);
  lua_pushliteral(L, "host");
  if (!lua_rawequal(L, 2, -1)) place = hxl_check_pointer(L, 2, HXL_DEVICE);
  lua_pop(L, 1);
  hxl_future *future = hxl_begin(L, NULL);
  hxl_options options = hxl_read_options(L, 3, hxl_common_keys, NULL);
  hxl_attempt attempt = {0};
  while (hxl_retry(L, &attempt,
                   hx_prefetch(check_array(L), place, hxl_resolve(L, &options), hxl_slot(future))))
    continue;
  lua_settop(L, 4);
  return 1;
}

// Counts from the start each time, because pushing a device can run a finalizer.
static hx_device *nth_holder(hx_span span, size_t skip) {
  hx_runtime *runtime = span.buffer->runtime;
  HX_EACH (link, &runtime->devices) {
    hx_device *device = HX_CONTAINER(link, hx_device, link);
    bool has_memory = device == runtime->host || device == span.buffer->sharer;
    HX_EACH_PIECE (piece, span.buffer, 0, SIZE_MAX) has_memory |= piece->block->device == device;
    if (has_memory && hx_span_held(span, device) && skip-- == 0) return device;
  }
  return NULL;
}

static int locations(lua_State *L) {
  check_array(L);
  hxl_new_listing(L);
  hx_device *place;
  for (size_t i = 0; (place = nth_holder(check_array(L), i)); i++) {
    if (place == place->runtime->host)
      lua_pushliteral(L, "host");
    else
      hxl_push_device(L, place);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

// The offset that the key stands for, or one past the end.
static size_t offset_of_key(lua_State *L, size_t count) {
  lua_Unsigned offset = (lua_Unsigned)lua_tointeger(L, 2) - 1;
  return hx_min(offset, count);
}

// Makes the element at `offset` of the first argument one that contents.c can reach, and returns
// its new offset.
static size_t make_reachable(lua_State *L, const hxl_view *view, size_t offset) {
  if (!view->is_strided) return offset;
  hxl_push_row(L, offset);
  lua_replace(L, 1);
  return 0;
}

static int get(lua_State *L) {
  if (lua_type(L, 2) != LUA_TNUMBER) return hxl_index(L);
  const hxl_view *view = hxl_check_strided(L, 1);
  size_t length = view->layout.length[0], offset = offset_of_key(L, length);
  if (offset == length) return 0;
  if (view->layout.rank > 1) return hxl_push_row(L, offset);
  return hxl_get_element(L, make_reachable(L, view, offset));
}

static int set(lua_State *L) {
  if (lua_type(L, 2) != LUA_TNUMBER) return hxl_newindex(L);
  const hxl_view *view = hxl_check_strided(L, 1);
  size_t length = view->layout.length[0], offset = offset_of_key(L, length);
  if (offset == length)
    return hxl_refuse(L, "index %s is out of range (the length is %I)", luaL_tolstring(L, 2, NULL),
                      (lua_Integer)length);
  if (view->layout.rank > 1)
    return hxl_refuse(L,
                      "cannot assign to a whole row; use a[i]:write(values) or a[i]:fill(value)");
  return hxl_set_element(L, make_reachable(L, view, offset), 3);
}

static const char *kind_of(const hxl_view *view) {
  return hx_buffer_home(hxl_span(view).buffer) ? "buffer" : "array";
}

static void push_heading(lua_State *L) {
  const hxl_view *view = hxl_check_strided(L, 1);
  const char *kind = kind_of(view);
  lua_pushfstring(L, "hpxcl.%s %s%s", kind, hxl_push_summary(L, view),
                  view->is_view ? " (view)" : "");
}

static int describe(lua_State *L) {
  const hxl_view *view = lua_touserdata(L, 1);
  if (view->is_view && view->generation != hxl_span(view).buffer->generation) {
    lua_pushfstring(L, "hpxcl.%s (a view that a resize has ended)", kind_of(view));
    return 1;
  }
  push_heading(L);
  return hxl_add_preview(L);
}

static int shown(lua_State *L, int status, lua_KContext unused) {
  (void)L, (void)status, (void)unused;
  return 0;
}

static int show(lua_State *L) {
  push_heading(L);
  hxl_push_from_module(L, "hpxcl.show", "print");
  lua_pushvalue(L, 1);
  lua_pushvalue(L, -3);
  lua_callk(L, 2, 0, 0, shown);
  return 0;
}

// The upvalue is the operator.
static int refuse_arithmetic(lua_State *L) {
  hxl_push_from_module(L, "hpxcl.show", "kernel_for");
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 2);
  lua_call(L, 3, 1);
  return hxl_refuse(
      L, "attempt to perform arithmetic on an array or buffer; a kernel does it in one pass:\n  %s",
      lua_tostring(L, -1));
}

static void set_operators(lua_State *L) {
  static const char *const operators[][2] = {
      {"__add", "a + b"}, {"__sub", "a - b"}, {"__mul", "a * b"},   {"__div", "a / b"},
      {"__mod", "a % b"}, {"__pow", "a ^ b"}, {"__idiv", "a // b"}, {"__unm", "-a"}};
  lua_rawgeti(L, LUA_REGISTRYINDEX, hxl_state_of(L)->classes[HXL_BUFFER].reference);
  for (size_t i = 0; i < HX_COUNT(operators); i++) {
    lua_pushstring(L, operators[i][1]);
    lua_pushcclosure(L, refuse_arithmetic, 1);
    lua_setfield(L, -2, operators[i][0]);
  }
  lua_pop(L, 1);
}

void hxl_open_buffer(lua_State *L) {
  static const luaL_Reg methods[] = {{"write", hxl_write},
                                     {"read", hxl_read},
                                     {"fill", hxl_fill},
                                     {"send", hxl_send},
                                     {"write_rect", hxl_write_rect},
                                     {"read_rect", hxl_read_rect},
                                     {"send_rect", hxl_send_rect},
                                     {"totable", hxl_totable},
                                     {"bytes", hxl_bytes},
                                     {"pointer", hxl_pointer},
                                     {"show", show},
                                     {"copy", hxl_copy_whole},
                                     {"sub", hxl_sub},
                                     {"slice", hxl_slice},
                                     {"transpose", hxl_transpose},
                                     {"reshape", hxl_reshape},
                                     {"flat", hxl_flat},
                                     {"as", hxl_as},
                                     {"resize", resize},
                                     {"discard", discard},
                                     {"prefetch", prefetch},
                                     {"locations", locations},
                                     {NULL, NULL}};
  static const luaL_Reg fields[] = {{"type", hxl_get_type},     {"shape", hxl_get_shape},
                                    {"count", hxl_get_count},   {"nbytes", hxl_get_nbytes},
                                    {"device", hxl_get_device}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__index", get},
                                         {"__newindex", set},
                                         {"__len", hxl_view_length},
                                         {"__gc", hxl_view_collect},
                                         {NULL, NULL}};
  static const hxl_class class = {.id = HXL_BUFFER,
                                  .name = "buffer",
                                  .size = sizeof(hxl_view),
                                  .methods = methods,
                                  .metamethods = metamethods,
                                  .fields = fields,
                                  .describe = describe,
                                  .release = hxl_view_release};
  hxl_define(L, &class);
  set_operators(L);
  static const luaL_Reg functions[] = {{"array", new_array},
                                       {"zeros", new_array_of_zeros},
                                       {"peek", hxl_peek},
                                       {"walk_program", hxl_walk_program},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
