/*
 * Samples in code that the kernel maps into a process and that has no unwind information: the
 * uprobes page and the vsyscall page.
 */
#pragma once

#include "process/mappings.h"
#include "unwind/snapshot.h"

/*
 * If the pc is in such a page, rewrites `registers` to those of the program's own function: the
 * probed one, or the caller after a return probe or a vsyscall.
 */
void kernel_pages_leave(const struct mappings *mappings, struct unwind_memory *memory,
                        struct unwind_registers *registers);

/*
 * On x86-64, a breakpoint on a one-byte push leaves the pc after the push until the kernel has
 * found its probe. If the stack shows that the push has not run, this moves the pc back.
 */
void kernel_pages_undo_breakpoint(const struct mappings *mappings, struct unwind_memory *memory,
                                  struct unwind_registers *registers);
