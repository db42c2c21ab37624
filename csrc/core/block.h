// A block is one allocation on one device, or on the host. It is the unit of ordering and of
// failure. Operations hold references, so a block is idle by the time it is pooled or freed.
#pragma once

#include "base/lapse.h"
#include "base/ranges.h"
#include "core/device.h"

// Something that a back end keeps for a block, such as a view of it, or the pinning of a host
// block. It survives pooling, and is released before the memory is.
typedef struct hx_attachment {
  struct hx_attachment *next;
  hx_device *device;
  void (*release)(struct hx_attachment *attachment);
} hx_attachment;

typedef struct hx_block {
  hx_device *device;
  size_t capacity; // never zero, unless borrowed
  void *memory;    // the host address, or the back end's handle
  hx_attachment *attachments;
  bool zeroed;          // set by `allocate` if the memory is known to be zero
  bool borrowed;        // not from `allocate`, and never pooled: do not pin it
  bool published;       // other scripts write it too, so its node keeps the record of failures
  bool is_global;       // a program's variable, whose `memory` is NULL until it is reached
  hx_future *allocated; // set by a back end that learns only later whether `allocate` worked
  hx_anchor owner;      // of borrowed memory
  bool is_sparse;       // see hx_block_reserve
  hx_ranges touched;    // of such a block
  size_t base;          // where it begins in its array
  int pins;             // recordings that work on it

  int refs;
  bool orphan;           // no buffer owns it
  hx_tree reads, writes; // the claims of unfinished operations
  hx_ranges failures;    // what failed operations were to write

  // While it is pooled.
  hx_list link, by_age;
  uint64_t pooled_at;
  hx_lapse lapse;
} hx_block;

// Host blocks of at least this size begin and end on page boundaries and share no page.
#define HX_PAGED_SIZE ((size_t)64 << 10)
// Enough for any vector type, so a CPU's driver works on host memory in place and not on a copy.
#define HX_HOST_ALIGNMENT 128

// Never waits. The contents are undefined unless `zeroed` is set.
hx_error *hx_block_new(hx_device *device, size_t size, hx_block **block);
// Wraps memory that something else owns. `owner` is released with the block, or at once on failure.
hx_error *hx_block_borrow(hx_device *device, void *memory, size_t size, hx_anchor owner,
                          hx_block **block);

// Addresses on the host, which count as borrowed. They read as zeros, and only what is touched
// takes memory, so there may be more than the machine has.
hx_error *hx_block_reserve(hx_device *host, size_t size, hx_block **block);
// Before such a block is written there. Any other has its memory already.
hx_error *hx_block_touch(hx_block *block, size_t offset, size_t size);

// Its node has turned out to have no room for it.
static inline bool hx_block_is_refused(const hx_block *block) {
  return block->allocated && block->allocated->error;
}

// Where the host can read and write the block, or NULL if only its device can.
char *hx_block_address(const hx_block *block);

static inline hx_block *hx_block_retain(hx_block *block) {
  block->refs++;
  return block;
}
// Accepts NULL.
void hx_block_release(hx_block *block);
// Moves the block between the runtime's counts of owned and of orphaned bytes.
void hx_block_set_orphan(hx_block *block, bool orphan);
