// Builds for local devices, on worker threads: from a binary, the disk cache or the compiler.
#pragma once

#include "core/program.h"

enum { HX_TARGET_SIZE = 3 * sizeof(hx_device_info){0}.name + 8 };

// Unless this fails, hx_build_done follows.
hx_error *hx_builder_start(hx_build *build);
// What a binary must have been built for, to load on this device.
void hx_builder_target(const hx_device *device, char target[HX_TARGET_SIZE]);
