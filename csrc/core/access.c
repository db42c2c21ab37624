#include "core/access.h"

// Past this a failed box spoils the gaps between its rows too, so that the record stays small.
enum { MOST_FAILED_ROWS = 1 << 16 };

static hx_tree *tree_of(const hx_access *access) {
  return access->mode & HX_WRITE ? &access->block->writes : &access->block->reads;
}

// A write stands in for the accesses that it covers: whatever conflicts with them conflicts with
// it. That keeps the trees small and the edges few.
static void follow(hx_access *access, hx_tree *earlier) {
  size_t begin = access->offset, end = begin + access->size;
  hx_interval *next = hx_tree_first(earlier, begin, end);
  while (next) {
    hx_interval *found = next;
    next = hx_tree_next(found, begin, end);
    hx_op *from = HX_CONTAINER(found, hx_access, interval)->op;
    if (from == access->op) continue;
    hx_op_add_edge(access->op, &from->future, HX_EDGE_DATA, access->block);
    bool covered = found->begin >= begin && found->end <= end;
    if (covered && (access->mode & HX_WRITE) && !access->op->unordered)
      hx_tree_remove(earlier, found);
  }
}

void hx_accesses_enter(hx_op *op) {
  for (hx_access *access = op->accesses; access < op->accesses + op->access_count; access++) {
    if (access->size == 0) continue;
    follow(access, &access->block->writes);
    if (access->mode & HX_WRITE) follow(access, &access->block->reads);
    access->interval.begin = access->offset;
    access->interval.end = access->offset + access->size;
    hx_tree_insert(tree_of(access), &access->interval);
  }
}

void hx_accesses_leave(hx_op *op) {
  for (hx_access *access = op->accesses; access < op->accesses + op->access_count; access++)
    hx_tree_remove(tree_of(access), &access->interval);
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
  for (hx_access *access = op->accesses; access < op->accesses + op->access_count; access++) {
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
  for (hx_access *access = op->accesses; access < op->accesses + op->access_count; access++) {
    if (!(access->mode & HX_WRITE)) continue;
    bool node_knows = access->block->published && op->started;
    if (op->failure ? !node_knows : near_failure(access)) record(access, op->failure);
  }
}
