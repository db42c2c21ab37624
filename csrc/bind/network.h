// What node.c, server.c, publish.c and changed.c share.
#pragma once

#include "backend/remote/remote.h"
#include "bind/task.h"

// node.c

// Read the options table at `index`, which may be nil, and whose keys have been checked.
// Each text stays on the stack. `create` is for a key file that does not exist.
const char *hxl_text_option(lua_State *L, int index, const char *key);
bool hxl_flag_option(lua_State *L, int index, const char *key, bool otherwise);
double hxl_timeout_option(lua_State *L, int index, double otherwise);
void hxl_credentials_option(lua_State *L, int index, bool create, hx_credentials *credentials);

// Pushes the future of a node: of the oldest open connection to the endpoint, else of a new one.
void hxl_push_shared_node(lua_State *L, const char *endpoint, size_t size, int options);
// Pushes the node of the future at `index`, which has succeeded.
int hxl_push_node_result(lua_State *L, int index);

static inline hx_answer *hxl_answer_at(lua_State *L, int index) {
  return (hx_answer *)hxl_future_at(L, index);
}

// publish.c and changed.c

// The name of a published object.
const char *hxl_check_name(lua_State *L, int index);
int hxl_publish(lua_State *L);
int hxl_open_address(lua_State *L);
int hxl_node_open(lua_State *L);
int hxl_changed(lua_State *L);

// server.c

void hxl_open_server(lua_State *L);
