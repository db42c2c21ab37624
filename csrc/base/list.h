// An intrusive, circular, doubly linked list. A head and a link have the same type.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HX_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define HX_COUNT(array) (sizeof(array) / sizeof((array)[0]))

// The body may remove `link`, but no other link.
#define HX_EACH(link, head)                                                                        \
  for (hx_list *link = (head)->next, *link##_next = link->next; link != (head);                    \
       link = link##_next, link##_next = link->next)

typedef struct hx_list {
  struct hx_list *next, *previous;
} hx_list;

static inline void hx_list_init(hx_list *list) {
  list->next = list->previous = list;
}

// For a link: whether it is in no list.
static inline bool hx_list_empty(const hx_list *list) {
  return list->next == list;
}

static inline void hx_list_append(hx_list *head, hx_list *link) {
  link->next = head;
  link->previous = head->previous;
  head->previous->next = link;
  head->previous = link;
}

// Harmless on an initialised link that is in no list.
static inline void hx_list_remove(hx_list *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  hx_list_init(link);
}

// Removes and returns the first link, or NULL.
static inline hx_list *hx_list_shift(hx_list *head) {
  hx_list *first = head->next;
  if (first == head) return NULL;
  head->next = first->next;
  first->next->previous = head;
  hx_list_init(first);
  return first;
}
