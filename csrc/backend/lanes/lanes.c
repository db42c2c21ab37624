// Chooses each operation's way to the device, and joins the lanes to the runtime.
#include "backend/lanes/lanes.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "backend/lanes/feeder.h"
#include "backend/lanes/lane.h"
#include "backend/lanes/movers.h"
#include "core/routine/routine.h"

// Below this, waiting across lanes costs more than overlapping gains.
#define SMALL_COPY (64 * HX_KIB)

static bool follows(const hx_op *op, const hx_op *other) {
  for (size_t i = 0; i < op->edge_count; i++)
    if (hx_op_predecessor(op, i) == other) return true;
  return false;
}

static size_t direction_of(const hx_op *copy) {
  return hx_is_on_host(&copy->accesses[1]) ? HX_LANE_UPLOADS : HX_LANE_DOWNLOADS;
}

static bool follows_any(const hx_op *op) {
  for (size_t i = 0; i < op->edge_count; i++)
    if (hx_op_predecessor(op, i)) return true;
  return false;
}

// A share keeps a lane to itself while it has work there, so that the device alternates between
// them. With too many at work, they double up.
static hx_lane *main_lane_for(hx_native_device *device, const hx_share *share) {
  hx_lane *first = &device->lanes[HX_LANE_MAIN], *end = device->lanes + HX_MOST_LANES;
  hx_lane *lane = first, *idle = NULL;
  for (; lane < end && lane->queue; lane++) {
    if (lane->share == share) return lane;
    if (!idle && hx_list_empty(&lane->ops)) idle = lane;
  }
  if (!idle && lane < end) {
    hx_error_release(hx_lane_open(lane, device));
    if (lane->queue) idle = lane;
  }
  if (!idle) return first + ((uintptr_t)share / sizeof *share) % hx_max((size_t)(lane - first), 1);
  idle->share = share;
  return idle;
}

static hx_lane *choose_lane(hx_native_device *device, const hx_op *op, const hx_access *host) {
  if (op->queue && op->queue->device == op->device) return op->queue->native;
  hx_lane *main_lane = main_lane_for(device, op->share);
  // One client's copy must not wait where it would hold up those of others.
  if (!host || (op->share && follows_any(op))) return main_lane;
  const hx_op *last = hx_lane_last(main_lane);
  if (host->size <= SMALL_COPY && (!last || follows(op, last))) return main_lane;
  return &device->lanes[direction_of(op)];
}

static void start_parked(hx_native_device *device);

static hx_error *hand_to_movers(hx_lane *lane, hx_op *op) {
  hx_native_device *device = lane->device;
  hx_movers **movers = &device->movers[direction_of(op)];
  hx_error *error = *movers ? NULL : hx_movers_new(device, start_parked, movers);
  if (error) return error;
  hx_mark *gate = hx_mark_new(device);
  if (!gate) return hx_out_of_memory();
  error = hx_lane_make_ready(lane, op);
  if (!error) error = device->driver->place(lane, gate);
  if (!error) error = hx_movers_run(*movers, op, gate);
  if (error) hx_mark_release(device, gate);
  return error;
}

static bool needs_staging(hx_native_device *device, const hx_access *host) {
  if (!host || device->base.shares_host) return false;
  return !device->driver->pin_in_place || !device->driver->pin_in_place(device, host);
}

// Either passes the operation on, or fails.
static hx_error *route(hx_native_device *device, hx_op *op) {
  if (device->base.lost) return hx_error_retain(device->base.lost);
  const hx_access *host = hx_host_side(op);
  hx_lane *lane = choose_lane(device, op, host);
  if (op->reports) {
    op->native.extra =
        op->prints ? hx_slot_take_log(device) : hx_slot_take(device, sizeof(hx_report));
    if (!op->native.extra) return hx_out_of_memory();
    memset(hx_op_slot(op), 0, HX_REPORT_HEAD);
  } else if (needs_staging(device, host)) {
    if (!(op->native.extra = hx_slot_take(device, host->size))) return hand_to_movers(lane, op);
    if (direction_of(op) == HX_LANE_UPLOADS)
      memcpy(hx_op_slot(op), (char *)host->block->memory + host->offset, host->size);
  }
  hx_lane_run(lane, op);
  return NULL;
}

static void start(hx_native_device *device, hx_op *op) {
  if (op->kind == HX_OP_LAUNCH) op->launch.kernel->build->has_run = true;
  hx_error *error = route(device, op);
  if (error) hx_end_op(op, error);
}

// A driver blocks its caller once some dozens of commands wait. Behind a kernel that may never end,
// the script could then not cancel it.
static bool is_full(const hx_lane *lane) {
  enum { MOST_BEHIND_POLLING = 16 };
  return lane->polling > 0 && lane->length > MOST_BEHIND_POLLING;
}

// A library loads its kernels as it first needs them.
static bool may_load_code(const hx_op *op) {
  if (op->kind != HX_OP_LAUNCH || !op->device->backend->loads_in_lulls) return false;
  const hx_build *build = op->launch.kernel->build;
  return !build->has_run && hx_build_routine(build);
}

