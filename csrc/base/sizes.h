// Arithmetic on sizes that come from scripts and peers.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HX_KIB ((size_t)1 << 10)
#define HX_MIB ((size_t)1 << 20)
#define HX_GIB ((size_t)1 << 30)

static inline size_t hx_min(size_t a, size_t b) {
  return a < b ? a : b;
}

static inline size_t hx_max(size_t a, size_t b) {
  return a > b ? a : b;
}

static inline size_t hx_round_up(size_t size, size_t step) {
  return (size + step - 1) / step * step;
}

// Whether `size` units from `offset` lie within `total`.
static inline bool hx_fits(size_t offset, size_t size, size_t total) {
  return offset <= total && size <= total - offset;
}

// Adds a * b to *sum. False on overflow.
static inline bool hx_add_product(size_t *sum, size_t a, size_t b) {
  size_t product;
  return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}
