// Bulk data: a range of a block, crossing a link in chunks that overlap with the device's copies.
//
// A link has at most HX_MAX_CHUNKS on their way. An outflow starts only once its receiver can take
// every chunk that comes, so flows that share a link never wait on each other for good.
//
// The caller holds the range, and keeps a flow and its block until `done` is called. That happens
// once, possibly from inside any of these calls.
#pragma once

#include "wire/link.h"

// Starts zeroed, but for the first group.
typedef struct hx_flow {
  hx_block *block;
  size_t offset, size;
  size_t position;                    // where an outflow's first byte lies in its transfer
  void (*done)(struct hx_flow *flow); // takes `error`, if that is set

  hx_error *error;
  bool finished;
  size_t moved;          // bytes that have been set on their way, or have come
  size_t copying;        // chunks between the device and the host
  size_t unacknowledged; // chunks of an outflow
  hx_link *link;         // of an outflow
  hx_interval key;
  hx_list waiting;
} hx_flow;

// Sends the range under the transfer's id. It is done when the receiver has taken all of it.
void hx_outflow_start(hx_flow *flow, hx_link *link, uint64_t id);
// Stores a chunk that came over `link`, and acknowledges it. `flow` is NULL to drop the chunk.
// False if it does not belong in the flow.
bool hx_inflow_take(hx_flow *flow, hx_link *link, uint64_t id, size_t position, hx_block *chunk);
// For a chunk that the caller has dealt with itself.
void hx_inflow_acknowledge(hx_link *link, uint64_t id);
// Takes `error`. The flow is done as soon as the device has let go of it.
void hx_flow_stop(hx_flow *flow, hx_error *error);

// For the link. The first two are false if the peer breaks the rules.
bool hx_inflows_admit(hx_link *link);
bool hx_outflows_acknowledge(hx_link *link, uint64_t id);
void hx_outflows_stop(hx_link *link, hx_error *reason);
