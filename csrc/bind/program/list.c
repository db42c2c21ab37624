// Reads a captured list for a launch, which Lua would be slow to do.
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "bind/bind.h"

// Whether the table at index 1 has the key, and gives the next integer after it.
static bool is_followed_in_order(lua_State *L, lua_Integer key) {
  lua_settop(L, 1);
  if (lua_rawgeti(L, 1, key) == LUA_TNIL) return false;
  lua_pushinteger(L, key);
  return lua_next(L, 1) && lua_isinteger(L, -2) && lua_tointeger(L, -2) == key + 1;
}

// A quick look at a long list, which shows its other keys unless a constructor mixed `a, b` with
// dozens of `[3] = c`. Lua keeps a list at the front of its table, and other keys behind it. Where
// the list has outgrown the front, that ends at a power of two, and the rest lie among those keys.
static int seems_plain(lua_State *L) {
  enum { TAIL = 32, SHORTEST = 2 * TAIL + 1 };
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer length = (lua_Integer)lua_rawlen(L, 1), tail = length - TAIL;
  lua_pushnil(L);
  bool is_plain =
      length >= SHORTEST && lua_next(L, 1) && lua_isinteger(L, -2) && lua_tointeger(L, -2) == 1;
  for (lua_Unsigned edge = 1; is_plain && edge < (lua_Unsigned)tail; edge *= 2)
    is_plain = is_followed_in_order(L, (lua_Integer)edge);
  for (lua_Integer key = tail; is_plain && key < length; key++)
    is_plain = is_followed_in_order(L, key);
  lua_pushinteger(L, length);
  lua_pushboolean(L, is_plain && !lua_next(L, 1));
  return 1;
}

static int count_keys(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_Integer count = 0;
  for (lua_pushnil(L); lua_next(L, 1); lua_settop(L, 2)) count++;
  lua_pushinteger(L, count);
  return 1;
}

// The lowest and highest number among a table's keys, counting 1 and its length, and whether all
// its keys lie from 1 to its length. Nothing if one is a fraction.
static int survey_keys(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  lua_Integer length = (lua_Integer)lua_rawlen(L, 1), first = 1, last = length;
  bool are_integers = true;
  for (lua_pushnil(L); lua_next(L, 1); lua_settop(L, 2)) {
    if (lua_isinteger(L, 2)) {
      lua_Integer key = lua_tointeger(L, 2);
      if (key < first) first = key;
      if (key > last) last = key;
    } else if (lua_type(L, 2) == LUA_TNUMBER) {
      return 0;
    } else {
      are_integers = false;
    }
  }
  lua_pushinteger(L, first);
  lua_pushinteger(L, last);
  lua_pushboolean(L, are_integers && first == 1 && last == length);
  return 3;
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

void hxl_open_list(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"seems_plain", seems_plain},
      {"count_keys", count_keys},
      {"survey_keys", survey_keys},
      {"pack_numbers", pack_numbers},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
