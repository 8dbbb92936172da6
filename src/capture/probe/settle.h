/* Gives a process the probes that are due, unless they would harm it. */
#pragma once

#include "capture/probe/member.h"

#define SETTLE_MOVED_CODE                                                                       \
    "a process has moved the code of %s to other memory, as is done for huge pages, and calls " \
    "there cannot be counted"

struct settling {
    pid_t tid;
    bool is_still;           /* as for attachment_add() */
    const uint64_t *wrapped; /* from its question, or NULL */
    bool may_call_wrapped;   /* is set if a probed allocator may get blocks from a wrapped one */
};

/* These return whether the process has all the probes that are due. */
bool member_settle(struct member *member, struct settling *settling);
/* Before it runs the program `fd` without the library. `fd` may be O_PATH, or -1. */
bool member_foresee(struct member *member, struct settling *settling, int fd);

/* Takes all its probes off. */
void member_withdraw(struct member *member);
/* Whether a tracer other than hotwick's own has the thread. */
bool member_is_traced(const struct member *member, const struct task_status *status);
/* Whether the library in the process is taken to count the file's allocations. */
bool member_wraps(const struct member *member, const struct probed_file *file);
