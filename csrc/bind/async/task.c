// A task is a coroutine that hpxcl resumes, and the future of its results.
#include "bind/async/task.h"

#include <stdio.h>
#include <stdlib.h>

#include "bind/async/interrupt.h"

// The stack of a task's first frame.
enum { HANDLE = 1, BODY };

static void make_ready(hxl_task *task) {
  hx_runtime *runtime = task->future.runtime;
  hx_list_remove(&task->watcher.link);
  hx_timer_stop(runtime, &task->timer);
  task->waiting = false;
  if (hx_list_empty(&task->ready)) hx_list_append(&task->state->tasks.ready, &task->ready);
  runtime->events++;
  runtime->wants_turn = true;
  if (runtime->watched) hx_runtime_wake(runtime);
}

static void awaited_finished(hx_watcher *watcher, hx_future *future) {
  (void)future;
  make_ready(HX_CONTAINER(watcher, hxl_task, watcher));
}

static void time_is_up(hx_timer *timer) {
  make_ready(HX_CONTAINER(timer, hxl_task, timer));
}

void hxl_task_sleep(hxl_task *task, hx_future *future, uint64_t deadline) {
  task->waiting = true;
  hx_future_watch(future, &task->watcher, awaited_finished);
  if (deadline != HX_NEVER)
    hx_timer_start(task->future.runtime, &task->timer, deadline, time_is_up);
}

static void retire(hxl_task *task) {
  hx_list_remove(&task->watcher.link);
  hx_timer_stop(task->future.runtime, &task->timer);
  hx_list_remove(&task->ready);
  hx_list_remove(&task->to_close);
  hx_list_remove(&task->all);
  hx_error_release(task->cancelled);
  hx_anchor_release(&task->handle);
  hx_future_release(&task->future);
}

static void finish(hxl_task *task, hx_error *error) {
  hx_runtime *runtime = task->future.runtime;
  hx_future_finish(&task->future, error);
  retire(task);
  hx_runtime_drain(runtime);
}

static int convert_error(lua_State *L) {
  *(hx_error **)lua_touserdata(L, 1) = hxl_to_error(L, 2);
  return 0;
}

static hx_error *pop_error(lua_State *L, lua_State *thread) {
  hx_error *error = hx_out_of_memory();
  lua_pushcfunction(L, convert_error);
  lua_pushlightuserdata(L, (void *)&error);
  lua_xmove(thread, L, 1);
  // The hook that Ctrl-C has set must not be used up here.
  lua_Hook hook = lua_gethook(L);
  int mask = lua_gethookmask(L), count = lua_gethookcount(L);
  if (hook) lua_sethook(L, NULL, 0, 0);
  if (lua_pcall(L, 2, 0, 0) != LUA_OK) lua_pop(L, 1);
  if (hook) lua_sethook(L, hook, mask, count);
  return error;
}

static hx_error *misuse(const hxl_task *task, const char *message) {
  return hx_error_locate(hx_error_new(HX_E_ARGUMENT, "%s", message), task->site);
}

// Only the binding may run Lua code, so the closing comes later.
static void cancel(hx_future *future, hx_error *reason) {
  hxl_task *task = (hxl_task *)future;
  if (task->cancelled || hx_list_empty(&task->all)) return;
  task->cancelled = hx_error_locate(hx_error_retain(reason), task->site);
  if (task->running) return;
  make_ready(task);
  hx_list_append(&task->state->tasks.cancelled, &task->to_close);
}

// As coroutine.close does it: no pcall in the task can catch this, and an error in closing a
// variable takes the place of the reason.
static hx_error *close_task(lua_State *L, hxl_task *task) {
  if (task->outcome) hx_future_cancel(task->outcome, task->cancelled);
  hx_list_remove(&task->watcher.link);
  hx_list_remove(&task->ready);
  hx_timer_stop(task->future.runtime, &task->timer);
  bool is_clean = lua_resetthread(task->thread) == LUA_OK;
  return is_clean ? hx_error_retain(task->cancelled) : pop_error(L, task->thread);
}

static void resume(lua_State *L, hxl_task *task) {
  lua_State *thread = task->thread;
  // The task drops its thread when it stores its results.
  lua_rawgeti(L, LUA_REGISTRYINDEX, task->handle.handle);
  lua_getiuservalue(L, -1, 1);
  if (lua_tothread(L, -1) != thread || (task->begun && lua_status(thread) != LUA_YIELD)) {
    finish(task, misuse(task, "a task's coroutine was resumed or closed from outside"));
    lua_pop(L, 2);
    return;
  }
  int arguments = task->begun ? 0 : lua_gettop(thread) - 1, results = 0;
  task->begun = true;
  hxl_task *outer = task->state->tasks.current;
  task->state->tasks.current = task;
  task->running = true;
  hx_list_remove(&task->to_close);
  hxl_watch_interrupts(task->state);
  hxl_guard_task(task->state, thread);
  int status = task->cancelled ? LUA_YIELD : lua_resume(thread, L, arguments, &results);
  hx_error *closed = status == LUA_YIELD && task->cancelled ? close_task(L, task) : NULL;
  if (status == LUA_YIELD && results > 0) lua_resetthread(thread);
  task->running = false;
  task->state->tasks.current = outer;
  hxl_unguard_task(thread);
  if (outer) hxl_guard_task(task->state, outer->thread);

  if (closed)
    finish(task, closed);
  else if (status == LUA_OK)
    finish(task, NULL);
  else if (status != LUA_YIELD)
    finish(task, pop_error(L, thread));
  else if (results > 0)
    finish(task, misuse(task, "a task may not yield values"));
  else if (!task->waiting)
    make_ready(task);
  lua_pop(L, 2);
}

