/*
 * Puts off Ctrl-Z while hotwick holds threads, which would otherwise stand still until `fg`. It
 * works on the calling thread's mask; hotwick's other threads take no signals.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros puts off nothing. */
struct suspension {
    bool is_put_off;
    uint64_t asked_ns; /* when it was first seen to be waiting, or 0 */
};

/* Before a thread is held. False if Ctrl-Z is waiting, and so no more should be. */
bool suspension_put_off(struct suspension *suspension);
/* hotwick may be suspended in here: once it holds none, or Ctrl-Z has waited long. */
void suspension_update(struct suspension *suspension, bool holds_any);
