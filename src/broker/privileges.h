/* What the broker keeps of root. Capabilities belong to a thread: call these before there are two.
 */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

/* Keeps what the listener and its workers need, for good. Fails if any of that is missing. */
MUST_USE struct error *privileges_limit_listener(void);
/* Makes the client's ids the effective ones. The real uid stays, so the client cannot signal it. */
MUST_USE struct error *privileges_limit_worker(const struct ucred *client);

/* While they are off, the kernel treats the calling thread of a worker as it would the client. */
MUST_USE struct error *privileges_switch(bool on);
