#include "analysis/diff/align.h"

#include <ctype.h>

#include "analysis/labels.h"

/* "worker-12" gives "worker-N". */
static void unnumbered(struct buffer *out, struct match_name name, const void *context)
{
    (void)context;
    for (const char *at = name.text; *at; at++) {
        if (!isdigit((unsigned char)*at))
            buffer_u8(out, *at);
        else if (!isdigit((unsigned char)at[1]))
            buffer_u8(out, 'N');
    }
}

static void is_listed(struct buffer *out, struct match_name name, const void *context)
{
    uint32_t id;
    if (intern_find(context, name.text, strlen(name.text), &id))
        buffer_u8(out, true);
}

static struct match_name thread_name(const struct profile *profile, uint32_t thread)
{
    const char *name = profile_text(profile, profile->threads.items[thread].name);
    return (struct match_name){labels_thread_name(name), ""};
}

/* The name of the main threads that have the most samples. An import may know no process. */
static const char *program_name(const struct profile *profile)
{
    AUTO_TABLE struct table counts = {0};
    uint64_t most = 0;
    uint32_t name = 0;
    vector_for_each (sample, &profile->samples) {
        const struct profile_thread *thread = &profile->threads.items[sample->thread];
        if (thread->process_name && thread->name != thread->process_name)
            continue;
        uint64_t count = table_get(&counts, thread->name) + MAX(sample->count, 1);
        table_set(&counts, thread->name, MAX(count, 1));
        name = count > most ? thread->name : name;
        most = MAX(most, count);
    }
    return labels_thread_name(profile_text(profile, name));
}

static bool lacks_threads(const struct profile *profile)
{
    vector_for_each (sample, &profile->samples) {
        if (strcmp(thread_name(profile, sample->thread).text, PROFILE_NO_THREAD) != 0)
            return false;
    }
    return profile->samples.count;
}

static void drop_threads(struct profile *profile)
{
    vector_for_each (thread, &profile->threads)
        thread->name = profile_string(profile, PROFILE_NO_THREAD);
}

static void align_threads(struct profile profiles[DIFF_SIDES])
{
    AUTO_MATCHER struct matcher matcher = {0};
    AUTO_INTERN struct intern programs = {0};
    for (int side = 0; side < DIFF_SIDES; side++) {
        intern_add_string(&programs, program_name(&profiles[side]));
        for (size_t id = 0; id < profiles[side].threads.count; id++)
            matcher_add(&matcher, side, thread_name(&profiles[side], id));
    }

    matcher_pair(&matcher, is_listed, &programs);
    matcher_merge(&matcher, unnumbered, NULL);

    for (int side = 0; side < DIFF_SIDES; side++) {
        struct profile *profile = &profiles[side];
        for (size_t id = 0; id < profile->threads.count; id++) {
            uint32_t entry = matcher_add(&matcher, side, thread_name(profile, id));
            profile->threads.items[id].name =
                profile_string(profile, matcher_result(&matcher, entry).text);
        }
    }
}

void diff_align(struct profile profiles[DIFF_SIDES], struct warnings *warnings)
{
    if (lacks_threads(&profiles[DIFF_BEFORE]) || lacks_threads(&profiles[DIFF_AFTER])) {
        drop_threads(&profiles[DIFF_BEFORE]);
        drop_threads(&profiles[DIFF_AFTER]);
    } else {
        align_threads(profiles);
    }
    align_functions(profiles);
    align_unnamed(profiles, warnings);
}
