/*
 * Raises the calling thread's scheduling priority, as far as it has the right to, so that a target
 * with many busy threads cannot starve it. New threads and children do not inherit the change.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Niceness -20 and short time slices, for the thread that reads the rings: until it has shared a
 * new process's mappings and runtime, that process's samples fill the ring or lack frames. It
 * respects a niceness or policy that the user chose. False if it changed nothing.
 */
bool priority_raise(void);
/* Undoes a priority_raise() that returned true. */
void priority_restore(void);

/*
 * For a thread that the target waits for: niceness -20 even if hotwick runs under nice(1), since
 * the target would otherwise be held up. It keeps the usual time slices, and is never undone.
 */
void priority_raise_despite_nice(void);
/* The highest SCHED_FIFO priority. Returns it, or 0 if that is not allowed. Safe after a fork. */
uint32_t priority_raise_to_real_time(void);
