// What a script does with its nodes' messages. The input's first byte picks one of the scripts in
// replies.lua, and a frame comes each time that waits.
#include <lauxlib.h>
#include <lualib.h>

#include "frames.h"
#include "hpxcl.h"
#include "wire/dial.h"

static hx_bytes input;
static hx_link *links[LINK_BITS + 1];
static size_t link_count;

hx_error *__wrap_hx_key_load(const char *path, bool create, hx_credentials *credentials) {
  (void)path, (void)create, (void)credentials;
  return NULL;
}

hx_error *__wrap_hx_transport_open(hx_transport *transport, hx_runtime *runtime) {
  (void)transport, (void)runtime;
  return NULL;
}

void __wrap_hx_transport_close(hx_transport *transport) {
  (void)transport;
}

void __wrap_hx_link_dial(hx_link *link, hx_transport *transport, const hx_dial_settings *settings) {
  (void)transport, (void)settings;
  REQUIRE(link_count < HX_COUNT(links));
  add_channel(links[link_count++] = hx_link_retain(link));
}

static void end_links(void) {
  while (link_count > 0) {
    hang_up(links[--link_count]);
    hx_link_release(links[link_count]);
  }
}

void __wrap_hx_runtime_turn(hx_runtime *runtime, uint64_t deadline) {
  (void)deadline;
  uint64_t events = runtime->events;
  hx_runtime_drain(runtime);
  if (runtime->events != events) return;
  // Once the nodes have gone, there is nothing left to wait for.
  REQUIRE(link_count > 0);
  frame next;
  if (next_frame(&input, &next))
    deliver(links[(next.flags & LINK_BITS) % link_count], next);
  else
    end_links();
  hx_runtime_drain(runtime);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  input = (hx_bytes){(const char *)data + 1, size - 1};
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  hpxcl_preload(L);
  REQUIRE(luaL_loadfile(L, "spec/fuzz/replies.lua") == LUA_OK);
  lua_pushinteger(L, data[0]);
  lua_call(L, 1, 0);
  end_links();
  lua_close(L);
  return 0;
}
