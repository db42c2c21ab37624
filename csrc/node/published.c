#include "node/published.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DESCRIPTION_BYTES (256 * HX_MIB)

// Where the name is, or would go.
static bool locate(const hx_directory *directory, const char *name, size_t *index) {
  size_t low = 0, high = directory->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (strcmp(directory->entries[middle]->name, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  *index = low;
  return low < directory->count && strcmp(directory->entries[low]->name, name) == 0;
}

static hx_error *check_room(const hx_directory *directory, const hx_publication *publication) {
  if (directory->count == HX_MAX_PUBLISHED ||
      !hx_fits(directory->description_bytes, publication->description.size, MAX_DESCRIPTION_BYTES))
    return hx_error_new(HX_E_LIMIT,
                        "a node publishes at most %d names, with 256 MiB of source code in all",
                        HX_MAX_PUBLISHED);
  if (publication->description.size > HX_MAX_MESSAGE - HX_MIB)
    return hx_error_new(HX_E_LIMIT, "the program is too large to publish");
  return publication->span.buffer ? hx_span_check(publication->span) : NULL;
}

static uint64_t serial_of(hx_directory *directory, const hx_buffer *buffer) {
  for (size_t i = 0; buffer && buffer->fixed && i < directory->count; i++)
    if (directory->entries[i]->span.buffer == buffer) return directory->entries[i]->serial;
  return ++directory->serials;
}

hx_error *hx_directory_add(hx_directory *directory, hx_publication *publication) {
  size_t index, name_size = strlen(publication->name) + 1;
  hx_bytes description = publication->description;
  if (locate(directory, publication->name, &index))
    return hx_error_new(HX_E_ARGUMENT, "the name '%s' is taken", publication->name);
  hx_error *error = check_room(directory, publication);
  if (error) return error;
  hx_publication **entries =
      realloc(directory->entries, (directory->count + 1) * sizeof(hx_publication *));
  if (entries) directory->entries = entries;
  hx_publication *entry = entries ? malloc(sizeof *entry + name_size + description.size) : NULL;
  if (!entry) return hx_out_of_memory();

  publication->serial = serial_of(directory, publication->span.buffer);
  *entry = *publication;
  char *text = (char *)(entry + 1);
  entry->name = memcpy(text, publication->name, name_size);
  entry->description.data = memcpy(text + name_size, description.data, description.size);
  if (entry->span.buffer) hx_buffer_retain(entry->span.buffer)->fixed = true;
  memmove(entries + index + 1, entries + index,
          (directory->count - index) * sizeof(hx_publication *));
  entries[index] = entry;
  directory->count++;
  directory->description_bytes += description.size;
  return NULL;
}

static hx_error *no_such_name(const char *name) {
  return hx_error_new(HX_E_NOT_FOUND, "nothing is published as '%s'", name);
}

hx_error *hx_directory_find(const hx_directory *directory, const char *name,
                            const hx_publication **publication) {
  size_t index;
  if (!locate(directory, name, &index)) return no_such_name(name);
  *publication = directory->entries[index];
  return NULL;
}

static void remove_entry(hx_directory *directory, size_t index) {
  hx_publication **place = directory->entries + index, *entry = *place;
  memmove(place, place + 1, (--directory->count - index) * sizeof(hx_publication *));
  directory->description_bytes -= entry->description.size;
  hx_buffer_release(entry->span.buffer);
  free(entry);
}

hx_error *hx_directory_remove(hx_directory *directory, const char *name) {
  size_t index;
  if (!locate(directory, name, &index)) return no_such_name(name);
  remove_entry(directory, index);
  return NULL;
}

void hx_directory_clear(hx_directory *directory) {
  while (directory->count > 0) remove_entry(directory, directory->count - 1);
  free(directory->entries);
  directory->entries = NULL;
}
