/* The probes of one process. The kernel may block these calls for long. One thread makes them. */
#pragma once

#include "capture/probe/probing.h"

#define ATTACHMENT_OUT_OF_REACH "a process that is privileged or not dumpable was not followed"

/* Set the first two fields, and leave the rest zero. */
struct attachment {
    struct probing *probing;
    pid_t pid;

    bool avoids_return_probes; /* may change while there are no probes */
    uint64_t since_ns;         /* when the first were attached; 0 while there are none */
    uint64_t start_time;       /* of the process that has them */
    struct intern inodes;
    VECTOR(const struct probed_file *) files;
    int_vector fds;
    int_vector spent_fds; /* for the caller to close at leisure */
};

enum attach_result {
    ATTACH_DONE,         /* now or earlier; probes that failed are noted in the files */
    ATTACH_GONE,         /* the process, or hotwick's right to look into it */
    ATTACH_SHOWS_RETURN, /* another process's return probes would apply to it; it has got none */
    ATTACH_REWRITTEN,    /* the kernel may still hold the old instructions; it has got none */
    ATTACH_MAPS_AS_DATA  /* it would have seen the breakpoints, and has got none */
};

/*
 * Gives the process the file's probes, in the copy `fd`. They outlast an exec, and apply whenever
 * it maps the file. `is_still` says that no thread can use its memory before this returns.
 */
enum attach_result attachment_add(struct attachment *attachment, pid_t tid,
                                  struct probed_file *file, int fd, bool is_still);
/* The same for a file that it has mapped. */
enum attach_result attachment_add_mapped(struct attachment *attachment, pid_t tid,
                                         struct probed_file *file,
                                         const struct mapping_record *record, bool is_still);

/* A file whose probes it has, and which holds other code by now; or NULL. */
const struct probed_file *attachment_find_rewritten(const struct attachment *attachment);
/* Takes all probes off, and returns when the kernel has done so. */
void attachment_withdraw(struct attachment *attachment);
/* For a process that has ended: moves the probes to `spent_fds`. */
void attachment_abandon(struct attachment *attachment);
