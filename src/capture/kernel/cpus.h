/* The machine's CPUs. Their numbers may have holes. */
#pragma once

#include "capture/kernel/perf_event.h"

/* These append. */
MUST_USE struct error *cpus_list_online(int_vector *cpus);
/* Those that are online, and those that can be brought online without being plugged in. */
MUST_USE struct error *cpus_list_present(int_vector *cpus);

/* Takes the kernel's form of a list: "0-3,5". */
void cpus_parse(const char *text, int_vector *cpus);
