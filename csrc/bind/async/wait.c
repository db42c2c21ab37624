// Waiting. A task yields; another loop's coroutine calls the waiter; anything else blocks, and
// runs the tasks meanwhile unless it is inside one.
#include "bind/async/interrupt.h"
#include "bind/async/task.h"

#define WAITER "hpxcl.waiter"

void hxl_turn(lua_State *L, hxl_state *state, uint64_t deadline) {
  hxl_check_interrupt(L, state);
  hx_runtime_turn(state->runtime, deadline);
}

void hxl_check_can_wait(lua_State *L, const hx_runtime *runtime) {
  if (hx_is_recording(runtime)) hxl_refuse(L, "cannot wait inside hpxcl.record");
}

// One round of a blocking wait.
static void block_once(lua_State *L, hxl_state *state, bool with_tasks, uint64_t deadline) {
  if (with_tasks && hxl_run_tasks(L, state)) {
    hx_runtime_tick(state->runtime);
    hxl_check_interrupt(L, state);
  } else if (deadline != HX_NEVER || hx_runtime_alive(state->runtime)) {
    hxl_turn(L, state, deadline);
  } else {
    const char *why = with_tasks
                          ? "nothing that is running can finish this wait"
                          : "this wait is inside a task but cannot yield, so no task can run";
    hxl_raise(L, hx_error_new(HX_E_DEADLOCK, "deadlock: %s", why));
  }
}

static void raise_failure(lua_State *L, const hx_future *future) {
  if (future->error) hxl_raise(L, hx_error_retain(future->error));
}

void hxl_block(lua_State *L, int index) {
  hx_future *future = hxl_keep_future(L, index);
  hxl_state *state = hxl_state_of(L);
  hx_runtime_drain(state->runtime);
  while (!future->finished) block_once(L, state, false, HX_NEVER);
  raise_failure(L, future);
}

// While a wait lasts, the top of the stack holds what a continuation needs to go on with it.
enum { THEN = -2, DEADLINE = -1 };

static int wait_on(lua_State *L, int index, bool may_call_waiter);

static int task_resumed(lua_State *L, int status, lua_KContext index) {
  (void)status;
  const hxl_task *task = hxl_state_of(L)->tasks.current;
  if (!task || task->thread != L) return hxl_refuse(L, "only hpxcl may resume a task that waits");
  return wait_on(L, (int)index, false);
}

// Pops the waiter's answer, and the future with the time limit. False if it has declined.
static bool waiter_accepted(lua_State *L) {
  bool declined = lua_isboolean(L, -1) && !lua_toboolean(L, -1);
  hxl_future *limited = lua_touserdata(L, -2);
  if (limited) hxl_release(&limited->object);
  lua_pop(L, 2);
  hx_runtime_advance(hxl_runtime(L));
  return !declined;
}

static int waiter_returned(lua_State *L, int status, lua_KContext index) {
  (void)status;
  return wait_on(L, (int)index, waiter_accepted(L));
}

// Pushes a future that finishes with `future`, or at the deadline.
static void push_limited(lua_State *L, hx_future *future, uint64_t deadline) {
  hxl_future *limited = hxl_new_future(L, NULL);
  hx_future *members[] = {future, hx_timer_future(future->runtime, deadline)};
  hx_join *join = members[1] ? hx_join_new(future->runtime, members, 2, true) : NULL;
  hx_future_release(members[1]);
  if (!join) hxl_raise(L, hx_out_of_memory());
  limited->object.pointer = &join->future;
}

static bool call_waiter(lua_State *L, int index, uint64_t deadline) {
  if (deadline == HX_NEVER)
    lua_pushnil(L);
  else
    push_limited(L, hxl_future_at(L, index), deadline);
  lua_getfield(L, LUA_REGISTRYINDEX, WAITER);
  lua_pushvalue(L, deadline == HX_NEVER ? index : -2);
  lua_callk(L, 1, 1, index, waiter_returned);
  return waiter_accepted(L);
}

