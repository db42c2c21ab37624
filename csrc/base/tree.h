// An intrusive tree of half-open intervals, ordered by their beginnings. They may overlap.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct hx_interval {
  uint64_t begin, end;
  uint64_t reach; // the greatest end in this subtree
  struct hx_interval *parent, *child[2];
  uint32_t priority; // zero while in no tree
} hx_interval;

// Starts zeroed.
typedef struct hx_tree {
  hx_interval *root;
  uint32_t seed;
} hx_tree;

// Intervals with equal beginnings keep the order of their insertion.
void hx_tree_insert(hx_tree *tree, hx_interval *interval);
// Harmless on a zeroed or removed interval.
void hx_tree_remove(hx_tree *tree, hx_interval *interval);

// The first interval that overlaps [begin, end), and the first such after `previous`; or NULL.
hx_interval *hx_tree_first(const hx_tree *tree, uint64_t begin, uint64_t end);
hx_interval *hx_tree_next(const hx_interval *previous, uint64_t begin, uint64_t end);
