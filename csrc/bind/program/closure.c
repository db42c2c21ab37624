// What the launcher of a Lua kernel needs to know at every launch, and Lua would be slow to find.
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

void hxl_open_closure(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fingerprint", fingerprint},
      {"describe_data", describe_data},
      {"axes", axes},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
