// Programs' binaries, which are the cache's files too.
#include "core/binary.h"

#include <sodium.h>

#include "fuzz.h"

enum { HASH_AT = 9, BODY_AT = 41 };

static void read_binary(const void *bytes, size_t size) {
  hx_image image = {0};
  finish_image(&image, hx_binary_read((hx_bytes){bytes, size}, NULL, &image));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  read_binary(data, size);
  if (size < BODY_AT) return 0;
  // The hash stops accidents only: anyone can make it fit.
  uint8_t *forged = memcpy(malloc(size), data, size);
  crypto_generichash(forged + HASH_AT, BODY_AT - HASH_AT, data + BODY_AT, size - BODY_AT, NULL, 0);
  read_binary(forged, size);
  free(forged);
  return 0;
}
