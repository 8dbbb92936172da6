/* The plan of each mapped file, made once, on the pool. */
#pragma once

#include "base/pool.h"
#include "capture/perf/event.h"
#include "capture/probe/plan.h"
#include "process/modules.h"
#include "profile/profile.h"

struct probed_file {
    struct job job;
    struct probed_files *files;
    struct object *object; /* let go of if the plan is empty */
    struct probe_plan plan;
    atomic_int kept_fd; /* of the first copy that got probes, or -1 */
    bool is_ready;
    bool is_reported;
};

struct probed_files {
    struct pool *pool;
    VECTOR(struct probe_planner) planners;
    struct table by_module;

    struct profile *profile; /* gets every symbol's outcome */
    struct warnings *warnings;
    bool allows_missing;
    struct error *failure; /* the first, unless that is allowed */
    uint64_t missed;       /* how often a process went without a file's probes */
};

/* After the pool's jobs have finished. */
void probed_files_deinit(struct probed_files *files);

/* The module's file is readable. Starts planning if it is new. */
struct probed_file *probed_files_get(struct probed_files *files, struct module *module);

/*
 * Enters the file's outcomes into the profile, after its first attach. `refused` lists the probes
 * that the kernel would not take, and `error`, unless NULL, says why; alone, it stands for all.
 */
void probed_files_report(struct probed_file *file, const int_vector *refused,
                         const struct error *error);
