#include "capture/probe/dispatcher.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pool.h"
#include "base/thread.h"
#include "capture/engine/priority.h"
#include "capture/kernel/uprobe_closer.h"
#include "capture/probe/answer.h"
#include "capture/probe/library.h"

enum {
    WORKERS = 8, /* they mostly wait for the kernel */
};
_Static_assert((int)WORKERS <= REPAIR_MAX_ATTACHING, "each worker needs a slot");

#define TRACER_WATCH_NS (100 * NS_PER_MS)

typedef VECTOR(struct member_news) news_list;

struct tasks {
    VECTOR(struct question) questions;
    news_list news;
};

struct member_job {
    struct job job;
    struct dispatcher *dispatcher;
    struct tasks waiting;
    bool is_running;
    uint64_t watched_until_ns; /* a debugger is attaching */
    /* While it runs, these are the worker's. */
    struct member member;
    struct tasks batch;
    bool is_end;
};

struct dispatcher {
    struct probing *probing;
    struct reception *reception; /* NULL without a library */
    pthread_t thread;
    int epoll_fd;
    int wake_fd;
    int done_fd;
    atomic_size_t open_news;
    atomic_bool is_stopping;
    pthread_mutex_t lock;
    news_list inbox;

    /* The thread's. */
    struct pool *pool;
    struct uprobe_closer *closer;
    struct table jobs; /* by pid */
    uint64_t next_round_ns;
};

/* Whoever asks is waiting, so questions come first. */
static void run_tasks(struct job *job)
{
    struct member_job *work = (struct member_job *)job;
    priority_raise_despite_nice();
    vector_for_each (question, &work->batch.questions)
        question_answer(question, &work->member);
    vector_for_each (news, &work->batch.news) {
        member_take_news(&work->member, news);
        object_release(&news->object);
        if (work->member.has_ended) {
            member_tend(&work->member, true);
            member_reset(&work->member);
        }
    }
    member_tend(&work->member, work->is_end);
}

static void submit(struct member_job *work)
{
    if (work->is_running)
        return;
    struct tasks spare = work->batch;
    work->batch = work->waiting;
    work->waiting = spare;
    work->is_running = true;
    pool_submit(work->dispatcher->pool, &work->job);
}

static void free_job(struct member_job *work)
{
    member_reset(&work->member);
    uprobe_closer_add(work->dispatcher->closer, &work->member.attachment.spent_fds);
    vector_deinit(&work->waiting.questions);
    vector_deinit(&work->waiting.news);
    vector_deinit(&work->batch.questions);
    vector_deinit(&work->batch.news);
    free(work);
}

static void finish_tasks(struct job *job)
{
    struct member_job *work = (struct member_job *)job;
    struct dispatcher *dispatcher = work->dispatcher;
    size_t news_count = work->batch.news.count;
    work->batch.questions.count = work->batch.news.count = 0;
    work->is_running = false;
    uprobe_closer_add(dispatcher->closer, &work->member.attachment.spent_fds);

    if (work->waiting.questions.count || work->waiting.news.count) {
        submit(work);
    } else if (work->member.has_ended) {
        table_remove(&dispatcher->jobs, work->member.attachment.pid);
        free_job(work);
    }
    if (news_count && atomic_fetch_sub(&dispatcher->open_news, news_count) == news_count)
        eventfd_write(dispatcher->done_fd, 1);
}

static struct member_job *job_of(struct dispatcher *dispatcher, pid_t pid)
{
    struct member_job *work = table_get_pointer(&dispatcher->jobs, pid);
    if (work)
        return work;
    work = xmalloc(sizeof(*work));
    *work = (struct member_job){.job = {.run = run_tasks, .finish = finish_tasks},
                                .dispatcher = dispatcher,
                                .member.attachment = {dispatcher->probing, pid}};
    table_set_pointer(&dispatcher->jobs, pid, work);
    return work;
}

static void take_questions(struct dispatcher *dispatcher)
{
    for (struct question question; reception_take(dispatcher->reception, &question);) {
        struct member_job *work = job_of(dispatcher, (pid_t)question.request.pid);
        vector_push(&work->waiting.questions, question);
        submit(work);
    }
}

static void take_news(struct dispatcher *dispatcher)
{
    pthread_mutex_lock(&dispatcher->lock);
    AUTO_VECTOR news_list inbox = dispatcher->inbox;
    dispatcher->inbox = (news_list){0};
    pthread_mutex_unlock(&dispatcher->lock);

    vector_for_each (news, &inbox) {
        const struct member_job *parent = table_get_pointer(&dispatcher->jobs, news->parent);
        news->probes_wrapped = parent && parent->member.probes_wrapped;
        vector_push(&job_of(dispatcher, news->pid)->waiting.news, *news);
    }
    vector_for_each (news, &inbox) {
        struct member_job *work = job_of(dispatcher, news->pid);
        if (work->waiting.news.count)
            submit(work);
    }
}

static void beat(const struct dispatcher *dispatcher, uint64_t now_ns)
{
    const struct probing *probing = dispatcher->probing;
    __atomic_store_n(&probing->programs->shared->waits.heartbeat_ns, now_ns, __ATOMIC_RELAXED);
    if (probing->target->library)
        probing->target->library->board->heartbeat++;
}

