// What a node keeps under names, for any client to open.
#pragma once

#include "wire/description.h"

// Starts zeroed.
typedef struct hx_directory {
  hx_publication **entries; // by name
  size_t count, description_bytes;
  uint64_t serials;
} hx_directory;

// Copies the publication, retains and fixes its buffer, and sets its serial.
hx_error *hx_directory_add(hx_directory *directory, hx_publication *publication);
hx_error *hx_directory_find(const hx_directory *directory, const char *name,
                            const hx_publication **publication);
hx_error *hx_directory_remove(hx_directory *directory, const char *name);
void hx_directory_clear(hx_directory *directory);
