/*
 * lifecycle MODE ARGUMENT...: the ways in which code and threads come and go.
 * A library is chain.c, built with -Dmain=entry.
 */
#include "spin.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REUSED_PID = 500,
    MAX_THREADS = 1000,
    BIRTH_INTERVAL_MS = 2,
    THREAD_MS = 5,
};

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

FRAME void *replace_process(void *command)
{
    spin_ms(DEFAULT_SPIN_MS / 2);
    execv(*(char **)command, command);
    err(1, "execv");
}

static void exec_from_thread(char **command)
{
    pthread_t thread;
    pthread_create(&thread, NULL, replace_process, command);
    pthread_join(thread, NULL);
}

static void exec_from_memory(char **command)
{
    int memory = memfd_create("program", MFD_CLOEXEC);
    sendfile(memory, open(*command, O_RDONLY), NULL, INT_MAX);
    fexecve(memory, command, environ);
    err(1, "fexecve");
}

/* Prints each library's address, and runs it once standard input has a byte or has ended. */
FRAME void run_libraries(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        if (!library)
            errx(1, "%s", dlerror());
        int (*entry)(int, char **) = dlsym(library, "entry");
        dprintf(STDOUT_FILENO, "%p\n", entry);
        while (!poll(&(struct pollfd){.events = POLLIN}, 1, 0))
            spin_steps(SPIN_STEPS);
        entry(1, paths);
        dlclose(library);
    }
}

static void run_with_one_pid(char **programs)
{
    for (; *programs; programs++) {
        pid_t pid = REUSED_PID;
        struct clone_args clone = {
            .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
        long child = syscall(SYS_clone3, &clone, sizeof(clone));
        if (!child)
            execl(*programs, *programs, NULL);
        if (child <= 0)
            err(1, "%s", *programs);
        wait(NULL);
    }
}

FRAME void *take_turn(void *number)
{
    char name[32];
    snprintf(name, sizeof(name), "worker-%ld", (long)number);
    pthread_mutex_lock(&turn);
    prctl(PR_SET_NAME, name);
    int64_t start_us = thread_cpu_us();
    spin_ms(THREAD_MS);
    dprintf(STDOUT_FILENO, "%s %ld\n", name, thread_cpu_us() - start_us);
    pthread_mutex_unlock(&turn);
    return NULL;
}

/* Starts threads until there is input. Only then does each spin, and print "NAME MICROSECONDS". */
static void start_threads(void)
{
    static pthread_t threads[MAX_THREADS];
    long count = 0;
    pthread_mutex_lock(&turn);
    while (!poll(&(struct pollfd){.events = POLLIN}, 1, 0)) {
        if (count < MAX_THREADS && !pthread_create(&threads[count], NULL, take_turn, (void *)count))
            count++;
        spin_ms(BIRTH_INTERVAL_MS);
    }
    pthread_mutex_unlock(&turn);
    while (count)
        pthread_join(threads[--count], NULL);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "exec"))
        replace_process(argv + 2);
    else if (!strcmp(mode, "thread-exec"))
        exec_from_thread(argv + 2);
    else if (!strcmp(mode, "memfd"))
        exec_from_memory(argv + 2);
    else if (!strcmp(mode, "libraries"))
        run_libraries(argv + 2);
    else if (!strcmp(mode, "one-pid"))
        run_with_one_pid(argv + 2);
    else if (!strcmp(mode, "threads"))
        start_threads();
    else
        errx(2, "unknown mode");
    return 0;
}
