// The disk cache of compiled programs: one file for each, shared by all of a user's processes.
// Any thread may use it. Whatever goes wrong with it only costs a compilation.
#pragma once

#include <limits.h>

#include "core/program.h"

enum { HX_CACHE_KEY_SIZE = 65 };

typedef struct hx_cache {
  char directory[PATH_MAX - 2 * HX_CACHE_KEY_SIZE]; // empty if there is none
  uint64_t limit;                                   // in bytes
} hx_cache;

typedef struct hx_cache_usage {
  uint64_t programs, bytes;
} hx_cache_usage;

// Reads the environment.
void hx_cache_locate(hx_cache *cache);
// From all that decides a program's image.
void hx_cache_key(const hx_writer *inputs, char key[HX_CACHE_KEY_SIZE]);
// Fills in the zeroed image, or leaves it so.
bool hx_cache_fetch(const hx_cache *cache, const char *key, hx_image *image);
// Also removes the entries that were used longest ago, once the cache is past its limit.
void hx_cache_store(const hx_cache *cache, const char *key, const hx_image *image);
// Adds the entries to `usage`, and removes them if it is `clearing`.
hx_error *hx_cache_survey(const hx_cache *cache, bool clearing, hx_cache_usage *usage);
