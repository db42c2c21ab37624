// Moving the elements of strided views, and b:copy().
//
// A walk happens where the strided data is, and only packed data travels. So a move is at most a
// walk into packed memory, a plain copy, and a walk out of it.
#include "bind/data/element.h"
#include "bind/data/view.h"
#include "bind/group.h"
#include "bind/program/program.h"
#include "core/coherence.h"
#include "core/record.h"
#include "core/walk/walk.h"

static const char programs_key = 0;

// Pushes the program for those units, of which each state makes one.
static hx_program *push_program(lua_State *L, hx_walk_units units) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &programs_key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &programs_key);
  }
  lua_Integer key = units.to << 8 | units.from;
  if (lua_rawgeti(L, -1, key) == LUA_TNIL) {
    lua_pop(L, 1);
    hxl_object *object = hxl_new(L, HXL_PROGRAM);
    hx_runtime *runtime = hxl_runtime(L);
    hx_source source = {.language = HX_OPENCL_C, .text = hx_walk_source(units)};
    if (!source.text) hxl_raise(L, hx_out_of_memory());
    hxl_must(L, hx_program_new(runtime, &source, (hx_program **)&object->pointer));
    lua_pushvalue(L, -1);
    lua_rawseti(L, -3, key);
  }
  lua_remove(L, -2);
  return hxl_check_pointer(L, -1, HXL_PROGRAM);
}

int hxl_walk_program(lua_State *L) {
  hx_strided to = {.layout = hx_layout_flat(1), .type = hxl_check_type(L, 1)}, from = to;
  from.type = hxl_check_type(L, 2);
  luaL_argcheck(L, hx_can_convert(to.type, from.type), 2, "no such conversion");
  push_program(L, hx_walk_plan(&to, &from).units);
  return 1;
}

// Blocks until it is built. The future that it pushes keeps it alive.
static hx_kernel *push_kernel(lua_State *L, hx_walk_units units, hx_device *device) {
  hx_kernel *kernel = hxl_push_only_kernel(L, push_program(L, units), device);
  lua_remove(L, -2);
  hxl_must(L, hx_walk_check_kernel(units, kernel));
  return kernel;
}

void hxl_place_recorded_walks(lua_State *L) {
  const hx_recording *recording = hxl_runtime(L)->recording;
  for (size_t i = 0; recording->device && i < recording->step_count; i++) {
    hx_op *step = recording->steps[i];
    if (step->kind != HX_OP_WALK) continue;
    hx_walk_step_on(step, push_kernel(L, step->walk->units, hx_step_device(recording, step)));
    lua_pop(L, 1);
  }
}

// Pushes a view of the same elements, or of as many from `offset` as `shape` has, in that shape.
// Nothing but this file can close it.
static hxl_view *push_own(lua_State *L, hxl_part part, const hx_layout *shape, int blamed) {
  hxl_view *own = hxl_new(L, HXL_BUFFER);
  const hxl_view *view = hxl_check_strided(L, part.index);
  hx_layout layout = view->layout;
  hx_span span = hxl_span(view);
  if (!view->is_strided) {
    layout = *shape;
    hx_layout_pack(&layout);
    span = hxl_check_part(L, part.index, part.offset, hx_layout_count(shape), blamed);
  }
  hxl_view_init(own, hx_buffer_retain(span.buffer), view->type);
  hxl_view_set_layout(own, &layout);
  own->offset = span.offset;
  own->is_view = true;
  return own;
}

static const hxl_view *view_at(lua_State *L, int index) {
  return hxl_check_strided(L, index);
}

static hx_strided strided_at(lua_State *L, int index) {
  const hxl_view *view = view_at(L, index);
  return (hx_strided){hxl_span(view), view->layout, view->type};
}

// The device or the group that has it, or NULL for a plain array.
static hx_device *keeper_of(const hxl_view *view) {
  const hx_buffer *buffer = view->object.pointer;
  return buffer->group ? buffer->group : buffer->device;
}

// Where to work on the data: its device, or NULL for the host. Pushes what keeps that alive. In a
// recording, arrays are wherever it will run.
static hx_device *push_place(lua_State *L, int index, hx_device *preferred) {
  hx_span span = hxl_span(view_at(L, index));
  hx_device *place = keeper_of(view_at(L, index));
  if (!place)
    place = hx_is_recording(span.buffer->runtime) ? preferred : hx_span_place(span, preferred);
  if (place) hxl_push_device(L, place);
  return place;
}

// Each operation becomes a further step of the future.
typedef struct outcome {
  hxl_options *options;             // may be NULL, as may the futures
  hxl_future *future, *source_read; // the second only with the first
} outcome;

