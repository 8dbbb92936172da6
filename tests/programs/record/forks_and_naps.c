/* Its children do nothing that waits, but for one nap of 10 ms each. */
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum {
    CHILDREN = 20,
    NAP_US = 10000,
};

FRAME void nap(void)
{
    usleep(NAP_US);
    NO_TAIL_CALL();
}

int main(void)
{
    for (int i = 0; i < CHILDREN; i++) {
        if (!fork()) {
            nap();
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
