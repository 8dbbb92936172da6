#include "analysis/tally.h"

#include "profile/heap.h"

static int compare_counts(const void *a, const void *b)
{
    const struct name_count *left = a;
    const struct name_count *right = b;
    if (left->samples != right->samples)
        return COMPARE(right->samples, left->samples);
    return strcmp(left->name, right->name);
}

void tally_rank(name_counts *counts)
{
    vector_sort(counts, compare_counts);
}

/* A key holds a name's string and, below it, a container's. */
static void count(struct table *counts, uint32_t name, uint32_t container, uint64_t samples)
{
    uint64_t key = table_key(name, container);
    if (name && samples)
        table_set(counts, key, table_get(counts, key) + samples);
}

static void list(name_counts *out, const struct table *counts, const struct profile *profile)
{
    table_for_each (entry, counts)
        vector_push(out, (struct name_count){profile_text(profile, entry->key >> 32), entry->value,
                                             profile_text(profile, (uint32_t)entry->key)});
    tally_rank(out);
}

static void count_samples(struct tally *tally, const struct profile *profile)
{
    AUTO_TABLE struct table stops = {0};
    AUTO_TABLE struct table cgroups = {0};
    AUTO_TABLE struct table containers = {0};
    vector_for_each (sample, &profile->samples) {
        if (heap_series_is_level(profile, sample->series))
            continue;
        const struct profile_thread *thread = &profile->threads.items[sample->thread];
        tally->samples += sample->count;
        struct profile_context context = profile_context_of(profile, sample);
        tally->truncated += sample->is_truncated ? sample->count : 0;
        if (context.cpu > tally->cpus.count)
            vector_resize(&tally->cpus, context.cpu);
        if (context.cpu)
            tally->cpus.items[context.cpu - 1] += sample->count;
        count(&stops, context.stop_reason, 0, sample->count);
        count(&cgroups, thread->cgroup, thread->container, sample->count);
        count(&containers, thread->container, 0, sample->count);
    }

    list(&tally->stops, &stops, profile);
    list(&tally->cgroups, &cgroups, profile);
    list(&tally->containers, &containers, profile);
}

void tally_init(struct tally *tally, const struct profile *profile)
{
    *tally = (struct tally){0};
    count_samples(tally, profile);

    AUTO_TABLE struct table events = {0};
    vector_for_each (series, &profile->series) {
        if (!table_get(&events, series->event))
            vector_push(&tally->events, profile_text(profile, series->event));
        table_set(&events, series->event, true);
    }

    AUTO_TABLE struct table places = {0};
    vector_for_each (property, &profile->properties) {
        uint64_t place = table_get(&places, property->key);
        if (place) {
            tally->properties.items[place - 1] = *property;
        } else {
            vector_push(&tally->properties, *property);
            table_set(&places, property->key, tally->properties.count);
        }
    }
}

void tally_deinit(struct tally *tally)
{
    vector_deinit(&tally->stops);
    vector_deinit(&tally->cgroups);
    vector_deinit(&tally->containers);
    vector_deinit(&tally->cpus);
    vector_deinit(&tally->events);
    vector_deinit(&tally->properties);
}
