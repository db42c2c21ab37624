#include "core/lull.h"

#include "core/device.h"

static void begin_if_calm(hx_lulls *lulls) {
  for (hx_job *job; lulls->polling == 0 && (job = (hx_job *)hx_list_shift(&lulls->waiting));)
    job->run(job);
}

void hx_lull_request(hx_device *device, hx_job *job) {
  device->lulls.wanted++;
  hx_list_append(&device->lulls.waiting, &job->link);
  begin_if_calm(&device->lulls);
}

void hx_lull_end(hx_device *device) {
  if (--device->lulls.wanted == 0) hx_device_unpark(device);
}

void hx_lull_count_polling(hx_device *device, int change) {
  device->lulls.polling += change;
  device->runtime->polling_on_gpus += change;
  begin_if_calm(&device->lulls);
}
