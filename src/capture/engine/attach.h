/*
 * Opens the side band's and the engine's perf events on a target, and reads what it has mapped so
 * far.
 */
#pragma once

#include "capture/engine/attach_cpus.h"
#include "capture/engine/cpu_timers.h"
#include "capture/target/target.h"

/* Says now if attach_target() would be refused. */
MUST_USE struct error *attach_check(const struct engine *engine, const struct target *target);
/*
 * The engine's events are left disabled, or waiting for the command's exec. The processes of a
 * cgroup or of the machine are not read: attach_list_members() names them. `cpus` gets the events
 * that belong to CPUs, if there are any; deinit it even after an error.
 */
MUST_USE struct error *attach_target(struct engine *engine, const struct target *target,
                                     struct attached_cpus *cpus, struct cpu_timers *timers);
/* Appends the processes that attach_target() leaves unread. */
void attach_list_members(const struct target *target, pid_vector *pids);
