#include "bind/program/argument.h"

#include <stdlib.h>
#include <string.h>

#include "bind/data/element.h"

typedef struct {
  hxl_object object;
  size_t size;
} scratch;

typedef struct {
  hxl_object object;
  int (*push_results)(lua_State *L, int index);
  bool prints, polls;
} report;

const char *hxl_push_declaration(lua_State *L, const hx_param *param) {
  bool is_pointer = param->kind != HX_PARAM_VALUE;
  return lua_pushfstring(L, "%s%s%s%s%s", param->kind == HX_PARAM_SCRATCH ? "__local " : "",
                         param->is_const && is_pointer ? "const " : "", param->type_name,
                         is_pointer ? " *" : (param->name ? " " : ""),
                         param->name ? param->name : "");
}

// Numbered as the script wrote them: the range is the first.
void hxl_refuse_argument(lua_State *L, const hx_kernel *kernel, size_t number,
                         const char *problem) {
  const hx_param *param = &kernel->params[number];
  luaL_checkstack(L, 6, NULL);
  if (lua_getiuservalue(L, 1, HXL_CAPTURES) == LUA_TTABLE &&
      lua_rawgeti(L, -1, (lua_Integer)number + 1) == LUA_TSTRING)
    hxl_raise(L, hx_error_new(HX_E_ARGUMENT, "bad capture '%s' in a Lua kernel (%s)",
                              lua_tostring(L, -1), problem));
  if (hx_is_image_type(param->type_name))
    hxl_raise(L, hx_error_new(HX_E_UNSUPPORTED, "kernel '%s' takes %s, and " HX_NO_IMAGES,
                              kernel->name, hxl_push_declaration(L, param)));
  const char *name = param->name ? lua_pushfstring(L, "'%s'", param->name)
                                 : lua_pushfstring(L, "%d", (int)number + 1);
  hxl_raise(L,
            hx_error_new(HX_E_ARGUMENT, "bad argument #%zu to '%s' (parameter %s, %s: %s)",
                         number + 2, kernel->name, name, hxl_push_declaration(L, param), problem));
}

// How a struct of the right size differs from the parameter's, or NULL.
static const char *misfit(lua_State *L, const hx_param *param, const hx_type *type) {
  hx_misfit found;
  if (hx_struct_has(type, param->members, param->member_count, &found)) return NULL;
  const char *given = found.field ? lua_pushfstring(L, "field '%s' of %s", found.field->name,
                                                    found.field->type->name)
                                  : "padding";
  return lua_pushfstring(L, "the layouts differ at byte %I: %s expected, got %s",
                         (lua_Integer)found.offset, found.wanted, given);
}

static const char *read_struct(lua_State *L, int index, const hx_param *param, void *memory) {
  hxl_freeze_struct_value(L, index);
  const hxl_object *value = hxl_test(L, index, HXL_STRUCT_VALUE);
  if (!value || !value->pointer) return hxl_push_expected(L, index, "a struct value, type(table),");
  size_t size = ((const hx_type *)value->pointer)->size;
  if (size != param->size)
    return lua_pushfstring(L, "a struct of %I bytes expected, got %I", (lua_Integer)param->size,
                           (lua_Integer)size);
  memcpy(memory, hxl_struct_bytes(L, index), size);
  return misfit(L, param, value->pointer);
}

static const char *read_value(lua_State *L, int index, const hx_param *param, char *memory) {
  hx_kind kind = param->element;
  if (kind == HX_STRUCT) return read_struct(L, index, param, memory);
  if (kind == HX_BOOL) return hxl_to_element(L, index, hx_scalar_type(kind), memory);
  if (kind == HX_BYTE) kind = HX_I8;
  if (kind == HX_OPAQUE) return "images, pipes and references are not supported";
  if (kind == HX_ANY || param->lanes * hx_scalar_type(kind)->size > param->size)
    return "no Lua value can be passed for this type";
  if (param->lanes == 1) return hxl_to_element(L, index, hx_scalar_type(kind), memory);
  memset(memory, 0, param->size);
  return hxl_to_list(L, index, hx_scalar_type(kind), memory, param->lanes);
}

