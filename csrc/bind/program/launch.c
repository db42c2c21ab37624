// k(range, ...): the range, the device, and the arguments.
#include "base/sizes.h"
#include "bind/group.h"
#include "bind/program/kernel.h"

enum { KERNEL = 1, RANGE, FIRST_ARGUMENT };

typedef struct {
  hx_grid grid;
  bool counts_blocks; // it was given as `grid`
  hxl_options options;
  hx_device *device; // of the option, whose userdata is on the stack
} range;

static void check_range(lua_State *L, bool valid, const char *problem) {
  if (!valid) hxl_bad_argument(L, RANGE, problem);
}

static void read_blocks(lua_State *L, range *range) {
  hx_grid *grid = &range->grid;
  size_t block[] = {1, 1, 1}, blocks[] = {1, 1, 1};
  unsigned block_dimensions = hxl_sizes_option(L, &range->options, "block", block);
  unsigned grid_dimensions = hxl_sizes_option(L, &range->options, "grid", blocks);
  if (grid_dimensions > 0) {
    check_range(L, grid->dimensions == 0, "give either the work-items or 'grid'");
    check_range(L, block_dimensions > 0, "'grid' needs 'block'");
    range->counts_blocks = true;
    grid->dimensions = (unsigned)hx_max(grid_dimensions, block_dimensions);
  }
  for (unsigned i = 0; i < 3 && block_dimensions > 0; i++) {
    check_range(L, block[i] > 0, "block: zero is out of range");
    grid->block[i] = block[i];
    if (range->counts_blocks && __builtin_mul_overflow(blocks[i], block[i], &grid->items[i]))
      grid->items[i] = SIZE_MAX;
  }
}

static void read_range(lua_State *L, range *range) {
  static const char *const keys[] = {HXL_COMMON_KEYS, "block",  "grid", "offset",
                                     "shared",        "device", NULL};
  hx_grid *grid = &range->grid;
  if (!lua_istable(L, RANGE)) {
    grid->items[grid->dimensions++] = hxl_to_size(L, RANGE, RANGE, "range");
    return;
  }
  hxl_sizes items = {grid->items, 0};
  range->options = hxl_read_options(L, RANGE, keys, &items);
  grid->dimensions = items.count;
  read_blocks(L, range);
  check_range(L, grid->dimensions > 0, "range: the number of work-items is missing");
  hxl_sizes_option(L, &range->options, "offset", grid->offset);
  grid->shared = hxl_size_option(L, &range->options, "shared", 0);
  if (hxl_push_option(L, &range->options, "device"))
    range->device =
        ((hxl_object *)hxl_check_option(L, &range->options, "device", HXL_DEVICE))->pointer;
}

hx_device *hxl_device_among(lua_State *L, int first, int count) {
  for (int index = first; index < first + count; index++) {
    const hxl_object *object = hxl_to_object(L, index);
    bool has_buffer = object && object->pointer &&
                      (object->class_id == HXL_BUFFER || object->class_id == HXL_VARIABLE);
    hx_device *device = has_buffer ? hx_buffer_home(object->pointer) : NULL;
    if (device) return device;
  }
  return NULL;
}

hx_device *hxl_choose(lua_State *L, hx_device *asked, const hx_queue *queue, hx_device *own,
                      int first, int count) {
  if (asked && queue && !hx_device_includes(queue->device, asked))
    hxl_refuse(L, "the queue is on device %s, but the launch is on %s", queue->device->id,
               asked->id);
  hx_device *device = asked ? asked : queue ? queue->device : own;
  if (!device) device = hxl_device_among(L, first, count);
  return device ? device : hxl_default_device(L);
}

static void *optional_field(lua_State *L, const char *key, hxl_class_id id) {
  if (!lua_istable(L, 1) || lua_getfield(L, 1, key) == LUA_TNIL) return NULL;
  return ((hxl_object *)hxl_check_option(L, &(hxl_options){.index = 1}, key, id))->pointer;
}

int hxl_choose_device(lua_State *L) {
  int count = lua_gettop(L) - 1;
  hx_device *asked = optional_field(L, "device", HXL_DEVICE);
  hx_device *device = hxl_choose(L, asked, optional_field(L, "queue", HXL_QUEUE), NULL, 2, count);
  const hx_group *group = hx_group_of(device);
  hxl_push_device(L, group && group->count == 1 ? hx_lead(device) : device);
  return 1;
}

// Appends the values of set_arg to the stack, and returns how many it appended.
static int push_presets(lua_State *L) {
  if (lua_getiuservalue(L, KERNEL, HXL_PRESET_ARGUMENTS) == LUA_TNIL) {
    lua_pop(L, 1);
    return 0;
  }
  int table = lua_gettop(L), count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    if (lua_tointeger(L, -2) > count) count = (int)lua_tointeger(L, -2);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  for (int i = 1; i <= count; i++) lua_rawgeti(L, table, i);
  lua_remove(L, table);
  return count;
}

