/* signals [alternate]: spends its time in a signal handler, if asked on an alternate stack. */
#include "spin.h"

#include <signal.h>
#include <sys/time.h>

enum {
    ALTERNATE_STACK_BYTES = 256 * 1024
};

static volatile sig_atomic_t handled;

FRAME void in_handler(void)
{
    spin_ms(DEFAULT_SPIN_MS);
}

FRAME void handler(int signal)
{
    in_handler();
    handled = signal;
}

/* The timer counts user time, so it cannot run out before the loop is reached. */
FRAME void interrupted(void)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    while (!handled)
        ;
}

int main(int argc, char **argv)
{
    (void)argv;
    struct sigaction action = {.sa_handler = handler};
    if (argc > 1) {
        stack_t stack = {.ss_sp = malloc(ALTERNATE_STACK_BYTES), .ss_size = ALTERNATE_STACK_BYTES};
        if (sigaltstack(&stack, NULL) != 0)
            return 1;
        action.sa_flags = SA_ONSTACK;
    }

    sigaction(SIGVTALRM, &action, NULL);
    interrupted();
    return 0;
}
