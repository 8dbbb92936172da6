#include "symbol/watchdog.h"

#include <ucontext.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    TICK_MS = 20,
    MAX_TICKS = 2,
};

#define TICK_SIGNAL SIGRTMIN

/* The linker puts these around hotwick's own code, which includes the static demanglers. */
extern const char program_start[] __asm__("__executable_start");
extern const char program_end[] __asm__("etext");

static uintptr_t interrupted_at(const ucontext_t *context)
{
#if defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#else
#error "unsupported architecture"
#endif
}

static void on_tick(int number, siginfo_t *info, void *context)
{
    (void)number;
    struct watchdog *watchdog = info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER || !watchdog->is_running || ++watchdog->ticks < MAX_TICKS)
        return;

    /* Inside libc the thread may hold malloc's lock, so that has to wait for another tick. */
    uintptr_t pc = interrupted_at(context);
    if (pc >= (uintptr_t)program_start && pc < (uintptr_t)program_end) {
        watchdog->is_running = false;
        siglongjmp(watchdog->escape, WATCHDOG_TIMED_OUT);
    }
}

static void start(struct watchdog *watchdog)
{
    watchdog->is_started = true;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = TICK_SIGNAL,
        .sigev_value.sival_ptr = watchdog,
    };
    event._sigev_un._tid = gettid();
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &watchdog->timer))
        return;
    watchdog->has_timer = true;

    /* With SA_NODEFER, jumping out of the handler leaves no signal mask to restore. */
    struct sigaction action = {.sa_sigaction = on_tick,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
    sigaction(TICK_SIGNAL, &action, NULL);

    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, TICK_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &tick, &watchdog->blocked_before);

    struct timespec period = {.tv_nsec = TICK_MS * NS_PER_MS};
    timer_settime(watchdog->timer, 0, &(struct itimerspec){period, period}, NULL);
}

void watchdog_deinit(struct watchdog *watchdog)
{
    if (!watchdog->has_timer)
        return;
    timer_delete(watchdog->timer);
    pthread_sigmask(SIG_SETMASK, &watchdog->blocked_before, NULL);
}

enum watchdog_outcome watchdog_run(struct watchdog *watchdog, void (*compute)(void *context),
                                   void *context)
{
    if (!watchdog->is_started)
        start(watchdog);

    switch (sigsetjmp(watchdog->escape, false)) {
    case WATCHDOG_TIMED_OUT:
        return WATCHDOG_TIMED_OUT;
    case WATCHDOG_ABANDONED:
        return WATCHDOG_ABANDONED;
    default:
        watchdog->ticks = 0;
        watchdog->is_running = true;
        compute(context);
        watchdog->is_running = false;
        return WATCHDOG_FINISHED;
    }
}

void watchdog_abandon(struct watchdog *watchdog)
{
    watchdog->is_running = false;
    siglongjmp(watchdog->escape, WATCHDOG_ABANDONED);
}
