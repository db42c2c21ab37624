#include "core/coherence.h"

#include "backend/backend.h"
#include "base/sizes.h"
#include "core/transfer.h"

// The host block or a piece.
typedef struct {
  hx_buffer *array;
  hx_block *block;
  hx_ranges *stale;
  size_t begin, end;
} holder;

static holder host_holder(hx_buffer *array) {
  return (holder){array, array->block, &array->stale, 0, array->size};
}

static holder piece_holder(hx_piece *piece) {
  return (holder){piece->array, piece->block, &piece->stale, piece->extent.begin,
                  hx_min(piece->extent.end, piece->array->size)};
}

static holder holder_of(hx_buffer *array, const hx_block *block) {
  return block == array->block ? host_holder(array) : piece_holder(hx_piece_of(array, block));
}

static void set_range(hx_buffer *array, hx_ranges *set, size_t begin, size_t end, bool is_in) {
  if (is_in)
    hx_ranges_add(set, begin, end, NULL);
  else
    hx_ranges_remove(set, begin, end);
  array->has_lost_track |= set->incomplete;
}

// Lower is nearer. Between two nodes the data need not pass through this machine.
enum { SAME_DEVICE, SAME_BUS, HOST, NEXT_NODE, OTHER_BUS, NETWORK, LOST, DISTANCES };

static int distance(const hx_block *source, hx_device *to) {
  hx_device *from = source->device;
  bool from_remote = from->backend->is_remote;
  if (from->lost || hx_block_is_refused(source)) return LOST;
  if (from == from->runtime->host) return HOST;
  if (from == to) return SAME_DEVICE;
  if (hx_can_copy(to, from)) return from_remote ? NEXT_NODE : SAME_BUS;
  return from_remote ? NETWORK : OTHER_BUS;
}

static size_t first_boundary(const hx_tree *tree, size_t begin, size_t end) {
  for (hx_interval *next = hx_tree_first(tree, begin, end); next;
       next = hx_tree_next(next, begin, end))
    end = hx_min(end, next->begin > begin ? next->begin : next->end);
  return end;
}

// Takes `op`, which is to write those bytes of the array in `to`.
static hx_error *issue_upkeep(hx_op *op, hx_block *to, size_t begin, size_t end) {
  if (!op) return hx_out_of_memory();
  hx_op_set_access(op, 0, to, begin - to->base, end - begin, HX_WRITE);
  op->is_upkeep = true;
  hx_op_issue(op, NULL);
  hx_future_release(&op->future);
  return NULL;
}

// A copy that has started fails as a whole, so it is cut wherever a failure could begin or end.
// That also lets each stretch go as soon as its own writer has finished. The rows of a box are too
// many for that, and are left to the copy's `carries_failures`.
static hx_error *copy_in_stretches(holder to, hx_block *from, size_t begin, size_t end) {
  hx_error *error = hx_block_touch(to.block, begin, end - begin);
  while (begin < end && !error) {
    size_t at = begin - from->base;
    size_t cut = first_boundary(&from->failures.tree, at, end - from->base);
    size_t size = hx_claims_boundary(&from->writes, at, cut) - at;
    hx_op *op = hx_transfer_new(from->device->runtime, to.block->device, from->device);
    if (op) hx_op_set_access(op, 1, from, at, size, HX_READ);
    if (!(error = issue_upkeep(op, to.block, begin, begin + size)))
      set_range(to.array, to.stale, begin, begin + size, false);
    begin += size;
  }
  return error;
}

// Copies what is stale in `to` and current in `from`.
static hx_error *fetch_from(holder to, holder from, size_t begin, size_t end) {
  hx_error *error = NULL;
  begin = hx_max(begin, from.begin);
  end = hx_min(end, from.end);
  for (size_t stale_end = end; !error && hx_ranges_first(to.stale, &begin, &stale_end);
       stale_end = end) {
    size_t current_end = stale_end;
    bool is_there = hx_ranges_gap(from.stale, &begin, &current_end);
    if (is_there) error = copy_in_stretches(to, from.block, begin, current_end);
    begin = is_there ? current_end : stale_end;
  }
  return error;
}

