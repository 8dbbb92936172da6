/* Gives each function of handwritten_x86_64.S its share of time. */
#include "spin.h"

#include <signal.h>
#include <unistd.h>

enum {
    EACH_MS = 30
};

void cfa_in_rbx(void (*callback)(void));
void cfa_in_r12(void (*callback)(void));
void cfa_in_memory(void (*callback)(void));
void cfa_in_r11(void);
void return_address_in_register(void);
void loop_at_entry(long, long, long, long steps);
void fault_at_entry(void);
void call_at_end(void (*callback)(void));

/* Overwrites the registers that hold its caller's CFA, so an unwinder has to restore them. */
FRAME void clobber(void)
{
    __asm__ volatile("xor %%ebx, %%ebx; xor %%r12d, %%r12d" ::: "rbx", "r12");
    spin_steps(SPIN_STEPS);
}

FRAME void on_fault(int signal)
{
    (void)signal;
    spin_ms(EACH_MS);
    _exit(0);
}

int main(void)
{
    FOR_CPU_MS (EACH_MS)
        cfa_in_rbx(clobber);
    FOR_CPU_MS (EACH_MS)
        cfa_in_r12(clobber);
    FOR_CPU_MS (EACH_MS)
        cfa_in_memory(clobber);
    FOR_CPU_MS (EACH_MS)
        cfa_in_r11();
    FOR_CPU_MS (EACH_MS)
        return_address_in_register();
    FOR_CPU_MS (EACH_MS)
        loop_at_entry(0, 0, 0, SPIN_STEPS);

    signal(SIGILL, on_fault);
    call_at_end(fault_at_entry);
    return 1;
}
