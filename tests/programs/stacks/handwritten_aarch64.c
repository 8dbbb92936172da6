/* Gives each function of handwritten_aarch64.S its share of time. Needs frame pointers. */
#include "spin.h"

#include <signal.h>
#include <unistd.h>

void return_address_in_x15(void);
void saves_only_fp(void);
void cfa_in_x19(void);
void record_only(void);
void call_at_end(void);

FRAME void on_fault(int signal)
{
    (void)signal;
    spin_ms(DEFAULT_SPIN_MS);
    _exit(0);
}

/* Its CFA comes from fp, so its callees must give that back. */
FRAME void drive(void (*function)(void), size_t size)
{
    __asm__ volatile("" ::"r"(__builtin_alloca(size)));
    FOR_CPU_MS (DEFAULT_SPIN_MS)
        function();
}

FRAME void call_record_only(void)
{
    FOR_CPU_MS (DEFAULT_SPIN_MS)
        record_only();
}

int main(int argc, char **argv)
{
    (void)argv;
    drive(return_address_in_x15, argc);
    drive(saves_only_fp, argc);
    drive(cfa_in_x19, argc);
    call_record_only();

    signal(SIGILL, on_fault);
    call_at_end();
    return 1;
}
