/* Two functions with the same code, which a linker with --icf keeps once. Only `busy` runs. */
#include <time.h>

static volatile unsigned long sink;

#define DEFINE(name)                                                     \
    static inline __attribute__((always_inline)) void name##_step(int i) \
    {                                                                    \
        sink += i;                                                       \
    }                                                                    \
    __attribute__((noinline)) void name(void)                            \
    {                                                                    \
        for (int i = 0; i < 100000; i++)                                 \
            name##_step(i);                                              \
    }

DEFINE(away)
DEFINE(busy)

int main(int count, char **arguments)
{
    (void)arguments;
    if (count > 1)
        away();
    while (clock() < CLOCKS_PER_SEC / 10)
        busy();
}
