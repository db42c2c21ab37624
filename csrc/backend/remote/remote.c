// Connections, and the requests that are on their way over them.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/remote/request.h"
#include "wire/flow.h"

// What all connections of a runtime share. It is made for the first, and closed with the runtime.
typedef struct hx_hub {
  hx_job closer;
  hx_transport transport;
  hx_list remotes;
  uint64_t last_id;
} hx_hub;

typedef struct held_request {
  hx_list link;
  size_t weight;
  hx_writer message;
} held_request;

typedef struct connecting {
  hx_future future;
  hx_remote *remote;
} connecting;

static void close_hub(hx_job *closer) {
  hx_hub *hub = HX_CONTAINER(closer, hx_hub, closer);
  while (!hx_list_empty(&hub->remotes)) {
    hx_remote *remote = HX_CONTAINER(hub->remotes.next, hx_remote, in_hub);
    hx_link_end(&remote->link, hx_error_new(HX_E_DISCONNECTED, "the script has ended"));
  }
  hx_transport_close(&hub->transport);
  free(hub);
}

static hx_hub *find_hub(hx_runtime *runtime) {
  HX_EACH (link, &runtime->closers) {
    hx_job *closer = HX_CONTAINER(link, hx_job, link);
    if (closer->run == close_hub) return HX_CONTAINER(closer, hx_hub, closer);
  }
  return NULL;
}

static hx_error *open_hub(hx_runtime *runtime, hx_hub **result) {
  if ((*result = find_hub(runtime))) return NULL;
  hx_hub *hub = calloc(1, sizeof *hub);
  hx_error *error = hub ? hx_transport_open(&hub->transport, runtime) : hx_out_of_memory();
  if (error) {
    free(hub);
    return error;
  }
  hx_list_init(&hub->remotes);
  hub->closer.run = close_hub;
  hx_list_append(&runtime->closers, &hub->closer.link);
  *result = hub;
  return NULL;
}

uint64_t hx_remote_new_ids(hx_remote *remote, size_t count) {
  return remote->hub ? remote->hub->last_id += count : 0;
}

static void transmit(hx_remote *remote, const hx_writer *message, size_t weight) {
  remote->load += weight;
  // Anything may be waited for next, so the next poll sends it.
  hx_urgency urgency = hx_urgency_among(remote->unanswered) == HX_AT_ONCE ? HX_AT_ONCE : HX_SOON;
  if (remote->link.channel_count > 0) hx_channel_send(remote->link.channels[0], message, urgency);
}

static void send_backlog(hx_remote *remote) {
  while (!hx_list_empty(&remote->backlog)) {
    held_request *held = HX_CONTAINER(remote->backlog.next, held_request, link);
    if (!remote->lost && remote->load + held->weight > HX_MAX_LOAD) return;
    hx_list_shift(&remote->backlog);
    transmit(remote, &held->message, held->weight);
    free(held->message.data);
    free(held);
  }
}

static hx_error *send_in_order(hx_remote *remote, size_t weight) {
  hx_writer *message = &remote->link.message;
  if (remote->lost) return hx_error_retain(remote->lost);
  if (message->failed) return hx_out_of_memory();
  if (message->size > HX_MAX_MESSAGE)
    return hx_error_new(HX_E_LIMIT, "a request to a node is at most 63 MiB");
  if (hx_list_empty(&remote->backlog) && remote->load + weight <= HX_MAX_LOAD) {
    transmit(remote, message, weight);
    return NULL;
  }
  held_request *held = malloc(sizeof *held);
  if (!held) return hx_out_of_memory();
  *held = (held_request){.weight = weight, .message = *message};
  *message = (hx_writer){0};
  hx_list_append(&remote->backlog, &held->link);
  return NULL;
}

void hx_remote_expect(hx_remote *remote, uint64_t id, hx_question *question) {
  hx_error *error = send_in_order(remote, question->weight);
  if (error) {
    question->finish(question, NULL, error);
    return;
  }
  question->key = (hx_interval){.begin = id - question->earlier, .end = id + 1};
  hx_tree_insert(&remote->questions, &question->key);
  remote->unanswered += question->weight > 0;
}

