#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "base/fork.h"
#include "base/text.h"

enum { PLACE_SIZE = 128 };

#define CODE_NAME(id, name) name,
static const char *const code_names[] = {HX_ERROR_CODES(CODE_NAME)};

// Shared by all threads, so nothing ever writes to it.
static hx_error no_memory = {.code = HX_E_OUT_OF_MEMORY, .message = "not enough memory"};

// Process-wide, because os.exit skips the closing of states.
static hx_list owed = {&owed, &owed};
static pthread_mutex_t owed_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_owed(void) {
  pthread_mutex_lock(&owed_lock);
}

static void unlock_owed(void) {
  pthread_mutex_unlock(&owed_lock);
}

hx_error *hx_out_of_memory(void) {
  return &no_memory;
}

hx_error *hx_error_new(hx_code code, const char *format, ...) {
  char *message;
  va_list arguments;
  va_start(arguments, format);
  locale_t locale = hx_use_plain_locale();
  int length = vasprintf(&message, format, arguments);
  uselocale(locale);
  va_end(arguments);
  if (length < 0) return &no_memory;

  hx_error *error = malloc(sizeof *error);
  if (!error) {
    free(message);
    return &no_memory;
  }
  *error = (hx_error){.refs = 1, .code = code, .message = message};
  hx_list_init(&error->owed);
  return error;
}

hx_error *hx_out_of_descriptors(void) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_NOFILE, &limit);
  return hx_error_new(HX_E_IO,
                      "this process has reached its limit of %llu open files, of which a "
                      "connection takes at least four; raise it with 'ulimit -n'",
                      (unsigned long long)limit.rlim_cur);
}

hx_error *hx_error_retain(hx_error *error) {
  if (error && error != &no_memory) error->refs++;
  return error;
}

static hx_error *origin(hx_error *error) {
  while (error->cause) error = error->cause;
  return error;
}

void hx_error_observe(hx_error *error) {
  if (error && error != &no_memory) origin(error)->observed = true;
}

// A loop can fail without end. Of the failures in a minute a few are printed, and the rest counted.
enum { MOST_LINES = 10, MOST_FROM_ONE_PLACE = 3, MINUTE = 60 };
static struct {
  time_t since;
  size_t count, withheld;
  char places[MOST_LINES][PLACE_SIZE];
} printed;

static void report_withheld(void) {
  if (printed.withheld > 0)
    fprintf(stderr, "hpxcl: %zu more unobserved failure%s\n", printed.withheld,
            printed.withheld == 1 ? "" : "s");
  printed.count = printed.withheld = 0;
}

static bool may_print(const char *message) {
  if (time(NULL) - printed.since >= MINUTE) {
    report_withheld();
    printed.since = time(NULL);
  }
  if (printed.count == MOST_LINES) return false;
  char *place = printed.places[printed.count];
  const char *end = strstr(message, ": ");
  snprintf(place, PLACE_SIZE, "%.*s", end ? (int)(end - message) : PLACE_SIZE - 1, message);
  size_t alike = 0;
  for (size_t i = 0; i < printed.count; i++) alike += strcmp(printed.places[i], place) == 0;
  printed.count += alike < MOST_FROM_ONE_PLACE;
  return alike < MOST_FROM_ONE_PLACE;
}

// Under the lock. What was owed before a fork is for the parent to report.
static void report_unless_observed(hx_error *error) {
  if (origin(error)->observed || error->forks != hx_forks) return;
  hx_error_observe(error);
  const char *message = error->report ? error->report : error->message;
  if (may_print(message))
    fprintf(stderr, "hpxcl: unobserved failure (%s): %s\n", code_names[error->code], message);
  else
    printed.withheld++;
}

// Another operation may yet bring the same cause to the script, so the report waits for that to go.
static bool leave_report_to_cause(hx_error *error) {
  hx_error *cause = error->cause;
  if (!cause || !cause->is_owed) return false;
  if (!cause->report) {
    cause->report = error->message;
    error->message = NULL;
  }
  return true;
}

void hx_error_release(hx_error *error) {
  while (error && error != &no_memory && --error->refs == 0) {
    if (error->is_owed) {
      lock_owed();
      hx_list_remove(&error->owed);
      if (!leave_report_to_cause(error)) report_unless_observed(error);
      unlock_owed();
    }
    hx_error *cause = error->cause;
    hx_anchor_release(&error->value);
    free((char *)error->message);
    free((char *)error->report);
    free(error);
    error = cause;
  }
}

hx_error *hx_error_locate(hx_error *error, hx_site site) {
  if (error->located || !site.file) return error;
  // A Lua kernel's failure starts with its own line, which is often that of the launch.
  char place[PLACE_SIZE];
  size_t length = (size_t)snprintf(place, sizeof place, "%s:%d: ", site.file, site.line);
  bool repeats = length < sizeof place && strncmp(error->message, place, length) == 0;
  const char *reason = error->message + (repeats ? length : 0);
  hx_error *located = hx_error_new(error->code, "%s:%d: %s", site.file, site.line, reason);
  if (located == &no_memory) return error;
  located->located = true;
  located->is_inherited = error->is_inherited;
  if (error != &no_memory) located->cause = error;
  return located;
}

hx_error *hx_error_inherit(hx_error *error, hx_site site) {
  if (error == &no_memory || error->is_inherited || error->code == HX_E_SCRIPT)
    return hx_error_retain(error);
  char place[PLACE_SIZE] = "";
  if (site.file) snprintf(place, sizeof place, " at %s:%d", site.file, site.line);
  hx_error *heir = hx_error_new(error->code,
                                "%s (an earlier failure, inherited by the kernel%s through its "
                                "data; overwrite that data, or call its 'discard')",
                                error->message, place);
  if (heir == &no_memory) return hx_error_retain(error);
  heir->located = error->located;
  heir->is_inherited = true;
  heir->cause = hx_error_retain(error);
  return heir;
}

void hx_error_owe(hx_error *error) {
  if (error == &no_memory || error->is_owed || error->code == HX_E_CANCELLED) return;
  error->is_owed = true;
  error->forks = hx_forks;
  lock_owed();
  hx_list_append(&owed, &error->owed);
  unlock_owed();
}

__attribute__((destructor)) static void report_at_exit(void) {
  lock_owed();
  HX_EACH (link, &owed) report_unless_observed(HX_CONTAINER(link, hx_error, owed));
  report_withheld();
  unlock_owed();
}

static void enter_child(void) {
  printed.count = printed.withheld = 0;
  unlock_owed();
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(lock_owed, unlock_owed, enter_child);
}

const char *hx_code_name(hx_code code) {
  return code_names[code];
}

hx_code hx_code_named(const char *name) {
  hx_code code = 0;
  while (code < HX_E_COUNT && strcmp(name, code_names[code]) != 0) code++;
  return code;
}
