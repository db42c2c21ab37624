// The end of links that listens. It lets in those who prove the key, and hands them to its owner.
#pragma once

#include "wire/endpoint.h"
#include "wire/key.h"
#include "wire/link.h"

enum { HX_ADDRESS_SIZE = 64 };

// What a proved connection asks for: see PROOF in docs/protocol.md.
typedef struct hx_admission {
  const char *address;
  uint64_t joins, source;
} hx_admission;

typedef struct hx_listener {
  // The owner sets these.
  hx_credentials credentials;
  double timeout; // the longest silence that a connection may ask for
  // Finds or makes the link that the connection belongs to, and keeps it until it has ended.
  hx_error *(*admit)(struct hx_listener *listener, const hx_admission *admission, hx_link **link);
  void (*refused)(struct hx_listener *listener, const char *address, const char *reason);

  hx_endpoint bound;
  size_t connections; // open at the level of TCP, whatever they have proved
  hx_socket *socket, *zap;
  hx_tree peers;
  hx_list strangers; // peers without a link, the oldest first
  size_t stranger_count;
  char newest_address[HX_ADDRESS_SIZE];
  uint64_t refused_at;
} hx_listener;

// Close it after a failure too.
hx_error *hx_listener_open(hx_listener *listener, hx_transport *transport,
                           const hx_endpoint *endpoint);
// Its links have ended.
void hx_listener_close(hx_listener *listener);
