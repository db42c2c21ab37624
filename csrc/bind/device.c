// Devices and queues, and the counters of a state.
#include <stdlib.h>
#include <string.h>

#include "backend/backend.h"
#include "base/settings.h"
#include "bind/data/view.h"
#include "bind/group.h"
#include "bind/issue.h"

static int new_device(lua_State *L) {
  hx_device *device = lua_touserdata(L, 1);
  hxl_object *object = hxl_new(L, HXL_DEVICE);
  // A finalizer may have asked for the same device meanwhile.
  if (hxl_push_known(L, device)) return 1;
  object->pointer = hx_device_retain(device);
  hxl_remember(L, device);
  return 1;
}

// Making the userdata may run a finalizer that closes the device's last holder.
void hxl_push_device(lua_State *L, hx_device *device) {
  if (hxl_push_known(L, device)) return;
  lua_pushcfunction(L, new_device);
  lua_pushlightuserdata(L, hx_device_retain(device));
  int status = lua_pcall(L, 1, 1, 0);
  hx_device_release(device);
  if (status != LUA_OK) lua_error(L);
}

// "8.6" becomes a number that compares as versions do. Negative if it is none.
static long version_number(const char *text) {
  char *end;
  long major = strtol(text, &end, 10), minor = 0;
  if (end == text || major < 0 || major > 999) return -1;
  // A number that Lua has made into text has the locale's decimal mark.
  if (*end == '.' || *end == ',') minor = strtol(end + 1, &end, 10);
  return *end || minor < 0 || minor > 999 ? -1 : major * 1000 + minor;
}

// Leaves the string on the stack.
static const char *filter_text(lua_State *L, int filter, const char *key,
                               const char *const *choices) {
  if (!lua_istable(L, filter) || lua_getfield(L, filter, key) == LUA_TNIL) return NULL;
  const char *text = lua_tostring(L, -1);
  while (text && choices && *choices && strcmp(*choices, text) != 0) choices++;
  if (text && (choices ? *choices != NULL : version_number(text) >= 0)) return text;
  hxl_bad_argument(L, filter,
                   lua_pushfstring(L, "invalid %s '%s'", key, luaL_tolstring(L, -1, NULL)));
  return NULL;
}

