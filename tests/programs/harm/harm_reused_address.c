/*
 * Several processes map their own file, and at once put zeroed memory at the same address. Each
 * prints in how many rounds it saw a breakpoint, or a write to that memory.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PROCESSES = 3,
    ROUNDS = 3000,
    PAUSE_US = 300
};

__attribute__((noinline)) void probed(void)
{
    __asm__ volatile("nop");
}

int main(void)
{
    int fd = open("/proc/self/exe", O_RDONLY);
    off_t size = lseek(fd, 0, SEEK_END);
    char *contents = malloc(size);
    char *zeros = calloc(1, size);
    if (pread(fd, contents, size, 0) != size)
        return 1;

    for (int i = 1; i < PROCESSES && !fork(); i++)
        continue;
    probed();

    int breakpoints = 0;
    int writes = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char *memory = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
        breakpoints += memcmp(memory, contents, size) != 0;
        mmap(memory, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        usleep(PAUSE_US);
        writes += memcmp(memory, zeros, size) != 0;
        munmap(memory, size);
    }
    wait(NULL);
    printf("%d breakpoints, %d writes\n", breakpoints, writes);
    return 0;
}
