#include "base/memory.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    GRACE_US = 900000
};

static _Thread_local jmp_buf *attempt;

void memory_attempt(void (*run)(void *context), void *context)
{
    jmp_buf escape;
    attempt = &escape;
    if (!setjmp(escape))
        run(context);
    attempt = NULL;
}

void memory_exhausted(void)
{
    if (attempt)
        longjmp(*attempt, 1);

    /* The main thread may still have enough to write out the samples and names that it holds. */
    if (gettid() != getpid())
        usleep(GRACE_US);

    /* Another thread may be ending the process already. */
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_ending))
        pause();

    /* Nothing can be allocated to carry this up to the command line's printer. */
    fputs("hotwick: out of memory; raise the limit (ulimit -v, ulimit -d)\n", stderr);
    quick_exit(1);
}

static void *checked(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

void *xmalloc(size_t size)
{
    return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xreallocarray(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, MAX(count, 1), MAX(size, 1)));
}

void *xmemdup(const void *bytes, size_t size)
{
    void *copy = xmalloc(size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xvformat(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *xformat(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    return text;
}
