// Keeping memory bounded while a script issues operations, and finding room when there is none.
#include "bind/issue.h"

#include <stdio.h>

#include "base/sizes.h"

enum { MOST_PENDING = 4096 };
#define MOST_ORPHANED HX_GIB
#define LEAST_SLACK (256 * HX_MIB)

// An operation holds about a kilobyte that Lua cannot see. Untold, its collector falls ever further
// behind a loop that drops futures.
static void weigh_operation(lua_State *L, hxl_state *state) {
  enum { BATCH = 64 };
  if (++state->unweighed < BATCH) return;
  state->unweighed = 0;
  if (lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCSTEP, BATCH);
}

// A loop that makes and closes large temporaries returns to the same level at each turn. What was
// live a moment ago is no sign of garbage; the margin is for sizes that vary.
static bool was_lately_live(const hxl_state *state) {
  enum { LATELY = 1000000000, MARGIN = 8 };
  return state->runtime->owned_bytes <= state->owned_live + state->owned_live / MARGIN &&
         hx_now() - state->collected_at < LATELY;
}

// Lua sees a few bytes where a buffer holds gigabytes, so these set the pace of full collections.
// The slack grows with the Lua heap, because that is what a collection costs.
static void collect_if_due(lua_State *L, hxl_state *state) {
  const hx_runtime *runtime = state->runtime;
  if (runtime->owned_bytes < state->owned_low) state->owned_low = runtime->owned_bytes;
  size_t grown = runtime->owned_bytes - state->owned_low;
  if (grown < hx_max(state->owned_low, LEAST_SLACK) || lua_gc(L, LUA_GCISRUNNING) != 1 ||
      grown < 4 * HX_KIB * (size_t)lua_gc(L, LUA_GCCOUNT) || was_lately_live(state))
    return;
  lua_gc(L, LUA_GCCOLLECT);
  state->owned_low = state->owned_live = runtime->owned_bytes;
  state->collected_at = hx_now();
}

static bool is_ahead(const hxl_state *state, size_t most_pending) {
  const hx_runtime *runtime = state->runtime;
  return runtime->pending > state->stuck_ops + most_pending ||
         runtime->orphan_bytes > state->stuck_bytes + MOST_ORPHANED;
}

// Operations that wait for the script itself do not count: no amount of waiting ends them.
static void let_devices_catch_up(lua_State *L, hxl_state *state) {
  hx_runtime *runtime = state->runtime;
  state->stuck_ops = hx_min(state->stuck_ops, runtime->pending);
  state->stuck_bytes = hx_min(state->stuck_bytes, runtime->orphan_bytes);
  if (!is_ahead(state, MOST_PENDING)) return;
  while (runtime->running > 0 && is_ahead(state, MOST_PENDING * 3 / 4))
    hxl_turn(L, state, HX_NEVER);
  if (runtime->running > 0) return;
  state->stuck_ops = runtime->pending;
  state->stuck_bytes = runtime->orphan_bytes;
}

hxl_state *hxl_prepare(lua_State *L) {
  hxl_state *state = hxl_live_state(L);
  hx_runtime *runtime = state->runtime;
  state->interrupted_at = 0;
  weigh_operation(L, state);
  collect_if_due(L, state);
  let_devices_catch_up(L, state);
  runtime->site = hxl_site(L, state);
  runtime->shortage.device = NULL;
  return state;
}

hxl_future *hxl_begin(lua_State *L, int (*push_results)(lua_State *, int)) {
  hxl_future *future = hxl_new_in(L, hxl_prepare(L), HXL_FUTURE);
  future->push_results = push_results;
  return future;
}

static void wait_for_orphans(lua_State *L, hxl_state *state) {
  hx_runtime *runtime = state->runtime;
  hx_runtime_drain(runtime);
  while (runtime->orphan_bytes > 0 && runtime->running > 0) hxl_turn(L, state, HX_NEVER);
}

static void blame_argument(lua_State *L, int argument, hx_error *error) {
  char message[256];
  snprintf(message, sizeof message, "%s", error->message);
  hx_error_release(error);
  hxl_bad_argument(L, argument, message);
}

// Dropped buffers make room for nothing, but a collection costs as much as Lua's heap. So between
// two, evictions get to move many times that much, and twice as much again after one in vain.
static void collect_for_room(lua_State *L, hxl_state *state, hxl_attempt *attempt) {
  enum { EVICTED_PER_HEAP_BYTE = 64 };
  size_t owned = state->runtime->owned_bytes;
  lua_gc(L, LUA_GCCOLLECT);
  int heap = lua_gc(L, LUA_GCCOUNT); // negative in a finalizer
  size_t fair = heap > 0 ? EVICTED_PER_HEAP_BYTE * HX_KIB * (size_t)heap : 0;
  state->eviction_allowance =
      state->runtime->owned_bytes < owned ? fair : hx_max(fair, 2 * state->evicted);
  state->evicted = 0;
  attempt->collected = true;
}

// An operation that has turned all of the memory over is only evicting its own arrays.
static bool evict_for_room(hxl_state *state, hxl_attempt *attempt, hx_shortage shortage) {
  if (attempt->evicted >= hx_device_memory(shortage.device).total) return false;
  size_t freed = hx_device_evict(shortage.device, shortage.size);
  attempt->evicted += freed;
  state->evicted += freed;
  return freed > 0;
}

// Tries the next remedy, the cheapest first. Each ends with a wait for memory that is on its way
// out.
static void make_room(lua_State *L, hxl_attempt *attempt, hx_shortage shortage) {
  hxl_state *state = hxl_state_of(L);
  bool only_waits = attempt->number++ == 0 && state->runtime->orphan_bytes > 0;
  bool may_evict = attempt->collected || state->evicted < state->eviction_allowance;
  if (!only_waits && !(may_evict && evict_for_room(state, attempt, shortage))) {
    attempt->is_last = attempt->collected;
    if (attempt->is_last)
      hx_device_evict(shortage.device, SIZE_MAX - 1);
    else
      collect_for_room(L, state, attempt);
  }
  wait_for_orphans(L, state);
}

bool hxl_retry(lua_State *L, hxl_attempt *attempt, hx_error *error) {
  hx_runtime *runtime = hxl_runtime(L);
  hx_shortage shortage = runtime->shortage;
  runtime->shortage.device = NULL;
  if (!error || error->code != HX_E_OUT_OF_MEMORY || !shortage.device || attempt->is_last) {
    hx_runtime_tick(runtime);
    if (error && error->code == HX_E_ARGUMENT && attempt->blamed)
      blame_argument(L, attempt->blamed, error);
    else
      hxl_must(L, error);
    return false;
  }
  hx_error_release(error);
  hx_site site = runtime->site;
  make_room(L, attempt, shortage);
  runtime->site = site;
  return true;
}
