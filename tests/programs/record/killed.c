/* killed: a signal ends it in the middle of its own code, and the kernel has much to free. */
#include <sys/mman.h>
#include <sys/time.h>

#include "spin.h"

enum {
    MEMORY_BYTES = 64 << 20,
    LIFE_US = 20000,
};

int main(void)
{
    char *memory =
        mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, MEMORY_BYTES, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < MEMORY_BYTES; i += 4096)
        memory[i] = 1;

    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = LIFE_US}, NULL);
    for (;;)
        ;
}
