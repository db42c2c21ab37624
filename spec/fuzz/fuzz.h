// What the fuzz targets share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
  ((condition)                                                                                     \
       ? (void)0                                                                                   \
       : (fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition), abort()))

// The next of the input's parts, which `separator` divides; empty after the last.
static inline char *next_part(char **rest, const char *separator) {
  return *rest ? strsep(rest, separator) : "";
}

// An image that is accepted must come back the same from a binary, the cache or a node.
static inline void require_round_trip(const hx_image *image) {
  hx_writer first = {0}, second = {0};
  hx_image_write(image, &first);
  hx_reader reader = {.next = first.data, .left = first.size};
  hx_image copy;
  hx_image_read(&copy, &reader);
  REQUIRE(!reader.failed && !reader.left);
  hx_image_write(&copy, &second);
  REQUIRE(first.size == second.size && memcmp(first.data, second.data, first.size) == 0);
  hx_image_clear(&copy);
  free(first.data);
  free(second.data);
}

// Takes the error of making `image`, and clears the image.
static inline void finish_image(hx_image *image, hx_error *error) {
  if (!error) error = hx_image_check(image);
  if (!error) require_round_trip(image);
  hx_error_release(error);
  hx_image_clear(image);
}