bool hxl_run_tasks(lua_State *L, hxl_state *state) {
  hx_list *ready = &state->tasks.ready;
  size_t count = 0;
  state->runtime->wants_turn = false;
  HX_EACH (link, ready) count++;
  for (size_t i = 0; i < count && !hx_list_empty(ready); i++)
    resume(L, HX_CONTAINER(hx_list_shift(ready), hxl_task, ready));
  return count > 0;
}

void hxl_close_cancelled_tasks(lua_State *L, hxl_state *state) {
  hx_list *cancelled = &state->tasks.cancelled;
  while (!hx_list_empty(cancelled)) resume(L, HX_CONTAINER(cancelled->next, hxl_task, to_close));
}

void hxl_abandon_tasks(hxl_state *state) {
  size_t count = 0;
  hx_site first = {0};
  for (hx_list *link; (link = hx_list_shift(&state->tasks.all)); count++) {
    hxl_task *task = HX_CONTAINER(link, hxl_task, all);
    if (count == 0) first = task->site;
    retire(task);
  }
  if (count > 0)
    fprintf(stderr,
            "hpxcl: warning: abandoned %zu unfinished task%s, the first from %s:%d "
            "(hpxcl.wait() waits for all)\n",
            count, count == 1 ? "" : "s", first.file ? first.file : "?", first.line);
}

static int store_awaited(lua_State *L, int status, lua_KContext index) {
  (void)status;
  hxl_push_results(L, (int)index);
  hxl_store_results(L, HANDLE, BODY + 1);
  return 0;
}

static int body_returned(lua_State *L, int status, lua_KContext unused) {
  (void)unused;
  if (status != LUA_OK && status != LUA_YIELD) return lua_error(L);
  luaL_checkstack(L, LUA_MINSTACK / 2, "too many results");
  if (lua_gettop(L) == BODY && hxl_test(L, BODY, HXL_FUTURE)) {
    ((hxl_task *)hxl_future_at(L, HANDLE))->outcome = hxl_keep_future(L, BODY);
    return hxl_await(L, BODY, store_awaited);
  }
  hxl_store_results(L, HANDLE, BODY);
  return 0;
}

// Protected, so that to-be-closed variables are closed, and may wait, when the body raises.
static int run_body(lua_State *L) {
  return body_returned(L, lua_pcallk(L, lua_gettop(L) - BODY, LUA_MULTRET, 0, 0, body_returned), 0);
}

static int run_continuation(lua_State *L) {
  enum { SOURCE = BODY, ON_SUCCESS, ON_ERROR };
  hx_error *error = hxl_future_at(L, SOURCE)->error;
  if (error) {
    hxl_push_error(L, error);
    if (lua_isnil(L, ON_ERROR)) return lua_error(L);
    lua_remove(L, ON_SUCCESS);
  } else {
    lua_pop(L, 1);
    hxl_push_results(L, SOURCE);
  }
  lua_remove(L, SOURCE);
  return run_body(L);
}

static void destroy(hx_future *future) {
  free(future);
}

// Moves the whole stack to a new task that will run `first_frame`, and leaves its future.
static hxl_task *new_task(lua_State *L, lua_CFunction first_frame) {
  hx_runtime *runtime = hxl_runtime(L);
  hx_site site = hxl_site(L, hxl_state_of(L));
  int count = lua_gettop(L);
  hxl_future *handle = hxl_new_future(L, NULL);
  lua_insert(L, 1);
  lua_State *thread = lua_newthread(L);
  lua_setiuservalue(L, 1, 1);
  if (!lua_checkstack(thread, count + 2)) hxl_refuse(L, "too many arguments for a task");
  lua_pushcfunction(thread, first_frame);
  lua_pushvalue(L, 1);
  lua_insert(L, 2);
  lua_xmove(L, thread, count + 1);

  lua_pushvalue(L, 1);
  hx_anchor anchor = hxl_anchor(L);
  hxl_task *task = malloc(sizeof *task);
  if (!task) {
    hx_anchor_release(&anchor);
    hxl_raise(L, hx_out_of_memory());
  }
  *task = (hxl_task){.state = hxl_state_of(L), .thread = thread, .handle = anchor, .site = site};
  hx_future_init(&task->future, runtime, destroy);
  hx_list_init(&task->watcher.link);
  task->future.cancel = cancel;
  hx_list_init(&task->ready);
  hx_list_init(&task->to_close);
  hx_list_append(&task->state->tasks.all, &task->all);
  handle->object.pointer = hx_future_retain(&task->future);
  hxl_keep_future(L, 1);
  return task;
}

static void check_callable(lua_State *L, int index) {
  if (lua_isfunction(L, index)) return;
  if (luaL_getmetafield(L, index, "__call") == LUA_TNIL) luaL_typeerror(L, index, "function");
  lua_pop(L, 1);
}

static int async(lua_State *L) {
  check_callable(L, 1);
  resume(L, new_task(L, run_body));
  return 1;
}

int hxl_future_next(lua_State *L) {
  hx_future *source = hxl_keep_future(L, 1);
  lua_settop(L, 3);
  check_callable(L, 2);
  if (!lua_isnil(L, 3)) check_callable(L, 3);
  hxl_task_sleep(new_task(L, run_continuation), source, HX_NEVER);
  hx_runtime_drain(source->runtime);
  return 1;
}

void hxl_open_task(lua_State *L) {
  lua_pushcfunction(L, async);
  lua_setfield(L, -2, "async");
}
