#include "capture/event/counters.h"

#include <stdio.h>

#include "capture/kernel/perf_event.h"

enum {
    CACHE_OPERATION_SHIFT = 8,
    CACHE_RESULT_SHIFT = 16,
    TRIAL_PERIOD = 1000000,
};

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

static const struct named_counter plain_counters[] = {
    {"page-faults", SOFTWARE(PAGE_FAULTS), "page faults"},
    {"faults", SOFTWARE(PAGE_FAULTS), "the same as page-faults"},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "page faults that need no IO"},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "page faults that wait for IO"},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "times that a thread leaves its CPU"},
    {"cs", SOFTWARE(CONTEXT_SWITCHES), "the same as context-switches"},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "moves of a thread to another CPU"},
    {"migrations", SOFTWARE(CPU_MIGRATIONS), "the same as cpu-migrations"},
    {"cgroup-switches", SOFTWARE(CGROUP_SWITCHES), "switches to a thread of another cgroup"},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that the kernel mends"},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulates"},
    {"cpu-clock", SOFTWARE(CPU_CLOCK), "nanoseconds by the CPU's clock"},
    {"task-clock", SOFTWARE(TASK_CLOCK), "nanoseconds by the thread's clock"},

    {"cycles", HARDWARE(CPU_CYCLES), "CPU cycles"},
    {"cpu-cycles", HARDWARE(CPU_CYCLES), "the same as cycles"},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), "cycles at the CPU's nominal frequency"},
    {"bus-cycles", HARDWARE(BUS_CYCLES), "bus cycles"},
    {"instructions", HARDWARE(INSTRUCTIONS), "instructions completed"},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch instructions"},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "the same as branches"},
    {"branch-misses", HARDWARE(BRANCH_MISSES), "mispredicted branches"},
    {"cache-references", HARDWARE(CACHE_REFERENCES), "accesses to the last cache"},
    {"cache-misses", HARDWARE(CACHE_MISSES), "misses of the last cache"},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "cycles without issue"},
    {"idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "cycles without issue"},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "cycles without retirement"},
    {"idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "cycles without retirement"},
};

static const struct {
    const char *name;
    const char *description;
} caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "first-level data cache"},
    [PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "first-level instruction cache"},
    [PERF_COUNT_HW_CACHE_LL] = {"LLC", "last-level cache"},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "data TLB"},
    [PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "instruction TLB"},
    [PERF_COUNT_HW_CACHE_BPU] = {"branch", "branch predictor"},
    [PERF_COUNT_HW_CACHE_NODE] = {"node", "local memory"},
};

static const char *const cache_operations[][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"loads", "load-misses"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"stores", "store-misses"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetches", "prefetch-misses"},
};

static void add_cache(named_counter_list *counters, uint64_t cache)
{
    for (uint64_t operation = 0; operation < ARRAY_SIZE(cache_operations); operation++) {
        for (uint64_t result = 0; result < PERF_COUNT_HW_CACHE_RESULT_MAX; result++) {
            struct named_counter counter = {
                .perf_type = PERF_TYPE_HW_CACHE,
                .perf_config =
                    cache | operation << CACHE_OPERATION_SHIFT | result << CACHE_RESULT_SHIFT,
                .description = caches[cache].description,
            };
            snprintf(counter.name, sizeof(counter.name), "%s-%s", caches[cache].name,
                     cache_operations[operation][result]);
            vector_push(counters, counter);
        }
    }
}

void counters_known(named_counter_list *counters)
{
    for (size_t i = 0; i < ARRAY_SIZE(plain_counters); i++)
        vector_push(counters, plain_counters[i]);
    for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++)
        add_cache(counters, cache);
}

int counter_try(uint32_t perf_type, uint64_t perf_config)
{
    const struct perf_scope self = {0};
    struct perf_event_attr attribute = perf_event_attribute(&self, perf_type, perf_config);
    attribute.sample_period = TRIAL_PERIOD;
    attribute.exclude_kernel = true;

    CLEANUP(perf_events_close) int_vector fds = {0};
    AUTO_ERROR struct error *error = perf_event_open(&attribute, &self, -1, &fds);
    return error ? error->code : 0;
}
