/* What exec_guard.h and the broker agree on. */
#pragma once

enum {
    /* SIGXCPU. Only a signal that dumps core waits in a stopped process; others kill it at once. */
    EXEC_HOLD_SIGNAL = 24
};
