// Links between nodes. They carry only the data of one client's sends, and its READY and ACK.
#include <stdlib.h>
#include <string.h>

#include "node/session.h"
#include "wire/dial.h"

typedef struct peer_link {
  hx_link link;
  hx_session *session;
  hx_interval key; // the other node's session
  char address[HX_ENDPOINT_SIZE];
} peer_link;

static peer_link *peer_of(hx_link *link) {
  return HX_CONTAINER(link, peer_link, link);
}

static void destroy(hx_link *link) {
  free(peer_of(link));
}

static hx_error *new_peer(hx_session *session, const hx_link_class *class, const char *address,
                          peer_link **peer) {
  if (session->peer_count == HX_MAX_PEERS)
    return hx_error_new(HX_E_LIMIT, "a client has at most %d links with other nodes", HX_MAX_PEERS);
  if (!(*peer = calloc(1, sizeof **peer))) return hx_out_of_memory();
  hx_link_init(&(*peer)->link, session->link.runtime, class);
  (*peer)->session = session;
  memcpy((*peer)->address, address, strnlen(address, HX_ENDPOINT_SIZE - 1));
  session->peer_count++;
  return NULL;
}

static void receive_only(hx_message_type type, hx_link *link, hx_message *message) {
  if (hx_read_expect(message->fields, message->type == type))
    hx_transfers_receive(peer_of(link)->session, link, message);
}

static void receive_on_route(hx_link *link, hx_message *message) {
  receive_only(HX_M_READY, link, message);
}

static void resume(hx_link *link) {
  hx_transfers_resume(peer_of(link)->session);
}

// The session keeps it, to remember that this way is closed.
static void end_route(hx_link *link, hx_error *reason) {
  const hx_session *session = peer_of(link)->session;
  if (session->link.ended) return;
  hx_server_log(session->server, "no direct link: %s (a node, for client %u): %s",
                peer_of(link)->address, session->serial, reason->message);
  resume(link);
}

static const hx_link_class route_class = {
    .opened = resume, .receive = receive_on_route, .ended = end_route, .destroy = destroy};

hx_error *hx_route_find(hx_session *session, const char *endpoint, uint64_t destination,
                        double timeout, hx_link **link) {
  hx_interval *key = hx_ids_find(&session->routes, destination);
  peer_link *route = key ? HX_CONTAINER(key, peer_link, key) : NULL;
  if (!route) {
    hx_server *server = session->server;
    hx_dial_settings settings = {.credentials = server->listener.credentials,
                                 .timeout = timeout,
                                 .session = destination,
                                 .source = session->link.number};
    hx_error *error =
        hx_endpoint_parse(endpoint, strlen(endpoint), HX_DEFAULT_PORT, &settings.endpoint);
    if (error || (error = new_peer(session, &route_class, endpoint, &route))) return error;
    hx_ids_add(&session->routes, &route->key, destination);
    hx_link_dial(&route->link, &server->transport, &settings);
  }
  *link = hx_link_retain(&route->link);
  return NULL;
}

static void receive_on_feeder(hx_link *link, hx_message *message) {
  receive_only(HX_M_DATA, link, message);
}

static void end_feeder(hx_link *link, hx_error *reason) {
  (void)reason;
  peer_link *feeder = peer_of(link);
  hx_session *session = feeder->session;
  hx_tree_remove(&session->feeders, &feeder->key);
  hx_tree_remove(&session->server->links, &link->key);
  session->peer_count--;
  resume(link);
  hx_link_release(link);
}

static const hx_link_class feeder_class = {
    .opened = resume, .receive = receive_on_feeder, .ended = end_feeder, .destroy = destroy};

hx_error *hx_feeder_open(hx_link *owner, const hx_admission *admission, hx_link **link) {
  hx_session *session = hx_session_of(owner);
  if (!session || hx_feeder_find(session, admission->source))
    return hx_error_new(HX_E_PROTOCOL, "that session cannot be sent to");
  peer_link *feeder = NULL;
  hx_error *error = new_peer(session, &feeder_class, admission->address, &feeder);
  if (error) return error;
  hx_ids_add(&session->feeders, &feeder->key, admission->source);
  hx_server_add_link(session->server, &feeder->link);
  hx_server_log(session->server, "connected: %s (a node, for client %u)", feeder->address,
                session->serial);
  *link = &feeder->link;
  return NULL;
}

hx_link *hx_feeder_find(hx_session *session, uint64_t source) {
  hx_interval *key = hx_ids_find(&session->feeders, source);
  return key ? &HX_CONTAINER(key, peer_link, key)->link : NULL;
}

void hx_peers_close(hx_session *session, hx_error *reason) {
  while (session->feeders.root)
    hx_link_end(&HX_CONTAINER(session->feeders.root, peer_link, key)->link,
                hx_error_retain(reason));
  while (session->routes.root) {
    peer_link *route = HX_CONTAINER(session->routes.root, peer_link, key);
    hx_tree_remove(&session->routes, &route->key);
    hx_link_end(&route->link, hx_error_retain(reason));
    hx_link_release(&route->link);
  }
}
