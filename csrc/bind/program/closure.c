// What the launcher of a Lua kernel needs to know at every launch, and Lua would be slow to find.
#include <math.h>
#include <sodium.h>
#include <string.h>

#include "base/sizes.h"
#include "bind/data/data.h"

// A hash of a stream. Whenever the buffer fills, its own hash takes its place.
typedef struct hasher {
  unsigned char bytes[1024];
  size_t used;
} hasher;

static void fold(hasher *h) {
  static const unsigned char key[crypto_shorthash_KEYBYTES];
  unsigned char hash[crypto_shorthash_BYTES];
  crypto_shorthash(hash, h->bytes, h->used, key);
  memcpy(h->bytes, hash, sizeof hash);
  h->used = sizeof hash;
}

static void absorb_many(hasher *h, const unsigned char *data, size_t size) {
  for (size_t part; size > 0; data += part, size -= part) {
    if (h->used == sizeof h->bytes) fold(h);
    part = hx_min(size, sizeof h->bytes - h->used);
    memcpy(h->bytes + h->used, data, part);
    h->used += part;
  }
}

static int absorb(lua_State *L, const void *data, size_t size, void *state) {
  (void)L;
  hasher *h = state;
  if (size == 1 && h->used < sizeof h->bytes) // as most pieces are
    h->bytes[h->used++] = *(const unsigned char *)data;
  else
    absorb_many(h, data, size);
  return 0;
}

// An integer that all closures of one function share; nil for anything but a Lua function. Lua's
// API gives no prototype an identity, so this is a hash of the code, its lines and its names.
static int fingerprint(lua_State *L) {
  lua_settop(L, 1);
  hasher h;
  h.used = 0;
  if (lua_type(L, 1) != LUA_TFUNCTION || lua_dump(L, absorb, &h, false) != 0) {
    lua_pushnil(L);
    return 1;
  }
  fold(&h);
  lua_Integer result;
  memcpy(&result, h.bytes, sizeof result);
  lua_pushinteger(L, result);
  return 1;
}

// The element type and the length of a buffer, array or variable, whether it is a variable, a
// value that all views of its memory share, its rank, and the last axis whose stride is one element
// or else zero. Nothing for other values.
static int describe_data(lua_State *L) {
  const hxl_object *object = hxl_to_object(L, 1);
  if (!object || (object->class_id != HXL_BUFFER && object->class_id != HXL_VARIABLE)) return 0;
  const hxl_view *view = hxl_check_strided(L, 1);
  size_t length = view->layout.length[0];
  unsigned unit_axis = view->layout.rank;
  while (unit_axis > 0 && view->layout.stride[unit_axis - 1] != 1) unit_axis--;
  void *buffer = view->object.pointer;
  hxl_push_type(L, view->type);
  lua_pushinteger(L, (lua_Integer)length);
  lua_pushboolean(L, object->class_id == HXL_VARIABLE);
  lua_pushlightuserdata(L, buffer);
  lua_pushinteger(L, view->layout.rank);
  lua_pushinteger(L, unit_axis);
  return 6;
}

// The length of each axis, and then the stride of each, in elements.
static int axes(lua_State *L) {
  const hx_layout *layout = &hxl_check_strided(L, 1)->layout;
  for (unsigned i = 0; i < layout->rank; i++) lua_pushinteger(L, (lua_Integer)layout->length[i]);
  for (unsigned i = 0; i < layout->rank; i++) lua_pushinteger(L, (lua_Integer)layout->stride[i]);
  return 2 * (int)layout->rank;
}

static int count_keys(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, 1); lua_settop(L, 2)) count++;
  lua_pushinteger(L, count);
  return 1;
}

typedef union word {
  int64_t integer;
  double real;
  float single;
} word;

// Returns whether the number is an integer. Calls into Lua are the cost, and a fraction needs one.
static bool read_word(lua_State *L, int index, bool expects_integer, bool is_single, word *result) {
  double real = expects_integer ? 0 : lua_tonumber(L, index);
  bool is_fraction = fabs(real) < 0x1p52 && real != (double)(int64_t)real;
  if (!is_fraction && lua_isinteger(L, index)) {
    result->integer = lua_tointeger(L, index);
    return true;
  }
  *result = (word){0};
  if (is_single)
    result->single = (float)real;
  else
    result->real = real;
  return false;
}

// pack_numbers(list, first, last, is_single [, kind]): those numbers as words of 8 bytes, floats as
// doubles or as floats. With a kind, "integer" or "float", the list's length and `last` come first,
// and the result is nil unless all are of that kind.
static int pack_numbers(lua_State *L) {
  enum { LIST = 1, FIRST, LAST, IS_SINGLE, KIND, BATCH = 64 };
  luaL_checktype(L, LIST, LUA_TTABLE);
  lua_Integer first = luaL_checkinteger(L, FIRST), last = luaL_checkinteger(L, LAST);
  const char *kind = luaL_optstring(L, KIND, NULL);
  bool is_single = lua_toboolean(L, IS_SINGLE), wants_integers = kind && kind[0] == 'i';
  lua_Unsigned count = last < first ? 0 : (lua_Unsigned)last - (lua_Unsigned)first + 1;
  luaL_argcheck(L, count <= INT32_MAX, LAST, "too many numbers");
  int64_t header[] = {(int64_t)lua_rawlen(L, LIST), last};
  size_t size = (kind ? sizeof header : 0) + count * sizeof(int64_t);
  luaL_Buffer buffer;
  char *next = luaL_buffinitsize(L, &buffer, size);
  if (kind) next = mempcpy(next, header, sizeof header);
  int top = lua_gettop(L);
  luaL_checkstack(L, BATCH, NULL);
  for (lua_Unsigned done = 0; done < count; done += BATCH) {
    int batch = (int)hx_min(count - done, BATCH);
    for (int n = 0; n < batch; n++)
      if (lua_rawgeti(L, LIST, first + (lua_Integer)done + n) != LUA_TNUMBER) return 0;
    for (int n = 0; n < batch; n++, next += sizeof(word)) {
      word own;
      bool is_integer = read_word(L, top + 1 + n, wants_integers, is_single, &own);
      if (kind && is_integer != wants_integers) return 0;
      memcpy(next, &own, sizeof own);
    }
    lua_settop(L, top);
  }
  luaL_pushresultsize(&buffer, size);
  return 1;
}

void hxl_open_closure(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fingerprint", fingerprint}, {"describe_data", describe_data}, {"axes", axes},
      {"count_keys", count_keys},   {"pack_numbers", pack_numbers},   {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
