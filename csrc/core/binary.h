// An image as a string that can be stored: what p:binary gives and what the disk cache holds.
//
// The layout: "hpxclbin", the format's version in one byte, a 32-byte BLAKE2b hash of the rest,
// then in MessagePack the target and the image. The target says what the image is good for.
#pragma once

#include "core/program.h"

void hx_binary_write(const char *target, const hx_image *image, hx_writer *writer);
// Fills in the zeroed image, or leaves it so. A NULL `target` accepts any.
hx_error *hx_binary_read(hx_bytes binary, const char *target, hx_image *image);
