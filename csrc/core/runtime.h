// The runtime: everything that one Lua state or one node owns, and the loop that advances it.
//
// One thread uses a runtime and all of its objects. Other threads may only call hx_runtime_post
// and hx_runtime_wake. Nothing here runs Lua code.
#pragma once

#include <stdatomic.h>
#include <uv.h>

#include "base/tree.h"
#include "core/future.h"

typedef struct hx_device hx_device;

// A source of completions, such as a device or a connection.
typedef struct hx_poller {
  hx_list link;
  // Reports what has finished. Called in a tight loop while a wait spins, so it never blocks.
  void (*poll)(struct hx_poller *poller);
  // Optional. The thread is about to sleep: see that it is woken when `poll` has something to
  // report, also if that is so already. May be called again before that happens.
  void (*before_sleep)(struct hx_poller *poller);
} hx_poller;

// Work that another thread hands to the runtime's thread.
typedef struct hx_job {
  hx_list link;
  void (*run)(struct hx_job *job);
} hx_job;

// Starts zeroed.
typedef struct hx_timer {
  hx_interval due;
  void (*fire)(struct hx_timer *timer);
} hx_timer;

// The allocation that was last refused.
typedef struct hx_shortage {
  hx_device *device;
  size_t size;
} hx_shortage;

// Tells whether other code has cut in on the code that is being recorded, as a finalizer does.
typedef struct hx_interruption {
  bool (*is_running)(void *context); // NULL if nothing can
  void *context;
} hx_interruption;

#define HX_STATS(X) X(launches) X(compiles) X(uploaded) X(downloaded) X(sent) X(received)
#define HX_STAT_FIELD(name) uint64_t name;

struct hx_runtime {
  uv_loop_t loop; // for descriptors, signals and worker threads; for timers use hx_timer
  struct {
    HX_STATS(HX_STAT_FIELD)
  } stats;
  hx_site site; // the script line that is issuing operations

  // Whoever starts such a thing counts it here, so that a wait can tell a deadlock.
  size_t running;   // things that end by themselves: started operations, builds, requests
  size_t listening; // things that may never happen: servers, watched variables

  size_t busy_gpus, busy_cpus; // their lanes that have work
  // Operations on GPUs that may end only when cancelled. This thread must not wait for those.
  size_t polling_on_gpus;

  // The process wants to end: closing gives cancelled work HX_TIME_TO_STOP, and then leaves it, and
  // the runtime, behind.
  bool is_hurried;

  hx_list pollers; // append to join, remove to leave
  hx_list closers; // hx_jobs to run at close: stop servers, end connections

  // The rest belongs to core.
  size_t pending, held;  // operations that have not finished; of those, not started
  uint64_t issued;       // operations so far
  size_t owned_bytes;    // memory that buffers and arrays hold
  size_t orphan_bytes;   // memory that only unfinished operations hold
  uint64_t fixed_writes; // issued so far, to buffers that are published or lent out
  uint64_t events;       // rises whenever something happens
  size_t alarms;         // timer futures that have not finished
  uint64_t polled_at, looped_at, pools_due;
  hx_shortage shortage;
  hx_list last_to_finish; // marks the end of `ops` while closing
  hx_list doomed_joins;
  hx_list ops;         // unfinished, in the order of issue
  hx_list due_ops;     // to start or to settle
  hx_list due_futures; // with watchers to tell
  hx_list devices;     // all, remote ones too
  hx_device *host;
  unsigned groups_made;
  struct hx_catalogue *catalogue; // the local devices
  struct hx_recording *recording; // being made: see hx_is_recording
  hx_interruption interruption;   // of that
  struct hx_trace *trace;
  hx_tree timers;
  bool draining;
  bool idle;       // the last turn slept in vain
  bool watched;    // another loop polls the descriptor, so wake-ups stay armed
  bool wants_turn; // the owner has work of its own, so the descriptor stays readable
  uv_async_t wake;
  uv_mutex_t inbox_lock;
  hx_list inbox;
  atomic_bool has_mail;
};

#define HX_TIME_TO_STOP 1.0 // seconds

hx_error *hx_runtime_new(hx_runtime **runtime);
// Finishes the operations that can still run, fails the rest, runs the closers, and frees
// everything. The caller has released its objects.
void hx_runtime_close(hx_runtime *runtime);

// Cancels every operation, and hurries the closing.
void hx_runtime_abort(hx_runtime *runtime, hx_error *reason);
// The launch or replay that has been running longest, or NULL. With `polls`, one that can be
// stopped.
const struct hx_op *hx_runtime_oldest_kernel(const hx_runtime *runtime, bool polls);

// Starts and settles operations and tells watchers, until nothing is due. Does nothing when called
// from inside itself.
void hx_runtime_drain(hx_runtime *runtime);
// Polls everything once, fires timers and drains. Never sleeps.
void hx_runtime_advance(hx_runtime *runtime);
// For every call that a script makes: drains, and polls now and then.
void hx_runtime_tick(hx_runtime *runtime);
// Advances until something has happened, a signal has come, or `deadline` (of hx_now) has passed.
// May return early. It must not be called from a poller, job, timer or watcher.
void hx_runtime_turn(hx_runtime *runtime, uint64_t deadline);
// Whether waiting could change anything.
bool hx_runtime_alive(const hx_runtime *runtime);
// For another event loop: readable when hx_runtime_advance has work.
int hx_runtime_descriptor(hx_runtime *runtime);

// Whether an operation that is issued now becomes a step of a recording.
static inline bool hx_is_recording(const hx_runtime *runtime) {
  const hx_interruption *other = &runtime->interruption;
  return runtime->recording && !(other->is_running && other->is_running(other->context));
}

// Any thread may call these two.
void hx_runtime_post(hx_runtime *runtime, hx_job *job);
void hx_runtime_wake(hx_runtime *runtime);

#define HX_NEVER (UINT64_MAX - 1)
// Monotonic nanoseconds.
static inline uint64_t hx_now(void) {
  return uv_hrtime();
}
// The time that many seconds from now, at most HX_NEVER.
uint64_t hx_deadline(double seconds);

// A started timer counts as work: it keeps a wait from being a deadlock.
void hx_timer_start(hx_runtime *runtime, hx_timer *timer, uint64_t deadline,
                    void (*fire)(hx_timer *));
void hx_timer_stop(hx_runtime *runtime, hx_timer *timer);
// When the next timer fires, or HX_NEVER.
uint64_t hx_timer_next(const hx_runtime *runtime);
void hx_timer_fire_due(hx_runtime *runtime);
// Finishes at `deadline`; releasing it cancels it. NULL without memory.
hx_future *hx_timer_future(hx_runtime *runtime, uint64_t deadline);
