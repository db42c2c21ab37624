// Lends a script some memory without a copy, and borrows the script's result.
#include "host.h"

enum { COUNT = 1000 };

static const char script[] = "local hpxcl = require 'hpxcl'\n"
                             "local samples = ...\n"
                             "local squares = hpxcl.array('f64', #samples)\n"
                             "hpxcl.parallel_for(#samples, function(i)\n"
                             "  samples[i] = samples[i] + 1\n"
                             "  squares[i] = samples[i] * samples[i]\n"
                             "end)\n"
                             "return squares\n";

int main(void) {
  float samples[COUNT];
  for (int i = 0; i < COUNT; i++) samples[i] = (float)i;
  int64_t count = COUNT;
  DLManagedTensor lent = floats(samples, &count, (DLDevice){kDLCPU, 0});

  lua_State *L = open_state();
  must(L, hpxcl_push_tensor(L, &lent)); // stays at index 1
  must(L, luaL_loadstring(L, script));
  lua_pushvalue(L, 1);
  must(L, lua_pcall(L, 1, 1, 0));

  must(L, hpxcl_sync(L, 1)); // the kernel may still be running, or may have run on a GPU
  printf("the last sample is now %g\n", samples[COUNT - 1]);

  DLManagedTensor *result;
  must(L, hpxcl_to_tensor(L, -1, &result));
  const double *squares = result->dl_tensor.data;
  double sum = 0;
  for (int64_t i = 0; i < result->dl_tensor.shape[0]; i++) sum += squares[i];
  printf("the squares add up to %.0f\n", sum);
  result->deleter(result);

  lua_close(L);
  return EXIT_SUCCESS;
}
