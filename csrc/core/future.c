#include "core/future.h"

#include <assert.h>
#include <stdlib.h>

#include "core/runtime.h"

void hx_future_init(hx_future *future, hx_runtime *runtime, void (*destroy)(hx_future *)) {
  *future = (hx_future){.runtime = runtime, .refs = 1, .destroy = destroy};
  hx_list_init(&future->watchers);
  hx_list_init(&future->link);
}

static void destroy_promise(hx_future *future) {
  free(future);
}

hx_future *hx_promise_new(hx_runtime *runtime) {
  hx_future *future = malloc(sizeof *future);
  if (future) hx_future_init(future, runtime, destroy_promise);
  return future;
}

static void schedule_watchers(hx_future *future) {
  if (hx_list_empty(&future->watchers) || !hx_list_empty(&future->link)) return;
  hx_list_append(&future->runtime->due_futures, &hx_future_retain(future)->link);
}

void hx_future_finish(hx_future *future, hx_error *error) {
  if (future->finished) {
    hx_error_release(error);
    return;
  }
  future->finished = true;
  future->error = error;
  if (error) hx_error_owe(error);
  future->runtime->events++;
  schedule_watchers(future);
}

// The latest first, so that none starts in the place of another.
void hx_future_cancel(hx_future *future, hx_error *reason) {
  if (future->finished) return;
  for (; future; future = future->earlier)
    if (!future->finished && future->cancel) future->cancel(future, reason);
}

void hx_steps_add(hx_future **steps, hx_future *step) {
  if (!step) return;
  hx_future *first = step;
  while (first->earlier) first = first->earlier;
  first->earlier = *steps;
  *steps = step;
}

hx_error *hx_steps_end(hx_future *steps, hx_error *error, hx_future **future) {
  if (error || !future)
    hx_future_release(steps);
  else
    *future = steps;
  return error;
}

void hx_future_watch(hx_future *future, hx_watcher *watcher,
                     void (*notify)(hx_watcher *, hx_future *)) {
  watcher->notify = notify;
  hx_list_append(&future->watchers, &watcher->link);
  if (future->finished) schedule_watchers(future);
}

void hx_future_tell_watchers(hx_future *future) {
  assert(future->finished);
  for (hx_list *link; (link = hx_list_shift(&future->watchers));) {
    hx_watcher *watcher = HX_CONTAINER(link, hx_watcher, link);
    watcher->notify(watcher, future);
  }
  hx_future_release(future);
}

void hx_future_release(hx_future *future) {
  assert(!future || future->refs > 0);
  if (!future || --future->refs > 0) return;
  while (hx_list_shift(&future->watchers)) continue;
  hx_error_release(future->error);
  hx_future_release(future->earlier);
  future->destroy(future);
}

static void leave_members(hx_join *join) {
  for (size_t i = 0; i < join->count; i++) {
    hx_list_remove(&join->members[i].watcher.link);
    hx_future_release(join->members[i].future);
  }
  join->count = 0;
}

// Joins can nest to any depth, so the outermost call frees them in a loop.
static void destroy_join(hx_future *future) {
  hx_list *doomed = &future->runtime->doomed_joins;
  bool nested = !hx_list_empty(doomed);
  hx_list_append(doomed, &future->link);
  while (!nested && !hx_list_empty(doomed)) {
    hx_join *join = HX_CONTAINER(doomed->next, hx_join, future.link);
    leave_members(join);
    hx_list_shift(doomed);
    free(join);
  }
}

static void member_finished(hx_watcher *watcher, hx_future *future) {
  struct hx_join_member *member = HX_CONTAINER(watcher, struct hx_join_member, watcher);
  hx_join *join = member->join;
  if (join->future.finished || (--join->missing > 0 && !future->error)) return;
  join->first = (size_t)(member - join->members);
  hx_future_finish(&join->future, hx_error_retain(future->error));
  leave_members(join);
}

static void cancel_members(hx_watcher *watcher, hx_future *future) {
  hx_join *join = HX_CONTAINER(watcher, hx_join, cancelled);
  for (size_t i = 0; i < join->count; i++) hx_future_cancel(join->members[i].future, future->error);
  leave_members(join);
}

// Through the drain, which makes a loop of any nesting.
static void cancel_join(hx_future *future, hx_error *reason) {
  hx_future_finish(future, hx_error_retain(reason));
  hx_future_watch(future, &((hx_join *)future)->cancelled, cancel_members);
}

hx_join *hx_join_new(hx_runtime *runtime, hx_future *const *members, size_t count, bool any) {
  hx_join *join = malloc(sizeof *join + count * sizeof join->members[0]);
  if (!join) return NULL;
  hx_future_init(&join->future, runtime, destroy_join);
  join->future.cancel = cancel_join;
  join->first = 0;
  join->count = count;
  join->missing = any ? 1 : count;
  for (size_t i = 0; i < count; i++) {
    join->members[i].join = join;
    join->members[i].future = hx_future_retain(members[i]);
    hx_future_watch(members[i], &join->members[i].watcher, member_finished);
  }
  if (count == 0) hx_future_finish(&join->future, NULL);
  return join;
}
