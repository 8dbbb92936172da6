/*
 * Tells whether a process has run code before that code had its probes. The kernel's records say
 * when it got each file. That is harmless if the probes were there already, or if the process was
 * waiting in the preloaded library until they were. Records come in order, but late.
 */
#pragma once

#include "capture/probe/files.h"

/* A process has got a file that needs probes. */
struct exposure {
    const struct probed_file *file;
    uint64_t time_ns;
    bool is_inherited; /* by a fork */
    bool is_initial;   /* before the recording began */
    char name[THREAD_NAME_SIZE];
};

struct excuse {
    uint64_t from_ns;
    uint64_t until_ns;
    bool is_for_spawn;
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
/* The process has run no new code in that time, and now has all its probes. */
void coverage_excuse(struct coverage *coverage, struct excuse excuse);
/* Returns whether it is still open. */
bool coverage_expose(struct coverage *coverage, const struct exposure *exposure);

/* Removes those that are covered, and those before `time_ns`. Copies one of the latter, if any. */
bool coverage_take_gap(struct coverage *coverage, uint64_t time_ns, struct exposure *gap);
