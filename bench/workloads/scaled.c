/*
 * scaled KIND COUNT: makes COUNT samples, threads, processes, libraries or live blocks.
 *
 * It first does a little of the same work, so that a profiler has read all the files that it needs,
 * prints "ready", and waits for its input to end.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNIT_SECONDS 0.001 /* of each thread, process and library */

enum {
    WARM_UP_COUNT = 20,
    STACK_BYTES = 64 << 10,
    BLOCK_BYTES = 24,
    SPIN_STEPS = 20000
};

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static __attribute__((noipa)) void spin(double duration)
{
    for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration;
         seconds(CLOCK_THREAD_CPUTIME_ID) < end;) {
        for (volatile int step = 0; step < SPIN_STEPS; step++) {
        }
    }
}

static __attribute__((noipa)) void be_sampled(void)
{
    __asm__ volatile("nop");
}

/* A timer would need minutes for samples whose cost stands out from the noise; a probe does not. */
static void make_samples(long first, long count)
{
    (void)first;
    while (count--)
        be_sampled();
}

/* All are alive at once. They take turns, and end in the reverse order of their starts. */
static struct worker {
    pthread_t thread;
    pthread_mutex_t gate;
    long number;
} * workers;

static void *work(void *argument)
{
    struct worker *worker = argument;
    char name[16];
    snprintf(name, sizeof(name), "unit_%05ld", worker->number);
    prctl(PR_SET_NAME, name);
    pthread_mutex_lock(&worker->gate);
    spin(UNIT_SECONDS);
    return NULL;
}

static void start_threads(long first, long count)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    workers = calloc(count, sizeof(*workers));
    for (long i = 0; i < count; i++) {
        workers[i].number = first + i;
        pthread_mutex_init(&workers[i].gate, NULL);
        pthread_mutex_lock(&workers[i].gate);
        if (pthread_create(&workers[i].thread, &attributes, work, &workers[i]))
            errx(1, "cannot start thread %ld", i);
    }
}

static void finish_threads(long first, long count)
{
    (void)first;
    while (count--) {
        pthread_mutex_unlock(&workers[count].gate);
        pthread_join(workers[count].thread, NULL);
    }
}

static void make_threads(long first, long count)
{
    start_threads(first, count);
    finish_threads(first, count);
}

static void make_processes(long first, long count)
{
    (void)first;
    while (count--) {
        pid_t child;
        if (posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){"scaled", NULL}, NULL))
            errx(1, "cannot start a process");
        wait(NULL);
    }
}

/* They lie in the working directory, and all stay loaded. */
static void make_libraries(long first, long count)
{
    for (long i = first; i < first + count; i++) {
        char path[32];
        snprintf(path, sizeof(path), "./lib%05ld.so", i);
        void *library = dlopen(path, RTLD_NOW);
        if (!library)
            errx(1, "%s", dlerror());
        void (*enter)(void (*)(double), double) = dlsym(library, "enter");
        enter(spin, UNIT_SECONDS);
    }
}

static __attribute__((noipa)) void make_blocks(long first, long count)
{
    (void)first;
    while (count--) {
        void *volatile block = malloc(BLOCK_BYTES);
        (void)block;
    }
}

static const struct kind {
    const char *name;
    void (*warm_up)(long first, long count);
    void (*prepare)(long first, long count); /* before "ready"; or NULL */
    void (*run)(long first, long count);
} kinds[] = {
    {"samples", make_samples, NULL, make_samples},
    {"threads", make_threads, NULL, make_threads},
    {"attached", make_threads, start_threads, finish_threads},
    {"processes", make_processes, NULL, make_processes},
    {"libraries", make_libraries, NULL, make_libraries},
    {"blocks", make_blocks, NULL, make_blocks},
};

static void run(const struct kind *kind, long count)
{
    kind->warm_up(0, WARM_UP_COUNT);
    if (kind->prepare)
        kind->prepare(WARM_UP_COUNT, count);
    puts("ready");
    fflush(stdout);
    getchar();
    kind->run(WARM_UP_COUNT, count);
}

int main(int argc, char **argv)
{
    if (argc == 1) {
        spin(UNIT_SECONDS);
        return 0;
    }
    for (size_t i = 0; argc == 3 && i < sizeof(kinds) / sizeof(*kinds); i++) {
        if (!strcmp(argv[1], kinds[i].name)) {
            run(&kinds[i], atol(argv[2]));
            return 0;
        }
    }
    errx(2, "usage: scaled KIND COUNT");
}