void hxl_push_devices(lua_State *L, hx_device *const *devices, size_t count, int filter) {
  static const char *const keys[] = {"backend", "type", "min_version", NULL};
  static const char *const backends[] = {"cuda", "opencl", NULL};
  static const char *const types[] = {"gpu", "cpu", "accelerator", NULL};
  int result = lua_gettop(L) + 1;
  bool filtered = hxl_check_keys(L, filter, keys);
  const char *backend = filtered ? filter_text(L, filter, "backend", backends) : NULL;
  const char *type = filtered ? filter_text(L, filter, "type", types) : NULL;
  const char *version = filtered ? filter_text(L, filter, "min_version", NULL) : NULL;
  hxl_new_listing(L);
  for (size_t i = 0; i < count; i++) {
    const hx_device_info *info = &devices[i]->info;
    if ((backend && strcmp(backend, info->backend) != 0) ||
        (type && strcmp(type, info->type) != 0) ||
        (version && version_number(info->version) < version_number(version)))
      continue;
    hxl_push_device(L, devices[i]);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  lua_copy(L, -1, result);
  lua_settop(L, result);
}

static int list_devices(lua_State *L) {
  hx_device *const *devices;
  size_t count;
  lua_settop(L, 1);
  hxl_must(L, hx_local_devices(hxl_runtime(L), &devices, &count));
  hxl_push_devices(L, devices, count, 1);
  return 1;
}

// Without a scheme, only the port tells "host:7070" from a device such as "cuda:0", or a mistake.
static bool names_node(const char *name) {
  enum { FIRST_PORT = 1024 };
  static const char *const kinds[] = {"cuda:", "opencl:", "gpu:", "cpu:", "accelerator:"};
  if (strstr(name, "://") || name[0] == '[') return true;
  for (size_t i = 0; i < HX_COUNT(kinds); i++)
    if (hx_begins_like(name, kinds[i])) return false;
  const char *colon = strchr(name, ':');
  return colon && strtol(colon + 1, NULL, 10) >= FIRST_PORT;
}

static hx_device *group_with_id(const hx_runtime *runtime, const char *id) {
  HX_EACH (link, &runtime->devices) {
    hx_device *device = HX_CONTAINER(link, hx_device, link);
    if (hx_group_of(device) && strcmp(device->id, id) == 0) return device;
  }
  return NULL;
}

// For NULL, the best of this machine.
static hx_device *push_named_device(lua_State *L, const char *name) {
  hx_runtime *runtime = hxl_runtime(L);
  if (name && hxl_names_group(name)) {
    hxl_push_from_module(L, "hpxcl.group", "named");
    lua_pushstring(L, name);
    lua_call(L, 1, 1);
  } else if (name && group_with_id(runtime, name)) {
    hxl_push_device(L, group_with_id(runtime, name));
  } else if (name && names_node(name)) {
    hxl_push_remote_device(L, name);
  } else {
    hx_device *device;
    hxl_must(L, hx_local_device(runtime, name, &device));
    hxl_push_device(L, device);
  }
  return hxl_check_pointer(L, -1, HXL_DEVICE);
}

static void push_default_device(lua_State *L, hxl_state *state) {
  hx_bytes setting = hx_setting("HPXCL_DEVICE");
  const char *name = lua_pushlstring(L, setting.data, setting.size);
  hx_device *device = hx_device_retain(push_named_device(L, *name ? name : NULL));
  lua_remove(L, -2);
  hx_device_release(state->default_device);
  state->default_device = device;
}

hx_device *hxl_default_device(lua_State *L) {
  hxl_state *state = hxl_live_state(L);
  if (!state->default_device || hx_lead(state->default_device)->lost) {
    push_default_device(L, state);
    lua_pop(L, 1);
  }
  return state->default_device;
}

static int find_device(lua_State *L) {
  if (lua_isnoneornil(L, 1)) {
    push_default_device(L, hxl_state_of(L));
  } else {
    hx_bytes name = hx_trim(hx_bytes_of(hxl_check_text(L, 1)));
    push_named_device(L, lua_pushlstring(L, name.data, name.size));
  }
  return 1;
}

static hx_device *check_device(lua_State *L) {
  return hxl_check_pointer(L, 1, HXL_DEVICE);
}

#define TEXT_GETTER(name, member)                                                                  \
  static int get_##name(lua_State *L) {                                                            \
    lua_pushstring(L, check_device(L)->member);                                                    \
    return 1;                                                                                      \
  }
TEXT_GETTER(id, id)
TEXT_GETTER(name, info.name)
TEXT_GETTER(backend, info.backend)
TEXT_GETTER(type, info.type)

static int get_is_local(lua_State *L) {
  const hx_device *device = check_device(L);
  const hx_group *group = hx_group_of(device);
  bool is_remote = device->backend->is_remote;
  for (size_t i = 0; group && i < group->count; i++)
    is_remote |= group->members[i].device->backend->is_remote;
  lua_pushboolean(L, !is_remote);
  return 1;
}

static int info(lua_State *L) {
  const hx_device *device = check_device(L);
  hxl_new_listing(L);
  hxl_set_string(L, "id", device->id);
#define SET_TEXT(name) hxl_set_string(L, #name, device->info.name);
#define SET_NUMBER(name) hxl_set_integer(L, #name, device->info.name);
#define SET_FLAG(name) hxl_set_boolean(L, #name, device->info.name);
  HX_INFO_TEXTS(SET_TEXT)
  HX_INFO_NUMBERS(SET_NUMBER)
  HX_INFO_FLAGS(SET_FLAG)
  return 1;
}

static int push_memory(lua_State *L, int status, lua_KContext unused) {
  (void)status;
  (void)unused;
  hx_memory_use use = check_device(L)->reported;
  hxl_new_listing(L);
  hxl_set_integer(L, "used", use.used);
  hxl_set_integer(L, "pooled", use.pooled);
  hxl_set_integer(L, "total", use.total);
  return 1;
}

static int one_result(lua_State *L, int status, lua_KContext unused) {
  (void)L, (void)status, (void)unused;
  return 1;
}

static int memory(lua_State *L) {
  hx_device *device = check_device(L);
  if (hx_group_of(device)) {
    hxl_push_from_module(L, "hpxcl.group", "memory");
    lua_pushvalue(L, 1);
    lua_callk(L, 1, 1, 0, one_result);
    return 1;
  }
  hx_runtime_advance(device->runtime);
  if (!device->backend->query_memory) {
    device->reported = hx_device_memory(device);
    return push_memory(L, LUA_OK, 0);
  }
  hxl_future *future = hxl_new_future(L, NULL);
  hxl_must(L, device->backend->query_memory(device, &device->reported, hxl_slot(future)));
  return hxl_await(L, -1, push_memory);
}

