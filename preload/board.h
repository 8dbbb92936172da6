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
/* The same through a keeper, whose path of the library is given. It ends a handover. */
void board_map_from_keeper(const char *library);

/*
 * Returns the bits of the answer with PRELOAD_ANSWERED, and sets the question's `keeper_pid`. If
 * hotwick is dead, stopped or starved, it returns 0 within a fifth of a second, and then at once.
 */
uint32_t board_ask(struct preload_slot *question);
#pragma GCC visibility pop
