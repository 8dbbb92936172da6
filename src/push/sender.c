#include "push/sender.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "push/verdict.h"

#define FIRST_BACKOFF_NS (500 * NS_PER_MS)
#define MAX_BACKOFF_NS (30 * NS_PER_SECOND)
#define HURRIED_BACKOFF_NS NS_PER_SECOND
#define LOG_INTERVAL_NS (60 * NS_PER_SECOND)

enum {
    MAX_BLAMED_ATTEMPTS = 5
};

enum topic {
    TOPIC_FAILURE,
    TOPIC_REFUSAL,
    TOPIC_REMARK,
    TOPIC_DROP,
    TOPICS,
};

struct sender {
    const struct store *store;
    sender_log *log;
    struct http_client *client;
    int cancel_fd;
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; /* over all that follows */
    pthread_cond_t changed;
    struct parcel_queue queue; /* without the request under way, which `counts` includes */
    struct sender_counts counts;
    bool is_stopping;
    bool is_hurried;

    uint64_t backoff_ns;
    uint64_t backoff_end_ns;
    uint64_t retry_after_end_ns;

    uint64_t quiet_until_ns[TOPICS];
    bool has_told_failure;
};

static bool may_tell(struct sender *sender, enum topic topic)
{
    uint64_t now_ns = clock_now_ns();
    if (now_ns < sender->quiet_until_ns[topic])
        return false;
    sender->quiet_until_ns[topic] = now_ns + LOG_INTERVAL_NS;
    return true;
}

/* The lock is let go meanwhile: whoever reads the log may be slow. */
static PRINTF_LIKE(3, 4) void tell(struct sender *sender, bool is_warning, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvformat(format, arguments);
    va_end(arguments);
    AUTO_FREE char *line =
        xformat("%s at %s: %s", sender->store->protocol->name, sender->store->address.origin, text);

    pthread_mutex_unlock(&sender->lock);
    sender->log(is_warning, line);
    pthread_mutex_lock(&sender->lock);
}

/* Moves the parcel from the queue's counts to the given ones, and frees it. */
static void retire(struct sender *sender, struct parcel *parcel, uint64_t *requests,
                   uint64_t *samples)
{
    sender->counts.queued_requests--;
    sender->counts.queued_samples -= parcel->request.samples;
    sender->counts.queued_bytes -= parcel_size(parcel);
    ++*requests;
    *samples += parcel->request.samples;
    parcel_free(parcel);
}

/* Between half of `ns` and all of it, so that a fleet does not come back in step. */
static uint64_t with_jitter(uint64_t ns)
{
    uint64_t noise;
    if (getrandom(&noise, sizeof(noise), GRND_NONBLOCK) != sizeof(noise))
        noise = clock_now_ns();
    return ns / 2 + noise % (ns / 2);
}

static void retry_later(struct sender *sender, struct parcel *parcel, const struct verdict *verdict)
{
    /* One request that a store always trips over must not shut out all later ones. */
    parcel->blamed_attempts += verdict->may_blame_request;
    if (verdict->may_blame_request && parcel->blamed_attempts >= MAX_BLAMED_ATTEMPTS)
        parcel_queue_append(&sender->queue, parcel);
    else
        parcel_queue_put_back(&sender->queue, parcel);
    if (sender->is_stopping)
        return;

    uint64_t limit_ns = sender->is_hurried ? HURRIED_BACKOFF_NS : MAX_BACKOFF_NS;
    sender->backoff_ns = MIN(MAX(2 * sender->backoff_ns, FIRST_BACKOFF_NS), limit_ns);
    sender->backoff_end_ns = clock_now_ns() + with_jitter(sender->backoff_ns);
    sender->retry_after_end_ns = clock_now_ns() + verdict->retry_after_ns;
    sender->counts.failed_attempts++;

    if (may_tell(sender, TOPIC_FAILURE)) {
        sender->has_told_failure = true;
        tell(sender, true, "%s; will try again, with %s queued", verdict->reason,
             text_size(sender->counts.queued_bytes).text);
    }
}

static void note_refusal(struct sender *sender, struct parcel *parcel, const char *reason)
{
    struct sender_counts *counts = &sender->counts;
    retire(sender, parcel, &counts->refused_requests, &counts->refused_samples);
    if (may_tell(sender, TOPIC_REFUSAL))
        tell(sender, true, "%s; %s samples refused so far", reason,
             text_count(counts->refused_samples).text);
}

static void note_delivery(struct sender *sender, struct parcel *parcel,
                          const struct verdict *verdict)
{
    struct sender_counts *counts = &sender->counts;
    counts->delivered_bytes += parcel->request.body.size;
    counts->rejected_profiles += verdict->rejected_profiles;
    counts->last_delivery_unix_seconds = time(NULL);
    retire(sender, parcel, &counts->delivered_requests, &counts->delivered_samples);

    if (sender->has_told_failure) {
        sender->has_told_failure = false;
        tell(sender, false, "it takes profiles again");
    }
    if (verdict->reason && may_tell(sender, TOPIC_REMARK))
        tell(sender, true, "%s", verdict->reason);
}

