/*
 * Detects gaps: code that a process ran before it had its probes. The side band tells when the
 * process mapped each file. That is no gap if the probes were attached by then, or if the process
 * waited in the preloaded library until they were. Side-band records come in order, but late.
 */
#pragma once

#include "capture/probe/files.h"

/* A process has mapped a file that needs probes. It is a gap unless it turns out to be covered. */
struct exposure {
    const struct probed_file *file;
    uint64_t time_ns;
    bool is_inherited; /* by a fork */
    bool is_initial;   /* before the recording began */
    char name[THREAD_NAME_SIZE];
};

/* An interval in which the process ran no newly mapped code, and after which it had its probes. */
struct excuse {
    uint64_t from_ns;
    uint64_t until_ns;
    bool is_for_spawn; /* it does not cover files with `may_run_unannounced` */
};

/* All zeros is empty. */
struct coverage {
    struct table attached; /* a file's `content` → since when it has had probes */
    struct table earlier;  /* the same, until `withdrawn_ns` */
    uint64_t withdrawn_ns;
    VECTOR(struct excuse) excuses;
    VECTOR(struct exposure) exposures; /* that are neither covered nor counted yet */
};

void coverage_deinit(struct coverage *coverage);

void coverage_on_attach(struct coverage *coverage, const struct probed_file *file);
void coverage_on_withdrawal(struct coverage *coverage);
bool coverage_has_probes(const struct coverage *coverage, const struct probed_file *file);
/* Covers the exposures in that interval, including those that are reported later. */
void coverage_excuse(struct coverage *coverage, struct excuse excuse);
/* Remembers the exposure and returns true, unless it is covered already. */
bool coverage_expose(struct coverage *coverage, const struct exposure *exposure);

/*
 * Forgets the exposures that are covered by now, and gives up on the others from before `time_ns`.
 * If it gave up on any, it copies the first to `gap` and returns true.
 */
bool coverage_take_gap(struct coverage *coverage, uint64_t time_ns, struct exposure *gap);
