#include "backend/opencl/turns.h"

#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#include "backend/lanes/lane.h"

enum { SEVERAL_FORMS = 0 };

// The launches of one kernel with one block on one queue.
typedef struct hx_cl_turn {
  uint64_t identity;
  size_t block[3];
  cl_command_queue queue;
  size_t form;   // of those that have not ended
  hx_mark *last; // or NULL; cheaper to keep than its event
  struct hx_cl_turn *next;
} turn;

uint64_t hx_cl_kernel_identity(const char *source, const char *symbol) {
  unsigned char key[crypto_shorthash_KEYBYTES] = {0}, hash[crypto_shorthash_BYTES];
  crypto_shorthash(hash, (const unsigned char *)symbol, strlen(symbol), key);
  memcpy(key, hash, sizeof hash);
  crypto_shorthash(hash, (const unsigned char *)source, strlen(source), key);
  uint64_t identity;
  memcpy(&identity, hash, sizeof identity);
  return identity;
}

static size_t form_of(const hx_grid *grid) {
  size_t width = hx_max(grid->items[0], hx_max(grid->items[1], grid->items[2]));
  return 2 * width + (grid->offset[0] || grid->offset[1] || grid->offset[2]);
}

static bool has_block(const turn *launches, const hx_grid *grid) {
  return memcmp(launches->block, grid->block, sizeof grid->block) == 0;
}

// Where no block is given, the driver may choose any.
static bool may_clash(const turn *launches, const hx_grid *grid) {
  return launches->form != form_of(grid) &&
         (!launches->block[0] || !grid->block[0] || has_block(launches, grid));
}

static turn *unlink_turn(turn **link) {
  turn *taken = *link;
  *link = taken->next;
  return taken;
}

static void free_turn(hx_cl_device *device, turn *launches) {
  hx_mark_release(&device->native, launches->last);
  free(launches);
}

static bool has_ended(const turn *launches) {
  cl_event event = launches->last ? launches->last->event : NULL;
  return !event || hx_cl_event_state(event) <= CL_COMPLETE;
}

// Leaves the launch's own turn first in the device's list.
hx_error *hx_cl_await_turn(hx_cl_work *work, uint64_t identity, const hx_grid *grid) {
  turn *own = NULL;
  cl_int status = CL_SUCCESS;
  for (turn **link = &work->device->turns; *link;) {
    turn *each = *link;
    bool is_same_kernel = each->identity == identity;
    bool is_own = is_same_kernel && each->queue == work->queue && has_block(each, grid);
    bool repeats = is_own && each->form == form_of(grid); // then the driver need not be asked
    if (!repeats && has_ended(each)) {
      free_turn(work->device, unlink_turn(link));
    } else if (is_own) {
      own = unlink_turn(link);
    } else {
      if (is_same_kernel && each->queue != work->queue && may_clash(each, grid) && !status)
        status = clEnqueueBarrierWithWaitList(work->queue, 1, (cl_event *)&each->last->event, NULL);
      link = &each->next;
    }
  }
  if (!own) {
    if (!(own = malloc(sizeof *own))) return hx_out_of_memory();
    *own = (turn){.identity = identity, .queue = work->queue, .form = form_of(grid)};
    memcpy(own->block, grid->block, sizeof own->block);
  }
  if (own->form != form_of(grid)) own->form = SEVERAL_FORMS;
  own->next = work->device->turns;
  work->device->turns = own;
  return hx_cl_error(work->device, status, "wait for another queue");
}

void hx_cl_note_turn(hx_cl_work *work) {
  turn *own = work->device->turns;
  work->mark->refs++;
  hx_mark_release(&work->device->native, own->last);
  own->last = work->mark;
}

void hx_cl_forget_turns(hx_cl_device *device) {
  while (device->turns) free_turn(device, unlink_turn(&device->turns));
}
