// For ThreadSanitizer, which cannot see ZeroMQ's lock-free queues: tells it that sending a message
// comes before the call that gives back its memory.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>
#include <stdlib.h>
#include <zmq.h>

typedef struct loan {
  zmq_free_fn *give_back;
  void *hint;
} loan;

static char sending;

int zmq_msg_send(zmq_msg_t *message, void *socket, int flags) {
  __typeof__(zmq_msg_send) *real = dlsym(RTLD_NEXT, "zmq_msg_send");
  __tsan_release(&sending);
  return real(message, socket, flags);
}

static void end_loan(void *data, void *hint) {
  loan *lent = hint;
  __tsan_acquire(&sending);
  lent->give_back(data, lent->hint);
  free(lent);
}

int zmq_msg_init_data(zmq_msg_t *message, void *data, size_t size, zmq_free_fn *give_back,
                      void *hint) {
  __typeof__(zmq_msg_init_data) *real = dlsym(RTLD_NEXT, "zmq_msg_init_data");
  loan *lent = give_back ? malloc(sizeof *lent) : NULL;
  if (!lent) return real(message, data, size, give_back, hint);
  *lent = (loan){give_back, hint};
  int status = real(message, data, size, end_loan, lent);
  if (status != 0) free(lent);
  return status;
}
