/*
 * Asks hotwick questions through shared memory. After start-up, the library makes no system call
 * unless an answer has just allowed it: the program may have a seccomp filter by then.
 *
 * This needs neither the C library nor relocations, keeps errno, and is safe after vfork.
 */
#pragma once

#include <stdbool.h>

#include "preload/abi.h"

#pragma GCC visibility push(hidden)
/* NULL if hotwick was gone when the program started. */
extern struct preload_board *board;

/* Maps the file with this descriptor, and closes it. A negative one does nothing. */
void board_map(long fd);
/* The same for a library that was loaded from a keeper, as /proc/PID/fd/N. Ends the handover. */
void board_map_from_keeper(const char *library);

/*
 * Posts the question and waits. Returns the answer's flags with PRELOAD_ANSWERED, and sets the
 * question's `keeper_pid`. Returns 0 if hotwick is dead, stopped or starved: the first time within
 * 0.2 s, and afterwards at once.
 */
uint32_t board_ask(struct preload_slot *question);
#pragma GCC visibility pop
