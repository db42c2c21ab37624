// What the PTX of a CUDA C++ program tells of it.
#include <stdlib.h>
#include <string.h>

#include "backend/cuda/compiler/languages.h"

#define ANONYMOUS "_GLOBAL__N"

bool hx_write_source_name(const char *symbol, hx_writer *name) {
  if (strncmp(symbol, "_Z", 2) != 0) {
    hx_write_format(name, "%s", symbol);
    return true;
  }
  bool is_nested = symbol[2] == 'N';
  const char *next = symbol + 2 + is_nested;
  do {
    char *part;
    size_t size = strtoul(next + (*next == 'L'), &part, 10);
    if (size == 0 || size > strlen(part)) return false;
    if (strncmp(part, ANONYMOUS, strlen(ANONYMOUS)) != 0 && strncmp(part, "_INTERNAL", 9) != 0)
      hx_write_format(name, "%s%.*s", name->size ? "::" : "", (int)size, part);
    next = part + size;
  } while (is_nested && *next != 'E');
  return *next != 'I';
}

static bool skip(const char **text, const char *prefix) {
  bool found = strncmp(*text, prefix, strlen(prefix)) == 0;
  if (found) *text += strlen(prefix);
  return found;
}

// Reads a line such as ".const .align 4 .b8 weights[16] = {...};".
static bool read_global(hx_unit *unit, const char *line, hx_found_global *global) {
  skip(&line, ".visible ");
  global->is_constant = skip(&line, ".const ");
  if (!global->is_constant && !skip(&line, ".global ")) return false;
  const char *end = line + strcspn(line, "[=;\n");
  while (end > line && end[-1] == ' ') end--;
  const char *start = end;
  while (start[-1] != ' ') start--;
  global->symbol = hx_intern(unit, start, (size_t)(end - start))->text;
  return true;
}

// Marks the first token of each name in the scope, which `scope` spells. A word's traits are the
// place of its variable in `all`, from 1.
static void find_declared(hx_unit *unit, hx_token *token, const char *scope, hx_found_global *all) {
  for (; token->kind != HX_TOKEN_END && token->partner >= 0; token = hx_skip(token)) {
    if (token->kind == HX_TOKEN_STRING && hx_is(token + 1, "{"))
      find_declared(unit, token + 2, scope, all);
    if (token->kind != HX_TOKEN_NAME) continue;
    bool opens_scope = hx_is(token, "namespace");
    hx_writer text = {0};
    hx_write_format(&text, "%s%s", scope, opens_scope ? "" : token->word->text);
    while (opens_scope && (token[1].kind == HX_TOKEN_NAME || hx_is(token + 1, "::")))
      if ((++token)->kind == HX_TOKEN_NAME) hx_write_format(&text, "%s::", token->word->text);
    hx_word *name = hx_intern_written(unit, &text);
    if (opens_scope && hx_is(token + 1, "{"))
      find_declared(unit, token + 2, name->text, all);
    else if (!unit->error && name->traits && !all[name->traits - 1].declared)
      all[name->traits - 1].declared = token;
  }
}

// The toolkit's headers add hundreds, which are not in `code`.
void hx_find_globals(hx_unit *unit, hx_token *code, const char *ptx, hx_writer *found) {
  hx_writer list = {0};
  unsigned count = 0;
  for (const char *line = ptx; !unit->error && (line = strchr(line, '\n'));) {
    hx_found_global global = {0};
    if (!read_global(unit, ++line, &global)) continue;
    hx_writer text = {0};
    bool has_name = hx_write_source_name(global.symbol, &text);
    hx_word *name = hx_intern_written(unit, &text);
    bool is_hidden = name->traits && strstr(global.symbol, ANONYMOUS);
    if (!has_name || is_hidden || unit->error) continue;
    global.name = name->text;
    name->traits = ++count;
    hx_write_raw(&list, &global, sizeof global);
  }
  hx_found_global *all = (hx_found_global *)list.data;
  found->failed |= list.failed;
  if (all && !list.failed) find_declared(unit, code, "", all);
  for (size_t i = 0; all && !list.failed && i < count; i++)
    if (all[i].declared) hx_write_raw(found, &all[i], sizeof *all);
  free(all);
}

// grid.sync() gets its workspace from a register that only a cooperative launch sets, and traps
// without one. After `if (grid.is_valid())` the trap is gone, and the kernel can run. With -G any
// use of the grid reads that register, so the rest of the meeting has to be there too.
#define WORKSPACE "envreg2"
enum { READS_WORKSPACE = 1, TRAPS = 2, HAS_BARRIER = 4, HAS_ATOMIC = 8, SYNCS_GRID = 15 };

// Gives each function, or table of them, the traits of the words in its brackets. Returns whether
// that changed anything.
static bool pass_traits_on(const hx_tokens *tokens) {
  bool changed = false;
  hx_word *owner = NULL;
  int depth = 0;
  for (const hx_token *token = tokens->items; token + 1 < tokens->items + tokens->count; token++) {
    depth += hx_is_among(token, " { ( ") - hx_is_among(token, " } ) ");
    if (depth == 0 && hx_is_among(token + 1, " ( [ ")) owner = token->word;
    if (depth == 0 || !owner) continue;
    changed |= (token->word->traits & ~owner->traits) != 0;
    owner->traits |= token->word->traits;
  }
  return changed;
}

static hx_word *word_for(hx_unit *unit, const char *text) {
  return hx_intern(unit, text, strlen(text));
}

hx_error *hx_find_grid_syncs(const char *ptx, hx_image *image) {
  if (!strstr(ptx, WORKSPACE)) return NULL;
  hx_unit unit = {0};
  hx_tokenize(&unit, ptx, &unit.code);
  if (!unit.error) {
    word_for(&unit, WORKSPACE)->traits = READS_WORKSPACE;
    word_for(&unit, "trap")->traits = TRAPS;
    word_for(&unit, "bar")->traits = word_for(&unit, "barrier")->traits = HAS_BARRIER;
    word_for(&unit, "atom")->traits = HAS_ATOMIC;
    while (pass_traits_on(&unit.code)) continue;
  }
  for (hx_kernel *kernel = image->kernels; kernel < image->kernels + image->kernel_count; kernel++)
    kernel->syncs_grid = word_for(&unit, kernel->symbol)->traits == SYNCS_GRID;
  hx_unit_clear(&unit);
  return unit.error;
}
