#include "wire/link.h"

#include <stdlib.h>

#include "wire/dial.h"
#include "wire/flow.h"

void hx_link_init(hx_link *link, hx_runtime *runtime, const hx_link_class *class) {
  *link = (hx_link){.class = class, .runtime = runtime, .refs = 1};
  hx_list_init(&link->waiting);
}

void hx_link_release(hx_link *link) {
  if (link->refs == 1 && !link->ended)
    hx_link_end(link, hx_error_new(HX_E_DISCONNECTED, "the connection was closed"));
  if (--link->refs > 0) return;
  hx_error_release(link->ended);
  free(link->message.data);
  link->class->destroy(link);
}

void hx_link_add_channel(hx_link *link, hx_channel *channel) {
  link->channels[link->channel_count++] = channel;
  if (link->channel_count == 1 && link->class->opened) link->class->opened(link);
}

void hx_link_end(hx_link *link, hx_error *reason) {
  if (link->ended) {
    hx_error_release(reason);
    return;
  }
  link->refs++;
  link->ended = reason;
  if (!link->dialer) {
    hx_write_message(&link->message, HX_M_END);
    hx_write_error(&link->message, reason);
    hx_link_send(link, HX_AT_ONCE);
  }
  while (link->channel_count > 0) {
    hx_channel *channel = link->channels[--link->channel_count];
    channel->close(channel);
  }
  if (link->dialer) hx_dialer_close(link->dialer);
  link->dialer = NULL;
  link->class->ended(link, reason);
  hx_outflows_stop(link, reason);
  hx_link_release(link);
}

hx_writer *hx_link_begin(hx_link *link, hx_message_type type, uint64_t id) {
  hx_write_message(&link->message, type);
  hx_write_uint(&link->message, id);
  return &link->message;
}

void hx_link_send(hx_link *link, hx_urgency urgency) {
  if (link->channel_count > 0) hx_channel_send(link->channels[0], &link->message, urgency);
  hx_writer_recycle(&link->message);
}

static void handle(hx_link *link, hx_message *message) {
  hx_reader *fields = message->fields;
  if (message->type == HX_M_END) {
    hx_link_end(link, hx_read_error(fields));
  } else if (message->type == HX_M_ACK) {
    hx_read_expect(fields, hx_outflows_acknowledge(link, hx_read_at_most(fields, HX_MAX_ID)));
  } else if (message->type != HX_M_DATA ||
             hx_read_expect(fields, message->chunk && hx_inflows_admit(link))) {
    link->class->receive(link, message);
  }
}

void hx_link_deliver(hx_link *link, hx_bytes text, hx_block *chunk) {
  hx_link_retain(link);
  hx_reader reader = {text.data, text.size, false};
  while (reader.left > 0 && !link->ended) {
    hx_message message = {.fields = &reader, .start = reader.next, .chunk = chunk};
    message.type = hx_read_message(&reader);
    if (!reader.failed) handle(link, &message);
    if (message.type == HX_M_DATA) chunk = NULL;
    if (reader.failed)
      hx_link_end(link, hx_error_new(HX_E_PROTOCOL, "malformed or unexpected message of type %d",
                                     (int)message.type));
  }
  hx_link_release(link);
}

void hx_link_receive(hx_link *link, hx_channel *channel, hx_parcel parcel) {
  hx_block *chunk = NULL;
  hx_error *error = NULL;
  if (parcel.count > 2) error = hx_error_new(HX_E_PROTOCOL, "a message has too many frames");
  if (parcel.count == 2) error = hx_frame_to_block(link->runtime, &parcel.frames[1], &chunk);
  if (error) {
    hx_link_end(link, error);
    return;
  }
  hx_bytes text = hx_frame_bytes(&parcel.frames[0]);
  hx_channel_heard(channel, text.size + (chunk ? chunk->capacity : 0));
  hx_link_deliver(link, text, chunk);
  hx_block_release(chunk);
}
