// A Lua module for specs that makes allocations fail: Lua's, or those of hpxcl's own C code.
#define _GNU_SOURCE
#include <lauxlib.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef enum { NONE, LUA_HEAP, C_HEAP, WORKERS_HEAP } heap;

static struct {
  _Atomic heap starved;
  _Atomic lua_Integer count, first, last;
} plan;

// The other threads are counted apart, so that runs repeat.
static _Thread_local heap own_c_heap = WORKERS_HEAP;

static bool refuses(heap asked) {
  if (plan.starved != asked) return false;
  lua_Integer number = ++plan.count;
  return number >= plan.first && number <= plan.last;
}

static lua_Alloc lua_allocate;

static void *starved_lua_allocate(void *data, void *block, size_t old_size, size_t size) {
  bool grows = size > (block ? old_size : 0);
  return grows && refuses(LUA_HEAP) ? NULL : lua_allocate(data, block, old_size, size);
}

static void *starved_malloc(size_t size) {
  return refuses(own_c_heap) ? NULL : malloc(size);
}

static void *starved_calloc(size_t count, size_t size) {
  return refuses(own_c_heap) ? NULL : calloc(count, size);
}

static void *starved_realloc(void *block, size_t size) {
  return refuses(own_c_heap) ? NULL : realloc(block, size);
}

static void *starved_aligned_alloc(size_t alignment, size_t size) {
  return refuses(own_c_heap) ? NULL : aligned_alloc(alignment, size);
}

static char *starved_strdup(const char *text) {
  return refuses(own_c_heap) ? NULL : strdup(text);
}

static char *starved_strndup(const char *text, size_t size) {
  return refuses(own_c_heap) ? NULL : strndup(text, size);
}

static int starved_vasprintf(char **text, const char *format, va_list arguments) {
  return refuses(own_c_heap) ? -1 : vasprintf(text, format, arguments);
}

static void *starved_mmap(void *at, size_t size, int access, int flags, int file, off_t offset) {
  return refuses(own_c_heap) ? MAP_FAILED : mmap(at, size, access, flags, file, offset);
}

static const struct {
  const char *name;
  void *function;
} replacements[] = {{"malloc", starved_malloc},       {"calloc", starved_calloc},
                    {"realloc", starved_realloc},     {"aligned_alloc", starved_aligned_alloc},
                    {"strdup", starved_strdup},       {"strndup", starved_strndup},
                    {"vasprintf", starved_vasprintf}, {"mmap", starved_mmap}};

static uintptr_t dynamic_entry(const struct link_map *module, ElfW(Sxword) tag) {
  for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry->d_un.d_val;
  return 0;
}

// Rewrites the module's own table of imports, so that drivers and libraries allocate as usual.
static void redirect(const struct link_map *module, ElfW(Sxword) table, ElfW(Sxword) table_size) {
  // NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers
  const ElfW(Rela) *imports = (void *)dynamic_entry(module, table);
  const ElfW(Sym) *symbols = (void *)dynamic_entry(module, DT_SYMTAB);
  const char *names = (void *)dynamic_entry(module, DT_STRTAB);
  uintptr_t page = (uintptr_t)getpagesize();
  for (size_t i = 0; i < dynamic_entry(module, table_size) / sizeof *imports; i++) {
    const char *name = names + symbols[ELF64_R_SYM(imports[i].r_info)].st_name;
    uintptr_t slot = module->l_addr + imports[i].r_offset;
    for (size_t r = 0; r < sizeof replacements / sizeof *replacements; r++)
      if (strcmp(name, replacements[r].name) == 0 &&
          mprotect((void *)(slot & ~(page - 1)), page, PROT_READ | PROT_WRITE) == 0)
        *(void **)slot = replacements[r].function;
  }
  // NOLINTEND(performance-no-int-to-ptr)
}

// run(heap, first, last, fn) calls fn while the allocations numbered first to last fail, of "lua",
// of "c" on this thread, or of "workers". Returns whether any did, then what pcall would.
static int run(lua_State *L) {
  static const char *const heaps[] = {"none", "lua", "c", "workers", NULL};
  plan.first = luaL_checkinteger(L, 2);
  plan.last = luaL_checkinteger(L, 3);
  plan.count = 0;
  lua_settop(L, 4);
  plan.starved = (heap)luaL_checkoption(L, 1, NULL, heaps);
  int status = lua_pcall(L, 0, 1, 0);
  plan.starved = NONE;
  lua_pushboolean(L, plan.count >= plan.first);
  lua_pushboolean(L, status == LUA_OK);
  lua_pushvalue(L, 4);
  return 3;
}

// Load it after hpxcl.
int luaopen_starve(lua_State *L) {
  for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
    if (!strstr(module->l_name, "/hpxcl.so")) continue;
    redirect(module, DT_RELA, DT_RELASZ);
    redirect(module, DT_JMPREL, DT_PLTRELSZ);
  }
  own_c_heap = C_HEAP;
  void *data;
  lua_allocate = lua_getallocf(L, &data);
  lua_setallocf(L, starved_lua_allocate, data);
  lua_pushcfunction(L, run);
  return 1;
}
