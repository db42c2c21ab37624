#include "core/runtime.h"

#include <poll.h>
#include <sched.h>
#include <stdlib.h>

#include "backend/backend.h"
#include "base/fork.h"
#include "base/sizes.h"
#include "core/pool.h"
#include "core/trace.h"

// In nanoseconds. Waking a sleeping thread costs several small launches, so a wait spins first.
enum {
  SPIN = 250000,
  SPIN_FOR_GPU = 10000000,     // it takes no processor from the work, and waking can take 0.3 ms
  SPIN_BESIDE_KERNELS = 50000, // for a node, which would take a processor from them at each message
  SPIN_WITHOUT_YIELDING = 25000,
  POLL_INTERVAL = 200000,      // while a script issues operations
  EAGER_POLL_INTERVAL = 30000, // if some of them are held
  LOOP_INTERVAL = 1000000,     // between looks at libuv's descriptors, while busy
  LONGEST_SLEEP = 250000000    // another thread may have taken a signal
};

static hx_error *start_loop(hx_runtime *runtime) {
  int status = uv_loop_init(&runtime->loop);
  if (status == 0 && (status = uv_async_init(&runtime->loop, &runtime->wake, NULL)) != 0)
    uv_loop_close(&runtime->loop);
  if (status != 0) return hx_error_new(HX_E_IO, "cannot start a loop: %s", uv_strerror(status));
  // The first run registers the wake-up with the loop's descriptor.
  uv_run(&runtime->loop, UV_RUN_NOWAIT);
  return NULL;
}

hx_error *hx_runtime_new(hx_runtime **result) {
  hx_fork_watch();
  hx_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime) return hx_out_of_memory();
  hx_list *lists[] = {&runtime->pollers,      &runtime->closers,     &runtime->ops,
                      &runtime->due_ops,      &runtime->due_futures, &runtime->devices,
                      &runtime->doomed_joins, &runtime->inbox};
  for (size_t i = 0; i < HX_COUNT(lists); i++) hx_list_init(lists[i]);
  hx_error *error = start_loop(runtime);
  if (error) {
    free(runtime);
    return error;
  }
  uv_mutex_init(&runtime->inbox_lock);

  error = hx_host_new(runtime, &runtime->host);
  if (!error) error = hx_trace_open(runtime);
  if (error)
    hx_runtime_close(runtime);
  else
    *result = runtime;
  return error;
}

void hx_runtime_wake(hx_runtime *runtime) {
  uv_async_send(&runtime->wake);
}

void hx_runtime_post(hx_runtime *runtime, hx_job *job) {
  // Waking under the lock keeps the job from running, and so the runtime from closing, meanwhile.
  uv_mutex_lock(&runtime->inbox_lock);
  hx_list_append(&runtime->inbox, &job->link);
  atomic_store(&runtime->has_mail, true);
  hx_runtime_wake(runtime);
  uv_mutex_unlock(&runtime->inbox_lock);
}

static void run_posted_jobs(hx_runtime *runtime) {
  while (atomic_load(&runtime->has_mail)) {
    uv_mutex_lock(&runtime->inbox_lock);
    hx_job *job = (hx_job *)hx_list_shift(&runtime->inbox);
    atomic_store(&runtime->has_mail, !hx_list_empty(&runtime->inbox));
    uv_mutex_unlock(&runtime->inbox_lock);
    runtime->events++;
    if (job) job->run(job);
  }
}

void hx_runtime_drain(hx_runtime *runtime) {
  if (runtime->draining) return;
  runtime->draining = true;
  for (;;) {
    hx_list *link = hx_list_shift(&runtime->due_futures);
    if (link)
      hx_future_tell_watchers(HX_CONTAINER(link, hx_future, link));
    else if ((link = hx_list_shift(&runtime->due_ops)))
      hx_op_run_due(HX_CONTAINER(link, hx_op, due));
    else
      break;
  }
  runtime->draining = false;
}

static void arm_wake_ups(hx_runtime *runtime) {
  HX_EACH (link, &runtime->pollers) {
    hx_poller *poller = (hx_poller *)link;
    if (poller->before_sleep) poller->before_sleep(poller);
  }
}

