/*
 * The exec family. The new program inherits descriptors of the library, so it starts cleanly even
 * if hotwick is killed meanwhile. These may run after vfork, and on a small stack.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "preload/environment.h"
#include "preload/fork.h"
#include "preload/handover.h"
#include "preload/next.h"
#include "preload/process.h"

enum {
    SMALL_ENVIRONMENT_WORDS = 160
};

struct exec_call {
    enum wrapped function;
    int fd;
    const char *path;
    char *const *argv;
    int flags;
};

static __attribute__((noinline)) WRAPPER int call_next(const struct exec_call *call,
                                                       char *const *entries)
{
    switch (call->function) {
    case WRAPPED_execvpe:
        return NEXT(execvpe)(call->path, call->argv, entries);
    case WRAPPED_execveat:
        return NEXT(execveat)(call->fd, call->path, call->argv, entries, call->flags);
    case WRAPPED_fexecve:
        return NEXT(fexecve)(call->fd, call->argv, entries);
    default:
        return NEXT(execve)(call->path, call->argv, entries);
    }
}

static WRAPPER int run_with_library(const struct exec_call *call, const struct handover *handover,
                                    char *const *entries)
{
    /* A child of clone may share its parent's memory, and would leave a mapping behind there. */
    char *small[SMALL_ENVIRONMENT_WORDS];
    size_t size = environment_room(entries);
    AUTO_SCRATCH struct scratch large =
        size > sizeof(small) ? scratch_new(size) : (struct scratch){0};
    char **extended = size > sizeof(small) ? large.memory : small;
    char name[ENVIRONMENT_PATH_SIZE];
    int fd = extended ? handover_open(handover, name) : -1;
    if (fd < 0)
        return call_next(call, entries);

    environment_extend(entries, name, extended);
    fork_bequeath(large);
    call_next(call, extended);
    fork_bequeath((struct scratch){0});
    handover_close(fd);
    return errno == E2BIG ? call_next(call, entries) : -1;
}

static WRAPPER int run(const struct exec_call *call, const char *program, char *const *entries)
{
    struct handover handover;
    handover_plan(&handover, PRELOAD_WILL_EXEC, program, call->function == WRAPPED_execvpe,
                  entries);
    if (handover.way == HANDOVER_ALONE)
        handover_announce_alone(&handover);
    handover_deinit(&handover);
    if (handover.way == HANDOVER_LIBRARY)
        return run_with_library(call, &handover, entries);
    if (handover.way == HANDOVER_NONE)
        return call_next(call, entries);

    call_next(call, entries);
    process_ask(&(struct preload_slot){.question = PRELOAD_EXEC_FAILED});
    return -1;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return run(&(struct exec_call){WRAPPED_execve, .path = path, .argv = argv}, path, envp);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return run(&(struct exec_call){WRAPPED_execvpe, .path = file, .argv = argv}, file, envp);
}

EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    char below[ENVIRONMENT_PATH_SIZE + (strlen(path) < PATH_MAX ? strlen(path) : 0)];
    const char *program = path;
    if (fd != AT_FDCWD && *path != '/')
        program = handover_fd_path(fd, path, below, sizeof(below)) ? below : NULL;
    return run(&(struct exec_call){WRAPPED_execveat, fd, path, argv, flags}, program, envp);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    char path[ENVIRONMENT_PATH_SIZE];
    const char *program = handover_fd_path(fd, "", path, sizeof(path)) ? path : NULL;
    return run(&(struct exec_call){WRAPPED_fexecve, fd, .argv = argv}, program, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return run(&(struct exec_call){WRAPPED_execve, .path = path, .argv = argv}, path, environ);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return run(&(struct exec_call){WRAPPED_execvpe, .path = file, .argv = argv}, file, environ);
}

static int run_list(enum wrapped function, const char *path, const char *first, va_list rest,
                    bool has_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    char *const *entries = has_environment ? va_arg(rest, char *const *) : environ;
    return run(&(struct exec_call){function, .path = path, .argv = argv}, path, entries);
}

#define DEFINE_LIST_FORM(name, function, has_environment)                    \
    EXPORT int name(const char *path, const char *first, ...)                \
    {                                                                        \
        va_list rest;                                                        \
        va_start(rest, first);                                               \
        int result = run_list(function, path, first, rest, has_environment); \
        va_end(rest);                                                        \
        return result;                                                       \
    }
DEFINE_LIST_FORM(execl, WRAPPED_execve, false)
DEFINE_LIST_FORM(execle, WRAPPED_execve, true)
DEFINE_LIST_FORM(execlp, WRAPPED_execvpe, false)
