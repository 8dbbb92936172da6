/* The pattern of scaled.c's libraries. Each copy gets its own number in this name and build id. */
static __attribute__((noipa)) void unit_XXXXX(void (*spin)(double), double seconds)
{
    spin(seconds);
    __asm__ volatile(""); /* no tail call */
}

void enter(void (*spin)(double), double seconds)
{
    unit_XXXXX(spin, seconds);
}
