/*
 * Raises priority and locks memory where allowed, so that `watch` works under the stall it records.
 */
#pragma once

#include "base/vector.h"

/* All zeros is empty. */
struct stamina {
    VECTOR(void *) reserve;
};

/* Call this after a command has been forked, and before there are threads. */
void stamina_raise_priority(void);
/* Sets memory aside for a burst, and locks what is in use. Call it after each preparation. */
void stamina_secure_memory(struct stamina *stamina);
/* Gives that memory to malloc(), whose next blocks then need no new pages. */
void stamina_release_reserve(struct stamina *stamina);
