#include "analysis/tracks.h"

#include "base/clock.h"

static int compare_threads(const struct profile_thread *left, const struct profile_thread *right)
{
    if (left->pid != right->pid)
        return COMPARE(left->pid, right->pid);
    if (left->process != right->process)
        return COMPARE(left->process, right->process);
    return COMPARE(left->tid, right->tid);
}

static int compare_samples(const void *a, const void *b, void *context)
{
    const struct profile_thread *threads = context;
    const struct profile_sample *left = *(const struct profile_sample *const *)a;
    const struct profile_sample *right = *(const struct profile_sample *const *)b;
    int order = compare_threads(&threads[left->thread], &threads[right->thread]);
    if (order)
        return order;
    return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
                                           : COMPARE(left, right);
}

static uint64_t period_of(const struct profile *profile)
{
    uint64_t frequency_hz = strtoull(profile_property(profile, PROFILE_FREQUENCY), NULL, 10);
    return frequency_hz && frequency_hz <= NS_PER_SECOND ? NS_PER_SECOND / frequency_hz : NS_PER_MS;
}

static void split(struct tracks *tracks, const struct selection *selection)
{
    struct track *track = NULL;
    vector_for_each (sample, &tracks->samples) {
        const struct profile_thread *thread = &selection->profile->threads.items[(*sample)->thread];
        if (!track || compare_threads(track->thread, thread)) {
            vector_push(&tracks->list, (struct track){.samples = sample});
            track = &tracks->list.items[tracks->list.count - 1];
        }
        track->thread = thread;
        track->count++;
        track->total += selection_weight(selection, *sample);
        if (track->total > tracks->list.items[tracks->heaviest].total)
            tracks->heaviest = tracks->list.count - 1;
    }
}

void tracks_init(struct tracks *tracks, const struct selection *selection)
{
    static const struct profile_thread blank;
    *tracks = (struct tracks){.period_ns = period_of(selection->profile)};
    vector_for_each (sample, &selection->profile->samples) {
        if (selection_weight(selection, sample))
            vector_push(&tracks->samples, sample);
    }
    if (!tracks->samples.count) {
        vector_push(&tracks->list, (struct track){.thread = &blank});
        return;
    }

    qsort_r(tracks->samples.items, tracks->samples.count, vector_item_size(&tracks->samples),
            compare_samples, selection->profile->threads.items);
    split(tracks, selection);
}

void tracks_deinit(struct tracks *tracks)
{
    vector_deinit(&tracks->list);
    vector_deinit(&tracks->samples);
}