void hx_remote_ask(hx_remote *remote, uint64_t id, hx_question *question) {
  question->weight += HX_REQUEST_WEIGHT + remote->link.message.size;
  hx_remote_expect(remote, id, question);
}

void hx_remote_forget(hx_remote *remote, hx_question *question) {
  hx_tree_remove(&remote->questions, &question->key);
  remote->unanswered -= question->weight > 0;
  remote->load -= question->weight;
}

// Losing one would leave the two ends at odds. The link is ended at the next poll, because the
// caller may be in the midst of core's work.
void hx_remote_tell(hx_remote *remote) {
  hx_error *error = send_in_order(remote, 0);
  if (error) transmit(remote, &(hx_writer){.failed = true}, 0);
  hx_error_release(error);
}

void hx_remote_free(hx_remote *remote, uint64_t id) {
  hx_link_begin(&remote->link, HX_M_FREE, id);
  hx_remote_tell(remote);
}

static void finish_connecting(hx_remote *remote, hx_error *error) {
  remote->link.runtime->running--;
  hx_future_finish(remote->connecting, error);
  remote->connecting = NULL;
}

static void receive_node(hx_remote *remote, hx_reader *fields) {
  char advertised[HX_ENDPOINT_SIZE] = "";
  hx_read_text(fields, advertised, sizeof advertised);
  if (advertised[0]) memcpy(remote->advertised, advertised, HX_ENDPOINT_SIZE);
  size_t count = hx_read_array(fields, HX_MAX_DEVICES);
  remote->slots = calloc(count + 1, sizeof *remote->slots);
  remote->devices = calloc(count + 1, sizeof(hx_device *));
  if (!remote->slots || !remote->devices) {
    hx_link_end(&remote->link, hx_out_of_memory());
    return;
  }
  for (size_t i = 0; i < count; i++) {
    hx_remote_device *slot = &remote->slots[i];
    hx_read_device(fields, slot->name, sizeof slot->name, &slot->info);
    slot->remote = remote;
    remote->devices[i] = &slot->device;
  }
  if (fields->failed) return;
  remote->device_count = count;
  finish_connecting(remote, NULL);
}

// In a group, nothing else would tell which node is full.
static hx_error *read_failure(const hx_remote *remote, hx_reader *fields) {
  hx_error *told = hx_read_error(fields);
  if (told->code != HX_E_OUT_OF_MEMORY) return told;
  hx_error *named = hx_error_new(told->code, "%s: %s", remote->endpoint, told->message);
  hx_error_release(told);
  return named;
}

static void receive_reply(hx_remote *remote, hx_question *question, hx_message *message) {
  hx_reader *fields = message->fields;
  hx_error *error = NULL;
  hx_reply reply = {0};
  if (message->type == HX_M_FAILED) {
    error = read_failure(remote, fields);
  } else {
    reply.nanoseconds = hx_read_uint(fields);
    reply.value = hx_read_uint(fields);
    reply.data = hx_read_bytes(fields);
  }
  if (fields->failed || !question) {
    hx_error_release(error);
    return;
  }
  hx_remote_forget(remote, question);
  question->finish(question, &reply, error);
  send_backlog(remote);
}

static void receive(hx_link *link, hx_message *message) {
  hx_remote *remote = HX_CONTAINER(link, hx_remote, link);
  hx_reader *fields = message->fields;
  if (message->type == HX_M_NODE && remote->connecting) {
    receive_node(remote, fields);
    return;
  }
  if (message->type == HX_M_MOVED) {
    unsigned place = (unsigned)hx_read_at_most(fields, UINT16_MAX);
    if (hx_read_expect(fields,
                       place > 0 && remote->connecting && link->dialer && !remote->has_moved))
      hx_dialer_move(link->dialer, place, remote->advertised);
    remote->has_moved = true;
    return;
  }
  uint64_t id = hx_read_at_most(fields, HX_MAX_ID);
  hx_interval *key = hx_ids_find(&remote->questions, id);
  hx_question *question = key ? HX_CONTAINER(key, hx_question, key) : NULL;
  if (message->type == HX_M_DONE || message->type == HX_M_FAILED) {
    receive_reply(remote, question, message);
  } else if (question) {
    question->subject = id;
    hx_read_expect(fields, question->progress && question->progress(question, message));
  } else if (message->type == HX_M_DATA) {
    // It was on another channel when its transfer failed.
    hx_read_uint(fields);
    hx_inflow_acknowledge(link, id);
  } else {
    hx_read_expect(fields, message->type == HX_M_READY);
  }
}

