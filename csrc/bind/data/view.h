// What the files about buffers, arrays and variables share.
#pragma once

#include "bind/issue.h"

// view.c

// Pushes a new object of that class, on `device` or, for NULL, an array.
hxl_view *hxl_push_view(lua_State *L, hxl_class_id id, hx_device *device, hx_type *type,
                        size_t count, bool zero);
// The same for a buffer or array with the lengths of `shape`.
hxl_view *hxl_push_shaped(lua_State *L, hx_device *device, hx_type *type, hx_layout shape,
                          bool zero);
// An array that the script asks for, which the default device has if that is a group.
hxl_view *hxl_push_array(lua_State *L, hx_type *type, hx_layout shape, bool zero);
// The same kind of memory as the data at `index`, not zeroed.
hxl_view *hxl_push_like(lua_State *L, int index, hx_type *type, hx_layout shape);
// Pushes the table, string, buffer, array or variable at `index` as an object of that type.
// Returns its stack index.
int hxl_push_data(lua_State *L, int index, hx_type *type);
// Frees what hxl_push_data made, if it made anything.
void hxl_drop_data(lua_State *L, int index, int data);
void hxl_check_same_type(lua_State *L, int index, const hx_type *type, int argument);
// `count` elements from `offset` of the object at `index`; else raises about `argument`.
hx_span hxl_check_part(lua_State *L, int index, size_t offset, size_t count, int argument);

// Pushes "f32[2, 3] on cuda:0", or the like.
const char *hxl_push_summary(lua_State *L, const hxl_view *view);
int hxl_view_length(lua_State *L);
int hxl_view_collect(lua_State *L);
void hxl_view_release(hxl_object *object);
int hxl_get_type(lua_State *L);
int hxl_get_nbytes(lua_State *L);
int hxl_get_device(lua_State *L);

// shape.c

// Pushes "2, 3".
const char *hxl_push_lengths(lua_State *L, const hx_layout *layout);
// Pushes the view of what the first argument has at that offset of its first axis. Of data with
// one axis, that is a view of one element.
int hxl_push_row(lua_State *L, size_t offset);
int hxl_get_shape(lua_State *L);
int hxl_get_count(lua_State *L);
int hxl_reshape(lua_State *L);
int hxl_flat(lua_State *L);
int hxl_sub(lua_State *L);
int hxl_slice(lua_State *L);
int hxl_transpose(lua_State *L);
int hxl_as(lua_State *L);

// buffer.c and variable.c

int hxl_device_buffer(lua_State *L);
int hxl_device_zeros(lua_State *L);
int hxl_device_variable(lua_State *L);

// copy.c: methods, and what they are made of. Objects are given by their stack indices.

typedef struct hxl_part {
  int index;
  size_t offset;
} hxl_part;

// Errors about the range name the options, or without any, the other object.
static inline int hxl_blamed(const hxl_options *options) {
  return options && options->present ? options->index : 2;
}

// Issues a copy of `count` elements, as further steps of the future. The futures and the options
// may be NULL.
void hxl_copy(lua_State *L, hxl_part to, hxl_part from, size_t count, hxl_options *options,
              hxl_future *future, hxl_future *source_read);
// Pushes a future whose user value is a new array, which it fills. `options_index` may be zero.
void hxl_push_download(lua_State *L, hxl_part from, size_t count, int options_index,
                       int (*push_results)(lua_State *, int));
// Pushes the future of filling `count` elements with the value at `value`.
void hxl_push_fill(lua_State *L, hxl_part to, size_t count, int value, int options_index);
// Pushes the option `into` and returns true, unless it is absent.
bool hxl_push_into(lua_State *L, const hxl_options *options, const hx_type *type);
// Checks (source, destination, options), and pushes the future of a send as the fourth value.
hxl_future *hxl_begin_send(lua_State *L, hxl_future **source_read);
int hxl_write(lua_State *L);
int hxl_read(lua_State *L);
int hxl_fill(lua_State *L);
int hxl_send(lua_State *L);

// strided.c: what copy.c hands on if a view is strided.

void hxl_copy_strided(lua_State *L, hxl_part to, hxl_part from, size_t count, hxl_options *options,
                      hxl_future *future, hxl_future *source_read);
void hxl_fill_strided(lua_State *L, int index, const void *pattern, hxl_options *options,
                      hxl_future *future);
// Copies on a device between views of one shape that are not empty and do not overlap. If their
// types differ, they must be aligned.
void hxl_walk(lua_State *L, int to, int from, hx_device *device, hxl_options *options,
              hxl_future *future);
// Pops down to `top` and ends the views there, so their memory does not wait for the collector.
void hxl_drop_views(lua_State *L, int top);
// The method `copy`.
int hxl_copy_whole(lua_State *L);
// core.walk_program(to, from), for the specs that compile it without a device.
int hxl_walk_program(lua_State *L);

// rect.c

int hxl_write_rect(lua_State *L);
int hxl_read_rect(lua_State *L);
int hxl_send_rect(lua_State *L);

// contents.c: the calls that wait. The object is the first argument.

int hxl_get_element(lua_State *L, size_t offset);
int hxl_set_element(lua_State *L, size_t offset, int value);
// A push_results for hxl_push_download.
int hxl_push_first_element(lua_State *L, int index);
// For lua/hpxcl/show.lua: the list of a few numbers of one axis if the host holds them, else false.
int hxl_peek(lua_State *L);
// Appends the values to the heading on top of the stack, if the host holds them.
int hxl_add_preview(lua_State *L);
int hxl_totable(lua_State *L);
int hxl_bytes(lua_State *L);
int hxl_pointer(lua_State *L);
