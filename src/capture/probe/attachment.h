/*
 * The uprobes of one process. These calls may block in the kernel for long. One thread at a time
 * may make them.
 */
#pragma once

#include "capture/probe/probing.h"

#define ATTACHMENT_OUT_OF_REACH "a process that is privileged or not dumpable was not followed"

/* Set the first two fields, and leave the rest zero. */
struct attachment {
    struct probing *probing;
    pid_t pid;

    bool avoids_return_probes; /* may change while there are no probes */
    uint64_t since_ns;         /* when the first were attached; 0 while there are none */
    uint64_t start_time;       /* of the process, to detect a reused pid */
    struct intern inodes;
    VECTOR(const struct probed_file *) files;
    int_vector fds;
    int_vector spent_fds; /* no longer needed; the caller closes them when it likes */
};

enum attach_result {
    ATTACH_DONE,         /* now or earlier; probes that failed are noted in the files */
    ATTACH_GONE,         /* the process has ended, or hotwick may no longer inspect it */
    ATTACH_SHOWS_RETURN, /* none attached: another process's return probes would apply to it */
    ATTACH_REWRITTEN,    /* none attached: the kernel may hold the file's former instructions */
    ATTACH_MAPS_AS_DATA  /* none attached: the process would read the breakpoints */
};

/*
 * Attaches the file's probes for the process, through `fd`, which is one copy of the file. They
 * outlast an exec, and apply whenever the process maps the file. Pass `is_still` if no thread can
 * use the process's memory before this returns.
 */
enum attach_result attachment_add(struct attachment *attachment, pid_t tid,
                                  struct probed_file *file, int fd, bool is_still);
/* The same for a file that it has mapped. */
enum attach_result attachment_add_mapped(struct attachment *attachment, pid_t tid,
                                         struct probed_file *file,
                                         const struct mapping_record *record, bool is_still);

/* A probed file that has since been overwritten with other code, or NULL. */
const struct probed_file *attachment_find_rewritten(const struct attachment *attachment);
/* Takes all probes off, and returns when the kernel has done so. */
void attachment_withdraw(struct attachment *attachment);
/* For a process that has ended: moves the probes to `spent_fds`. */
void attachment_abandon(struct attachment *attachment);
