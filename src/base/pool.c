#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>

#include "base/file.h"
#include "base/thread.h"

enum {
    MAX_THREADS = 64,
    DEFAULT_MAX_THREADS = 4
};

struct job_queue {
    struct job *first;
    struct job *last;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_cond_t has_result;
    struct job_queue waiting;
    struct job_queue done;
    size_t to_run;     /* waiting or running */
    size_t unfinished; /* the owner's own count */
    bool stopping;
    int event_fd; /* -1 until it is asked for */
    unsigned thread_limit;
    unsigned thread_count;
    pthread_t threads[MAX_THREADS];

    /* The thread of the last job that was hurried. */
    bool has_express;
    pthread_t express;
    struct job *express_job; /* NULL once it has run */
};

static void queue_push(struct job_queue *queue, struct job *job)
{
    job->next = NULL;
    if (queue->first)
        queue->last->next = job;
    else
        queue->first = job;
    queue->last = job;
}

static struct job *queue_pop(struct job_queue *queue)
{
    struct job *job = queue->first;
    if (job)
        queue->first = job->next;
    return job;
}

/* Called with the lock held, which it drops while the job runs. */
static void run(struct pool *pool, struct job *job)
{
    pthread_mutex_unlock(&pool->lock);
    job->run(job);
    pthread_mutex_lock(&pool->lock);

    pool->to_run--;
    queue_push(&pool->done, job);
    pthread_cond_signal(&pool->has_result);
    if (pool->event_fd >= 0)
        eventfd_write(pool->event_fd, 1);
}

static bool run_next(struct pool *pool)
{
    struct job *job = queue_pop(&pool->waiting);
    if (job)
        run(pool, job);
    return job;
}

static void *work_express(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    run(pool, pool->express_job);
    pool->express_job = NULL;
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static bool start_express(struct pool *pool, struct job *job)
{
    if (pool->express_job)
        return false;
    if (pool->has_express)
        pthread_join(pool->express, NULL);
    pool->has_express = !thread_start(&pool->express, work_express, pool);
    pool->express_job = pool->has_express ? job : NULL;
    return pool->has_express;
}

static void *work(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping) {
        if (!run_next(pool))
            pthread_cond_wait(&pool->has_work, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

static void start_thread(struct pool *pool)
{
    if (!thread_start(&pool->threads[pool->thread_count], work, pool))
        pool->thread_count++;
}

static unsigned default_thread_count(void)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus))
        return DEFAULT_MAX_THREADS;
    return MIN(CPU_COUNT(&cpus), DEFAULT_MAX_THREADS);
}

struct pool *pool_new(unsigned threads)
{
    struct pool *pool = xcalloc(1, sizeof(*pool));
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->has_result, NULL);
    pool->event_fd = -1;
    pool->thread_limit = threads ? MIN(threads, MAX_THREADS) : default_thread_count();
    return pool;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    pool_wait(pool);

    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);

    for (unsigned i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i], NULL);
    if (pool->has_express)
        pthread_join(pool->express, NULL);
    file_close(&pool->event_fd);
    free(pool);
}

void pool_submit(struct pool *pool, struct job *job)
{
    pool->unfinished++;

    pthread_mutex_lock(&pool->lock);
    queue_push(&pool->waiting, job);
    pool->to_run++;
    if (pool->thread_count < MIN(pool->to_run, pool->thread_limit))
        start_thread(pool);
    /* Where no thread may be created (RLIMIT_NPROC), the owner does the work. */
    if (!pool->thread_count)
        run_next(pool);
    pthread_cond_signal(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
}

static bool move_to_front(struct job_queue *queue, struct job *job)
{
    struct job *before = NULL;
    struct job *found = queue->first;
    for (; found && found != job; found = found->next)
        before = found;
    if (found && before) {
        before->next = job->next;
        if (queue->last == job)
            queue->last = before;
        job->next = queue->first;
        queue->first = job;
    }
    return found;
}

void pool_hurry(struct pool *pool, struct job *job)
{
    pthread_mutex_lock(&pool->lock);
    if (move_to_front(&pool->waiting, job)) {
        queue_pop(&pool->waiting);
        if (!start_express(pool, job))
            run(pool, job);
    }
    pthread_mutex_unlock(&pool->lock);
}

static bool finish_next(struct pool *pool, bool wait)
{
    if (!pool->unfinished)
        return false;

    pthread_mutex_lock(&pool->lock);
    while (wait && !pool->done.first)
        pthread_cond_wait(&pool->has_result, &pool->lock);
    struct job *job = queue_pop(&pool->done);
    pthread_mutex_unlock(&pool->lock);
    if (!job)
        return false;

    pool->unfinished--;
    if (job->finish)
        job->finish(job);
    return true;
}

int pool_event_fd(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    if (pool->event_fd < 0)
        pool->event_fd = eventfd(pool->done.first != NULL, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_unlock(&pool->lock);
    return pool->event_fd;
}

void pool_collect(struct pool *pool)
{
    eventfd_t count;
    if (pool->event_fd >= 0)
        eventfd_read(pool->event_fd, &count);
    while (finish_next(pool, false))
        continue;
}

void pool_wait(struct pool *pool)
{
    while (finish_next(pool, true))
        continue;
}
