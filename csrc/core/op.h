// The operation record, and the order of operations.
//
// An operation goes through: issued, started, done, finished.
//  - It starts once every predecessor has finished, or has started where the device can do the
//    waiting. One that is known to have failed by then never starts.
//  - It is done when its device says so, in any order.
//  - It finishes when it is done and every predecessor has finished. So conflicting operations
//    finish in program order, and that is the moment at which failures pass through data.
//  - Cancelling changes none of this. But the future of an operation that will do no more work
//    fails at once, while the operation *lingers* in the order until it can finish.
// Debug builds assert all this: see invariants.h.
#pragma once

#include "base/pack.h"
#include "core/block.h"
#include "core/claims.h"
#include "core/share.h"

typedef enum { HX_READ = 1, HX_WRITE = 2, HX_READ_WRITE = 3 } hx_mode;

// A stretch of an access, counted from its start.
typedef struct hx_run {
  size_t offset, size;
  hx_mode mode;
} hx_run;

// A range of a block that an operation uses. For a box, the range from its first to its last byte.
typedef struct hx_access {
  hx_block *block;
  size_t offset, size;
  hx_mode mode;
  size_t row_pitch, slice_pitch; // of a box; else zero
  struct hx_op *op;
  // For core, until the operation is issued.
  struct hx_buffer *buffer;
  hx_device *place;
  const hx_run *runs; // if not NULL, all of an array's range that it really uses
  size_t run_count;
  hx_claim claim;
} hx_access;

// `items` is never zero, and is 1 beyond `dimensions`. For OpenCL C exactly that many run, and a
// given block divides them; for CUDA C++ they are rounded up to whole blocks.
typedef struct hx_grid {
  unsigned dimensions;
  size_t items[3], offset[3];
  size_t block[3]; // all zero if the back end may choose
  size_t shared;   // bytes of dynamic shared memory, for CUDA C++
} hx_grid;

typedef enum { HX_ARG_VALUE, HX_ARG_MEMORY, HX_ARG_SCRATCH, HX_ARG_REPORT } hx_arg_kind;

typedef struct hx_arg {
  hx_arg_kind kind;
  size_t size; // of a value or of scratch memory
  union {
    void *value;
    hx_access *access; // may be empty, and may be a host block if the device shares those
  };
} hx_arg;

typedef enum {
  // accesses[0] is written, accesses[1] is read. Both blocks are the device's, or one is the
  // host's, or `can_copy` agreed. They do not overlap. A box stays within one device.
  HX_OP_COPY,
  HX_OP_FILL,    // accesses[0], with a pattern of any size that divides it
  HX_OP_LAUNCH,  //
  HX_OP_REPLAY,  // the steps of a recording, in order
  HX_OP_DISCARD, // no work, but it takes its place in the order; clears failures in accesses[0]
  HX_OP_WALK,    // the host's alone: see walk/walk.h. accesses[0] is written, accesses[1] is read
  HX_OP_OWNED    // no device runs it: see `start`
} hx_op_kind;

typedef enum {
  HX_EDGE_DATA,  // through a block
  HX_EDGE_ORDER, // through a queue or a barrier
  HX_EDGE_AFTER  // also passes failure
} hx_edge_kind;

typedef struct hx_edge {
  hx_watcher watcher;
  hx_future *from; // NULL once finished
  struct hx_op *to;
  hx_edge_kind kind;
  bool native;  // the device can do this waiting
  bool holding; // it keeps `to` from starting
} hx_edge;

enum { HX_INLINE_EDGES = 3 };

