/* probed [threads|fork|exec|wait|load LIBRARY]: calls each hit_* function CALLS times. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#define KEEP __attribute__((noipa))

#ifndef CALLS
#define CALLS 1234
#endif

enum {
    THREADS = 3,
};

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;
__attribute__((section(".probes"))) volatile unsigned short shop_refund_semaphore;
static volatile int sink;

void odd_loop(int rounds);
void odd_shared(void);
void odd_intruder(void);

KEEP void hit_leaf(void)
{
    sink++;
}
void hit_alias(void) __attribute__((alias("hit_leaf")));

static KEEP void hit_framed(void)
{
    volatile unsigned char room[200];
    room[0] = (unsigned char)getppid();
    sink += room[0];
}

static KEEP void chosen(void)
{
    sink += 2;
}

static void (*choose(void))(void)
{
    return chosen;
}
void hit_indirect(void) __attribute__((ifunc("choose")));

KEEP void marked(void)
{
    DTRACE_PROBE(shop, refund);
    if (shop_sale_semaphore)
        DTRACE_PROBE(shop, sale);
}

static KEEP void *caller(void *unused)
{
    for (int i = 0; i < CALLS; i++) {
        hit_leaf();
        hit_framed();
        hit_indirect();
        marked();
        odd_loop(3);
        odd_shared();
        odd_intruder();
    }
    return unused;
}

static void in_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, caller, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void in_child(const char *program)
{
    if (!fork()) {
        if (program)
            execl(program, program, NULL);
        caller(NULL);
        _exit(0);
    }
    wait(NULL);
}

/* Each line of input gets the semaphore's value; "go" ends that. */
static void answer(void)
{
    for (char line[8]; fgets(line, sizeof(line), stdin) && strcmp(line, "go\n") != 0;) {
        printf("%d\n", shop_sale_semaphore);
        fflush(stdout);
    }
}

static void in_library(const char *path)
{
    void (*function)(void) = (void (*)(void))dlsym(dlopen(path, RTLD_NOW), "hit_leaf");
    for (int i = 0; i < CALLS; i++)
        function();
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "threads"))
        in_threads();
    else if (!strcmp(mode, "fork") || !strcmp(mode, "exec"))
        in_child(!strcmp(mode, "exec") ? argv[0] : NULL);
    else if (!strcmp(mode, "wait"))
        answer();
    else if (!strcmp(mode, "load"))
        in_library(argv[2]);
    caller(NULL);
    return !sink;
}