static void submit_due(struct dispatcher *dispatcher, uint64_t now_ns)
{
    if (now_ns < dispatcher->next_round_ns)
        return;
    dispatcher->next_round_ns = now_ns + PRELOAD_HEARTBEAT_MS * NS_PER_MS;
    table_for_each (entry, &dispatcher->jobs) {
        struct member_job *work = entry->pointer;
        if (!work->is_running && (now_ns < work->watched_until_ns ||
                                  (work->member.due_ns && work->member.due_ns <= now_ns)))
            submit(work);
    }
}

static void look_for_tracer(struct dispatcher *dispatcher, uint64_t now_ns)
{
    struct bpf_waits *waits = &dispatcher->probing->programs->shared->waits;
    uint32_t pid = __atomic_exchange_n(&waits->traced_pid, 0, __ATOMIC_RELAXED);
    struct member_job *work = table_get_pointer(&dispatcher->jobs, pid);
    if (!work)
        return;
    work->watched_until_ns = now_ns + TRACER_WATCH_NS;
    submit(work);
}

static void wind_down(struct dispatcher *dispatcher)
{
    struct bpf_waits *waits = &dispatcher->probing->programs->shared->waits;
    __atomic_store_n(&waits->dead_heartbeat_ns, waits->heartbeat_ns, __ATOMIC_SEQ_CST);
    reception_stop(dispatcher->reception);
    take_questions(dispatcher);
    take_news(dispatcher);
    pool_wait(dispatcher->pool);
    table_for_each (entry, &dispatcher->jobs) {
        struct member_job *work = entry->pointer;
        member_tend(&work->member, true);
        /* The guardian looks after it until its probes are off. */
        if (work->member.attachment.since_ns)
            guardian_count_process(&dispatcher->probing->guardian, (pid_t)entry->key, 1);
        free_job(work);
    }
}

static void *dispatch(void *context)
{
    struct dispatcher *dispatcher = context;
    priority_raise_despite_nice();
    while (!dispatcher->is_stopping) {
        struct epoll_event event;
        epoll_wait(dispatcher->epoll_fd, &event, 1, PRELOAD_HEARTBEAT_MS);
        eventfd_read(dispatcher->wake_fd, &(eventfd_t){0});

        uint64_t now_ns = clock_now_ns();
        beat(dispatcher, now_ns);
        take_questions(dispatcher);
        pool_collect(dispatcher->pool);
        take_news(dispatcher);
        look_for_tracer(dispatcher, now_ns);
        submit_due(dispatcher, now_ns);
    }
    wind_down(dispatcher);
    return NULL;
}

static void dispatcher_free(struct dispatcher *dispatcher)
{
    reception_free(dispatcher->reception);
    pool_free(dispatcher->pool);
    uprobe_closer_free(dispatcher->closer);
    table_deinit(&dispatcher->jobs);
    file_close(&dispatcher->wake_fd);
    file_close(&dispatcher->epoll_fd);
    free(dispatcher);
}

static bool watch(int epoll_fd, int fd)
{
    return !epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

struct error *dispatcher_start(struct probing *probing, int done_fd, struct dispatcher **dispatcher)
{
    struct dispatcher *started = xmalloc(sizeof(*started));
    *started = (struct dispatcher){.probing = probing,
                                   .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
                                   .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                   .done_fd = done_fd,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .pool = pool_new(WORKERS),
                                   .closer = uprobe_closer_new()};
    int pool_fd = pool_event_fd(started->pool);
    int code = started->epoll_fd < 0 || started->wake_fd < 0 || pool_fd < 0 ? errno : 0;
    if (!code &&
        !(watch(started->epoll_fd, started->wake_fd) && watch(started->epoll_fd, pool_fd) &&
          doorbell_listen(probing->programs, started->epoll_fd)))
        code = errno;
    beat(started, clock_now_ns());
    struct error *error = !code && probing->target->library
                              ? reception_start(probing, started->wake_fd, &started->reception)
                              : NULL;
    if (!error && (code = code ?: thread_start(&started->thread, dispatch, started)))
        error = error_errno(code, "cannot start the thread that attaches probes");
    if (error) {
        dispatcher_free(started);
        return error;
    }
    *dispatcher = started;
    return NULL;
}

void dispatcher_stop(struct dispatcher *dispatcher, int_vector *fds)
{
    if (!dispatcher)
        return;
    dispatcher->is_stopping = true;
    eventfd_write(dispatcher->wake_fd, 1);
    pthread_join(dispatcher->thread, NULL);
    uprobe_closer_add(dispatcher->closer, fds);
    dispatcher_free(dispatcher);
}

void dispatcher_post(struct dispatcher *dispatcher, const struct member_news *news)
{
    dispatcher->open_news++;
    pthread_mutex_lock(&dispatcher->lock);
    vector_push(&dispatcher->inbox, *news);
    pthread_mutex_unlock(&dispatcher->lock);
}

void dispatcher_wake(struct dispatcher *dispatcher)
{
    eventfd_write(dispatcher->wake_fd, 1);
}

bool dispatcher_is_busy(struct dispatcher *dispatcher)
{
    return dispatcher->open_news;
}
