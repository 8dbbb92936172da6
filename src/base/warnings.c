#include "base/warnings.h"

enum {
    MAX_WARNINGS = 1000
};

void warnings_init(struct warnings *warnings)
{
    *warnings = (struct warnings){0};
    pthread_mutex_init(&warnings->lock, NULL);
}

void warnings_deinit(struct warnings *warnings)
{
    intern_deinit(&warnings->messages);
    pthread_mutex_destroy(&warnings->lock);
}

void warnings_add(struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvformat(format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&warnings->lock);
    bool full = intern_count(&warnings->messages) >= MAX_WARNINGS;
    intern_add_string(&warnings->messages, full ? "further warnings are left out" : message);
    pthread_mutex_unlock(&warnings->lock);
}

void warnings_add_error(struct warnings *warnings, struct error *error)
{
    if (error)
        warnings_add(warnings, "%s", error->message);
    error_free(error);
}

const char *warnings_take(struct warnings *warnings)
{
    pthread_mutex_lock(&warnings->lock);
    const char *message = NULL;
    if (warnings->taken < intern_count(&warnings->messages))
        message = intern_string(&warnings->messages, warnings->taken++);
    pthread_mutex_unlock(&warnings->lock);
    return message;
}

void warnings_make_room(struct warnings *warnings)
{
    pthread_mutex_lock(&warnings->lock);
    if (warnings->taken >= MAX_WARNINGS && warnings->taken == intern_count(&warnings->messages)) {
        intern_deinit(&warnings->messages);
        warnings->taken = 0;
    }
    pthread_mutex_unlock(&warnings->lock);
}
