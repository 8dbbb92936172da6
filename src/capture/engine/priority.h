/*
 * The kernel needs the reader's answers: until a new process's mappings and runtime are shared, its
 * samples fill the ring or lack frames. A target with many busy threads must not starve the reader.
 */
#pragma once

#include <stdbool.h>

/*
 * Lets the calling thread run ahead of others, as far as it has the right to. New threads and
 * children do not inherit that. False if it changed nothing, as with a priority that was chosen.
 */
bool priority_raise(void);
/* Undoes a priority_raise() that returned true. */
void priority_restore(void);
