// write, read, fill and send.
#include "bind/data/view.h"

#include "base/sizes.h"

static bool is_strided(lua_State *L, int index) {
  return ((const hxl_view *)lua_touserdata(L, index))->is_strided;
}

void hxl_copy(lua_State *L, hxl_part to, hxl_part from, size_t count, hxl_options *options,
              hxl_future *future, hxl_future *source_read) {
  if (is_strided(L, to.index) || is_strided(L, from.index)) {
    hxl_copy_strided(L, to, from, count, options, future, source_read);
    return;
  }
  hx_future *step = NULL;
  hxl_attempt attempt = {0};
  hx_error *error;
  do {
    hx_span source = hxl_check_part(L, from.index, from.offset, count, hxl_blamed(options));
    hx_span destination = hxl_check_part(L, to.index, to.offset, count, hxl_blamed(options));
    error = hx_copy(destination, source, options ? hxl_resolve(L, options) : NULL,
                    future ? &step : NULL, source_read ? hxl_slot(source_read) : NULL);
  } while (hxl_retry(L, &attempt, error));
  if (future) hx_steps_add(hxl_slot(future), step);
}

static size_t rest_after(lua_State *L, int index, size_t offset) {
  size_t count = hxl_check_strided(L, index)->count;
  return count - hx_min(offset, count);
}

// A strided view fills all of its destination, unless the option `key` says where it goes.
static void check_counts(lua_State *L, int to, int from, const hxl_options *options,
                         const char *key) {
  if (!is_strided(L, from) || hxl_size_option(L, options, key, SIZE_MAX) != SIZE_MAX) return;
  size_t room = rest_after(L, to, 0), count = rest_after(L, from, 0);
  if (room != count)
    luaL_argerror(L, 2,
                  lua_pushfstring(L,
                                  "the counts must agree: a strided view of %I elements goes to %I",
                                  (lua_Integer)count, (lua_Integer)room));
}

int hxl_write(lua_State *L) {
  static const char *const keys[] = {HXL_COMMON_KEYS, "offset", NULL};
  hx_type *type = hxl_check_strided(L, 1)->type;
  lua_settop(L, 3);
  hxl_future *future = hxl_begin(L, NULL);
  hxl_options options = hxl_read_options(L, 3, keys, NULL);
  hxl_part to = {1, hxl_size_option(L, &options, "offset", 0)};
  int data = hxl_push_data(L, 2, type);
  check_counts(L, 1, data, &options, "offset");
  hxl_copy(L, to, (hxl_part){data, 0}, rest_after(L, data, 0), &options, future, NULL);
  hxl_drop_data(L, 2, data);
  lua_settop(L, 4);
  return 1;
}

static void download(lua_State *L, int future, hxl_part from, size_t count, hxl_options *options) {
  if (hx_is_recording(hxl_runtime(L))) hxl_refuse(L, "cannot read inside hpxcl.record");
  const hxl_view *source = hxl_check_strided(L, from.index);
  if (from.offset == 0 && count == source->count) {
    hxl_push_shaped(L, NULL, source->type, source->layout, false);
  } else {
    hxl_check_part(L, from.index, from.offset, count, hxl_blamed(options));
    hxl_push_view(L, HXL_BUFFER, NULL, source->type, count, false);
  }
  hxl_copy(L, (hxl_part){lua_gettop(L), 0}, from, count, options, lua_touserdata(L, future), NULL);
  lua_setiuservalue(L, future, 1);
  lua_settop(L, future);
}

void hxl_push_download(lua_State *L, hxl_part from, size_t count, int options_index,
                       int (*push_results)(lua_State *, int)) {
  hxl_begin(L, push_results);
  int future = lua_gettop(L);
  hxl_options options = {0};
  if (options_index) options = hxl_read_options(L, options_index, hxl_common_keys, NULL);
  download(L, future, from, count, &options);
}

int hxl_read(lua_State *L) {
  static const char *const keys[] = {HXL_COMMON_KEYS, "offset", "count", "into", NULL};
  hx_type *type = hxl_check_strided(L, 1)->type;
  lua_settop(L, 2);
  hxl_future *future = hxl_begin(L, hxl_push_user_value);
  hxl_options options = hxl_read_options(L, 2, keys, NULL);
  hxl_part from = {1, hxl_size_option(L, &options, "offset", 0)};
  if (!hxl_push_into(L, &options, type)) {
    download(L, 3, from, hxl_size_option(L, &options, "count", rest_after(L, 1, from.offset)),
             &options);
    return 1;
  }
  int into = lua_gettop(L);
  size_t count = hxl_size_option(L, &options, "count", rest_after(L, into, 0));
  hxl_copy(L, (hxl_part){into, 0}, from, count, &options, future, NULL);
  lua_setiuservalue(L, 3, 1);
  lua_settop(L, 3);
  return 1;
}

bool hxl_push_into(lua_State *L, const hxl_options *options, const hx_type *type) {
  if (!hxl_push_option(L, options, "into")) return false;
  if (!hxl_test(L, -1, HXL_VARIABLE)) hxl_check_option(L, options, "into", HXL_BUFFER);
  hxl_check_same_type(L, lua_gettop(L), type, options->index);
  return true;
}

void hxl_push_fill(lua_State *L, hxl_part to, size_t count, int value, int options_index) {
  const hx_type *type = hxl_check_strided(L, to.index)->type;
  hxl_future *future = hxl_begin(L, NULL);
  int result = lua_gettop(L);
  hxl_options options = {0};
  if (options_index) options = hxl_read_options(L, options_index, hxl_common_keys, NULL);
  hx_scalar scalar;
  void *pattern = type->size <= sizeof scalar ? &scalar : lua_newuserdatauv(L, type->size, 0);
  const char *problem = hxl_to_element(L, value, type, pattern);
  if (problem) luaL_argerror(L, value, problem);

  hxl_attempt attempt = {0};
  if (is_strided(L, to.index))
    hxl_fill_strided(L, to.index, pattern, &options, future);
  else
    while (hxl_retry(L, &attempt,
                     hx_fill(hxl_check_part(L, to.index, to.offset, count, value), pattern,
                             type->size, hxl_resolve(L, &options), hxl_slot(future))))
      continue;
  lua_settop(L, result);
}

int hxl_fill(lua_State *L) {
  lua_settop(L, 3);
  hxl_push_fill(L, (hxl_part){1, 0}, rest_after(L, 1, 0), 2, 3);
  return 1;
}

hxl_future *hxl_begin_send(lua_State *L, hxl_future **source_read) {
  hxl_check_same_type(L, 2, hxl_check_strided(L, 1)->type, 2);
  lua_settop(L, 3);
  hxl_future *future = hxl_begin(L, hxl_sent);
  *source_read = hxl_new_future(L, NULL);
  lua_setiuservalue(L, 4, 1);
  return future;
}

int hxl_send(lua_State *L) {
  static const char *const keys[] = {HXL_COMMON_KEYS, "src_offset", "dst_offset", "count", NULL};
  hxl_future *source_read, *future = hxl_begin_send(L, &source_read);
  hxl_options options = hxl_read_options(L, 3, keys, NULL);
  hxl_part from = {1, hxl_size_option(L, &options, "src_offset", 0)};
  hxl_part to = {2, hxl_size_option(L, &options, "dst_offset", 0)};
  size_t count = hxl_size_option(L, &options, "count", rest_after(L, 1, from.offset));
  check_counts(L, 2, 1, &options, "dst_offset");
  hxl_copy(L, to, from, count, &options, future, source_read);
  lua_settop(L, 4);
  return 1;
}