// Kernels that poll wait behind whatever wants a lull, or else it might never get one.
static bool suits_lulls(hx_native_device *device, const hx_op *op) {
  if (op->polls) return device->base.lulls.wanted == 0 && !device->has_parked_loader;
  if (device->base.lulls.polling == 0 || !may_load_code(op)) return true;
  device->has_parked_loader = true;
  return false;
}

// The device can only wait for what is in a lane. An operation that has failed outside one still
// stands for all that it follows.
static bool is_out_of_reach(const hx_op *op) {
  return !op->native.lane && (!op->done || (op->failure && op->unfinished > 0));
}

static bool can_start(const hx_op *op) {
  hx_native_device *device = (hx_native_device *)op->device;
  if (op->prints && device->slots.logs_taken == HX_MAX_LOGS) return false;
  for (size_t i = 0; i < op->edge_count; i++) {
    const hx_op *from = (const hx_op *)op->edges[i].from;
    if (from && is_out_of_reach(from)) return false;
  }
  if (!suits_lulls(device, op)) return false;
  return !device->driver->interrupt || !is_full(choose_lane(device, op, hx_host_side(op)));
}

// Predecessors come first in the list, so one pass is enough.
static void start_parked(hx_native_device *device) {
  device->has_parked_loader = false;
  HX_EACH (link, &device->parked) {
    hx_op *op = HX_CONTAINER(link, hx_op, native.link);
    if (!can_start(op)) continue;
    hx_list_remove(link);
    op->is_parked = false;
    start(device, op);
  }
}

void hx_lanes_submit(hx_op *op) {
  hx_native_device *device = (hx_native_device *)op->device;
  if (!can_start(op)) {
    hx_list_append(&device->parked, &op->native.link);
    op->is_parked = true;
    return;
  }
  bool entered = hx_driver_enter(device);
  start(device, op);
  hx_driver_leave(device, entered);
}

static void visit_busy_lanes(hx_poller *poller, void (*visit)(hx_lane *)) {
  hx_native_device *device = HX_CONTAINER(poller, hx_native_device, poller);
  if (hx_list_empty(&device->busy)) return;
  bool entered = hx_driver_enter(device);
  HX_EACH (link, &device->busy) visit(HX_CONTAINER(link, hx_lane, link));
  hx_driver_leave(device, entered);
}

static void poll_lanes(hx_poller *poller) {
  hx_native_device *device = HX_CONTAINER(poller, hx_native_device, poller);
  size_t logs_taken = device->slots.logs_taken;
  visit_busy_lanes(poller, hx_lane_poll);
  if (device->slots.logs_taken == logs_taken && !device->base.may_unpark) return;
  device->base.may_unpark = false;
  bool entered = hx_driver_enter(device);
  start_parked(device);
  hx_driver_leave(device, entered);
}

static void set_alarms(hx_poller *poller) {
  visit_busy_lanes(poller, hx_lane_set_alarm);
}

hx_error *hx_lanes_open(hx_native_device *device, const hx_driver *driver) {
  device->driver = driver;
  device->poller = (hx_poller){.poll = poll_lanes, .before_sleep = set_alarms};
  hx_list_append(&device->base.runtime->pollers, &device->poller.link);
  hx_list_init(&device->busy);
  hx_list_init(&device->parked);
  hx_error *error = NULL;
  bool entered = hx_driver_enter(device);
  for (size_t i = 0; i < HX_DEFAULT_LANES && !error; i++)
    error = hx_lane_open(&device->lanes[i], device);
  hx_driver_leave(device, entered);
  if (error) hx_lanes_close(device);
  return error;
}

void hx_lanes_close(hx_native_device *device) {
  assert(hx_list_empty(&device->busy) && hx_list_empty(&device->parked));
  hx_list_remove(&device->poller.link);
  hx_burst_end(device);
  hx_timer_stop(device->base.runtime, &device->reminder);
  hx_feeder_free(device->feeder);
  bool entered = hx_driver_enter(device);
  for (size_t i = 0; i < HX_COUNT(device->movers); i++) hx_movers_free(device->movers[i]);
  hx_slots_close(device);
  for (size_t i = 0; i < HX_MOST_LANES; i++) hx_lane_close(&device->lanes[i]);
  hx_mark_free_spares(device);
  hx_driver_leave(device, entered);
}

hx_error *hx_lanes_open_queue(hx_queue *queue) {
  hx_native_device *device = (hx_native_device *)queue->device;
  hx_lane *lane = calloc(1, sizeof *lane);
  if (!lane) return hx_out_of_memory();
  bool entered = hx_driver_enter(device);
  hx_error *error = hx_lane_open(lane, device);
  hx_driver_leave(device, entered);
  if (error)
    free(lane);
  else
    queue->native = lane;
  return error;
}

void hx_lanes_close_queue(hx_queue *queue) {
  hx_native_device *device = (hx_native_device *)queue->device;
  bool entered = hx_driver_enter(device);
  hx_lane_close(queue->native);
  hx_driver_leave(device, entered);
  free(queue->native);
}