static hx_error *fetch_zeros(holder to, size_t begin, size_t end) {
  static const uint32_t zero = 0;
  hx_device *device = to.block->device;
  hx_error *error = NULL;
  for (size_t stop = end; !error && hx_ranges_first(&to.array->zeros, &begin, &stop); stop = end) {
    size_t at = begin, stale_end = stop;
    for (; !error && hx_ranges_first(to.stale, &at, &stale_end); at = stale_end, stale_end = stop) {
      hx_op *op = hx_op_new(device->runtime, HX_OP_FILL, device, 1, 0);
      if (!op) return hx_out_of_memory();
      op->fill.pattern = (void *)&zero;
      op->fill.pattern_size = (at | stale_end) % sizeof zero == 0 ? sizeof zero : 1;
      error = issue_upkeep(op, to.block, at, stale_end);
      set_range(to.array, to.stale, at, stale_end, false);
    }
    begin = stop;
  }
  return error;
}

// Data comes from the node that wrote it if it can: another may still be fetching it, or fail to.
static hx_error *fetch_at_distance(holder to, size_t begin, size_t end, int near,
                                   bool from_writers) {
  HX_EACH_PIECE (piece, to.array, begin, end) {
    holder from = piece_holder(piece);
    if (from.block == to.block || distance(from.block, to.block->device) != near) continue;
    if (from_writers) from.stale = &piece->foreign;
    hx_error *error = fetch_from(to, from, begin, end);
    if (error) return error;
  }
  return NULL;
}

hx_error *hx_span_fetch(hx_span span, hx_block *block) {
  if (span.buffer->device) return NULL;
  holder to = holder_of(span.buffer, block);
  size_t begin = span.offset, end = begin + span.size;
  hx_error *error = NULL;
  for (int near = 0; near < DISTANCES && !error && hx_ranges_find(to.stale, begin, end); near++) {
    if (near == SAME_DEVICE) error = fetch_zeros(to, begin, end);
    if (near == HOST) error = fetch_from(to, host_holder(to.array), begin, end);
    if (near == NEXT_NODE || near == NETWORK) error = fetch_at_distance(to, begin, end, near, true);
    if (!error) error = fetch_at_distance(to, begin, end, near, false);
  }
  return error;
}

hx_error *hx_span_bring_home(hx_span span) {
  hx_block *block;
  hx_error *error = hx_span_reserve(span, span.buffer->runtime->host, &block, &(bool){false});
  return error ? error : hx_span_fetch(span, block);
}

// A refused piece holds only failures, which must not take the place of what others have.
static void prefer_others(hx_piece *refused) {
  holder own = piece_holder(refused);
  HX_EACH_PIECE (piece, own.array, own.begin, own.end) {
    if (hx_block_is_refused(piece->block)) continue;
    holder other = piece_holder(piece);
    size_t begin = hx_max(own.begin, other.begin), end = hx_min(own.end, other.end);
    for (size_t stop = end; hx_ranges_gap(other.stale, &begin, &stop); begin = stop, stop = end)
      set_range(own.array, own.stale, begin, stop, true);
  }
}

hx_error *hx_piece_hand_over(hx_piece *piece, hx_piece *heir) {
  if (hx_block_is_refused(piece->block)) prefer_others(piece);
  if (piece->array->has_lost_track) return hx_out_of_memory();
  holder to = heir ? piece_holder(heir) : host_holder(piece->array);
  return fetch_from(to, piece_holder(piece), to.begin, to.end);
}

static hx_error *discard(hx_block *block, size_t begin, size_t end) {
  hx_device *device = block->device;
  return issue_upkeep(hx_op_new(device->runtime, HX_OP_DISCARD, device, 1, 0), block, begin, end);
}

