/*
 * Per-CPU timers for a target of processes. A per-thread timer ends with its thread, so the
 * thread's last partial period is never sampled, and a short thread not at all. A per-CPU timer has
 * no such bias, but it interrupts other programs too and needs BPF, so it is used only where
 * needed.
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
/*
 * Opens the per-CPU timers, disabled, if that is allowed. Threads that are attached afterwards get
 * no timers of their own.
 */
void cpu_timers_open(struct cpu_timers *timers);
/* Switches from per-thread to per-CPU timers once ended threads have left enough time unsampled. */
void cpu_timers_update(struct cpu_timers *timers);
/* At the end: warns if much CPU time went unsampled in that way. */
void cpu_timers_warn(const struct cpu_timers *timers);
void cpu_timers_deinit(struct cpu_timers *timers);
