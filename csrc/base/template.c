#include "base/template.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define FLAGS "-+ #0"
#define DIGITS "0123456789"
#define INTEGER_CONVERSIONS "diucoxX"
#define FLOAT_CONVERSIONS "aAeEfgG"
enum { MOST_FLAGS = 20, MOST_DIGITS = 2 }; // as in string.format

typedef struct expansion {
  hx_writer *text;
  const char *next, *end;
  const uint64_t *values;
  size_t value_count;
  size_t hidden;  // how many choices deep it is in an alternative that was not chosen
  uint64_t ahead; // how far off the chosen alternative of the outermost of those is
} expansion;

// Consumes at most `most` characters that are in `set`, and returns the last, or zero.
static char accept(expansion *e, const char *set, int most) {
  char last = 0;
  for (; most > 0 && e->next < e->end && strchr(set, *e->next); most--) last = *e->next++;
  return last;
}

static uint64_t take_value(expansion *e) {
  if (e->value_count == 0) return 0;
  e->value_count--;
  return *e->values++;
}

static double as_number(uint64_t bits, bool is_single) {
  float narrow;
  double wide;
  memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
  memcpy(&wide, &bits, sizeof wide);
  return is_single ? narrow : wide;
}

static void write_text(expansion *e, const char *text, size_t size) {
  if (!e->hidden) hx_write_raw(e->text, text, size);
}

static void write_as_tostring(expansion *e, char kind) {
  uint64_t bits = take_value(e);
  char digits[32];
  int size = kind == 'i' ? snprintf(digits, sizeof digits, "%lld", (long long)bits)
                         : snprintf(digits, sizeof digits, "%.14g", as_number(bits, kind == 's'));
  write_text(e, digits, (size_t)size);
  if (kind != 'i' && digits[strspn(digits, "-" DIGITS)] == '\0') write_text(e, ".0", 2);
}

// Returns false if no conversion of string.format's comes next.
static bool write_as_format(expansion *e, bool is_single) {
  const char *modifiers = e->next;
  accept(e, FLAGS, MOST_FLAGS);
  accept(e, DIGITS, MOST_DIGITS);
  if (accept(e, ".", 1)) accept(e, DIGITS, MOST_DIGITS);
  int size = (int)(e->next - modifiers);
  char conversion = accept(e, INTEGER_CONVERSIONS FLOAT_CONVERSIONS, 1);
  if (!conversion) return false;

  uint64_t bits = take_value(e);
  if (e->hidden) return true;
  bool is_float = strchr(FLOAT_CONVERSIONS, conversion), is_long = !is_float && conversion != 'c';
  char format[MOST_FLAGS + 2 * MOST_DIGITS + sizeof "%.lld"];
  snprintf(format, sizeof format, "%%%.*s%s%c", size, modifiers, is_long ? "ll" : "", conversion);
  if (is_float)
    hx_write_format(e->text, format, as_number(bits, is_single));
  else if (is_long)
    hx_write_format(e->text, format, (long long)bits);
  else
    hx_write_format(e->text, format, (int)bits);
  return true;
}

static void begin_choice(expansion *e) {
  uint64_t chosen = take_value(e);
  if (!e->hidden) e->ahead = chosen;
  if (e->hidden || chosen > 0) e->hidden++;
}

static void begin_alternative(expansion *e) {
  if (!e->hidden) {
    e->hidden = 1;
    e->ahead = UINT64_MAX;
  } else if (e->hidden == 1 && --e->ahead == 0) {
    e->hidden = 0;
  }
}

static void expand_directive(expansion *e) {
  const char *start = e->next++;
  switch (accept(e, "%z_{|}", 1)) {
  case '%': write_text(e, "%", 1); return;
  case 'z': write_text(e, "", 1); return;
  case '_': take_value(e); return;
  case '{': begin_choice(e); return;
  case '|': begin_alternative(e); return;
  case '}': e->hidden -= e->hidden > 0; return;
  default: break;
  }
  bool is_marked = accept(e, "!", 1);
  char kind = accept(e, is_marked ? "ids" : "", 1);
  if (kind)
    write_as_tostring(e, kind);
  else if (!write_as_format(e, is_marked))
    write_text(e, start, (size_t)(e->next - start));
}

bool hx_expand_template(hx_writer *text, size_t limit, hx_bytes template, const uint64_t *values,
                        size_t count) {
  locale_t usual = hx_use_plain_locale();
  const char *end = template.data + strnlen(template.data, template.size);
  expansion e = {text, template.data, end, values, count, 0, 0};
  while (e.next < end && text->size <= limit) {
    const char *mark = memchr(e.next, '%', (size_t)(end - e.next));
    write_text(&e, e.next, (size_t)((mark ? mark : end) - e.next));
    e.next = mark ? mark : end;
    if (mark) expand_directive(&e);
  }
  uselocale(usual);
  return text->size <= limit;
}
