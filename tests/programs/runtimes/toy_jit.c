/*
 * A JIT compiler of one function. Each argument is a step:
 *   run:NAME     describes the code as NAME in the perf map, then runs it
 *   dump:NAME    the same in a jitdump
 *   hold         from now on, the jitdump is not flushed until exit
 *   spin         runs the code without describing it
 *   pause        sleeps until the recorder has caught up
 *   memfd        from now on, the code lies in a memfd
 *   fork, exec   the remaining steps run in a child, or in a new program
 *   sh:COMMAND   runs a shell command, with $MAP, and $CODE in hex
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum {
    PAGE = 4096,
    PAUSE_US = 300000,
};

/* Fixed, so that a new program has its code where the last one had. */
#define CODE ((void *)0x7abc00000000)

/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const unsigned char LOOP[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
                                     0xcf, 0x75, 0xfb, 0x5d, 0xc3};

static void map_code(int fd)
{
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    if (mmap(CODE, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags | MAP_FIXED, fd, 0) != CODE)
        abort();
    memcpy(CODE, LOOP, sizeof(LOOP));
}

static void map_memfd(void)
{
    int fd = memfd_create("code", 0);
    if (ftruncate(fd, PAGE))
        abort();
    map_code(fd);
}

FRAME static void run_code(void)
{
    FOR_CPU_MS (DEFAULT_SPIN_MS)
        ((void (*)(long))CODE)(10L * SPIN_STEPS);
}

static void add_to_map(const char *path, const char *name)
{
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx %zx %s\n", (unsigned long)CODE, sizeof(LOOP), name);
    fclose(map);
}

static FILE *open_dump(void)
{
    char path[32];
    snprintf(path, sizeof(path), "jit-%d.dump", getpid());
    FILE *dump = fopen(path, "w+");
    uint32_t header[10] = {0x4a695444, 1, sizeof(header), 62, 0, getpid()};
    fwrite(header, sizeof(header), 1, dump);
    mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    return dump;
}

static void add_to_dump(FILE *dump, const char *name)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t load[7] = {
        0, now.tv_sec * 1000000000 + now.tv_nsec, 0, (uint64_t)CODE, (uint64_t)CODE, sizeof(LOOP)};
    load[0] = (sizeof(load) + strlen(name) + 1 + sizeof(LOOP)) << 32;
    fwrite(load, sizeof(load), 1, dump);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(LOOP, sizeof(LOOP), 1, dump);
}

int main(int argc, char **argv)
{
    FILE *dump = NULL;
    int holds = 0;
    map_code(-1);
    setenv("CODE", "7abc00000000", 1);

    for (int i = 1; i < argc; i++) {
        char map[32];
        snprintf(map, sizeof(map), "/tmp/perf-%d.map", getpid());
        setenv("MAP", map, 1);

        const char *step = argv[i];
        if (!strncmp(step, "run:", 4)) {
            add_to_map(map, step + 4);
            run_code();
        } else if (!strncmp(step, "dump:", 5)) {
            dump = dump ? dump : open_dump();
            add_to_dump(dump, step + 5);
            if (!holds)
                fflush(dump);
            run_code();
        } else if (!strcmp(step, "hold")) {
            holds = 1;
        } else if (!strcmp(step, "spin")) {
            run_code();
        } else if (!strcmp(step, "pause")) {
            usleep(PAUSE_US);
        } else if (!strcmp(step, "memfd")) {
            map_memfd();
        } else if (!strncmp(step, "sh:", 3) && system(step + 3)) {
            return 1;
        } else if (!strcmp(step, "fork") && fork()) {
            return wait(NULL) < 0;
        } else if (!strcmp(step, "exec")) {
            argv[i] = argv[0];
            execv(argv[0], argv + i);
        }
    }
    return 0;
}