// OpenCL C lacks some types, and sees them as what they are made of.
static hx_kind stored_as(const hx_type *type, unsigned lanes) {
  if (type->kind == HX_BOOL) return HX_U8;
  if (type->kind == HX_HALF || type->kind == HX_BF16) return HX_U16;
  return hx_is_complex(type->kind) && lanes <= 2 ? hx_part_type(type->kind)->kind : type->kind;
}

// What the parameter wants instead of that type, or NULL.
static const char *mismatch(lua_State *L, const hx_param *param, const hx_type *type) {
  switch (param->element) {
  case HX_ANY: return NULL;
  case HX_OPAQUE: return "no";
  case HX_BYTE:
  case HX_BOOL: return type->size == 1 && type->kind != HX_STRUCT ? NULL : "bool, i8 or u8";
  case HX_HALF: return type->kind == HX_HALF || type->kind == HX_U16 ? NULL : "f16 or u16";
  case HX_BF16: return type->kind == HX_BF16 || type->kind == HX_U16 ? NULL : "bf16 or u16";
  case HX_STRUCT:
    if (type->kind != HX_STRUCT) return "struct";
    if (param->size == 0 || param->size == type->size) return NULL;
    return lua_pushfstring(L, "%I-byte struct", (lua_Integer)param->size);
  default:
    return stored_as(type, param->lanes) == param->element ? NULL
                                                           : hx_scalar_type(param->element)->name;
  }
}

const char *hxl_element_problem(lua_State *L, const hx_param *param, const hx_type *type) {
  const char *wanted = mismatch(L, param, type);
  if (wanted)
    return lua_pushfstring(L, "%s data expected, got %s", wanted, hxl_push_type_name(L, type));
  return param->element == HX_STRUCT ? misfit(L, param, type) : NULL;
}

static const char *read_pointer(lua_State *L, int index, size_t number, hxl_arguments *arguments) {
  hx_argument *argument = &arguments->list[number];
  const hxl_object *object = hxl_to_object(L, index);
  if (object && object->class_id == HXL_REPORT) {
    argument->kind = HX_ARG_REPORT;
    argument->prints = ((const report *)object)->prints;
    argument->polls = ((const report *)object)->polls;
    arguments->push_results = ((const report *)object)->push_results;
    if (arguments->push_results && hx_is_recording(hxl_runtime(L)))
      hxl_refuse(L, "cannot record a reduction without 'into'");
    return NULL;
  }
  if (!object || (object->class_id != HXL_BUFFER && object->class_id != HXL_VARIABLE))
    return hxl_push_expected(L, index, "buffer, array or variable");
  if (!object->pointer) return "attempt to use a closed buffer or variable";

  const hxl_view *view = (const hxl_view *)object;
  const hx_buffer *buffer = object->pointer;
  if (view->generation != buffer->generation) view = hxl_check_strided(L, index);
  if (view->is_strided && !arguments->handle->is_annotated) return HXL_NOT_CONTIGUOUS;
  const hx_device *device = arguments->kernel->build->device;
  if (buffer->device && buffer->device != device)
    return lua_pushfstring(L, "the buffer is on device %s, but the launch is on %s",
                           buffer->device->id, device->id);
  const char *problem = hxl_element_problem(L, &arguments->kernel->params[number], view->type);
  if (problem) return problem;
  argument->kind = HX_ARG_MEMORY;
  argument->overwrites = arguments->handle->overwrites[number] && !view->is_strided;
  argument->span = hxl_span(view);
  return NULL;
}

