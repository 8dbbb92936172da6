/*
 * Moves its code to anonymous memory, prints "moved", and spins in main;outer;inner.
 * Usage: moved_text HOW MS, where HOW is one of
 *   mremap, mmap   the two ways of harm_mover.c
 *   writable       the memory is executable before the code is copied in, and stays writable
 *   jit            other code takes the place of victim(), and runs instead of outer()
 *   late-jit       the same, in a true copy of victim() that has run before
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum {
    PAGE = 4096,
    ALL = PROT_READ | PROT_WRITE | PROT_EXEC,
    PAUSE_US = 400000,
};

/* Whole pages, apart from the code that moves them. */
#define MOVED FRAME __attribute__((section("moved"), aligned(PAGE)))
extern char start[] __asm__("__start_moved");
extern char stop[] __asm__("__stop_moved");

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char LOOP[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

MOVED void victim(long steps)
{
    spin_steps(steps);
}

MOVED void inner(long ms)
{
    spin_ms(ms);
}

MOVED void outer(long ms)
{
    inner(ms);
    NO_TAIL_CALL();
}

/* The last page is shared with what the linker puts next, so this one stays. */
MOVED void last_page(void)
{
}

FRAME static void move(const char *how)
{
    size_t size = (stop - start) / PAGE * PAGE;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *copy = memcpy(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0), start, size);
    if (!strcmp(how, "mremap")) {
        mprotect(copy, size, ALL);
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
        mprotect(start, size, PROT_READ | PROT_EXEC);
    } else if (!strcmp(how, "mmap")) {
        memcpy(mmap(start, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0), copy, size);
        mprotect(start, size, PROT_READ | PROT_EXEC);
    } else {
        mmap(start, size, ALL, flags | MAP_FIXED, -1, 0);
        usleep(PAUSE_US / 8);
        if (strcmp(how, "jit"))
            memcpy(start, copy, size);
    }
}

FRAME static void run_victim(long ms)
{
    FOR_CPU_MS (ms)
        victim(10L * SPIN_STEPS);
}

int main(int argc, char **argv)
{
    long ms = argument_or(argc, argv, 2, DEFAULT_SPIN_MS);
    move(argv[1]);
    if (!strcmp(argv[1], "late-jit")) {
        run_victim(ms);
        usleep(PAUSE_US);
    }
    if (strstr(argv[1], "jit"))
        memcpy((void *)victim, LOOP, sizeof(LOOP));
    puts("moved");
    fflush(stdout);
    if (strstr(argv[1], "jit"))
        run_victim(ms);
    else
        outer(ms);
    usleep(PAUSE_US / 4);
    return 0;
}
