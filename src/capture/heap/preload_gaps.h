/* Notices the programs whose allocations the sampling library cannot see. */
#pragma once

#include "base/warnings.h"
#include "process/processes.h"

/* Set the first two fields, and leave the rest zero. */
struct preload_gaps {
    const char *library_build_id;
    struct warnings *warnings;

    struct table starting;  /* by serial: processes that have yet to map the library */
    struct table inspected; /* by code_base */
};

void preload_gaps_deinit(struct preload_gaps *gaps);

void preload_gaps_on_process(struct preload_gaps *gaps, const struct process *process,
                             enum process_event event);
/* For the programs that still run. */
void preload_gaps_finish(struct preload_gaps *gaps);
