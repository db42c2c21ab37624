// A treap: ordered by `begin`, and a heap in random priorities, which keeps it shallow.
#include "base/tree.h"

#include <stddef.h>

// Returns whether the reach has changed.
static bool update_reach(hx_interval *node) {
  uint64_t reach = node->end;
  for (int side = 0; side < 2; side++)
    if (node->child[side] && node->child[side]->reach > reach) reach = node->child[side]->reach;
  bool changed = reach != node->reach;
  node->reach = reach;
  return changed;
}

static hx_interval **slot_of(hx_tree *tree, const hx_interval *node) {
  return node->parent ? &node->parent->child[node->parent->child[1] == node] : &tree->root;
}

static void rotate_up(hx_tree *tree, hx_interval *node) {
  hx_interval *parent = node->parent;
  int side = parent->child[1] == node;
  *slot_of(tree, parent) = node;
  node->parent = parent->parent;
  parent->child[side] = node->child[!side];
  if (parent->child[side]) parent->child[side]->parent = parent;
  node->child[!side] = parent;
  parent->parent = node;
  node->reach = parent->reach;
  update_reach(parent);
}

void hx_tree_insert(hx_tree *tree, hx_interval *interval) {
  tree->seed = tree->seed * 1664525U + 1013904223U;
  interval->priority = tree->seed | 1;
  interval->reach = interval->end;
  interval->parent = interval->child[0] = interval->child[1] = NULL;

  hx_interval **slot = &tree->root;
  while (*slot) {
    hx_interval *node = interval->parent = *slot;
    if (node->reach < interval->end) node->reach = interval->end;
    slot = &node->child[interval->begin >= node->begin];
  }
  *slot = interval;
  while (interval->parent && interval->parent->priority < interval->priority)
    rotate_up(tree, interval);
}

void hx_tree_remove(hx_tree *tree, hx_interval *interval) {
  if (!interval->priority) return;
  hx_interval **child = interval->child;
  while (child[0] && child[1]) rotate_up(tree, child[child[1]->priority > child[0]->priority]);

  hx_interval *heir = child[0] ? child[0] : child[1];
  *slot_of(tree, interval) = heir;
  if (heir) heir->parent = interval->parent;
  hx_interval *above = interval->parent;
  while (above && update_reach(above)) above = above->parent;
  interval->priority = 0;
}

static bool reaches(const hx_interval *node, uint64_t begin) {
  return node && node->reach > begin;
}

static hx_interval *first_under(hx_interval *node, uint64_t begin, uint64_t end) {
  while (reaches(node, begin)) {
    if (reaches(node->child[0], begin)) {
      node = node->child[0];
      continue;
    }
    if (node->begin >= end) return NULL;
    if (node->end > begin) return node;
    node = node->child[1];
  }
  return NULL;
}

hx_interval *hx_tree_first(const hx_tree *tree, uint64_t begin, uint64_t end) {
  return begin < end ? first_under(tree->root, begin, end) : NULL;
}

hx_interval *hx_tree_next(const hx_interval *previous, uint64_t begin, uint64_t end) {
  for (;;) {
    if (reaches(previous->child[1], begin)) return first_under(previous->child[1], begin, end);
    while (previous->parent && previous->parent->child[1] == previous) previous = previous->parent;
    hx_interval *node = previous->parent;
    if (!node || node->begin >= end) return NULL;
    if (node->end > begin) return node;
    previous = node;
  }
}
