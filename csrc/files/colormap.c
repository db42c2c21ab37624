#include "files/colormap.h"

#include <math.h>
#include <string.h>

#include "base/floats.h"

#define RETURN_NUMBER(id, name, c_type, ...)                                                       \
  case HX_##id: return (double)*(const c_type *)memcpy(&(c_type){0}, memory, sizeof(c_type));

static double widened(const void *memory, int exponent_bits, int fraction_bits) {
  uint16_t narrow;
  double number;
  memcpy(&narrow, memory, sizeof narrow);
  memcpy(&number, &(hx_bits){hx_widen_float(narrow, exponent_bits, fraction_bits)}, sizeof number);
  return number;
}

// A view may start at any byte.
static double number_at(hx_kind kind, const void *memory) {
  switch (kind) {
    HX_SCALARS(RETURN_NUMBER)
  case HX_BOOL: return *(const char *)memory != 0;
  case HX_HALF: return widened(memory, HX_F16_FORMAT);
  case HX_BF16: return widened(memory, HX_BF16_FORMAT);
  default: return NAN;
  }
}

void hx_colormap_cover(hx_colormap *map, const hx_type *type, const char *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) {
    double number = number_at(type->kind, numbers + i * type->size);
    if (!isfinite(number)) continue;
    if (number < map->low) map->low = number;
    if (number > map->high) map->high = number;
  }
}

static size_t colour_of(const hx_colormap *map, double number) {
  // Halved, so that the widest range does not overflow.
  double place = (number / 2 - map->low / 2) / (map->high / 2 - map->low / 2) * HX_COLOURS;
  return place >= HX_COLOURS ? HX_COLOURS - 1 : place > 0 ? (size_t)place : 0;
}

void hx_colormap_paint(const hx_colormap *map, const hx_type *type, const char *numbers,
                       size_t count, char *pixels) {
  for (size_t i = 0; i < count; i++) {
    size_t colour = colour_of(map, number_at(type->kind, numbers + i * type->size));
    memcpy(pixels + i * map->channels, map->colours + colour * map->channels, map->channels);
  }
}
