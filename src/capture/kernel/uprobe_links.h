/* Attaches BPF programs to places in a file, for one process alone. Any thread may call these. */
#pragma once

#include "capture/kernel/bpf_program.h"
#include "capture/kernel/perf_event.h"

/* The expected_attach_type that a program for a multi link must be loaded with. */
enum {
    UPROBE_MULTI_ATTACH_TYPE = 48
};

/* Whether the kernel has multi links whose pid filter takes in all of a process's threads. */
bool uprobe_has_multi_links(void);

/*
 * Whether a return probe makes a system call that a seccomp filter sees, and so may kill. A process
 * can install one at any moment, so none gets return probes on such a kernel.
 */
bool uprobe_returns_may_kill(void);
/* The same for the x86-64 kernel with this `uname -r`. */
bool uprobe_returns_may_kill_on(const char *release);

typedef VECTOR(struct probe) probe_vector;

struct uprobe_request {
    struct kernel_access *access; /* see access.h; a lender attaches its own programs */
    int file_fd;
    pid_t pid; /* 0 for every process that maps the file */
    bool is_multi;
    int program_fds[PROBE_PROGRAM_COUNT];
    const probe_vector *probes;
};

/* All but the file and the probes. */
struct uprobe_request uprobe_request_for(const struct bpf_programs *programs, pid_t pid);

/*
 * One multi link for each program, or else a perf event for each probe; appends the descriptors to
 * `fds`. A probe that the kernel refuses goes into `refused` as its index in `probes`, with the
 * others still attached; the error is that of the first. ESRCH means that the process is gone.
 */
MUST_USE struct error *uprobe_attach(const struct uprobe_request *request, int_vector *fds,
                                     int_vector *refused);
