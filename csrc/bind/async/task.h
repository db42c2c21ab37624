// Tasks, as the waits that suspend or run them see them.
#pragma once

#include "bind/async/future.h"

typedef struct hxl_task {
  hx_future future;
  hxl_state *state;
  lua_State *thread;
  hx_anchor handle; // the future's userdata, whose user value is the thread until it has results
  hx_site site;     // that made it
  bool begun, waiting, running;
  hx_error *cancelled; // why
  hx_future *outcome;  // the future that its function has returned
  hx_watcher watcher;
  hx_timer timer;
  hx_list ready, to_close, all;
} hxl_task;

// Makes the task runnable once `future` has finished or `deadline` has passed.
void hxl_task_sleep(hxl_task *task, hx_future *future, uint64_t deadline);
// Gives each task that is runnable now one turn. Returns whether there was any.
bool hxl_run_tasks(lua_State *L, hxl_state *state);
// Closes those that wait; one that is running is closed at its next wait.
void hxl_close_cancelled_tasks(lua_State *L, hxl_state *state);
void hxl_abandon_tasks(hxl_state *state);

// f:next
int hxl_future_next(lua_State *L);
