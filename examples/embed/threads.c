// Each thread has a Lua state of its own, which it closes and opens again for every job.
#include <pthread.h>

#include "host.h"

enum { THREADS = 4, JOBS = 3 };

static const char script[] = "local hpxcl = require 'hpxcl'\n"
                             "local step = ...\n"
                             "return hpxcl.reduce(1000, 'sum', function(i)\n"
                             "  return step * i\n"
                             "end):await()\n";

typedef struct {
  pthread_t thread;
  lua_Integer step, total;
} worker;

static void *work(void *argument) {
  worker *self = argument;
  for (int job = 0; job < JOBS; job++) {
    lua_State *L = open_state();
    must(L, luaL_loadstring(L, script));
    lua_pushinteger(L, self->step);
    must(L, lua_pcall(L, 1, 1, 0));
    self->total += lua_tointeger(L, -1);
    lua_close(L);
  }
  return NULL;
}

int main(void) {
  worker workers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    workers[i] = (worker){.step = i + 1};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0) return EXIT_FAILURE;
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(workers[i].thread, NULL);
    printf("thread %d: %lld\n", i + 1, (long long)workers[i].total);
  }
  return EXIT_SUCCESS;
}
