#include "backend/lanes/lane.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "backend/lanes/feeder.h"

// A mark costs a quarter of a launch. In a long run of like, small launches only some get one.
enum { SHORT_RUN = 8, LAUNCHES_PER_MARK = 32, MOST_ITEMS_IN_RUN = 1 << 22 };

hx_mark *hx_mark_new(hx_native_device *device) {
  hx_mark *mark = device->spare_marks;
  if (mark) device->spare_marks = mark->next_spare;
  if (mark || (mark = calloc(1, sizeof *mark))) mark->refs = 1;
  return mark;
}

void hx_mark_release(hx_native_device *device, hx_mark *mark) {
  assert(!mark || mark->refs > 0);
  if (!mark || --mark->refs > 0) return;
  device->driver->clear_mark(mark);
  hx_error_release(mark->error);
  mark->error = NULL;
  mark->next_spare = device->spare_marks;
  device->spare_marks = mark;
}

void hx_mark_free_spares(hx_native_device *device) {
  for (hx_mark *mark; (mark = device->spare_marks); free(mark)) {
    device->spare_marks = mark->next_spare;
    if (device->driver->free_mark) device->driver->free_mark(mark);
  }
}

hx_error *hx_lane_open(hx_lane *lane, hx_native_device *device) {
  lane->device = device;
  hx_list_init(&lane->ops);
  hx_list_init(&lane->link);
  return device->driver->open_lane(lane);
}

void hx_lane_close(hx_lane *lane) {
  if (!lane->queue) return;
  assert(hx_list_empty(&lane->ops));
  hx_alarm_close(&lane->alarm);
  hx_mark_release(lane->device, lane->watched);
  lane->device->driver->close_lane(lane);
  memset(lane, 0, sizeof *lane);
}

static hx_op *op_at(const hx_list *link) {
  return HX_CONTAINER(link, hx_op, native.link);
}

// Takes `error`. The next poll ends what the device was running.
static void lose(hx_native_device *device, hx_error *error) {
  if (device->base.lost) {
    hx_error_release(error);
    return;
  }
  if (error->code != HX_E_DEVICE_LOST) {
    hx_error *cause = error;
    error = hx_error_new(HX_E_DEVICE_LOST, "%s", cause->message);
    hx_error_release(cause);
  }
  hx_device_lose(&device->base, error);
}

static void lose_if_fatal(hx_native_device *device, hx_error *error) {
  if (error && error->code == HX_E_DEVICE_LOST) lose(device, hx_error_retain(error));
}

// Takes what a successful operation has left in its slot.
static hx_error *empty_slot(hx_op *op, const hx_slot *slot) {
  if (op->reports) return hx_op_take_report(op, slot->host);
  const hx_access *to = &op->accesses[0];
  if (hx_is_on_host(to)) memcpy((char *)to->block->memory + to->offset, slot->host, to->size);
  return NULL;
}

void hx_end_op(hx_op *op, hx_error *error) {
  assert(hx_list_empty(&op->native.link));
  hx_native_device *device = (hx_native_device *)op->device;
  hx_slot *slot = op->native.extra;
  lose_if_fatal(device, error);
  if (slot) {
    if (!error) error = empty_slot(op, slot);
    hx_slot_give_back(&device->slots, slot);
  }
  hx_op_done(op, error);
}

static void set_busy(hx_lane *lane, bool is_busy) {
  hx_native_device *device = lane->device;
  assert(is_busy == hx_list_empty(&lane->link));
  if (is_busy)
    hx_list_append(&device->busy, &lane->link);
  else
    hx_list_remove(&lane->link);
  hx_runtime *runtime = device->base.runtime;
  *(device->is_cpu ? &runtime->busy_cpus : &runtime->busy_gpus) += is_busy ? 1 : -1;
}

static void count_in(hx_lane *lane, const hx_op *op, int change) {
  lane->length += change;
  if (!op->polls) return;
  lane->polling += change;
  if (!lane->device->is_cpu) hx_lull_count_polling(&lane->device->base, change);
}

