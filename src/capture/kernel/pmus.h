/* A hybrid CPU has a PMU for each kind of core. An event counts only on its PMU's cores. */
#pragma once

#include "capture/kernel/counter.h"

#define PMUS_FOLDER "/sys/bus/event_source/devices"

struct core_pmu {
    char name[32];
    uint32_t type;
    cpu_set_t cpus;
};

typedef VECTOR(struct core_pmu) pmu_list;

/* Appends the PMUs of cores in order of type, unless all cores are of one kind. */
void pmus_list_hybrid(const char *folder, pmu_list *pmus);
/* The same hardware or cache counter, on that PMU. */
struct counter pmu_counter(const struct core_pmu *pmu, struct counter counter);
