/*
 * How a session talks to the user while it runs. It prints nothing itself, and calls these instead.
 * Each call is one line, without its newline. Any thread may call them, and none may be NULL.
 */
#pragma once

#include "base/error.h"

struct notices {
    /* For a failure that must be shown before a long wait. Other errors are returned. */
    void (*error)(const struct error *error);
    void (*warning)(const char *format, ...) PRINTF_LIKE(1, 2);
    void (*note)(const char *format, ...) PRINTF_LIKE(1, 2);
    /* The same as `note`, for when memory has run out: it neither allocates nor takes a lock. */
    void (*bare_note)(const char *format, ...) PRINTF_LIKE(1, 2);
    /* A status line, which replaces the previous one until progress_end(). */
    void (*progress)(const char *format, ...) PRINTF_LIKE(1, 2);
    void (*progress_end)(void);
};