static void end_through(hx_lane *lane, const hx_op *last) {
  hx_native_device *device = lane->device;
  for (hx_op *op = NULL; op != last;) {
    assert(!hx_list_empty(&lane->ops));
    op = op_at(hx_list_shift(&lane->ops));
    assert(op->native.lane == lane && hx_feeder_has_fed(op));
    device->base.may_unpark |= lane->polling > 0 && !hx_list_empty(&device->parked);
    count_in(lane, op, -1);
    hx_mark *mark = op->native.event;
    hx_error *error = op->native.error;
    if (!error && device->base.lost) error = hx_error_retain(device->base.lost);
    if (!error && mark && op->timed) op->duration = device->driver->duration(mark);
    hx_mark_release(device, mark);
    hx_end_op(op, error);
  }
  if (hx_list_empty(&lane->ops)) set_busy(lane, false);
}

// Without its marks nothing tells when the device has finished, so their failure loses it.
static bool is_usable(hx_native_device *device, const hx_mark *mark) {
  if (mark && mark->error) lose(device, hx_error_retain(mark->error));
  return !device->base.lost;
}

// Returns false without memory.
static bool mark_last(hx_lane *lane) {
  hx_op *last = hx_lane_last(lane);
  if (!last || last->native.event) return true;
  hx_mark *mark = last->native.event = hx_mark_new(lane->device);
  lane->is_starved |= !mark;
  if (!mark) return false;
  if (lane->device->burst.is_fed)
    hx_feeder_give(last, mark);
  else
    mark->error = lane->device->driver->place(lane, mark);
  return true;
}

// Finds or places the first mark that is reached only when `op`, which is in a lane, has ended.
static hx_error *mark_after(hx_op *op, hx_mark **mark) {
  hx_lane *lane = op->native.lane;
  assert(lane && !op->done);
  while (!op->native.event && op != hx_lane_last(lane)) op = op_at(op->native.link.next);
  if (!op->native.event && !mark_last(lane)) return hx_out_of_memory();
  hx_feeder_await(op);
  *mark = op->native.event;
  return is_usable(lane->device, *mark) ? NULL : hx_error_retain(lane->device->base.lost);
}

hx_error *hx_lane_make_ready(hx_lane *lane, const hx_op *op) {
  hx_burst_end(lane->device);
  lane->run.kernel = NULL;
  mark_last(lane); // what has finished must not hide behind something that may take long
  const hx_mark *awaited = NULL;
  for (size_t i = 0; i < op->edge_count; i++) {
    hx_op *from = hx_op_predecessor(op, i);
    if (!from || from->native.lane == lane) continue;
    hx_mark *mark = NULL;
    hx_error *error = mark_after(from, &mark);
    if (!error && mark != awaited) error = lane->device->driver->await(lane, mark);
    if (error) return error;
    awaited = mark;
  }
  return NULL;
}

static bool needs_mark(const hx_lane *lane, const hx_op *op) {
  return op->timed || !lane->device->driver->is_idle;
}

// Whether `op` is a launch that only has to go behind what is running in the lane.
static bool extends_burst(const hx_lane *lane, const hx_op *op) {
  if (op->kind != HX_OP_LAUNCH || needs_mark(lane, op) || hx_list_empty(&lane->ops)) return false;
  for (size_t i = 0; i < op->edge_count; i++) {
    const hx_op *from = hx_op_predecessor(op, i);
    if (from && from->native.lane != lane) return false;
  }
  return true;
}

// Counts a launch into the lane's run of like ones, and returns whether a mark should precede it.
static bool count_into_run(hx_lane *lane, const hx_op *op) {
  const size_t *items = op->launch.grid.items;
  size_t count = items[0] * items[1] * items[2];
  bool continues = lane->run.kernel == op->launch.kernel && lane->run.items == count &&
                   count <= MOST_ITEMS_IN_RUN;
  lane->run.kernel = op->launch.kernel;
  lane->run.items = count;
  lane->run.length = continues ? lane->run.length + 1 : 0;
  return lane->run.length < SHORT_RUN || lane->run.length % LAUNCHES_PER_MARK == 0;
}

