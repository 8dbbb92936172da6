#include "capture/probe/suspension.h"

#include <signal.h>

#include "base/clock.h"

/* A thread whose fork has failed stays held until its next. */
#define PATIENCE_NS (5 * NS_PER_SECOND)

/* Returns whether it was blocked before. */
static bool change_mask(int how)
{
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTSTP);
    pthread_sigmask(how, &signals, &before);
    return sigismember(&before, SIGTSTP);
}

static bool is_asked(struct suspension *suspension)
{
    sigset_t pending;
    if (!suspension->is_put_off || sigpending(&pending) || !sigismember(&pending, SIGTSTP))
        suspension->asked_ns = 0;
    else if (!suspension->asked_ns)
        suspension->asked_ns = clock_now_ns();
    return suspension->asked_ns;
}

bool suspension_put_off(struct suspension *suspension)
{
    /* Whoever has blocked it already handles it. */
    if (!suspension->is_put_off)
        suspension->is_put_off = !change_mask(SIG_BLOCK);
    return !is_asked(suspension);
}

void suspension_update(struct suspension *suspension, bool holds_any)
{
    bool is_overdue = is_asked(suspension) && clock_now_ns() - suspension->asked_ns > PATIENCE_NS;
    if (!suspension->is_put_off || (holds_any && !is_overdue))
        return;
    *suspension = (struct suspension){0};
    change_mask(SIG_UNBLOCK);
}
