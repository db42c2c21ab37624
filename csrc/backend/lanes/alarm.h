// A thread that sleeps in a driver's call, and then wakes the runtime. Drivers' callbacks would be
// simpler, but they slow every launch and never come after a fault.
#pragma once

#include "core/runtime.h"

// Starts zeroed. The thread starts when it is first needed.
typedef struct hx_alarm {
  hx_runtime *runtime;
  void (*sleep)(struct hx_alarm *alarm);
  uv_thread_t thread;
  uv_sem_t go;
  atomic_bool is_set;
  bool started;
} hx_alarm;

// Once this is false, the thread has let go of what it slept on.
static inline bool hx_alarm_is_set(hx_alarm *alarm) {
  return atomic_load(&alarm->is_set);
}
// For an alarm that is not set. If no thread can be had, wakes the runtime at once.
void hx_alarm_set(hx_alarm *alarm, hx_runtime *runtime, void (*sleep)(hx_alarm *));
// Waits for a sleep in progress.
void hx_alarm_close(hx_alarm *alarm);
