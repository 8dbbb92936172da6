/*
 * harm_sandbox prctl|instruction PROGRAM: a worker whose seccomp filter kills it for any system
 * call that it does not make itself. It allocates 60 MB, forks, and becomes PROGRAM, which is a
 * static build of this file. With "instruction", no function of libc sees the filter go in.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harm.h"

#define ALLOW(name)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static struct sock_filter rules[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    ALLOW(brk),
    ALLOW(write),
    ALLOW(exit_group),
    /* For fork. */
    ALLOW(clone),
    ALLOW(set_robust_list),
    ALLOW(wait4),
    /* For the start of a static glibc program. */
    ALLOW(execve),
    ALLOW(set_tid_address),
    ALLOW(rseq),
    ALLOW(prlimit64),
    ALLOW(readlinkat),
    ALLOW(getrandom),
    ALLOW(mprotect),
#ifdef __x86_64__
    ALLOW(arch_prctl),
    ALLOW(readlink),
#endif
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
};

static long install_by_instruction(const struct sock_fprog *filter)
{
#ifdef __x86_64__
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(filter)
                     : "rcx", "r11", "memory");
#else
    register long number __asm__("x8") = SYS_seccomp;
    register long result __asm__("x0") = SECCOMP_SET_MODE_FILTER;
    register long flags __asm__("x1") = 0;
    register const void *argument __asm__("x2") = filter;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(flags), "r"(argument) : "memory");
#endif
    return result;
}

/* stdio would ask the kernel what kind of file it writes to. */
static void write_line(const char *line)
{
    CHECK(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

/* Blocks this small come from brk. */
SITE void grow(int blocks)
{
    for (int i = 0; i < blocks; i++)
        keep(malloc(3000));
}

int main(int argc, char **argv)
{
    grow(1);
    if (argc < 3) {
        write_line("executed\n");
        return 0;
    }

    struct sock_fprog filter = {sizeof(rules) / sizeof(*rules), rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (!strcmp(argv[1], "prctl"))
        CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    else
        CHECK(install_by_instruction(&filter) == 0);

    grow(20000);
    write_line("allocated\n");
    reap(fork_child());
    write_line("forked\n");
    execv(argv[2], argv + 2);
    return 1;
}
