#include "core/loan.h"

#include <stdlib.h>

#include "core/runtime.h"

// Sleeps of a millisecond, since a clock would run on while the whole process is stalled. A loan
// that takes longer is to a peer that does not read, and is not asked again.
enum { PATIENCE = 100 };

struct hx_loan {
  hx_job job;
  hx_list link;
  hx_runtime *runtime;
  hx_block *block; // NULL once recalled
  atomic_bool returned;
};

static void end_loan(hx_job *job) {
  hx_loan *loan = HX_CONTAINER(job, hx_loan, job);
  hx_list_remove(&loan->link);
  hx_block_release(loan->block);
  free(loan);
}

hx_loan *hx_block_lend(hx_block *block) {
  hx_loan *loan = malloc(sizeof *loan);
  if (!loan) return NULL;
  hx_device *device = block->device;
  *loan = (hx_loan){.job.run = end_loan, .runtime = device->runtime, .block = block};
  hx_block_retain(block);
  hx_list_init(&loan->link);
  hx_list_append(&device->loans, &loan->link);
  return loan;
}

void hx_loan_return(hx_loan *loan) {
  atomic_store(&loan->returned, true);
  hx_runtime_post(loan->runtime, &loan->job);
}

void hx_loans_recall(hx_device *device) {
  int sleeps = 0;
  HX_EACH (link, &device->loans) {
    hx_loan *loan = HX_CONTAINER(link, hx_loan, link);
    if (!loan->block->orphan) continue;
    hx_list_remove(link);
    for (; !atomic_load(&loan->returned) && sleeps < PATIENCE; sleeps++) uv_sleep(1);
    if (!atomic_load(&loan->returned)) continue;
    hx_block_release(loan->block);
    loan->block = NULL;
  }
}