static void check_count(lua_State *L, const hx_kernel *kernel, size_t count) {
  if (count < kernel->param_count) hxl_refuse_argument(L, kernel, count, "value expected");
  if (count > kernel->param_count)
    hxl_raise(L,
              hx_error_new(HX_E_ARGUMENT,
                           "bad argument #%zu to '%s' (too many arguments: %zu expected, got %zu)",
                           kernel->param_count + 2, kernel->name, kernel->param_count, count));
}

static void read_arguments(lua_State *L, hxl_arguments *arguments, bool values) {
  const hx_kernel *kernel = arguments->kernel;
  for (size_t i = 0; i < kernel->param_count; i++)
    if ((kernel->params[i].kind == HX_PARAM_VALUE) == values)
      hxl_read_argument(L, FIRST_ARGUMENT + (int)i, i, arguments);
}

// A part of a group's launch gets a window on each of its memory arguments.
typedef struct part {
  hxl_batch *batch;
  hx_bytes footprints;
} part;

// How lua/hpxcl/group/parts.lua packs what a part does to one argument. The runs follow it.
typedef struct footprint {
  size_t offset, size; // within the view; all of it if the size is SIZE_MAX
  size_t run_count;
} footprint;

static void narrow_arguments(lua_State *L, hxl_arguments *arguments, hx_bytes left) {
  for (size_t i = 0; i < arguments->kernel->param_count; i++) {
    hx_argument *argument = &arguments->list[i];
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all have been read
    if (argument->kind != HX_ARG_MEMORY) continue;
    const footprint *own = (const footprint *)left.data;
    check_range(
        L, left.size >= sizeof *own && own->run_count <= (left.size - sizeof *own) / sizeof(hx_run),
        "a footprint is missing");
    size_t size = sizeof *own + own->run_count * sizeof(hx_run);
    left = (hx_bytes){left.data + size, left.size - size};
    if (own->size == SIZE_MAX) continue;
    check_range(L, hx_fits(own->offset, own->size, argument->span.size), "a window does not fit");
    argument->span.offset += own->offset;
    argument->span.size = own->size;
    argument->runs = (const hx_run *)(own + 1);
    argument->run_count = own->run_count;
  }
}

static int launch(lua_State *L, const part *part) {
  const hxl_kernel *handle = hxl_check(L, KERNEL, HXL_KERNEL);
  check_range(L, !lua_isnone(L, RANGE), "value expected");
  int count = lua_gettop(L) - RANGE;
  if (count == 0) count = push_presets(L);
  hxl_future *future = hxl_begin(L, NULL);
  range range = {.grid.items = {1, 1, 1}};
  read_range(L, &range);

  const hx_queue *queue = hxl_resolve(L, &range.options)->queue;
  hx_device *own = handle->program.object.pointer ? handle->program.device : NULL;
  hx_kernel *kernel =
      hxl_load_kernel(L, KERNEL, hxl_choose(L, range.device, queue, own, FIRST_ARGUMENT, count));
  // Until the launch holds the build, the future does: Lua code may yet close the handle.
  future->kept = hx_future_retain(&kernel->build->future);
  check_count(L, kernel, (size_t)count);
  check_range(L, !range.counts_blocks || kernel->build->image.language == HX_CUDA_CPP,
              "'grid' is for CUDA C++ only");

  hxl_arguments arguments;
  arguments.handle = handle;
  arguments.kernel = kernel;
  arguments.push_results = NULL;
  arguments.value_bytes = 0;
  read_arguments(L, &arguments, true);
  hxl_attempt attempt = {.blamed = RANGE};
  range.options.core.batch = part ? part->batch->object.pointer : NULL;
  do {
    read_arguments(L, &arguments, false);
    if (part && part->footprints.size > 0) narrow_arguments(L, &arguments, part->footprints);
  } while (hxl_retry(L, &attempt,
                     hx_launch(kernel, &range.grid, arguments.list, (size_t)count,
                               hxl_resolve(L, &range.options), hxl_slot(future))));
  if (part) part->batch->push_results = arguments.push_results;
  hx_future_release(future->kept);
  future->kept = NULL;
  future->push_results = arguments.push_results;
  lua_settop(L, FIRST_ARGUMENT + count);
  return 1;
}

int hxl_launch(lua_State *L) {
  return launch(L, NULL);
}

// The caller keeps the first two alive.
int hxl_add_part(lua_State *L) {
  part part = {.batch = hxl_check(L, 1, HXL_BATCH), .footprints = hxl_check_bytes(L, 2)};
  lua_rotate(L, 1, -2);
  lua_pop(L, 2);
  launch(L, &part);
  return 0;
}
