/*
 * Drops the capabilities that the broker does not need. They belong to a thread, so call these
 * before starting a second one.
 */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

/* Keeps what the listener and its workers need, for good. Fails if any of that is missing. */
MUST_USE struct error *privileges_limit_listener(void);
/* Makes the client's ids the effective ones. The real uid stays, so the client cannot signal it. */
MUST_USE struct error *privileges_limit_worker(const struct ucred *client);

/*
 * Turns the calling thread's capabilities on or off. While they are off, the kernel checks a
 * worker's access as it would the client's.
 */
MUST_USE struct error *privileges_switch(bool on);