// What peers ask for meanwhile is neither recorded nor blamed on the script's line.
static void poll_sources(hx_runtime *runtime, uint64_t now, bool with_descriptors) {
  hx_recording *recording = runtime->recording;
  hx_site site = runtime->site;
  runtime->recording = NULL;
  runtime->site.file = NULL;

  runtime->polled_at = now;
  if (with_descriptors || now - runtime->looped_at > LOOP_INTERVAL) {
    runtime->looped_at = now;
    uv_run(&runtime->loop, UV_RUN_NOWAIT);
  }
  run_posted_jobs(runtime);
  HX_EACH (link, &runtime->pollers) ((hx_poller *)link)->poll((hx_poller *)link);
  hx_timer_fire_due(runtime);
  if (now >= runtime->pools_due) hx_pool_expire(runtime, now);
  hx_runtime_drain(runtime);

  runtime->recording = recording;
  runtime->site = site;
}

// Control may go back to the other loop from here.
static void arm_descriptor(hx_runtime *runtime) {
  if (!runtime->watched) return;
  arm_wake_ups(runtime);
  if (runtime->wants_turn) hx_runtime_wake(runtime);
}

void hx_runtime_advance(hx_runtime *runtime) {
  poll_sources(runtime, hx_now(), true);
  arm_descriptor(runtime);
}

void hx_runtime_tick(hx_runtime *runtime) {
  hx_runtime_drain(runtime);
  uint64_t now = hx_now();
  if (now - runtime->polled_at > (runtime->held > 0 ? EAGER_POLL_INTERVAL : POLL_INTERVAL))
    poll_sources(runtime, now, false);
  arm_descriptor(runtime);
}

// Not uv_run, which would sleep on through a signal.
static void sleep_until(hx_runtime *runtime, uint64_t deadline) {
  arm_wake_ups(runtime);
  uint64_t now = hx_now();
  deadline = hx_min(deadline, hx_timer_next(runtime));
  uint64_t time = deadline > now ? hx_min(deadline - now, LONGEST_SLEEP) : 0;
  int loop_milliseconds = uv_backend_timeout(&runtime->loop);
  if (loop_milliseconds >= 0) time = hx_min(time, (uint64_t)loop_milliseconds * 1000000);
  struct pollfd descriptor = {.fd = uv_backend_fd(&runtime->loop), .events = POLLIN};
  ppoll(&descriptor, 1, &(struct timespec){.tv_nsec = (long)time}, NULL);
}

static uint64_t time_to_spin(const hx_runtime *runtime) {
  if (runtime->running == 0 && (runtime->listening == 0 || runtime->idle)) return 0;
  if (runtime->busy_gpus > 0) return SPIN_FOR_GPU;
  return runtime->busy_cpus > 0 && runtime->listening > 0 ? SPIN_BESIDE_KERNELS : SPIN;
}

// Returns whether something has happened.
static bool spin(hx_runtime *runtime, uint64_t deadline) {
  uint64_t events = runtime->events, start = hx_now();
  uint64_t end = hx_min(start + time_to_spin(runtime), deadline);
  for (uint64_t now = start; now < end; now = hx_now()) {
    poll_sources(runtime, now, false);
    if (runtime->events != events) return true;
    if (now - start > SPIN_WITHOUT_YIELDING) sched_yield();
  }
  poll_sources(runtime, hx_now(), true);
  return runtime->events != events;
}

void hx_runtime_turn(hx_runtime *runtime, uint64_t deadline) {
  uint64_t events = runtime->events;
  if (!spin(runtime, deadline)) {
    sleep_until(runtime, deadline);
    poll_sources(runtime, hx_now(), true);
  }
  runtime->idle = runtime->events == events;
  arm_descriptor(runtime);
}

bool hx_runtime_alive(const hx_runtime *runtime) {
  return runtime->running > 0 || runtime->listening > 0 || runtime->timers.root;
}

int hx_runtime_descriptor(hx_runtime *runtime) {
  runtime->watched = true;
  hx_runtime_wake(runtime);
  return uv_backend_fd(&runtime->loop);
}
