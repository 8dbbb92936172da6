#include "cli/lifetime.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "cli/messages.h"
#include "cli/stop_signals.h"

enum {
    COMMAND_PATIENCE_MS = 500
};

/* Or a message would go into whichever file got descriptor 2. The command finds them closed. */
static void occupy_standard_streams(void)
{
    int fd;
    do {
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    file_close(&fd);
}

struct error *lifetime_begin(struct lifetime *lifetime, struct record_options *options)
{
    occupy_standard_streams();
    if (options->command) {
        TRY(launch_prepare(&lifetime->launch, options->command, options->environment,
                           record_options_account(options)));
        vector_push(&options->target.ids, lifetime->launch.pid);
    }
    return stop_signals_open(&lifetime->signal_fd);
}

/* The command is the user's, and outlives the recording as it would have run without one. */
int lifetime_wait(struct lifetime *lifetime)
{
    AUTO_CLOSE int ended_fd = (int)syscall(SYS_pidfd_open, lifetime->launch.pid, 0);
    struct pollfd fds[] = {{ended_fd, POLLIN, 0}, {lifetime->signal_fd, POLLIN, 0}};

    for (int timeout_ms = COMMAND_PATIENCE_MS; ended_fd >= 0 && !fds[0].revents;) {
        if (!poll(fds, ARRAY_SIZE(fds), timeout_ms)) {
            message_note("the recording is over; waiting for %s to end (Ctrl-C interrupts it)",
                         lifetime->launch.name);
            timeout_ms = -1;
        }
        stop_signals_take(lifetime->signal_fd, lifetime->launch.pid);
    }
    return launch_wait(&lifetime->launch);
}

void lifetime_deinit(struct lifetime *lifetime)
{
    launch_deinit(&lifetime->launch);
    file_close(&lifetime->signal_fd);
}
