// Groups, and what lua/hpxcl/group needs to spread work over them.
#include "bind/group.h"

#include <string.h>

#include "base/settings.h"
#include "base/sizes.h"
#include "bind/async/task.h"
#include "bind/data/view.h"
#include "core/coherence.h"
#include "core/record.h"

bool hxl_names_group(const char *name) {
  return strcmp(name, "all") == 0 || strcmp(name, "cluster") == 0;
}

hx_device *hxl_default_group(lua_State *L, size_t size) {
  if (size < HX_MIB) return NULL;
  hx_bytes setting = hx_setting("HPXCL_DEVICE");
  bool is_named = hxl_names_group(lua_pushlstring(L, setting.data, setting.size));
  lua_pop(L, 1);
  return is_named ? hxl_default_device(L) : NULL;
}

// core.new_group(devices, weights [, id]), for two lists of one length.
static int new_group(lua_State *L) {
  enum { DEVICES = 1, WEIGHTS, ID };
  const char *id = luaL_optstring(L, ID, NULL);
  luaL_checktype(L, WEIGHTS, LUA_TTABLE);
  size_t count = lua_rawlen(L, WEIGHTS);
  luaL_argcheck(L, lua_istable(L, DEVICES) && count > 0 && count <= HX_MAX_MEMBERS, DEVICES,
                "no such list");
  hx_member *members = lua_newuserdatauv(L, count * sizeof *members, 0);
  hxl_object *object = hxl_new(L, HXL_DEVICE);
  for (size_t i = 0; i < count; lua_pop(L, 2), i++) {
    lua_rawgeti(L, DEVICES, (lua_Integer)i + 1);
    lua_rawgeti(L, WEIGHTS, (lua_Integer)i + 1);
    members[i] = (hx_member){hxl_check_pointer(L, -2, HXL_DEVICE), lua_tonumber(L, -1), 0};
  }
  hxl_must(L, hx_group_new(members, count, id, (hx_device **)&object->pointer));
  hxl_remember(L, object->pointer);
  return 1;
}

