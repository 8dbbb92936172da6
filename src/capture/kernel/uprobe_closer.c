#include "capture/kernel/uprobe_closer.h"

#include "base/file.h"
#include "base/pool.h"

/* They only sleep, and those that wait at the same time share the kernel's grace periods. */
enum {
    CLOSER_THREADS = 64
};

struct uprobe_closer {
    struct pool *pool;
};

struct close_job {
    struct job job;
    int fd;
};

static void run_close(struct job *job)
{
    file_close(&((struct close_job *)job)->fd);
}

static void finish_close(struct job *job)
{
    free(job);
}

struct uprobe_closer *uprobe_closer_new(void)
{
    struct uprobe_closer *closer = xmalloc(sizeof(*closer));
    closer->pool = pool_new(CLOSER_THREADS);
    return closer;
}

void uprobe_closer_add(struct uprobe_closer *closer, int_vector *fds)
{
    pool_collect(closer->pool);
    vector_for_each (fd, fds) {
        struct close_job *job = xmalloc(sizeof(*job));
        *job = (struct close_job){.job = {.run = run_close, .finish = finish_close}, .fd = *fd};
        pool_submit(closer->pool, &job->job);
    }
    vector_deinit(fds);
}

void uprobe_closer_free(struct uprobe_closer *closer)
{
    if (!closer)
        return;
    pool_free(closer->pool);
    free(closer);
}
