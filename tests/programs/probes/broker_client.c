/*
 * A target whose counts are known.
 *   open N   opens N files in open_files(), and calls counted() N times
 *   sleep    sleeps 300 ms in nap()
 *   hide N   opens N files, makes itself non-dumpable, and opens N more
 *   wait     [PROGRAM ARGUMENTS...]: says "ready", reads a line, and executes the program
 *   secret   the same, but not dumpable
 *   later-secret   says "ready", reads a line, and goes on as `secret`
 *   data     prints a number from its initialized data, -1
 *   euid     prints its effective uid
 *   rights   prints its effective gid and, in hex, its effective capabilities
 */
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NAP_US = 300000
};

static volatile struct {
    short number;
    char mark[sizeof("marked")];
} data = {-1, "marked"};

__attribute__((noinline)) void counted(void)
{
    __asm__ volatile("nop");
}

__attribute__((noinline)) void open_files(long count)
{
    for (long i = 0; i < count; i++) {
        close(open("/dev/null", O_RDONLY));
        counted();
    }
}

__attribute__((noinline)) void nap(void)
{
    usleep(NAP_US);
    __asm__ volatile("");
}

static void wait_and_execute(char **command)
{
    puts("ready");
    fflush(stdout);
    getchar();
    if (*command)
        execv(*command, command);
}

static void print_rights(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    syscall(SYS_capget, &header, halves);
    printf("%u %x\n", getegid(), halves[0].effective);
}

int main(int argc, char **argv)
{
    long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (!strcmp(argv[1], "later-secret")) {
        wait_and_execute(argv + argc);
        argv[1] = "secret";
    }
    if (!strcmp(argv[1], "data"))
        printf("%d\n", data.number);
    if (!strcmp(argv[1], "open") || !strcmp(argv[1], "hide"))
        open_files(count);
    if (!strcmp(argv[1], "hide") || !strcmp(argv[1], "secret"))
        prctl(PR_SET_DUMPABLE, 0);
    if (!strcmp(argv[1], "hide"))
        open_files(count);
    if (!strcmp(argv[1], "wait") || !strcmp(argv[1], "secret"))
        wait_and_execute(argv + 2);
    if (!strcmp(argv[1], "sleep"))
        nap();
    if (!strcmp(argv[1], "euid"))
        printf("%u\n", geteuid());
    if (!strcmp(argv[1], "rights"))
        print_rights();
    return 0;
}