static void attempt(struct sender *sender)
{
    struct parcel *parcel = parcel_queue_take(&sender->queue);
    pthread_mutex_unlock(&sender->lock);
    CLEANUP(http_reply_deinit) struct http_reply reply;
    http_post(sender->client, parcel, &reply);
    struct verdict verdict = verdict_of(sender->store, &reply);
    pthread_mutex_lock(&sender->lock);

    if (verdict.kind == VERDICT_RETRY) {
        retry_later(sender, parcel, &verdict);
    } else {
        sender->backoff_ns = 0;
        if (verdict.kind == VERDICT_REFUSED)
            note_refusal(sender, parcel, verdict.reason);
        else
            note_delivery(sender, parcel, &verdict);
    }
    free(verdict.reason);
}

static void *work(void *context)
{
    struct sender *sender = context;
    pthread_mutex_lock(&sender->lock);
    while (!sender->is_stopping) {
        uint64_t due_ns = MAX(sender->backoff_end_ns, sender->retry_after_end_ns);
        struct timespec due = clock_deadline(due_ns);
        if (!sender->queue.first)
            pthread_cond_wait(&sender->changed, &sender->lock);
        else if (clock_now_ns() < due_ns)
            pthread_cond_clockwait(&sender->changed, &sender->lock, CLOCK_MONOTONIC, &due);
        else
            attempt(sender);
    }
    pthread_mutex_unlock(&sender->lock);
    return NULL;
}

struct error *sender_start(const struct curl_library *curl, const struct store *store,
                           sender_log *log, struct sender **result)
{
    int cancel_fd = eventfd(0, EFD_CLOEXEC);
    if (cancel_fd < 0)
        return error_errno(errno, "cannot prepare to push");

    struct sender *sender = xmalloc(sizeof(*sender));
    *sender = (struct sender){
        .store = store,
        .log = log,
        .client = http_client_new(curl, store, cancel_fd),
        .cancel_fd = cancel_fd,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    int code = thread_start(&sender->thread, work, sender);
    if (code) {
        sender_free(sender);
        return error_errno(code, "cannot start a thread to push");
    }
    sender->has_thread = true;
    *result = sender;
    return NULL;
}

void sender_stop(struct sender *sender)
{
    if (!sender->has_thread)
        return;
    pthread_mutex_lock(&sender->lock);
    sender->is_stopping = true;
    pthread_cond_signal(&sender->changed);
    pthread_mutex_unlock(&sender->lock);

    eventfd_write(sender->cancel_fd, 1);
    pthread_join(sender->thread, NULL);
    sender->has_thread = false;
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    sender_stop(sender);
    while (sender->queue.first)
        parcel_free(parcel_queue_take(&sender->queue));
    http_client_free(sender->client);
    file_close(&sender->cancel_fd);
    free(sender);
}

static void enqueue(struct sender *sender, struct parcel *parcel)
{
    struct sender_counts *counts = &sender->counts;
    uint64_t dropped_before = counts->dropped_requests;
    counts->queued_requests++;
    counts->queued_samples += parcel->request.samples;
    counts->queued_bytes += parcel_size(parcel);

    /* One that can never fit should not push out those that do. */
    if (parcel_size(parcel) > sender->store->queue_bytes)
        parcel_queue_put_back(&sender->queue, parcel);
    else
        parcel_queue_append(&sender->queue, parcel);
    while (counts->queued_bytes > sender->store->queue_bytes)
        retire(sender, parcel_queue_take(&sender->queue), &counts->dropped_requests,
               &counts->dropped_samples);
    pthread_cond_signal(&sender->changed);

    if (counts->dropped_requests > dropped_before && may_tell(sender, TOPIC_DROP))
        tell(sender, true,
             "the queue is full; %s samples dropped so far; --queue-size sets its size",
             text_count(counts->dropped_samples).text);
}

void sender_submit(struct sender *sender, const struct profile *profile,
                   const struct resource_options *resource)
{
    const struct store *store = sender->store;
    AUTO_VECTOR push_requests requests = {0};
    store->protocol->encode(profile, resource, &requests);

    vector_for_each (request, &requests) {
        struct parcel *parcel =
            parcel_new(request, store->compresses && store->protocol->takes_gzip);
        pthread_mutex_lock(&sender->lock);
        enqueue(sender, parcel);
        pthread_mutex_unlock(&sender->lock);
    }
}

void sender_hurry(struct sender *sender)
{
    pthread_mutex_lock(&sender->lock);
    sender->is_hurried = true;
    sender->backoff_end_ns = 0;
    pthread_cond_signal(&sender->changed);
    pthread_mutex_unlock(&sender->lock);
}

bool sender_has_work(struct sender *sender, uint64_t deadline_ns)
{
    pthread_mutex_lock(&sender->lock);
    bool has_work = sender->counts.queued_requests && sender->retry_after_end_ns < deadline_ns;
    pthread_mutex_unlock(&sender->lock);
    return has_work;
}

struct sender_counts sender_count(struct sender *sender)
{
    pthread_mutex_lock(&sender->lock);
    struct sender_counts counts = sender->counts;
    pthread_mutex_unlock(&sender->lock);
    return counts;
}
