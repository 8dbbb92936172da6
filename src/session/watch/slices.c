#include "session/watch/slices.h"

#include "profile/copy.h"

enum {
    SPARE_BYTES = 64 << 10 /* of the blocks that strings and threads are kept in */
};

#define VECTOR_BYTES(vector) ((vector).capacity * vector_item_size(&(vector)))

static size_t bytes_of(const struct profile *profile)
{
    size_t entries = profile->frame_ids.capacity + profile->stack_ids.capacity +
                     profile->strings.ids.capacity + profile->thread_ids.ids.capacity;
    size_t bytes = SPARE_BYTES + entries * sizeof(struct table_entry) +
                   VECTOR_BYTES(profile->samples) + VECTOR_BYTES(profile->stacks) +
                   VECTOR_BYTES(profile->frames) + VECTOR_BYTES(profile->names) +
                   VECTOR_BYTES(profile->strings.entries) + 2 * VECTOR_BYTES(profile->threads);
    vector_for_each (string, &profile->strings.entries)
        bytes += string->size;
    vector_for_each (object, &profile->objects)
        bytes += sizeof(*object) + object->image.size;
    return bytes;
}

void slices_deinit(struct slices *slices)
{
    vector_for_each (slice, &slices->list)
        profile_deinit(&slice->profile);
    vector_deinit(&slices->list);
}

void slices_add(struct slices *slices, const struct slice *slice)
{
    vector_push(&slices->list, *slice);
    /* For a burst that has no `cpu` of its own, and so takes this series. */
    vector_for_each (series, &slice->profile.series)
        series->default_metric = series->value_metric;
    slices->bytes += bytes_of(&slice->profile);
}

void slices_drop_oldest(struct slices *slices)
{
    struct slice *oldest = slices->list.items;
    slices->bytes -= bytes_of(&oldest->profile);
    profile_deinit(&oldest->profile);
    memmove(oldest, oldest + 1, --slices->list.count * sizeof(*oldest));
}

/* The stream and the burst number their processes each in their own way. */
struct serials {
    struct processes *processes;
    bool is_wide;             /* the burst may not have read a process yet */
    struct table last_by_pid; /* the stream's, + 1 */
    struct table in_burst;    /* by the stream's */
};

/* That of the process that had `pid` when the burst began, or else a new one. */
static uint32_t serial_of_pid(const struct serials *serials, pid_t pid)
{
    struct processes *processes = serials->processes;
    if (pid && serials->is_wide && !table_get(&processes->by_pid, pid))
        error_free(processes_load(processes, pid));

    const struct process *process = pid ? table_get_pointer(&processes->by_pid, pid) : NULL;
    return process && !process->was_forked ? process->serial : ++processes->seen;
}

static uint32_t serial_in_burst(void *context, const struct profile_thread *thread)
{
    struct serials *serials = context;
    uint32_t serial = table_get(&serials->in_burst, thread->process);
    if (serial)
        return serial;

    bool is_last = table_get(&serials->last_by_pid, thread->pid) == thread->process + UINT64_C(1);
    serial = serial_of_pid(serials, is_last ? (pid_t)thread->pid : 0);
    table_set(&serials->in_burst, thread->process, serial);
    return serial;
}

static void find_last_holders(const struct slices *slices, uint64_t end_ns, struct table *by_pid)
{
    vector_for_each (slice, &slices->list) {
        vector_for_each (sample, &slice->profile.samples) {
            const struct profile_thread *thread = &slice->profile.threads.items[sample->thread];
            if (slice->start_ns + sample->time_ns < end_ns &&
                thread->process >= table_get(by_pid, thread->pid))
                table_set(by_pid, thread->pid, thread->process + UINT64_C(1));
        }
    }
}

/* Takes the profile's samples from index `first` on into the burst's totals. */
static void count_copied(struct collector *collector, size_t first, uint64_t lost)
{
    for (size_t i = first; i < collector->profile->samples.count; i++) {
        collector->samples++;
        collector->stops[UNWIND_COMPLETE] += !collector->profile->samples.items[i].is_truncated;
    }
    collector->lost_earlier += lost;
}

static void copy_slice(const struct slice *slice, struct session *session, struct serials *serials)
{
    uint64_t origin_ns = session->start_ns - recorder_collector(session->recorder)->lead_ns;
    if (slice_end_ns(slice) <= origin_ns || slice->start_ns >= session->start_ns)
        return;

    AUTO_VECTOR VECTOR(struct profile_sample) earlier = {0};
    vector_for_each (sample, &slice->profile.samples) {
        if (slice->start_ns + sample->time_ns < session->start_ns)
            vector_push(&earlier, *sample);
    }
    size_t first = session->profile.samples.count;
    profile_copy(&session->profile, &slice->profile,
                 &(struct profile_copy_options){.samples = earlier.items,
                                                .sample_count = earlier.count,
                                                .shift_ns = (int64_t)(slice->start_ns - origin_ns),
                                                .process_serial = serial_in_burst,
                                                .context = serials});
    count_copied(recorder_collector(session->recorder), first, slice->profile.totals.lost);
}

void slices_copy(const struct slices *slices, struct session *session)
{
    struct serials serials = {.processes = &recorder_collector(session->recorder)->processes,
                              .is_wide = target_is_wide(session->settings->recorder.target)};
    find_last_holders(slices, session->start_ns, &serials.last_by_pid);
    vector_for_each (slice, &slices->list)
        copy_slice(slice, session, &serials);
    table_deinit(&serials.last_by_pid);
    table_deinit(&serials.in_burst);
}
