// What the local back ends share: running operations on a driver's in-order queues, here "lanes".
//
// Invariants:
//  - A lane lists its started operations in the order in which the device ends them.
//  - An operation that failed to start stays in its lane, for part of it may be running.
//  - A mark is reached when all that came before it in its lane has ended. An operation without a
//    mark is the lane's last, or a launch that only the same kernel follows, unless the lane
//    `is_starved`.
//  - An operation is in no lane while the movers have it. Whatever follows it is parked until then.
//  - One that prints is parked, with whatever follows it, until there is a log for it.
//  - So is one that polls while a lull is wanted, and one that may load code until there is one.
//  - One that fails in no lane keeps what follows it parked until its predecessors have finished.
#pragma once

#include "backend/backend.h"
#include "backend/lanes/alarm.h"
#include "backend/lanes/slots.h"
#include "core/report.h"

typedef struct hx_native_device hx_native_device;

// A point in a lane. Marks are pooled, so a driver may keep `event` from one use to the next.
typedef struct hx_mark {
  void *event;
  void *began, *ended; // for the driver, if the operation is timed
  hx_error *error;     // why it could not be placed
  int refs;
  struct hx_mark *next_spare;
} hx_mark;

typedef struct hx_lane {
  hx_native_device *device;
  void *queue; // the driver's
  // For a driver whose kernels cannot report to host memory.
  void *report, *printing_report;
  void *workspace;        // for the driver's libraries
  const hx_share *share;  // whose work it has, or last had
  hx_list ops;            // started and not done
  size_t length, polling; // how many those are, and how many of them may never end by themselves
  hx_list link;           // among the device's busy lanes
  bool is_starved;        // there has been no memory for a mark
  uint64_t laggard; // one above the number of a cancelled operation that has been seen at its head
  hx_alarm alarm;
  hx_mark *watched; // by the alarm
  struct {
    const hx_kernel *kernel;
    size_t items, length;
  } run; // the latest launches, if they are all alike
} hx_lane;

// Part of a copy between the host and a device.
typedef struct hx_piece {
  const hx_access *access; // the device's side
  size_t offset, size;     // within that
  void *host;
  bool is_upload;
} hx_piece;

// Functions marked "any thread" are called without `enter`.
typedef struct hx_driver {
  // Optional. The other calls come between these two; `leave` is skipped if `enter` gave false.
  bool (*enter)(hx_native_device *device);
  void (*leave)(void);

  hx_error *(*open_lane)(hx_lane *lane);
  void (*close_lane)(hx_lane *lane);
  // Queues the work of `op`. Given a mark, `place` follows with it.
  hx_error *(*enqueue)(hx_lane *lane, hx_op *op, hx_mark *mark);
  // Puts the mark at the end of the lane, and sets the lane going.
  hx_error *(*place)(hx_lane *lane, hx_mark *mark);
  // Makes the lane's later work wait for a mark.
  hx_error *(*await)(hx_lane *lane, hx_mark *mark);

  // These two never wait. An error means that the device is lost.
  hx_error *(*reached)(hx_lane *lane, hx_mark *mark, bool *reached);
  // Optional. With it, operations that are not timed are enqueued without a mark, and `place` and
  // the `enqueue` of a launch may be called on another thread.
  hx_error *(*is_idle)(hx_lane *lane, bool *idle);
  // Optional, for a driver whose replays report elsewhere than to their slots. Passes the failure
  // in the slot on to the replay that is running.
  void (*interrupt)(const hx_op *op);
  // Any thread. Sleeps until the mark is reached or the device is lost.
  void (*sleep_until)(hx_native_device *device, hx_mark *mark);
  double (*duration)(const hx_mark *mark);
  void (*clear_mark)(hx_mark *mark);
  // Optional. Frees what `clear_mark` keeps.
  void (*free_mark)(hx_mark *mark);

  // Any thread. Sets `host` and `native` for `size` bytes that the device copies without waiting.
  bool (*pin)(hx_native_device *device, hx_pinned *pinned);
  void (*unpin)(hx_native_device *device, hx_pinned *pinned);
  // Optional. Whether the host's side of a copy is pinned where it lies, or has now become so.
  bool (*pin_in_place)(hx_native_device *device, const hx_access *access);
  // Any thread. Copies a piece, and waits for that.
  hx_error *(*move)(hx_lane *lane, const hx_piece *piece);
} hx_driver;

// Those from HX_DEFAULT_LANES on are opened when several clients of a node want the main one.
enum { HX_LANE_UPLOADS, HX_LANE_DOWNLOADS, HX_LANE_MAIN, HX_DEFAULT_LANES, HX_MOST_LANES = 34 };

// The first member of a local back end's device. Starts zeroed.
struct hx_native_device {
  hx_device base;
  bool is_cpu;
  const hx_driver *driver;
  hx_poller poller;
  hx_lane lanes[HX_MOST_LANES];
  hx_list busy;           // lanes
  hx_list parked;         // operations, in the order in which they were submitted
  bool has_parked_loader; // one of those waits for a lull
  hx_timer reminder;      // while a cancelled replay is in a lane
  hx_mark *spare_marks;
  hx_slots slots;
  struct hx_burst {
    uint64_t length, sampled_at;
    bool is_fed;
  } burst;
  struct hx_feeder *feeder;               // once needed
  struct hx_movers *movers[HX_LANE_MAIN]; // for uploads and for downloads, once needed
};

// Leaves nothing behind on failure.
hx_error *hx_lanes_open(hx_native_device *device, const hx_driver *driver);
void hx_lanes_close(hx_native_device *device);

// These suit hx_backend.
hx_error *hx_lanes_open_queue(hx_queue *queue);
void hx_lanes_close_queue(hx_queue *queue);
void hx_lanes_submit(hx_op *op);
void hx_lanes_cancel(hx_op *op, hx_error *reason);

static inline bool hx_is_on_host(const hx_access *access) {
  return access->block->device->backend == &hx_host_backend;
}

// The host's side of a copy, or NULL if the operation is no copy to or from the host.
static inline const hx_access *hx_host_side(const hx_op *op) {
  if (op->kind != HX_OP_COPY) return NULL;
  if (hx_is_on_host(&op->accesses[1])) return &op->accesses[1];
  return hx_is_on_host(&op->accesses[0]) ? &op->accesses[0] : NULL;
}

// For `enqueue`: pinned memory that holds the operation's report, or its copy of the host's side.
static inline void *hx_op_slot(const hx_op *op) {
  return op->native.extra ? ((hx_slot *)op->native.extra)->host : NULL;
}

// For `enqueue`: a copy to or from the host, as one piece.
static inline hx_piece hx_whole_piece(const hx_op *op) {
  const hx_access *host = hx_host_side(op);
  void *address = op->native.extra ? hx_op_slot(op) : (char *)host->block->memory + host->offset;
  bool is_upload = host != op->accesses;
  return (hx_piece){&op->accesses[is_upload ? 0 : 1], 0, host->size, address, is_upload};
}
