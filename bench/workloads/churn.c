/*
 * churn LIBRARY COMMAND...: without end, five times a second, starts a short process, runs a new
 * copy of LIBRARY on a new thread and deletes it, and replaces JIT code. Once a second it runs
 * COMMAND. The copies go into the current folder.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SERIAL "SERIAL00"
#define WORK_NS 3000000L
#define ROUND_NS 200000000L
#define NS_PER_SECOND 1000000000L

enum {
    ROUNDS_PER_COMMAND = 5,
    MAX_LIBRARY_BYTES = 1 << 20,
    JIT_SLOTS = 1024,
    JIT_SLOT_BYTES = 64,
    JIT_FUNCTIONS_PER_ROUND = 40,
};

/* Calls its argument, in a frame with a frame pointer. */
#ifdef __x86_64__
static const uint8_t jit_code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#else
static const uint32_t jit_code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

static long read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static void work(void)
{
    long end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + WORK_NS;
    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        for (volatile int step = 0; step < 20000; step++) {
        }
    }
}

static __attribute__((noinline)) void short_process(void)
{
    work();
    _exit(0);
}

static void run_process(char **command)
{
    pid_t child;
    int status;
    if (posix_spawn(&child, command[0], NULL, NULL, command, environ) ||
        waitpid(child, &status, 0) < 0 || status)
        errx(1, "%s failed", command[0]);
}

static void write_library(const char *template, const char *path, const char *serial)
{
    static char image[MAX_LIBRARY_BYTES];
    FILE *from = fopen(template, "r");
    FILE *to = fopen(path, "w");
    if (!from || !to)
        err(1, "cannot copy %s", template);

    size_t size = fread(image, 1, sizeof(image), from);
    for (char *at = image; (at = memmem(at, image + size - at, SERIAL, strlen(SERIAL)));)
        memcpy(at, serial, strlen(SERIAL));
    if (fwrite(image, 1, size, to) != size || fclose(to) || fclose(from))
        err(1, "cannot write %s", path);
}

static void run_library(const char *template, unsigned round)
{
    char serial[sizeof(SERIAL)];
    char path[64];
    snprintf(serial, sizeof(serial), "%08x", round);
    snprintf(path, sizeof(path), "./lib%s.so", serial);
    write_library(template, path, serial);

    void *library = dlopen(path, RTLD_NOW);
    void *enter = library ? dlsym(library, "enter") : NULL;
    Dl_info place;
    pthread_t thread;
    if (!enter || !dladdr(enter, &place) || pthread_create(&thread, NULL, enter, work))
        errx(1, "cannot run %s", path);
    pthread_join(thread, NULL);

    /* At low rates the agent opens a file up to 100 ms late, so each stays for a second. */
    snprintf(path, sizeof(path), "./lib%08x.so", round - ROUNDS_PER_COMMAND);
    unlink(path);
    dlclose(library);

    /* Every other library's place goes to data, so that no later code is ever mapped over it. */
    if (round % 2)
        mmap(place.dli_fbase, (char *)enter - (char *)place.dli_fbase + 1, PROT_NONE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

static void run_jit(char *cache, FILE *map, unsigned round)
{
    char *code = NULL;
    for (unsigned i = 0; i < JIT_FUNCTIONS_PER_ROUND; i++) {
        unsigned serial = round * JIT_FUNCTIONS_PER_ROUND + i;
        code = cache + serial % JIT_SLOTS * JIT_SLOT_BYTES;
        memcpy(code, jit_code, sizeof(jit_code));
        __builtin___clear_cache(code, code + sizeof(jit_code));
        fprintf(map, "%p %zx jit_%u /srv/app/generated.js:1\n", code, sizeof(jit_code), serial);
    }
    fflush(map);
    ((void (*)(void (*)(void)))code)(work);
}

int main(int argc, char **argv)
{
    if (argc == 1)
        short_process();

    char path[64];
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    char *cache = mmap(NULL, JIT_SLOTS * JIT_SLOT_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!map || cache == MAP_FAILED)
        err(1, "cannot set up the JIT");

    /* The agent keeps the last 30 s of libraries, so their rate must not follow the load. */
    long due_ns = read_ns(CLOCK_MONOTONIC);
    for (unsigned round = 0;; round++) {
        run_process((char *[]){argv[0], NULL});
        run_library(argv[1], round);
        run_jit(cache, map, round);
        if (round % ROUNDS_PER_COMMAND == 0)
            run_process(argv + 2);

        due_ns += ROUND_NS;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                        &(struct timespec){due_ns / NS_PER_SECOND, due_ns % NS_PER_SECOND}, NULL);
    }
}
