#include "base/error.h"

#include <errno.h>
#include <string.h>

#define FORMAT_ARGUMENTS(format)                       \
    ({                                                 \
        va_list arguments;                             \
        va_start(arguments, format);                   \
        char *formatted = xvformat(format, arguments); \
        va_end(arguments);                             \
        formatted;                                     \
    })

static struct error *error_create(char *message, int code, int status)
{
    struct error *error = xmalloc(sizeof(*error));
    error->message = message;
    error->code = code;
    error->status = status;
    return error;
}

struct error *error_new(const char *format, ...)
{
    return error_create(FORMAT_ARGUMENTS(format), 0, STATUS_FAILURE);
}

struct error *error_usage(const char *format, ...)
{
    return error_create(FORMAT_ARGUMENTS(format), 0, STATUS_USAGE);
}

struct error *error_errno(int code, const char *format, ...)
{
    AUTO_FREE char *what = FORMAT_ARGUMENTS(format);
    char text[128];
    const char *advice = code == EMFILE ? "; raise the limit on open files (ulimit -n)" : "";
    return error_create(xformat("%s: %s%s", what, strerror_r(code, text, sizeof(text)), advice),
                        code, STATUS_FAILURE);
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;

    AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *message = error->message;
    error->message = xformat("%s: %s", context, message);
    return error;
}

struct error *error_advise(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;

    AUTO_FREE char *advice = FORMAT_ARGUMENTS(format);
    AUTO_FREE char *message = error->message;
    error->message = xformat("%s; %s", message, advice);
    return error;
}

void error_free(struct error *error)
{
    if (!error)
        return;
    free(error->message);
    free(error);
}
