#include "session/lifetime.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "cli/last_resort.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "object/debug/debuginfod_cache.h"
#include "session/stop_signals.h"

enum {
    COMMAND_PATIENCE_MS = 500
};

/* Without it the command still runs, and its children get their probes a moment late. */
static void prepare_library(struct lifetime *lifetime, struct session_settings *settings)
{
    struct library_options wanted = settings->library;
    wanted.follows_children = !settings->target.threads_only;
    vector_for_each (event, &settings->recorder.events)
        wanted.is_wanted |= event->kind == EVENT_UPROBE || event->kind == EVENT_USDT;
    if (!wanted.is_wanted || settings->attaches_later)
        return;

    AUTO_ERROR struct error *obstacle =
        library_can_load(settings->command[0])
            ?: library_prepare(&lifetime->library, &wanted, session_settings_account(settings));
    if (!obstacle)
        settings->target.library = &lifetime->library;
    else if (wanted.interval_bytes && wanted.wraps_allocators)
        lifetime->notices->note(LIFETIME_SAMPLING_NOTE "%s", obstacle->message);
}

struct error *lifetime_begin(struct lifetime *lifetime, struct session_settings *settings)
{
    lifetime->notices = settings->notices;
    if (settings->command) {
        prepare_library(lifetime, settings);
        TRY(launch_prepare(&lifetime->launch, settings->command, lifetime->library.environment,
                           session_settings_account(settings)));
        vector_push(&settings->target.ids, lifetime->launch.pid);
        settings->target.command = settings->command[0];
        last_resort_set_command(&lifetime->launch);
    }

    /* This changes the environment: after the command has its own, and before there are threads. */
    AUTO_ERROR struct error *moved = settings->no_symbols ? NULL : debuginfod_cache_secure();
    if (moved)
        lifetime->notices->note("%s", moved->message);
    return stop_signals_open(&lifetime->signal_fd);
}

/* The command is the user's, and outlives the recording as it would have run without one. */
int lifetime_wait(struct lifetime *lifetime)
{
    AUTO_CLOSE int ended_fd = (int)syscall(SYS_pidfd_open, lifetime->launch.pid, 0);
    struct pollfd fds[] = {{ended_fd, POLLIN, 0}, {lifetime->signal_fd, POLLIN, 0}};

    for (int timeout_ms = COMMAND_PATIENCE_MS; ended_fd >= 0 && !fds[0].revents;) {
        if (!poll(fds, ARRAY_SIZE(fds), timeout_ms)) {
            lifetime->notices->note(
                "the recording is over; waiting for %s to end (Ctrl-C interrupts it)",
                lifetime->launch.name);
            timeout_ms = -1;
        }
        stop_signals_take(lifetime->signal_fd, lifetime->launch.pid);
    }
    return launch_wait(&lifetime->launch);
}

struct error *lifetime_end(struct lifetime *lifetime, struct error *error, int *status)
{
    if (!lifetime->launch.pid)
        return error;

    AUTO_ERROR struct error *failure = error;
    if (failure)
        lifetime->notices->error(failure);
    *status = lifetime_wait(lifetime);
    if (failure)
        *status = failure->status;
    return NULL;
}

struct error *lifetime_resume(int argc, char **argv, int *status)
{
    uint64_t pid;
    if (argc != 3)
        return error_usage(LAST_RESORT_ARGUMENT " is for hotwick's own use");
    TRY(option_integer(argv[1], 1, INT32_MAX, &pid));
    *status = STATUS_FAILURE;
    if (waitpid((pid_t)pid, NULL, WNOHANG))
        return NULL;

    prctl(PR_SET_NAME, "hotwick");
    CLEANUP(lifetime_deinit)
    struct lifetime lifetime = {.notices = &message_notices,
                                .launch = {.name = argv[2], .pid = (pid_t)pid, .channel_fd = -1}};
    TRY(stop_signals_open(&lifetime.signal_fd));
    lifetime_wait(&lifetime);
    return NULL;
}

void lifetime_deinit(struct lifetime *lifetime)
{
    last_resort_set_command(NULL);
    bool is_running = lifetime->launch.pid && lifetime->launch.channel_fd < 0;
    launch_deinit(&lifetime->launch);
    library_deinit(&lifetime->library, is_running);
    file_close(&lifetime->signal_fd);
}
