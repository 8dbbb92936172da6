/* Makes system calls through the vDSO without end, in a signal handler. Needs no C library. */
#define FRAME __attribute__((noinline))

enum {
    AT_SYSINFO = 32,
    GETPID = 20,
    KILL = 37,
    SIGNAL = 48,
    SIGUSR1 = 10,
};

static long entry;

static inline __attribute__((always_inline)) long call(long number, long first, long second)
{
    __asm__ volatile("call *%3" : "+a"(number) : "b"(first), "c"(second), "r"(entry) : "memory");
    return number;
}

FRAME void handler(void)
{
    for (;;)
        call(GETPID, 0, 0);
}

FRAME void interrupted(void)
{
    call(SIGNAL, SIGUSR1, (long)handler);
    call(KILL, call(GETPID, 0, 0), SIGUSR1);
}

/* The stack holds argc, the arguments, the environment and then the auxiliary vector. */
FRAME void begin(const long *word)
{
    for (word += 1 + word[0] + 1; *word; word++)
        continue;
    for (word++; *word != AT_SYSINFO; word += 2)
        continue;
    entry = word[1];
    interrupted();
    __builtin_trap();
}

__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined eip;"
        "push %esp; call begin; .cfi_endproc; .size _start, . - _start");