static int wait_on(lua_State *L, int index, bool may_call_waiter) {
  hxl_state *state = hxl_state_of(L);
  hx_future *future = hxl_future_at(L, index);
  uint64_t deadline = (uint64_t)lua_tointeger(L, DEADLINE);
  hxl_task *task = state->tasks.current;
  while (!future->finished) {
    if (deadline != HX_NEVER && hx_now() >= deadline) {
      hx_runtime_advance(state->runtime);
      if (future->finished) break;
      hxl_raise(L, hx_error_new(HX_E_TIMEOUT, "timeout: the future has not finished yet"));
    }
    if (task && task->thread == L && lua_isyieldable(L)) {
      hxl_task_sleep(task, future, deadline);
      return lua_yieldk(L, 0, index, task_resumed);
    }
    if (may_call_waiter && !task && state->has_waiter && lua_isyieldable(L))
      may_call_waiter = call_waiter(L, index, deadline);
    else
      block_once(L, state, !task, deadline);
  }
  raise_failure(L, future);
  lua_KFunction then = (lua_KFunction)lua_touserdata(L, THEN);
  lua_pop(L, 2);
  return then(L, LUA_OK, index);
}

static int await_until(lua_State *L, int index, uint64_t deadline, lua_KFunction then) {
  index = lua_absindex(L, index);
  hx_runtime *runtime = hxl_runtime(L);
  hxl_check_can_wait(L, runtime);
  hxl_keep_future(L, index);
  hx_runtime_drain(runtime);
  lua_pushlightuserdata(L, (void *)then);
  lua_pushinteger(L, (lua_Integer)deadline);
  return wait_on(L, index, true);
}

int hxl_await(lua_State *L, int index, lua_KFunction then) {
  return await_until(L, index, HX_NEVER, then);
}

static int give_results(lua_State *L, int status, lua_KContext index) {
  (void)status;
  return hxl_push_results(L, (int)index);
}

int hxl_await_results(lua_State *L, int index) {
  return hxl_await(L, index, give_results);
}

int hxl_future_await(lua_State *L) {
  uint64_t deadline = lua_isnoneornil(L, 2) ? HX_NEVER : hx_deadline(hxl_check_seconds(L, 2));
  return await_until(L, 1, deadline, give_results);
}

static int wait_for_all(lua_State *L) {
  hxl_state *state = hxl_state_of(L);
  hx_runtime *runtime = hxl_runtime(L);
  hxl_check_can_wait(L, runtime);
  if (state->tasks.current) return hxl_refuse(L, "cannot call hpxcl.wait inside a task");
  hx_runtime_drain(runtime);
  while (!hx_list_empty(&state->tasks.all) || runtime->pending > 0 || runtime->running > 0)
    block_once(L, state, true, HX_NEVER);
  return 0;
}

static int step(lua_State *L) {
  hxl_state *state = hxl_state_of(L);
  hx_runtime *runtime = hxl_runtime(L);
  hxl_check_can_wait(L, runtime);
  uint64_t deadline = lua_isnoneornil(L, 1) ? 0 : hx_deadline(hxl_check_seconds(L, 1));
  uint64_t events = runtime->events;
  hx_list *ready = &state->tasks.ready;
  hx_runtime_advance(runtime);
  while (runtime->events == events && hx_list_empty(ready) && hx_runtime_alive(runtime) &&
         hx_now() < deadline)
    hxl_turn(L, state, deadline);
  if (!state->tasks.current) hxl_run_tasks(L, state);
  hx_runtime_tick(runtime);
  lua_pushboolean(L, !hx_list_empty(ready) || hx_runtime_alive(runtime));
  return 1;
}

static int poll_descriptor(lua_State *L) {
  lua_pushinteger(L, hx_runtime_descriptor(hxl_runtime(L)));
  return 1;
}

static int poll_timeout(lua_State *L) {
  uint64_t next = hx_timer_next(hxl_runtime(L)), now = hx_now();
  if (next == HX_NEVER)
    lua_pushnil(L);
  else
    lua_pushnumber(L, next > now ? (double)(next - now) * 1e-9 : 0);
  return 1;
}

static int set_waiter(lua_State *L) {
  lua_settop(L, 1);
  if (!lua_isnil(L, 1)) luaL_checktype(L, 1, LUA_TFUNCTION);
  bool has_waiter = !lua_isnil(L, 1);
  lua_setfield(L, LUA_REGISTRYINDEX, WAITER);
  hxl_state_of(L)->has_waiter = has_waiter;
  return 0;
}

static int now(lua_State *L) {
  lua_pushnumber(L, (double)hx_now() * 1e-9);
  return 1;
}

void hxl_open_wait(lua_State *L) {
  static const luaL_Reg functions[] = {{"wait", wait_for_all},
                                       {"step", step},
                                       {"pollfd", poll_descriptor},
                                       {"polltimeout", poll_timeout},
                                       {"set_waiter", set_waiter},
                                       {"now", now},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