typedef struct hx_op {
  hx_future future;
  hx_op_kind kind;
  hx_device *device; // may be NULL for HX_OP_OWNED
  hx_queue *queue;   // NULL for the back end's choice; may be another device's, then only for order
  hx_share *share;   // of the client that issued it, on a node
  bool timed;
  bool reports;   // a launch or replay with an HX_ARG_REPORT
  bool prints;    // that report has a log
  bool polls;     // its kernels leave their long loops once that report tells of a failure
  bool is_parked; // the back end keeps it from the device for now
  hx_site site;
  size_t access_count;
  hx_access *accesses;
  union {
    struct {
      size_t box[3];          // bytes in a row, rows, slices; all zero for a plain range
      hx_future *source_read; // may be NULL; finishes with the operation, unless finished sooner
    } copy;
    struct {
      void *pattern;
      size_t pattern_size;
    } fill;
    struct {
      struct hx_kernel *kernel;
      hx_grid grid;
      hx_arg *args; // one for each of the kernel's parameters
    } launch;
    struct hx_recording *recording;
    struct hx_walk *walk;
    struct {
      // Called when every predecessor has finished, unless the operation has failed by then. The
      // owner then has the ranges to itself until it calls hx_op_done. NULL means no work.
      void (*start)(struct hx_op *op);
      void *owner;
      hx_future *source_read;
      hx_future **parts; // of a batch that this ends; it holds them, and cancelling reaches them
      size_t part_count;
    } owned;
  };

  // Results, set before hx_op_done.
  double duration;  // seconds, if `timed`
  uint64_t value;   // of the report
  hx_writer output; // what it printed, which goes to standard output when it finishes

  // For the back end, from `submit` until hx_op_done. They start zeroed, and `link` initialised.
  struct {
    hx_list link;
    void *lane, *event, *extra;
    uint64_t id;
    hx_error *error;
  } native;

  // The rest belongs to core.
  bool started, done;
  bool is_part;       // see hx_op_issue_part
  bool inherited;     // `failure` is a predecessor's
  bool is_public;     // it uses a published block on a node
  bool crosses;       // on its node it may wait for another node: a send, or what follows one there
  bool holds_up_peer; // on a node: a transfer waits for it
  bool unordered;     // an edge is missing for want of memory, so it fails
  bool keeps_output;
  bool has_tail_apart;   // its accesses and extra bytes are an allocation of their own
  bool is_upkeep;        // core's own: a barrier, new zeros, or a copy between an array's blocks
  bool carries_failures; // upkeep of a range that is spoilt in part: it copies the marks too
  bool is_with_previous; // a step of a recording that belongs to the same batch
  hx_future *model;      // the step that this repeats, and whose values it points to
  hx_error *cancelled;   // why
  hx_window *window;     // in which it has a place
  uint64_t admitted_at;  // when its share let it start
  hx_error *failure;
  size_t holds, unfinished; // edges that are holding; edges whose `from` has not finished
  size_t edge_count, edge_capacity;
  hx_edge *edges, inline_edges[HX_INLINE_EDGES];
  size_t seen_edge; // where its latest successor keeps its edge: finds one added twice
  uint64_t clock;   // if `timed`: when it began; once traced, when it ended
  uint64_t number;  // in the order of issue
  hx_list link, due;
} hx_op;

#define HX_EACH_ACCESS(access, op)                                                                 \
  for (hx_access *access = (op)->accesses; access < (op)->accesses + (op)->access_count; access++)

// What every operation takes. Functions accept NULL for none.
typedef struct hx_options {
  hx_future *const *after;
  size_t after_count;
  hx_queue *queue;
  hx_share *share;
  struct hx_batch *batch; // the operation is a part of that, and gives no future
  bool timed;
  bool keeps_output; // the issuer takes op->output, and nothing is printed here
} hx_options;

// For back ends, inside `submit`: the started operation that edge number `index` asks the device to
// wait for, or NULL if there is nothing to wait for.
static inline hx_op *hx_op_predecessor(const hx_op *op, size_t index) {
  hx_op *from = (hx_op *)op->edges[index].from;
  return from && !from->done ? from : NULL;
}

// The device, or the owner, has ended a started operation. Takes `error`. The consequences come at
// the next drain, so this never calls back into a back end. `op` may be gone after that drain.
void hx_op_done(hx_op *op, hx_error *error);

// Adds the seconds of the future's steps that are timed, and tells whether there are any.
bool hx_add_duration(const hx_future *future, double *seconds);

// The rest is for core.

// With one reference, zeroed accesses, and `extra` bytes at hx_op_extra. NULL without memory.
hx_op *hx_op_new(hx_runtime *runtime, hx_op_kind kind, hx_device *device, size_t access_count,
                 size_t extra);
static inline void *hx_op_extra(hx_op *op) {
  return op->accesses + op->access_count;
}
// Retains the block.
void hx_op_set_access(hx_op *op, size_t index, hx_block *block, size_t offset, size_t size,
                      hx_mode mode);
// Before issue: makes `op` wait for `from`. Want of memory fails the operation.
void hx_op_add_edge(hx_op *op, hx_future *from, hx_edge_kind kind, const hx_block *through);
// Orders the operation after all that it conflicts with. It starts at the next drain, if it can.
void hx_op_issue(hx_op *op, const hx_options *options);
// The same without any ordering or passing of failure, for a part of an HX_OP_OWNED.
void hx_op_issue_part(hx_op *op);
void hx_op_make_due(hx_op *op);
void hx_op_run_due(hx_op *op);
// Sees that an operation which has not started fails, whatever else it waits for.
void hx_op_doom(hx_op *op, hx_error *error);
// Fails every operation that has not started.
void hx_op_abandon_held(hx_runtime *runtime);