#ifndef NDEBUG
static bool may_join(const hx_lane *lane, const hx_op *op) {
  for (size_t i = 0; i < op->edge_count; i++) {
    const hx_op *from = hx_op_predecessor(op, i);
    if (from && !from->native.lane) return false;
  }
  const hx_op *last = hx_lane_last(lane);
  bool is_same_kernel = last && last->kind == HX_OP_LAUNCH && op->kind == HX_OP_LAUNCH &&
                        last->launch.kernel == op->launch.kernel;
  return op->started && !op->done && !op->native.lane &&
         (!last || last->native.event || is_same_kernel || lane->is_starved);
}
#endif

void hx_lane_run(hx_lane *lane, hx_op *op) {
  hx_native_device *device = lane->device;
  hx_mark *mark = NULL;
  if (needs_mark(lane, op) && !(mark = hx_mark_new(device))) {
    hx_end_op(op, hx_out_of_memory());
    return;
  }
  hx_error *error = NULL;
  if (extends_burst(lane, op)) {
    hx_burst_extend(device);
    if (count_into_run(lane, op)) mark_last(lane);
  } else {
    error = hx_lane_make_ready(lane, op);
  }

  assert(may_join(lane, op));
  if (hx_list_empty(&lane->ops)) set_busy(lane, true);
  hx_list_append(&lane->ops, &op->native.link);
  count_in(lane, op, 1);
  op->native.lane = lane;
  op->native.event = mark;
  if (device->burst.is_fed) {
    hx_feeder_give(op, NULL);
    return;
  }
  op->native.error = error ? error : device->driver->enqueue(lane, op, mark);
  lose_if_fatal(device, op->native.error);
  if (mark) mark->error = device->driver->place(lane, mark);
}

// The operation `*marks` marks ahead, or else the lane's last. Lowers `*marks` to how far that is.
static hx_op *look_ahead(const hx_lane *lane, size_t *marks) {
  hx_op *last = hx_lane_last(lane), *op = op_at(lane->ops.next);
  size_t passed = 0;
  while (op != last && !(op->native.event && passed + 1 == *marks)) {
    passed += op->native.event != NULL;
    op = op_at(op->native.link.next);
  }
  *marks = passed + 1;
  return op;
}

// For an operation that has a mark or is the last.
static bool has_ended(hx_lane *lane, const hx_op *op) {
  const hx_driver *driver = lane->device->driver;
  hx_mark *mark = op->native.event;
  assert(mark || op == hx_lane_last(lane));
  bool ended = false;
  if (!hx_feeder_has_fed(op)) return false;
  if (!is_usable(lane->device, mark)) return true;
  hx_error *error = mark ? driver->reached(lane, mark, &ended) : driver->is_idle(lane, &ended);
  if (error) lose(lane->device, error);
  return ended || error;
}

// Each question is a driver call, so gallop until a mark is not reached, and then bisect.
void hx_lane_poll(hx_lane *lane) {
  size_t step = 1, unreached = 0; // in marks from the front; zero until one is found
  while (step > 0 && !hx_list_empty(&lane->ops)) {
    hx_op *op = look_ahead(lane, &step);
    if (has_ended(lane, op)) {
      end_through(lane, op);
      if (unreached) unreached -= step;
    } else {
      unreached = step;
    }
    step = unreached ? unreached / 2 : step * 8;
  }
}

static void sleep_until_watched(hx_alarm *alarm) {
  hx_lane *lane = HX_CONTAINER(alarm, hx_lane, alarm);
  lane->device->driver->sleep_until(lane->device, lane->watched);
}

void hx_lane_set_alarm(hx_lane *lane) {
  // An alarm that is still set waits for this mark or an earlier one, so it is not late.
  if (hx_alarm_is_set(&lane->alarm)) return;
  hx_runtime *runtime = lane->device->base.runtime;
  hx_mark *mark = NULL;
  hx_error *error = mark_after(op_at(lane->ops.next), &mark);
  if (error) {
    hx_error_release(error);
    hx_runtime_wake(runtime);
    return;
  }
  mark->refs++;
  hx_mark_release(lane->device, lane->watched);
  lane->watched = mark;
  hx_alarm_set(&lane->alarm, runtime, sleep_until_watched);
}
