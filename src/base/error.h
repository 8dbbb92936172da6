/*
 * Errors are objects that carry a message up to src/cli, the one place that prints. A function that
 * can fail returns `struct error *`, NULL on success, and its caller owns the result.
 */
#pragma once

#include "base/memory.h"

struct error {
    char *message; /* the thing, the cause and, where there is one, the next step */
    int code;      /* the errno behind it, or 0 */
    int status;    /* hotwick's exit status if this error ends the run */
};

enum {
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_NOT_RUNNABLE = 126,
    STATUS_NOT_FOUND = 127,
};

#define MUST_USE __attribute__((warn_unused_result))
#define NEW_ERROR __attribute__((warn_unused_result, returns_nonnull))

NEW_ERROR struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);
/* Wrong usage: exit status 2. */
NEW_ERROR struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2);
/* Appends ": " and the text of `code`. */
NEW_ERROR struct error *error_errno(int code, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "CONTEXT: " before the message and returns `error`; NULL stays NULL. */
MUST_USE struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "; ADVICE" after the message and returns `error`; NULL stays NULL. */
MUST_USE struct error *error_advise(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_free(struct error *error);

static inline void error_release(struct error **error)
{
    error_free(*error);
}
#define AUTO_ERROR CLEANUP(error_release)

/* Returns from the calling function if `call` fails. */
#define TRY(call)                      \
    do {                               \
        struct error *tried_ = (call); \
        if (tried_)                    \
            return tried_;             \
    } while (0)