static void walk_at(lua_State *L, int to, int from, bool repeats, hx_device *place,
                    outcome outcome) {
  bool is_part = outcome.options && outcome.options->core.batch;
  hx_kernel *kernel = NULL;
  hx_future *step = NULL;
  hxl_attempt attempt = {0};
  hx_error *error = NULL;
  do {
    hx_strided target = strided_at(L, to), source = strided_at(L, from);
    if (repeats) source.layout = target.layout;
    for (unsigned axis = 0; repeats && axis < source.layout.rank; axis++)
      source.layout.stride[axis] = 0;
    if (place && !kernel && (is_part || !hx_is_recording(hxl_runtime(L)))) {
      kernel = push_kernel(L, hx_walk_plan(&target, &source).units, place);
      view_at(L, to), view_at(L, from); // a finalizer may have resized their buffers
    }
    error = hx_walk_issue(&target, &source, kernel,
                          outcome.options ? hxl_resolve(L, outcome.options) : NULL,
                          outcome.future ? &step : NULL);
  } while (hxl_retry(L, &attempt, error));
  if (outcome.future) hx_steps_add(hxl_slot(outcome.future), step);
}

static int push_stretch(lua_State *L, int index, unsigned axis, size_t first, size_t end) {
  hx_layout layout = view_at(L, index)->layout;
  hxl_view *stretch = push_own(L, (hxl_part){index, 0}, &layout, 1);
  layout.length[axis] = end - first;
  stretch->offset += first * layout.stride[axis] * stretch->type->size;
  hxl_view_set_layout(stretch, &layout);
  return lua_gettop(L);
}

static unsigned slowest_axis(const hx_layout *layout) {
  unsigned slowest = 0;
  for (unsigned axis = 1; axis < layout->rank; axis++)
    if (layout->length[axis] > 1 &&
        (layout->length[slowest] == 1 || layout->stride[axis] > layout->stride[slowest]))
      slowest = axis;
  return slowest;
}

// Cut so, no two members write within one range.
static void walk_on_group(lua_State *L, int to, int from, bool repeats, hx_group *group,
                          outcome outcome) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  hxl_options parts = {.core.batch = hxl_push_batch(L, group)};
  int top = lua_gettop(L);
  unsigned axis = slowest_axis(&view_at(L, to)->layout);
  size_t count = view_at(L, to)->layout.length[axis];
  for (size_t i = 0, first = 0, end; i < group->count; i++, first = end) {
    if ((end = hx_group_cut(group, i, count)) <= first) continue;
    int target = push_stretch(L, to, axis, first, end);
    int source = repeats ? from : push_stretch(L, from, axis, first, end);
    walk_at(L, target, source, repeats, group->members[i].device,
            (struct outcome){.options = &parts});
    hxl_drop_views(L, top);
  }
  hxl_future step = {0};
  hxl_end_batch(L, top, outcome.options, outcome.future ? &step : NULL);
  if (outcome.future) hx_steps_add(hxl_slot(outcome.future), step.object.pointer);
  hxl_release(lua_touserdata(L, top));
}

// Between views of one shape that do not overlap. `repeats` takes one element for every place.
static void walk(lua_State *L, int to, int from, bool repeats, hx_device *place, outcome outcome) {
  if (hx_group_of(place))
    walk_on_group(L, to, from, repeats, hx_group_of(place), outcome);
  else
    walk_at(L, to, from, repeats, place, outcome);
  if (outcome.source_read)
    outcome.source_read->object.pointer = hx_future_retain(outcome.future->object.pointer);
}

void hxl_walk(lua_State *L, int to, int from, hx_device *device, hxl_options *options,
              hxl_future *future) {
  walk(L, to, from, false, device, (outcome){options, future, NULL});
}

void hxl_drop_views(lua_State *L, int top) {
  for (; lua_gettop(L) > top; lua_pop(L, 1))
    if (hxl_test(L, -1, HXL_BUFFER)) hxl_release(lua_touserdata(L, -1));
}

// Pushes packed memory that has the shape of the view at `like`, and returns its index.
static int push_packed(lua_State *L, int like, hx_device *place) {
  hxl_push_shaped(L, place, view_at(L, like)->type, view_at(L, like)->layout, false);
  return lua_gettop(L);
}

