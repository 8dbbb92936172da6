#include "session/detach.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"

enum {
    STOP_POLL_US = 1000,
    MAX_STOP_POLLS = 3000,
    MAPS_BUFFER_BYTES = 64 << 10,
};

static atomic_uint stopped_threads;

static void stop_thread(int signal_number)
{
    (void)signal_number;
    stopped_threads++;
    for (;;)
        pause();
}

static bool is_last_running_thread(void)
{
    /* The folder has a link for each thread, and two of its own. */
    struct stat tasks;
    return !stat("/proc/self/task", &tasks) && tasks.st_nlink - 2 <= stopped_threads + 1;
}

void detach_stop_threads(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, THREAD_STOP_SIGNAL);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(THREAD_STOP_SIGNAL, stop_thread);

    /* A thread in the handler has the signal blocked, so each goes to one that still runs. */
    for (int i = 0; i < MAX_STOP_POLLS && !is_last_running_thread(); i++) {
        kill(getpid(), THREAD_STOP_SIGNAL);
        usleep(STOP_POLL_US);
    }
}

/* A perf event lives on for as long as its ring is mapped. The kernel returns whole lines here. */
static void unmap_rings(void)
{
    static char text[MAPS_BUFFER_BYTES + 1];
    AUTO_CLOSE int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    for (ssize_t size; (size = read(fd, text, MAPS_BUFFER_BYTES)) > 0;) {
        text[size] = '\0';
        for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
            if (strchr(line, '/') || !strstr(line, " anon_inode:"))
                continue;
            uintptr_t start = strtoul(line, &line, 16);
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            munmap((void *)start, strtoul(line + 1, NULL, 16) - start);
        }
    }
}

void detach_close_all(int kept_fd)
{
    close_range(STDERR_FILENO + 1, kept_fd - 1, 0);
    close_range(kept_fd + 1, UINT32_MAX, 0);
    unmap_rings();
}
