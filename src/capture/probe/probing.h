/* What the follower's threads share. */
#pragma once

#include "capture/probe/files.h"
#include "capture/probe/guardian.h"
#include "capture/target/target.h"

struct probing {
    const struct target *target;
    const struct bpf_programs *programs;
    struct warnings *warnings;
    struct intern expected_paths; /* of files that a process gets probes in before it maps them */
    struct task_status own_status;
    int primer_fd; /* a file that nobody maps; see attachment.c */

    struct probed_files files;
    struct doorbell doorbell;
    struct guardian guardian;
    atomic_ulong gaps;      /* how often code ran without its probes */
    atomic_bool has_let_go; /* a process was left unprobed, since probes would harm it */
};
