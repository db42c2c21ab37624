// How a Lua function issues an operation:
//
//   hxl_future *future = hxl_begin(L, NULL);
//   hxl_options options = hxl_read_options(L, 2, keys, NULL);
//   hxl_attempt attempt = {0};
//   while (hxl_retry(L, &attempt, hx_something(..., hxl_resolve(L, &options), hxl_slot(future))))
//     continue;
//
// A retry collects garbage, so C pointers are taken afresh inside the loop.
#pragma once

#include "bind/async/future.h"
#include "bind/data/data.h"
#include "core/issue.h"

// options.c

#define HXL_COMMON_KEYS "after", "queue", "timed"
extern const char *const hxl_common_keys[]; // those alone

typedef struct hxl_options {
  int index;               // of the table
  const char *const *keys; // for an operation, HXL_COMMON_KEYS come first
  unsigned present;        // a bit for each key that may have a value
  int queue;               // its stack index, or zero
  hx_future *only_after;
  hx_options core;
} hxl_options;

// A list of up to three sizes. Those that it lacks are left as they were.
typedef struct hxl_sizes {
  size_t *along;
  unsigned count;
} hxl_sizes;

// The value at `index` is none, nil or a table that has only `keys`, and list items if `range` is
// not NULL. Leaves on the stack whatever the options refer to.
hxl_options hxl_read_options(lua_State *L, int index, const char *const *keys, hxl_sizes *range);
// Pushes the option and returns true, unless it is absent.
bool hxl_push_option(lua_State *L, const hxl_options *options, const char *key);
size_t hxl_size_option(lua_State *L, const hxl_options *options, const char *key, size_t otherwise);
// Reads a number, or a list of one to three. Returns how many there are; the rest are untouched.
unsigned hxl_sizes_option(lua_State *L, const hxl_options *options, const char *key,
                          size_t along[3]);
bool hxl_boolean_option(lua_State *L, const hxl_options *options, const char *key, bool otherwise);
// The object that the option on top of the stack must be.
void *hxl_check_option(lua_State *L, const hxl_options *options, const char *key, hxl_class_id id);
// Neither allocates nor runs Lua code, unless it raises.
const hx_options *hxl_resolve(lua_State *L, hxl_options *options);

// The value at `index` as a size. `argument` and `what` word the error.
size_t hxl_to_size(lua_State *L, int index, int argument, const char *what);
// Pushes a copy of the list of futures at `index`, and then the userdata that it returns.
hx_future **hxl_push_future_list(lua_State *L, int index, int argument, const char *prefix,
                                 size_t *count);
// Pushes "`what` expected, got" and the type of the value at `index`.
const char *hxl_push_expected(lua_State *L, int index, const char *what);

// issue.c

// Notes the script's line, and keeps a loop of operations within bounds: may collect, or block.
hxl_state *hxl_prepare(lua_State *L);
// The same, and then pushes the future of an operation.
hxl_future *hxl_begin(lua_State *L, int (*push_results)(lua_State *, int));
static inline hx_future **hxl_slot(hxl_future *future) {
  return (hx_future **)&future->object.pointer;
}

typedef struct hxl_attempt {
  int number;
  size_t evicted;
  bool collected, is_last;
  int blamed; // the argument that a mistake found by core lies in, if there is just one
} hxl_attempt;

// Without an error, starts what was issued and returns false. Else makes room and returns true,
// if that may help, or raises.
bool hxl_retry(lua_State *L, hxl_attempt *attempt, hx_error *error);
