#include "core/access.h"

#include "base/sizes.h"

// Past this a failed box spoils the gaps between its rows too, so that the record stays small.
enum { MOST_FAILED_ROWS = 1 << 16 };

static hx_tree *tree_of(const hx_access *access) {
  return access->mode & HX_WRITE ? &access->block->writes : &access->block->reads;
}

void hx_accesses_enter(hx_op *op) {
  HX_EACH_ACCESS (access, op) {
    if (access->size == 0) continue;
    hx_claims_follow(&access->block->writes, access);
    if (access->mode & HX_WRITE) hx_claims_follow(&access->block->reads, access);
    hx_claims_add(tree_of(access), access);
  }
}

void hx_accesses_leave(hx_op *op) {
  HX_EACH_ACCESS (access, op) hx_claims_remove(tree_of(access), access);
}

// A plain range is one row.
static size_t row_count(const hx_access *access) {
  return access->row_pitch ? access->op->copy.box[1] * access->op->copy.box[2] : 1;
}

static void find_row(const hx_access *access, size_t row, size_t *begin, size_t *end) {
  *begin = access->offset;
  *end = *begin + access->size;
  if (!access->row_pitch) return;
  const size_t *box = access->op->copy.box;
  *begin += row % box[1] * access->row_pitch + row / box[1] * access->slice_pitch;
  *end = *begin + box[0];
}

static bool near_failure(const hx_access *access) {
  const hx_ranges *failures = &access->block->failures;
  return failures->tree.root &&
         hx_ranges_find(failures, access->offset, access->offset + access->size);
}

hx_error *hx_accesses_failure(const hx_op *op) {
  if (op->carries_failures) return NULL;
  HX_EACH_ACCESS (access, op) {
    if (!(access->mode & HX_READ)) continue;
    if (access->block->failures.incomplete) return hx_out_of_memory();
    if (!near_failure(access)) continue;
    for (size_t row = 0, begin, end; row < row_count(access); row++) {
      find_row(access, row, &begin, &end);
      hx_range_entry *failed = hx_ranges_find(&access->block->failures, begin, end);
      if (failed) return failed->error;
    }
  }
  return NULL;
}

bool hx_accesses_can_carry(const hx_op *op) {
  if (!op->is_upkeep || op->access_count != 2) return false;
  const hx_access *from = &op->accesses[1];
  size_t begin = from->offset, end = begin + from->size;
  return hx_ranges_gap(&from->block->failures, &begin, &end);
}

static void carry_failures(const hx_access *to, const hx_access *from) {
  const hx_ranges *failures = &from->block->failures;
  size_t at = from->offset, end = at + from->size, shift = to->offset - from->offset;
  for (hx_range_entry *failed; (failed = hx_ranges_find(failures, at, end));) {
    size_t begin = hx_max(at, failed->interval.begin);
    at = hx_min(end, failed->interval.end);
    hx_ranges_add(&to->block->failures, begin + shift, at + shift, failed->error);
  }
  to->block->failures.incomplete |= failures->incomplete;
}

static void record(const hx_access *access, hx_error *failure) {
  hx_ranges *failures = &access->block->failures;
  if (failure && row_count(access) > MOST_FAILED_ROWS) {
    hx_ranges_add(failures, access->offset, access->offset + access->size, failure);
    return;
  }
  for (size_t row = 0, begin, end; row < row_count(access); row++) {
    find_row(access, row, &begin, &end);
    if (failure)
      hx_ranges_add(failures, begin, end, failure);
    else
      hx_ranges_remove(failures, begin, end);
  }
}

void hx_accesses_record(const hx_op *op) {
  HX_EACH_ACCESS (access, op) {
    if (!(access->mode & HX_WRITE)) continue;
    if (access->block->is_global && !access->block->memory) continue;
    bool node_knows = access->block->published && op->started;
    if (op->failure ? !node_knows : near_failure(access)) record(access, op->failure);
  }
  if (op->carries_failures && !op->failure) carry_failures(&op->accesses[0], &op->accesses[1]);
}
