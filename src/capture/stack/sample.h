/* A sample as an engine delivers it: addresses, and perhaps a stack still to be unwound. */
#pragma once

#include "bpf/event/heap_event.h"
#include "process/processes.h"
#include "runtime/frames.h"
#include "unwind/snapshot.h"

/* The frames of the process's language runtime. */
struct raw_runtime {
    uint64_t anchor; /* from which they were walked; 0 if they were not */
    const struct runtime_entry *entries;
    size_t count;
    enum unwind_stop stop;
};

struct raw_sample {
    uint64_t time_ns;
    struct task_id task;
    uint32_t series;
    uint64_t value;
    uint64_t cgroup_id;
    uint32_t cpu; /* 1 + its number, or 0 if unknown */
    bool is_hit;  /* of a probe or a tracepoint */

    enum heap_event heap_event; /* `value` is then a size */
    uint64_t address;
    uint64_t weight_bits;
    uint64_t
        run_delay_ns; /* for a context switch: how long the thread has waited for CPUs so far */

    /*
     * A thread that starts while hotwick attaches can both inherit an event and get its own. Of a
     * thread's samples in one `lane`, only those from the first `source` count. 0 skips this.
     */
    uint64_t lane;
    uint64_t source;

    /* Innermost first. */
    const uint64_t *kernel_frames;
    size_t kernel_count;
    bool kernel_stack_cut;
    bool in_kernel;
    bool is_snapshot; /* of a thread that was found asleep */

    /* What the kernel unwound, with this version of the process's mapping table. */
    const uint64_t *user_frames;
    const uint64_t *stack_pointers; /* with a runtime */
    size_t user_count;
    uint32_t mapping_table_version;
    enum unwind_stop stop;

    /* With UNWIND_NEEDS_USER_SPACE: where the walk goes on. */
    struct unwind_registers registers;
    struct unwind_memory memory;
    bool is_32_bit;

    struct raw_runtime runtime;
};
