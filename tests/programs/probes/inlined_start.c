/* Calls a function whose first instruction belongs to one that is inlined. */
enum {
    CALLS = 1234
};

volatile int sink;

static inline __attribute__((always_inline)) void note(int value)
{
    sink = value;
}

__attribute__((noinline)) void probed(int value)
{
    note(value);
}

int main(void)
{
    for (int i = 0; i < CALLS; i++)
        probed(i);
    return 0;
}
