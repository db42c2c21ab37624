// Reading options tables and other arguments.
#include <string.h>

#include "bind/issue.h"

enum { MOST_FUTURES = 1 << 24, COMMON_BITS = 7 };

const char *const hxl_common_keys[] = {HXL_COMMON_KEYS, NULL};

// As in lauxlib's messages: "hpxcl.buffer" rather than "userdata".
static const char *type_name(lua_State *L, int index) {
  index = lua_absindex(L, index);
  if (luaL_getmetafield(L, index, "__name") == LUA_TSTRING) return lua_tostring(L, -1);
  return luaL_typename(L, index);
}

const char *hxl_push_expected(lua_State *L, int index, const char *what) {
  return lua_pushfstring(L, "%s expected, got %s", what, type_name(L, index));
}

const char *hxl_check_text(lua_State *L, int index) {
  size_t size;
  luaL_checktype(L, index, LUA_TSTRING);
  const char *text = lua_tolstring(L, index, &size);
  luaL_argcheck(L, strlen(text) == size, index, "string contains zeros");
  return text;
}

hx_bytes hxl_check_bytes(lua_State *L, int index) {
  hx_bytes bytes;
  bytes.data = luaL_checklstring(L, index, &bytes.size);
  return bytes;
}

double hxl_check_seconds(lua_State *L, int index) {
  double seconds = luaL_checknumber(L, index);
  luaL_argcheck(L, seconds >= 0, index, "seconds must not be negative or NaN");
  return seconds;
}

size_t hxl_to_size(lua_State *L, int index, int argument, const char *what) {
  if (lua_type(L, index) != LUA_TNUMBER)
    hxl_bad_argument(L, argument,
                     lua_pushfstring(L, "%s: number expected, got %s", what, type_name(L, index)));
  int is_integer;
  lua_Integer size = lua_tointegerx(L, index, &is_integer);
  if (!is_integer || size < 0)
    hxl_bad_argument(L, argument,
                     lua_pushfstring(L, "%s: %s", what,
                                     is_integer ? "negative number is out of range"
                                                : "number has no integer representation"));
  return (size_t)size;
}

// Among the keys whose bits are set.
static int find_key(const char *const *keys, unsigned candidates, const char *key) {
  for (; candidates; candidates &= candidates - 1) {
    int i = __builtin_ctz(candidates);
    if (!keys[i]) break;
    if (keys[i] == key || (*keys[i] == *key && strcmp(keys[i], key) == 0)) return i;
  }
  return -1;
}

// The key is on top of the stack.
static void refuse_key(lua_State *L, int index, const char *const *keys) {
  const char *key = luaL_tolstring(L, -1, NULL);
  lua_newtable(L);
  for (int i = 0; keys[i]; i++) {
    lua_pushstring(L, keys[i]);
    lua_rawseti(L, -2, i + 1);
  }
  const char *suggestion = hxl_push_suggestion(L, key, -1);
  hxl_bad_argument(L, index, lua_pushfstring(L, "unknown option '%s'%s", key, suggestion));
}

// Takes an item of a list of up to three sizes from the top of the stack, above its key. Returns
// false if the key is no such position.
static bool take_size(lua_State *L, int argument, const char *what, hxl_sizes *sizes) {
  lua_Unsigned position = (lua_Unsigned)lua_tointeger(L, -2);
  if (position < 1 || position > 3) return false;
  sizes->along[position - 1] = hxl_to_size(L, -1, argument, what);
  if (position > sizes->count) sizes->count = (unsigned)position;
  return true;
}

static unsigned present_keys(lua_State *L, int index, const char *const *keys, hxl_sizes *range) {
  if (lua_isnoneornil(L, index)) return 0;
  if (!lua_istable(L, index)) hxl_bad_argument(L, index, hxl_push_expected(L, index, "table"));
  unsigned present = 0;
  for (lua_pushnil(L); lua_next(L, index);) {
    bool is_name = lua_type(L, -2) == LUA_TSTRING;
    bool is_size = !is_name && range && take_size(L, index, "range", range);
    lua_pop(L, 1);
    if (is_size) continue;
    int found = is_name ? find_key(keys, ~0U, lua_tostring(L, -1)) : -1;
    if (found < 0)
      refuse_key(L, index, keys);
    else
      present |= 1U << found;
  }
  if (!lua_getmetatable(L, index)) return present;
  lua_pop(L, 1);
  return ~0U;
}

