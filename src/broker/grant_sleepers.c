/* Where the client's sleeping threads are. Of the request, the BPF iterator gets only checked tids.
 */
#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"
#include "broker/grants.h"
#include "broker/ownership.h"
#include "capture/kernel/sleepers.h"

struct pinned_threads {
    pid_vector tids;
    struct table task_fds; /* plus one, by tid */
};

static void pinned_threads_deinit(struct pinned_threads *pinned)
{
    table_for_each (entry, &pinned->task_fds)
        close((int)entry->value - 1);
    table_deinit(&pinned->task_fds);
    vector_deinit(&pinned->tids);
}

static struct error *pin_thread(const struct worker *worker, pid_t tid,
                                struct pinned_threads *pinned)
{
    AUTO_CLOSE int task_fd = -1;
    TRY(ownership_pin(tid, &task_fd));
    TRY(ownership_check(task_fd, &worker->peer->ids));
    vector_push(&pinned->tids, tid);
    table_set(&pinned->task_fds, tid, file_take(&task_fd) + 1);
    return NULL;
}

/* A thread that has ended, or is out of reach by now, costs the others nothing. */
static struct error *pin_threads(const struct worker *worker, const struct broker_threads *wanted,
                                 struct pinned_threads *pinned)
{
    AUTO_TABLE struct table sampled = {0};
    leases_sampled_threads(&worker->leases, &sampled);
    for (size_t i = 0; i < wanted->count; i++) {
        pid_t tid = wanted->tids[i];
        if (table_get(&pinned->task_fds, tid))
            continue;
        AUTO_ERROR struct error *error = table_get(&sampled, tid)
                                             ? pin_thread(worker, tid, pinned)
                                             : error_new("this connection does not sample it");
        if (error && error->code == EMFILE)
            return TAKE(error);
        if (error && error->code != ESRCH)
            peer_log(worker->peer, "refused the stack of tid %d: %s", tid, error->message);
    }
    return NULL;
}

/* Only a thread changes its own ids. If it has not run since, they were the same at the snapshot.
 */
static bool was_clients(const struct worker *worker, const struct pinned_threads *pinned,
                        const struct sleeper *sleeper)
{
    int task_fd = (int)table_get(&pinned->task_fds, sleeper->tid) - 1;
    AUTO_ERROR struct error *error = ownership_check(task_fd, &worker->peer->ids);
    if (error || !sleeper_is_unmoved(sleeper))
        return false;

    /* That went by the tid, which means the pinned thread for as long as it is there. */
    error = ownership_check(task_fd, &worker->peer->ids);
    return !error;
}

static void hide_addresses(struct worker *worker, struct sleeper *sleeper)
{
    for (size_t i = 0; i < ARRAY_SIZE(sleeper->kernel_frames); i++) {
        uint64_t *frame = &sleeper->kernel_frames[i];
        *frame = i < sleeper->kernel_count ? tokens_give(&worker->tokens, *frame) : 0;
    }
}

struct error *grant_sleepers(struct worker *worker, struct exchange *exchange)
{
    const struct broker_threads *wanted = &exchange->request.threads;
    if (!wanted->count || wanted->count > BROKER_THREADS_PER_REQUEST)
        return error_new("a request has from 1 to %d threads", BROKER_THREADS_PER_REQUEST);

    CLEANUP(pinned_threads_deinit) struct pinned_threads pinned = {0};
    AUTO_VECTOR sleeper_vector sleepers = {0};
    TRY(pin_threads(worker, wanted, &pinned));
    if (pinned.tids.count)
        TRY(sleepers_from_bpf(&pinned.tids, &sleepers));

    AUTO_CLOSE int fd = memfd_create("sleepers", MFD_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "cannot make a file for them");
    size_t count = 0;
    vector_for_each (sleeper, &sleepers) {
        if (!was_clients(worker, &pinned, sleeper))
            continue;
        hide_addresses(worker, sleeper);
        TRY(file_write_all(fd, sleeper, sizeof(*sleeper)));
        count++;
    }
    lseek(fd, 0, SEEK_SET);
    buffer_format(&exchange->subject, " (%zu of %u)", count, wanted->count);
    grant_fd(exchange, file_take(&fd));
    return NULL;
}
