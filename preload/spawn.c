/*
 * posix_spawn, system and popen. No descriptor can be passed, since a spawn's file actions may
 * close or replace any, so the new program loads the library through a keeper's. The board counts
 * such programs, and the keeper stays for them if hotwick ends. The count goes up before the
 * question, so that an answer shows that the keeper will see it.
 */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/board.h"
#include "preload/environment.h"
#include "preload/handover.h"
#include "preload/next.h"
#include "preload/program.h"

#define SHELL "/bin/sh"

enum {
    MAX_SCRIPT_SIZE = 128 << 10 /* the kernel's limit on one argument */
};

struct script {
    size_t length; /* goes on growing when `text` is full */
    char *text;
};

static void plan(struct handover *handover, const char *command, bool searches,
                 char *const *entries)
{
    if (board)
        board->handovers++;
    handover_plan(handover, PRELOAD_WILL_SPAWN, command, searches, entries);
}

static void cancel(void)
{
    if (board)
        board->handovers--;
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

struct spawn_call {
    enum wrapped function;
    pid_t *pid;
    const char *path;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *argv;
};

static __attribute__((noinline)) WRAPPER int call_next(const struct spawn_call *call,
                                                       const char *path, char *const *entries)
{
    __typeof__(&posix_spawn) next = next_definition(call->function)->function;
    return next(call->pid, path, call->actions, call->attributes, call->argv, entries);
}

static int spawn_with_library(const struct spawn_call *call, const struct handover *handover,
                              char *const *entries)
{
    AUTO_SCRATCH struct scratch extended = scratch_new(environment_room(entries));
    if (!extended.memory)
        return E2BIG;
    environment_extend(entries, handover->keeper, extended.memory);
    return call_next(call, call->path, extended.memory);
}

/* See entry.c. */
static int spawn_through_go_between(const struct spawn_call *call, const struct handover *handover,
                                    char *const *entries)
{
    size_t size = environment_room(entries);
    AUTO_SCRATCH struct scratch extended =
        scratch_new(size + sizeof(PRELOAD_PROGRAM_VARIABLE) + PATH_MAX);
    if (!extended.memory)
        return E2BIG;
    char *entry = (char *)extended.memory + size;
    stpcpy(stpcpy(entry, PRELOAD_PROGRAM_VARIABLE), handover->program.memory);
    environment_append(entries, entry, extended.memory);
    return call_next(call, handover->keeper, extended.memory);
}

static int spawn(const struct spawn_call *call, char *const *entries)
{
    bool searches = call->function == WRAPPED_posix_spawnp;
    if (call->actions && has_folder_actions && program_is_relative(call->path, searches))
        return call_next(call, call->path, entries);

    AUTO_HANDOVER struct handover handover;
    plan(&handover, call->path, searches, entries);
    int failure = E2BIG; /* which leads to a call without additions */
    if (handover.way == HANDOVER_LIBRARY)
        failure = spawn_with_library(call, &handover, entries);
    else if (handover.way == HANDOVER_ALONE && *handover.keeper && handover.surely_starts)
        failure = spawn_through_go_between(call, &handover, entries);

    if (failure)
        cancel();
    return failure == E2BIG ? call_next(call, call->path, entries) : failure;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return spawn(&(struct spawn_call){WRAPPED_posix_spawn, pid, path, actions, attributes, argv},
                 envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return spawn(&(struct spawn_call){WRAPPED_posix_spawnp, pid, file, actions, attributes, argv},
                 envp);
}

static void append(struct script *script, const char *text, size_t length)
{
    if (script->length + length < MAX_SCRIPT_SIZE)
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
static __attribute__((noinline)) const char *wrap_command(const char *command,
                                                          struct scratch *memory)
{
    if (!command || *command == '-' || *command == '+')
        return command;
    AUTO_HANDOVER struct handover handover;
    plan(&handover, SHELL, false, environ);
    if (handover.way == HANDOVER_LIBRARY)
        *memory = scratch_new(MAX_SCRIPT_SIZE);
    if (!memory->memory) {
        cancel();
        return command;
    }

    const char *preloaded = environment_preloaded(environ);
    struct script *script = &(struct script){.text = memory->memory};
    append_text(script, "export " PRELOAD_VARIABLE);
    append_text(script, handover.keeper);
    append_text(script, preloaded ? ":" : " " PRELOAD_PADDING);
    if (preloaded)
        append_quoted(script, preloaded);
    append_text(script, "; exec " SHELL " -c ");
    append_quoted(script, command);
    append_text(script, " sh");
    if (script->length < MAX_SCRIPT_SIZE)
        return script->text;
    cancel();
    return command;
}

EXPORT int system(const char *command)
{
    AUTO_SCRATCH struct scratch script = {0};
    return NEXT(system)(wrap_command(command, &script));
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    AUTO_SCRATCH struct scratch script = {0};
    return NEXT(popen)(wrap_command(command, &script), mode);
}