static void move(lua_State *L, int to, int from, bool goes_home, outcome last) {
  const hxl_view *target = view_at(L, to), *source = view_at(L, from);
  hx_device *home = keeper_of(target);
  hx_device *from_place = push_place(L, from, !home && goes_home ? hxl_runtime(L)->host : home);
  hx_device *to_place = target->is_strided || home ? push_place(L, to, from_place)
                        : goes_home                ? NULL
                                                   : from_place;
  if (hx_is_recording(hxl_runtime(L))) {
    if (!to_place) to_place = from_place;
    if (!hxl_span(source).buffer->device) from_place = to_place; // only arrays follow the work
  }
  bool travels = to_place != from_place;
  bool needs_packing = hx_spans_overlap(hxl_span(target), hxl_span(source)) ||
                       !hx_layout_same_shape(&target->layout, &source->layout) ||
                       (travels && source->is_strided);
  if (needs_packing) {
    int packed = push_packed(L, from, from_place);
    walk(L, packed, from, false, from_place, last);
    last.source_read = NULL;
    push_own(L, (hxl_part){packed, 0}, &target->layout, 1);
    from = lua_gettop(L);
  }
  if (travels) {
    bool is_last = !target->is_strided;
    int arrival = is_last ? to : push_packed(L, to, to_place);
    hxl_copy(L, (hxl_part){arrival, 0}, (hxl_part){from, 0}, target->count, last.options,
             last.future, last.source_read);
    if (is_last) return;
    last.source_read = NULL;
    from = arrival;
  }
  walk(L, to, from, false, to_place, last);
}

static void check_whole(lua_State *L, hxl_part part, size_t count, int blamed) {
  const hxl_view *view = view_at(L, part.index);
  if (!view->is_strided || (part.offset == 0 && count == view->count)) return;
  luaL_argerror(L, blamed,
                lua_pushfstring(L,
                                "%I elements at offset %I are not all %I of a strided view; for a "
                                "part, use its :slice() or its :copy()",
                                (lua_Integer)count, (lua_Integer)part.offset,
                                (lua_Integer)view->count));
}

void hxl_copy_strided(lua_State *L, hxl_part to, hxl_part from, size_t count, hxl_options *options,
                      hxl_future *future, hxl_future *source_read) {
  int top = lua_gettop(L), blamed = hxl_blamed(options);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  check_whole(L, from, count, blamed);
  check_whole(L, to, count, blamed);
  hx_layout shape = view_at(L, view_at(L, to.index)->is_strided ? to.index : from.index)->layout;
  push_own(L, to, &shape, blamed);
  push_own(L, from, &shape, blamed);
  // The future of a read gives the array, which is then expected on the host.
  bool is_read = future && future->push_results && !source_read && !hx_is_recording(hxl_runtime(L));
  move(L, top + 1, top + 2, is_read, (outcome){options, future, source_read});
  hxl_drop_views(L, top);
}

void hxl_fill_strided(lua_State *L, int index, const void *pattern, hxl_options *options,
                      hxl_future *future) {
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  hx_type *type = push_own(L, (hxl_part){index, 0}, NULL, index)->type;
  hx_device *place = push_place(L, top + 1, NULL);
  hx_span one = hxl_span(hxl_push_view(L, HXL_BUFFER, place, type, 1, false));
  hxl_must(L, hx_fill(one, pattern, type->size, NULL, NULL));
  walk(L, top + 1, lua_gettop(L), true, place, (outcome){options, future, NULL});
  hxl_drop_views(L, top);
}

static hx_type *check_conversion(lua_State *L) {
  hx_type *from = view_at(L, 1)->type, *to = lua_isnil(L, 2) ? from : hxl_check_type(L, 2);
  if (hx_can_convert(to, from)) return to;
  const char *given = hxl_push_type_name(L, from), *wanted = hxl_push_type_name(L, to);
  luaL_argerror(L, 2,
                lua_pushfstring(L, "%s elements cannot be stored as %s; convert them in a kernel",
                                given, wanted));
  return NULL;
}

int hxl_copy_whole(lua_State *L) {
  enum { RESULT = 3, SOURCE };
  lua_settop(L, 2);
  hx_type *type = check_conversion(L);
  hxl_prepare(L);
  hx_layout shape = view_at(L, 1)->layout;
  hxl_push_like(L, 1, type, shape);
  if (hx_layout_count(&shape) == 0) return 1;
  const hxl_view *view = push_own(L, (hxl_part){1, 0}, &shape, 1);
  hx_device *place = push_place(L, SOURCE, NULL);
  bool converts = type->kind != view->type->kind;
  int source = SOURCE;
  if (converts && view->offset % view->type->alignment != 0) {
    source = push_packed(L, SOURCE, place);
    walk(L, source, SOURCE, false, place, (outcome){0});
  }
  // A plain copy would bring an array home from its device.
  if (converts || view->is_strided || place != keeper_of(view))
    walk(L, RESULT, source, false, place, (outcome){0});
  else
    hxl_copy(L, (hxl_part){RESULT, 0}, (hxl_part){SOURCE, 0}, view->count, NULL, NULL, NULL);
  hxl_drop_views(L, RESULT);
  return 1;
}