void hxl_read_argument(lua_State *L, int index, size_t number, hxl_arguments *arguments) {
  const hx_param *param = &arguments->kernel->params[number];
  hx_argument *argument = &arguments->list[number];
  const char *problem = NULL;
  argument->size = 0;
  argument->runs = NULL;
  if (param->kind == HX_PARAM_POINTER) {
    problem = read_pointer(L, index, number, arguments);
  } else if (param->kind == HX_PARAM_SCRATCH) {
    const scratch *memory = hxl_test(L, index, HXL_SCRATCH);
    if (!memory) problem = hxl_push_expected(L, index, "hpxcl.scratch(bytes)");
    *argument = (hx_argument){.kind = HX_ARG_SCRATCH, .size = memory ? memory->size : 0};
  } else if (param->size == 0 || param->size > sizeof arguments->values - arguments->value_bytes) {
    problem = "the values of a launch are too large";
  } else {
    char *memory = arguments->values + arguments->value_bytes;
    arguments->value_bytes += param->size;
    *argument = (hx_argument){.kind = HX_ARG_VALUE, .value = memory, .size = param->size};
    problem = read_value(L, index, param, memory);
  }
  if (problem) hxl_refuse_argument(L, arguments->kernel, number, problem);
}

static int new_scratch(lua_State *L) {
  size_t size = hxl_to_size(L, 1, 1, "bytes");
  luaL_argcheck(L, size > 0, 1, "bytes: zero is out of range");
  scratch *memory = hxl_new(L, HXL_SCRATCH);
  memory->object.pointer = memory;
  memory->size = size;
  return 1;
}

static int describe_scratch(lua_State *L) {
  const scratch *memory = lua_touserdata(L, 1);
  lua_pushfstring(L, "hpxcl.scratch of %I bytes", (lua_Integer)memory->size);
  return 1;
}

// A launch that was recorded, or had an empty range, leaves no value.
static int push_reported(lua_State *L, int index, hx_kind kind) {
  const hx_future *future = hxl_future_at(L, index);
  if (!future->is_op || !((const hx_op *)future)->reports) return 0;
  hxl_push_element(L, hx_scalar_type(kind), &((const hx_op *)future)->value);
  return 1;
}

static int push_integer(lua_State *L, int index) {
  return push_reported(L, index, HX_I64);
}

static int push_single(lua_State *L, int index) {
  return push_reported(L, index, HX_F32);
}

static int push_float(lua_State *L, int index) {
  return push_reported(L, index, HX_F64);
}

static void set_report(lua_State *L, const char *name, int (*push_results)(lua_State *, int),
                       bool prints, bool polls) {
  report *marker = hxl_new(L, HXL_REPORT);
  marker->object.pointer = marker;
  marker->push_results = push_results;
  marker->prints = prints;
  marker->polls = polls;
  lua_setfield(L, -2, name);
}

static void set_reports(lua_State *L, const char *name, bool prints, bool polls) {
  lua_newtable(L);
  set_report(L, "none", NULL, prints, polls);
  set_report(L, "i64", push_integer, prints, polls);
  set_report(L, "f32", push_single, prints, polls);
  set_report(L, "f64", push_float, prints, polls);
  lua_setfield(L, -2, name);
}

void hxl_open_arguments(lua_State *L) {
  static const hxl_class scratch_class = {.id = HXL_SCRATCH,
                                          .name = "scratch",
                                          .size = sizeof(scratch),
                                          .describe = describe_scratch,
                                          .close = hxl_do_nothing};
  static const hxl_class report_class = {
      .id = HXL_REPORT, .name = "report", .size = sizeof(report), .close = hxl_do_nothing};
  hxl_define(L, &scratch_class);
  hxl_define(L, &report_class);
  lua_pushcfunction(L, new_scratch);
  lua_setfield(L, -2, "scratch");
  set_reports(L, "report", false, false);
  set_reports(L, "printing_report", true, false);
  set_reports(L, "polled_report", false, true);
  set_reports(L, "polled_printing_report", true, true);
}
