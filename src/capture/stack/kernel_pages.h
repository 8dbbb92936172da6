/* Samples in code that the kernel puts into a process, which has no unwind information. */
#pragma once

#include "process/mappings.h"
#include "unwind/snapshot.h"

/*
 * If the thread is in such code, makes `registers` those of the program's function for which it
 * runs: the probed one, or the caller after a return probe or a vsyscall.
 */
void kernel_pages_leave(const struct mappings *mappings, struct unwind_memory *memory,
                        struct unwind_registers *registers);

/*
 * On x86-64, a breakpoint on a one-byte push leaves the pc after it
 * until the kernel has found its probe. If the stack shows that no push has run, the pc goes back.
 */
void kernel_pages_undo_breakpoint(const struct mappings *mappings, struct unwind_memory *memory,
                                  struct unwind_registers *registers);
