/* Asks for the time as programs did before there was a vDSO. */
#include "spin.h"

#define VSYSCALL_TIME ((long (*)(long *))0xffffffffff600400)

FRAME static void ask_time(void)
{
    for (int i = 0; i < 1000; i++)
        VSYSCALL_TIME(NULL);
}

int main(void)
{
    FOR_CPU_MS (DEFAULT_SPIN_MS)
        ask_time();
    return 0;
}
