// The requests that ask how the node is doing.
#include <unistd.h>

#include "node/session.h"

static void write_memory_use(const hx_device *device, hx_writer *writer) {
  hx_memory_use use = hx_device_memory(device);
  hx_write_uint(writer, use.used);
  hx_write_uint(writer, use.pooled);
  hx_write_uint(writer, use.total);
}

void hx_serve_memory(hx_request *request) {
  hx_device *device = hx_request_device(request);
  if (!hx_request_sound(request)) return;
  hx_write_array(&request->data, 3);
  write_memory_use(device, &request->data);
}

static void write_device_status(const hx_device *device, hx_writer *writer) {
  hx_write_array(writer, 5);
  hx_write_string(writer, device->id);
  hx_write_string(writer, device->info.name);
  write_memory_use(device, writer);
}

static void write_client_status(const hx_session *session, hx_writer *writer) {
  hx_write_array(writer, 4);
  hx_write_string(writer, session->address);
  hx_write_uint(writer, session->object_count);
  hx_write_uint(writer, session->work_count);
  hx_write_uint(writer, session->bytes);
}

void hx_serve_status(hx_request *request) {
  const hx_server *server = request->session->server;
  hx_writer *writer = &request->data;
  char host[HX_HOST_SIZE] = "";
  gethostname(host, sizeof host - 1);
  hx_write_array(writer, 7);
  hx_write_string(writer, HX_VERSION);
  hx_write_string(writer, host);
  hx_write_uint(writer, (uint64_t)getpid());
  hx_write_uint(writer, (hx_now() - server->started_at) / 1000000000);
  hx_write_array(writer, server->device_count);
  for (size_t i = 0; i < server->device_count; i++) write_device_status(server->devices[i], writer);
  hx_write_array(writer, server->session_count);
  HX_EACH (link, &server->sessions)
    write_client_status(HX_CONTAINER(link, hx_session, in_server), writer);
  hx_write_array(writer, server->published.count);
  for (size_t i = 0; i < server->published.count; i++) {
    const hx_publication *entry = server->published.entries[i];
    hx_write_array(writer, 3);
    hx_write_string(writer, entry->name);
    hx_write_uint(writer, entry->kind);
    hx_write_uint(writer, entry->span.size);
  }
}
