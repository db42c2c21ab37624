// C source as tokens. Failure is sticky: after an error everything is harmless, so check at the
// end.
#pragma once

#include "base/error.h"
#include "base/pack.h"

// A spelling. Equal spellings are one word, so what is known of a name is kept here.
typedef struct hx_word {
  struct hx_word *next;
  struct hx_macro *macro;
  unsigned traits;  // for whichever pass reads the unit
  size_t parameter; // while a macro is being defined: its number there, from 1
  char text[];
} hx_word;

typedef enum {
  HX_TOKEN_END,
  HX_TOKEN_NAME,
  HX_TOKEN_NUMBER,
  HX_TOKEN_STRING,
  HX_TOKEN_CHARACTER,
  HX_TOKEN_PUNCTUATOR,
  HX_TOKEN_PRAGMA // a whole line
} hx_token_kind;

typedef struct hx_token {
  hx_word *word;
  const char *file;
  const char *output; // what the translation writes in its place, or NULL
  int line;
  int partner; // of a bracket, the distance to the matching one; in a macro, a parameter's number
  unsigned char kind;
  bool begins_line, follows_space;
  bool frozen; // the name of a macro, met inside that macro: it never expands
} hx_token;

// Starts zeroed. The owner frees `items`.
typedef struct hx_tokens {
  hx_token *items;
  size_t count, capacity;
} hx_tokens;

// One source text on its way through. Starts zeroed.
typedef struct hx_unit {
  hx_error *error;
  hx_word **words;
  size_t tokens_made, text_made;
  bool ignores_includes;
  hx_tokens code; // preprocessed
} hx_unit;

// Frees all but the error.
void hx_unit_clear(hx_unit *unit);
// Keeps the first failure.
void hx_unit_fail(hx_unit *unit, hx_error *error);
void hx_unit_refuse(hx_unit *unit, hx_code code, const hx_token *at, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

hx_word *hx_intern(hx_unit *unit, const char *text, size_t size);
// Frees the writer's text.
hx_word *hx_intern_written(hx_unit *unit, hx_writer *writer);
void hx_tokens_add(hx_unit *unit, hx_tokens *tokens, const hx_token *token);
// Appends `count` HX_TOKEN_END, so that looking ahead or behind needs no test.
void hx_tokens_pad(hx_unit *unit, hx_tokens *tokens, int count, const hx_token *place);
// Appends the tokens of `text`, with their physical lines.
void hx_tokenize(hx_unit *unit, const char *text, hx_tokens *tokens);
// Appends the tokens of [first, end), spaced as they were, as the translation has them.
void hx_tokens_write(const hx_token *first, const hx_token *end, hx_writer *writer);

static inline bool hx_is(const hx_token *token, const char *text) {
  return token->word->text[0] == text[0] && __builtin_strcmp(token->word->text, text) == 0;
}
static inline bool hx_is_ascii(const char *text) {
  while (*text && !(*text & 0x80)) text++;
  return !*text;
}
// `list` has a space before and after each spelling: " if while ".
bool hx_is_among(const hx_token *token, const char *list);

// In preprocessed code: the token after this one, or after the brackets that it opens.
static inline hx_token *hx_skip(hx_token *token) {
  return token + (token->partner > 0 ? token->partner : 0) + 1;
}
