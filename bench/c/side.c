#include "side.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLOTS = 8, SOURCE_BYTES = 1 << 16 };

static float noise[PERIOD + 1];
const float *const X = noise, *const Y = noise + 1;

static Work *slots[SLOTS];

void fail(const char *what, const char *why) {
  fprintf(stderr, "%s: %s\n", what, why);
  exit(EXIT_FAILURE);
}

void *allocate(size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) fail("calloc", "out of memory");
  return memory;
}

void fill_with_noise(float *data, size_t n) {
  for (size_t done = 0; done < n; done += PERIOD)
    memcpy(data + done, X, (n - done < PERIOD ? n - done : PERIOD) * sizeof *data);
}

size_t probe_index(int probe, size_t n) {
  return probe * (n - 1) / (PROBES - 1);
}

static size_t read_file(const char *path, void *into, size_t capacity) {
  FILE *file = fopen(path, "rb");
  if (!file) fail(path, "cannot be read");
  size_t length = fread(into, 1, capacity, file);
  fclose(file);
  return length;
}

char *read_sources(const char *first, const char *second) {
  char *text = allocate(2 * SOURCE_BYTES + 1);
  read_file(second, text + read_file(first, text, SOURCE_BYTES), SOURCE_BYTES);
  return text;
}

static void clear(void) {
  for (int slot = 0; slot < SLOTS; slot++) {
    if (slots[slot]) work_free(slots[slot]);
    slots[slot] = NULL;
  }
}

/* Carries out a request, and returns how many values the reply has. */
static int obey(const char *line, double values[PROBES]) {
  char name[32];
  size_t slot, size, parameter, count;
  if (sscanf(line, "prepare %zu %31s %zu %zu", &slot, name, &size, &parameter) == 4 && slot < SLOTS)
    slots[slot] = work_prepare(name, size, parameter);
  else if (sscanf(line, "run %zu %zu", &slot, &count) == 2 && slot < SLOTS && slots[slot])
    work_run(slots[slot], count);
  else if (sscanf(line, "answer %zu", &slot) == 1 && slot < SLOTS && slots[slot])
    return work_answer(slots[slot], values);
  else if (strcmp(line, "clear\n") == 0)
    clear();
  else
    fail("bad request", line);
  return 0;
}

int main(int argc, char **argv) {
  const char *input = getenv("BENCH_NOISE");
  if (!input || read_file(input, noise, sizeof noise) != sizeof noise)
    fail(argv[0], "bench/run starts this program");
  char line[512];
  side_open(argc > 1 ? argv[1] : "", line, sizeof line);
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("= %s\n", line);
  while (fgets(line, sizeof line, stdin)) {
    double values[PROBES];
    int count = obey(line, values);
    printf("= ");
    for (int i = 0; i < count; i++) printf("%.17g ", values[i]);
    printf("\n");
  }
  clear();
  return 0;
}
