// OpenCL's command queues as lanes, and its events as marks.
#include <stdlib.h>
#include <time.h>

#include "backend/opencl/opencl.h"

enum { SHORTEST_NAP_NS = 20 * 1000, LONGEST_NAP_NS = 10 * 1000 * 1000 };

static hx_cl_device *device_of(const hx_lane *lane) {
  return (hx_cl_device *)lane->device;
}

static hx_error *open_lane(hx_lane *lane) {
  hx_cl_device *device = device_of(lane);
  cl_int status;
  lane->queue =
      clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
  return hx_cl_error(device, status, "make a queue");
}

static void close_lane(hx_lane *lane) {
  if (lane->report) clReleaseMemObject(lane->report);
  if (lane->printing_report) clReleaseMemObject(lane->printing_report);
  clReleaseCommandQueue(lane->queue);
}

cl_event *hx_cl_next_event(hx_cl_work *work) {
  hx_mark *mark = work->mark;
  if (work->timed && !mark->began)
    mark->began = mark->event;
  else if (mark->event)
    clReleaseEvent(mark->event);
  mark->event = NULL;
  return (cl_event *)&mark->event;
}

static hx_error *enqueue_commands(hx_cl_work *work, const hx_op *op) {
  if (op->kind == HX_OP_LAUNCH) return hx_cl_launch(work, op);
  if (op->kind == HX_OP_COPY) return hx_cl_copy(work, op);
  if (op->kind == HX_OP_FILL) return hx_cl_fill(work, op);
  hx_error *error = NULL;
  for (size_t i = 0; op->kind == HX_OP_REPLAY && i < op->recording->step_count && !error; i++)
    error = enqueue_commands(work, op->recording->steps[i]);
  return error;
}

static hx_error *read_report(hx_cl_work *work, const hx_op *op) {
  cl_int status =
      clEnqueueReadBuffer(work->queue, work->report, CL_FALSE, 0, hx_report_size(op->prints),
                          hx_op_slot(op), 0, NULL, hx_cl_next_event(work));
  return hx_cl_error(work->device, status, "read a kernel's report");
}

static hx_error *enqueue_reporting_in_place(hx_cl_work *work, const hx_op *op) {
  cl_int status;
  work->report = clCreateBuffer(work->device->context, CL_MEM_USE_HOST_PTR,
                                hx_report_size(op->prints), hx_op_slot(op), &status);
  if (!work->report) return hx_cl_error(work->device, status, "make a kernel's report");
  hx_error *error = enqueue_commands(work, op);
  if (!error && !op->device->shares_host) error = read_report(work, op);
  clReleaseMemObject(work->report);
  return error;
}

// A lane runs one operation at a time, so they can all report through one buffer.
static hx_error *enqueue_reporting_by_copy(hx_cl_work *work, const hx_op *op, hx_lane *lane) {
  cl_int status = CL_SUCCESS;
  size_t size = hx_report_size(op->prints);
  void **buffer = op->prints ? &lane->printing_report : &lane->report;
  if (!*buffer) *buffer = clCreateBuffer(work->device->context, 0, size, NULL, &status);
  if ((work->report = *buffer))
    status = clEnqueueWriteBuffer(work->queue, work->report, CL_FALSE, 0, HX_REPORT_HEAD,
                                  hx_op_slot(op), 0, NULL, NULL);
  hx_error *error = hx_cl_error(work->device, status, "make a kernel's report");
  if (error || (error = enqueue_commands(work, op))) return error;
  return read_report(work, op);
}

static hx_error *enqueue(hx_lane *lane, hx_op *op, hx_mark *mark) {
  hx_cl_work work = {device_of(lane), lane->queue, mark, op->timed, NULL};
  // Only a report in place can be cancelled, and a CPU can have that in any case.
  bool is_in_place = op->device->shares_host || (op->polls && lane->device->is_cpu);
  hx_error *error = !op->reports  ? enqueue_commands(&work, op)
                    : is_in_place ? enqueue_reporting_in_place(&work, op)
                                  : enqueue_reporting_by_copy(&work, op, lane);
  if (error) hx_cl_next_event(&work); // the last event may not be that of the last command
  return error;
}

