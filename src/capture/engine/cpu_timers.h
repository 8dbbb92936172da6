/*
 * Timers that belong to CPUs, for a target of processes. A thread's own timer ends with it, so its
 * last period of CPU time, or its whole life, gets no sample. A CPU's has no such fault, but it
 * interrupts other programs too, and needs BPF. So it is used only where it has to be.
 */
#pragma once

#include "capture/engine/attach_cpus.h"
#include "capture/engine/engine.h"

struct cpu_timers {
    struct engine *engine;
    struct attached_cpus cpus;
    bool was_tried;
};

void cpu_timers_init(struct cpu_timers *timers, struct engine *engine);
/* Opens them, disabled, if that is allowed. Threads that are attached later get no timers. */
void cpu_timers_open(struct cpu_timers *timers);
/* Replaces the threads' timers by them, once threads that ended have hidden enough time. */
void cpu_timers_update(struct cpu_timers *timers);
/* At the end, for the time that was hidden all the same. */
void cpu_timers_warn(const struct cpu_timers *timers);
void cpu_timers_deinit(struct cpu_timers *timers);
