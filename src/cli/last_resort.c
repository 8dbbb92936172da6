#include "cli/last_resort.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/text.h"

static char recording_note[PATH_MAX];
static const struct launch *command;
static void (*tell_loss)(const void *context);
static const void *loss_context;

/* An exec keeps the child, and lets go of all else: memory, threads, probes and events. */
static void act(void)
{
    if (tell_loss)
        tell_loss(loss_context);
    fputs(recording_note, stderr);
    if (!command || !command->pid || command->channel_fd >= 0)
        return;

    char pid[16];
    snprintf(pid, sizeof(pid), "%d", command->pid);
    execl("/proc/self/exe", "hotwick", LAST_RESORT_ARGUMENT, pid, command->name, NULL);
    _exit(STATUS_FAILURE);
}

void last_resort_install(void)
{
    at_quick_exit(act);
}

void last_resort_set_recording(const char *path)
{
    *recording_note = '\0';
    if (!path)
        return;
    AUTO_BUFFER struct buffer printable = {0};
    text_printable(&printable, path);
    snprintf(recording_note, sizeof(recording_note), "hotwick: what was written is in %s\n",
             buffer_string(&printable));
}

void last_resort_set_loss(void (*tell)(const void *context), const void *context)
{
    tell_loss = tell;
    loss_context = context;
}

void last_resort_set_command(const struct launch *launch)
{
    command = launch;
}
