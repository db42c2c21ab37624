// Stopping a session's work: at its client's word, when that has gone, or when the node stops.
#include "node/session.h"

void hx_work_cancel(hx_work *work, hx_error *reason) {
  hx_future_cancel(work->future, reason);
  if (work->type >= HX_M_WRITE) hx_transfer_stop(work, reason);
}

// All work with an id above `spared`.
static void cancel_after(hx_session *session, uint64_t spared, hx_error *reason) {
  for (hx_interval *key = hx_tree_first(&session->work, spared + 1, UINT64_MAX); key;
       key = hx_tree_next(key, spared + 1, UINT64_MAX))
    hx_work_cancel(HX_CONTAINER(key, hx_work, key), reason);
}

static void cancel_for_absence(hx_session *session, uint64_t spared) {
  hx_error *reason = hx_error_new(
      HX_E_CANCELLED, "work was cancelled because its client at %s had gone", session->address);
  cancel_after(session, spared, reason);
  hx_error_release(reason);
}

static void end_grace(hx_timer *timer) {
  cancel_for_absence(HX_CONTAINER(timer, hx_session, grace), 0);
}

// What came before a write to published data may be what that is computed from.
void hx_session_abandon(hx_session *session) {
  cancel_for_absence(session, session->last_public_write);
  if (hx_tree_first(&session->work, 0, session->last_public_write + 1))
    hx_timer_start(session->link.runtime, &session->grace, hx_deadline(session->server->grace),
                   end_grace);
}

void hx_server_cancel(hx_server *server) {
  hx_error *reason =
      hx_error_new(HX_E_CANCELLED, "work was cancelled because its node is stopping");
  hx_list *lists[] = {&server->sessions, &server->departed};
  for (size_t i = 0; i < HX_COUNT(lists); i++)
    HX_EACH (link, lists[i]) cancel_after(HX_CONTAINER(link, hx_session, in_server), 0, reason);
  hx_error_release(reason);
}
