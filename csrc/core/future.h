// A future finishes once, with or without an error. Operations, builds and promises embed one.
//
// A call that takes several steps, such as a sort, gives the future of the last. That one stands
// for the earlier steps too: cancelling reaches them, and their durations count.
#pragma once

#include "base/error.h"

typedef struct hx_runtime hx_runtime;
typedef struct hx_future hx_future;

// Embedded in whatever wants to hear of a future. It holds no reference.
typedef struct hx_watcher {
  hx_list link;
  void (*notify)(struct hx_watcher *watcher, hx_future *future);
} hx_watcher;

struct hx_future {
  hx_runtime *runtime;
  int refs;
  bool finished;
  bool is_op;
  hx_error *error;
  hx_future *earlier; // step of the same call, which it holds; or NULL
  hx_list watchers;
  hx_list link; // in the runtime's list of futures whose watchers are due
  void (*destroy)(hx_future *future);
  void (*cancel)(hx_future *future, hx_error *reason); // NULL if the work can only run on
};

// Starts with one reference. `destroy` frees the structure that embeds the future.
void hx_future_init(hx_future *future, hx_runtime *runtime, void (*destroy)(hx_future *));
// A future on its own, or NULL without memory.
hx_future *hx_promise_new(hx_runtime *runtime);

// Takes `error`. Watchers are told at the runtime's next drain, never from inside this call.
// Only the first call counts.
void hx_future_finish(hx_future *future, hx_error *error);

// Asks the work to stop, and to fail with `reason`. It may yet succeed. Like hx_future_finish, this
// leaves the consequences to the next drain.
void hx_future_cancel(hx_future *future, hx_error *reason);

// *steps is NULL, or stands for a call's steps so far. Takes `step`, which becomes their last.
// That may be NULL.
void hx_steps_add(hx_future **steps, hx_future *step);
// Takes `steps`. Unless the call has failed, or `future` is NULL, that gets them. Returns `error`.
hx_error *hx_steps_end(hx_future *steps, hx_error *error, hx_future **future);

// If the future has finished already, the watcher is told at the next drain. Its link is removed
// before it is told; hx_list_remove(&watcher->link) cancels it.
void hx_future_watch(hx_future *future, hx_watcher *watcher,
                     void (*notify)(hx_watcher *, hx_future *));

static inline hx_future *hx_future_retain(hx_future *future) {
  future->refs++;
  return future;
}
// Accepts NULL.
void hx_future_release(hx_future *future);

// For the drain. Releases the reference that the list of due futures held.
void hx_future_tell_watchers(hx_future *future);

// Finishes when all of its members have, or with `any` when one has; or at the first failure.
// Cancelling it cancels them.
typedef struct hx_join {
  hx_future future;
  size_t first; // the member that finished it
  size_t count, missing;
  hx_watcher cancelled;
  struct hx_join_member {
    hx_watcher watcher;
    struct hx_join *join;
    hx_future *future;
  } members[];
} hx_join;

// NULL without memory.
hx_join *hx_join_new(hx_runtime *runtime, hx_future *const *members, size_t count, bool any);