static int wait_for_device(lua_State *L) {
  hx_device *device = check_device(L);
  hxl_future *future = hxl_begin(L, NULL);
  hxl_must(L, hx_device_barrier(device, hxl_slot(future)));
  return hxl_await_results(L, -1);
}

static int cancel(lua_State *L) {
  hx_device *device = check_device(L);
  hx_error *reason = hxl_cancellation();
  lua_pushboolean(L, hx_device_cancel(device, reason));
  hx_error_release(reason);
  hx_runtime_advance(device->runtime);
  return 1;
}

static int describe_device(lua_State *L) {
  const hx_device *device = check_device(L);
  lua_pushfstring(L, "hpxcl.device %s (%s, %s%s)", device->id, device->info.name, device->info.type,
                  device->lost ? ", lost" : "");
  return 1;
}

static void release_device(hxl_object *object) {
  hx_device_release(object->pointer);
}

static int new_queue(lua_State *L) {
  hx_device *device = check_device(L);
  hxl_object *queue = hxl_new(L, HXL_QUEUE);
  if (device->queue_count == HX_MAX_QUEUES) lua_gc(L, LUA_GCCOLLECT);
  hxl_must(L, hx_queue_new(device, (hx_queue **)&queue->pointer));
  return 1;
}

static hx_queue *check_queue(lua_State *L) {
  return hxl_check_pointer(L, 1, HXL_QUEUE);
}

static int get_queue_device(lua_State *L) {
  hxl_push_device(L, check_queue(L)->device);
  return 1;
}

static int wait_for_queue(lua_State *L) {
  hxl_future *future = hxl_begin(L, NULL);
  hx_queue *queue = check_queue(L);
  hxl_must(L, hx_commit_nothing(queue->device->runtime, &(hx_options){.queue = queue},
                                hxl_slot(future)));
  return hxl_await_results(L, -1);
}

static int describe_queue(lua_State *L) {
  const hx_queue *queue = check_queue(L);
  lua_pushfstring(L, "hpxcl.queue %d on %s (%s)", (int)queue->number, queue->device->id,
                  queue->last ? "busy" : "idle");
  return 1;
}

static void release_queue(hxl_object *object) {
  hx_queue_release(object->pointer);
}

static int stats(lua_State *L) {
  hx_runtime *runtime = hxl_runtime(L);
  hx_runtime_advance(runtime);
  hxl_new_listing(L);
#define SET_STAT(name) hxl_set_integer(L, #name, runtime->stats.name);
  HX_STATS(SET_STAT)
  hxl_set_integer(L, "pending", runtime->pending);
  hxl_set_integer(L, "pooled", runtime->host->pooled);
  return 1;
}

void hxl_open_device(lua_State *L) {
  static const luaL_Reg methods[] = {{"info", info},
                                     {"memory", memory},
                                     {"queue", new_queue},
                                     {"wait", wait_for_device},
                                     {"cancel", cancel},
                                     {"buffer", hxl_device_buffer},
                                     {"zeros", hxl_device_zeros},
                                     {"variable", hxl_device_variable},
                                     {NULL, NULL}};
  static const luaL_Reg fields[] = {
      {"id", get_id},     {"name", get_name},         {"backend", get_backend},
      {"type", get_type}, {"is_local", get_is_local}, {"members", hxl_get_members},
      {NULL, NULL}};
  static const hxl_class device = {.id = HXL_DEVICE,
                                   .name = "device",
                                   .methods = methods,
                                   .fields = fields,
                                   .describe = describe_device,
                                   .release = release_device,
                                   .close = hxl_do_nothing};
  static const luaL_Reg queue_methods[] = {{"wait", wait_for_queue}, {NULL, NULL}};
  static const luaL_Reg queue_fields[] = {{"device", get_queue_device}, {NULL, NULL}};
  static const hxl_class queue = {.id = HXL_QUEUE,
                                  .name = "queue",
                                  .methods = queue_methods,
                                  .fields = queue_fields,
                                  .describe = describe_queue,
                                  .release = release_queue};
  static const luaL_Reg functions[] = {
      {"devices", list_devices}, {"device", find_device}, {"stats", stats}, {NULL, NULL}};
  hxl_define(L, &device);
  hxl_define(L, &queue);
  luaL_setfuncs(L, functions, 0);
}
