// What the files of the Lua binding share. The folders beside this file have a header each for what
// the others may use: async/future.h, data/data.h, program/program.h and net/network.h.
//
// Lua can raise in any call that allocates, and can run finalizers there, which may close any
// object. So a function makes its result's userdata first, then reads tables, and only then takes
// C pointers out of its arguments; it hands those to core with no call to Lua in between.
#pragma once

#include "base/fork.h"
#include "bind/lua_api.h"
#include "core/buffer.h"
#include "core/program.h"

typedef enum {
  HXL_FUTURE,
  HXL_BUFFER, // arrays too
  HXL_VARIABLE,
  HXL_DEVICE,
  HXL_QUEUE,
  HXL_STRUCT,
  HXL_STRUCT_VALUE,
  HXL_SCRATCH,
  HXL_REPORT,
  HXL_PROGRAM,
  HXL_KERNEL,
  HXL_RECORDING,
  HXL_NODE,
  HXL_SERVER,
  HXL_BATCH,
  HXL_CLASS_COUNT
} hxl_class_id;

// How every userdata begins. `pointer` is NULL until it is filled in, and once it is closed.
typedef struct hxl_object {
  void *pointer;
  hxl_class_id class_id;
  struct hxl_state *state;
  uintptr_t brand; // derived from the metatable: tells our userdata from others with no look-up
} hxl_object;

typedef struct hxl_class {
  hxl_class_id id;
  const char *name;
  size_t size; // of the userdata; zero for a plain hxl_object
  int user_values;
  const luaL_Reg *methods, *metamethods;
  const luaL_Reg *fields; // getters, called with the object
  lua_CFunction describe; // pushes __tostring's text for an open object, without waiting
  // Lets go of `pointer`, for close, __close and __gc alike. Must not call Lua.
  void (*release)(hxl_object *object);
  // Optional: close and __close of an open object, where they differ from __gc.
  lua_CFunction close;
} hxl_class;

// How the names of our own Lua chunks begin.
#define HXL_CHUNK_PREFIX "=lua/hpxcl"

// One for each Lua state.
typedef struct hxl_state {
  hx_runtime *runtime; // NULL once the state is closing
  lua_State *main;
  unsigned forks; // hx_forks of the process that last used it
  struct {
    const hxl_class *class;
    const void *metatable;
    int reference;
  } classes[HXL_CLASS_COUNT];
  lua_State *spare; // an idle stack, for releasing anchors from inside core
  struct {
    struct hxl_task *volatile current; // a signal handler reads it
    hx_list ready, cancelled, all;
  } tasks;
  bool has_waiter;
  volatile uint64_t interrupted_at; // by Ctrl-C; zero once the script issues work again
  uint64_t watched_at;              // for that
  unsigned unweighed;               // operations that the collector has not been told of
  const char *last_file;            // of a site
  hx_device *default_device;
  size_t stuck_ops, stuck_bytes; // pending and orphaned, and waiting did not help
  size_t owned_low;              // the least that buffers have owned since the last full collection
  size_t owned_live;             // what they owned just after it
  uint64_t collected_at;
  size_t evicted, eviction_allowance; // bytes since a shortage last brought one, and until the next
} hxl_state;

// object.c

// The registry keeps the state at this address.
extern const char hxl_state_key;
hxl_state *hxl_state_of(lua_State *L);
// Whether this is a forked child that cannot use the state, or the object at `index`. It must then
// leave them alone even as it exits. All that checks an object, or wants the runtime, raises there.
bool hxl_is_stranded(const hxl_state *state);
bool hxl_is_parents(lua_State *L, int index);
// These two raise once the state is closing.
hxl_state *hxl_live_state(lua_State *L);
static inline hx_runtime *hxl_runtime(lua_State *L) {
  return hxl_live_state(L)->runtime;
}
// With the table hpxcl.core on top of the stack. `close` is added to the methods.
void hxl_define(lua_State *L, const hxl_class *class);
// Pushes a zeroed, and so closed, object.
void *hxl_new_in(lua_State *L, hxl_state *state, hxl_class_id id);
static inline void *hxl_new(lua_State *L, hxl_class_id id) {
  return hxl_new_in(L, hxl_state_of(L), id);
}
// The object at `index`, of any class or of that one, open or closed; else NULL.
hxl_object *hxl_to_object(lua_State *L, int index);
void *hxl_test(lua_State *L, int index, hxl_class_id id);
// The object at `index`. Raises unless it is of that class and open.
void *hxl_check(lua_State *L, int index, hxl_class_id id);
// Its `pointer`.
static inline void *hxl_check_pointer(lua_State *L, int index, hxl_class_id id) {
  return ((hxl_object *)hxl_check(L, index, id))->pointer;
}
void hxl_release(hxl_object *object);
// For the closing of the state: those that finalizers have made.
void hxl_finalize_late_objects(lua_State *L);
// Pops a value and keeps it alive until the anchor is released.
hx_anchor hxl_anchor(lua_State *L);

