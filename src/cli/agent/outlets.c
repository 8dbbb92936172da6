#include "cli/agent/outlets.h"

#include <poll.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"
#include "session/stop_signals.h"

/* timeout(1) and sudo can deliver one signal twice, which is no second request to stop. */
#define SIGNAL_ECHO_NS (200 * NS_PER_MS)

enum {
    MAX_UNENCODED_SLICES = 2,
    FLUSH_POLL_MS = 10,
};

struct encoding {
    struct job job;
    struct outlets *outlets;
    struct profile slice;
};

static void log_line(bool is_warning, const char *text)
{
    (is_warning ? message_warning : message_note)("%s", text);
}

struct error *outlets_init(struct outlets *outlets, const struct agent_options *options)
{
    outlets->options = options;
    TRY(curl_library_load(&outlets->curl));
    vector_for_each (store, &options->stores) {
        struct sender *sender;
        TRY(sender_start(&outlets->curl, store, log_line, &sender));
        vector_push(&outlets->senders, sender);
    }
    /* One thread keeps the slices in order. */
    outlets->encoder = pool_new(1);
    return NULL;
}

void outlets_deinit(struct outlets *outlets)
{
    if (outlets->encoder)
        pool_free(TAKE(outlets->encoder));
    vector_for_each (sender, &outlets->senders)
        sender_free(*sender);
    vector_deinit(&outlets->senders);
}

static void encode(struct job *job)
{
    struct encoding *encoding = (struct encoding *)job;
    vector_for_each (sender, &encoding->outlets->senders)
        sender_submit(*sender, &encoding->slice, &encoding->outlets->options->resource);
    profile_deinit(&encoding->slice);
}

static void finish_encoding(struct job *job)
{
    ((struct encoding *)job)->outlets->unencoded_slices--;
    free(job);
}

bool outlets_are_behind(struct outlets *outlets)
{
    pool_collect(outlets->encoder);
    return outlets->unencoded_slices >= MAX_UNENCODED_SLICES;
}

void outlets_submit(struct outlets *outlets, struct profile *slice)
{
    outlets->intervals++;
    outlets->lost_samples += slice->totals.lost;
    vector_for_each (sample, &slice->samples) {
        outlets->samples += sample->count;
        outlets->truncated_samples += sample->is_truncated ? sample->count : 0;
    }
    if (!slice->samples.count)
        return;

    struct encoding *encoding = xmalloc(sizeof(*encoding));
    *encoding = (struct encoding){{.run = encode, .finish = finish_encoding}, outlets, *slice};
    profile_init(slice);
    outlets->unencoded_slices++;
    pool_submit(outlets->encoder, &encoding->job);
}

static bool has_work(struct outlets *outlets, uint64_t deadline_ns)
{
    vector_for_each (sender, &outlets->senders) {
        if (sender_has_work(*sender, deadline_ns))
            return true;
    }
    return false;
}

static void flush(struct outlets *outlets, int signal_fd, pid_t command)
{
    pool_wait(outlets->encoder);
    vector_for_each (sender, &outlets->senders)
        sender_hurry(*sender);

    uint64_t start_ns = clock_now_ns();
    uint64_t note_ns = start_ns + NS_PER_SECOND;
    uint64_t deadline_ns = start_ns + outlets->options->flush_timeout_ns;
    for (uint64_t now_ns;
         (now_ns = clock_now_ns()) < deadline_ns && has_work(outlets, deadline_ns);) {
        if (now_ns >= note_ns) {
            message_note("still sending, for at most %s in all (Ctrl-C gives up)",
                         text_duration(outlets->options->flush_timeout_ns).text);
            note_ns = UINT64_MAX;
        }
        poll(&(struct pollfd){signal_fd, POLLIN, 0}, 1, FLUSH_POLL_MS);
        if (stop_signals_take(signal_fd, command) && now_ns - start_ns > SIGNAL_ECHO_NS)
            return;
    }
}

static void append_count(struct buffer *list, uint64_t count, const char *noun, const char *fate)
{
    if (count)
        buffer_format(list, "%s%s %s%s %s", list->size ? ", " : "", text_count(count).text, noun,
                      count == 1 ? "" : "s", fate);
}

static bool print_account(const struct store *store, const struct sender_counts *counts)
{
    AUTO_FREE char *name = xformat("%s at %s", store->protocol->name, store->address.origin);
    message_note(
        "%s: delivered %s sample%s in %s request%s (%s)", name,
        text_count(counts->delivered_samples).text, counts->delivered_samples == 1 ? "" : "s",
        text_count(counts->delivered_requests).text, counts->delivered_requests == 1 ? "" : "s",
        text_size(counts->delivered_bytes).text);

    AUTO_BUFFER struct buffer missing = {0};
    append_count(&missing, counts->queued_samples, "sample", "still queued");
    append_count(&missing, counts->dropped_samples, "sample", "dropped from the full queue");
    append_count(&missing, counts->refused_samples, "sample", "refused");
    append_count(&missing, counts->rejected_profiles, "profile", "rejected");
    if (missing.size)
        message_warning("%s: not delivered: %s", name, buffer_string(&missing));
    return !missing.size;
}

bool outlets_finish(struct outlets *outlets, int signal_fd, pid_t command)
{
    flush(outlets, signal_fd, command);

    bool is_whole = true;
    for (size_t i = 0; i < outlets->senders.count; i++) {
        sender_stop(outlets->senders.items[i]);
        struct sender_counts counts = sender_count(outlets->senders.items[i]);
        is_whole &= print_account(&outlets->options->stores.items[i], &counts);
    }
    if (outlets->lost_samples)
        message_warning("%s samples were lost while recording",
                        text_count(outlets->lost_samples).text);
    return is_whole;
}
