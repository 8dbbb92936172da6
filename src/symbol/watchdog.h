/*
 * Aborts a computation that takes more than a few hundredths of a second of CPU time. The
 * computation must hold no lock or resource of its own. All zeros is ready for use; one thread
 * makes all calls. Only the first run makes system calls.
 */
#pragma once

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <time.h>

enum watchdog_outcome {
    WATCHDOG_FINISHED,
    WATCHDOG_TIMED_OUT,
    WATCHDOG_ABANDONED,
};

struct watchdog {
    bool is_started;
    bool has_timer;
    timer_t timer;
    sigset_t blocked_before;
    sigjmp_buf escape;
    volatile sig_atomic_t is_running;
    volatile sig_atomic_t ticks;
};

void watchdog_deinit(struct watchdog *watchdog);

enum watchdog_outcome watchdog_run(struct watchdog *watchdog, void (*compute)(void *context),
                                   void *context);
/* Called by the computation to abort itself; watchdog_run() returns WATCHDOG_ABANDONED. */
_Noreturn void watchdog_abandon(struct watchdog *watchdog);