static hx_error *place(hx_lane *lane, hx_mark *mark) {
  cl_int status = CL_SUCCESS;
  if (!mark->event)
    status = clEnqueueMarkerWithWaitList(lane->queue, 0, NULL, (cl_event *)&mark->event);
  if (status == CL_SUCCESS) status = clFlush(lane->queue);
  return hx_cl_error(device_of(lane), status, "start its work");
}

static hx_error *await(hx_lane *lane, hx_mark *mark) {
  cl_event event = mark->event;
  cl_int status = clEnqueueBarrierWithWaitList(lane->queue, 1, &event, NULL);
  return hx_cl_error(device_of(lane), status, "wait for another queue");
}

cl_int hx_cl_event_state(cl_event event) {
  cl_int state;
  cl_int status =
      clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
  return status == CL_SUCCESS ? state : status;
}

static hx_error *reached(hx_lane *lane, hx_mark *mark, bool *is_reached) {
  cl_event event = mark->event;
  cl_int state = hx_cl_event_state(event);
  // Only a wait makes the command's writes visible to this thread.
  if (state == CL_COMPLETE) state = clWaitForEvents(1, &event);
  *is_reached = state == CL_COMPLETE;
  if (state >= 0) return NULL;
  return hx_error_new(HX_E_DEVICE_LOST, "%s is lost: a kernel or a copy failed (OpenCL error %d)",
                      lane->device->base.id, state);
}

// GPU drivers spin in clWaitForEvents. Naps that grow with the wait add a small part to it.
static void sleep_until(hx_native_device *device, hx_mark *mark) {
  cl_event event = mark->event;
  uint64_t began = hx_now();
  while (!device->is_cpu && hx_cl_event_state(event) > CL_COMPLETE) {
    size_t nap = hx_min(SHORTEST_NAP_NS + (hx_now() - began) / 32, LONGEST_NAP_NS);
    nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
  }
  clWaitForEvents(1, &event);
}

static double duration(const hx_mark *mark) {
  cl_ulong began = 0, ended = 0;
  clGetEventProfilingInfo(mark->began ? mark->began : mark->event, CL_PROFILING_COMMAND_START,
                          sizeof began, &began, NULL);
  clGetEventProfilingInfo(mark->event, CL_PROFILING_COMMAND_END, sizeof ended, &ended, NULL);
  return began && ended > began ? (double)(ended - began) * 1e-9 : 0;
}

static void clear_mark(hx_mark *mark) {
  if (mark->event) clReleaseEvent(mark->event);
  if (mark->began) clReleaseEvent(mark->began);
  mark->event = mark->began = NULL;
}

// OpenCL has no call for pinning, but drivers pin a mapped buffer that they allocated on the host.
// A CPU needs no pinning, and its driver would map only once an endless kernel gave up a processor.
static bool pin(hx_native_device *native, hx_pinned *pinned) {
  if (native->is_cpu) {
    pinned->host = aligned_alloc(HX_HOST_ALIGNMENT, hx_round_up(pinned->size, HX_HOST_ALIGNMENT));
    return pinned->host != NULL;
  }
  hx_cl_device *device = (hx_cl_device *)native;
  cl_mem memory = clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, pinned->size, NULL, NULL);
  if (!memory) return false;
  pinned->native = memory;
  pinned->host = clEnqueueMapBuffer(device->chores, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                    pinned->size, 0, NULL, NULL, NULL);
  if (!pinned->host) clReleaseMemObject(memory);
  return pinned->host != NULL;
}

static void unpin(hx_native_device *native, hx_pinned *pinned) {
  if (native->is_cpu) {
    free(pinned->host);
    return;
  }
  hx_cl_device *device = (hx_cl_device *)native;
  clEnqueueUnmapMemObject(device->chores, pinned->native, pinned->host, 0, NULL, NULL);
  clFinish(device->chores);
  clReleaseMemObject(pinned->native);
}

static hx_error *move(hx_lane *lane, const hx_piece *piece) {
  return hx_cl_transfer(device_of(lane), lane->queue, piece, NULL);
}

const hx_driver hx_cl_driver = {
    .open_lane = open_lane,
    .close_lane = close_lane,
    .enqueue = enqueue,
    .place = place,
    .await = await,
    .reached = reached,
    .sleep_until = sleep_until,
    .duration = duration,
    .clear_mark = clear_mark,
    .pin = pin,
    .unpin = unpin,
    .move = move,
};
