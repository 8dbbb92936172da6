#pragma once

#include <pthread.h>
#include <signal.h>

/* Ignored, until session/detach.h uses it to stop every thread. */
#define THREAD_STOP_SIGNAL SIGURG

/* Starts a thread that takes no other asynchronous signal. Returns 0 or an errno. */
static inline int thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, THREAD_STOP_SIGNAL);

    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int code = pthread_create(thread, NULL, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return code;
}
