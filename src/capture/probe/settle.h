/* Gives a process the probes that are due, unless they would harm it. */
#pragma once

#include "capture/probe/member.h"

#define SETTLE_MOVED_CODE                                                                       \
    "a process has moved the code of %s to other memory, as is done for huge pages, and calls " \
    "there cannot be counted"

/* The arguments and a result of one call below. */
struct settling {
    pid_t tid;
    bool is_still;           /* as for attachment_add() */
    const uint64_t *wrapped; /* an address in each file that the library wraps; or NULL */
    bool may_call_wrapped;   /* result: a probed allocator may call a wrapped one */
};

/* Attaches probes in each file that the process has mapped. Returns whether it has all it needs. */
bool member_settle(struct member *member, struct settling *settling);
/*
 * The same ahead of an exec without the preloaded library: for the program `fd`, its libraries and
 * the expected paths. `fd` may be O_PATH, or -1 for the expected paths alone.
 */
bool member_foresee(struct member *member, struct settling *settling, int fd);

/* Takes all its probes off. */
void member_withdraw(struct member *member);
/* Whether a tracer other than hotwick's own has the thread. */
bool member_is_traced(const struct member *member, const struct task_status *status);
/*
 * Whether the preloaded library is assumed to count this file's allocations, so that it needs no
 * probes.
 */
bool member_wraps(const struct member *member, const struct probed_file *file);