bool hxl_check_keys(lua_State *L, int index, const char *const *keys) {
  present_keys(L, lua_absindex(L, index), keys, NULL);
  return lua_istable(L, index);
}

bool hxl_push_option(lua_State *L, const hxl_options *options, const char *key) {
  if (find_key(options->keys, options->present, key) < 0) return false;
  if (lua_getfield(L, options->index, key) != LUA_TNIL) return true;
  lua_pop(L, 1);
  return false;
}

static void refuse_option(lua_State *L, const hxl_options *options, const char *key,
                          const char *expected) {
  hxl_bad_argument(L, options->index,
                   lua_pushfstring(L, "%s: %s expected, got %s", key, expected, type_name(L, -1)));
}

size_t hxl_size_option(lua_State *L, const hxl_options *options, const char *key,
                       size_t otherwise) {
  if (!hxl_push_option(L, options, key)) return otherwise;
  size_t size = hxl_to_size(L, -1, options->index, key);
  lua_pop(L, 1);
  return size;
}

unsigned hxl_sizes_option(lua_State *L, const hxl_options *options, const char *key,
                          size_t along[3]) {
  if (!hxl_push_option(L, options, key)) return 0;
  hxl_sizes sizes = {along, 0};
  if (!lua_istable(L, -1))
    along[sizes.count++] = hxl_to_size(L, -1, options->index, key);
  else
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
      if (lua_type(L, -2) != LUA_TNUMBER || !take_size(L, options->index, key, &sizes))
        hxl_bad_argument(L, options->index,
                         lua_pushfstring(L, "%s: a list of at most 3 numbers expected", key));
  lua_pop(L, 1);
  return sizes.count;
}

bool hxl_boolean_option(lua_State *L, const hxl_options *options, const char *key, bool otherwise) {
  if (!hxl_push_option(L, options, key)) return otherwise;
  if (!lua_isboolean(L, -1)) refuse_option(L, options, key, "boolean");
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

void *hxl_check_option(lua_State *L, const hxl_options *options, const char *key, hxl_class_id id) {
  if (!hxl_test(L, -1, id))
    refuse_option(L, options, key, hxl_state_of(L)->classes[id].class->name);
  return hxl_check(L, -1, id);
}

hx_future **hxl_push_future_list(lua_State *L, int index, int argument, const char *prefix,
                                 size_t *count) {
  index = lua_absindex(L, index);
  lua_Integer length = luaL_len(L, index);
  if (length < 0 || length > MOST_FUTURES)
    hxl_raise(L, hx_error_new(HX_E_LIMIT, "a list has at most %d futures", MOST_FUTURES));
  lua_newtable(L);
  for (lua_Integer i = 1; i <= length; i++) {
    lua_geti(L, index, i);
    if (!hxl_test(L, -1, HXL_FUTURE))
      hxl_bad_argument(
          L, argument,
          lua_pushfstring(L, "%sfuture expected at index %I, got %s", prefix, i, type_name(L, -1)));
    lua_rawseti(L, -2, i);
  }
  hx_future **futures = lua_newuserdatauv(L, (size_t)length * sizeof(hx_future *), 0);
  for (lua_Integer i = 0; i < length; lua_pop(L, 1), i++) {
    lua_rawgeti(L, -2, i + 1);
    futures[i] = hxl_keep_future(L, -1);
  }
  *count = (size_t)length;
  return futures;
}

hxl_options hxl_read_options(lua_State *L, int index, const char *const *keys, hxl_sizes *range) {
  hxl_options options = {index, keys, present_keys(L, index, keys, range), 0, NULL, {0}};
  if (!(options.present & COMMON_BITS)) return options;
  options.core.timed = hxl_boolean_option(L, &options, "timed", false);
  if (hxl_push_option(L, &options, "queue")) {
    hxl_check_option(L, &options, "queue", HXL_QUEUE);
    options.queue = lua_gettop(L);
  }
  if (!hxl_push_option(L, &options, "after")) return options;
  if (lua_istable(L, -1)) {
    options.core.after = hxl_push_future_list(L, -1, index, "after: ", &options.core.after_count);
  } else {
    hxl_check_option(L, &options, "after", HXL_FUTURE);
    options.only_after = hxl_keep_future(L, -1);
  }
  return options;
}

const hx_options *hxl_resolve(lua_State *L, hxl_options *options) {
  if (options->only_after) {
    options->core.after = &options->only_after;
    options->core.after_count = 1;
  }
  if (options->queue) options->core.queue = hxl_check_pointer(L, options->queue, HXL_QUEUE);
  return &options->core;
}
