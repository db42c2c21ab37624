#include "core/device.h"

#include <stdlib.h>

#include "backend/backend.h"
#include "base/signals.h"
#include "core/group.h"
#include "core/pool.h"

void hx_device_init(hx_device *device, hx_runtime *runtime, const hx_backend *backend) {
  *device = (hx_device){.backend = backend, .runtime = runtime, .refs = 1};
  hx_list_append(&runtime->devices, &device->link);
  for (size_t i = 0; i < HX_POOL_CLASSES; i++) hx_list_init(&device->pool[i]);
  hx_list_init(&device->pooled_by_age);
  hx_list_init(&device->loans);
  hx_list_init(&device->pieces);
  hx_list_init(&device->lulls.waiting);
}

void hx_device_release(hx_device *device) {
  if (!device || --device->refs > 0) return;
  hx_pool_trim(device);
  hx_list_remove(&device->link);
  hx_error *lost = device->lost;
  device->backend->destroy(device);
  hx_error_release(lost);
}

hx_error *hx_device_open(hx_device *device) {
  if (device->lost) return hx_error_retain(device->lost);
  if (device->opened || !device->backend->open) return NULL;
  hx_signal_state signals;
  hx_signals_save(&signals);
  hx_error *error = device->backend->open(device);
  hx_signals_restore(&signals);
  device->opened = !error;
  return error;
}

void hx_device_unpark(hx_device *device) {
  device->may_unpark = true;
  hx_runtime_wake(device->runtime);
}

static bool involves(const hx_op *op, const hx_device *device) {
  if (hx_device_includes(device, op->device) ||
      (op->queue && hx_device_includes(device, op->queue->device)))
    return true;
  HX_EACH_ACCESS (access, op)
    if (hx_device_includes(device, access->block->device)) return true;
  return false;
}

void hx_device_lose(hx_device *device, hx_error *error) {
  if (device->lost) {
    hx_error_release(error);
    return;
  }
  device->lost = error;
  HX_EACH (link, &device->runtime->ops) {
    hx_op *op = HX_CONTAINER(link, hx_op, link);
    if (link != &device->runtime->last_to_finish && involves(op, device)) hx_op_doom(op, error);
  }
}

bool hx_device_cancel(hx_device *device, hx_error *reason) {
  hx_runtime *runtime = device->runtime;
  bool found = false;
  // The latest first: a node must not start one in the place of another that it has just dropped.
  for (hx_list *link = runtime->ops.previous; link != &runtime->ops; link = link->previous) {
    hx_op *op = HX_CONTAINER(link, hx_op, link);
    if (link == &runtime->last_to_finish || op->share || op->is_upkeep || op->is_part ||
        !involves(op, device))
      continue;
    found |= !op->future.finished;
    hx_future_cancel(&op->future, reason);
  }
  return found;
}

hx_memory_use hx_device_memory(const hx_device *device) {
  uint64_t total = device->info.memory;
  if (device->memory_limit > 0 && device->memory_limit < total) total = device->memory_limit;
  return (hx_memory_use){device->used, device->pooled, total};
}

hx_error *hx_device_barrier(hx_device *device, hx_future **future) {
  hx_runtime *runtime = device->runtime;
  hx_op *barrier = hx_op_new(runtime, HX_OP_OWNED, device, 0, 0);
  if (!barrier) return hx_out_of_memory();
  barrier->owned.owner = device;
  barrier->is_upkeep = true;
  for (hx_list *link = runtime->ops.previous; link != &runtime->ops; link = link->previous) {
    hx_op *op = HX_CONTAINER(link, hx_op, link);
    if (link == &runtime->last_to_finish || !involves(op, device)) continue;
    hx_op_add_edge(barrier, &op->future, HX_EDGE_ORDER, NULL);
    // An earlier barrier stands for all that came before it.
    if (op->kind == HX_OP_OWNED && op->owned.owner == device) break;
  }
  hx_op_issue(barrier, NULL);
  *future = &barrier->future;
  return NULL;
}

hx_error *hx_queue_new(hx_device *device, hx_queue **result) {
  hx_error *error = hx_device_open(device);
  if (error) return error;
  if (device->queue_count == HX_MAX_QUEUES)
    return hx_error_new(HX_E_LIMIT, "%s has %d queues already", device->id, HX_MAX_QUEUES);
  hx_queue *queue = malloc(sizeof *queue);
  if (!queue) return hx_out_of_memory();
  *queue = (hx_queue){.refs = 1, .device = device, .number = ++device->queues_made};
  if (device->backend->open_queue && (error = device->backend->open_queue(queue))) {
    free(queue);
    return error;
  }
  hx_device_retain(device)->queue_count++;
  *result = queue;
  return NULL;
}

void hx_queue_release(hx_queue *queue) {
  if (!queue || --queue->refs > 0) return;
  if (queue->device->backend->close_queue) queue->device->backend->close_queue(queue);
  queue->device->queue_count--;
  hx_device_release(queue->device);
  free(queue);
}
