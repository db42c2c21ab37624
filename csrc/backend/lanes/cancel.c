// Stopping what has been submitted. A kernel that polls sees the failure in its slot by itself.
//
// Replays that share a report on the device must be told while they run, or the word would be
// wiped, or reach another. So one is told only once it has been stuck at the head of its lane for a
// while.
#include "backend/lanes/lane.h"

#define REMINDER_INTERVAL 0.02 // seconds

static bool is_told_to_stop(const hx_op *op) {
  return op->kind == HX_OP_REPLAY && op->polls &&
         ((const volatile hx_report *)hx_op_slot(op))->failed == HX_REPORT_CANCELLED;
}

// Returns whether the lane needs another look.
static bool remind_lane(hx_lane *lane) {
  hx_lane_poll(lane);
  HX_EACH (link, &lane->ops) {
    const hx_op *op = HX_CONTAINER(link, hx_op, native.link);
    if (!is_told_to_stop(op)) continue;
    if (link != lane->ops.next || op->unfinished > 0) return true;
    if (lane->laggard == op->number + 1) lane->device->driver->interrupt(op);
    lane->laggard = op->number + 1;
    return true;
  }
  return false;
}

static void remind(hx_timer *timer) {
  hx_native_device *device = HX_CONTAINER(timer, hx_native_device, reminder);
  bool entered = hx_driver_enter(device), is_needed = false;
  HX_EACH (link, &device->busy) is_needed |= remind_lane(HX_CONTAINER(link, hx_lane, link));
  hx_driver_leave(device, entered);
  device->base.may_unpark = true;
  if (is_needed)
    hx_timer_start(device->base.runtime, timer, hx_deadline(REMINDER_INTERVAL), remind);
}

void hx_lanes_cancel(hx_op *op, hx_error *reason) {
  hx_native_device *device = (hx_native_device *)op->device;
  hx_runtime *runtime = op->future.runtime;
  if (op->is_parked) {
    hx_list_remove(&op->native.link);
    hx_end_op(op, hx_error_retain(reason));
    op->is_parked = false;
    hx_device_unpark(op->device);
  } else if (op->polls) {
    hx_report_cancel(hx_op_slot(op));
    if (op->kind == HX_OP_REPLAY && device->driver->interrupt)
      hx_timer_start(runtime, &device->reminder, hx_deadline(REMINDER_INTERVAL), remind);
  }
}