static void end_remote(hx_link *link, hx_error *reason) {
  hx_remote *remote = HX_CONTAINER(link, hx_remote, link);
  hx_list_remove(&remote->in_hub);
  remote->hub = NULL;
  remote->lost = hx_error_new(reason->code, "%s: %s", remote->endpoint, reason->message);
  if (remote->connecting) {
    if (!remote->persistent) hx_error_observe(reason);
    finish_connecting(remote, hx_error_retain(reason));
  }
  for (size_t i = 0; i < remote->device_count; i++)
    if (remote->devices[i]->refs > 0)
      hx_device_lose(remote->devices[i], hx_error_retain(remote->lost));
  send_backlog(remote);
  for (hx_interval *key; (key = hx_tree_first(&remote->questions, 0, UINT64_MAX));) {
    hx_question *question = HX_CONTAINER(key, hx_question, key);
    hx_remote_forget(remote, question);
    question->finish(question, NULL, hx_error_retain(remote->lost));
  }
}

static void destroy_remote(hx_link *link) {
  hx_remote *remote = HX_CONTAINER(link, hx_remote, link);
  hx_error_release(remote->lost);
  free(remote->slots);
  free(remote->devices);
  free(remote);
}

static const hx_link_class remote_class = {
    .receive = receive, .ended = end_remote, .destroy = destroy_remote};

static void destroy_connecting(hx_future *future) {
  hx_remote *remote = hx_remote_connected(future);
  if (remote->connecting) remote->link.runtime->running--;
  remote->connecting = NULL;
  hx_link_release(&remote->link);
  free(future);
}

hx_remote *hx_remote_connected(hx_future *future) {
  return ((connecting *)future)->remote;
}

static hx_error *new_remote(hx_runtime *runtime, const char *endpoint, hx_future **future) {
  hx_hub *hub;
  hx_error *error = open_hub(runtime, &hub);
  if (error) return error;
  connecting *wait = malloc(sizeof *wait);
  hx_remote *remote = wait ? calloc(1, sizeof *remote) : NULL;
  if (!remote) {
    free(wait);
    return hx_out_of_memory();
  }
  hx_future_init(&wait->future, runtime, destroy_connecting);
  wait->remote = remote;
  hx_link_init(&remote->link, runtime, &remote_class);
  remote->hub = hub;
  hx_list_append(&hub->remotes, &remote->in_hub);
  hx_list_init(&remote->backlog);
  snprintf(remote->endpoint, sizeof remote->endpoint, "%s", endpoint);
  memcpy(remote->advertised, remote->endpoint, HX_ENDPOINT_SIZE);
  runtime->running++;
  *future = remote->connecting = &wait->future;
  return NULL;
}

hx_error *hx_remote_connect(hx_runtime *runtime, const hx_dial_settings *settings,
                            hx_future **future) {
  char endpoint[HX_ENDPOINT_SIZE];
  hx_endpoint_format(&settings->endpoint, endpoint);
  hx_error *error = new_remote(runtime, endpoint, future);
  if (error) return error;
  hx_remote *remote = hx_remote_connected(*future);
  remote->timeout = settings->timeout;
  remote->persistent = settings->persistent;
  hx_link_dial(&remote->link, &remote->hub->transport, settings);
  return NULL;
}

hx_remote *hx_remote_find(hx_runtime *runtime, const char *endpoint) {
  hx_hub *hub = find_hub(runtime);
  if (!hub) return NULL;
  HX_EACH (link, &hub->remotes) {
    hx_remote *remote = HX_CONTAINER(link, hx_remote, in_hub);
    if (remote->slots &&
        (strcmp(remote->endpoint, endpoint) == 0 || strcmp(remote->advertised, endpoint) == 0))
      return remote;
  }
  return NULL;
}
