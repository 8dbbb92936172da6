#include "cli/stream.h"

#include "base/clock.h"
#include "capture/sources.h"
#include "cli/session.h"
#include "profile/transfer.h"

/* A slice waits this long for a slow source of names. The frames get theirs in a later one. */
#define NAMES_PATIENCE_NS (5 * NS_PER_SECOND)

struct stream {
    struct session session;
    struct profile_totals taken; /* as they stood at the end of the last slice */
};

struct error *stream_open(const struct record_options *options, struct stream **stream)
{
    struct stream *opened = xcalloc(1, sizeof(*opened));
    struct error *error = session_init(&opened->session, options, -1);
    if (!error)
        error = session_start(&opened->session);
    if (error)
        stream_free(opened);
    else
        *stream = opened;
    return error;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    session_deinit(&stream->session);
    free(stream);
}

struct error *stream_step(struct stream *stream, int other_fd, uint64_t deadline_ns, bool *ended)
{
    TRY(recorder_step(stream->session.recorder, other_fd, deadline_ns));
    session_update_names(&stream->session);
    *ended = recorder_target_ended(stream->session.recorder);
    return NULL;
}

int stream_fd(const struct stream *stream)
{
    return recorder_fd(stream->session.recorder);
}

/* Goes on recording meanwhile. */
static struct error *await_names(struct session *session)
{
    uint64_t deadline_ns = clock_now_ns() + NAMES_PATIENCE_NS;
    session_update_names(session);
    while (namer_is_busy(session->namer) && clock_now_ns() < deadline_ns) {
        TRY(recorder_step(session->recorder, pool_event_fd(session->pool), deadline_ns));
        pool_collect(session->pool);
    }
    return NULL;
}

static struct profile_totals totals_between(const struct profile_totals *before,
                                            const struct profile_totals *after)
{
    uint64_t age_ns = after->duration_ns - before->duration_ns;
    return (struct profile_totals){
        /* Over months the wall clock is set and slewed, so it is read anew. */
        .start_unix_ns = clock_read_ns(CLOCK_REALTIME) - age_ns,
        .duration_ns = age_ns,
        .lost = after->lost - before->lost,
        .fast_path = after->fast_path - before->fast_path,
        .slow_path = after->slow_path - before->slow_path,
        .processes = after->processes - before->processes,
    };
}

static void move_samples(struct profile *live, size_t count, uint64_t since_ns,
                         struct profile *slice)
{
    AUTO_TRANSFER struct transfer transfer = {.into = slice, .from = live};
    transfer_description(&transfer);
    for (size_t i = 0; i < count; i++) {
        struct profile_sample sample = transfer_sample(&transfer, live->samples.items[i]);
        sample.time_ns = MAX(sample.time_ns, since_ns) - since_ns;
        vector_push(&slice->samples, sample);
    }
    vector_for_each (warning, &live->warnings)
        vector_push(&slice->warnings, transfer_string(&transfer, *warning));

    live->samples.count -= count;
    if (count)
        memmove(live->samples.items, live->samples.items + count,
                live->samples.count * sizeof(*live->samples.items));
    live->warnings.count = live->renamed_frames.count = live->changed_objects.count = 0;
}

struct error *stream_take(struct stream *stream, bool is_last, struct profile *slice,
                          uint64_t *start_ns)
{
    struct session *session = &stream->session;
    struct profile *live = &session->profile;
    if (is_last) {
        TRY(session_finish(session));
    } else {
        TRY(recorder_step(session->recorder, -1, 0));
        sources_divide(&recorder_collector(session->recorder)->sources);
    }

    size_t count = live->samples.count;
    uint64_t since_ns = stream->taken.duration_ns;
    slice->totals = totals_between(&stream->taken, &live->totals);
    stream->taken = live->totals;
    if (!is_last)
        TRY(await_names(session));

    move_samples(live, count, since_ns, slice);
    slice->finished = true;
    if (start_ns)
        *start_ns = session->start_ns + since_ns;
    return NULL;
}
