// Recordings as CUDA graphs. One that cannot become a graph is replayed step by step.
#include <stdlib.h>

#include "backend/cuda/device.h"
#include "backend/lanes/feeder.h"

#define PATIENCE_TO_INTERRUPT 1.0 // seconds

// A graph's addresses are fixed, so its kernels report to one place on the device. Each replay
// copies that to its own slot, and the next waits for the copy, on whichever stream it runs.
typedef struct graph {
  CUgraphExec executable;
  hx_block report;
  CUevent report_copied;
  bool multiplies; // it uses the workspace that the device's graphs share
} graph;

static hx_error *enqueue_steps(const hx_cuda_work *work, const hx_recording *recording) {
  hx_error *error = NULL;
  for (size_t i = 0; i < recording->step_count && !error; i++)
    error = hx_cuda_enqueue(work, recording->steps[i]);
  return error;
}

// NULL on failure.
static CUgraph capture(const hx_cuda_work *work, const hx_recording *recording) {
  // The relaxed mode leaves other threads, and the host program, free to make any call meanwhile.
  if (hx_cu.StreamBeginCapture(work->stream, CU_STREAM_CAPTURE_MODE_RELAXED)) return NULL;
  bool failed =
      work->report && hx_cu.MemsetD32Async(work->report, 0, HX_REPORT_HEAD / 4, work->stream);
  hx_error *error = enqueue_steps(work, recording);
  failed |= error != NULL;
  hx_error_release(error);
  CUgraph captured = NULL;
  if (hx_cu.StreamEndCapture(work->stream, &captured)) return NULL;
  if (!failed) return captured;
  hx_cu.GraphDestroy(captured);
  return NULL;
}

static bool instantiate(graph *made, const hx_recording *recording) {
  hx_cuda_device *device = hx_cuda_device_of(recording->device);
  hx_cuda_work work = {device, NULL, (CUdeviceptr)made->report.memory,
                       &device->blas.graph_workspace};
  if (hx_cu.StreamCreate(&work.stream, CU_STREAM_NON_BLOCKING)) return false;
  CUgraph captured = capture(&work, recording);
  if (made->multiplies) hx_cublas_leave_stream(device, work.stream);
  hx_cu.StreamDestroy(work.stream);
  if (!captured) return false;
  CUgraphExec executable;
  if (!hx_cu.GraphInstantiateWithFlags(&executable, captured, 0)) made->executable = executable;
  hx_cu.GraphDestroy(captured);
  return made->executable != NULL;
}

static bool make_report(graph *made, const hx_recording *recording) {
  hx_block report = {.device = recording->device, .capacity = hx_report_size(recording->prints)};
  hx_error *error = hx_cuda_allocate(&report);
  hx_error_release(error);
  if (error) return false;
  made->report = report;
  return hx_cu.EventCreate(&made->report_copied, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
}

static bool prepare_libraries(graph *made, const hx_recording *recording) {
  hx_cuda_device *device = hx_cuda_device_of(recording->device);
  for (size_t i = 0; i < recording->step_count; i++) {
    const hx_op *step = recording->steps[i];
    const hx_routine *routine =
        step->kind == HX_OP_LAUNCH ? hx_build_routine(step->launch.kernel->build) : NULL;
    if (routine) hx_burst_end(&device->native); // the feeder may be using its handle
    made->multiplies |= routine && routine->kind == HX_MATMUL;
  }
  if (!made->multiplies) return true;
  hx_cublas_make_workspace(device, &device->blas.graph_workspace);
  return device->blas.graph_ended ||
         hx_cu.EventCreate(&device->blas.graph_ended, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS;
}

hx_error *hx_cuda_open_recording(hx_recording *recording) {
  graph *made = calloc(1, sizeof *made);
  if (!made) return hx_out_of_memory();
  recording->native = made;
  bool entered = hx_cuda_enter(hx_cuda_device_of(recording->device));
  bool works = (!recording->reports || make_report(made, recording)) &&
               prepare_libraries(made, recording) && instantiate(made, recording);
  hx_cuda_leave(entered);
  if (!works) hx_cuda_close_recording(recording);
  return NULL;
}

void hx_cuda_close_recording(hx_recording *recording) {
  graph *made = recording->native;
  if (!made) return;
  bool entered = hx_cuda_enter(hx_cuda_device_of(recording->device));
  if (made->executable) hx_cu.GraphExecDestroy(made->executable);
  if (made->report_copied) hx_cu.EventDestroy(made->report_copied);
  if (made->report.memory) hx_cuda_deallocate(&made->report);
  hx_cuda_leave(entered);
  free(made);
  recording->native = NULL;
}

static CUresult launch_reporting(const graph *made, CUstream stream, void *slot) {
  CUresult status = hx_cu.StreamWaitEvent(stream, made->report_copied, 0);
  if (!status) status = hx_cu.GraphLaunch(made->executable, stream);
  if (!status)
    status = hx_cu.MemcpyDtoHAsync(slot, (CUdeviceptr)made->report.memory, made->report.capacity,
                                   stream);
  return status ? status : hx_cu.EventRecord(made->report_copied, stream);
}

hx_error *hx_cuda_replay(const hx_cuda_work *work, const hx_op *op) {
  const graph *made = op->recording->native;
  if (!made) return enqueue_steps(work, op->recording);
  CUevent turn = made->multiplies ? work->device->blas.graph_ended : NULL;
  CUresult status = turn ? hx_cu.StreamWaitEvent(work->stream, turn, 0) : CUDA_SUCCESS;
  if (!status)
    status = op->reports ? launch_reporting(made, work->stream, hx_op_slot(op))
                         : hx_cu.GraphLaunch(made->executable, work->stream);
  if (!status && turn) status = hx_cu.EventRecord(turn, work->stream);
  return hx_cuda_error(work->device, status, "replay a recording");
}

// A copy needs no multiprocessor, and all of those may be taken. But streams share a few hardware
// queues, so it may be stuck behind an endless kernel: then the next try takes another stream.
void hx_cuda_interrupt(const hx_op *op) {
  const graph *made = op->kind == HX_OP_REPLAY ? op->recording->native : NULL;
  CUstream stream;
  if (!made || hx_cu.StreamCreate(&stream, CU_STREAM_NON_BLOCKING)) return;
  hx_cu.MemcpyHtoDAsync((CUdeviceptr)made->report.memory, hx_op_slot(op), sizeof(uint32_t), stream);
  uint64_t deadline = hx_deadline(PATIENCE_TO_INTERRUPT);
  while (hx_cu.StreamQuery(stream) == CUDA_ERROR_NOT_READY && hx_now() < deadline) uv_sleep(1);
  hx_cu.StreamDestroy(stream);
}
