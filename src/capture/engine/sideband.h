/* The kernel's records of fork, exec, mmap and exit, which keep `struct processes` up to date. */
#pragma once

#include "base/clock.h"
#include "base/warnings.h"
#include "capture/kernel/perf_rings.h"
#include "capture/target/target.h"
#include "process/processes.h"

struct sideband {
    struct perf_rings rings;
    struct processes *processes;
    struct warnings *warnings;
    /* Records come from the whole machine; only known processes and their children are kept. */
    bool sifts;
    bool lacks_build_ids; /* as before Linux 5.12 */
};

#define SIDEBAND_POLL_NS (100 * NS_PER_MS)

/* With `is_polled`, records wake nobody until they pile up: read them every SIDEBAND_POLL_NS. */
MUST_USE struct error *sideband_init(struct sideband *sideband, const struct target *target,
                                     struct processes *processes, struct warnings *warnings,
                                     int epoll_fd, bool is_polled);
void sideband_deinit(struct sideband *sideband);

/* Records flow from now on, or from the exec that `scope` waits for. */
MUST_USE struct error *sideband_attach(struct sideband *sideband, const struct perf_scope *scope);

/* Warns if a CPU has been plugged in since the events on the target's threads were opened. */
void sideband_check_cpus(const struct sideband *sideband);

/*
 * Notes how far the kernel has written. Call it after the same has been done for the samples, and
 * before handling them: every record that one of those samples depends on is then included.
 */
void sideband_refresh(struct sideband *sideband);
/* Applies the records up to `time_ns`. */
void sideband_advance(struct sideband *sideband, uint64_t time_ns);
