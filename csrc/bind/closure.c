// What the launcher of a Lua kernel needs to know at every launch, and Lua would be slow to find.
#include <sodium.h>
#include <string.h>

#include "bind/bind.h"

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

static int absorb(lua_State *L, const void *data, size_t size, void *state) {
  (void)L;
  hasher *h = state;
  const unsigned char *next = data;
  for (size_t i = 0; i < size; i++) { // most pieces are one byte long
    if (h->used == sizeof h->bytes) fold(h);
    h->bytes[h->used++] = next[i];
  }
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

// The element type and the length of a buffer, array or variable, and whether it is a variable.
// Nothing for other values.
static int describe_data(lua_State *L) {
  const hxl_object *object = hxl_to_object(L, 1);
  if (!object || (object->class_id != HXL_BUFFER && object->class_id != HXL_VARIABLE)) return 0;
  const hxl_view *view = hxl_check_view(L, 1);
  size_t count = view->count;
  hxl_push_type(L, view->type);
  lua_pushinteger(L, (lua_Integer)count);
  lua_pushboolean(L, object->class_id == HXL_VARIABLE);
  return 3;
}

void hxl_open_closure(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fingerprint", fingerprint},
      {"describe_data", describe_data},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
