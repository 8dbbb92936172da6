#include "analysis/waiters.h"

static bool is_waiting(const char *event)
{
    return !strcmp(event, "offcpu") || !strcmp(event, "wall");
}

bool waiters_apply(const struct selection *selection)
{
    return is_waiting(selection->event);
}

static void split_at(struct profile *profile, uint64_t time_ns)
{
    for (size_t i = profile->samples.count; i--;) {
        struct profile_sample *first = &profile->samples.items[i];
        if (time_ns <= first->time_ns || time_ns - first->time_ns >= first->value ||
            !is_waiting(profile_text(profile, profile->series.items[first->series].event)))
            continue;

        struct profile_sample rest = *first;
        first->value = time_ns - first->time_ns;
        rest.time_ns = time_ns;
        rest.count = 0;
        rest.value -= first->value;
        vector_push(&profile->samples, rest);
    }
}

void waiters_split(struct profile *profile, const struct filter *filter)
{
    vector_for_each (term, &filter->terms) {
        if (term->kind == FILTER_FROM || term->kind == FILTER_TO)
            split_at(profile, term->number);
    }
}
