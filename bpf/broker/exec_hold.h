/*
 * The signals that exec_guard.h may leave pending in a process it stops. The broker takes them
 * back.
 */
#pragma once

/*
 * Only a signal that dumps core waits in a stopped process; others kill it at once. These are all
 * of those but SIGQUIT, which a terminal sends. Signal N is bit N - 1, as in the kernel.
 */
enum {
    EXEC_HOLD_SIGNALS = 1 << 3 /* ILL */ | 1 << 4 /* TRAP */ | 1 << 5 /* ABRT */ |
                        1 << 6 /* BUS */ | 1 << 7 /* FPE */ | 1 << 10 /* SEGV */ |
                        1 << 23 /* XCPU */ | 1 << 24 /* XFSZ */ | 1 << 30 /* SYS */,
    EXEC_HOLD_LAST_SIGNAL = 31,
};
