/* churn.c makes new libraries of this one, by replacing the serial in its names and build id. */
static inline __attribute__((always_inline)) void library_inline_SERIAL00(void (*work)(void))
{
    work();
    __asm__ volatile("");
}

static __attribute__((noinline)) void library_SERIAL00(void (*work)(void))
{
    library_inline_SERIAL00(work);
}

void *enter(void *work)
{
    library_SERIAL00(work);
    return 0;
}