// The __index of every class. A class with an __index of its own falls back on it.
int hxl_index(lua_State *L);
int hxl_newindex(lua_State *L);
// The `close` of a class whose objects stay open.
int hxl_do_nothing(lua_State *L);
// Pushes an empty table that prints its contents.
void hxl_new_listing(lua_State *L);
// Pushes a field of one of our Lua modules, which it loads if need be.
void hxl_push_from_module(lua_State *L, const char *module, const char *field);
// Push the writer's contents, and free them also if there is no memory for that. Then the first
// returns false, and the second raises.
bool hxl_try_push_written(lua_State *L, hx_writer *writer);
void hxl_push_written(lua_State *L, hx_writer *writer);
// Sets a field of the table on top of the stack.
void hxl_set_integer(lua_State *L, const char *key, uint64_t value);
void hxl_set_string(lua_State *L, const char *key, const char *value);
void hxl_set_boolean(lua_State *L, const char *key, bool value);
// Pushes the table that the registry keeps at `key`, making it the first time.
void hxl_push_weak_table(lua_State *L, const void *key, const char *mode);
// One userdata stands for each device and struct type. The first pushes it if it exists; the
// second remembers the one on top of the stack, weakly.
bool hxl_push_known(lua_State *L, const void *pointer);
void hxl_remember(lua_State *L, const void *pointer);

// suggest.c

// Pushes "; did you mean 'x'?" or "", for the names in the list at `index`.
const char *hxl_push_suggestion(lua_State *L, const char *word, int index);

// error.c

// The line of the script that is calling, beyond any frames of hpxcl's own Lua code.
hx_site hxl_site(lua_State *L, hxl_state *state);
// An error that raises the value at `index` when it is awaited.
hx_error *hxl_to_error(lua_State *L, int index);

// Takes `error` and raises it, with the script's line.
_Noreturn void hxl_raise(lua_State *L, hx_error *error);
static inline void hxl_must(lua_State *L, hx_error *error) {
  if (error) hxl_raise(L, error);
}
// As luaL_error, but with the script's line even if hpxcl's own Lua code is the caller.
int hxl_refuse(lua_State *L, const char *format, ...);
// As luaL_argerror, but an object that is called does not count among its own arguments, and
// under core.on_behalf the mistake is that of the public function.
int hxl_bad_argument(lua_State *L, int index, const char *problem);
// Pushes the script's view of an error, which counts as observing it.
void hxl_push_error(lua_State *L, hx_error *error);

// options.c

// Raises unless the value at `index` is none, nil, or a table whose string keys are all in `keys`,
// a list that ends with NULL. Returns whether it is a table.
bool hxl_check_keys(lua_State *L, int index, const char *const *keys);
hx_bytes hxl_check_bytes(lua_State *L, int index);
// A string without an embedded NUL.
const char *hxl_check_text(lua_State *L, int index);
// A time that is neither negative nor NaN.
double hxl_check_seconds(lua_State *L, int index);

// device.c

// That of hpxcl.device(). May connect to a node.
hx_device *hxl_default_device(lua_State *L);
// Pushes the one userdata of that device, which holds a reference.
void hxl_push_device(lua_State *L, hx_device *device);
// Pushes a list of the devices that pass the filter at `filter` (none, nil or a table).
void hxl_push_devices(lua_State *L, hx_device *const *devices, size_t count, int filter);

// module.c opens the parts. Each is called with the table hpxcl.core on top of the stack.
// clang-format off
#define HXL_PARTS(X) \
  X(object) X(suggest) X(error) X(future) X(join) X(task) X(wait) X(type) X(device) \
  X(buffer) X(variable) X(kernel) X(record) X(program) X(node) X(files) X(system) X(closure) \
  X(list) X(inspect) X(progress) X(routine) X(check) X(group)
// clang-format on
#define HXL_DECLARE_PART(name) void hxl_open_##name(lua_State *L);
HXL_PARTS(HXL_DECLARE_PART)

// net/node.c

// Pushes the device that a name with an endpoint stands for, connecting if need be.
void hxl_push_remote_device(lua_State *L, const char *name);
