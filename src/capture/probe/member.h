/* The follower's state for one process of the target. One thread at a time works on a member. */
#pragma once

#include "capture/probe/attachment.h"
#include "capture/probe/coverage.h"
#include "preload/abi.h"

/* An event of one process, which the thread that reads the side band passes on. */
struct member_news {
    enum {
        NEWS_COMMAND,  /* it is the command, and waits to run */
        NEWS_MAPPED,   /* it has mapped a file, or inherited it */
        NEWS_REPLACED, /* by an exec */
        NEWS_ENDED,
        NEWS_UNREPAIRABLE, /* the guardian may not write to its memory */
    } kind;
    pid_t pid;
    uint64_t time_ns;
    char name[THREAD_NAME_SIZE];

    struct object *object; /* NEWS_MAPPED: a reference of its own */
    pid_t parent;          /* if it has the file by a fork; else 0 */
    bool is_initial;       /* it had the file when the recording began */
    bool has_library;      /* the preloaded one */
    bool expects_library;  /* it has it, or had it before its last exec */
    bool probes_wrapped;   /* the parent's value; the dispatcher sets this */
    bool has_new_leader;   /* NEWS_REPLACED: the exec ended the first thread */
};

/* Set up `attachment`, and leave the rest zero. */
struct member {
    struct attachment attachment;
    struct coverage coverage;
    struct table files; /* by mapping */
    char *refusal;      /* why it lacks probes that are due, or NULL */
    bool is_unrepairable;
    bool has_moved_code;
    bool has_ended;

    bool has_library;
    atomic_bool probes_wrapped; /* the allocators that the library wraps get probes instead */
    bool execs_in_thread;       /* it has announced an exec by a thread other than its first */
    uint64_t asked_ns;          /* when the preloaded library last asked a question */

    uint64_t settle_ns; /* when to attach missing probes if no question comes; or 0 */
    uint64_t due_ns;    /* when member_tend() has work; or 0 */
};

/*
 * Moves its probes to the attachment's `spent_fds`, and resets it for the next process with this
 * pid.
 */
void member_reset(struct member *member);

void member_take_news(struct member *member, const struct member_news *news);
/*
 * Attaches the probes that are due, and counts gaps. With `is_end`, it counts every exposure that
 * is still uncovered.
 */
void member_tend(struct member *member, bool is_end);
