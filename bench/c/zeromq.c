/* The bare ZeroMQ side: one loopback TCP connection to a child process, plain or with CURVE. */
#include "side.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <zmq.h>

enum { KEY_TEXT = 41, ENDPOINT_TEXT = 64 };

/* What a request announces: `length` floats follow. The reply has the probes of what arrived, or
   one value if that was nothing. */
typedef struct {
  size_t length;
} Request;

struct Work {
  float *data;
  size_t length, chunk_bytes;
  float reply[PROBES];
  int reply_count;
};

static void *connection;

#define CHECK(call) check(call, #call)

static int check(int result, const char *call) {
  if (result < 0) fail(call, zmq_strerror(zmq_errno()));
  return result;
}

static void open_socket(void) {
  void *context = zmq_ctx_new();
  connection = context ? zmq_socket(context, ZMQ_DEALER) : NULL;
  if (!connection) fail("zmq_socket", zmq_strerror(zmq_errno()));
}

static void receive_array(float *array, size_t length) {
  size_t bytes = length * sizeof *array;
  for (size_t done = 0; done < bytes;)
    done += CHECK(zmq_recv(connection, (char *)array + done, bytes - done, 0));
  float probes[PROBES];
  for (int probe = 0; probe < PROBES; probe++) probes[probe] = array[probe_index(probe, length)];
  CHECK(zmq_send(connection, probes, sizeof probes, 0));
}

static _Noreturn void answer_requests(void) {
  float *array = NULL;
  size_t capacity = 0;
  for (;;) {
    Request request;
    CHECK(zmq_recv(connection, &request, sizeof request, 0));
    if (request.length > capacity) {
      free(array);
      capacity = request.length;
      array = allocate(capacity * sizeof *array);
    }
    if (request.length)
      receive_array(array, request.length);
    else
      CHECK(zmq_send(connection, X, sizeof *X, 0));
  }
}

/* The child: listens, writes its endpoint to `report`, and ends with its parent. */
static _Noreturn void serve(const char *secret_key, int report) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  open_socket();
  if (secret_key) {
    CHECK(zmq_setsockopt(connection, ZMQ_CURVE_SERVER, &(int){1}, sizeof(int)));
    CHECK(zmq_setsockopt(connection, ZMQ_CURVE_SECRETKEY, secret_key, KEY_TEXT));
  }
  char endpoint[ENDPOINT_TEXT] = "";
  CHECK(zmq_bind(connection, "tcp://127.0.0.1:*"));
  CHECK(zmq_getsockopt(connection, ZMQ_LAST_ENDPOINT, endpoint, &(size_t){sizeof endpoint}));
  CHECK(write(report, endpoint, sizeof endpoint));
  answer_requests();
}

void side_open(const char *option, char *description, size_t capacity) {
  bool curve = strcmp(option, "--curve") == 0;
  char public_key[KEY_TEXT], secret_key[KEY_TEXT], endpoint[ENDPOINT_TEXT];
  int ends[2], major, minor, patch;
  if (curve) CHECK(zmq_curve_keypair(public_key, secret_key));
  CHECK(pipe(ends));
  if (CHECK(fork()) == 0) serve(curve ? secret_key : NULL, ends[1]);
  close(ends[1]);
  if (read(ends[0], endpoint, sizeof endpoint) != sizeof endpoint) fail("ZeroMQ", "no listener");

  open_socket();
  if (curve) {
    CHECK(zmq_setsockopt(connection, ZMQ_CURVE_SERVERKEY, public_key, KEY_TEXT));
    CHECK(zmq_setsockopt(connection, ZMQ_CURVE_PUBLICKEY, public_key, KEY_TEXT));
    CHECK(zmq_setsockopt(connection, ZMQ_CURVE_SECRETKEY, secret_key, KEY_TEXT));
  }
  CHECK(zmq_connect(connection, endpoint));
  zmq_version(&major, &minor, &patch);
  snprintf(description, capacity, "C with ZeroMQ %d.%d.%d", major, minor, patch);
}

Work *work_prepare(const char *name, size_t size, size_t parameter) {
  Work *work = allocate(sizeof *work);
  if (strcmp(name, "value") == 0) return work;
  if (strcmp(name, "send") != 0) fail(name, "no such work");
  *work = (Work){.data = allocate(size * sizeof(float)), .length = size, .chunk_bytes = parameter};
  fill_with_noise(work->data, size);
  return work;
}

void work_run(Work *work, size_t count) {
  size_t bytes = work->length * sizeof(float);
  for (size_t i = 0; i < count; i++) {
    CHECK(zmq_send(connection, &(Request){work->length}, sizeof(Request), 0));
    for (size_t done = 0; done < bytes; done += work->chunk_bytes)
      CHECK(zmq_send_const(connection, (char *)work->data + done, work->chunk_bytes, 0));
    int received = CHECK(zmq_recv(connection, work->reply, sizeof work->reply, 0));
    work->reply_count = received / (int)sizeof(float);
  }
}

int work_answer(Work *work, double values[PROBES]) {
  for (int i = 0; i < work->reply_count; i++) values[i] = work->reply[i];
  return work->reply_count;
}

void work_free(Work *work) {
  free(work->data);
  free(work);
}
