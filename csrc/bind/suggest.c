// Finding the name that somebody meant.
#include <ctype.h>
#include <string.h>

#include "base/sizes.h"
#include "bind/bind.h"

enum { LONGEST = 32 };

static bool same(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, changes and swaps of neighbours. Letter case is free.
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
  size_t cost[LONGEST + 1][LONGEST + 1];
  for (size_t i = 0; i <= a_size; i++) cost[i][0] = i;
  for (size_t j = 0; j <= b_size; j++) cost[0][j] = j;
  for (size_t i = 1; i <= a_size; i++)
    for (size_t j = 1; j <= b_size; j++) {
      cost[i][j] = hx_min(cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]),
                          hx_min(cost[i - 1][j], cost[i][j - 1]) + 1);
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
        cost[i][j] = hx_min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  return cost[a_size][b_size];
}

// The list keeps the result alive.
static const char *nearest(lua_State *L, const char *word, int list) {
  size_t size = strlen(word), least = size < 3 ? 0 : size < 6 ? 1 : 2;
  const char *best = NULL;
  if (size > LONGEST) return NULL;
  for (lua_Integer i = 1; lua_rawgeti(L, list, i) == LUA_TSTRING; lua_pop(L, 1), i++) {
    size_t name_size;
    const char *name = lua_tolstring(L, -1, &name_size);
    size_t distance = name_size > LONGEST ? SIZE_MAX : edit_distance(word, size, name, name_size);
    if (distance > least || (best && distance == least && strcmp(name, best) > 0)) continue;
    best = name;
    least = distance;
  }
  lua_pop(L, 1);
  return best;
}

const char *hxl_push_suggestion(lua_State *L, const char *word, int index) {
  const char *name = nearest(L, word, lua_absindex(L, index));
  return name ? lua_pushfstring(L, "; did you mean '%s'?", name) : lua_pushliteral(L, "");
}

static int suggest(lua_State *L) {
  const char *word = luaL_checkstring(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_pushstring(L, nearest(L, word, 2));
  return 1;
}

void hxl_open_suggest(lua_State *L) {
  lua_pushcfunction(L, suggest);
  lua_setfield(L, -2, "suggest");
}
