#include "core/builder.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/backend.h"
#include "base/fork.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/turn.h"
#include "core/binary.h"
#include "core/cache.h"
#include "core/routine/routine.h"
#include "core/structs.h"

// exit() destroys a compiler's global state, even under a worker that is using it. An atexit
// handler is too late to wait for that worker, since compilers register destructors as they run
// and the latest go first. Only a thread's own destructors precede them all, so one of those waits
// for the builds that its thread began.
// NOLINTNEXTLINE(readability-redundant-declaration)
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *module);
extern void *__dso_handle;

typedef struct thread_builds {
  size_t unfinished;
  bool registered, exiting;
} thread_builds;

static _Thread_local thread_builds own_builds;
static pthread_mutex_t builds_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t build_ended = PTHREAD_COND_INITIALIZER;

typedef struct job {
  uv_work_t work;
  hx_job at_lull;
  // A back end that loads in lulls takes two turns on a worker, so that compiling needs none.
  enum { WHOLE, BEFORE_LULL, IN_LULL } stage;
  hx_build *build;
  thread_builds *owner;
  hx_cache cache;
  hx_error *error;
  bool compiled;
} job;

static void await_builds(void *argument) {
  thread_builds *builds = argument;
  if (hx_fork_is_stranded()) return;
  pthread_mutex_lock(&builds_lock);
  builds->exiting = true;
  while (builds->unfinished) pthread_cond_wait(&build_ended, &builds_lock);
  pthread_mutex_unlock(&builds_lock);
}

// Returns whether the owner is exiting.
static bool count_builds(thread_builds *builds, int change) {
  pthread_mutex_lock(&builds_lock);
  builds->unfinished += change;
  bool exiting = builds->exiting;
  pthread_cond_broadcast(&build_ended);
  pthread_mutex_unlock(&builds_lock);
  return exiting;
}

void hx_builder_target(const hx_device *device, char target[HX_TARGET_SIZE]) {
  const hx_device_info *info = &device->info;
  snprintf(target, HX_TARGET_SIZE, "%s (%s %s)", info->name, info->backend, info->version);
}

static hx_error *load(const job *job) {
  hx_error *error = hx_image_check(&job->build->image);
  return error || job->stage == BEFORE_LULL ? error : job->build->device->backend->load(job->build);
}

static hx_error *build_from_binary(const job *job, const hx_source *source) {
  hx_build *build = job->build;
  char target[HX_TARGET_SIZE];
  hx_builder_target(build->device, target);
  hx_error *error =
      hx_binary_read((hx_bytes){source->binary, source->binary_size}, target, &build->image);
  return error ? error : load(job);
}

// Rises when the same source gives another image, such as a fuller signature.
enum { IMAGE_REVISION = 4 };

static bool make_key(hx_device *device, const hx_source *source, char key[HX_CACHE_KEY_SIZE]) {
  hx_writer inputs = {0};
  hx_write_string(&inputs, HX_VERSION);
  hx_write_uint(&inputs, IMAGE_REVISION);
  hx_source_write(source, &inputs);
  device->backend->identify(device, &inputs);
  if (!inputs.failed) hx_cache_key(&inputs, key);
  free(inputs.data);
  return !inputs.failed;
}

static hx_error *fetch_or_compile(job *job, const hx_source *source, const char *key) {
  hx_build *build = job->build;
  if (hx_cache_fetch(&job->cache, key, &build->image)) {
    hx_error *refusal = load(job);
    if (!refusal) return NULL;
    hx_error_release(refusal);
    hx_image_clear(&build->image);
  }
  job->compiled = true;
  hx_error *error = build->device->backend->compile(build->device, source, &build->image);
  build->image.language = source->language;
  if (!error) error = hx_find_members(&build->device->info, source, &build->image);
  if (!error) error = load(job);
  if (!error) hx_cache_store(&job->cache, key, &build->image);
  return error;
}

// A group's nodes get one program at the same moment. Those on one machine compile it once, and
// PoCL, whose cache fails when two processes write one entry, sees them one at a time.
static hx_error *build_from_text(job *job, const hx_source *source) {
  enum { PATIENCE = 30 }; // seconds
  char key[HX_CACHE_KEY_SIZE];
  if (!make_key(job->build->device, source, key)) return hx_out_of_memory();
  int turn = hx_turn_take(key, PATIENCE);
  hx_error *error = fetch_or_compile(job, source, key);
  hx_turn_end(turn);
  return error;
}

static hx_error *load_in_lull(job *job, const hx_source *source) {
  hx_error *refusal = load(job);
  if (!refusal || source->binary || job->compiled) return refusal;
  hx_error_release(refusal); // of what the cache held
  hx_image_clear(&job->build->image);
  return build_from_text(job, source);
}

static void run_job(uv_work_t *work) {
  job *job = work->data;
  const hx_source *source = &job->build->program->source;
  locale_t locale = hx_use_plain_locale(); // compilers read and write numbers
  if (count_builds(job->owner, 0))
    job->error = hx_error_new(HX_E_UNAVAILABLE, "the thread that began this build has ended");
  else if (source->language == HX_ROUTINE && !source->binary)
    job->error = job->stage == BEFORE_LULL ? NULL : hx_routine_build(job->build);
  else if (job->stage == IN_LULL)
    job->error = load_in_lull(job, source);
  else if (source->binary)
    job->error = build_from_binary(job, source);
  else
    job->error = build_from_text(job, source);
  uselocale(locale);
  count_builds(job->owner, -1);
}

static void finish_job(uv_work_t *work, int status) {
  (void)status;
  job *job = work->data;
  if (job->stage == BEFORE_LULL && !job->error) {
    job->stage = IN_LULL;
    hx_lull_request(job->build->device, &job->at_lull);
    return;
  }
  if (job->stage == IN_LULL) hx_lull_end(job->build->device);
  job->build->future.runtime->stats.compiles += job->compiled;
  hx_build_done(job->build, job->error);
  free(job);
}

static bool guard_exit(void) {
  if (!own_builds.registered)
    own_builds.registered = __cxa_thread_atexit_impl(await_builds, &own_builds, &__dso_handle) == 0;
  return own_builds.registered;
}

// The runtime may have moved to another thread since the job's first turn.
static void queue_job(hx_job *at_lull) {
  job *job = HX_CONTAINER(at_lull, struct job, at_lull);
  guard_exit();
  job->owner = &own_builds;
  count_builds(job->owner, 1);
  hx_queue_work(&job->build->future.runtime->loop, &job->work, run_job, finish_job);
}

hx_error *hx_builder_start(hx_build *build) {
  if (!guard_exit()) return hx_out_of_memory();
  job *job = calloc(1, sizeof *job);
  if (!job) return hx_out_of_memory();
  job->work.data = job;
  job->build = build;
  job->at_lull.run = queue_job;
  job->stage = build->device->backend->loads_in_lulls ? BEFORE_LULL : WHOLE;
  hx_cache_locate(&job->cache);
  queue_job(&job->at_lull);
  return NULL;
}