hx_error *hx_span_clear_stale(hx_span span, hx_block *block) {
  if (span.buffer->device || !block->failures.tree.root || block->device->lost) return NULL;
  const hx_ranges *stale = holder_of(span.buffer, block).stale;
  size_t begin = span.offset, end = begin + span.size;
  hx_error *error = NULL;
  for (size_t stop = end; !error && hx_ranges_first(stale, &begin, &stop); begin = stop, stop = end)
    if (hx_ranges_find(&block->failures, begin - block->base, stop - block->base))
      error = discard(block, begin, stop);
  return error;
}

void hx_span_wrote(hx_span span, const hx_block *block, hx_device *writer) {
  hx_buffer *array = span.buffer;
  array->runtime->fixed_writes += array->fixed;
  if (array->next_write) {
    hx_future_finish(array->next_write, NULL);
    hx_future_release(array->next_write);
    array->next_write = NULL;
  }
  if (array->device) return;
  if (array->sharer != writer) array->sharer = NULL;
  size_t begin = span.offset, end = begin + span.size;
  if (array->zeros.tree.root) set_range(array, &array->zeros, begin, end, false);
  set_range(array, &array->stale, begin, end, block != array->block);
  HX_EACH_PIECE (piece, array, begin, end) {
    size_t low = hx_max(begin, piece->extent.begin), high = hx_min(end, piece->extent.end);
    set_range(array, &piece->stale, low, high, piece->block != block);
    if (piece->block->device->backend->is_remote)
      set_range(array, &piece->foreign, low, high, piece->block != block);
  }
}

void hx_span_arrived(hx_span span, const hx_block *block) {
  if (span.buffer->device) return;
  hx_ranges *stale = holder_of(span.buffer, block).stale;
  set_range(span.buffer, stale, span.offset, span.offset + span.size, false);
}

hx_error *hx_span_forget(hx_span span) {
  size_t begin = span.offset, end = begin + span.size;
  HX_EACH_PIECE (piece, span.buffer, begin, end) {
    hx_block *block = piece->block;
    if (block->device->lost || (!block->writes.root && !block->failures.tree.root)) continue;
    hx_error *error =
        discard(block, hx_max(begin, piece->extent.begin), hx_min(end, piece->extent.end));
    if (error) return error;
  }
  hx_span_wrote(span, NULL, NULL);
  return NULL;
}

// How many bytes from the span's start on are current there.
static size_t current_length(holder place, hx_span span) {
  size_t begin = span.offset, end = hx_min(begin + span.size, place.end);
  if (begin < place.begin || end <= begin) return 0;
  return hx_ranges_first(place.stale, &begin, &end) ? begin - span.offset : end - span.offset;
}

static bool is_current(holder place, hx_span span) {
  return current_length(place, span) == span.size;
}

// The nearest place that has the span's first `least` bytes, and how many it has. Else the host.
static hx_device *nearest(hx_span span, size_t least, hx_device *destination, size_t *length) {
  hx_device *best = span.buffer->runtime->host;
  *length = current_length(host_holder(span.buffer), span);
  int shortest = *length >= least ? HOST : LOST;
  HX_EACH_PIECE (piece, span.buffer, span.offset, span.offset + 1) {
    int far = distance(piece->block, destination);
    size_t own = current_length(piece_holder(piece), span);
    if (far >= shortest || own < least) continue;
    best = piece->block->device;
    shortest = far;
    *length = own;
  }
  return best;
}

hx_device *hx_span_source(hx_span span, hx_device *destination) {
  if (span.buffer->device) return span.buffer->device;
  // Data that goes to the host may as well become current there.
  if (destination == destination->runtime->host) return destination;
  return nearest(span, span.size, destination, &(size_t){0});
}

