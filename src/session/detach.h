/*
 * Lets go of the target when the orderly way is closed: memory has run out, and any thread may hold
 * any lock. To the target this is as if hotwick had been killed, but hotwick can still wait for it.
 * Nothing here allocates or takes a lock.
 */
#pragma once

/* Stops every other thread for good. Afterwards, the caller must not allocate or lock either. */
void detach_stop_threads(void);
/* Then this closes all events, probes and files, except for the standard streams and `kept_fd`. */
void detach_close_all(int kept_fd);