int hxl_get_members(lua_State *L) {
  const hx_group *group = hx_group_of(hxl_check_pointer(L, 1, HXL_DEVICE));
  if (!group) return 0;
  hxl_new_listing(L);
  for (size_t i = 0; i < group->count; i++) {
    hxl_push_device(L, group->members[i].device);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static hx_group *check_group(lua_State *L, int index) {
  hx_group *group = hx_group_of(hxl_check_pointer(L, index, HXL_DEVICE));
  luaL_argexpected(L, group, index, "group");
  return group;
}

// core.weights(device): a list of its members', or for any other device of one.
static int weights(lua_State *L) {
  const hx_group *group = hx_group_of(hxl_check_pointer(L, 1, HXL_DEVICE));
  lua_newtable(L);
  for (size_t i = 0; i < (group ? group->count : 1); i++) {
    lua_pushnumber(L, group ? group->members[i].weight : 1);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

// core.survey(group): how many of its members are lost. The others have now taken their shares.
static int survey(lua_State *L) {
  hx_group *group = check_group(L, 1);
  hx_group_survey(group);
  lua_pushinteger(L, (lua_Integer)group->lost);
  return 1;
}

// core.cut(group, count): for each member, how many of so many things go to it and those before it.
static int cut(lua_State *L) {
  const hx_group *group = check_group(L, 1);
  size_t count = (size_t)luaL_checkinteger(L, 2);
  lua_createtable(L, (int)group->count, 0);
  for (size_t i = 0; i < group->count; i++) {
    lua_pushinteger(L, (lua_Integer)hx_group_cut(group, i, count));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

// core.lead(device): where work runs that is not spread.
static int lead(lua_State *L) {
  hxl_push_device(L, hx_lead(hxl_check_pointer(L, 1, HXL_DEVICE)));
  return 1;
}

static int is_lost(lua_State *L) {
  lua_pushboolean(L, ((const hx_device *)hxl_check_pointer(L, 1, HXL_DEVICE))->lost != NULL);
  return 1;
}

// core.locate(data): what all views of its memory share, where it begins in that and how far it
// reaches, in bytes, whether it has gaps, and whether its elements are aligned.
static int locate(lua_State *L) {
  const hxl_view *view = hxl_check_strided(L, 1);
  hx_span span = hxl_span(view);
  lua_pushlightuserdata(L, span.buffer);
  lua_pushinteger(L, (lua_Integer)span.offset);
  lua_pushinteger(L, (lua_Integer)span.size);
  lua_pushboolean(L, view->is_strided);
  lua_pushboolean(L, span.offset % view->type->alignment == 0);
  return 5;
}

// core.with_gaps(data): a flat view from its first element to its last.
static int with_gaps(lua_State *L) {
  hxl_view *flat = hxl_new(L, HXL_BUFFER);
  const hxl_view *view = hxl_check_strided(L, 1);
  hx_layout layout = hx_layout_flat(view->extent);
  hxl_view_init(flat, hx_buffer_retain(view->object.pointer), view->type);
  hxl_view_set_layout(flat, &layout);
  flat->offset = view->offset;
  flat->is_view = true;
  return 1;
}

// core.missing(data, device, offset, size): how many of those bytes of it the device lacks.
static int missing(lua_State *L) {
  hx_span span = hxl_span(hxl_check_strided(L, 1));
  size_t offset = (size_t)luaL_checkinteger(L, 3), size = (size_t)luaL_checkinteger(L, 4);
  luaL_argcheck(L, hx_fits(offset, size, span.size), 3, "out of range");
  span = (hx_span){span.buffer, span.offset + offset, size};
  lua_pushinteger(L, (lua_Integer)hx_span_missing(span, hxl_check_pointer(L, 2, HXL_DEVICE)));
  return 1;
}

// core.spread_over(data): the group that has it, if one does.
static int spread_over(lua_State *L) {
  hx_device *group = hxl_span(hxl_check_strided(L, 1)).buffer->group;
  if (group) hxl_push_device(L, group);
  return group != NULL;
}

// Batches

hx_batch *hxl_push_batch(lua_State *L, hx_group *group) {
  hxl_batch *made = hxl_new(L, HXL_BATCH);
  hx_group_survey(group);
  made->batch.group = hx_device_retain(&group->device);
  return made->object.pointer = &made->batch;
}

void hxl_end_batch(lua_State *L, int index, hxl_options *options, hxl_future *future) {
  hxl_attempt attempt = {0};
  while (hxl_retry(L, &attempt,
                   hx_batch_end(hxl_check_pointer(L, index, HXL_BATCH),
                                options ? hxl_resolve(L, options) : NULL,
                                future ? hxl_slot(future) : NULL)))
    continue;
}

// core.batch(group). A recording may from now on have steps on any of the members.
static int new_batch(lua_State *L) {
  hx_group *group = check_group(L, 1);
  hx_runtime *runtime = group->device.runtime;
  if (hx_is_recording(runtime)) hxl_must(L, hx_record_group(runtime->recording, &group->device));
  hxl_push_batch(L, group);
  return 1;
}

static void release_batch(hxl_object *object) {
  hx_batch *batch = object->pointer;
  hx_batch_clear(batch);
  hx_device_release(batch->group);
}

static hx_batch *check_batch(lua_State *L) {
  return hxl_check_pointer(L, 1, HXL_BATCH);
}

static hxl_options read_options(lua_State *L) {
  static const char *const keys[] = {HXL_COMMON_KEYS, "device", NULL};
  return hxl_read_options(L, 2, keys, NULL);
}

// batch:issue(options)
static int issue(lua_State *L) {
  lua_settop(L, 2);
  hxl_prepare(L);
  hxl_options options = read_options(L);
  hxl_attempt attempt = {0};
  while (hxl_retry(L, &attempt, hx_batch_issue(check_batch(L), hxl_resolve(L, &options)))) continue;
  return 0;
}

// batch:include(future)
static int include(lua_State *L) {
  hxl_must(L, hx_batch_include(check_batch(L), hxl_keep_future(L, 2)));
  return 0;
}

// batch:finish(options) gives the future.
static int finish(lua_State *L) {
  lua_settop(L, 2);
  hxl_future *future = hxl_begin(L, NULL);
  hxl_options options = read_options(L);
  hxl_end_batch(L, 1, &options, future);
  future->push_results = ((hxl_batch *)lua_touserdata(L, 1))->push_results;
  lua_settop(L, 3);
  return 1;
}

static int describe_batch(lua_State *L) {
  lua_pushliteral(L, "hpxcl.batch");
  return 1;
}

void hxl_open_group(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"issue", issue}, {"include", include}, {"finish", finish}, {NULL, NULL}};
  static const hxl_class class = {.id = HXL_BATCH,
                                  .name = "batch",
                                  .size = sizeof(hxl_batch),
                                  .methods = methods,
                                  .describe = describe_batch,
                                  .release = release_batch};
  static const luaL_Reg functions[] = {{"new_group", new_group},
                                       {"weights", weights},
                                       {"survey", survey},
                                       {"cut", cut},
                                       {"lead", lead},
                                       {"is_lost", is_lost},
                                       {"locate", locate},
                                       {"with_gaps", with_gaps},
                                       {"missing", missing},
                                       {"batch", new_batch},
                                       {"spread_over", spread_over},
                                       {NULL, NULL}};
  hxl_define(L, &class);
  luaL_setfuncs(L, functions, 0);
}