hx_device *hx_span_first_source(hx_span *span, hx_device *destination) {
  if (span->buffer->device) return span->buffer->device;
  size_t begin = span->offset, end = begin + span->size, length;
  bool has_zeros = hx_ranges_first(&span->buffer->zeros, &begin, &end);
  if (has_zeros) span->size = (begin == span->offset ? end : begin) - span->offset;
  if (has_zeros && begin == span->offset) return NULL;
  hx_device *source = nearest(*span, 1, destination, &length);
  if (length > 0) span->size = length;
  return source;
}

hx_device *hx_span_place(hx_span span, hx_device *preferred) {
  hx_buffer *array = span.buffer;
  if (array->device) return array->device;
  hx_device *found = NULL;
  HX_EACH_PIECE (piece, array, span.offset, span.offset + span.size) {
    hx_device *device = piece->block->device;
    if (device->lost || !is_current(piece_holder(piece), span)) continue;
    if (device == preferred) return device;
    found = device;
  }
  if (!is_current(host_holder(array), span)) return found;
  bool is_quicker = found && !found->backend->is_remote && span.size >= HX_MIB;
  return is_quicker && preferred != array->runtime->host ? found : NULL;
}

void *hx_span_address(hx_span span, hx_mode mode) {
  hx_buffer *array = span.buffer;
  hx_block *block = array->block;
  size_t begin = span.offset, end = begin + span.size;
  if (array->device || array->has_lost_track || block->failures.incomplete ||
      hx_claims_overlap(&block->writes, begin, end) ||
      hx_ranges_find(&block->failures, begin, end) ||
      ((mode & HX_READ) && hx_ranges_find(&array->stale, begin, end)) ||
      ((mode & HX_WRITE) && hx_claims_overlap(&block->reads, begin, end)))
    return NULL;
  hx_error *no_room = mode & HX_WRITE ? hx_block_touch(block, begin, span.size) : NULL;
  if (no_room) {
    hx_error_release(no_room);
    return NULL;
  }
  if (mode & HX_WRITE) hx_span_wrote(span, block, NULL);
  return (char *)block->memory + begin;
}

static void remove_current(hx_ranges *set, holder place) {
  for (size_t begin = place.begin, end = place.end; hx_ranges_gap(place.stale, &begin, &end);
       begin = end, end = place.end)
    hx_ranges_remove(set, begin, end);
}

// Sets `lacking` to the parts of the span that are not current on that device.
static void find_lacking(hx_span span, const hx_device *place, hx_ranges *lacking) {
  size_t begin = span.offset, end = begin + span.size;
  hx_ranges_add(lacking, begin, end, NULL);
  if (hx_uses_host_block(place)) remove_current(lacking, host_holder(span.buffer));
  HX_EACH_PIECE (piece, span.buffer, begin, end)
    if (piece->block->device == place) remove_current(lacking, piece_holder(piece));
}

size_t hx_span_missing(hx_span span, const hx_device *place) {
  if (span.buffer->device) return 0;
  hx_ranges lacking = {0};
  find_lacking(span, place, &lacking);
  HX_EACH_RANGE (zeros, &span.buffer->zeros) hx_ranges_remove(&lacking, zeros->begin, zeros->end);
  size_t bytes = hx_ranges_size(&lacking);
  hx_ranges_clear(&lacking);
  return bytes;
}

bool hx_span_held(hx_span span, const hx_device *place) {
  hx_ranges lacking = {0};
  find_lacking(span, place, &lacking);
  size_t here = hx_ranges_size(&lacking);
  remove_current(&lacking, host_holder(span.buffer));
  HX_EACH_PIECE (piece, span.buffer, span.offset, span.offset + span.size)
    remove_current(&lacking, piece_holder(piece));
  size_t everywhere = hx_ranges_size(&lacking);
  hx_ranges_clear(&lacking);
  if (hx_uses_host_block(place)) return here == everywhere;
  return !place->lost && here == everywhere && (here < span.size || span.size == 0);
}
