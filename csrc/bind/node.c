#include "bind/bind.h"

void hxl_push_remote_device(lua_State *L, const char *name) {
  hxl_raise(L, hx_error_new(HX_E_UNSUPPORTED, "cannot reach %s: no remote back end", name));
}

void hxl_open_node(lua_State *L) {
  (void)L;
}
