/* What the C sides share: the input, and the requests that harness/process.py describes.
   Any failure prints why and exits. */
#ifndef BENCH_SIDE_H
#define BENCH_SIDE_H

#include <stddef.h>

enum { PERIOD = 65521, PROBES = 16 };

/* One period of each input. */
extern const float *const X, *const Y;

_Noreturn void fail(const char *what, const char *why);
void *allocate(size_t bytes);
void fill_with_noise(float *data, size_t n);
size_t probe_index(int probe, size_t n);
/* The files' contents, joined; the caller frees it. */
char *read_sources(const char *first, const char *second);

/* Each side defines the rest. */
typedef struct Work Work;

void side_open(const char *option, char *description, size_t capacity);
Work *work_prepare(const char *name, size_t size, size_t parameter);
void work_run(Work *work, size_t count);
/* Returns how many values it wrote. */
int work_answer(Work *work, double values[PROBES]);
void work_free(Work *work);

#endif
