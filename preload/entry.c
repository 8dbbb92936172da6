/*
 * The library's file is also a program, with two uses. It then runs with no C library, and nobody
 * has applied its relocations.
 *
 * As a go-between, it starts a program that will not load the library, once the process has its
 * probes. As a keeper, it holds the file open for the target's loaders.
 */
#include <elf.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <time.h>

#include "preload/board.h"
#include "preload/system_call.h"

enum {
    STATUS_NOT_FOUND = 127,
    LINGER_STEP_NS = 10000000,
    MAX_LINGER_STEPS = 1000,
};

/* What follows `prefix` in `text`, or NULL. */
static const char *after(const char *prefix, const char *text)
{
    for (; *prefix; prefix++, text++) {
        if (*prefix != *text)
            return NULL;
    }
    return text;
}

static const char *own_path(const Elf64_auxv_t *vector)
{
    while (vector->a_type != AT_NULL && vector->a_type != AT_EXECFN)
        vector++;
    return vector->a_type ? (const char *)vector->a_un.a_val : "";
}

static void run_program(const char *program, char **argv, char **entries)
{
    /* Static, since clearing a local one may take memset. */
    static struct preload_slot question;
    question.question = PRELOAD_WILL_EXEC_ALONE;
    question.facts = PRELOAD_WAS_SPAWNED;
    question.program_fd = (int)system_call(openat, AT_FDCWD, program, O_PATH | O_CLOEXEC);
    board_ask(&question);
    system_call(execve, program, argv, entries);
}

/* Standard input ends with hotwick. A program that is starting just then still needs the file. */
static void keep(void)
{
    char byte = 0;
    system_call(prctl, PR_SET_NAME, "hotwick-keeper");
    board_map(system_call(dup, PRELOAD_KEEPER_FD + 1));
    system_call(write, 0, &byte, 1);
    system_call(read, 0, &byte, 1);

    const struct timespec step = {.tv_nsec = LINGER_STEP_NS};
    for (int i = 0; i < MAX_LINGER_STEPS && board && (int32_t)board->handovers > 0; i++)
        system_call(nanosleep, &step, NULL);
}

/* `stack` is as the kernel lays it out: argc, argv, the environment, the auxiliary vector. */
static __attribute__((used)) void run(long *stack)
{
    char **argv = (char **)(stack + 1);
    char **entries = argv + *stack + 1;
    char **end = entries;
    while (*end)
        end++;

    const char *program = end > entries ? after(PRELOAD_PROGRAM_VARIABLE, end[-1]) : NULL;
    if (program) {
        board_map_from_keeper(own_path((const Elf64_auxv_t *)(end + 1)));
        end[-1] = NULL;
        run_program(program, argv, entries);
    } else {
        keep();
    }
    system_call(exit_group, program ? STATUS_NOT_FOUND : 0);
}

#if defined(__aarch64__)
#define ENTRY_BODY ".cfi_undefined x30\nmov x0, sp\nbl run\n"
#else
#define ENTRY_BODY ".cfi_undefined rip\nmov %rsp, %rdi\ncall run\n"
#endif

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl hotwick_entry\n"
        ".type hotwick_entry, %function\n"
        "hotwick_entry:\n"
        ".cfi_startproc\n" ENTRY_BODY ".cfi_endproc\n"
        ".size hotwick_entry, . - hotwick_entry\n"
        ".popsection");
