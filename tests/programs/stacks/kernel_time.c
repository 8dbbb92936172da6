/* Spends equal times in a system call, in page faults and in user space. */
#include "spin.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    EACH_MS = 60,
    BUFFER_BYTES = 1024 * 1024,
    PAGE_BYTES = 4096,
};

FRAME void read_zeroes(int fd, char *buffer)
{
    if (read(fd, buffer, BUFFER_BYTES) < 0)
        exit(1);
}

FRAME void touch_pages(volatile char *buffer)
{
    for (int offset = 0; offset < BUFFER_BYTES; offset += PAGE_BYTES)
        buffer[offset] = 1;
}

FRAME void compute(void)
{
    spin_ms(EACH_MS);
}

int main(void)
{
    int fd = open("/dev/zero", O_RDONLY);
    char *buffer =
        mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    FOR_CPU_MS (EACH_MS)
        read_zeroes(fd, buffer);
    FOR_CPU_MS (EACH_MS) {
        madvise(buffer, BUFFER_BYTES, MADV_DONTNEED);
        touch_pages(buffer);
    }
    compute();
    return 0;
}
