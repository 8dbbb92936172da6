/*
 * posix_spawn, system and popen. No descriptor can be passed, since a spawn's file actions may
 * close or replace any, so the new program loads the library through hotwick's.
 */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/environment.h"
#include "preload/handover.h"
#include "preload/next.h"
#include "preload/program.h"

#define SHELL "/bin/sh"

enum {
    MAX_SCRIPT_SIZE = 8192
};

struct script {
    size_t length; /* goes on growing when `text` is full */
    char text[MAX_SCRIPT_SIZE];
};

static bool will_load(const char *command, bool searches, char *const *entries)
{
    int fd = handover_open(command, searches, entries);
    if (fd >= 0)
        handover_close(fd);
    return fd >= 0;
}

/* File actions are opaque, so from then on any of them may change the folder. */
static atomic_bool has_folder_actions;

#define DEFINE_FOLDER_ACTION(name, type)                              \
    int name(posix_spawn_file_actions_t *actions, type folder);       \
    EXPORT int name(posix_spawn_file_actions_t *actions, type folder) \
    {                                                                 \
        has_folder_actions = true;                                    \
        return NEXT(name)(actions, folder);                           \
    }
#define DEFINE_BY_PATH(name) DEFINE_FOLDER_ACTION(name, const char *)
#define DEFINE_BY_FD(name) DEFINE_FOLDER_ACTION(name, int)
FOLDER_ACTIONS(DEFINE_BY_PATH)
FOLDER_FD_ACTIONS(DEFINE_BY_FD)

static int spawn(enum wrapped function, pid_t *pid, const char *path,
                 const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
                 char *const argv[], char *const entries[])
{
    __typeof__(&posix_spawn) next = next_function(function);
    bool searches = function == WRAPPED_posix_spawnp;
    bool is_unknown = actions && has_folder_actions && program_is_relative(path, searches);
    if (!is_unknown && will_load(path, searches, entries)) {
        char *extended[environment_room(entries)];
        environment_extend(entries, hotwick_settings.path, extended);
        int failure = next(pid, path, actions, attributes, argv, extended);
        if (failure != E2BIG)
            return failure;
    }
    return next(pid, path, actions, attributes, argv, entries);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return spawn(WRAPPED_posix_spawn, pid, path, actions, attributes, argv, envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return spawn(WRAPPED_posix_spawnp, pid, file, actions, attributes, argv, envp);
}

static void append(struct script *script, const char *text, size_t length)
{
    if (script->length + length < sizeof(script->text))
        *(char *)mempcpy(script->text + script->length, text, length) = '\0';
    script->length += length;
}

static void append_text(struct script *script, const char *text)
{
    append(script, text, strlen(text));
}

static void append_quoted(struct script *script, const char *text)
{
    append_text(script, "'");
    for (; *text; text++) {
        if (*text == '\'')
            append_text(script, "'\\''");
        else
            append(script, text, 1);
    }
    append_text(script, "'");
}

/*
 * system and popen take `environ`, which other threads may be reading. So it stays as it is, and
 * the shell replaces itself with one that has the library.
 */
static const char *wrap_command(const char *command, struct script *script)
{
    if (!command || *command == '-' || *command == '+' || !will_load(SHELL, false, environ))
        return command;

    const char *preloaded = environment_preloaded(environ);
    script->length = 0;
    append_text(script, "export " PRELOAD_VARIABLE);
    append_text(script, hotwick_settings.path);
    append_text(script, preloaded ? ":" : " " PRELOAD_PADDING);
    if (preloaded)
        append_quoted(script, preloaded);
    append_text(script, "; exec " SHELL " -c ");
    append_quoted(script, command);
    append_text(script, " sh");
    return script->length < sizeof(script->text) ? script->text : command;
}

EXPORT int system(const char *command)
{
    struct script script;
    return NEXT(system)(wrap_command(command, &script));
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    struct script script;
    return NEXT(popen)(wrap_command(command, &script), mode);
}
